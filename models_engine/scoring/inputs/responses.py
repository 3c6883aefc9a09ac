"""Checks the responses table, and decides which rows count. A table of published means is read here too."""

import json
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models_engine.errors import AdvisedError
from models_engine.scoring.inputs.columns import (
    as_categories,
    codes,
    first_repeat,
    key_numbers,
    require_columns,
    require_ids,
)
from models_engine.scoring.inputs.factors import (
    MAX_CONDITIONS,
    follows_from_answers,
    is_position,
    is_recorded,
    looks_set,
    most_levels,
)
from models_engine.scoring.results import Participation
from models_engine.scoring.scales import FORMATS
from models_engine.tables import categories, column_name, fault, flags, numbers

MEANS_COLUMNS = ("mean", "option")
_ITEM = ["block", "question", "item", "condition"]


def is_table_of_means(table: pd.DataFrame) -> bool:
    return "mean" in table and "participant" not in table


def means_as_responses(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table of means as the responses of one participant, who stands for everyone.

    There is one row for each item. The means of an item's options become one answer of weights.
    """
    require_columns(table, ["item"])
    rows = as_categories(table, dict.fromkeys([*_ITEM, *MEANS_COLUMNS, "format", *table]))
    require_ids(rows, ["item"])
    rows = rows[rows["mean"] != ""]
    mean = numbers(rows, "mean")
    if np.isnan(mean).any():
        first = np.isnan(mean).argmax()
        raise fault(rows, first, f"the mean must be a number, not {rows['mean'].iloc[first]!r}.")
    if repeat := first_repeat(key_numbers(rows, [*_ITEM, "option"])):
        cause = (
            f"item {rows['item'].iloc[repeat[1]]!r} already has this mean, in row {rows.index[repeat[0]]}."
        )
        raise fault(
            rows, repeat[1], f"{cause} Tell them apart in an option, condition, question or block column."
        )

    item, has_option = key_numbers(rows, _ITEM), (rows["option"] != "").to_numpy()
    group = key_numbers(rows, ["block", "question"])
    stated = rows["format"].astype(str).str.casefold()
    needs_option = stated.isin(["choice", "weights", "multiple"]) | np.isin(group, group[has_option])
    lacking = needs_option.to_numpy() & ~has_option
    if lacking.any():
        raise fault(
            rows, lacking.argmax(), "the option is empty, but this question's means are those of options."
        )

    by_option: list[dict[str, float]] = [{} for _ in range(item.max(initial=-1) + 1)]
    for number, option, value in zip(item, rows["option"], mean.tolist(), strict=True):
        by_option[number][option] = value
    first_rows = np.unique(item, return_index=True)[1]
    # A column that differs between an item's options, such as their SD, is no factor of the item.
    constant = [column for column in rows if len(set(zip(item, rows[column], strict=True))) == len(by_option)]
    kept = [column for column in constant if column not in MEANS_COLUMNS]
    responses = rows[kept].iloc[first_rows].astype(object)
    formats = np.where(has_option & (stated != "multiple"), "weights", stated.replace("", "rating"))
    responses.attrs = table.attrs
    return responses.assign(
        participant="means",
        answer=[repr(means[""]) if "" in means else json.dumps(means) for means in by_option],
        options=["" if "" in means else json.dumps(list(means)) for means in by_option],
        format=formats[first_rows],
    )


RESPONSE_COLUMNS = ("participant", "item", "answer")
OPTIONAL = (
    *("truth", "question", "block", "role", "format", "options", "condition", "script", "position"),
    *("attempt", "correct", "error_deg", "finished", "excluded", "simulated"),
    *("cluster", "parent_cluster", "cluster_unit", "minimum", "maximum", "no_answer"),
)
UNUSED = (
    *("trial", "subject", "rt_ms", "submit_ms", "replays", "focus_lost", "stalls"),
    *("option_order", "version", "answered_at", "item_name", "source"),
)
OF_THE_SCREEN = ("raw_answer", "swapped", "question_order", "step_plays", "step_playback", "step_time_limit")
"""Unused in a table that has them all, as an export does. In any other, `swapped` may be a factor."""
CUT_SHORT = {
    "timed_out": "were not given in time",
    "page_failed": "are missing because the lab’s own page failed",
}
ONE_ANSWER = ("participant", "block", "question", "item")
# A column of flags that the checks add. No header can have this name, as none starts with a space.
FORMAT_UNSTATED = " format unstated"
# A factor within people has several levels in this share of the repeats. Some rows may be missing.
MOST_REPEATS = 0.9
UNATTRIBUTED = (
    "These answers do not say who gave which. Intervals resample items, and answers within an item, and so leave "
    "out how much people differ. Nothing is said of single people."
)


@dataclass(frozen=True)
class Responses:
    everything: pd.DataFrame
    tasks: pd.DataFrame
    """Counted first answers to task questions, sorted by participant and item."""
    scales: pd.DataFrame
    other_columns: tuple[str, ...]
    factor_columns: tuple[str, ...]
    """`condition`, and the other columns that can be factors. Those that tell repeats apart come first."""
    varying_columns: tuple[str, ...]
    """The factor columns that vary within an item."""
    doubtful_columns: tuple[str, ...]
    """The varying columns that could be a consequence of the answers."""
    participation: Participation
    simulated: bool
    means_only: bool
    unattributed: bool
    notes: list[str]


def check_responses(
    table: pd.DataFrame, *, with_factors: bool = True, predicted_by: Collection[str] = ()
) -> Responses:
    """Return the checked responses, or raise InputError.

    Without `with_factors`, a person has one answer to an item whatever the other columns say. `predicted_by`
    are the predictions' columns: one that both tables have is a factor, whatever it looks like.
    """
    notes = list(table.attrs.get("notes", ()))
    means_only = is_table_of_means(table)
    if means_only:
        table = means_as_responses(table)
    means_only = means_only or table.attrs.get("means_only", False)
    unattributed = "participant" in table and len(table) > 0 and bool((table["participant"] == "").all())
    if unattributed:
        # Each answer stands alone, so that it is answers that are resampled within an item.
        table = table.assign(participant=np.arange(len(table)).astype(str), position="")
        notes.append(UNATTRIBUTED)
    require_columns(table, RESPONSE_COLUMNS, "If a row is a person and a column an item, say so with --wide.")
    unused = (*UNUSED, *OF_THE_SCREEN) if set(OF_THE_SCREEN) <= set(table.columns) else UNUSED
    others = tuple(sorted(set(table.columns) - {*RESPONSE_COLUMNS, *OPTIONAL, *unused}))
    rows = as_categories(table, [*RESPONSE_COLUMNS, *OPTIONAL, *others])
    require_ids(rows, ["participant", "item"])
    rows["role"] = categories(rows["role"], lambda role: role.casefold() or "task")
    rows[FORMAT_UNSTATED] = rows["format"] == ""
    rows["format"] = categories(rows["format"], lambda kind: kind.casefold() or "choice")
    unknown = ~rows["format"].isin(FORMATS).to_numpy()
    if unknown.any():
        found = rows["format"].iloc[unknown.argmax()]
        raise fault(rows, unknown.argmax(), f"the format must be one of {', '.join(FORMATS)}, not {found!r}.")

    simulated = flags(rows, "simulated") == 1
    if simulated.any() and not simulated.all():
        real = rows.index[simulated.argmin()]
        raise fault(rows, simulated.argmax(), f"it is simulated, but row {real} is real. Score them apart.")
    stated = flags(rows, "finished")
    finished = (stated == 1) | np.isnan(stated).all()
    _check_finished_alike(rows, finished)
    excluded = flags(rows, "excluded") == 1
    counted = rows[finished & ~excluded]
    if unattributed:
        rows, finished, excluded = counted, finished[finished & ~excluded], excluded[finished & ~excluded]
    singly = (finished & excluded & rows["participant"].isin(counted["participant"].unique())).sum()
    if singly:
        notes.append(
            f"Rows marked excluded ({singly:,}) were left out, but their participants' other rows count. "
            "To exclude a person, mark all their rows."
        )

    tasks = counted[counted["role"] == "task"]
    _check_truths(tasks)
    factors = _factor_columns(tasks, others, predicted_by) if with_factors else []
    repeated_by = _telling_repeats_apart(tasks, factors)
    one_answer = [*ONE_ANSWER, *repeated_by]
    first_tasks = _first_answers(tasks, one_answer)
    answered = first_tasks[first_tasks["answer"] != ""]
    if hidden := _hidden_answers(tasks, first_tasks, one_answer):
        notes.append(
            f"Empty rows hid later answers to the same item ({hidden:,}), as only the first row counts. If they "
            "are other screens, such as a fixation, name the rows that count with --keep COLUMN=VALUE."
        )
    causes = first_tasks["no_answer"][first_tasks["answer"] == ""]
    cut_short = {cause: int((causes == cause).sum()) for cause in CUT_SHORT}
    notes += [
        f"{count:,} of {len(first_tasks):,} answers {CUT_SHORT[cause]}. They are left out of every figure."
        for cause, count in cut_short.items()
        if count
    ]
    checks = counted[counted["role"] == "attention"]
    everyone, finishers = rows["participant"].nunique(), rows["participant"][finished].nunique()
    participation = Participation(
        counted=0 if means_only or unattributed else counted["participant"].nunique(),
        unfinished=everyone - finishers,
        excluded=finishers - counted["participant"].nunique(),
        failed_attention=checks["participant"][marks(checks) == 0].nunique() if len(checks) else None,
        responses=len(answered),
        skipped=len(causes) - sum(cut_short.values()),
        **cut_short,
        repeats=len(tasks) - len(first_tasks),
        unattributed=unattributed,
    )
    varying = tuple(column for column in factors if _varies_within_items(answered, column))
    return Responses(
        everything=rows,
        tasks=answered,
        scales=_first_answers(counted[counted["role"] == "scale"], list(ONE_ANSWER)),
        other_columns=others,
        factor_columns=tuple(dict.fromkeys([*repeated_by, *factors])),
        varying_columns=varying,
        doubtful_columns=tuple(column for column in varying if not looks_set(answered, column)),
        participation=participation,
        simulated=bool(simulated.any()),
        means_only=means_only,
        unattributed=unattributed,
        notes=notes,
    )


def marks(rows: pd.DataFrame) -> np.ndarray:
    """Return 1 or 0 for each row by its `correct` column, or else by its truth, or NaN if it has neither."""
    answer, truth = rows["answer"].to_numpy(), rows["truth"].to_numpy()
    stated = flags(rows, "correct")
    return np.where(np.isnan(stated), np.where(truth == "", np.nan, answer == truth), stated)


def _check_finished_alike(rows: pd.DataFrame, finished: np.ndarray) -> None:
    partly = ~finished & rows["participant"].isin(rows["participant"][finished].unique()).to_numpy()
    if partly.any():
        who = rows["participant"].iloc[partly.argmax()]
        cause = (
            f"participant {who!r} is finished in other rows, but not in this one. Say the same in them all."
        )
        raise fault(rows, partly.argmax(), cause)


def _check_truths(tasks: pd.DataFrame) -> None:
    stated = tasks[tasks["truth"] != ""].drop_duplicates(["question", "item", "truth"])
    if repeat := first_repeat(key_numbers(stated, ["question", "item"])):
        earlier, later = (stated.iloc[position] for position in repeat)
        raise fault(
            stated,
            repeat[1],
            f"item {later['item']!r} has two truths: {later['truth']!r} here, "
            f"and {earlier['truth']!r} in row {earlier.name}.",
        )


def _factor_columns(tasks: pd.DataFrame, others: tuple[str, ...], predicted_by: Collection[str]) -> list[str]:
    given = tasks[tasks["answer"] != ""]

    def can_be_factor(column: str) -> bool:
        if not _varies_within_items(given, column):
            return True
        if given[column].nunique() > MAX_CONDITIONS:
            return False
        # Where each person answers once, any column has one level for each person.
        name = column_name(column)
        if name in map(column_name, predicted_by) or (
            len(given) > given["participant"].nunique() and looks_set(given, column)
        ):
            return not is_position(name)
        return not (is_position(name) or is_recorded(name) or follows_from_answers(given, column))

    return ["condition", *filter(can_be_factor, others)]


def _varies_within_items(rows: pd.DataFrame, column: str) -> bool:
    if len(rows[column].cat.categories) < 2:
        return False
    item, level = key_numbers(rows, ["block", "question", "item"]), codes(rows[column])
    of_item = np.zeros(len(item), dtype=int)
    of_item[item] = level
    return bool((level != of_item[item]).any())


def _telling_repeats_apart(tasks: pd.DataFrame, factors: list[str]) -> list[str]:
    """Return the factors at several of whose levels a person answers the same item, as in before and after."""
    given = tasks[tasks["answer"] != ""]
    key = key_numbers(given, ONE_ANSWER)
    is_repeated = np.bincount(key)[key] > 1
    if not is_repeated.any():
        return []
    repeats, key = given[is_repeated], key[is_repeated]

    def tells_apart(column: str) -> bool:
        levels = repeats[column].groupby(key, observed=True).nunique()
        if (levels > 1).mean() < MOST_REPEATS or given[column].nunique() > most_levels(column):
            return False
        # Rows with answers of another kind are other screens, such as a rating of confidence after a choice.
        answers = repeats.groupby(column, observed=True)["answer"].unique().map(set)
        are_numbers = not np.isnan(numbers(repeats, "answer", thousands=False)).any()
        return are_numbers or bool(set.intersection(*answers))

    return list(filter(tells_apart, factors))


def _hidden_answers(tasks: pd.DataFrame, first_tasks: pd.DataFrame, one_answer: list[str]) -> int:
    if len(tasks) == len(first_tasks):
        return 0
    given = len(tasks[tasks["answer"] != ""].drop_duplicates(one_answer))
    return given - int((first_tasks["answer"] != "").sum())


def _first_answers(rows: pd.DataFrame, one_answer: list[str]) -> pd.DataFrame:
    """Return each person's first answer to each item. A repeat at the same position and attempt is an error."""
    if repeat := first_repeat(key_numbers(rows, [*one_answer, "position", "attempt"])):
        row = rows.iloc[repeat[1]]
        cause = (
            f"a duplicate response: participant {row['participant']!r} already answered "
            f"item {row['item']!r} in row {rows.index[repeat[0]]}. "
            "If it was shown twice, tell the rows apart in a position column."
        )
        advice = "If one is another screen, name the rows that count with --keep COLUMN=VALUE."
        raise AdvisedError(str(fault(rows, repeat[1], cause)), advice)
    order = [numbers(rows, column, thousands=False) for column in ("attempt", "position")]
    ties = [rows[column].cat.codes for column in ("attempt", "position")]
    ids = [rows[column].cat.codes for column in reversed(one_answer)]
    return rows.iloc[np.lexsort([*ties, *order, *ids])].drop_duplicates(one_answer)
