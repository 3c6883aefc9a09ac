"""The same figures from libraries that share no code with the report."""

import krippendorff
import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau, wilcoxon

from models_engine.scoring.measures.classical import signed_rank
from tests.engine.scoring.building import group_of, predictions, random_answers, responses

LEVELS = ["simple", "random", "complex"]
CHANCES = np.random.default_rng(1).uniform(0.3, 0.9, 18)


@pytest.mark.parametrize(("people", "missing"), [(2, 0), (4, 0.4), (30, 0.9)])
def test_nominal_alpha(people, missing):
    answers = random_answers(0, people, 40, missing)
    coded = [[np.nan if answer == "." else ord(answer) for answer in row] for row in answers]
    expected = krippendorff.alpha(coded, level_of_measurement="nominal")
    assert group_of(responses(*answers)).humans["alpha"].value == pytest.approx(expected, abs=1e-12)


def test_interval_alpha():
    rng = np.random.default_rng(0)
    values = (rng.normal(500, 40, 20) + rng.normal(0, 30, (5, 20))).round()
    values[rng.random(values.shape) < 0.3] = np.nan
    people = responses(
        *[["." if np.isnan(value) else value for value in row] for row in values], format="number"
    )
    expected = krippendorff.alpha(values, level_of_measurement="interval")
    assert group_of(people).humans["alpha"].value == pytest.approx(expected, abs=1e-12)


@pytest.fixture(scope="module")
def study():
    people = responses(*random_answers(2, 25, 18), truth="a" * 18, complexity=LEVELS * 6)
    scale = responses(*random_answers(3, 25, 8), truth="a" * 8, role="scale", block="stories", question="q")
    model = predictions(m=[{"a": chance, "b": 1 - chance} for chance in CHANCES])
    group = group_of(pd.concat([people, scale]).fillna(""), model)
    return group, people.assign(correct=(people["answer"] == "a") * 1.0), scale


def test_repeated_measures_anova(study):
    group, people, _ = study
    theirs = pingouin.rm_anova(people, "correct", "complexity", "participant", correction=True).iloc[0]
    ours = group.factors[0].anova
    assert ours.df == (theirs["ddof1"], theirs["ddof2"])
    assert [ours.statistic, ours.p, ours.epsilon, ours.p_corrected] == pytest.approx(
        theirs[["F", "p_unc", "eps", "p_GG_corr"]].tolist(), rel=1e-9
    )


def test_paired_t_tests_with_bonferronis_correction(study):
    group, people, _ = study
    theirs = pingouin.pairwise_tests(
        people, "correct", within="complexity", subject="participant", padjust="bonf"
    )
    assert len(group.factors[0].paired_t) == len(theirs) == 3
    for ours in group.factors[0].paired_t:
        row = next(row for row in theirs.itertuples() if {row.A, row.B} == {ours.first, ours.second})
        sign = 1 if ours.first == row.A else -1
        assert [ours.statistic, ours.p, ours.p_bonferroni] == pytest.approx(
            [sign * row.T, row.p_unc, row.p_corr], rel=1e-9
        )


def test_wilcoxon_against_the_models_expected_accuracy(study):
    group, people, _ = study
    accuracy = people.groupby("participant")["correct"].mean().to_numpy()
    theirs = pingouin.wilcoxon(accuracy, np.full(25, CHANCES.mean())).iloc[0]
    ours = group.wilcoxon["m"]
    assert [ours.statistic, ours.p] == pytest.approx([theirs["W_val"], theirs["p_val"]], rel=1e-9)


@pytest.mark.parametrize("gaps", [[1, 2, -3, 4, 5, 6], [1, 1, -1, 2, 2, 3, 3], [-1, 1], list(range(-3, 20))])
def test_wilcoxon_on_few_people(gaps):
    theirs = wilcoxon([gap for gap in gaps if gap], correction=True)
    ours = signed_rank(np.array(gaps) / 20)
    assert (ours.statistic, ours.p) == pytest.approx((theirs.statistic, theirs.pvalue), rel=1e-9)


def test_five_tied_people_cannot_be_significant():
    assert signed_rank(np.full(5, 0.25)).p == 2 / 2**5


def test_kendalls_tau(study):
    group, people, scale = study
    scores = (scale["answer"] == "a").groupby(scale["participant"]).sum()
    theirs = kendalltau(scores, people.groupby("participant")["correct"].sum())
    (ours,) = group.correlations
    assert (ours.tau.value, ours.p) == pytest.approx((theirs.statistic, theirs.pvalue), rel=1e-9)


@given(st.lists(st.integers(-30, 30).filter(bool), min_size=14, max_size=80))
def test_many_signed_ranks_match_scipy(gaps):
    ours, theirs = signed_rank(np.array(gaps) / 30), wilcoxon(gaps, correction=True)
    assert (ours.statistic, ours.p) == pytest.approx((theirs.statistic, theirs.pvalue), rel=1e-9)
