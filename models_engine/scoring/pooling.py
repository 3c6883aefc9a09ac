"""Models compared over all the questions of a block that share a scale and a set of models."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import block_diag, csr_array

from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.measures.correlation import CellAnswers, correlation, rmse_to_means
from models_engine.scoring.measures.estimate import Outcome, as_measure
from models_engine.scoring.measures.luck import is_beyond_luck
from models_engine.scoring.ranking import Contest
from models_engine.scoring.results import Measure, Pooled
from models_engine.scoring.scales.correlated import NO_CORRELATION, OWN_SCALE, CorrelationMeasures


def pooled(questions: Sequence[CorrelationMeasures], bootstrap: Bootstrap) -> list[Pooled]:
    sets: list[list[CorrelationMeasures]] = []
    for question in questions:
        if not question.answered:
            continue
        if found := next((own for own in sets if _can_be_pooled(own[0], question)), None):
            found.append(question)
        else:
            sets.append([question])
    return [_pooled(_Pool(own, bootstrap)) for own in sets if len(own) > 1]


def _can_be_pooled(one: CorrelationMeasures, other: CorrelationMeasures) -> bool:
    """Return whether two questions share a scale and their models. No model may change its unit between them."""
    models = [{model: own.is_on_scale(model) for model in own.answered} for own in (one, other)]
    return one.shares_scale_with(other) and models[0] == models[1]


def _pooled(pool: "_Pool") -> Pooled:
    by_rmse = _ByRmse(pool, pool.on_scale)
    by_correlation = _ByCorrelation(pool, list(pool.answered))
    # The measures disagree if, among the models that have both, each puts another first.
    both = [
        model for model in by_correlation.order if model in by_correlation.ranks and model in by_rmse.ranks
    ]
    nearest = min(both, key=by_rmse.ranks.__getitem__, default=None)
    disagree = nearest is not None and nearest != both[0]
    if disagree and by_correlation.ranks[both[0]] == 1:
        by_correlation.objections.append(
            f"The two measures disagree: {both[0]} correlates best, but {nearest} is nearest to people's means."
        )
    return Pooled(
        questions=[question.group.question for question in pool.questions],
        range=pool.questions[0].group.range,
        **pool.whole.counts.model_dump(),
        **dict(by_correlation.judged()),
        models={
            model: {
                "correlation": as_measure(by_correlation.score(model)),
                "rmse_to_means": as_measure(by_rmse.score(model) if model in pool.on_scale else OWN_SCALE),
            }
            for model in by_correlation.order
        },
        by_rmse=by_rmse.judged() if by_rmse.ranks else None,
        measures_disagree=disagree,
    )


class _Pool:
    """The questions' responses end to end. Items with the same id, or the same cluster, are drawn together."""

    def __init__(self, questions: Sequence[CorrelationMeasures], bootstrap: Bootstrap) -> None:
        self.questions, groups = questions, [question.group for question in questions]
        starts = np.cumsum([0, *(len(group.item_ids) for group in groups)])[:-1]
        person = np.concatenate([group.person for group in groups])
        names = [f"{number} {item}" for number, group in enumerate(groups) for item in group.item_ids]
        self.whole = Sample(
            person,
            np.concatenate([group.item + start for group, start in zip(groups, starts, strict=True)]),
            np.ones(len(person), bool),
            bootstrap,
            np.unique(np.concatenate([group.cluster_names for group in groups]), return_inverse=True)[1],
            means_only=groups[0].means_only,
            unattributed=groups[0].unattributed,
            unsplit=np.unique(names, return_inverse=True)[1],
        )
        self.answered = {
            model: np.concatenate([question.answered[model] for question in questions])
            for model in questions[0].answered
        }
        self.on_scale = list(filter(questions[0].is_on_scale, self.answered))
        parts = [question.cells for question in questions]
        self.cells = CellAnswers(
            np.concatenate([part.cell_item + start for part, start in zip(parts, starts, strict=True)]),
            csr_array(block_diag([part.people for part in parts])),
            {model: csr_array(block_diag([part.models[model] for part in parts])) for model in self.answered},
        )
        units = {group.cluster_unit for group in groups}
        self.cluster_unit, self.families = units.pop() if len(units) == 1 else "", groups[0].families


class _PooledContest(Contest):
    def __init__(self, pool: _Pool, models: Sequence[str]) -> None:
        answered = {model: pool.answered[model] for model in models}
        super().__init__(pool.whole, answered, pool.cluster_unit, pool.families)
        self.pool = pool
        self.objections: list[str] = []

    def is_beyond_luck(self, model: str) -> bool:
        """Test the model within the questions, so that knowing only which one gets higher answers is not enough."""
        return is_beyond_luck(question.relation(model) for question in self.pool.questions)

    def doubts(self, first: str) -> list[str]:
        return self.objections


class _ByCorrelation(_PooledContest):
    ranked_by = "correlation"
    higher_is_closer = True

    def compute_score(self, model: str, sample: Sample) -> Outcome:
        return correlation(*self.pool.cells.pair(self.whole, model), these_items=sample.is_on_these_items)

    def line(self, sample: Sample) -> Outcome | Measure:
        return NO_CORRELATION


class _ByRmse(_PooledContest):
    ranked_by = "rmse_to_means"

    def compute_score(self, model: str, sample: Sample) -> Outcome:
        people, predicted = self.pool.cells.pair(self.whole, model)
        return rmse_to_means(people, predicted.values, self._span, these_items=sample.is_on_these_items)

    def line(self, sample: Sample) -> Outcome:
        """Return the RMSE of people's overall mean."""
        people = self.pool.cells.of_people(self.whole)
        flat = np.full(len(people.values), people.values.mean())
        return rmse_to_means(people, flat, self._span, these_items=sample.is_on_these_items)

    @cached_property
    def _span(self) -> float:
        return max(question.span for question in self.pool.questions)
