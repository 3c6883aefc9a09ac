"""The one reader of a table of trials, which has a row for each question.

A study folder, the preset `video` and the editor's Import questions all read it in three steps:
`read_trial_table`, `read_screens` and `make_steps`. Each takes the columns that it has a use for.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.progress import Progress, unwatched
from models_engine.questions import Question
from models_engine.questions.formats import QUESTION_TYPES
from models_engine.questions.formats.text import MAX_TEXT_LENGTH, Text
from models_engine.questions.names import MAX_NAME, could_be_one_name, typed_name, without_slips
from models_engine.questions.typed import cell_for, typed_number, typed_question
from models_engine.tables import (
    ShownTable,
    fault,
    flags,
    numbers,
    read_shown_table,
    refuse_error_cells,
    source,
)
from models_engine.tables.cells import FLAGS
from models_engine.tables.time_column import seconds
from studies.design.parts import MAX_TEXT, changed, free_key, name_for, with_question
from studies.design.problems import Problems, first_few
from studies.document import MAX_TRIALS, Step
from studies.importing.details import holds_json, with_question_details
from studies.importing.presentation import IF_A_FACTOR, SPELLINGS, split_cell

NAMING_COLUMNS = ("trial", "block", "condition", "role")
"""Together, these say which screen a row belongs to."""
STIMULUS_OPTIONS = ("start", "captions", "masks", "parameters")
TRIAL_COLUMNS = (
    *NAMING_COLUMNS,
    *("scenario", "stimulus", "cut", *STIMULUS_OPTIONS),
    *("title", "text_above", "text", "for_models"),
    *("plays", "playback", "time_limit", "labels", "sides", "ask", "trial_details"),
)
TIME_COLUMNS = ("start", "cut")
FLAG_COLUMNS = ("required", "shuffle", "whole", "codes", "mirror")
NUMBER_COLUMNS = ("minimum", "maximum", "steps")
QUESTION_COLUMNS = (
    *("question", "name", "subject", "type", "options", "truth", "required", "shuffle", "whole", "codes"),
    *(*NUMBER_COLUMNS, "text_before", "question_details"),
)
"""The columns of a question that every kind of table takes."""
ROW_COLUMNS = (*QUESTION_COLUMNS, "mirror")
KNOWN_COLUMNS = (*TRIAL_COLUMNS, *ROW_COLUMNS)
PROCEDURE_COLUMNS = (*SPELLINGS, "text_above", "text_before", "mirror", "parameters")
"""These say how a trial is given, and have names that a lab may well have for a factor."""
OTHER_NAMES = {
    "prompt": "question",
    "key": "name",
    "format": "type",
    "choices": "options",
    "right_answer": "truth",
    "correct_answer": "truth",
    "correct": "truth",
    "min": "minimum",
    "max": "maximum",
    "start_s": "start",
    "cut_s": "cut",
    "time_limit_s": "time_limit",
}
"""Each stands for its column in a table that lacks that column."""
MAX_ROWS = 20_000

_TYPES = {
    spelling.casefold(): name
    for name, (_, question_type) in QUESTION_TYPES.items()
    for spelling in (name, *question_type.other_names)
}


@dataclass
class QuestionRow:
    row: int
    question: Question
    is_named: bool
    truth: str
    """As it was typed."""
    has_details: bool = False


@dataclass
class Screen:
    """The rows of one trial."""

    row: int
    """The number of the first."""
    cells: dict[str, str]
    """Every column but the questions', from whichever row filled it."""
    questions: list[QuestionRow] = field(default_factory=list)
    has_question_cells: bool = False
    """Whether a row means to ask something, even if its question has a fault."""

    def time(self, column: str) -> float | None:
        return float(self.cells[column]) if self.cells[column] else None


