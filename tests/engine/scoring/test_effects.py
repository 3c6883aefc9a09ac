"""Effects of factors, on simulated people."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.effects import CROSSINGS, Crossing, claims_and_coverage, judged
from models_engine.scoring.comparisons import holm
from tests.engine.scoring.building import group_of, report_of
from tests.engine.scoring.test_degenerate import assert_sound

PEOPLE, ITEMS = 24, 12
PERSON, ITEM = np.divmod(np.arange(PEOPLE * ITEMS), ITEMS)
CONDITION = PERSON % 2
OF_ITEM = np.random.default_rng(0).normal(0, 8, ITEMS)


def table(answer, **columns):
    columns = {"format": "rating", "condition": np.array(["a", "b"])[CONDITION]} | columns
    return pd.DataFrame({"participant": PERSON, "item": ITEM, "answer": answer} | columns).astype(str)


def ratings(effect, **columns):
    noise = np.random.default_rng(1).normal(0, 4, len(ITEM))
    return table(40 + OF_ITEM[ITEM] + effect + noise, minimum=0, maximum=100, **columns)


def by_condition(**models):
    """Each model has its predictions in a and in b."""
    rows = [
        (model, item, condition, value)
        for model, both in models.items()
        for condition, values in zip("ab", both, strict=True)
        for item, value in enumerate(values)
    ]
    return pd.DataFrame(rows, columns=["model", "item", "condition", "answer"]).astype(str)


def test_each_model_s_effect_stands_beside_people_s():
    base = 40 + OF_ITEM
    models = by_condition(
        right=(base, base + 20),
        backward=(base + 20, base),
        blind=(base, base),
        faint=(base, base + 2),
        in_shares=(base / 100, (base + 20) / 100),
        backward_in_logits=(base - 200, base - 220),
        only_a=(base, []),
    )
    report = report_of(ratings(20 * CONDITION), models)
    assert_sound(report)
    (effect,) = report.groups[0].effects
    assert (effect.factor, effect.levels, effect.of, effect.clear) == (
        "condition",
        ["b", "a"],
        "answer",
        True,
    )
    assert (effect.within_people, effect.within_items) == (False, True)
    assert effect.people.low < 20 < effect.people.high
    assert effect.people.value == pytest.approx(effect.cells[0].people.value - effect.cells[1].people.value)
    assert effect.model_shows == {
        "right": "same",
        "in_shares": "same",
        "backward": "opposite",
        "backward_in_logits": "opposite",
        "blind": "absent",
        "faint": "weaker",
        "only_a": "undecided",
    }
    assert set(effect.rescaled) == {"in_shares", "backward_in_logits"}
    values = {model: measure.value for model, measure in effect.models.items()}
    assert [values[model] for model in ("right", "backward", "blind")] == pytest.approx([20, -20, 0])
    assert (values["in_shares"], values["only_a"]) == (pytest.approx(20, abs=1), None)
    rows = report.scores_frame().query("measure == 'effect' and observer == 'right'")
    assert rows[["factor", "level", "versus_level", "of"]].to_numpy().tolist() == [
        ["condition", "b", "a", "answer"]
    ]
    assert rows["value"].tolist() == pytest.approx([20])


def test_a_model_that_abstains_is_not_called_opposite_where_people_are_too():
    effect = np.where(np.arange(ITEMS) < 3, -8, 40)
    base = (40 + OF_ITEM)[:3]
    report = report_of(ratings(effect[ITEM] * CONDITION - 10), by_condition(exact=(base - 10, base - 18)))
    (found,) = report.groups[0].effects
    assert (found.clear, found.models["exact"].sign, found.model_shows) == (True, -1, {"exact": "undecided"})


def test_a_model_whose_effect_is_many_times_peoples_is_not_said_to_show_the_same():
    base = 40 + OF_ITEM
    report = report_of(
        ratings(8 * CONDITION), by_condition(huge=(base - 15, base + 25), right=(base, base + 8))
    )
    assert report.groups[0].effects[0].model_shows == {"huge": "stronger", "right": "same"}


def test_a_sure_lead_that_is_very_small_is_called_so():
    base = 40 + OF_ITEM
    wobble = np.resize([1.0, -1.0], ITEMS)
    exact = table(base[ITEM] + np.random.default_rng(1).normal(0, 0.1, len(ITEM)), minimum=0, maximum=100)
    report = report_of(exact, by_condition(best=(base, base), near=(base + wobble, base + wobble)))
    assert report.conclusion()[0].endswith(", though it leads near by very little.")


def test_a_model_may_predict_an_effect_that_people_lack():
    base = 40 + OF_ITEM
    (effect,) = group_of(ratings(0), by_condition(bold=(base, base + 20), blind=(base, base))).effects
    assert (effect.clear, effect.model_shows) == (False, {"blind": "neither", "bold": "model only"})


def test_in_a_balanced_design_the_test_is_the_quasi_f():
    lab = Crossing(within_people=False, within_items=True).lab(0.5, np.random.default_rng(3))
    # [level, person, item]
    y = np.array([own["y"].to_numpy().reshape(20, 16) for _, own in lab.groupby("x")])
    of_people, of_items, of_levels = (y.mean(axis=axis, keepdims=True) for axis in (2, 1, (1, 2)))
    squares = [
        16 * ((of_people - of_levels) ** 2).sum() / 38,
        20 * np.var(of_items[1] - of_items[0], ddof=1) / 2,
        ((y - of_people - of_items + of_levels) ** 2).sum() / (38 * 15),
    ]
    error = squares[0] + squares[1] - squares[2]
    found = judged(lab)
    assert found.error == pytest.approx(np.sqrt(2 * error / 320), rel=1e-3)
    assert found.freedom == pytest.approx(error**2 / np.sum(np.square(squares) / [38, 15, 38 * 15]), rel=0.01)


@pytest.mark.parametrize("within_people", [False, True])
def test_on_these_items_it_is_the_t_test_of_people_s_means(within_people):
    level = ITEM % 2 if within_people else CONDITION
    people = ratings(3 * level, condition="", kind=level)
    means = people["answer"].astype(float).groupby([level, PERSON]).mean()
    expected = (stats.ttest_rel if within_people else stats.ttest_ind)(means[1], means[0])
    (effect,) = group_of(people).effects
    assert effect.within_people == within_people
    assert effect.p_on_these_items == pytest.approx(expected.pvalue, rel=1e-5)
    found = effect.people_on_these_items
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()), rel=1e-5)


def test_people_who_met_more_of_one_level_make_no_effect():
    level = (ITEM + PERSON) % 3 < 1 + CONDITION
    (effect,) = group_of(ratings(30 * CONDITION - 15, condition=level)).effects
    assert effect.cells[0].people.value - effect.cells[1].people.value > 8
    assert (effect.people.value, effect.clear) == (pytest.approx(0, abs=1.5), False)


def test_a_factor_is_neither_credited_nor_charged_with_another_s_effect():
    told = (PERSON // 2 < 4 + 4 * CONDITION).astype(int)
    condition, of_told, _ = group_of(ratings(20 * told, told=told)).effects
    assert condition.cells[0].people.value - condition.cells[1].people.value > 5
    assert -2 < condition.people.low < 0 < condition.people.high < 2
    assert (of_told.people.value, of_told.clear) == (pytest.approx(20, abs=1.5), True)


def test_two_factors_of_two_levels_get_their_interaction_whatever_their_names():
    size = np.array(["мал", "×, велик"])[ITEM % 2]
    effects = group_of(ratings(12 * CONDITION * (ITEM % 2 == 0), **{"Größe × 2": size})).effects
    assert [own.factors for own in effects] == [["condition"], ["Größe × 2"], ["condition", "Größe × 2"]]
    both = effects[2]
    assert (both.factor, both.levels[0]) == ("condition × Größe × 2", "b less a, at мал")
    assert (both.people.value, both.clear) == (pytest.approx(12, abs=2), True)
    assert [own.p_holm for own in effects] == holm([own.p for own in effects])


def test_holm_s_correction():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_a_condition_that_is_named_or_empty_has_an_effect():
    (effect,) = group_of(
        ratings(10 * CONDITION, condition="", cue=np.array(["", "arrow"])[CONDITION])
    ).effects
    assert (effect.levels, effect.clear) == (["arrow", "(empty)"], True)


def test_with_few_items_the_claim_is_for_those_alone():
    (effect,) = group_of(ratings(10 * CONDITION)[ITEM < 3]).effects
    assert (effect.only_on_these_items, effect.clear, effect.people) == (
        True,
        True,
        effect.people_on_these_items,
    )


SAYS_YES = (ITEM + PERSON // 2) % 4 < 1 + 2 * CONDITION


@pytest.mark.parametrize(
    ("columns", "answer", "expected"),
    [
        ({"format": "choice", "options": "y|n"}, np.where(SAYS_YES, "y", "n"), {("share", "y"): 0.5}),
        ({"format": "choice", "truth": "n"}, np.where(SAYS_YES, "y", "n"), {("accuracy", ""): -0.5}),
        ({"format": "weights"}, np.where(SAYS_YES, "a=3|b=1", "a=1|b=3"), {("share", "a"): 0.25}),
        ({"format": "multiple"}, np.where(SAYS_YES, "a|b", "b"), {("share", "a"): 0.5, ("share", "b"): 0}),
        ({"format": "number", "truth": 10}, SAYS_YES * 4, {("answer", ""): 2, ("error", ""): -2}),
        ({"format": "angle", "truth": 0}, np.where(SAYS_YES, 340, 10), {("error", ""): 5}),
        (
            {"truth": 9, "minimum": 1, "maximum": 9},
            1 + SAYS_YES * 4,
            {("accuracy", ""): 0.25, ("answer", ""): 2},
        ),
    ],
)
def test_every_format_has_its_effects(columns, answer, expected):
    report = report_of(table(answer, **columns))
    assert_sound(report)
    assert {(own.of, own.option): own.people.value for own in report.groups[0].effects} == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("people", "is_clear"), [(3, False), (24, True)])
def test_unanimous_people_show_an_effect_only_if_they_are_many(people, is_clear):
    level = (PERSON + ITEM) % 2
    answers = table(np.array(["n", "y"])[level], format="choice", truth="y", condition=level)
    (effect,) = group_of(answers[people > PERSON]).effects
    assert (effect.people.value, effect.people.method, effect.clear) == (pytest.approx(1), "bound", is_clear)


@pytest.mark.parametrize(
    "kept", [PERSON < 2, PERSON < 3, PERSON == ITEM, (ITEM == 0), (PERSON + ITEM) % 11 == 0]
)
def test_thin_data_give_an_interval_or_a_reason(kept):
    base = 40 + OF_ITEM
    assert_sound(report_of(ratings(0, kind=ITEM % 2)[kept], by_condition(m=(base, base + 5))))


def test_a_table_of_means_has_effects_over_its_items():
    means = by_condition(people=(OF_ITEM, 1.5 * OF_ITEM + 9)).drop(columns="model")
    (effect,) = group_of(means.rename(columns={"answer": "mean"})).effects
    assert effect.p == pytest.approx(stats.ttest_1samp(0.5 * OF_ITEM + 9, 0).pvalue)
    assert (effect.people_on_these_items.low, effect.within_people) == (None, False)


@pytest.mark.slow
@pytest.mark.parametrize("crossing", CROSSINGS, ids=lambda crossing: crossing.name)
@pytest.mark.parametrize(
    "layout", [{}, {"people": 60, "items": 40, "answered": 0.25}], ids=["full", "sparse"]
)
def test_in_simulated_labs_intervals_hold_the_effect_and_find_it(crossing, layout):
    """The limits are three standard errors round 95% and 62%. `benchmarks/effects.py` has the close ones."""
    crossing = replace(crossing, **layout)
    power, coverage = claims_and_coverage(crossing, crossing.effect, 150, np.random.default_rng(0))
    assert coverage >= 0.895
    assert 0.5 <= power <= 0.75
