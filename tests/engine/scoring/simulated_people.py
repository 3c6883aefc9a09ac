"""Simulated people and models, for the tests of conditions and verdicts."""

import re

import numpy as np
import pandas as pd

from benchmarks.simulated_labs import draw_choices
from models_engine.scoring import report_body

ITEMS = 40


def table(rows, columns):
    return pd.DataFrame(rows, columns=columns.split()).astype(str)


def rated(means, people, rng, *, noise=10, factor="condition", **columns):
    """`means` has each level's means by item. People are dealt to the levels in turn."""
    levels = list(means)
    rows = [
        (f"p{person:03}", f"i{item:03}", round(mean + rng.normal(0, noise), 1), level)
        for person in range(people)
        for level in [levels[person % len(levels)]]
        for item, mean in enumerate(means[level])
    ]
    return table(rows, f"participant item answer {factor}").assign(**{"format": "rating"} | columns)


def by_level(factor="condition", **models):
    rows = [
        (model, f"i{item:03}", value, level)
        for model, means in models.items()
        for level, own in means.items()
        for item, value in enumerate(own)
    ]
    return table(rows, f"model item answer {factor}")


def chosen(shares, people, rng, lapse=0.0):
    return [
        "".join("abcd"[n] for n in draw_choices(shares, np.full(len(shares), lapse), rng))
        for _ in range(people)
    ]


def as_dicts(shares):
    return [dict(zip("abcd", row, strict=False)) for row in shares]


def verdicts(group):
    return [(each.closest, each.clear) for each in (group.verdict, group.verdict_on_these_items)]


def text_of(report):
    return re.sub(r"\s+", " ", re.sub(r"<[^>]*>", " ", report_body(report, figure_url=None)))


def effect_and_its_reverse(rng):
    base = rng.normal(35, 10, ITEMS)
    right, backwards = base + rng.normal(0, 6, ITEMS), base + rng.normal(0, 2, ITEMS)
    models = {
        "right": {"low": right, "high": right + 30},
        "backwards": {"low": backwards + 30, "high": backwards},
    }
    return {"low": base, "high": base + 30}, models
