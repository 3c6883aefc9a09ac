"""Times as people type them: 95.5, 1:35 or 00:01:35.5."""

import re

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.tables import fault, numbers

MAX_TIME_S = 6 * 3600
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)", re.ASCII)
_PLAIN = re.compile(r"\d+[.,]?\d*|[.,]\d+", re.ASCII)
_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")


def clock_seconds(text: str) -> float | None:
    """1:35 or 00:01:35.5 as seconds."""
    clock = _CLOCK.fullmatch(text)
    return clock and 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))


def typed_seconds(text: str) -> float:
    text = text.strip()[:40]
    time_s = float(text.replace(",", ".")) if _PLAIN.fullmatch(text) else clock_seconds(text)
    if time_s is None:
        raise InputError(f"Type seconds (95.5) or a time (1:35), not {text!r}.")
    if time_s > MAX_TIME_S:
        raise InputError(f"{text} is past the limit of {MAX_TIME_S // 3600} hours.")
    return round(time_s, 3)


def format_time(time_s: float) -> str:
    """As 1:35.5, which `typed_seconds` reads back."""
    minutes, rest_ms = divmod(round(1000 * time_s), 60_000)
    return f"{minutes}:{rest_ms / 1000:06.3f}".rstrip("0").rstrip(".")


def seconds(frame: pd.DataFrame, column: str, *, required: bool = True) -> np.ndarray:
    """A column of times. NaN where an optional cell is empty."""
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
        raise fault(frame, (values < 0).argmax(), f"{column} is negative. Times count from the start.")
    if (values > MAX_TIME_S).any():
        late = f"{column} is past the limit of {MAX_TIME_S // 3600} hours. Give seconds from the start."
        raise fault(frame, (values > MAX_TIME_S).argmax(), late)
    return values
