"""A fit's options and results, as plain data. They are stored and printed as JSON, so a field's name is public."""

import operator
from typing import Literal

from pydantic import Field

from models_engine.questions import Value

FOLDS = 5


class FitOptions(Value):
    plays: int = Field(
        500,
        ge=50,
        le=10_000,
        title="Simulated plays",
        description="Of each grid, below, at and above a default utility of 1. Four times as many halve the "
        "simulation noise.",
    )
    resamples: int = Field(
        200, ge=40, le=2000, title="Resamples", description="Refits, from which the intervals come."
    )
    seed: int = Field(0, ge=0, le=2**31 - 1, title="Seed", description="The same seed gives the same result.")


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


class Closeness(Value):
    """To people, on one question. None where a correlation has no value."""

    block: str
    question: str
    range: str = ""
    measure: Literal["correlation", "log_loss"]
    as_run: float | None
    as_fitted: float | None
    held_out: float | None
    low: float | None
    high: float | None
    """A 95% interval for `held_out`, over the scenarios."""


class ObserverFit(Value):
    """Of an observer that declares its parameters."""

    model: str = ""
    label: str = ""
    """Of the run that was fitted."""
    run: str = ""
    """A fingerprint of the model's code, seed and other parameters."""
    parameters: dict[str, Parameter]
    without_effect: list[str]
    participants: int
    clusters: int
    responses: int
    folds: int
    groups: list[Closeness]
    profiles: dict[str, Profile]


class Fit(Value):
    format_version: Literal[1, 2] = 2
    simulated: bool
    participants: int
    stimuli: int
    responses: int
    options: FitOptions
    models: dict[str, ModelFit | ObserverFit]
    source: str = Field("", exclude_if=operator.not_)
    """Of imported answers."""
    notes: list[str] = Field([], exclude_if=operator.not_)

    @property
    def gridworld_models(self) -> dict[str, ModelFit]:
        return {name: fitted for name, fitted in self.models.items() if isinstance(fitted, ModelFit)}

    @property
    def observers(self) -> dict[str, ObserverFit]:
        return {name: fitted for name, fitted in self.models.items() if isinstance(fitted, ObserverFit)}

    @property
    def is_outdated(self) -> bool:
        """In format 1 each fold's predictions had a straight line of their own, which lowered their correlation."""
        return self.format_version == 1 and bool(self.observers)

    @property
    def label(self) -> str:
        """For headings, unless these are the study's own people."""
        return "simulated" if self.simulated else self.source and f"imported from {self.source}"
