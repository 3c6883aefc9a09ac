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
    """Return 1:35 or 00:01:35.5 as seconds, or None if the text is no such time."""
    clock = _CLOCK.fullmatch(text)
    if clock is None:
        return None
    return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))


def typed_seconds(text: str) -> float:
    text = text.strip()[:40]
    time_s = float(text.replace(",", ".")) if _PLAIN.fullmatch(text) else clock_seconds(text)
    if time_s is None:
        raise InputError(f"Type seconds (95.5) or a time (1:35), not {text!r}.")
    if time_s > MAX_TIME_S:
        raise InputError(f"{text} is past the limit of {MAX_TIME_S // 3600} hours.")
    return round(time_s, 3)


def format_time(time_s: float) -> str:
    """Return the time as 1:35.5, which `typed_seconds` reads back."""
    minutes, rest_ms = divmod(round(1000 * time_s), 60_000)
    return f"{minutes}:{rest_ms / 1000:06.3f}".rstrip("0").rstrip(".")


def seconds(frame: pd.DataFrame, column: str, *, required: bool = True) -> np.ndarray:
    """Return a column of times in seconds, with NaN where an optional cell is empty."""
    cells, values = frame[column], numbers(frame, column).copy()
    for position, cell in enumerate(cells):
        if np.isnan(values[position]) or "%" in cell:
            time_s = clock_seconds(cell)
            if time_s is None and (cell or required):
                raise fault(
                    frame, position, f"{column} must be seconds (95.5) or a time (1:35), not {cell!r}."
                )
            values[position] = np.nan if time_s is None else time_s
    clocks = [cell for cell in cells if ":" in cell]
    has_hours = values >= 3600
    if clocks and all(map(_WHOLE_MINUTES.fullmatch, clocks)) and has_hours.any():
        cause = (
            f"{column} is {cells.iloc[has_hours.argmax()]}, and no time has seconds. A spreadsheet "
            "takes a typed 1:35 for 1 hour 35. Type seconds (95), or 0:01:35."
        )
        raise fault(frame, has_hours.argmax(), cause)
    if (values < 0).any():
        raise fault(frame, (values < 0).argmax(), f"{column} is negative. Times count from the start.")
    if (values > MAX_TIME_S).any():
        late = f"{column} is past the limit of {MAX_TIME_S // 3600} hours. Give seconds from the start."
        raise fault(frame, (values > MAX_TIME_S).argmax(), late)
    return values
