"""The order of the models, and whether the first is surely first. Groups, blocks and plans all use it."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations, permutations

import numpy as np

from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.estimate import Estimate, Outcome, as_measure, difference
from models_engine.scoring.presentation.wording import count, plural
from models_engine.scoring.results import TIED, Ranking

NOTHING_SHARED = "the two models answered no item in common"
# With more models than this, each is compared with the first alone.
MAX_MODELS_FOR_ALL_PAIRS = 8
_FITTED = re.compile(r"-fitted(-again)*$")


class Contest:
    """Models that are ranked on some responses. A subclass says by what."""

    ranked_by: str
    higher_is_closer = False

    def __init__(self, whole: Sample, answered: Mapping[str, np.ndarray], cluster_unit: str = "") -> None:
        """`answered` has, for each model, a mask of the responses that it predicted."""
        self.whole, self.cluster_unit = whole, cluster_unit
        self.answered = {model: mask for model, mask in answered.items() if mask.any()}
        self._scores: dict[tuple[str, bytes], Outcome] = {}

    def compute_score(self, model: str, mask: np.ndarray) -> Outcome:
        """The measure that ranks, from these responses alone."""
        raise NotImplementedError

    def over_baseline(self, model: str) -> Outcome | None:
        """Its score less that of guessing. None if guessing has no score."""
        return None

    def is_guessing(self, model: str) -> bool:
        return False

    def doubts(self, first: str) -> list[str]:
        return []

    def score(self, model: str, mask: np.ndarray) -> Outcome:
        key = model, np.packbits(mask).tobytes()
        if key not in self._scores:
            self._scores[key] = self.compute_score(model, mask)
        return self._scores[key]

    def lead(self, first: str, second: str) -> Outcome:
        shared = self.answered[first] & self.answered[second]
        if not shared.any():
            return NOTHING_SHARED
        return difference(self.score(first, shared), self.score(second, shared))

    @cached_property
    def ranks(self) -> dict[str, int]:
        """By how many others are closer on the responses that both predicted, so skipping gains nothing."""
        defeats = {
            model: 0
            for model, mask in self.answered.items()
            if isinstance(self.score(model, mask), Estimate) and not self.is_guessing(model)
        }
        for model, other in permutations(defeats, 2):
            defeats[model] += self._is_closer(other, model)
        return {
            model: 1 + sum(fewer < losses for fewer in defeats.values()) for model, losses in defeats.items()
        }

    @cached_property
    def order(self) -> list[str]:
        """Those that beat guessing, guessing itself, those that do not, and those that have no score."""

        def tier(model: str) -> int:
            if model in self.ranks:
                return 0 if self._beats_baseline(model) else 2
            return 1 if self.is_guessing(model) else 3

        return sorted(self.answered, key=lambda model: (tier(model), self.ranks.get(model, 0), model))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Those whose differences are reported."""
        pairs = list(combinations(self.order, 2))
        return pairs[: len(self.order) - 1] if len(self.order) > MAX_MODELS_FOR_ALL_PAIRS else pairs

    def ranking(self) -> Ranking:
        if not self.ranks:
            return Ranking(by=self.ranked_by, higher_is_closer=self.higher_is_closer)
        first, *others = (model for model in self.order if model in self.ranks)
        family = [model for model in others if _FITTED.sub("", model) == _FITTED.sub("", first)]
        leads = {model: self.lead(first, model) for model in others if model not in family}
        over_baseline = self.over_baseline(first)
        estimates = [self.score(first, self.answered[first]), *leads.values()]
        is_narrow = any(isinstance(estimate, Estimate) and estimate.items_fixed for estimate in estimates)
        return Ranking(
            by=self.ranked_by,
            higher_is_closer=self.higher_is_closer,
            first=first,
            family=family,
            leads={model: as_measure(lead) for model, lead in leads.items()},
            over_baseline=None if over_baseline is None else as_measure(over_baseline),
            only_on=plural(self.cluster_unit or "item") if is_narrow else "",
            doubts=self.doubts(first),
        )

    def cluster_notes(self, item: str = "item") -> list[str]:
        sample = self.whole
        if sample.item_units == sample.items:
            return []
        items, clusters = count(sample.items, item), count(sample.item_units, self.cluster_unit or "cluster")
        if sample.items_fixed:
            return [f"Its {items} come from only {clusters}, so this says nothing of others."]
        return [f"Its {items} come from {clusters}, which the intervals resample whole."]

    def _is_closer(self, model: str, other: str) -> bool:
        lead = self.lead(model, other)
        if isinstance(lead, Estimate):
            return self._is_gain(lead.value)
        # Two that cannot be compared on the same responses can only be ordered by their own scores.
        score, theirs = (self.score(one, self.answered[one]) for one in (model, other))
        assert isinstance(score, Estimate)
        assert isinstance(theirs, Estimate)
        return self._is_gain(score.value - theirs.value)

    def _beats_baseline(self, model: str) -> bool:
        lead = self.over_baseline(model)
        return not isinstance(lead, Estimate) or self._is_gain(lead.value)

    def _is_gain(self, lead: float) -> bool:
        return bool((lead if self.higher_is_closer else -lead) > TIED)
