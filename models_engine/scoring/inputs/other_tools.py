"""Turns other tools' exports into tables of responses.

It handles answers packed as JSON (jsPsych's surveys, Mechanical Turk's forms), Mechanical Turk's batch
results, wide tables, and the exports of Gorilla, PsychoPy and Qualtrics.
"""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.scoring.inputs.columns import named, read_json
from models_engine.scoring.inputs.factors import MAX_LEVELS
from models_engine.scoring.inputs.responses import OPTIONAL, RESPONSE_COLUMNS
from models_engine.tables import column_name, fault, rename_columns, source
from models_engine.tables.header import QUALTRICS_IDS

NONE_TICKED = "[]"
MTURK_COLUMNS = ("hitid", "workerid", "assignmentid", "assignmentstatus")
TOOL_COLUMNS = ("event_index", "participant_private_id", "psychopyversion", "responseid")
OF_THE_PERSON = ("participant", "finished", "excluded", "condition", "simulated")


def unpack_json_answers(table: pd.DataFrame, format: str = "") -> pd.DataFrame:
    """Return the table with each answer that is a JSON object unpacked into a row for each key.

    Each key is a question. A key that never has another beside it is just the answer. `format` is that of the
    rows that state none.
    """
    objects = {cell: parsed for cell in table["answer"].unique() if (parsed := _as_object(cell)) is not None}
    is_packed = (table["answer"].isin(list(objects)) & (table.get("format", "") == "")).to_numpy()
    if not is_packed.any():
        return table
    questions = {key for parsed in objects.values() if len(parsed) > 1 for key in parsed}
    table = table.assign(**{column: table.get(column, "") for column in ("question", "format", "truth")})
    rows, names, none_ticked, select_all = [], [], [], set()
    packed = table[is_packed]
    for place, row in enumerate(packed.to_dict("records")):
        truths = _as_object(row["truth"])
        for key, value in (objects[row["answer"]] or {"": None}).items():
            if key in questions and row["truth"] and truths is None:
                cause = "there is one truth for several questions. Write it as a JSON object with their keys."
                raise fault(packed, place, cause)
            question = " ".join(filter(None, [row["question"], key])) if key in questions else row["question"]
            truth = row["truth"] if truths is None else _as_text(truths.get(key))
            rows.append(row | {"question": question, "answer": _as_text(value), "truth": truth})
            names.append(packed.index[place])
            none_ticked.append(_ticked(value) == [])
            if len(_ticked(value) or ()) > 1:
                select_all.add(question)
    unpacked = pd.DataFrame(rows, index=names, dtype=object)
    is_select_all = unpacked["question"].isin(select_all).to_numpy() | (format == "multiple")
    unpacked.loc[is_select_all, "format"] = "multiple"
    # To tick nothing answers a select-all question, but skips any other.
    unpacked.loc[is_select_all & none_ticked, "answer"] = NONE_TICKED
    joined = pd.concat([table[~is_packed], unpacked]).sort_index(kind="stable")
    joined.attrs = table.attrs
    return joined


def _as_object(cell: str) -> dict[str, Any] | None:
    value = read_json(cell) if cell.startswith(("{", "[")) else None
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    return value if isinstance(value, dict) else None


def _ticked(value: Any) -> list[str] | None:
    """Return the ticked options in a list or in a dict of flags, as forms send them, or None for other values."""
    if isinstance(value, dict) and all(isinstance(flag, bool) for flag in value.values()):
        return [option for option, flag in value.items() if flag]
    if isinstance(value, list) and all(isinstance(option, str) for option in value):
        return value
    return None


def _as_text(value: Any) -> str:
    ticked = _ticked(value)
    if ticked is not None:
        return "|".join(ticked)
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_batch(names: Collection[str]) -> bool:
    """Return whether a file's own column names are those of a Mechanical Turk batch."""
    has_ids = any(name in names for name in MTURK_COLUMNS)
    return has_ids and any(name.startswith(("input.", "answer.")) for name in names)


