"""A table's column of times."""

import re

import numpy as np
import pandas as pd

from models_engine.tables.cells import fault, numbers
from models_engine.tables.times import MAX_TIME_S, clock_seconds

_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")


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
