"""Scores a dataset, group by group, and assembles its report."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import count, groupby

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from models_engine.code_version import code_version
from models_engine.errors import InputError
from models_engine.scoring.effects import effects
from models_engine.scoring.inputs.dataset import Dataset
from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.inputs.group import Group
from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.measures.classical import describe_scales, scale_scores
from models_engine.scoring.measures.estimate import Estimate, Outcome, as_measure, difference
from models_engine.scoring.measures.followers import people_by_model
from models_engine.scoring.pooling import pooled
from models_engine.scoring.presentation.items import listed_items
from models_engine.scoring.report import Report
from models_engine.scoring.results import (
    AccuracyVerdict,
    BlockReport,
    Breakdown,
    Difference,
    Equivalence,
    GroupReport,
    Level,
    Measure,
    Measures,
    PeopleByModel,
    Provenance,
    Standing,
)
from models_engine.scoring.scales import SCALES
from models_engine.scoring.scales.correlated import CorrelationMeasures
from models_engine.scoring.scales.scale import GroupMeasures

DEFAULT_SEED = 0
DEFAULT_RESAMPLES = 2000
MIN_RESAMPLES, MAX_RESAMPLES = 100, 20_000
ABSTAINED = "the model answered none of these items"
NOTHING_SHARED = "the two models answered no item in common"


class GroupScorer:
    """Gathers everything that is reported about one block and question, whatever its kind of answer."""

    def __init__(self, group: Group, measures: GroupMeasures) -> None:
        self.group, self.measures = group, measures
        self.whole, self.answered = measures.whole, measures.answered
        self._outcomes: dict[tuple[str, bytes], dict[str, Outcome]] = {}
        self._people: dict[bytes, Measures] = {}

    def report(self, models: list[str], margin: float, questionnaires: dict[str, pd.Series]) -> GroupReport:
        group, measures, tests = self.group, self.measures, self.measures.accuracy_tests
        judged = measures.judged()
        scores = {
            model: _measured(self._model(model, self.answered[model]) | measures.over_everything(model))
            for model in measures.order
        }
        order = [*scores, *(model for model in models if model not in scores)]
        abstained = dict.fromkeys(measures.model_keys, Measure(reason=ABSTAINED))
        shown = measures.item_answers(judged.ranking.first if judged.ranking else None)
        return GroupReport(
            block=group.block,
            question=group.question,
            format=group.format,
            range=group.range,
            split_by=list(group.split_by),
            **self.whole.counts.model_dump(),
            **dict(judged),
            chance=_measured(measures.chance(self.whole)),
            line=_measured({measures.ranked_by: measures.line(self.whole)}),
            humans=self._humans(self.whole),
            models={model: scores.get(model, abstained) for model in order},
            standings=[self._standing(model, margin) for model in order],
            differences=[self._difference(*pair) for pair in measures.pairs],
            factors=[self._breakdown(name, factor) for name, factor in group.factors.items()],
            people_by_model=self._people_by_model(),
            unexplained_items=measures.unexplained.count,
            learning=tests.learning_curve(),
            item_answers=[
                answers.model_copy(update=measures.unexplained.fields(item) | {"levels": self._levels(item)})
                for item, answers in shown.items()
            ],
            wilcoxon={} if self.whole.unattributed else tests.signed_ranks(self.whole),
            correlations=tests.with_questionnaires(questionnaires),
            notes=[*group.notes, *measures.cluster_notes()],
        )

    def _levels(self, item: int) -> dict[str, str]:
        group, row = self.group, self._first_rows[item]
        return {
            name: factor.levels[factor.level[row]]
            for name, factor in group.factors.items()
            if factor.level[row] >= 0 and (name in group.split_by or not factor.varies_within_items)
        }

    @cached_property
    def _first_rows(self) -> np.ndarray:
        """The first response to each item."""
        return np.unique(self.group.item, return_index=True)[1]

    def _people_by_model(self) -> PeopleByModel | None:
        models = [model for model in self.measures.order if model in self.measures.ranks]
        if not (models and self.whole.fold.any()):
            return None
        return people_by_model(self.whole, models, self.measures.losses(models))

    def _model(self, model: str, mask: np.ndarray) -> dict[str, Outcome]:
        sample = self.whole.where(mask)
        if (model, sample.key) not in self._outcomes:
            self._outcomes[model, sample.key] = self.measures.model(sample, model)
        return self._outcomes[model, sample.key]

    def _humans(self, sample: Sample) -> Measures:
        if sample.key not in self._people:
            self._people[sample.key] = _measured(self.measures.people(sample))
        return self._people[sample.key]

    def _standing(self, model: str, margin: float) -> Standing:
        if model not in self.answered:
            return Standing(model=model, rank=None, participants=0, items=0, responses=0)
        sample = self.whole.where(self.answered[model])
        outcomes, key = self._model(model, sample.mask), self.measures.ranked_by
        lead, abstained = outcomes.get("accuracy_less_people"), sample is not self.whole
        return Standing(
            model=model,
            rank=self.measures.ranks.get(model),
            **sample.counts.model_dump(),
            **self.measures.traits(model),
            is_guessing=self.measures.is_guessing(model),
            humans=self._humans(sample) if abstained else None,
            on_answered={key: as_measure(outcomes[key])} if abstained else {},
            equivalence=_equivalence(lead, margin) if isinstance(lead, Estimate) else None,
        )

    def _difference(self, first: str, second: str) -> Difference:
        shared = self.whole.where(self.answered[first] & self.answered[second])
        keys = self.measures.compared_keys
        found: dict[str, Outcome] = dict.fromkeys(keys, NOTHING_SHARED)
        if shared.size:
            one, other = self._model(first, shared.mask), self._model(second, shared.mask)
            found = {key: difference(one[key], other[key]) for key in keys}
        found[self.measures.ranked_by] = self.measures.lead(first, second)
        return Difference(first=first, second=second, measures=_measured(found), **shared.counts.model_dump())

    def _breakdown(self, name: str, factor: Factor) -> Breakdown:
        levels = [self._level(level, factor.level == index) for index, level in enumerate(factor.levels)]
        anova, paired_t = self.measures.accuracy_tests.between_levels(factor)
        return Breakdown(factor=name, levels=levels, anova=anova, paired_t=paired_t)

    def _level(self, level: str, mask: np.ndarray) -> Level:
        sample = self.whole.where(mask)
        scores, beside = {}, {}
        for model in self.measures.order:
            predicted = sample.where(self.answered[model])
            if not predicted.size:
                scores[model] = dict.fromkeys(self.measures.brief_model_keys, Measure(reason=ABSTAINED))
                continue
            scores[model] = _measured(self.measures.model(predicted, model, brief=True))
            if predicted is not sample:
                beside[model] = _measured(self.measures.people(predicted, brief=True))
        return Level(
            level=level,
            **sample.counts.model_dump(),
            humans=_measured(self.measures.people(sample, brief=True)),
            models=scores,
            humans_beside=beside,
            wilcoxon=self.measures.accuracy_tests.signed_ranks(sample),
        )


def _whole_block(
    block: str, by_format: Mapping[str, list[GroupMeasures]], bootstrap: Bootstrap
) -> BlockReport | None:
    """Return the models compared over a block's questions, or None if no two can be taken together."""
    summed = (SCALES[name].whole_block(parts, bootstrap) for name, parts in by_format.items())
    report = next(filter(None, summed), None)
    correlated = [
        own for parts in by_format.values() for own in parts if isinstance(own, CorrelationMeasures)
    ]
    pools = pooled(correlated, bootstrap)
    if not pools:
        return report
    report = report or BlockReport(block=block, questions=[], models=[], differences=[])
    return report.model_copy(update={"pooled": pools})


