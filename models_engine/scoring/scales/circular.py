"""Angles, in degrees. They are scored as numbers are, but differ by the shorter way round."""

from collections.abc import Callable

import numpy as np

from models_engine.scoring.inputs.group import GroupRows
from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.estimate import Outcome
from models_engine.scoring.scales.interval import DistanceMeasures, Interval
from models_engine.scoring.scales.numbers import NumberGroup, expected_values, required_numbers

Component = Callable[[np.ndarray], np.ndarray]


def _direction(mean_of: Callable[[Component], np.ndarray]) -> np.ndarray:
    """The mean of angles is the direction of the mean of their unit vectors."""
    sine = mean_of(lambda degrees: np.sin(np.radians(degrees)))
    cosine = mean_of(lambda degrees: np.cos(np.radians(degrees)))
    return np.degrees(np.arctan2(sine, cosine)) % 360


class AngleGroup(NumberGroup):
    def mean(self, values: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(_direction(lambda part: np.asarray(np.average(part(values), weights=weights))))

    def as_numbers(self, model: str = "") -> np.ndarray:
        radians = np.radians(super().as_numbers(model))
        return np.hstack([np.sin(radians), np.cos(radians)])


class AngleMeasures(DistanceMeasures):
    bounds = (0.0, 180.0)

    def error(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return (values - reference + 180) % 360 - 180

    def mean_of_item(self, sample: Sample, values: np.ndarray, *, without_own: bool = False) -> np.ndarray:
        plain_mean = super().mean_of_item
        return _direction(lambda part: plain_mean(sample, part(values), without_own=without_own))

    def alpha(self, sample: Sample) -> Outcome:
        return "not defined for angles"


class Circular(Interval):
    group_class = AngleGroup

    def predicted(self, rows: GroupRows, model: str) -> np.ndarray:
        return _direction(
            lambda part: expected_values(rows, model, lambda table: part(required_numbers(table, "answer")))
        )

    def measures(self, group: NumberGroup, whole: Sample) -> AngleMeasures:
        return AngleMeasures(group, whole)
