"""Responses and predictions, checked against each other and ready to score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.scoring.inputs.columns import case_notes, codes, first_repeat, key_numbers, named
from models_engine.scoring.inputs.conditions import split_by_conditions
from models_engine.scoring.inputs.factors import MAX_LEVELS, natural_order
from models_engine.scoring.inputs.group import Group, GroupRows
from models_engine.scoring.inputs.predictions import PREDICTION_COLUMNS, Predictions, check_predictions
from models_engine.scoring.inputs.responses import (
    FORMAT_UNSTATED,
    ONE_ANSWER,
    RESPONSE_COLUMNS,
    Responses,
    check_responses,
    marks,
)
from models_engine.scoring.results import ItemCard, Participation, group_title
from models_engine.scoring.scales import SCALES, UNSCORED
from models_engine.tables import fault, numbers, source

MAX_PARTICIPANTS = 20_000
MAX_ITEMS_IN_GROUP = 20_000
MAX_GROUPS = 200
# A question is numeric if this share of its answers are numbers. The rest may be spellings of no answer.
MOSTLY = 0.8
# Up to this many listed numbers are codes for buttons. More could be the points of a scale.
MOST_CODES = 4


@dataclass(frozen=True)
class Dataset:
    groups: tuple[Group, ...]
    models: tuple[str, ...]
    scale_answers: pd.DataFrame
    """`scale`, `person`, `mark` and `error_deg` of each counted questionnaire answer."""
    participation: Participation
    simulated: bool
    notes: tuple[str, ...]
    cards: dict[str, ItemCard]
    """The items' names, by id, if the responses have an `item_name` column as a study's export does."""

    @classmethod
    def from_frames(cls, responses: pd.DataFrame, predictions: pd.DataFrame | None = None) -> Self:
        """Build a dataset from frames of text with the exports' columns. Errors name rows by the index."""
        predictions = pd.DataFrame() if predictions is None else predictions
        predictions = _named(predictions, "predictions", PREDICTION_COLUMNS)
        responses = _named(responses, "responses", RESPONSE_COLUMNS)
        people = check_responses(responses, predicted_by=list(predictions))
        unmatched = [
            name for name in ("block", "question", "condition") if (people.everything[name] == "").all()
        ]
        predictions = predictions.drop(columns=unmatched, errors="ignore")
        models = check_predictions(predictions, people.varying_columns)
        models.require_sums_of_one(exempt=_of_select_all(people, models))
        tasks = people.tasks
        parts = tasks.groupby(["block", "question", "format"], observed=True).indices
        _check_size(people, list(parts.values()))
        beside = models.beside(tasks)
        _check_overlap(people, models, beside)

        groups: list[Group] = []
        notes = case_notes(people.everything, ONE_ANSWER) + case_notes(models.rows, ["model"])
        notes += case_notes(people.everything, people.varying_columns)
        notes += [*people.notes, *_check_spelling(people, models, beside)]
        starts = _block_starts(tasks)
        for key in sorted(parts, key=lambda key: (starts[key[0]], *map(natural_order, key))):
            block, question, kind = key
            rows = GroupRows(
                tasks.iloc[parts[key]],
                models,
                {model: number[parts[key]] for model, number in beside.items()},
                people.factor_columns,
                people.means_only,
                people.unattributed,
                people.doubtful_columns,
            )
            for answer_range, group in _read(rows, kind):
                if isinstance(group, Group):
                    groups.append(replace(split_by_conditions(group), range=answer_range))
                else:
                    notes.append(f"{group_title(block, question, answer_range)} is not scored: {group}.")
        _check_count(people, len(groups), MAX_GROUPS, "groups of block, question and range")
        notes += _unused_columns(people, groups)
        scales = _scale_answers(people.scales)
        return cls(
            tuple(groups),
            models.models,
            scales,
            people.participation,
            people.simulated,
            tuple(notes),
            _cards(responses),
        )


def _cards(responses: pd.DataFrame) -> dict[str, ItemCard]:
    if "item_name" not in responses:
        return {}
    named = responses[["item", "item_name"]].drop_duplicates("item").dropna()
    return {str(item): ItemCard(name=str(name)) for item, name in named.itertuples(index=False) if name}


def _read(rows: GroupRows, kind: str) -> Iterator[tuple[str, Group | str]]:
    """Yield each range of answers by name, with its group or the reason why it cannot be scored."""
    if kind in UNSCORED:
        yield "", UNSCORED[kind]
        return
    _check_format_is_plain(rows)
    for answer_range, part in SCALES[kind].by_range(rows).items():
        yield answer_range, SCALES[kind].read(replace(part, notes=tuple(part.missing_notes())))


def _check_format_is_plain(rows: GroupRows) -> None:
    """Raise InputError for numeric answers of unstated format: they could be ratings, quantities or codes."""
    table = rows.responses
    if not table[FORMAT_UNSTATED].all():
        return
    answers = numbers(table, "answer", thousands=False)
    is_number = ~np.isnan(answers)
    if is_number.mean() < MOSTLY or len(np.unique(answers[is_number])) < 3:
        return
    if all(0 < len(offered) <= MOST_CODES for offered in rows.options):
        return
    title = group_title(table["block"].iloc[0], table["question"].iloc[0])
    raise InputError(
        f"{source(table)} does not say what kind of answer {title!r} has, and its answers are numbers from "
        f"{np.nanmin(answers):g} to {np.nanmax(answers):g}. Is its format rating (a scale or a slider), number "
        "(a quantity in known units) or choice (codes for options)? Say which with --format, or in a format column."
    )


