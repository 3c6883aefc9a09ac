"""A power analysis's options and results, as plain data. They are stored as JSON, so a field's name is public."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, Self, runtime_checkable

from pydantic import Field
from scipy.special import betaincinv

from models_engine.catalog import AnyStimulus, observer_class
from models_engine.questions import Observer, Value


class Contender(Value):
    """One of the two models that a study is to tell apart."""

    label: str
    model: str
    """The model's name, or "" if its predictions are given."""
    parameters: dict[str, Any] = {}
    seed: int = 0
    predictions: dict[str, dict[str, Any]] = Field({}, exclude=True)
    """The predictions that are given, by condition and item. Those under "" hold in every condition."""

    @property
    def settings(self) -> dict[str, Any]:
        """Its parameters, with the defaults written out."""
        if not self.model:
            return {"label": self.label}
        return observer_class(self.model).Parameters.read(self.parameters).model_dump(mode="json")

    def observer(self, *, seed: int | None = None, **changes: Any) -> Observer:
        return observer_class(self.model)(
            seed=self.seed if seed is None else seed, **self.parameters | changes
        )


TARGET = 0.8
USUAL_LAPSE = 0.1
PARTICIPANTS = (
    2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 28, 34, 40, 50, 60, 80, 100, 140, 200, 300, 500, 1000,
)  # fmt: skip


class PowerOptions(Value):
    block: str = Field(
        "",
        max_length=200,
        title="Block",
        description="The block on which the models are compared. Left empty, the last that both can answer.",
    )
    question: str = Field(
        "",
        max_length=200,
        title="Question",
        description="Left empty, all the block's choices together or else its first question that can be planned.",
    )
    size: float | None = Field(
        None,
        gt=0,
        le=1e12,
        title="Size of the effect",
        description="In the answer's unit, or as a share for accuracy and options. Left empty, it is the pilot's.",
    )
    of: str = Field(
        "",
        max_length=1000,
        title="Effect on",
        description="One of accuracy, answer and error, or an option. Left empty, the first that the report gives.",
    )
    pilot: Literal["any", "real", "imported", "none"] = Field(
        "any",
        title="Pilot",
        description="The study's answers from which people's noise is taken, unless a lapse or a noise is given.",
    )
    noise: float | None = Field(
        None,
        gt=0,
        le=1e12,
        title="Noise",
        description="The standard deviation of one answer, in its unit. Left empty, the pilot's or a usual one.",
    )
    lapse: float = Field(
        USUAL_LAPSE,
        ge=0,
        le=0.9,
        title="Lapse rate",
        description="The share of choices that people make at random.",
    )
    spread: float = Field(
        0.3,
        ge=0,
        le=1,
        title="Differences between people",
        description="The standard deviation, between people, of the logarithm of a model's parameters.",
    )
    max_participants: int = Field(
        200, ge=2, le=1000, title="Most participants", description="The largest study to simulate."
    )
    studies: int = Field(
        400,
        ge=20,
        le=5000,
        title="Simulated studies",
        description="For each size and each true model. 400 give the power to about 4 points either way.",
    )
    seed: int = Field(0, ge=0, le=2**31 - 1, title="Seed", description="The same seed gives the same result.")

    @property
    def wants_pilot(self) -> bool:
        if self.pilot == "any":
            return self.noise is None and self.lapse == USUAL_LAPSE
        return self.pilot != "none"

    @property
    def participants(self) -> list[int]:
        return [*(size for size in PARTICIPANTS if size < self.max_participants), self.max_participants]


class Point(Value):
    participants: int
    power: float
    """The lower of `right`. With one model on both sides, the share of studies that named any winner."""
    low: float
    high: float
    """Clopper and Pearson's 95% interval, for the number of studies simulated."""
    right: tuple[float, ...]
    """With each model as the truth, the share of studies that named it; for guessing, that named none.

    For an effect there is one entry, the share that claimed it.
    """
    wrong: tuple[float, ...]
    """With each model as the truth, the share of studies that named the other; or that claimed the opposite effect."""

    @classmethod
    def of(
        cls, participants: int, right: Sequence[int], wrong: Sequence[int], studies: int, *, is_null: bool
    ) -> Self:
        hits, tries = (sum(right) + sum(wrong), 2 * studies) if is_null else (min(right), studies)
        return cls(
            participants=participants,
            power=hits / tries,
            low=betaincinv(hits, tries - hits + 1, 0.025) if hits else 0,
            high=betaincinv(hits + 1, tries - hits, 0.975) if hits < tries else 1,
            right=tuple(own / studies for own in right),
            wrong=tuple(own / studies for own in wrong),
        )


class Curve(Value):
    trials: int
    power: list[Point]

    @property
    def needed(self) -> int | None:
        """The fewest participants from which on the power stays at the target or above."""
        short = max((point.participants for point in self.power if point.power < TARGET), default=0)
        return min((point.participants for point in self.power if point.participants > short), default=None)


@runtime_checkable
class Drawable(Protocol):
    """A stimulus that can draw itself on a Matplotlib panel, with the models' predictions by question."""

    def draw_predictions(
        self, panel: Any, predictions: Mapping[str, Sequence[Mapping[str, float]]], inks: Sequence[str]
    ) -> None: ...


class TrialLead(Value):
    """How much one trial tells the two models apart."""

    number: int
    """The trial's position in its block, from 1."""
    leads: tuple[float, float]
    """With each model as the truth, its expected lead in calibrated log loss, summed over the trial's questions."""
    predictions: dict[str, tuple[dict[str, float], dict[str, float]]]
    """Both models' predictions, by question."""
    episode: AnyStimulus | None
    """The evidence, if it is Drawable."""


class Noise(Value):
    """What the simulated people were given. Choices between models have a lapse, and the rest have SDs."""

    pilot: str = ""
    """The name of the answers that it was taken from, or "" if it was assumed."""
    participants: int = 0
    lapse: float | None = None
    answers: float | None = None
    people: float | None = None
    items: float | None = None
    """For an effect, how much items differ. For two models, how far people's means lie from the true one."""


class PlannedEffect(Value):
    factor: str
    levels: list[str]
    of: str
    option: str
    size: float
    is_interaction: bool
    is_size_of_pilot: bool
    claims: int
    """The number of effects that the report corrects for."""


class Power(Value):
    format_version: Literal[2] = 2
    compared_by: str
    """The measure by which the report ranks the two models."""
    models: tuple[Contender, ...]
    """The two models, or none if it is an effect that is planned."""
    effect: PlannedEffect | None = None
    noise: Noise = Noise()
    is_null: bool
    """Whether the two differ only in their seeds, so that any winner is a false one."""
    block: str
    question: str = ""
    """The question, or "" for all the block's choices together."""
    trials: int
    """The number of trials that a participant has in the block."""
    trials_fixed: bool
    """Whether the trials are too few for the report to resample, so that its verdict holds for them alone."""
    options: PowerOptions
    curves: list[Curve]
    on_these_trials: Curve | None
    """The power for a verdict on the design's own trials. `curves` are for a verdict on new trials like them."""
    by_trial: list[TrialLead] = []
    notes: list[str] = []
    """Sentences that a reader must see before the findings."""

    @property
    def designed(self) -> Curve:
        return next(curve for curve in self.curves if curve.trials == self.trials)
