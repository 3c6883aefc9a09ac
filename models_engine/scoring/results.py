"""The parts of a report. They are its JSON too, so a field's name is public."""

from typing import Any, Literal

from pydantic import SerializerFunctionWrapHandler, model_serializer

from models_engine.questions import Value
from models_engine.questions.trial import Sketch

FORMAT_VERSION = 2
# Scores that differ by floating-point noise alone are tied.
TIED = 1e-9

IntervalMethod = Literal["percentile", "widened", "bound", "exact", "luck", "t", "fisher", "jackknife"]
AccuracyVerdict = Literal["as accurate", "more accurate", "less accurate", "undecided"]
EffectOn = Literal["accuracy", "answer", "error", "share"]
ModelShows = Literal["same", "weaker", "stronger", "opposite", "absent", "model only", "neither", "undecided"]


class RunInfo(Value):
    model: str
    parameters: dict[str, Any] = {}
    seed: int | None = None
    code_version: str = ""
    blind: bool = False
    """Whether the model was kept from the truths."""
    note: str = ""


class Provenance(Value):
    title: str = ""
    versions: dict[str, str] = {}
    """The hash of each version of the study, by its number."""
    code_version: str = ""
    source: str = ""
    """Where the answers come from, if they were imported."""
    runs: dict[str, RunInfo] = {}


class Measure(Value):
    """A value with its interval and counts, or the reason why there is none."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None
    method: IntervalMethod | None = None
    note: str | None = None
    participants: int | None = None
    items: int | None = None
    responses: int | None = None

    @model_serializer(mode="wrap")
    def _without_empty_fields(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        always = {"value"} if self.value is None else {"value", "low", "high"}
        return {key: value for key, value in serialise(self).items() if value is not None or key in always}

    @property
    def sign(self) -> int:
        """1 or -1 where the whole interval lies on that side of zero; otherwise 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


Measures = dict[str, Measure]


class Counts(Value):
    participants: int
    items: int
    responses: int


class Participation(Value):
    counted: int
    unfinished: int
    excluded: int
    failed_attention: int | None
    """How many counted people failed an attention check, or None if there was none."""
    responses: int
    skipped: int
    timed_out: int = 0
    page_failed: int = 0
    repeats: int
    unattributed: bool = False
    """Whether the answers do not say who gave which. Nobody is counted then."""

    @property
    def means_only(self) -> bool:
        return self.responses > 0 and not (self.counted or self.unattributed)


class Equivalence(Value):
    difference: Measure
    """The model's accuracy less people's, with a 90% interval."""
    verdict: AccuracyVerdict


class Calibration(Value):
    """A model's temperature and lapse as fitted to all the answers. Scores use fits that left out a fold."""

    temperature: float
    lapse: float


class Verdict(Value):
    closest: str | None
    clear: bool


class Ranking(Value):
    """All that a verdict rests on, in one scope: new items, or these items alone."""

    by: str
    higher_is_closer: bool = False
    first: str | None = None
    family: list[str] = []
    """The other models of the first one's family, such as its fitted twin. It need not beat them."""
    leads: dict[str, Measure] = {}
    """The first model's score minus that of each ranked model outside its family."""
    over_baseline: Measure | None = None
    """The first model's score minus that of the line to beat."""
    beats_line: bool = False
    """Whether the first model surely beats the line in either scope, and not by luck."""
    p: float | None = None
    """The largest two-sided p among the first model's leads, if they are all sure."""
    units: str = ""
    """What the items are drawn from, as in "8 scenarios"."""
    only_on: str = ""
    """Set only if the ranking cannot speak of new items: the word for these, such as "items" or "missions"."""
    doubts: list[str] = []
    """Reasons to think that the measure does not suit the data."""

    def is_ahead(self, lead: Measure) -> bool:
        return lead.value is not None and lead.value * self._direction > TIED

    def is_surely_ahead(self, lead: Measure) -> bool:
        return self.is_ahead(lead) and lead.sign == self._direction

    @property
    def _direction(self) -> int:
        return 1 if self.higher_is_closer else -1

    @property
    def has_sure_lead(self) -> bool:
        """Whether the first model surely leads every rival and the line, in this scope."""
        if self.over_baseline is None or self.doubts or not self.beats_line:
            return False
        return all(map(self.is_surely_ahead, [*self.leads.values(), self.over_baseline]))

    @property
    def verdict(self) -> Verdict:
        closest = self.first if self.beats_line else None
        return Verdict(closest=closest, clear=self.has_sure_lead and not self.only_on)