def _unused_columns(people: Responses, groups: list[Group]) -> list[str]:
    used = {name for group in groups for name in (*group.factors, *group.conditions)}
    # A column that is the same throughout could change nothing.
    unused = [name for name in people.other_columns if name not in used and people.tasks[name].nunique() > 1]
    if not (unused and groups):
        return []
    return [
        f"These columns were not used: {named(unused)}. A factor has 2 to {MAX_LEVELS} levels within a question, "
        "and is no record of how a person answered."
    ]


def _named(table: pd.DataFrame, name: str, required: tuple[str, ...]) -> pd.DataFrame:
    named = table.copy(deep=False) if len(table.columns) else pd.DataFrame(columns=list(required))
    named.attrs = {"source": name, **table.attrs}
    return named


def _of_select_all(people: Responses, models: Predictions) -> set[int]:
    """Return the numbers of the predictions that need not sum to 1, as they may be for select-all questions.

    If the data have such questions, that includes any prediction for an item that nobody met.
    """
    rows = people.everything
    must_sum = ~rows["format"].isin([name for name, scale in SCALES.items() if not scale.sums_to_one])
    if must_sum.all():
        return set()
    return set(range(len(models.totals))).difference(*models.beside(rows[must_sum]).values())


def _check_size(people: Responses, groups: list[np.ndarray]) -> None:
    item = codes(people.tasks["item"])
    _check_count(people, people.participation.counted, MAX_PARTICIPANTS, "participants")
    if people.unattributed:
        most_answers = max(map(len, groups), default=0)
        _check_count(people, most_answers, MAX_PARTICIPANTS, "nameless answers in a group")
    _check_count(people, len(groups), MAX_GROUPS, "groups of block and question")
    most_items = max((len(np.unique(item[rows])) for rows in groups), default=0)
    _check_count(people, most_items, MAX_ITEMS_IN_GROUP, "items in a group")


def _check_count(people: Responses, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{source(people.tasks)} has {size:,} {what}. The limit is {limit:,}.")


def _check_overlap(people: Responses, models: Predictions, beside: dict[str, np.ndarray]) -> None:
    tasks, rows = people.tasks, models.rows
    if tasks.empty or rows.empty:
        return
    asked = tasks[~tasks["format"].isin(UNSCORED)].drop_duplicates(["item", "question"])
    vague = rows[(rows["question"] == "") & (rows["block"] == "")]
    asked = asked[asked["item"].isin(vague["item"].unique())]
    if repeat := first_repeat(key_numbers(asked, ["item"])):
        one, other = (asked.iloc[position] for position in repeat)
        raise fault(
            vague,
            (vague["item"] == one["item"]).to_numpy().argmax(),
            f"item {one['item']!r} has the questions {one['question']!r} and {other['question']!r} in "
            f"{source(tasks)}. Add a question column to say which is predicted."
            + "".join(f" {note}" for note in case_notes(tasks, ["question"])),
        )
    if any((number >= 0).any() for number in beside.values()):
        return
    if any((number >= 0).any() for number in models.beside(people.everything).values()):
        return
    for column in ("item", *models.narrowing):
        stated = rows[rows[column] != ""]
        if len(stated) and not stated[column].isin(people.everything[column].cat.categories).any():
            example = tasks[column].iloc[0]
            theirs = f"whose {column}s are like {example!r}" if example else f"which names no {column}"
            cause = f"no shared {column}s: {stated[column].iloc[0]!r} and the rest are not in {source(tasks)}"
            raise fault(stated, 0, f"{cause}, {theirs}.")
    raise fault(rows, 0, f"no shared items: no prediction belongs to a response in {source(tasks)}.")


def _check_spelling(people: Responses, models: Predictions, beside: dict[str, np.ndarray]) -> list[str]:
    """Look for misspellings that would pass for abstentions, and so cost a model its rank.

    For a model that abstains, an unknown level of a factor raises InputError. An unknown item gets a note,
    and the notes are returned.
    """
    tasks, notes = people.tasks, []
    factors = [name for name in models.narrowing if name in people.factor_columns]
    for model, number in beside.items():
        if (number >= 0).all() or (number < 0).all():
            continue
        rows, unpredicted = models.rows[models.rows["model"] == model], tasks[number < 0]
        for column in ("item", *factors):
            is_unknown = (rows[column] != "") & ~rows[column].isin(people.everything[column].cat.categories)
            if not is_unknown.any():
                continue
            first = is_unknown.to_numpy().argmax()
            cause = (
                f"{model} predicts for the {column} {rows[column].iloc[first]!r}, which {source(tasks)} lacks, "
                f"and not for {unpredicted[column].iloc[0]!r}"
            )
            if column != "item":
                lacking = unpredicted["item"].iloc[0]
                raise fault(
                    rows, first, f"{cause} on item {lacking!r}. Spell them alike, or remove such rows."
                )
            notes.append(f"{cause}. If they are one, spell them alike.")
    for column in factors:
        named_levels = set(models.rows[column].unique())
        others = set(tasks[column].unique()) - named_levels
        if named_levels and "" not in named_levels and others:
            notes.append(f"No model predicts for the {column} {min(others)!r}. Check how it is spelt.")
    return notes


def _block_starts(rows: pd.DataFrame) -> pd.Series:
    """Return each block's earliest position, by which the report orders the blocks."""
    position = pd.Series(numbers(rows, "position", thousands=False))
    return position.groupby(rows["block"].to_numpy()).min().fillna(0)


def _scale_answers(rows: pd.DataFrame) -> pd.DataFrame:
    answers = pd.DataFrame(
        {
            "scale": rows["block"].to_numpy(),
            "person": codes(rows["participant"]),
            "mark": marks(rows),
            "error_deg": numbers(rows, "error_deg", thousands=False),
        }
    )
    return answers.iloc[np.argsort(answers["scale"].map(_block_starts(rows)).to_numpy(), kind="stable")]