def read_trial_table(data: bytes, name: str, *, max_rows: int = MAX_ROWS) -> pd.DataFrame:
    """Return the table's cells as its author sees them, with each known column under its main name.

    Quantities keep all their digits. The frame's `attrs` have `notes` for the author.
    """
    both = read_shown_table(data, name, expected=[*KNOWN_COLUMNS, *OTHER_NAMES, "page"])
    _refuse_ambiguous_columns(both.shown)
    if "prompt" in both.shown and "question" in both.shown:
        both = both.renamed({"question": "name"})
    for other, main in OTHER_NAMES.items():
        if main not in both.shown:
            both = both.renamed({other: main})
    quantities = both.values.filter([*TIME_COLUMNS, *FLAG_COLUMNS, *NUMBER_COLUMNS])
    table = both.shown.assign(**{column: quantities[column] for column in quantities})
    if "time_limit" in table:
        # A spreadsheet stores a typed 0:05 as five minutes, and shows it as it was typed.
        shown = table["time_limit"]
        table["time_limit"] = shown.where(shown.str.contains(":"), both.values["time_limit"])
    if "question" not in table:
        raise InputError(
            f"{name} has no column named question or prompt. Its columns are {', '.join(table)}."
        )
    if not 1 <= len(table) <= max_rows:
        raise InputError(f"{name} must have from 1 to {max_rows:,} rows, not {len(table):,}.")
    table = table.replace(r"\r\n?", "\n", regex=True)
    table.attrs["notes"] = _notes_on_dates(both, name)
    if "truth" in table:
        # Which reading of a right answer counts is not known until its question is.
        table.attrs["truth_values"] = both.values["truth"][
            both.values["truth"] != both.shown["truth"]
        ].to_dict()
    return table


def _notes_on_dates(table: ShownTable, name: str) -> list[str]:
    dates = [
        f"{table.shown.iloc[position, place]} (row {table.shown.index[position]}, {table.shown.columns[place]})"
        for position, place in np.argwhere(table.dates.to_numpy())
    ]
    if not dates:
        return []
    return [
        f"These cells of {name} are dates: {first_few(dates)}. A spreadsheet makes a date of a name such as 1-2 or "
        "MAR1. If that happened, format the column as Text, and type the names again."
    ]


def require_column(table: pd.DataFrame, column: str) -> None:
    if column not in table:
        raise InputError(f"{source(table)} has no column named {column}. Its columns are {', '.join(table)}.")


def _refuse_ambiguous_columns(table: pd.DataFrame) -> None:
    name = source(table)
    truths = [column for column in table if OTHER_NAMES.get(column, column) == "truth"]
    if len(truths) > 1:
        raise InputError(f"{name}: both {truths[0]} and {truths[1]} could be the right answer. Rename one.")
    if "correct" in table:
        filled = set(table["correct"].str.casefold()) - {""}
        if filled and filled <= FLAGS.keys():
            raise InputError(
                f"{name}: the column correct holds only yes and no, or 1 and 0. If those are the right answers, "
                "rename it truth. If they say something else about each trial, give it another name."
            )
    naming = [column for column in ("name", "key") if column in table]
    if naming and "prompt" in table and "question" in table:
        raise InputError(
            f"{name}: beside prompt, both question and {naming[0]} could be the question's name. Rename one."
        )


