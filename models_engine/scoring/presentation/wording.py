"""Numbers and lists as a reader wants them."""

import re
from collections.abc import Sequence

import numpy as np

from models_engine.scoring.results import Counts, Measure, Ranking

ROUNDING_ERROR = 1e-9


def number(value: float) -> str:
    size = abs(value)
    decimals = 0 if size >= 1000 else 1 if size >= 100 else 2
    digits = f"{size:.3g}" if size >= 1e12 else f"{size:,.{decimals}f}"
    rounds_to_zero = not digits.strip("0.")
    return f"−{digits}" if value < 0 and not rounds_to_zero else digits


def interval(measure: Measure) -> str:
    if measure.low is None or measure.high is None:
        return ""
    return "exact" if measure.method == "exact" else f"{_end(measure.low)} to {_end(measure.high)}"


def _end(value: float) -> str:
    """Format one end of an interval. A value near 0 keeps a digit, since a verdict can turn on its sign."""
    if ROUNDING_ERROR < abs(value) < 0.005:
        return np.format_float_positional(value, precision=1, fractional=False).replace("-", "−")
    return number(value)


def stated(measure: Measure, level: int = 95) -> str:
    """Return a measure in words, such as "0.61 (95% interval 0.55 to 0.67)"."""
    if measure.value is None:
        return f"not available ({measure.reason})"
    if measure.method == "exact":
        return f"exactly {number(measure.value)}"
    reach = f"{level}% interval {interval(measure)}" if interval(measure) else "no interval"
    return f"{number(measure.value)} ({reach})"


def stated_percent(measure: Measure) -> str:
    """Return a share in words, such as "61% (95% interval 55% to 67%)"."""
    value, low, high = (
        None if share is None else percent(share) for share in (measure.value, measure.low, measure.high)
    )
    return f"{value} (95% interval {low} to {high})" if low else f"{value} (no interval)"


def percent(share: float) -> str:
    return f"{round(100 * share)}%".replace("-", "−")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def quoted(name: str) -> str:
    return f"“{name}”"


def these_units(ranking: Ranking) -> str:
    """Return a phrase such as "these 8 scenarios" or "this scenario"."""
    amount, _, noun = ranking.units.partition(" ")
    return f"this {noun}" if amount == "1" else f"these {ranking.units}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun if amount == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def counts(of: Counts) -> str:
    if of.responses and not of.participants:
        items = count(of.items, "item")
        return (
            f"means of {items}" if of.responses == of.items else f"{items}, {count(of.responses, 'response')}"
        )
    return f"{count(of.participants, 'participant')}, {count(of.items, 'item')}, {count(of.responses, 'response')}"


def listed(words: Sequence[str], joiner: str = "and") -> str:
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)


def spaced(name: str) -> str:
    return name.replace("_", " ")
