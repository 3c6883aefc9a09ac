"""One question of a design as the report would group it, and the studies that can be dealt from it.

The template has one stand-in participant for each script, whose answers mean nothing. It goes through the
report's own readers, so that its factors, clusters and conditions are those that the report will find.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from models_engine.planning.layout import Predicted, Script, Shown
from models_engine.questions import Choice, Question
from models_engine.questions.formats.base import format_number
from models_engine.questions.formats.options import Options
from models_engine.scoring import DEFAULT_RESAMPLES, DEFAULT_SEED, Dataset
from models_engine.scoring.inputs.group import Group
from models_engine.scoring.inputs.responses import OPTIONAL, RESPONSE_COLUMNS, UNUSED
from models_engine.scoring.measures.bootstrap import Bootstrap
from models_engine.scoring.scales import SCALES
from models_engine.scoring.scales.scale import GroupMeasures
from models_engine.seeds import stream
from models_engine.tables import column_name

# The ceiling has next to no say in a verdict, and would take most of the time if it were found as finely.
BOOTSTRAP = Bootstrap(DEFAULT_SEED, DEFAULT_RESAMPLES, splits=8)
FEWEST_PILOT_PEOPLE = 3
_RESERVED = (*RESPONSE_COLUMNS, *OPTIONAL, *UNUSED, "model", "probability")


class Pilot(NamedTuple):
    """Earlier answers, from which people's noise is taken."""

    name: str
    responses: pd.DataFrame
    """A table with the columns of the responses export."""


def scored_questions(scripts: Sequence[Script]) -> dict[tuple[str, str], Question]:
    """Return the first question of each pair of a block and a key that the report scores."""
    found: dict[tuple[str, str], Question] = {}
    for shown in (shown for script in scripts for shown in script):
        for question in shown.trial.questions:
            if question.format.scored_as in SCALES:
                found.setdefault((shown.block, question.key), question)
    return found


def measures_of(group: Group) -> GroupMeasures:
    return SCALES[group.format].measures(group, group.sample(BOOTSTRAP))