def read_screens(
    table: pd.DataFrame,
    problems: Problems,
    *,
    by: str = "trial",
    must_ask: bool = False,
    markdown: Callable[[str], str] = str,
) -> list[Screen]:
    """Return the screens in the order of their first rows. What is wrong with a row goes into `problems`.

    Rows share a screen if they agree in the column `by`, where an empty cell continues the row above.
    With `must_ask`, a row that has no question is a fault. `markdown` names a cell's pictures as the study does.
    """
    refuse_error_cells(table, table.columns)
    truth_values = table.attrs.pop("truth_values", {})
    table = table.reindex(columns=list(dict.fromkeys([*KNOWN_COLUMNS, *table])), fill_value="")
    for column in SPELLINGS:
        table[column] = _in_one_spelling(table, column, problems)
    values = {
        column: _column_values(table, column, problems)
        for column in (*TIME_COLUMNS, *FLAG_COLUMNS, *NUMBER_COLUMNS)
    }
    refuse_slips(table, ("trial", "block", "condition", "scenario", "name"), problems)
    first_rows = table[table[by] != ""].drop_duplicates(by)
    often_empty = [part for part in NAMING_COLUMNS[1:] if (first_rows[part] == "").any()]
    by_trial: dict[str, list[Screen]] = {}
    screen = None
    for position, (row, cells) in enumerate(zip(table.index, table.to_dict("records"), strict=True)):
        parsed = {column: float(values[column][position]) for column in values}
        unreadable = {column for column in parsed if cells[column] and np.isnan(parsed[column])}
        # 95 and 1:35 are the same time.
        times = {column: round(parsed[column], 3) for column in TIME_COLUMNS}
        cells |= {column: "" if np.isnan(time) else repr(time) for column, time in times.items()}
        with problems.at(f"{source(table)}, row {row}"):
            cells |= {column: typed_name(cells[column]) for column in ("block", "name")}
            cells["condition"] = " ".join(cells["condition"].split())
            above = None if cells[by] else screen
            cells["trial"] = above.cells["trial"] if above else cells[by]
            namesakes = by_trial.setdefault(cells["trial"], [])
            screen = _screen_for(namesakes, row, cells, above, often_empty)
            _fill(screen, cells)
            asks = must_ask or any(cells[column] for column in ROW_COLUMNS)
            screen.has_question_cells |= asks
            if asks and unreadable.isdisjoint(ROW_COLUMNS):
                question = _question(cells, parsed, markdown)
                truth = cell_for(question, cells["truth"], truth_values.get(row, cells["truth"]))
                screen.questions.append(
                    QuestionRow(row, question, bool(cells["name"]), truth, bool(cells["question_details"]))
                )
    screens = [screen for namesakes in by_trial.values() for screen in namesakes]
    if len(screens) > MAX_TRIALS:
        raise InputError(f"{source(table)} has {len(screens):,} trials. The limit is {MAX_TRIALS:,}.")
    return sorted(screens, key=lambda screen: screen.row)


def _in_one_spelling(table: pd.DataFrame, column: str, problems: Problems) -> pd.Series:
    """Return one of the columns in `SPELLINGS`. A cell that cannot be read is noted once, and left empty."""
    spelt = {"": ""}
    for row, cell in table[column].drop_duplicates().items():
        try:
            spelt[cell] = cell and SPELLINGS[column](cell)
        except InputError as error:
            spelt[cell] = ""
            problems.append(
                f"{source(table)}, row {row}: {str(error).rstrip('.')}. {IF_A_FACTOR.format(column)}."
            )
    return table[column].map(spelt)


def _column_values(table: pd.DataFrame, column: str, problems: Problems) -> np.ndarray:
    """Return a column's numbers, times or flags, with NaN for a cell that is empty or cannot be read."""
    # The whole column is read at once, since its other cells tell what 1,250 means.
    with problems.at():
        return _read_column(table, column)
    # That stopped at the first fault, so the cells are read one by one to find the rest.
    values = np.full(len(table), np.nan)
    cells = table[[column]]
    for position in np.flatnonzero(cells[column] != ""):
        with problems.at():
            values[position] = _read_column(cells.iloc[[position]], column)[0]
    return values


def _read_column(table: pd.DataFrame, column: str) -> np.ndarray:
    if column in FLAG_COLUMNS:
        return flags(table, column)
    if column in TIME_COLUMNS:
        return seconds(table, column, required=False)
    values = numbers(table, column, percent_of=100)
    wrong = np.flatnonzero(np.isnan(values) & (table[column] != ""))
    if len(wrong):
        raise fault(table, wrong[0], f"the {column} {table[column].iloc[wrong[0]]!r} is not a number.")
    return values


