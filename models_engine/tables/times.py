"""Times as people type them: 95.5, 1:35 or 00:01:35.5."""

import re

from models_engine.errors import InputError

MAX_TIME_S = 6 * 3600
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)", re.ASCII)
_PLAIN = re.compile(r"\d+[.,]?\d*|[.,]\d+", re.ASCII)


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