class Judged(Value):
    """A comparison of models, in both scopes. It is empty where no model answered."""

    verdict: Verdict | None = None
    ranking: Ranking | None = None
    """The ranking for new people on new items."""
    verdict_on_these_items: Verdict | None = None
    ranking_on_these_items: Ranking | None = None
    """The ranking for new people on the same items."""


class Standing(Counts):
    """A model's place in a group, and what it answered there."""

    model: str
    rank: int | None
    """The model's rank from 1, or None if it only guesses or has no score."""
    gives_probabilities: bool = True
    is_guessing: bool = False
    calibration: Calibration | None = None
    humans: Measures | None = None
    """People's figures on just what the model answered, where that is not everything."""
    on_answered: Measures = {}
    """The measure that ranks, on just what the model answered, where that is not everything."""
    equivalence: Equivalence | None = None


class Difference(Counts):
    """`first` minus `second`. The measure that ranks uses all responses; the others, those that both predicted."""

    first: str
    second: str
    measures: Measures


class Test(Value):
    """A classical test over participants, or the reason why it cannot be run."""

    participants: int
    statistic: float | None = None
    p: float | None = None
    reason: str | None = None


class Anova(Test):
    df: tuple[int, int] | None = None
    epsilon: float | None = None
    p_corrected: float | None = None
    """The p after Greenhouse and Geisser's correction."""


class PairedT(Test):
    first: str
    second: str
    difference: Measure
    p_bonferroni: float | None = None


class Correlation(Test):
    scale: str
    tau: Measure


class Level(Counts):
    level: str
    humans: Measures
    models: dict[str, Measures]
    humans_beside: dict[str, Measures] = {}
    """People's figures on just what a model answered, for the models that skipped some."""
    wilcoxon: dict[str, Test] = {}


class Breakdown(Value):
    factor: str
    levels: list[Level]
    anova: Anova | None = None
    paired_t: list[PairedT] = []


class EffectCell(Value):
    """The means in one of the conditions that an effect compares."""

    levels: list[str]
    """The level of each of the effect's factors."""
    people: Measure
    models: dict[str, float]


class Effect(Value):
    """The difference that a factor makes, as level a less level b, or the interaction of two factors."""

    factor: str
    """The factor's name, or "A × B"."""
    factors: list[str]
    levels: list[str]
    of: EffectOn
    option: str = ""
    """The option whose share is compared."""
    within_people: bool
    within_items: bool
    """Whether the same items, or clusters, stand at both levels."""
    was_set: bool
    """False if the factor could be a consequence of the answers, and so no cause of them."""
    people: Measure
    people_on_these_items: Measure
    only_on_these_items: bool
    """Whether the items are too few to speak of new ones. All its measures are then for these items."""
    p: float | None
    p_holm: float | None
    """The p after Holm's correction for all the group's effects."""
    clear: bool
    """Whether people show the effect, after that correction."""
    p_on_these_items: float | None
    clear_on_these_items: bool
    models: dict[str, Measure]
    models_less_people: dict[str, Measure]
    model_shows: dict[str, ModelShows]
    rescaled: list[str]
    """The models that predict on a scale of their own, and were first put on people's."""
    cells: list[EffectCell]


class PeopleByModel(Value):
    counts: dict[str, int]
    """How many people are closest to each ranked model, and how many to guessing."""
    differ: bool
    """Whether a model for each person predicts their other answers better than the one best model."""
    p: float
    """The one-sided p of that."""
    guessing: str
    """The key of guessing in `counts`. It is "guessing", unless a model has that name."""


class LearningCurve(Value):
    trials: list[float]
    """Each point's trial number, from 1. Where trials are pooled, it is the middle of the stretch."""
    humans: list[Measure]
    models: dict[str, list[Measure]]


class ItemAnswers(Value):
    """How an item's answers are spread. For numbers, `options` are ranges."""

    item: str
    condition: str = ""
    """The item's condition, if the group's items are scored in each condition apart."""
    levels: dict[str, str] = {}
    """The item's level of each factor at which it has just one."""
    truth: str | None
    responses: int
    options: list[str]
    humans: list[float]
    models: dict[str, list[float]]
    gaps: dict[str, float]
    """Each model's distance from people: bits of divergence, or the difference of means."""
    human_mean: float | None = None
    model_means: dict[str, float] = {}
    human_intervals: list[tuple[float, float]] = []
    """95% intervals over participants: one for a mean rating, or one for each option's mean weight."""
    unexplained: bool = False
    """Whether every model misses the item by more than people's sampling error."""
    residual: float | None = None
    """The smallest of the models' distances from people, in the answer's unit or as a share."""


