"""What the mission tables share: other names for columns."""

from collections.abc import Iterable, Sequence

import pandas as pd

from models_engine.errors import InputError
from models_engine.tables import flags, read_table, source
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
    """The table under its own column names. Ours, and their other names, help to find its header."""
    expected = [other for name in names for other in (name, *OTHER_NAMES.get(name, ()))]
    return read_table(table.read(), table.name, expected=expected, columns=table.columns)


def with_columns(frame: pd.DataFrame, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """The frame under our column names. Optional columns that it lacks are added, empty."""
    found = {name: find_column(frame, name) for name in (*required, *optional)}
    if missing := [name for name in required if found[name] is None]:
        raise InputError(
            f"{source(frame)} has no column {missing[0]!r}. Its columns are {', '.join(frame.columns)}."
        )
    return frame.assign(**{name: "" if theirs is None else frame[theirs] for name, theirs in found.items()})


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    return next((column for column in (name, *OTHER_NAMES.get(name, ())) if column in frame), None)


def says_simulated(frame: pd.DataFrame) -> bool:
    return "simulated" in frame and bool((flags(frame, "simulated") == 1).any())
