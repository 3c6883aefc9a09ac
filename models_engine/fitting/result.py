"""A fit's options and results, as plain data. They are stored and printed as JSON, so a field's name is public."""

from typing import Literal

from pydantic import Field

from models_engine.questions import Value

FOLDS = 5
PLAUSIBLE_DROP = 1.92
"""Half the 95th percentile of chi-squared with one degree of freedom."""


class FitOptions(Value):
    plays: int = Field(
        1280,
        ge=50,
        le=10_000,
        title="Simulated plays",
        description="How often ibl plays each grid, at each default utility. Four times as many halve the "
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
    """With `low`, a 95% interval that allows for the people, the scenarios and the simulation's noise."""
    simulation_sd: float
    """How much the value would change with other seeds alone."""
    searched: tuple[float, float]
    identified: bool
    note: str = ""


class Profile(Value):
    """The highest log-likelihood at each value of one parameter, less the highest of all."""

    values: list[float]
    drops: list[float]
    is_log: bool


class Slice(Value):
    """The highest log-likelihood at each pair of values of two parameters, with the lapse at its estimate."""

    across: str
    up: str
    drops: list[list[float]]
    """As [up, across], at the values of the two profiles, and less the highest of all."""


class Closeness(Value):
    """How close the model is to people on one question. A figure is None where a correlation has no value."""

    block: str
    question: str
    range: str
    measure: Literal["correlation", "log_loss"]
    as_run: float | None
    as_fitted: float | None
    held_out: float | None
    low: float | None
    high: float | None
    """With `low`, a 95% interval for `held_out`, over the scenarios."""


class ModelFit(Value):
    model: str = ""
    label: str = ""
    """The label of the run that was fitted."""
    run: str = ""
    """A fingerprint of the model's code, seed and other parameters."""
    parameters: dict[str, Parameter]
    without_effect: list[str]
    """The parameters that were left out, since they change no answer."""
    simulates: bool
    """Whether its predictions depend on its seed, and were averaged over seeds."""
    participants: int
    clusters: int
    """The number of scenarios. A trial that is in none counts as one."""
    responses: int
    folds: int
    """The number of folds of scenarios."""
    holds_out_people: bool
    log_likelihood: float | None
    """None unless every answer is a choice."""
    log_likelihood_sd: float
    """Its standard deviation between seeds."""
    log_loss: float | None
    """The mean over the choices that were fitted, if any were. It flatters."""
    held_out_log_loss: float | None
    groups: list[Closeness]
    profiles: dict[str, Profile]
    slices: list[Slice]


class Fit(Value):
    format_version: Literal[2] = 2
    simulated: bool
    participants: int
    """0 for a table of means."""
    stimuli: int
    responses: int
    options: FitOptions
    models: dict[str, ModelFit]
    """By the label of the run."""
    source: str = ""
    """Where imported answers came from."""
    notes: list[str] = []

    @property
    def label(self) -> str:
        """Words for a heading, which are empty for the study's own people."""
        if self.simulated:
            return "simulated"
        return f"imported from {self.source}" if self.source else ""