class Template:
    def __init__(
        self, scripts: Sequence[Script], block: str, key: str, models: Mapping[str, Sequence[Predicted]]
    ) -> None:
        """`models` has each model's predictions for each script."""
        self.block, self.key, self.question = block, key, scored_questions(scripts)[block, key]
        responses, predictions = [], []
        for number, script in enumerate(scripts):
            for step, place, question in _asked(script, block, self.question):
                shown, item = script[step], script[step].trial.item_id(question)
                whose = {"item": item, "condition": shown.condition, "script": f"{number:05}"}
                responses.append(whose | _cells(shown, question, item) | {"position": str(step)})
                for model, predicted in models.items():
                    given = predicted[number].get((step, place), {})
                    shares = given if isinstance(given, Mapping) else {repr(given): 1.0}
                    predictions += [
                        whose | {"model": model, "answer": answer, "probability": share}
                        for answer, share in shares.items()
                    ]
        table = pd.DataFrame(responses).fillna("")
        self._predictions = pd.DataFrame(predictions)
        groups = Dataset.from_frames(table.assign(participant=table["script"]), self._predictions).groups
        self.group = max(groups, key=lambda group: len(group.item))
        asked = sorted(map(int, table["script"].unique()))
        script = np.array(asked)[self.group.person]
        self._in_script = [np.flatnonzero(script == number) for number in range(len(scripts))]
        self.cluster = self.group.design.cluster
        self.clusters = int(self.cluster.max()) + 1
        self.trials = max(len(np.unique(self.group.position[rows])) for rows in self._in_script)

    def pilot_groups(self, pilots: Sequence[Pilot]) -> list[tuple[str, Group]]:
        """Return the pilots' answers to this question, with the models' predictions. The largest comes first."""
        found = [(pilot.name, group) for pilot in pilots for group in self._groups_in(pilot.responses)]
        found = [(name, group) for name, group in found if people_in(group) >= FEWEST_PILOT_PEOPLE]
        return sorted(found, key=lambda pair: (pair[1].block != self.block, -people_in(pair[1])))

    def deal(
        self, participants: int, trials: int, rng: np.random.Generator, kinds: np.ndarray | None = None
    ) -> "Deal":
        """Deal people to the scripts in turn. Those in a condition that lacks the question have no responses.

        With fewer trials than the design has, a random part of its clusters is used, spread evenly over their
        `kinds`. With more, they are repeated, and each copy stands for a new cluster like it.
        """
        hands = [self._in_script[person % len(self._in_script)] for person in range(participants)]
        rows, person = np.concatenate(hands), np.repeat(np.arange(participants), list(map(len, hands)))
        if trials < self.trials:
            order = np.lexsort(
                [rng.random(self.clusters), np.zeros(self.clusters) if kinds is None else kinds]
            )
            places = np.linspace(
                0, self.clusters, max(self.clusters * trials // self.trials, 1), endpoint=False
            )
            is_kept = np.isin(self.cluster[rows], order[places.astype(int)])
            rows, person = (rows[is_kept], person[is_kept]) if is_kept.any() else (rows, person)
        copies = max(trials // self.trials, 1)
        return Deal(np.repeat(rows, copies), np.repeat(person, copies), np.tile(np.arange(copies), len(rows)))

    def _groups_in(self, responses: pd.DataFrame) -> Iterator[Group]:
        is_wanted = (responses["question"] == self.key) & (responses["format"] == self.group.format)
        predictions = self._predictions
        if len(predictions):
            is_wanted &= responses["item"].isin(predictions["item"].unique())
            # A model that learns is taken as it was in the first script that has the item.
            shares_conditions = (
                responses["condition"][is_wanted].isin(predictions["condition"].unique()).all()
            )
            if not shares_conditions:
                predictions = predictions.assign(condition="")
            first = predictions.groupby(["model", "item", "condition"])["script"].transform("min")
            predictions = predictions[predictions["script"] == first].drop(columns="script")
        if is_wanted.any():
            wanted = responses[is_wanted].astype(object)
            wanted.attrs = responses.attrs
            yield from Dataset.from_frames(wanted, predictions).groups


@dataclass(frozen=True)
class Deal:
    """The responses of a simulated study. Each array has an entry for each."""

    rows: np.ndarray
    """The template's response that it repeats."""
    person: np.ndarray
    copy: np.ndarray
    """Which copy of the design's trials it belongs to, from 0."""

    @property
    def is_too_small(self) -> bool:
        """Whether under two people answer, so that nothing could be said of people in general."""
        return len(np.unique(self.person)) < 2

    def codes(self, of_template: np.ndarray) -> np.ndarray:
        """Return codes of the template's items or clusters for these responses, with new ones for each copy."""
        return of_template[self.rows] + self.copy * (of_template.max() + 1)


def people_in(group: Group) -> int:
    return 0 if group.means_only or group.unattributed else len(np.unique(group.person))


def _asked(script: Script, block: str, like: Question) -> Iterator[tuple[int, int, Question]]:
    """Yield each question of that key and format in the block, with its step and its place in the step."""
    seen = set()
    for step, shown in enumerate(script):
        for place, question in enumerate(shown.trial.questions if shown.block == block else ()):
            is_alike = (question.key, question.format.scored_as) == (like.key, like.format.scored_as)
            if not (is_alike and shown.asks(place)):
                continue
            # As in the report, an item that is asked again counts only under other factors.
            identity = shown.trial.item_id(question), *shown.trial.factors.items()
            if identity not in seen:
                seen.add(identity)
                yield step, place, question


def _cells(shown: Shown, question: Question, item: str) -> dict[str, str]:
    """Return the cells that the responses export would have for the question, with a stand-in answer."""
    trial, shape, rng = shown.trial, question.format, stream(0, "stand-in", item)
    ends = dict(zip(("minimum", "maximum"), map(format_number, shape.rating_range or ()), strict=False))
    points = list(shape.points) if isinstance(shape, Choice) and shape.scale else []
    factors = {
        f"factor_{name}" if column_name(name) in _RESERVED else name: level
        for name, level in (*trial.factors.items(), *shown.condition_factors.items())
    }
    return {
        **factors,
        **ends,
        "block": shown.block,
        "question": question.key,
        "format": shape.scored_as,
        "options": json.dumps(shape.values) if isinstance(shape, Options) else "",
        "answer": points[rng.integers(len(points))] if points else shape.guess(rng),
        "truth": trial.truths.get(question.name, ""),
        "cluster": trial.stimulus.cluster(question.subject) if trial.stimulus else "",
        "parent_cluster": shown.parent_cluster,
    }
