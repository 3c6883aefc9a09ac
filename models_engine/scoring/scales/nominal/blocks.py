"""Models compared on a whole block: their log losses, summed over the questions of each trial."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.measures.contrast import crossing
from models_engine.scoring.measures.estimate import Estimate, as_measure
from models_engine.scoring.results import BlockReport, Difference
from models_engine.scoring.scales.nominal.contest import BlockContest
from models_engine.scoring.scales.nominal.group import ChoiceGroup
from models_engine.scoring.scales.nominal.measures import ChoiceMeasures

FEW_TRIALS = "With so few trials, this says nothing of others."


def block_report(questions: Sequence[ChoiceMeasures], bootstrap: Bootstrap) -> BlockReport | None:
    questions = [each for each in questions if each.answered and each.group.option_count.max() > 1]
    if len({model for question in questions for model in question.answered}) < 2:
        return None
    contest = block_contest(questions, bootstrap)
    # A block with one question to a trial, and one group, would only repeat that group's comparison.
    if len(questions) == 1 and contest.whole.size == questions[0].whole.size:
        return None
    notes = contest.cluster_notes()
    plain = {model: _log_loss(contest, questions, model) for model in contest.order}
    return BlockReport(
        block=questions[0].group.block,
        questions=[question.group.question for question in questions],
        **dict(contest.judged()),
        models=contest.order,
        differences=[_difference(contest, plain, first, second) for first, second in contest.pairs],
        notes=[FEW_TRIALS] if contest.whole.items_fixed and not notes else notes,
    )


def block_contest(questions: Sequence[ChoiceMeasures], bootstrap: Bootstrap) -> BlockContest:
    """Return the contest over a block's trials.

    A trial is a participant's responses at one position or, without positions, to one item.
    """
    groups = [question.group for question in questions]
    ids = np.unique(np.concatenate([group.item_ids for group in groups]))
    item = np.concatenate([np.searchsorted(ids, group.item_ids)[group.item] for group in groups])
    person = np.concatenate([group.person for group in groups]).astype(np.int64)
    position = np.concatenate([group.position for group in groups])
    step = crossing(person, np.where(np.isnan(position), item, len(ids) + pd.factorize(position)[0]))
    # A trial is named by its first item, even for somebody who skipped that question.
    trial = _least_within(item, _least_within(step, item))
    keys, row = np.unique(person * len(ids) + trial, return_inverse=True)
    cluster = _joined(groups, trial, len(ids)) if any(any(group.clusters) for group in groups) else None
    trials = Sample(keys // len(ids), keys % len(ids), np.ones(len(keys), bool), bootstrap, cluster)
    units = {group.cluster_unit for group in groups}
    unit = units.pop() if len(units) == 1 else ""
    return BlockContest([question.choices for question in questions], trials, row, unit, groups[0].families)


def _least_within(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return, for each element, the least value among those that share its code."""
    least = np.full(codes.max() + 1, values.max())
    np.minimum.at(least, codes, values)
    return least[codes]


def _difference(contest: BlockContest, plain: dict[str, Estimate], first: str, second: str) -> Difference:
    measures = {
        contest.ranked_by: as_measure(contest.lead(first, second)),
        "log_loss": (plain[first] - plain[second]).measure(),
    }
    return Difference(first=first, second=second, measures=measures, **contest.whole.counts.model_dump())


def _log_loss(contest: BlockContest, questions: Sequence[ChoiceMeasures], model: str) -> Estimate:
    """Return the model's uncalibrated log loss for a trial. An abstention counts as an even guess."""
    losses = []
    for question in questions:
        guesses = np.log(question.choices.options)
        own = question.scores[model].log_loss if model in question.scores else guesses
        losses.append(np.where(np.isnan(own), guesses, own))
    trials = contest.whole
    statistic = trials.mean_over_responses(contest.summed(np.concatenate(losses)))
    return trials.estimate(statistic, (0.0, contest.largest_loss))


def _joined(groups: Sequence[ChoiceGroup], trial: np.ndarray, trials: int) -> np.ndarray:
    """Return a cluster for each trial code. Trials share one if a chain of their items' clusters links them."""
    names = np.unique(np.concatenate([group.cluster_names for group in groups]))
    cluster = np.concatenate([np.searchsorted(names, group.cluster_names)[group.item] for group in groups])
    size = trials + len(names)
    links = coo_array((np.ones(len(trial)), (trial, trials + cluster)), shape=(size, size))
    return connected_components(links, directed=False)[1][:trials]