def refuse_slips(table: pd.DataFrame, columns: Iterable[str], problems: Problems) -> None:
    """Note a fault where two names could as well be one, such as Control and control."""
    for column in columns:
        first_spellings: dict[str, list[tuple[int, str]]] = {}
        for row, cell in table[column].drop_duplicates().items():
            name, earlier = " ".join(cell.split()), first_spellings.setdefault(without_slips(cell), [])
            for first_row, other in earlier:
                if name and other not in ("", name) and could_be_one_name(name, other):
                    problems.append(
                        f"{source(table)}, row {row}: the {column} “{name}” is “{other}” in row {first_row}. "
                        "If they are one, spell them alike. If they are two, give one another name."
                    )
                    break
            earlier.append((row, name))


def _screen_for(
    namesakes: list[Screen], row: int, cells: dict[str, str], above: Screen | None, often_empty: list[str]
) -> Screen:
    """Return the screen that the row continues, or add one. In another block, condition or role, a name is another.

    `above` is the screen of the row above, if this row names no trial. An empty block, condition or role may be a
    cell that was not repeated, or the task and everyone. `often_empty` are those that other trials leave empty.
    """
    parts = NAMING_COLUMNS[1:]
    fitting = [each for each in namesakes if all(cells[part] in ("", each.cells[part]) for part in parts)]
    if above and any(each is above for each in fitting):
        return above
    for screen in fitting:
        if all(cells[part] == screen.cells[part] for part in parts):
            return screen
    if fitting:
        doubted = [part for part in often_empty if fitting[-1].cells[part] and not cells[part]]
        if not _is_another_trial(cells, fitting[-1], doubted):
            return fitting[-1]
    own = {column: cell for column, cell in cells.items() if column not in ROW_COLUMNS}
    namesakes.append(Screen(row, own))
    return namesakes[-1]


def _is_another_trial(cells: dict[str, str], screen: Screen, doubted: list[str]) -> bool:
    """Return whether a row with an empty block or condition is a trial of its own, beside a namesake that has one."""
    asked = {
        (each.question.key if each.is_named else each.question.prompt, each.question.subject)
        for each in screen.questions
    }
    if _differing_column(screen, cells) or (cells["name"] or cells["question"], cells["subject"]) in asked:
        return True
    if doubted and not any(each["stimulus"] or each["text"] for each in (cells, screen.cells)):
        part = doubted[0]
        raise InputError(
            f"with its {part} empty, this row could be a trial of its own, or more of the one in row {screen.row}. "
            f"Give it a name of its own, or the {part} {screen.cells[part]}"
        )
    # Whoever repeats a trial's stimulus would have repeated its block too.
    return bool(doubted and (cells["stimulus"] or cells["text"]))


def _differing_column(screen: Screen, cells: dict[str, str]) -> str | None:
    filled = (column for column, cell in screen.cells.items() if cell and column not in NAMING_COLUMNS)
    return next((column for column in filled if cells[column] not in ("", screen.cells[column])), None)


def _fill(screen: Screen, cells: dict[str, str]) -> None:
    if column := _differing_column(screen, cells):
        raise InputError(
            f"its {column} differs from that in row {screen.row}, which is on the same screen. "
            "Leave the cell empty, or give this row a screen of its own"
        )
    screen.cells = {column: cell or cells[column] for column, cell in screen.cells.items()}


def _question(cells: dict[str, str], parsed: dict[str, float], markdown: Callable[[str], str]) -> Question:
    if not cells["question"]:
        raise InputError("the question is empty.")
    stated = re.sub(r"[\s_-]+", " ", cells["type"].casefold()) or _implied_type(cells)
    if stated not in _TYPES:
        raise InputError(f"the type must be one of {', '.join(QUESTION_TYPES)}, not {cells['type']!r}.")
    if "![" in cells["options"]:
        if "options" not in QUESTION_TYPES[_TYPES[stated]][1].fields:
            raise InputError(f"a question of type {_TYPES[stated]} cannot have pictures as options.")
        cells = cells | {"options": markdown(cells["options"])}
    if len(cells["text_before"]) > MAX_TEXT:
        raise InputError(f"text_before may be {MAX_TEXT:,} characters long.")
    question = typed_question(
        _TYPES[stated],
        _format_settings(cells, parsed, _TYPES[stated]),
        key=cells["name"] or "question",
        subject=cells["subject"],
        prompt=cells["question"],
        required=parsed["required"] != 0,
        text_above=markdown(cells["text_before"]),
        mirror=parsed["mirror"] == 1 if cells["mirror"] else None,
    )
    return with_question_details(question, cells["question_details"])


