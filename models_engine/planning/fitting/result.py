"""A fit as plain data. It is stored and printed as JSON, so a field's name is public."""

from typing import Literal

from models_engine.planning.fitting.options import FitOptions
from models_engine.questions import Value


class Parameter(Value):
    value: float
    low: float
    high: float
    """A 95% interval that allows for the people, the stimuli and the simulation's noise."""
    simulation_sd: float
    """How much the value would change with another seed alone."""
    searched: tuple[float, float]
    identified: bool
    note: str = ""


class Profile(Value):
    """The highest log-likelihood at each value of one parameter, less the highest of all."""

    values: list[float]
    drops: list[float]
    is_log: bool


class Slice(Value):
    """The same over two parameters, with the lapse at its estimate."""

    across: str
    up: str
    drops: list[list[float]]
    """[up, across], at the values of the two profiles."""


class ModelFit(Value):
    parameters: dict[str, Parameter]
    log_likelihood: float
    log_likelihood_sd: float
    """Between seeds. 0 for a model that is computed exactly."""
    log_loss: float
    """The report's measure, on the answers that were fitted. It flatters."""
    held_out_log_loss: float
    """The same, with each answer predicted by a fit that had seen neither its person nor its stimulus."""
    profiles: dict[str, Profile]
    slices: list[Slice]


class Fit(Value):
    format_version: Literal[1] = 1
    simulated: bool
    participants: int
    stimuli: int
    responses: int
    options: FitOptions
    models: dict[str, ModelFit]
