"""The interface of a scale of measurement, through which the scorer handles every kind of answer alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from models_engine.scoring.effects import Quantity
from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.inputs.group import Group, GroupRows
from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.measures.estimate import Outcome
from models_engine.scoring.measures.luck import is_beyond_luck, relation
from models_engine.scoring.measures.misses import Miss, Unexplained
from models_engine.scoring.measures.votes import shown_items
from models_engine.scoring.presentation.table import Table
from models_engine.scoring.presentation.wording import number
from models_engine.scoring.ranking import Contest
from models_engine.scoring.results import (
    Anova,
    BlockReport,
    Correlation,
    GroupReport,
    ItemAnswers,
    LearningCurve,
    Measure,
    Measures,
    PairedT,
    Standing,
    Test,
)

NO_TRUTH = "no item has a truth"
Limits = tuple[float, float | None]
SHARE_LIMITS = (-0.03, 1.03)
FROM_ZERO = (0.0, None)


class AccuracyTests:
    """The analyses of being right or wrong. This base class gives none, for answers that can be neither."""

    def learning_curve(self) -> LearningCurve | None:
        return None

    def between_levels(self, factor: Factor) -> tuple[Anova | None, list[PairedT]]:
        return None, []

    def signed_ranks(self, sample: Sample) -> dict[str, Test]:
        return {}

    def with_questionnaires(self, scores: dict[str, pd.Series]) -> list[Correlation]:
        return []


class GroupMeasures(Contest):
    """Computes one group's measures, on any sample of its responses."""

    model_keys: tuple[str, ...]
    brief_model_keys: tuple[str, ...]
    """The measures that are given for each level of a factor."""
    compared_keys: tuple[str, ...]
    """The measures whose differences between models are given."""
    accuracy_tests = AccuracyTests()

    def __init__(self, group: Group, whole: Sample) -> None:
        super().__init__(whole, group.answered, group.cluster_unit, group.families)
        self.group = group

    def is_beyond_luck(self, model: str) -> bool:
        return is_beyond_luck([self.relation(model)])

    def relation(self, model: str) -> np.ndarray:
        """Return the sums for the test of luck."""
        return relation(self.whole, self.group.as_numbers(), self.group.as_numbers(model))

    def over_everything(self, model: str) -> dict[str, Outcome]:
        """Return the model's measures over all responses, in which an abstention counts as a guess."""
        return {self.ranked_by: self.score(model)}

    def chance(self, sample: Sample) -> dict[str, Outcome]:
        """Return the scores of an even guess."""
        return {}

    def people(self, sample: Sample, *, brief: bool = False) -> dict[str, Outcome | Measure]:
        raise NotImplementedError

    def model(self, sample: Sample, model: str, *, brief: bool = False) -> dict[str, Outcome]:
        """Return the model's measures on a sample in which it predicted every response."""
        raise NotImplementedError

    def traits(self, model: str) -> dict[str, Any]:
        """Return further fields for the model's Standing."""
        return {}

    def item_answers(self, closest: str | None) -> dict[int, ItemAnswers]:
        """Return the answers to the items that are shown, by their codes."""
        raise NotImplementedError

    def quantities(self) -> list[Quantity]:
        """Return what the effects of factors are measured on."""
        raise NotImplementedError

    def losses(self, models: Sequence[str]) -> np.ndarray:
        """Return each model's loss on each response, and then that of guessing, as [models + 1, n]."""
        raise NotImplementedError

    def misses(self, model: str) -> list[Miss]:
        """Return how the model misses each item, in each form that the report allows it."""
        raise NotImplementedError

    @cached_property
    def unexplained(self) -> Unexplained:
        misses = [
            miss for model in self.answered if not self.is_guessing(model) for miss in self.misses(model)
        ]
        return Unexplained(misses, self.whole.items)

    def shown_items(self, gaps: np.ndarray | None) -> list[int]:
        """Return the items to show, given the closest model's distance from people on each."""
        return shown_items(self.whole.items, gaps, self.unexplained.is_unexplained).tolist()


class Reference(NamedTuple):
    """The measure of people that stands in a column of the leaderboard, with its footnote."""

    key: str
    note: str


