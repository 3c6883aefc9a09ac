"""Everything that is reported about one block and question."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from models_engine.scoring.inputs.group import ChoiceGroup, Factor, NumberGroup
from models_engine.scoring.measures import classical
from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.measures.choices import ChoiceMeasures
from models_engine.scoring.measures.estimate import Estimate, Outcome, as_measure, difference
from models_engine.scoring.measures.items import choice_items, number_items
from models_engine.scoring.measures.learning import learning_curve
from models_engine.scoring.measures.quantities import NumberMeasures
from models_engine.scoring.measures.ranking import rank
from models_engine.scoring.results import (
    Breakdown,
    Correlation,
    Difference,
    Equivalence,
    GroupReport,
    Level,
    Measure,
    Measures,
    Standing,
    Test,
    Verdict,
)

ABSTAINED = "the model answered none of these items"
UNEVEN = "The models predicted different responses, so each pair is ranked on those that both predicted."
# With more models than this, each is compared with the closest alone.
MAX_MODELS_FOR_ALL_PAIRS = 8


def cluster_notes(sample: Sample, unit: str = "item") -> list[str]:
    if sample.item_units == sample.items:
        return []
    clusters = f"{sample.item_units} cluster{'s' * (sample.item_units > 1)}"
    if sample.items_fixed:
        return [
            f"Its {sample.items} {unit}s form only {clusters}, such as missions, so this says nothing of others."
        ]
    return [
        f"Its {sample.items} {unit}s form {clusters}, such as rescuers, which the intervals resample whole."
    ]


class GroupScorer:
    def __init__(self, group: ChoiceGroup | NumberGroup, bootstrap: Bootstrap) -> None:
        self.group = group
        self.measures = ChoiceMeasures(group) if isinstance(group, ChoiceGroup) else NumberMeasures(group)
        self.whole = Sample(
            group.person, group.item, np.ones(len(group.item), dtype=bool), bootstrap, group.cluster
        )
        self.answered = {model: own for model, own in group.answered.items() if own.any()}
        self._outcomes: dict[tuple[str, bytes], dict[str, Outcome]] = {}
        self._people: dict[bytes, Measures] = {}

    def report(self, models: list[str], margin: float, scales: dict[str, pd.Series]) -> GroupReport:
        group = self.group
        scores = {model: _measured(self._model(model, own)) for model, own in self.answered.items()}
        ranked_by = self.measures.model_keys[0]
        rankable = [model for model in scores if scores[model][ranked_by].value is not None]
        ranks = rank({model: self.measures.losses(model) for model in rankable}, self.answered)
        is_uneven = len({self.answered[model].tobytes() for model in rankable}) > 1
        order = sorted(models, key=lambda model: (model not in scores, ranks.get(model, 0), model))
        answering = order[: len(scores)]
        pairs = list(combinations(answering, 2))
        if len(answering) > MAX_MODELS_FOR_ALL_PAIRS:
            pairs = pairs[: len(answering) - 1]
        abstained = dict.fromkeys(self.measures.model_keys, Measure(reason=ABSTAINED))
        closest = answering[0] if answering else None
        return GroupReport(
            block=group.block,
            question=group.question,
            format=group.format,
            **self.whole.counts.model_dump(),
            chance=_measured(self.measures.chance(self.whole)),
            humans=self._humans(self.whole),
            models={model: scores.get(model, abstained) for model in order},
            standings=[self._standing(model, ranks.get(model), margin) for model in order],
            differences=[self._difference(*pair) for pair in pairs],
            factors=[self._breakdown(name, factor, answering) for name, factor in group.factors.items()],
            learning=learning_curve(self.measures, self.whole)
            if isinstance(self.measures, ChoiceMeasures)
            else None,
            item_answers=(
                choice_items(group, self.whole, closest)
                if isinstance(group, ChoiceGroup)
                else number_items(group, self.whole, closest)
            ),
            wilcoxon=self._signed_ranks(self.whole, answering),
            correlations=self._correlations(scales),
            notes=[*group.notes, *cluster_notes(self.whole), *[UNEVEN] * is_uneven],
        )

    def _model(self, model: str, mask: np.ndarray) -> dict[str, Outcome]:
        key = model, np.packbits(mask).tobytes()
        if key not in self._outcomes:
            self._outcomes[key] = self.measures.model(self.whole.where(mask), model)
        return self._outcomes[key]

    def _humans(self, sample: Sample) -> Measures:
        key = np.packbits(sample.mask).tobytes()
        if key not in self._people:
            self._people[key] = _measured(self.measures.people(sample))
        return self._people[key]

    def _standing(self, model: str, rank: int | None, margin: float) -> Standing:
        if model not in self.answered:
            return Standing(model=model, rank=None, participants=0, items=0, responses=0)
        sample = self.whole.where(self.answered[model])
        lead = self._model(model, sample.mask).get("accuracy_less_people")
        measures = self.measures
        return Standing(
            model=model,
            rank=rank,
            **sample.counts.model_dump(),
            gives_probabilities=isinstance(measures, ChoiceMeasures)
            and measures.scores[model].gives_probabilities,
            humans=None if sample is self.whole else self._humans(sample),
            equivalence=_equivalence(lead, margin) if isinstance(lead, Estimate) else None,
        )

    def _difference(self, first: str, second: str) -> Difference:
        shared = self.whole.where(self.answered[first] & self.answered[second])
        keys = self.measures.compared_keys
        found: dict[str, Outcome] = dict.fromkeys(keys, "the two models answered no item in common")
        if shared.size:
            one, other = self._model(first, shared.mask), self._model(second, shared.mask)
            found = {key: difference(one[key], other[key]) for key in keys}
        return Difference(first=first, second=second, measures=_measured(found), **shared.counts.model_dump())

    def _breakdown(self, name: str, factor: Factor, models: list[str]) -> Breakdown:
        levels = [
            self._level(level, factor.level == index, models) for index, level in enumerate(factor.levels)
        ]
        judged = self.whole.where(self.group.has_truth & (factor.level >= 0))
        if not (isinstance(self.group, ChoiceGroup) and judged.size):
            return Breakdown(factor=name, levels=levels)
        cell = judged.person * len(levels) + factor.level[judged.mask]
        size = judged.people * len(levels)
        with np.errstate(invalid="ignore"):
            means = np.bincount(cell, self.group.correct[judged.mask], size) / np.bincount(
                cell, minlength=size
            )
        accuracy = means.reshape(judged.people, len(levels))
        return Breakdown(
            factor=name,
            levels=levels,
            anova=classical.repeated_measures_anova(accuracy),
            paired_t=classical.paired_t_tests(accuracy, factor.levels),
        )

    def _level(self, level: str, mask: np.ndarray, models: list[str]) -> Level:
        sample = self.whole.where(mask)
        scores, beside = {}, {}
        for model in models:
            own = sample.where(self.answered[model])
            if not own.size:
                scores[model] = dict.fromkeys(self.measures.brief_model_keys, Measure(reason=ABSTAINED))
                continue
            scores[model] = _measured(self.measures.model(own, model, brief=True))
            if own is not sample:
                beside[model] = _measured(self.measures.people(own, brief=True))
        return Level(
            level=level,
            **sample.counts.model_dump(),
            humans=_measured(self.measures.people(sample, brief=True)),
            models=scores,
            humans_beside=beside,
            wilcoxon=self._signed_ranks(sample, models),
        )

    def _signed_ranks(self, sample: Sample, models: list[str]) -> dict[str, Test]:
        """Each participant's accuracy against the expected accuracy of the predictions yoked to them."""
        if not isinstance(self.measures, ChoiceMeasures):
            return {}
        correct, scores = self.measures.group.correct, self.measures.scores
        return {
            model: classical.signed_rank(own.person_means(correct - scores[model].truth_probability))
            for model in models
            if (own := sample.where(self.group.has_truth & self.answered[model])).size
        }

    def _correlations(self, scales: dict[str, pd.Series]) -> list[Correlation]:
        judged = self.whole.where(self.group.has_truth)
        if not (isinstance(self.group, ChoiceGroup) and judged.size):
            return []
        accuracy = judged.person_means(self.group.correct)
        found = []
        for name, by_person in scales.items():
            scores = by_person.reindex(judged.person_codes).to_numpy()
            known = np.isfinite(scores)
            found.append(classical.rank_correlation(name, scores[known], accuracy[known]))
        return found


def _equivalence(lead: Estimate, margin: float) -> Equivalence:
    """Two one-sided tests at 5%: the 90% interval must lie within the margin."""
    narrow = lead.measure(0.9)
    verdict: Verdict = "undecided"
    if narrow.low is not None and narrow.high is not None and -margin < narrow.low and narrow.high < margin:
        verdict = "as accurate"
    elif sign := lead.measure().sign:
        verdict = "more accurate" if sign > 0 else "less accurate"
    return Equivalence(difference=narrow, verdict=verdict)


def _measured(outcomes: Mapping[str, Outcome | Measure]) -> Measures:
    return {key: as_measure(outcome) for key, outcome in outcomes.items()}