def batch_as_responses(table: pd.DataFrame, mapped: Collection[str]) -> pd.DataFrame:
    """Return a batch as responses. A worker is a participant, `Input.x` a column, and `Answer.x` a question."""
    inputs, answers = _prefixed(table, "input."), _prefixed(table, "answer.")
    columns = inputs | {
        column: table[column] for column in (*RESPONSE_COLUMNS, *OPTIONAL, *mapped) if column in table
    }
    if "workerid" in table:
        columns.setdefault("participant", table["workerid"])
    if "assignmentstatus" in table:
        rejected = table["assignmentstatus"].str.casefold() == "rejected"
        columns.setdefault("excluded", rejected.map({True: "1", False: "0"}))
    if "item" not in columns:
        unclaimed = [name for name in inputs if name not in (*RESPONSE_COLUMNS, *OPTIONAL)]
        if len(unclaimed) == 1:
            columns["item"] = columns.pop(unclaimed[0])
        elif "hitid" in table:
            columns["item"] = table["hitid"]

    if "answer" in table:
        asked: list[dict[str, object]] = [{}]
    elif "answer" in answers or len(answers) == 1:
        asked = [{"answer": answers.get("answer", next(iter(answers.values())))}]
    elif answers:
        asked = [{"question": question, "answer": cells} for question, cells in answers.items()]
        if "truth" in columns:
            raise InputError(
                f"{source(table)} has one truth column and several Answer columns. "
                f"Say which to score, as in answer=Answer.{next(iter(answers))}."
            )
    else:
        raise InputError(f"{source(table)} looks like a Mechanical Turk batch, but has no Answer column.")
    responses = pd.concat([pd.DataFrame(columns | each, dtype=object) for each in asked])
    responses.attrs = table.attrs
    return responses


def _prefixed(table: pd.DataFrame, prefix: str) -> dict[str, pd.Series]:
    return {column.removeprefix(prefix): table[column] for column in table if column.startswith(prefix)}


