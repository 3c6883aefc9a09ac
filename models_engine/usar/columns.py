"""What the mission tables share: other names for columns, and times."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.tables import fault, flags, numbers, read_table, source
from models_engine.usar.mission import MAX_MISSION_S
from models_engine.usar.upload import Upload

OTHER_NAMES = {
    "text": ("utterance", "transcript", "transcription"),
    "callsign": ("speaker", "player", "rescuer"),
    "time_s": ("time", "seconds"),
    "start_s": ("start", "start_time"),
    "end_s": ("end", "end_time"),
    "team": ("team_id",),
    "trial": ("trial_id",),
}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)", re.ASCII)
_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")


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


def clock_seconds(text: str) -> float | None:
    """1:35 or 00:01:35.5 as seconds."""
    clock = _CLOCK.fullmatch(text)
    return clock and 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))


def seconds(frame: pd.DataFrame, column: str, *, required: bool = True) -> np.ndarray:
    """Times typed as 95.5, 1:35 or 00:01:35.5. NaN where an optional cell is empty."""
    values = numbers(frame, column).copy()
    for position in np.flatnonzero(np.isnan(values)):
        cell = frame[column].iloc[position]
        if (time_s := clock_seconds(cell)) is not None:
            values[position] = time_s
        elif cell or required:
            raise fault(frame, position, f"{column} must be seconds (95.5) or a time (1:35), not {cell!r}.")
    clocks = [cell for cell in frame[column] if ":" in cell]
    if clocks and all(_WHOLE_MINUTES.fullmatch(cell) for cell in clocks) and (values >= 3600).any():
        cause = (
            f"{column} is {frame[column].iloc[(values >= 3600).argmax()]}, and no time has seconds. A spreadsheet "
            "takes a typed 1:35 for 1 hour 35. Type seconds (95), or 0:01:35."
        )
        raise fault(frame, (values >= 3600).argmax(), cause)
    if (values < 0).any():
        raise fault(
            frame, (values < 0).argmax(), f"{column} is negative. Times count from the mission's start."
        )
    if (values > MAX_MISSION_S).any():
        late = f"{column} is past the limit of {MAX_MISSION_S // 3600} hours. Give seconds from the mission's start."
        raise fault(frame, (values > MAX_MISSION_S).argmax(), late)
    return values