def _equivalence(lead: Estimate, margin: float) -> Equivalence:
    """Compare a model's accuracy with people's. They are equivalent if the 90% interval is within the margin."""
    narrow = lead.measure(0.9)
    verdict: AccuracyVerdict = "undecided"
    if narrow.low is not None and narrow.high is not None and -margin < narrow.low and narrow.high < margin:
        verdict = "as accurate"
    elif sign := lead.measure().sign:
        verdict = "more accurate" if sign > 0 else "less accurate"
    return Equivalence(difference=narrow, verdict=verdict)


def _measured(outcomes: Mapping[str, Outcome | Measure]) -> Measures:
    return {key: as_measure(outcome) for key, outcome in outcomes.items()}


# Its matrices are small, so more threads would only spin, on cores that participants need.
@threadpool_limits.wrap(1)
def score(
    dataset: Dataset,
    *,
    margin: float = 0.1,
    seed: int = DEFAULT_SEED,
    resamples: int = DEFAULT_RESAMPLES,
    provenance: Provenance | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Return the report on a dataset.

    `margin` is the difference in accuracy that counts as none. `progress` is called with the number of groups
    done and their total.
    """
    if not 0 < margin < 1:
        raise InputError(f"The margin must be between 0 and 1, such as 0.1, not {margin}.")
    if not MIN_RESAMPLES <= resamples <= MAX_RESAMPLES:
        raise InputError(f"Resamples must number {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, not {resamples}.")
    if seed < 0:
        raise InputError(f"The seed must not be negative, as {seed} is.")
    provenance = provenance or Provenance(code_version=code_version())
    models = sorted({*dataset.models, *provenance.runs})
    bootstrap = Bootstrap(seed, resamples)
    questionnaires = scale_scores(dataset.scale_answers)
    groups, blocks, done = [], [], count(1)

    def advance() -> None:
        if progress:
            progress(next(done), len(dataset.groups))

    for block, in_block in groupby(dataset.groups, key=lambda group: group.block):
        by_format, scored = defaultdict(list), []
        for group in in_block:
            measures = SCALES[group.format].measures(group, group.sample(bootstrap))
            report = GroupScorer(group, measures).report(models, margin, questionnaires)
            scored.append((group, report, measures.quantities()))
            measures.whole.forget_resamples()
            by_format[group.format].append(measures)
            advance()
        blocks.append(_whole_block(block, by_format, bootstrap))
        # Effects come last, since they need none of the measures and take as much memory.
        del by_format, measures
        for group, report, quantities in scored:
            found = effects(group, group.sample(bootstrap), quantities)
            groups.append(report.model_copy(update={"effects": found}))
    return Report(
        simulated=dataset.simulated,
        margin=float(margin),
        seed=seed,
        resamples=resamples,
        provenance=provenance,
        participation=dataset.participation,
        models=models,
        groups=groups,
        blocks=[block for block in blocks if block],
        scales=describe_scales(dataset.scale_answers),
        items={
            own.item: dataset.cards[own.item]
            for group in groups
            for own in listed_items(group)
            if own.item in dataset.cards
        },
        notes=list(dataset.notes),
    )
