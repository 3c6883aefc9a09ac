"""How intervals are made, and what is said on the strength of them."""

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import binom, binomtest, t

from models_engine.errors import InputError
from models_engine.scoring.measures import agreement
from models_engine.scoring.measures.bootstrap import Bootstrap
from tests.engine.scoring.building import group_of, predictions, random_answers, report_of, responses


def _resamples(people, items):
    """The report's own draws, as lists of people and of items."""
    bootstrap = Bootstrap(0, 200)
    for person, item in zip(
        bootstrap.weights("people", people)[0].T, bootstrap.weights("items", items)[0].T, strict=True
    ):
        yield np.repeat(np.arange(people), person.astype(int)), np.repeat(np.arange(items), item.astype(int))


def _study(people, items):
    answers = random_answers(0, people, items)
    right = np.array([list(row) for row in answers]) == "a"
    return group_of(responses(*answers, truth="a" * items)), right


def test_from_thirty_units_the_interval_is_the_resamples_percentiles():
    group, right = _study(30, 31)
    means = [right[np.ix_(*drawn)].mean() for drawn in _resamples(30, 31)]
    accuracy = group.humans["accuracy"]
    assert [accuracy.low, accuracy.high] == pytest.approx(np.quantile(means, [0.025, 0.975]))


def test_under_thirty_it_is_widened_and_nobody_is_paired_with_their_copy():
    group, right = _study(5, 20)

    def kappa(a, b):
        expected = a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
        return np.nan if expected == 1 else ((a == b).mean() - expected) / (1 - expected)

    means = [
        np.nanmean([kappa(right[p, items], right[q, items]) for p in people for q in people if p != q])
        for people, items in _resamples(5, 20)
        if len(set(people)) > 1
    ]
    measure = group.humans["error_consistency"]
    assert measure.high - measure.value == pytest.approx(
        t.ppf(0.975, 4) * (5 / 4) ** 0.5 * np.std(means, ddof=1)
    )


def test_under_five_items_only_people_are_resampled():
    group, right = _study(40, 4)
    means = [right[people].mean() for people, _ in _resamples(40, 4)]
    accuracy = group.humans["accuracy"]
    assert accuracy.note == "for these items only"
    assert [accuracy.low, accuracy.high] == pytest.approx(np.quantile(means, [0.025, 0.975]))


def test_under_ten_items_alpha_and_error_consistency_are_withheld():
    for items, reason in ((9, "too few items to tell"), (10, None)):
        humans = _study(10, items)[0].humans
        assert humans["alpha"].reason == humans["error_consistency"].reason == reason


def test_a_fixed_models_accuracy_on_three_items_gets_the_binomial_interval():
    accuracy = group_of(responses("aab", "aba", truth="aaa"), predictions(m="aab")).models["m"]["accuracy"]
    assert (accuracy.low, accuracy.high) == pytest.approx(tuple(binomtest(2, 3).proportion_ci()))


def test_the_divergences_interval_counts_the_choice_of_people():
    # Each person always gives the same answer, so resampling items alone would show no uncertainty.
    people = responses(*["a" * 40] * 30, *["b" * 40] * 30)
    measure = group_of(people, predictions(m=[{"a": 0.95, "b": 0.05}] * 40), resamples=2000).models["m"]
    # The shares move the divergence to first order, and a share of 60 votes moves in steps of 1/60.
    below, value, above = (jensenshannon([0.95, 0.05], [p, 1 - p], 2) ** 2 for p in (0.499, 0.5, 0.501))
    slope = (below - above) / 0.002
    ends = [value + slope * (votes / 60 - 0.5) for votes in binom.interval(0.95, 60, 0.5)]
    assert measure["js_divergence"].method == "percentile"
    assert [measure["js_divergence"].low, measure["js_divergence"].high] == pytest.approx(
        ends, abs=1.01 * slope / 60
    )


def test_differences_are_paired():
    answers = random_answers(1, 32, 40)
    first = answers.pop()
    second = ("b" if first[0] == "a" else "a") + first[1:]
    group = group_of(responses(*answers), predictions(first=first, second=second))
    own, gap = group.models["first"]["agreement"], group.differences[0].measures["agreement"]
    assert gap.high - gap.low < (own.high - own.low) / 2


def test_guessing_is_exact_unless_the_number_of_options_varies():
    guesses = predictions(chance=[{"a": 0.5, "b": 0.5}] * 6)
    group = group_of(responses("aabbab", "ababab", options="a|b"), guesses)
    for measure in (group.chance["agreement"], group.models["chance"]["agreement"]):
        assert (measure.low, measure.value, measure.high, measure.method) == (0.5, 0.5, 0.5, "exact")
    varying = group_of(responses(*["aabbab"] * 9, options=["a|b", "a|b|c|d"] * 3)).chance["agreement"]
    assert varying.low < varying.value == 0.375 < varying.high


@pytest.mark.parametrize(
    ("people", "model", "verdict"),
    [
        (["a" * 59 + "b", "a" * 58 + "bb"] * 20, "a" * 59 + "b", "as accurate"),
        (["aaabbb", "ababab"], "aabbab", "undecided"),
        # Even at its most lapses, a model that knows only "a" cannot follow people who mostly say "b".
        (["b" * 40] * 36 + ["a" * 40] * 4, "a" * 40, "more accurate"),
        (["a" * 40] * 36 + ["b" * 40] * 4, "b" * 40, "less accurate"),
    ],
)
def test_equivalence_takes_a_narrow_interval_and_not_just_no_difference(people, model, verdict):
    group = group_of(responses(*people, truth="a" * len(model)), predictions(m=model))
    assert group.standings[0].equivalence.verdict == verdict


def test_many_pairs_are_sampled_and_it_is_said(monkeypatch):
    people = responses(*random_answers(0, 60, 30), truth="a" * 30)
    everyone = group_of(people).humans["error_consistency"]
    monkeypatch.setattr(agreement, "MAX_PAIRS", 600)
    some = group_of(people).humans["error_consistency"]
    assert "a seeded sample of 600 of 1,770 pairs" in some.note
    assert some.value == pytest.approx(everyone.value, abs=0.02)


def test_the_seed_moves_intervals_but_no_value():
    people = responses(*random_answers(0, 8, 12), truth="a" * 12)
    first, again, other = (group_of(people, seed=seed).humans["accuracy"] for seed in (0, 0, 1))
    assert first == again
    assert (first.value == other.value, first.low == other.low) == (True, False)


@pytest.mark.parametrize("setting", [{"margin": 0}, {"margin": float("nan")}, {"resamples": 5}, {"seed": -1}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=f"(?i){next(iter(setting))}"):
        report_of(responses("a"), **setting)