class ItemCard(Value):
    """What a reader knows an item by."""

    name: str
    prompt: str = ""
    text: str = ""
    """The start of what people read on the screen, besides the prompt."""
    sketch: Sketch | None = None
    picture: str = ""
    """A small JPEG of the stimulus at its cut, in Base64."""


class GroupReport(Judged, Counts):
    block: str
    question: str
    format: str
    range: str = ""
    """The range of the answers, such as "1 to 7", if ratings of several ranges share the block and question."""
    split_by: list[str] = []
    """The factors at whose levels each item is scored apart."""
    chance: Measures
    line: Measures = {}
    """The score of the line to beat, on the measure that ranks."""
    humans: Measures
    models: dict[str, Measures]
    standings: list[Standing]
    """The models' standings, closest to people first."""
    differences: list[Difference]
    factors: list[Breakdown]
    effects: list[Effect] = []
    people_by_model: PeopleByModel | None = None
    unexplained_items: int | None = None
    """How many items every model misses, or None if that cannot be tested."""
    learning: LearningCurve | None
    item_answers: list[ItemAnswers]
    """Each item's answers, starting with those on which people and the closest model differ most."""
    wilcoxon: dict[str, Test]
    correlations: list[Correlation]
    notes: list[str]

    @property
    def title(self) -> str:
        return group_title(self.block, self.question, self.range)

    @property
    def ranked(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.rank is not None]

    @property
    def answering(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.responses]

    @property
    def contenders(self) -> list[Standing]:
        return [standing for standing in self.answering if not standing.is_guessing]


class Pooled(Judged, Counts):
    """Models compared over questions that share a scale and a set of models. The verdicts are by correlation."""

    questions: list[str]
    range: str = ""
    models: dict[str, Measures]
    """Each model's `correlation` and `rmse_to_means`, with the best correlated first."""
    by_rmse: Judged | None
    """The verdicts by `rmse_to_means`, among the models that predict on people's scale."""
    measures_disagree: bool
    """Whether the two measures put different models first."""


class BlockReport(Judged):
    """Models compared on a whole block.

    Choices are compared by log loss summed over each trial's questions, and their items are trials. A block
    without such a comparison has only `pooled`.
    """

    block: str
    questions: list[str]
    models: list[str]
    """The models, closest to people first."""
    differences: list[Difference]
    pooled: list[Pooled] = []
    notes: list[str] = []

    @property
    def title(self) -> str:
        return group_title(self.block, "all questions")


class Questionnaire(Value):
    name: str
    questions: int
    mean: Measure
    sd: float | None
    error_deg: Measure | None = None


class Replication(Value):
    """One group's means beside those of an earlier sample of people, on the items that both answered."""

    block: str
    question: str
    range: str = ""
    source: str
    correlation: Measure
    original_means: list[float]
    means: list[float]


class Inference(Value):
    """The answers at each pause of one walk."""

    block: str
    question: str
    name: str
    sketch: Sketch
    cuts: list[float]
    options: list[str]
    humans: list[list[float]]
    """People's share of each option, as [cut][option]."""
    models: dict[str, list[list[float]]]


class Results(Value):
    format_version: int = FORMAT_VERSION
    caution: str = ""
    """A warning about all its figures, which is shown first."""
    simulated: bool
    margin: float
    seed: int
    resamples: int
    provenance: Provenance
    participation: Participation
    models: list[str]
    groups: list[GroupReport]
    blocks: list[BlockReport] = []
    scales: list[Questionnaire]
    replications: list[Replication] = []
    inferences: list[Inference] = []
    items: dict[str, ItemCard] = {}
    """The cards of the items that are listed, by id. An item without one is known by its id."""
    notes: list[str]

    @property
    def label(self) -> str:
        """The warning for headings if the answers are simulated or imported, and otherwise an empty string."""
        if self.simulated:
            return "simulated"
        return f"imported from {self.provenance.source}" if self.provenance.source else ""

    def is_blind(self, model: str) -> bool:
        return model in self.provenance.runs and self.provenance.runs[model].blind


def group_title(block: str, question: str, answer_range: str = "") -> str:
    title = ": ".join(part for part in (block, question) if part).replace("_", " ") or "all responses"
    if answer_range:
        title += f" ({answer_range})"
    return title[0].upper() + title[1:]
