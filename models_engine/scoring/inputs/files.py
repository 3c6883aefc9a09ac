"""Reads users' files into the frames that `Dataset.from_frames` takes."""

import json
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

import pandas as pd

from models_engine.errors import InputError
from models_engine.scoring.inputs import other_tools, predictions, responses
from models_engine.scoring.inputs.factors import MAX_LEVELS
from models_engine.scoring.inputs.other_tools import unpack_json_answers, wide_as_responses
from models_engine.scoring.scales import FORMATS, SCALES
from models_engine.tables import as_headed, column_name, read_table, refuse_error_cells, require_named, source
from models_engine.tables.formulas import unguarded

KNOWN = (*responses.RESPONSE_COLUMNS, *responses.OPTIONAL, *responses.MEANS_COLUMNS)
EXPECTED = (*KNOWN, *other_tools.MTURK_COLUMNS, *other_tools.TOOL_COLUMNS)
"""The names by which the header of a table of responses is found."""
OF_PREDICTIONS = (*predictions.PREDICTION_COLUMNS, *predictions.OPTIONAL)
VALUES_NAMED = 10


def read_responses(
    data: bytes,
    name: str,
    columns: Mapping[str, str] | None = None,
    *,
    missing: Collection[str] = (),
    keep: Mapping[str, Collection[str]] | None = None,
    wide: Collection[str] | None = None,
    format: str = "",
    options: Sequence[str] = (),
) -> pd.DataFrame:
    """Return a file's responses as text cells, indexed by spreadsheet row. `columns` maps our names to the
    file's.

    `missing` lists spellings of no answer. `keep` gives the values that a row must have in the file's
    columns. With `wide`, a row is a person, and the columns that match those items (or all, if it is empty)
    are items. `format` and `options` apply to rows that state none. A rating's options run from low to high.
    """
    mapped = _mapping(columns or {})
    if format and format not in FORMATS:
        raise InputError(f"The format must be one of {', '.join(FORMATS)}, not {format!r}.")
    whole = read_table(data, name, expected=(*EXPECTED, *mapped.values(), *(keep or ()), *(wide or ())))
    table, notes = as_long_table(whole, mapped, keep or {}, wide)
    table = unpacked(table, format)
    # A factor keeps its name as the header has it. An export guards that as it does a cell.
    ours = (*KNOWN, *responses.UNUSED, *mapped)
    table = table.rename(
        columns=lambda column: column if column in ours else unguarded(as_headed(whole, column))
    )
    for column in ("answer", "truth", "mean"):
        if column in table and missing:
            table[column] = table[column].mask(table[column].isin([value.strip() for value in missing]), "")
    for column, default in (("format", format), ("options", json.dumps(list(options)) if options else "")):
        if default:
            table[column] = table[column].replace("", default) if column in table else default
    table.attrs = {"source": name, "notes": notes}
    refuse_errors_in(responses.check_responses(table))
    if table.empty:
        raise InputError(f"{name} has a header, but no responses.")
    return table


def refuse_errors_in(checked: responses.Responses) -> None:
    """Raise InputError at a spreadsheet's error, such as #N/A. As an answer in words, someone may have typed it."""
    rows = checked.everything
    refuse_error_cells(rows[rows["format"] != "text"], KNOWN)


def as_long_table(
    whole: pd.DataFrame,
    mapped: Mapping[str, str],
    keep: Mapping[str, Collection[str]],
    wide: Collection[str] | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """Return any tool's table with a row for each answer, under our column names, and notes on what was left out."""
    tool = other_tools.tool_of(whole)
    table = tool.renamed(_kept(tool.responses(whole), keep), mapped)
    notes = tool.notes(whole)
    if wide is not None:
        questions = tool.question_columns(whole)
        table, of_columns = wide_as_responses(
            table, wide or questions, [*questions, *tool.own_columns(whole)]
        )
        notes += of_columns
    elif other_tools.is_batch([*table, *mapped.values()]):
        table = other_tools.batch_as_responses(table, mapped)
    return table, notes


def unpacked(table: pd.DataFrame, format: str) -> pd.DataFrame:
    """Return the table with its JSON objects unpacked, unless an answer of this format can be such an object."""
    is_answer = format == "text" or (format in SCALES and SCALES[format].takes_json_objects)
    return table if is_answer or "answer" not in table else unpack_json_answers(table, format)


def read_predictions(data: bytes, name: str, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Return a file's predictions as text cells, indexed by spreadsheet row, with `probability` as floats."""
    if unknown := [ours for ours in columns or {} if column_name(ours) not in OF_PREDICTIONS]:
        raise InputError(
            f"Predictions have no column {unknown[0]!r} to map. Choose from {', '.join(OF_PREDICTIONS)}."
        )
    return as_predictions(read_table(data, name, expected=OF_PREDICTIONS, columns=columns))


def as_predictions(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table of predictions, checked, with `probability` as floats."""
    table = table.assign(probability=predictions.probabilities(table))
    # Which other columns are factors is not known until the responses are there too.
    others = [
        each for each in table if each not in OF_PREDICTIONS and table[each].nunique() <= MAX_LEVELS + 1
    ]
    checked = predictions.check_predictions(table, others)
    refuse_error_cells(checked.rows, OF_PREDICTIONS)
    if not checked.models:
        raise InputError(f"{source(table)} has a header, but no predictions.")
    return table


def _mapping(columns: Mapping[str, str]) -> dict[str, str]:
    mapped = {column_name(ours): column_name(theirs) for ours, theirs in columns.items()}
    for ours in mapped:
        # Any other name makes a factor, so a slip would pass unnoticed.
        meant = [] if ours in KNOWN else get_close_matches(ours, KNOWN, n=1, cutoff=0.75)
        if meant:
            raise InputError(f"Responses have no column {ours!r} to map. Did you mean {meant[0]!r}?")
    return mapped


def _kept(table: pd.DataFrame, keep: Mapping[str, Collection[str]]) -> pd.DataFrame:
    wanted: dict[str, list[str]] = {}
    for column, values in keep.items():
        wanted.setdefault(column_name(column), []).extend([values] if isinstance(values, str) else values)
    require_named(table, wanted)
    if table.empty:
        return table
    for column, values in wanted.items():
        # A misspelt value among others would silently drop the rows that were meant.
        if absent := [value for value in values if not (table[column] == value).any()]:
            found = ", ".join(map(repr, table[column].unique()[:VALUES_NAMED]))
            raise InputError(
                f"{source(table)} has no row to keep whose {column} is {absent[0]!r}. It has {found}."
            )
    for column, values in wanted.items():
        table = table[table[column].isin(values)]
    if wanted and table.empty:
        raise InputError(f"{source(table)} has no row to keep that matches in all of {', '.join(wanted)}.")
    return table
