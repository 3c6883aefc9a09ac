"""The measures of a question with options, its answers item by item, and its tests of accuracy."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from models_engine.scoring.effects import Quantity
from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.measures import classical, votes
from models_engine.scoring.measures.agreement import NO_PAIRS, alpha, between_people, with_model
from models_engine.scoring.measures.bootstrap import Sample, matrix
from models_engine.scoring.measures.estimate import SHARE, Estimate, Outcome, difference
from models_engine.scoring.measures.individuals import decile
from models_engine.scoring.measures.jackknife import jackknife_mean
from models_engine.scoring.measures.misses import Miss
from models_engine.scoring.measures.votes import shown_options
from models_engine.scoring.results import (
    Anova,
    Calibration,
    Correlation,
    Counts,
    ItemAnswers,
    LearningCurve,
    Measure,
    PairedT,
    Test,
)
from models_engine.scoring.scales.nominal.calibration import MIN_LAPSE, Calibrator, log_loss
from models_engine.scoring.scales.nominal.contest import Choices, calibrated_loss
from models_engine.scoring.scales.nominal.group import ChoiceGroup
from models_engine.scoring.scales.nominal.options import missed_votes, option_shares
from models_engine.scoring.scales.scale import NO_TRUTH, AccuracyTests, GroupMeasures

MAX_POINTS = 30
# A block that is not named as training gets a learning curve only if it is long enough to show one.
MIN_TRIALS = 10
_TRAINING = re.compile("train|practi|learn", re.IGNORECASE)
# The least gap from the line to the ceiling, in nats over all the answers, of which a share is reported.
LEAST_WAY = 5
NO_WAY = "people's answers do not surely differ from item to item, so the ceiling is no higher than the line"
ONE_VALUE = "only one answer ever occurs, and no options are listed"


class ChoiceItems:
    """People's votes and the models' probabilities, item by item."""

    def __init__(self, group: ChoiceGroup, whole: Sample) -> None:
        self.group, self.raters = group, whole.raters
        self.people = votes.as_shares(votes.count_votes(whole, group.answer, len(group.values)))
        self.truths = whole.item_means(group.truth).round().astype(int)
        self.models: dict[str, csr_array] = {}
        self.gaps: dict[str, np.ndarray] = {}
        for model, choices in group.models.items():
            if (mask := group.answered[model]).any():
                item, size = group.item[mask], int(mask.sum())
                yoked = csr_array((np.ones(size), (item, np.arange(size))), (whole.items, size))
                shares = votes.as_shares((yoked @ choices.shares[choices.prediction[mask]]).sorted_indices())
                answered = np.unique(item)
                self.models[model], self.gaps[model] = shares, np.full(whole.items, np.nan)
                self.gaps[model][answered] = votes.divergence(shares[answered], self.people[answered])

    def answers(self, item: int) -> ItemAnswers:
        group, human, truth = self.group, _row(self.people, item), self.truths[item]
        shares = {
            model: _row(predicted, item)
            for model, predicted in self.models.items()
            if np.isfinite(self.gaps[model][item])
        }
        peak = np.max([human, *shares.values()], axis=0)
        options = shown_options(group.listed[item] or np.flatnonzero(peak).tolist(), peak)
        return ItemAnswers(
            **group.item_name(item),
            truth=group.values[truth] if truth >= 0 else None,
            responses=int(self.raters[item]),
            options=[group.values[option] for option in options],
            humans=human[options].tolist(),
            models={model: predicted[options].tolist() for model, predicted in shares.items()},
            gaps={model: self.gaps[model][item] for model in shares},
        )


def _row(weights: csr_array, index: int) -> np.ndarray:
    stored = slice(*weights.indptr[index : index + 2])
    return np.bincount(weights.indices[stored], weights.data[stored], weights.shape[1])


class ChoiceAccuracyTests(AccuracyTests):
    """The analyses of being right or wrong: learning curves, and the tests of Nguyen and Gonzalez (2021)."""

    def __init__(
        self, group: ChoiceGroup, whole: Sample, expected: dict[str, np.ndarray], guessing: Collection[str]
    ) -> None:
        """`expected` has each model's probability of the truth, beside each response."""
        self.group, self.whole, self.expected, self.guessing = group, whole, expected, guessing

    def learning_curve(self) -> LearningCurve | None:
        """Return people's accuracy by trial, and each model's expected accuracy on the same trials."""
        group = self.group
        sample = self.whole.where(group.has_truth & (group.turn >= 0))
        trials = int(group.turn[sample.mask].max(initial=-1)) + 1
        if trials < (2 if _TRAINING.search(group.block) else MIN_TRIALS):
            return None
        width = math.ceil(trials / MAX_POINTS)
        middles = [(start + 1 + min(start + width, trials)) / 2 for start in range(0, trials, width)]

        def curve(part: Sample, values: np.ndarray, exact: bool = False) -> list[Measure]:
            return _points(part, group.turn // width, len(middles), values, exact)

        models = {}
        for model, expected in self.expected.items():
            predicted = sample.where(group.answered[model])
            if predicted.size:
                models[model] = curve(predicted, expected, model in self.guessing)
        return LearningCurve(trials=middles, humans=curve(sample, group.correct), models=models)

    def between_levels(self, factor: Factor) -> tuple[Anova | None, list[PairedT]]:
        judged = self.whole.where(self.group.has_truth & (factor.level >= 0))
        if not judged.size:
            return None, []
        shape = judged.people, len(factor.levels)
        cell, size = judged.person * shape[1] + factor.level[judged.mask], shape[0] * shape[1]
        right = np.bincount(cell, self.group.correct[judged.mask], size)
        answered = np.bincount(cell, None, size)
        with np.errstate(invalid="ignore"):
            accuracy = (right / answered).reshape(shape)
        return classical.repeated_measures_anova(accuracy), classical.paired_t_tests(accuracy, factor.levels)

    def signed_ranks(self, sample: Sample) -> dict[str, Test]:
        """Return Wilcoxon's test of each person's accuracy against each model's expected accuracy for them."""
        group, tests = self.group, {}
        for model, expected in self.expected.items():
            judged = sample.where(group.has_truth & group.answered[model])
            if judged.size:
                tests[model] = classical.signed_rank(judged.person_means(group.correct - expected))
        return tests

    def with_questionnaires(self, scores: dict[str, pd.Series]) -> list[Correlation]:
        judged = self.whole.where(self.group.has_truth)
        if not judged.size:
            return []
        accuracy = judged.person_means(self.group.correct)
        found = []
        for name, by_person in scores.items():
            of_judged = by_person.reindex(judged.person_codes).to_numpy()
            known = np.isfinite(of_judged)
            found.append(classical.rank_correlation(name, of_judged[known], accuracy[known]))
        return found


def _points(sample: Sample, point: np.ndarray, points: int, values: np.ndarray, exact: bool) -> list[Measure]:
    """Return the points of a learning curve. Only participants are resampled, so it describes these trials."""
    point, shape = point[sample.mask], (points, sample.people)
    totals = matrix(values[sample.mask], point, sample.person, shape)
    seen = matrix(np.ones(sample.size), point, sample.person, shape)
    with np.errstate(invalid="ignore"):
        batches = [sample.observed, *sample.resamples]
        means = np.hstack([(totals @ weights.people) / (seen @ weights.people) for weights in batches])
    found = []
    for index, row in enumerate(means):
        here = point == index
        if not here.any():
            found.append(Measure(reason="nothing was answered at this point"))
            continue
        people, items = (len(np.unique(codes[here])) for codes in (sample.person, sample.item))
        counts = Counts(participants=people, items=items, responses=int(here.sum()))
        found.append(Estimate(float(row[0]), row[1:], counts, SHARE, exact=exact, items_fixed=True).measure())
    return found


@dataclass(frozen=True)
class Scores:
    """[n] a model's scores beside each response; NaN where it abstained or there is no truth."""

    answer_credit: np.ndarray
    log_loss: np.ndarray
    truth_credit: np.ndarray
    truth_probability: np.ndarray
    is_chance: bool
    gives_probabilities: bool


class ChoiceMeasures(GroupMeasures):
    ranked_by = "calibrated_log_loss"
    brief_model_keys = ("agreement", "accuracy", "expected_accuracy")
    compared_keys = (ranked_by, "log_loss", "js_divergence", "error_consistency", *brief_model_keys)
    model_keys = (
        *compared_keys,
        *("agreement_less_ceiling", "accuracy_less_people", "accuracy_less_majority", "share_of_ceiling"),
    )
    group: ChoiceGroup

    def __init__(self, group: ChoiceGroup, whole: Sample) -> None:
        super().__init__(group, whole)
        self.scores = {model: self._score(model) for model in self.answered}
        guessing = {model for model, scores in self.scores.items() if scores.is_chance}
        cells = {model: self._cells(model, group.answer) for model in self.answered}
        self.choices = Choices(whole, group.menus, group.menu, group.answer, cells, guessing)
        expected = {model: scores.truth_probability for model, scores in self.scores.items()}
        self.accuracy_tests = ChoiceAccuracyTests(group, whole, expected, guessing)
        self._of_people: dict[tuple[str, bytes], Estimate] = {}

    def compute_score(self, model: str, sample: Sample) -> Outcome:
        options = self.choices.options[sample.mask]
        if options.max() < 2:
            return ONE_VALUE
        exact = self.is_guessing(model) and np.ptp(options) == 0
        largest = log_loss(np.zeros(1), options.max())[0]
        return calibrated_loss(sample, *self.choices.losses(model), largest, exact=exact)

    def line(self, sample: Sample) -> Outcome:
        options = self.choices.options[sample.mask]
        if options.max() < 2:
            return ONE_VALUE
        rates = self.choices.base_rates(sample)
        exact = rates.even_share == 1 and np.ptp(options) == 0
        return jackknife_mean(sample, rates.losses, (0.0, float(np.log(options.max()))), exact=exact)

    def over_everything(self, model: str) -> dict[str, Outcome]:
        return super().over_everything(model) | {
            "share_of_ceiling": self._share_of_ceiling(self.whole, model)
        }

    def is_guessing(self, model: str) -> bool:
        return self.scores[model].is_chance

    def traits(self, model: str) -> dict[str, Any]:
        traits: dict[str, Any] = {"gives_probabilities": self.scores[model].gives_probabilities}
        if model in self.ranks:
            fit = self.choices.calibrated(model)
            traits["calibration"] = Calibration(temperature=fit.temperatures[-1], lapse=fit.lapses[-1])
        return traits

    def item_answers(self, closest: str | None) -> dict[int, ItemAnswers]:
        items = ChoiceItems(self.group, self.whole)
        return {item: items.answers(item) for item in self.shown_items(items.gaps.get(closest or ""))}

    def quantities(self) -> list[Quantity]:
        """Return accuracy or, where there are no truths, the share of each option."""
        group = self.group
        if not group.has_truth.any():
            return option_shares(group, self.order)
        models = {model: self.scores[model].truth_probability for model in self.order}
        return [Quantity("accuracy", np.where(group.has_truth, group.correct, np.nan), models, SHARE)]

    def losses(self, models: Sequence[str]) -> np.ndarray:
        line = self.choices.base_rates(self.whole).losses
        return np.array([*(self.choices.losses(model)[1] for model in models), line])

    def misses(self, model: str) -> list[Miss]:
        fit = self.choices.calibrated(model)
        forms = [(1.0, MIN_LAPSE), (fit.temperatures[-1], fit.lapses[-1])]
        return missed_votes(self.group, model, forms)

    def chance(self, sample: Sample) -> dict[str, Outcome]:
        """Return the scores of an even guess. They are uncertain only if items differ in their number of
        options.
        """
        options = self.group.option_count
        if options.max() < 2:
            return {}

        def mean(part: Sample, values: np.ndarray, bounds: tuple[float, float] = SHARE) -> Estimate:
            return part.estimate(
                part.mean_over_responses(values), bounds, exact=np.ptp(values[part.mask]) == 0
            )

        levels: dict[str, Outcome] = {
            "agreement": mean(sample, 1 / options),
            "log_loss": mean(sample, np.log(options), (0.0, float(np.log(options.max())))),
        }
        levels[self.ranked_by] = levels["log_loss"]
        judged = sample.where(self.group.has_truth)
        if judged.size:
            levels["accuracy"] = mean(judged, 1 / options)
        return levels

    def people(self, sample: Sample, *, brief: bool = False) -> dict[str, Outcome | Measure]:
        group, correct = self.group, self.group.correct
        judged, paired = sample.where(group.has_truth), sample.with_two_raters()
        found: dict[str, Outcome | Measure] = {
            **dict.fromkeys(["accuracy", "majority_accuracy"], NO_TRUTH),
            **dict.fromkeys(["ceiling_lower", "ceiling_upper"], NO_PAIRS),
        }
        if judged.size:
            found |= {key: self._yardstick(key, judged) for key in ("accuracy", "majority_accuracy")}
        if paired.size:
            found |= {key: self._yardstick(key, paired) for key in ("ceiling_lower", "ceiling_upper")}
        if brief:
            return found

        found["alpha"] = alpha(sample, group.answer, interval=False)
        found["js_divergence"] = found["log_loss"] = NO_PAIRS
        if paired.size:
            found["log_loss"] = ONE_VALUE
            if group.option_count.max() > 1:
                bounds = 0.0, float(np.log(group.option_count.max()))
                found["log_loss"] = jackknife_mean(sample, self.choices.base_rates(sample).entropies, bounds)
            expected = votes.sampling_divergence(self._votes(sample))
            found["js_divergence"] = sample.estimate(sample.mean_of_items(expected), of_items=True)
        keys = ["top_decile_accuracy", "top_decile_by_luck", "error_consistency"]
        if not judged.size:
            return found | dict.fromkeys(keys, NO_TRUTH)
        outcomes: list[Outcome | Measure] = [
            *decile(judged, correct, 0.9, SHARE),
            between_people(judged, correct),
        ]
        return found | dict(zip(keys, outcomes, strict=True))

    def model(self, sample: Sample, model: str, *, brief: bool = False) -> dict[str, Outcome]:
        group, scores = self.group, self.scores[model]
        # Chance scores 1/K whatever happens, so only a varying K makes its scores uncertain.
        exact = scores.is_chance and np.ptp(group.option_count[sample.mask]) == 0
        found: dict[str, Outcome] = dict.fromkeys(
            self.brief_model_keys if brief else self.model_keys, NO_TRUTH
        )
        found["agreement"] = sample.estimate(sample.mean_over_responses(scores.answer_credit), exact=exact)
        judged = sample.where(group.has_truth)
        if judged.size:
            for key, values in (
                ("accuracy", scores.truth_credit),
                ("expected_accuracy", scores.truth_probability),
            ):
                found[key] = judged.estimate(judged.mean_over_items(values), of_items=True, exact=exact)
        if brief:
            return found

        if judged.size:
            found["error_consistency"] = with_model(judged, group.correct, scores.truth_credit, exact=exact)
            calibrated = judged.estimate(judged.mean_over_responses(self._calibrated_accuracy(model)))
            found["accuracy_less_people"] = calibrated - self._yardstick("accuracy", judged)
            majority = self._yardstick("majority_accuracy", judged)
            found["accuracy_less_majority"] = difference(found["accuracy"], majority)
        found[self.ranked_by] = self.score(model, sample)
        found["log_loss"] = ONE_VALUE
        options = group.option_count[sample.mask].max()
        if options > 1:
            bounds = (0.0, float(np.log(options / MIN_LAPSE)))
            found["log_loss"] = sample.estimate(
                sample.mean_over_responses(scores.log_loss), bounds, exact=exact
            )
        divergence = sample.mean_over_items(self._divergence(sample, model))
        found["js_divergence"] = sample.estimate(divergence, of_items=True)
        found["agreement_less_ceiling"] = found["share_of_ceiling"] = NO_PAIRS
        paired = sample.with_two_raters()
        if paired.size:
            agreement = found["agreement"]
            if paired is not sample:
                agreement = paired.estimate(paired.mean_over_responses(scores.answer_credit))
            found["agreement_less_ceiling"] = difference(agreement, self._yardstick("ceiling_lower", paired))
            found["share_of_ceiling"] = self._share_of_ceiling(sample, model)
        return found

    def _share_of_ceiling(self, sample: Sample, model: str) -> Outcome:
        """Return (line - model) / (line - ceiling), in log loss."""
        if sample.raters.max() < 2 or self.choices.options.max() < 2:
            return NO_PAIRS if sample.raters.max() < 2 else ONE_VALUE
        rates = self.choices.base_rates(sample)
        way = rates.losses - rates.entropies
        whole_way = jackknife_mean(sample.on_these_items, way)
        # A ratio whose denominator may be 0 could be anything.
        if whole_way.measure().sign <= 0 or whole_way.value * sample.size < LEAST_WAY:
            return NO_WAY
        # The ceiling pays nothing for a calibration's error, and the best one would lose between these two.
        covered = rates.losses - np.mean(self.choices.losses(model), axis=0)
        share = covered[sample.mask].mean() / whole_way.value
        exact = self.is_guessing(model) and rates.even_share == 1
        return jackknife_mean(sample, share + (covered - share * way) / whole_way.value, exact=exact)

    def _yardstick(self, key: str, sample: Sample) -> Estimate:
        """Return the measure of people that `key` names. It is cached, since every model is set against it."""
        if (key, sample.key) not in self._of_people:
            group = self.group
            if key == "majority_accuracy":
                statistic = votes.majority_accuracy(sample, group.answer, group.truth)
                estimate = sample.estimate(statistic, of_items=True).centred()
            else:
                values = group.correct if key == "accuracy" else self._credits(sample, key == "ceiling_upper")
                estimate = sample.estimate(sample.mean_over_responses(values))
            self._of_people[key, sample.key] = estimate
        return self._of_people[key, sample.key]

    def _calibrated_accuracy(self, model: str) -> np.ndarray:
        """Return each response's probability of the truth, under the calibration from the other folds."""
        fit, answered = self.choices.calibrated(model), self.answered[model]
        calibrator, cell = self._cells(model, np.maximum(self.group.truth, 0))
        sample = self.whole.where(answered)
        return sample.spread(
            np.exp(-calibrator.losses(fit.temperatures, fit.lapses))[sample.fold, cell[answered]]
        )

    def _cells(self, model: str, option: np.ndarray) -> tuple[Calibrator, np.ndarray]:
        """Return a calibrator with a cell for each prediction and option that meet, and each response's cell."""
        group, choices, mask = self.group, self.group.models[model], self.answered[model]
        pairs = choices.prediction[mask] * len(group.values) + option[mask]
        distinct, first, place = np.unique(pairs, return_index=True, return_inverse=True)
        prediction, answer = np.divmod(distinct, len(group.values))
        cell = np.full(len(mask), -1)
        cell[mask] = place
        return Calibrator(choices.shares[prediction], answer, group.option_count[mask][first]), cell

    def _votes(self, sample: Sample) -> csr_array:
        return votes.count_votes(sample, self.group.answer, len(self.group.values))

    def _credits(self, sample: Sample, with_own_vote: bool) -> np.ndarray:
        """Return each response's credit in people's votes.

        It is found once, since people would agree with their own copies if it were recounted in a resample.
        """
        rule = votes.credit if with_own_vote else votes.credit_without_own
        return sample.spread(rule(self._votes(sample))[sample.item, self.group.answer[sample.mask]])

    def _divergence(self, sample: Sample, model: str) -> np.ndarray:
        """Return each response's divergence, plus its vote's pull on the item's. An item's pulls sum to 0.

        So resampling people moves the vote shares too, to first order. Counted afresh, duplicated votes would
        inflate the divergence.
        """
        choices = self.group.models[model]
        # One prediction may stand beside an item in each of its conditions.
        pairs, place = np.unique(
            choices.prediction[sample.mask] * sample.items + sample.item, return_inverse=True
        )
        used, item = np.divmod(pairs, sample.items)
        predicted = choices.shares[used]
        people = votes.as_shares(self._votes(sample))[item]
        # One entry per response, so that rounding is the same whether or not people share a prediction.
        order, starts = np.argsort(sample.item, kind="stable"), np.append(0, np.cumsum(sample.raters))
        yoked = csr_array(
            (1 / sample.raters[sample.item[order]], place[order], starts), (sample.items, len(used))
        )
        slopes = (yoked @ votes.divergence_slopes(people, predicted)).sorted_indices()
        pull = slopes[sample.item, self.group.answer[sample.mask]]
        pull -= sample.item_means(sample.spread(pull))[sample.item]
        return sample.spread(votes.divergence(predicted, people)[place] + pull)

    def _score(self, model: str) -> Scores:
        group, choices = self.group, self.group.models[model]
        shares, answered = choices.shares, group.answered[model]
        credit = votes.credit(shares)

        def look_up(weights: csr_array, option: np.ndarray) -> np.ndarray:
            values, known = np.full(len(option), np.nan), answered & (option >= 0)
            if known.any():
                values[known] = weights[choices.prediction[known], option[known]]
            return values

        answer_credit, support = look_up(credit, group.answer), np.diff(shares.indptr)
        return Scores(
            answer_credit=answer_credit,
            log_loss=log_loss(look_up(shares, group.answer), group.option_count),
            truth_credit=look_up(credit, group.truth),
            truth_probability=look_up(shares, group.truth),
            is_chance=bool(support.min() > 1 and (answer_credit == 1 / group.option_count)[answered].all()),
            gives_probabilities=bool(support.max() > 1),
        )
