"""Users' files as the frames that `Dataset.from_frames` takes."""

from collections.abc import Mapping
from difflib import get_close_matches

import pandas as pd

from models_engine.errors import InputError
from models_engine.scoring.inputs import mturk, predictions, responses
from models_engine.tables import column_name, read_table


def read_responses(data: bytes, name: str, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Text cells indexed by spreadsheet row. `columns` maps our names to the file's."""
    known = (*responses.REQUIRED, *responses.OPTIONAL)
    for ours in map(column_name, columns or {}):
        # Any other name makes a factor, so a slip would pass unnoticed.
        if ours not in known and (meant := get_close_matches(ours, known, n=1, cutoff=0.75)):
            raise InputError(f"Responses have no column {ours!r} to map. Did you mean {meant[0]!r}?")
    table = read_table(data, name, expected=(*known, *mturk.SIGNATURE), columns=columns)
    mapped = {column_name(ours): column_name(theirs) for ours, theirs in (columns or {}).items()}
    if mturk.is_batch([*table, *mapped.values()]):
        table = mturk.batch_as_responses(table, mapped)
    responses.check_responses(table)
    if table.empty:
        raise InputError(f"{name} has a header, but no responses.")
    return table


def read_predictions(data: bytes, name: str, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Text cells indexed by spreadsheet row, and `probability` as floats. An empty answer abstains."""
    known = (*predictions.REQUIRED, *predictions.OPTIONAL)
    if unknown := [ours for ours in columns or {} if column_name(ours) not in known]:
        raise InputError(f"Predictions have no column {unknown[0]!r} to map. Choose from {', '.join(known)}.")
    table = read_table(data, name, expected=known, columns=columns)
    if "probability" in table:
        table["probability"] = predictions.probabilities(table)
    if not predictions.check_predictions(table).models:
        raise InputError(f"{name} has a header, but no predictions.")
    table["probability"] = predictions.probabilities(table)
    return table
