"""A statistic's value and resamples, and the interval that they give."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betaincinv, stdtrit

from models_engine.scoring.results import Counts, IntervalMethod, Measure

# The level of all the report's intervals. Its wording states it too, as "95%".
CONFIDENCE = 0.95
TAIL = round((1 - CONFIDENCE) / 2, 6)
MIN_UNITS_FOR_PERCENTILES = 30
SHARE = (0.0, 1.0)
SIGNED = (-1.0, 1.0)
POSITIVE = (0.0, math.inf)
# A p is found by halving its logarithm's range, to about 1% of its value.
SMALLEST_P, P_HALVINGS = 1e-6, 10

THESE_ITEMS = "for these items only"
THIS_PERSON = "for this participant only"
NO_VARIATION = "no resample differed, so the interval is a cautious bound"
FEW_ITEMS = "too few items to resample, so the interval is a cautious bound"
NOTHING_TO_RESAMPLE = "no interval: there are only means, and too few items to resample"


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled: np.ndarray
    """[resamples], NaN where the statistic is undefined."""
    counts: Counts
    bounds: tuple[float, float]
    of_items: bool = False
    """Whether it is a mean over items, to which more participants add no certainty."""
    exact: bool = False
    """Whether it would be the same for any people and items, as the scores of pure chance are."""
    items_fixed: bool = False
    """Whether participants alone were resampled."""
    item_units: int | None = None
    """How many clusters its items form, if that is not one each."""
    note: str = ""

    def __sub__(self, other: "Estimate") -> Self:
        """Return the paired difference. Both must come from the same responses, and so the same resamples."""
        return replace(
            self,
            value=self.value - other.value,
            resampled=self.resampled - other.resampled,
            bounds=(self.bounds[0] - other.bounds[1], self.bounds[1] - other.bounds[0]),
            of_items=self.of_items and other.of_items,
            exact=self.exact and other.exact,
            note="",
        )

    def centred(self) -> "Estimate":
        """Return a copy whose resamples are centred on the value, for a statistic that resampling biases."""
        defined = self.resampled[np.isfinite(self.resampled)]
        return replace(self, resampled=self.resampled - defined.mean() + self.value) if len(defined) else self

    def measure(self, level: float = CONFIDENCE) -> Measure:
        people, items = self.counts.participants, self.item_units or self.counts.items
        tail = (1 - level) / 2
        # A table of means counts no participants, and only its items can be resampled.
        if self.items_fixed and not people:
            return Measure(value=self.value, reason=NOTHING_TO_RESAMPLE, **self.counts.model_dump())
        if self.items_fixed:
            units, scope = people, THESE_ITEMS
        elif people > 1:
            units, scope = min(people, items), ""
        else:
            units, scope = items, THIS_PERSON if people else ""

        interval = self._interval(units, tail) if units > 1 else None
        if interval:
            return self._with(*interval, scope)
        if self.exact:
            return self._with(self.value, self.value, "exact")
        if math.isinf(self.bounds[1]):
            reason = "no interval: too few participants or items differ"
            return Measure(value=self.value, reason=reason, **self.counts.model_dump())
        if self.of_items and self.items_fixed:
            return self._with(*self._clopper_pearson(items, tail), "bound", FEW_ITEMS)
        if self.of_items:
            units, scope = items, ""
        # If k units all agree, at most this share of all units differs (Clopper and Pearson), by any amount.
        unseen = 1 - tail ** (1 / units)
        low, high = (self.value + unseen * (bound - self.value) for bound in self.bounds)
        return self._with(low, high, "bound", scope, NO_VARIATION)

    def p_value(self) -> float:
        """Return the two-sided p against 0: one minus the highest level at which the interval excludes 0."""
        if self.measure(1 - SMALLEST_P).sign:
            return SMALLEST_P
        low, high = math.log(SMALLEST_P), 0.0
        for _ in range(P_HALVINGS):
            middle = (low + high) / 2
            if self.measure(1 - math.exp(middle)).sign:
                high = middle
            else:
                low = middle
        return math.exp(high)

    def _interval(self, units: int, tail: float) -> tuple[float, float, IntervalMethod] | None:
        """Return the interval's ends and its method, or None if no resample differs."""
        defined = self.resampled[np.isfinite(self.resampled)]
        spread = float(defined.std(ddof=1)) if len(defined) > 1 else 0.0
        if spread <= 1e-12 * max(1.0, abs(self.value)):
            return None
        if units >= MIN_UNITS_FOR_PERCENTILES:
            # The same as numpy's `quantile`, in a fraction of its time.
            places = np.array([tail, 1 - tail]) * (len(defined) - 1)
            low, high = np.interp(places, np.arange(len(defined)), np.sort(defined))
            if high - low > 1e-9 * spread:
                return low, high, "percentile"
        # value ± t(k-1) · sqrt(k/(k-1)) · SD: few units make the bootstrap too sure of itself.
        reach = stdtrit(units - 1, 1 - tail) * math.sqrt(units / (units - 1)) * spread
        return self.value - reach, self.value + reach, "widened"

    def _clopper_pearson(self, units: int, tail: float) -> tuple[float, float]:
        """Return cautious bounds, as if each unit lay at one end of the measure's range or the other."""
        floor, span = self.bounds[0], self.bounds[1] - self.bounds[0]
        above = units * min(max((self.value - floor) / span, 0), 1)
        low = betaincinv(above, units - above + 1, tail) if above > 0 else 0.0
        high = betaincinv(above + 1, units - above, 1 - tail) if above < units else 1.0
        return floor + span * low, floor + span * high

    def _with(self, low: float, high: float, method: IntervalMethod, *notes: str) -> Measure:
        value = min(max(self.value, self.bounds[0]), self.bounds[1])
        return Measure(
            value=value,
            low=min(max(low, self.bounds[0]), value),
            high=max(min(high, self.bounds[1]), value),
            method=method,
            note="; ".join(note for note in (*notes, self.note) if note) or None,
            **self.counts.model_dump(),
        )


Outcome = Estimate | str
"""An estimate, or the reason why there is none."""


def difference(first: Outcome, second: Outcome) -> Outcome:
    if isinstance(first, str):
        return first
    return second if isinstance(second, str) else first - second


def as_measure(outcome: Outcome | Measure) -> Measure:
    if isinstance(outcome, Estimate):
        return outcome.measure()
    return Measure(reason=outcome) if isinstance(outcome, str) else outcome