class Panel(NamedTuple):
    """One measure in the leaderboard's figure."""

    key: str
    label: str
    band: tuple[str, str]
    """People's measures at the two ends of the grey band."""
    limits: Limits | None = None


class ByLevel(NamedTuple):
    """A measure of people, and those of the models that stand beside it at each level of a factor."""

    people: str
    models: tuple[str, ...]
    limits: Limits | None = None


@dataclass(frozen=True)
class Points:
    """One panel of a scatter figure."""

    model: str
    """The model that the panel shows, or "" if it shows people alone."""
    x: Sequence[float]
    y: Sequence[float]
    y_intervals: Sequence[tuple[float, float]] = ()
    remark: str = ""
    levels: Sequence[Mapping[str, str]] = ()
    """Each point's levels of the factors."""
    has_same_units: bool = False
    """Whether both axes are in one unit, so that they get the same limits and the identity line."""


@dataclass(frozen=True)
class Scatter:
    name: str
    title: str
    caption: str
    x_label: str
    y_label: str
    panels: Sequence[Points]
    limits: Limits | None = None


class Scale:
    """How one kind of answer is read, measured, ranked and shown. Keys are those of the report's JSON."""

    sums_to_one = True
    """Whether the probabilities of one prediction must sum to 1."""
    takes_json_objects = False
    """Whether an answer may be a JSON object. Otherwise an object holds the answers to several questions."""
    columns: tuple[str, ...]
    """The measures in the leaderboard and the paired differences. A key that a group lacks is left out."""
    main_columns: tuple[str, ...]
    """The few measures in the table that is in view."""
    references: dict[str, Reference] = {}
    people_columns: tuple[str, ...]
    panels: tuple[Panel, ...]
    """The first is of the measure that ranks, and stands for the question in the opening figure."""
    panels_caption: str
    by_level: tuple[ByLevel, ...]
    """The measures that are given at each level of a factor."""
    against_truth = ""
    """The measure, of people and of models alike, that needs a truth."""
    line: str
    """The line to beat, as a phrase for the findings."""
    method = ""
    """The sentences that describe this scale in the report's methods."""

    def by_range(self, rows: GroupRows) -> dict[str, GroupRows]:
        """Return the rows of each range of answers that is scored apart, by its name. A lone range is named ""."""
        return {"": rows}

    def read(self, rows: GroupRows) -> Group | str:
        """Return the group that these rows make, or the reason why they cannot be scored."""
        raise NotImplementedError

    def measures(self, group: Any, whole: Sample) -> GroupMeasures:
        raise NotImplementedError

    def whole_block(self, groups: Sequence[Any], bootstrap: Bootstrap) -> BlockReport | None:
        """Return the models compared on a whole block, or None if this scale's scores cannot be summed."""
        return None

    def people_finding(self, group: GroupReport) -> list[str]:
        """Return sentences about people alone, for when no model answered."""
        raise NotImplementedError

    def closeness(self, group: GroupReport, best: Standing) -> list[str]:
        """Return sentences on how close the first model is, beside what people reach."""
        raise NotImplementedError

    def more_tables(self, group: GroupReport) -> list[Table]:
        return []

    def scatter(self, group: GroupReport, models: Sequence[str]) -> Scatter:
        raise NotImplementedError

    def is_in_peoples_units(self, group: GroupReport, model: str) -> bool:
        """Return whether the model's predictions can be drawn on one axis with people's answers."""
        return True


def in_brief(measures: Measures, **symbols: str) -> str:
    """Return the measures that have a value, under their symbols, as in "r = 0.91, RMSE = 8.97"."""
    values = {symbol: measures.get(key, Measure()).value for key, symbol in symbols.items()}
    return ", ".join(f"{symbol} = {number(value)}" for symbol, value in values.items() if value is not None)


def means_by_item(whole: Sample, part: Sample, values: np.ndarray) -> np.ndarray:
    """Return values of the part's items as an array over the whole's items, with NaN for the others."""
    laid_out = np.full(whole.items, np.nan)
    laid_out[part.item_codes] = values
    return laid_out
