"""Reads the tables that come with a mission, and accepts other common names for their columns."""

from collections.abc import Iterable, Sequence

import pandas as pd

from models_engine.errors import InputError
from models_engine.tables import flags, read_table, refuse_error_cells, source
from models_engine.tables.upload import Upload

OTHER_NAMES = {
    "text": ("utterance", "transcript", "transcription"),
    "callsign": ("speaker", "player", "rescuer"),
    "time_s": ("time", "seconds"),
    "start_s": ("start", "start_time"),
    "end_s": ("end", "end_time"),
    "team": ("team_id",),
    "trial": ("trial_id",),
}


def read_frame(table: Upload, names: Iterable[str]) -> pd.DataFrame:
    """Return the table with its own column names. `names` and their synonyms help to find its header row."""
    expected = [other for name in names for other in (name, *OTHER_NAMES.get(name, ()))]
    return read_table(table.read(), table.name, expected=expected, columns=table.columns)


def with_columns(frame: pd.DataFrame, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """Return the frame with these columns under our names. Missing optional ones are added, empty."""
    found = {name: find_column(frame, name) for name in (*required, *optional)}
    if missing := [name for name in required if found[name] is None]:
        raise InputError(
            f"{source(frame)} has no column {missing[0]!r}. Its columns are {', '.join(frame.columns)}."
        )
    refuse_error_cells(frame, filter(None, found.values()))
    return frame.assign(**{name: "" if theirs is None else frame[theirs] for name, theirs in found.items()})


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    return next((column for column in (name, *OTHER_NAMES.get(name, ())) if column in frame), None)


def says_simulated(frame: pd.DataFrame) -> bool:
    return "simulated" in frame and bool((flags(frame, "simulated") == 1).any())
