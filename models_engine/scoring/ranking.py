"""Ranks the models, and decides whether the first is surely first. Groups, blocks and plans all use it."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from models_engine.scoring.comparisons import holm
from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.estimate import Estimate, Outcome, as_measure, difference
from models_engine.scoring.presentation.wording import count, plural
from models_engine.scoring.results import TIED, Judged, Measure, Ranking

# With more models than this, each is compared with the first alone.
MAX_MODELS_FOR_ALL_PAIRS = 8
FALSE_CLAIMS = 0.05


class Contest:
    """Ranks models on the same responses, counting each abstention as a guess. A subclass supplies the measure."""

    ranked_by: str
    higher_is_closer = False
    item_noun = "item"

    def __init__(
        self,
        whole: Sample,
        answered: Mapping[str, np.ndarray],
        cluster_unit: str = "",
        families: Mapping[str, str] | None = None,
    ) -> None:
        """`answered` has, for each model, a mask of the responses that it predicted."""
        self.whole, self.cluster_unit, self.families = whole, cluster_unit, families or {}
        self.answered = {model: mask for model, mask in answered.items() if mask.any()}
        self._scores: dict[tuple[str, bytes, bool], Outcome] = {}

    def compute_score(self, model: str, sample: Sample) -> Outcome:
        """Return the measure that ranks, computed on this sample's responses."""
        raise NotImplementedError

    def line(self, sample: Sample) -> Outcome | Measure:
        """Return the line to beat: the score of a prediction that knows nothing of the item. A Measure is exact."""
        raise NotImplementedError

    def is_beyond_luck(self, model: str) -> bool:
        """Return whether the model follows people from item to item better than it would if shuffled."""
        raise NotImplementedError

    def is_guessing(self, model: str) -> bool:
        return False

    def doubts(self, first: str) -> list[str]:
        return []

    def score(self, model: str, sample: Sample | None = None) -> Outcome:
        sample = sample or self.whole
        key = model, sample.key, sample.is_on_these_items
        if key not in self._scores:
            self._scores[key] = self.compute_score(model, sample)
        return self._scores[key]

    def lead(self, first: str, second: str, sample: Sample | None = None) -> Outcome:
        return difference(self.score(first, sample), self.score(second, sample))

    def over_line(self, model: str, sample: Sample) -> Outcome:
        score, line = self.score(model, sample), self.line(sample)
        # Only correlations have an exact line, and it is 0.
        return score if isinstance(line, Measure) else difference(score, line)

    @cached_property
    def ranks(self) -> dict[str, int]:
        return {
            model: 1 + sum(self._is_gain(other - own) for other in self._values.values())
            for model, own in self._values.items()
        }

    @cached_property
    def order(self) -> list[str]:
        """The models, closest first. A guesser comes above those that do no better, and the unscored come last."""

        def place(model: str) -> tuple[float, bool, str]:
            if model in self.ranks:
                return self.ranks[model], True, model
            score = self.score(model)
            if not isinstance(score, Estimate):
                return math.inf, True, model
            closer = [other for other in self.ranks if self._is_gain(self._values[other] - score.value)]
            return len(closer) + 1, False, model

        return sorted(self.answered, key=place)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The pairs of models whose differences are reported."""
        pairs = list(combinations(self.order, 2))
        return pairs[: len(self.order) - 1] if len(self.order) > MAX_MODELS_FOR_ALL_PAIRS else pairs

    def judged(self) -> Judged:
        """Return the rankings and verdicts, both for new items and on these items."""
        new, these = (self._with_p(these_items) for these_items in (False, True))
        return Judged(
            verdict=new.verdict,
            ranking=new,
            verdict_on_these_items=these.verdict,
            ranking_on_these_items=these,
        )

    def ranking(self, *, these_items: bool = False) -> Ranking:
        if not self.ranks:
            return Ranking(by=self.ranked_by, higher_is_closer=self.higher_is_closer)
        first, family, rivals = self._places
        over_line, *leads = map(as_measure, self._leads(these_items))
        return Ranking(
            by=self.ranked_by,
            higher_is_closer=self.higher_is_closer,
            first=first,
            family=family,
            leads=dict(zip(rivals, leads, strict=True)),
            over_baseline=over_line,
            beats_line=self._first_beats_line,
            units=count(self.whole.item_units, self._unit),
            only_on=plural(self._unit) if self.whole.items_fixed and not these_items else "",
            doubts=self.doubts(first),
        )

    def cluster_notes(self) -> list[str]:
        sample = self.whole
        if sample.item_units == sample.counts.items:
            return []
        items = count(sample.counts.items, self.item_noun)
        clusters = count(sample.item_units, self.cluster_unit or "cluster")
        if sample.items_fixed:
            return [f"Its {items} come from only {clusters}, so this says nothing of others."]
        return [f"Its {items} come from {clusters}, which the intervals resample whole."]

    @cached_property
    def _values(self) -> dict[str, float]:
        """The scores of the models that are ranked."""
        scores = {model: self.score(model) for model in self.answered if not self.is_guessing(model)}
        return {model: score.value for model, score in scores.items() if isinstance(score, Estimate)}

    @property
    def _unit(self) -> str:
        if self.cluster_unit:
            return self.cluster_unit
        return self.item_noun if self.whole.item_units == self.whole.counts.items else "cluster"

    @cached_property
    def _places(self) -> tuple[str, list[str], list[str]]:
        """The first model, the rest of its family, and its rivals."""
        first, *others = sorted(self.ranks, key=lambda model: (self.ranks[model], model))
        own = self.families.get(first, first)
        family = [model for model in others if self.families.get(model, model) == own]
        return first, family, [model for model in others if model not in family]

    @cached_property
    def _first_beats_line(self) -> bool:
        first, whole = self._places[0], self.whole
        lead = as_measure(self.over_line(first, whole))
        if lead.value is None or not self._is_gain(lead.value):
            return False
        if self._is_sure(lead):
            return self.is_beyond_luck(first)
        # People who are not known, or who all agree, give no interval. The test of luck allows for their noise.
        on_these_items = as_measure(self.over_line(first, whole.on_these_items))
        is_possible = on_these_items.method != "jackknife" or self._is_sure(on_these_items)
        return is_possible and self.is_beyond_luck(first)

    def _leads(self, these_items: bool) -> list[Outcome]:
        """Return the first model's lead over the line, and then over each rival."""
        first, _, rivals = self._places

        def on(sample: Sample) -> list[Outcome]:
            return [self.over_line(first, sample), *(self.lead(first, model, sample) for model in rivals)]

        if not these_items:
            return on(self.whole)
        # If everyone answers alike there is only a cautious bound, and the interval for new items holds too.
        leads = on(self.whole.on_these_items)
        return [on(self.whole)[place] if _is_bound(lead) else lead for place, lead in enumerate(leads)]

    def _with_p(self, these_items: bool) -> Ranking:
        ranking = self.ranking(these_items=these_items)
        if not ranking.verdict.clear:
            return ranking
        p = max(lead.p_value() for lead in self._leads(these_items) if isinstance(lead, Estimate))
        return ranking.model_copy(update={"p": min(p, FALSE_CLAIMS)})

    def _is_sure(self, lead: Measure) -> bool:
        return self._is_gain(lead.sign)

    def _is_gain(self, lead: float) -> bool:
        return bool((lead if self.higher_is_closer else -lead) > TIED)


def _is_bound(lead: Outcome) -> bool:
    return as_measure(lead).method == "bound"


def clear_after_holm(rankings: Sequence[Ranking]) -> list[bool]:
    """Return whether each verdict is still clear after Holm's (1979) correction for their number."""
    p = [1.0 if ranking.p is None else ranking.p for ranking in rankings]
    return [corrected <= FALSE_CLAIMS for corrected in holm(p)]