def wide_as_responses(
    table: pd.DataFrame, items: Collection[str], no_factors: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """Return a table with a row for each person as responses, with notes on the columns that it leaves out.

    With no `items`, every column that does not describe the person is an item. A column that is no item and
    has a few levels, such as the group that a person was in, is kept as a factor.
    """
    others = [column for column in table if column not in OF_THE_PERSON]
    spellings: dict[str, str] = {}
    for item in sorted(items or others):
        if column_name(item) in others and spellings.setdefault(column_name(item), item) != item:
            twin = spellings[column_name(item)]
            raise InputError(f"{source(table)}: the column {twin!r} could also be item {item!r}. Rename one.")
    if not spellings:
        wanted = f"named as an item of the predictions, such as {min(items)!r}" if items else "of answers"
        raise InputError(f"{source(table)} has no column {wanted}. Its columns are {', '.join(table)}.")

    answers = set(table[list(spellings)].to_numpy().ravel()) - {""}

    def is_factor(column: str) -> bool:
        levels = set(table[column])
        # A column of much the same answers is more likely an item that no model predicts.
        is_like_an_item = levels - {""} <= answers and len(levels) > len(answers) / 2
        return 2 <= len(levels) <= min(MAX_LEVELS, len(table) / 2) and not is_like_an_item

    claimed = {*spellings, *no_factors, *RESPONSE_COLUMNS, *OPTIONAL}
    unclaimed = [column for column in others if column not in claimed]
    factors = list(filter(is_factor, unclaimed))
    people = {"participant": "row " + table.index.astype(str)}
    people |= {column: table[column] for column in (*OF_THE_PERSON, *factors) if column in table}
    by_item = (people | {"item": item, "answer": table[column]} for column, item in spellings.items())
    responses = pd.concat([pd.DataFrame(columns, index=table.index, dtype=object) for columns in by_item])
    responses.attrs = table.attrs
    if not items:
        return responses, [f"With no predictions to name the items, these columns are: {named(others)}."]
    left_out = [column for column in others if column not in (*spellings, *factors)]
    note = f"These columns match no item, and were left out: {named(left_out)}."
    return responses, [note] if left_out else []


class Tool:
    """How to read one tool's export. This base class is for an unknown tool, where every row is a response."""

    columns: Mapping[str, str] = {}
    """Maps our column names to the tool's usual ones."""

    def responses(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that are responses, still under the file's own column names."""
        return table

    def notes(self, table: pd.DataFrame) -> list[str]:
        """Return notes on the rows that `responses` leaves out although they hold answers."""
        return []

    def own_columns(self, table: pd.DataFrame) -> list[str]:
        """Return the columns that the tool fills by itself, which are never factors."""
        return []

    def renamed(self, table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
        """Return the table under our column names. The user's `columns` override the tool's usual ones."""
        free = set(table.columns) - set(columns.values())
        usual = {ours: theirs for ours, theirs in self.columns.items() if theirs in free}
        return rename_columns(table, usual | dict(columns))

    def question_columns(self, table: pd.DataFrame) -> list[str]:
        """Return the columns that hold answers, for a tool that has a column for each question."""
        return []


class Gorilla(Tool):
    columns = {"participant": "participant_private_id", "answer": "response", "truth": "answer"}

    def responses(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table[table["event_index"] != "END OF FILE"]
        return table[table["zone_type"].str.startswith("response")] if "zone_type" in table else table


class PsychoPy(Tool):
    def renamed(self, table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
        """Rename the columns, and drop the rows with no item, which PsychoPy writes for breaks and the like."""
        table = super().renamed(table, columns)
        return table[table["item"] != ""] if "item" in table else table


class Qualtrics(Tool):
    """A Qualtrics export. Under its header come a row of the questions' wording, and a row of their ids."""

    columns = {"participant": "responseid"}
    recorded = re.compile(
        r'_(FIRST_CLICK|LAST_CLICK|PAGE_SUBMIT|CLICK_COUNT|BROWSER|VERSION|OS|RESOLUTION|DO)"'
    )
    """The ends of the ids of timings, browser details and display orders, which nobody answered."""
    previews = {
        "status": (
            "survey preview",
            "survey test",
            "survey preview spam",
            "offline survey preview",
            "1",
            "2",
            "9",
            "17",
        ),
        "distributionchannel": ("preview", "test"),
    }
    """The values that mark a preview or a test, by column. A numeric export has the status as a number."""
    metadata = (
        *("startdate", "enddate", "status", "ipaddress", "progress", "duration_(in_seconds)", "recordeddate"),
        *("recipientlastname", "recipientfirstname", "recipientemail", "externalreference"),
        *("locationlatitude", "locationlongitude", "distributionchannel"),
    )

    def responses(self, table: pd.DataFrame) -> pd.DataFrame:
        is_ids = np.any([table[column].str.startswith(QUALTRICS_IDS) for column in table], axis=0)
        return table[~(is_ids | np.append(is_ids[1:], False) | self._is_preview(table))]

    def notes(self, table: pd.DataFrame) -> list[str]:
        previews = int(self._is_preview(table).sum())
        return [f"Qualtrics previews and test responses ({previews:,}) were left out."] if previews else []

    def own_columns(self, table: pd.DataFrame) -> list[str]:
        of_questions = (
            column for column, cell in table.iloc[1].items() if cell.startswith(f'{QUALTRICS_IDS}"QID')
        )
        return [*self.metadata, *of_questions]

    def _is_preview(self, table: pd.DataFrame) -> np.ndarray:
        found = np.zeros(len(table), dtype=bool)
        for column, values in self.previews.items():
            if column in table:
                found |= table[column].str.casefold().isin(values).to_numpy()
        return found

    def question_columns(self, table: pd.DataFrame) -> list[str]:
        return [
            column
            for column, cell in table.iloc[1].items()
            if cell.startswith(f'{QUALTRICS_IDS}"QID') and not self.recorded.search(cell)
        ]


def tool_of(table: pd.DataFrame) -> Tool:
    if "event_index" in table and "participant_private_id" in table:
        return Gorilla()
    if "psychopyversion" in table:
        return PsychoPy()
    if len(table) > 1 and any(cell.startswith(QUALTRICS_IDS) for cell in table.iloc[1]):
        return Qualtrics()
    return Tool()