def _implied_type(cells: dict[str, str]) -> str:
    if cells["options"]:
        return "choice"
    return "number" if cells["minimum"] or cells["maximum"] else "text"


def _format_settings(cells: dict[str, str], parsed: dict[str, float], type_name: str) -> dict[str, Any]:
    filled: dict[str, Any] = {column: parsed[column] for column in NUMBER_COLUMNS if cells[column]}
    for column in filled:
        if "." in cells[column]:
            typed_number(cells[column])  # It refuses 10.000, which the table's reader takes for 10.
    if cells["options"]:
        options = split_cell(cells["options"])
        if len(options) < 2:
            raise InputError(f"put a | between the options, which {cells['options']!r} lacks.")
        filled["options"] = options
    question_type = QUESTION_TYPES[type_name][1]
    settings = question_type.from_row(filled)
    for column in ("options", *NUMBER_COLUMNS):
        if column in settings and column not in question_type.fields:
            raise InputError(f"a question of type {type_name} has no {column}.")
    codes = parsed["codes"] == 1 if cells["codes"] else None
    return {"codes": codes} | settings | {flag: parsed[flag] == 1 for flag in ("shuffle", "whole")}


def make_steps(
    name: str,
    screens: Sequence[Screen],
    bare_step: Callable[[Screen], Step],
    problems: Problems,
    *,
    rivals: Sequence[Question] = (),
    pooled: bool = True,
    progress: Progress = unwatched,
) -> list[Step]:
    """Return a step for each screen: the one that `bare_step` makes of it, with its questions added.

    A question with no name gets one from its wording, which none of the `rivals` has. If `pooled`, the same
    wording on another screen gets the same name, and so is scored with it.
    """
    named = [*rivals, *(asked.question for screen in screens for asked in screen.questions if asked.is_named)]
    # One of each kind is enough, which keeps the search short in a table of thousands of rows.
    distinct = {(each.key, each.prompt, each.format.scored_as): each for each in named}
    steps = []
    for done, screen in enumerate(screens):
        progress(done, len(screens))
        # This stands in for a step that has a fault, so that its questions are still checked.
        step = Step(key="trial", title="")
        with problems.at(f"{name}, row {screen.row}"):
            step = bare_step(screen)
        for asked in screen.questions:
            with problems.at(f"{name}, row {asked.row}"):
                question = asked.question
                if holds_json(question, step) and not asked.has_details:
                    question = changed(question, format=Text(max_length=MAX_TEXT_LENGTH))
                if not asked.is_named:
                    key = name_for(question, list(distinct.values()), step.questions, pooled=pooled)
                    question = changed(question, key=key)
                    distinct[key, question.prompt, question.format.scored_as] = question
                step = with_question(step, len(step.questions), question, right=asked.truth)
        steps.append(step)
    return steps


def with_own_keys(steps: list[Step]) -> list[Step]:
    """Return a block's steps, each with a key of its own. A repeated key gives way to every other."""
    taken, seen = {step.key for step in steps}, set()
    keyed = []
    for number, step in enumerate(steps, 1):
        key = free_key(f"{step.key[: MAX_NAME - 6]}_{number}", taken) if step.key in seen else step.key
        seen.add(step.key)
        taken.add(key)
        keyed.append(step if key == step.key else changed(step, key=key))
    return keyed
