"""Ratings, weights, select-all questions and tables of means: all are ranked by correlation."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import pearsonr, spearmanr

from models_engine.errors import InputError
from models_engine.scoring import score
from tests.engine.scoring.building import dataset_from_text, group_of, predictions, report_of, responses

RNG = np.random.default_rng(0)
LIKING = RNG.uniform(1, 7, 20)
RATINGS = np.clip(LIKING + RNG.normal(0, 1.5, (12, 20)), 1, 7).round().astype(int)
MODEL = (LIKING + RNG.normal(0, 1, 20)).round(3)
POINTS = "1|2|3|4|5|6|7"


def rated(**models):
    return group_of(responses(*RATINGS, format="rating"), predictions(**models))


def values(measures, *keys):
    return [measures[key].value for key in keys]


def test_a_rating_s_measures_are_those_of_the_item_means():
    means, fold = RATINGS.mean(axis=0), np.arange(20) % 5
    lines = [np.polyfit(MODEL[fold != own], means[fold != own], 1) for own in fold]
    errors = [np.polyval(line, x) - y for line, x, y in zip(lines, MODEL, means, strict=True)]
    expected = [pearsonr(MODEL, means)[0], spearmanr(MODEL, means)[0], np.sqrt(np.mean(np.square(errors)))]
    found = values(rated(m=MODEL).models["m"], "correlation", "rank_correlation", "rescaled_rmse")
    assert found == pytest.approx(expected)


def test_a_model_may_predict_on_any_scale():
    group = rated(plain=MODEL, tiny=MODEL / 1000 - 5)
    one, other = (own["correlation"].model_dump() for own in group.models.values())
    assert one == pytest.approx(other)
    assert not group.verdict.clear


def test_a_constant_comes_last_and_a_negative_correlation_is_not_closest():
    group = rated(always=[4] * 20, backwards=-MODEL)
    assert [(own.model, own.rank) for own in group.standings] == [("backwards", 1), ("always", None)]
    assert "the same for every item" in group.models["always"]["correlation"].reason
    assert group.verdict.closest is None


def test_the_ceiling_is_what_a_model_of_the_true_means_reaches():
    rng = np.random.default_rng(0)
    true = rng.normal(size=2000)
    people = responses(*(true + rng.normal(0, 2, (6, 2000))).round(2), format="rating")
    group = group_of(people, predictions(true=true))
    reachable = np.sqrt(1 / (1 + 2**2 / 6))
    assert group.humans["correlation_ceiling"].value == pytest.approx(reachable, abs=0.015)
    assert group.models["true"]["correlation"].value == pytest.approx(reachable, abs=0.015)


def test_a_distribution_over_the_points_gives_its_mean_and_keeps_the_measures_of_a_choice():
    low = np.clip(MODEL, 1, 6).astype(int)
    spread = [{str(point): 0.4, str(point + 1): 0.6} for point in low]
    group = group_of(
        responses(*RATINGS, format="rating", options=POINTS), predictions(spread=spread, mean=low + 0.6)
    )
    assert group.models["spread"]["correlation"].value == pytest.approx(
        group.models["mean"]["correlation"].value
    )
    assert "not the points of the scale" in group.models["mean"]["agreement"].reason

    as_choice = group_of(responses(*RATINGS, options=POINTS, format="choice"), predictions(spread=spread))
    assert as_choice.humans.items() <= group.humans.items()
    assert as_choice.models["spread"].items() <= group.models["spread"].items()


def test_a_scale_s_words_count_in_the_order_listed():
    words = np.array(["", "never", "rarely", "at times", "half", "often", "mostly", "always"])
    people = responses(*words[RATINGS], format="rating", options="|".join(words[1:]))
    group = group_of(people, predictions(m=MODEL, worded=words[RATINGS[0]]))
    expected = rated(m=MODEL, worded=RATINGS[0])
    assert {model: own["correlation"] for model, own in group.models.items()} == {
        model: own["correlation"] for model, own in expected.models.items()
    }


def test_words_may_label_only_a_slider_s_ends():
    group = group_of(
        responses(*RATINGS * 10, format="rating", options="Unlikely|Likely"), predictions(m=MODEL)
    )
    assert group.models["m"]["correlation"].value == pytest.approx(
        rated(m=MODEL).models["m"]["correlation"].value
    )


def test_a_code_for_no_answer_is_refused_or_pointed_out():
    people = responses([1, 2, -99], [2, 3, 4], format="rating")
    assert "'-99'. If that means no answer, say so with --missing" in report_of(people).findings()[0]
    with pytest.raises(InputError, match=r"'-99' is not an option.*--missing"):
        report_of(people.assign(options=POINTS))


def test_without_predictions_there_is_a_ceiling_and_a_figure():
    report = report_of(responses(*RATINGS, format="rating"))
    assert "No model answered. The ceiling for a model's correlation" in report.findings()[0]
    assert report.figure_names() == ["1-all-responses-means", "1-all-responses-items"]
    drawn = report.figure("1-all-responses-means").axes[0].lines[-1].get_ydata()
    assert drawn.tolist() == pytest.approx(sorted(RATINGS.mean(axis=0)))


def test_a_number_is_still_ranked_by_its_distance():
    group = group_of(responses(*RATINGS, format="number"), predictions(near=MODEL, shifted=LIKING / 2 + 1))
    assert group.models["shifted"]["correlation"].value > group.models["near"]["correlation"].value
    assert (group.verdict.closest, group.ranking.doubts) == ("near", [])


SHARES = RNG.dirichlet(np.ones(3), 6)
PREDICTED = predictions(m=[dict(zip("ABC", row, strict=True)) for row in SHARES])
TICKS = [["A", "A|B", "C", "B|C", "A|B|C", "B"], ["A|C", "B", "C", "B", "A", "A|B"]]
TICKED = np.array([[[option in answer for option in "ABC"] for answer in person] for person in TICKS])


@pytest.mark.parametrize(
    "spell",
    [
        "|".join,
        lambda ticks: "|".join(f"{option}={1 / len(ticks)}" for option in ticks),
        lambda ticks: "|".join(f"{option} = 0,5" for option in ticks),
        lambda ticks: "|".join(f"{option}={70 * (option in ticks)}%" for option in "CBA"),
        lambda ticks: str(dict.fromkeys(ticks, 3)).replace("'", '"'),
    ],
    ids=["ticks", "shares", "decimal commas", "sliders", "json"],
)
def test_weights_are_normalised_and_correlated_over_items_and_options(spell):
    people = responses(*([spell(answer.split("|")) for answer in own] for own in TICKS), format="weights")
    means = (TICKED / TICKED.sum(axis=2, keepdims=True)).mean(axis=0)
    expected = [
        pearsonr(SHARES.ravel(), means.ravel())[0],
        np.mean(jensenshannon(SHARES, means, 2, axis=1) ** 2),
    ]
    assert values(group_of(people, PREDICTED).models["m"], "correlation", "js_divergence") == pytest.approx(
        expected
    )


def test_select_all_is_scored_by_the_share_who_ticked_and_its_predictions_need_not_sum_to_one():
    chances = RNG.random((6, 3))
    models = predictions(chances=[dict(zip("ABC", row, strict=True)) for row in chances], ticks=TICKS[0])
    group = group_of(responses(*TICKS, format="multiple"), models)
    for model, own in (("chances", chances), ("ticks", TICKED[0] * 1.0)):
        expected = pearsonr(own.ravel(), TICKED.mean(axis=0).ravel())[0]
        assert group.models[model]["correlation"].value == pytest.approx(expected)
    with pytest.raises(InputError, match="sum to"):
        group_of(responses(*TICKS, format="weights"), models)


def test_items_that_seem_to_offer_different_options_get_a_warning():
    people = responses(["A|B", "C", "A"], ["A", "C|D", "B"], format="weights")
    assert "list them in an options column" in group_of(people).notes[0]
    assert group_of(people.assign(options=["A|B", "C|D", "A|B"] * 2)).notes == []


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("A=much|B=1", "weight of 0 or more"),
        ("A=-1|B=2", "weight of 0 or more"),
        ("A=1|B", "weight of 0"),
        ("D=1", "'D' is not an option"),
    ],
)
def test_a_faulty_weight_is_named_with_its_row(answer, cause):
    with pytest.raises(InputError, match=f"row 1: the answer .*{cause}"):
        group_of(responses(["A", answer], format="weights", options="A|B|C"))


def from_means(table, models):
    return score(dataset_from_text(table.to_csv(index=False), models.to_csv(index=False)), resamples=100)


def test_a_table_of_mean_ratings_gives_the_same_correlation_and_says_what_it_lacks():
    table = pd.DataFrame({"item": [f"i{item:03}" for item in range(20)], "Mean": RATINGS.mean(axis=0)})
    report = from_means(table, predictions(m=MODEL))
    (group,) = report.groups
    found = group.models["m"]["correlation"]
    assert found.value == pytest.approx(rated(m=MODEL).models["m"]["correlation"].value)
    assert (group.format, group.participants, found.note, group.verdict.clear) == ("rating", 0, None, True)
    assert group.humans["correlation_ceiling"].reason == "the table holds only means"
    assert "resample only the items" in report.findings()[0]
    assert "no ceiling" in report.findings()[0]


def test_the_means_of_options_are_used_as_given():
    means = RNG.random((6, 3))
    cells = [(f"i{item:03}", "ABC"[option], mean, mean / 9) for (item, option), mean in np.ndenumerate(means)]
    (group,) = from_means(pd.DataFrame(cells, columns=["item", "option", "mean", "sd"]), PREDICTED).groups
    assert group.models["m"]["correlation"].value == pytest.approx(pearsonr(SHARES.ravel(), means.ravel())[0])
    assert (group.format, group.items, group.factors) == ("weights", 6, [])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("item,mean\ni,3\nj,high", "row 3: the mean must be a number, not 'high'"),
        ("item,mean\ni,3\ni,4", "row 3: item 'i' already has this mean, in row 2"),
        ("item,mean,option\ni,.3,a\ni,.7,", "row 3: the option is empty"),
        ("item,mean,format\ni,.3,weights", "row 2: the option is empty"),
        ("item,mean,option\ni,.3,1\nTotal,.3,", "row 3: the option is empty"),
        ("item,mean,option\ni,.3,One", "row 2: no model names the option 'One', and '1' has no mean"),
        ("item,mean\n", "no responses"),
    ],
)
def test_a_faulty_table_of_means_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        dataset_from_text(table, "model,item,answer\nm,i,1")
