"""Data on which the default settings could name the wrong model. Everyone here is simulated."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulated_labs import draw_choices
from models_engine.errors import InputError
from models_engine.scoring import Dataset, read_predictions, read_responses, report_body
from tests.engine.scoring.building import group_of, measures_in, predictions, report_of, responses

ITEMS = 40


def table(rows, columns):
    return pd.DataFrame(rows, columns=columns.split()).astype(str)


def rated(means, people, rng, *, noise=10, factor="condition", **columns):
    """`means` has each level's means by item. People are dealt to the levels in turn."""
    levels = list(means)
    rows = [
        (f"p{person:03}", f"i{item:03}", round(mean + rng.normal(0, noise), 1), level)
        for person in range(people)
        for level in [levels[person % len(levels)]]
        for item, mean in enumerate(means[level])
    ]
    return table(rows, f"participant item answer {factor}").assign(**{"format": "rating"} | columns)


def by_level(factor="condition", **models):
    rows = [
        (model, f"i{item:03}", value, level)
        for model, means in models.items()
        for level, own in means.items()
        for item, value in enumerate(own)
    ]
    return table(rows, f"model item answer {factor}")


def chosen(shares, people, rng, lapse=0.0):
    return [
        "".join("abcd"[n] for n in draw_choices(shares, np.full(len(shares), lapse), rng))
        for _ in range(people)
    ]


def as_dicts(shares):
    return [dict(zip("abcd", row, strict=False)) for row in shares]


def verdicts(group):
    return [(each.closest, each.clear) for each in (group.verdict, group.verdict_on_these_items)]


def text_of(report):
    return re.sub(r"\s+", " ", re.sub(r"<[^>]*>", " ", report_body(report, figure_url=None)))


def effect_and_its_reverse(rng):
    base = rng.normal(35, 10, ITEMS)
    right, backwards = base + rng.normal(0, 6, ITEMS), base + rng.normal(0, 2, ITEMS)
    models = {
        "right": {"low": right, "high": right + 30},
        "backwards": {"low": backwards + 30, "high": backwards},
    }
    return {"low": base, "high": base + 30}, models


@pytest.mark.parametrize("factor", ["condition", "told"])
def test_a_model_that_has_the_effect_backwards_loses(factor):
    rng = np.random.default_rng(0)
    means, models = effect_and_its_reverse(rng)
    group = group_of(rated(means, 40, rng, factor=factor), by_level(factor, **models))
    assert verdicts(group) == [("right", True)] * 2
    assert (group.split_by, group.items, len(group.item_answers)) == ([factor], ITEMS, 2 * ITEMS)
    cells = {(own.item, own.condition): own.human_mean for own in group.item_answers}
    backwards = [models["backwards"][level.split(": ")[1]][int(item[1:])] for item, level in cells]
    expected = np.corrcoef(backwards, list(cells.values()))[0, 1]
    assert group.models["backwards"]["correlation"].value == pytest.approx(expected)
    assert expected < -0.2


def test_the_same_holds_for_predictions_that_are_yoked_to_people():
    rng = np.random.default_rng(0)
    means, models = effect_and_its_reverse(rng)
    people = rated(means, 40, rng)
    yoked = by_level(**models).merge(people[["participant", "condition"]].drop_duplicates())
    assert group_of(people, yoked.drop(columns="condition")).verdict.closest == "right"


@pytest.mark.parametrize("kind", ["choice", "weights"])
def test_options_are_scored_in_each_condition_too(kind):
    rng = np.random.default_rng(0)
    shares = {"x": rng.dirichlet(np.ones(4), ITEMS)}
    shares["y"] = shares["x"][:, ::-1]
    people = pd.concat(
        responses(*chosen(own, 20, rng), options="a|b|c|d", format=kind).assign(
            condition=level, participant=lambda rows, level=level: level + rows["participant"]
        )
        for level, own in shares.items()
    )
    models = pd.concat(
        predictions(right=as_dicts(shares[level]), swapped=as_dicts(shares[other])).assign(condition=level)
        for level, other in ("xy", "yx")
    )
    group = group_of(people, models)
    assert verdicts(group) == [("right", True)] * 2
    if kind == "choice":
        assert group.models["right"]["share_of_ceiling"].value == pytest.approx(1, abs=0.12)
    else:
        assert group.models["right"]["correlation"].value > 0.85


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_conditions_that_only_counterbalance_do_not_lower_a_correlation(seed):
    rng = np.random.default_rng(seed)
    means = rng.normal(50, 10, 12)
    people = rated(dict.fromkeys("ABCD", means), 24, rng, noise=15)
    people["answer"] = people["answer"].astype(float) + rng.normal(0, 10, 24).repeat(12)
    people, models = people.astype(str), predictions(m=means)
    with_them, without = (group_of(own, models) for own in (people, people.drop(columns="condition")))
    assert (with_them.split_by, with_them.models["m"]) == ([], without.models["m"])


def test_an_effect_that_no_model_has_is_not_averaged_away():
    rng = np.random.default_rng(0)
    blame = rng.normal(50, 15, 6)
    group = group_of(rated({"blame": blame, "praise": 100 - blame}, 20, rng), predictions(m=blame))
    assert np.std([own.human_mean for own in group.item_answers]) > 5
    assert verdicts(group) == [(None, False)] * 2


def test_two_factors_that_matter_only_together_both_count():
    rng = np.random.default_rng(0)
    base = rng.normal(40, 5, 10)
    people = rated({"aa": base, "ab": base + 20, "ba": base + 20, "bb": base}, 40, rng, factor="both")
    people = people.assign(cue=people["both"].str[0], side=people["both"].str[1]).drop(columns="both")
    assert group_of(people).split_by == ["cue", "side"]


def test_published_means_may_be_given_for_each_condition():
    rows = [
        (f"i{item:03}", level, 10 * item + shift)
        for item in range(6)
        for level, shift in (("x", 0), ("y", 30))
    ]
    means = table(rows, "item condition mean")
    group = group_of(means, means.rename(columns={"mean": "answer"}).assign(model="m"))
    assert (group.items, group.responses) == (6, 12)
    assert group.models["m"]["correlation"].value == pytest.approx(1)


@pytest.mark.parametrize("kind", ["choice", "rating", "number", "weights"])
def test_a_model_cannot_win_by_abstaining(kind):
    rng = np.random.default_rng(0)
    if kind in ("rating", "number"):
        truth = rng.normal(50, 15, ITEMS)
        people, fair = rated({"": truth}, 30, rng, format=kind), truth + rng.normal(0, 6, ITEMS)
        known, guesses = list(truth[:10]), [truth[:10].mean()] * 30
    else:
        truth = rng.dirichlet(np.full(4, 0.3), ITEMS)
        people = responses(*chosen(truth, 30, rng), options="a|b|c|d", format=kind)
        fair = as_dicts(0.6 * truth + 0.4 * rng.dirichlet(np.ones(4), ITEMS))
        known, guesses = as_dicts(truth[:10]), as_dicts(np.full((30, 4), 0.25))
    report = report_of(people, predictions(fair=fair, picky=known))
    (group,), had_it_guessed = report.groups, group_of(people, predictions(picky=known + guesses))
    key = group.ranking.by
    assert verdicts(group) == [("fair", True)] * 2
    assert group.models["picky"][key].value == pytest.approx(
        had_it_guessed.models["picky"][key].value, abs=1e-6
    )
    on_its_own = group_of(people[people["item"] < "i010"], predictions(picky=known)).models["picky"][key]
    assert group.standings[1].on_answered[key].value == pytest.approx(on_its_own.value)
    assert "picky on what it answered" in text_of(report)


def test_a_model_cannot_win_a_block_by_answering_one_of_its_questions():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(4, 0.3), ITEMS)
    people = responses(*chosen(truth, 30, rng), question=["x", "y"] * 20, position=np.arange(ITEMS) // 2)
    picky = [own if item % 2 else "." for item, own in enumerate(as_dicts(truth))]
    fair = as_dicts(0.7 * truth + 0.3 * rng.dirichlet(np.ones(4), ITEMS))
    assert report_of(people, predictions(fair=fair, picky=picky)).blocks[0].verdict.closest == "fair"


@pytest.mark.parametrize("raters", [6, 12, 50])
def test_the_true_model_reaches_the_ceiling_and_goes_no_further(raters):
    rng, shares = np.random.default_rng(0), []
    for _ in range(8):
        truth = rng.dirichlet(np.full(4, 0.5), ITEMS)
        group = group_of(responses(*chosen(truth, raters, rng, 0.1)), predictions(true=as_dicts(truth)))
        shares.append(group.models["true"]["share_of_ceiling"].value)
    assert 0.9 <= np.mean(shares) <= 1.05


def test_the_model_that_people_follow_is_as_accurate_as_they_are():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(4, 1.0), 80)
    right = ["abcd"[best] for best in truth.argmax(axis=1)]
    people = responses(*chosen(truth, 60, rng, 0.2), truth=right)
    report = report_of(people, predictions(true=as_dicts(truth)))
    (group,) = report.groups
    measures = group.models["true"]
    assert measures["accuracy"].value - group.humans["accuracy"].value > 0.4
    assert measures["accuracy_less_people"].value == pytest.approx(0, abs=0.02)
    assert "it is as accurate as people" in report.findings()[0]
    majority = group.humans["majority_accuracy"].value
    assert measures["accuracy_less_majority"].value == pytest.approx(1 - majority)


@pytest.mark.parametrize("kind", ["choice", "weights"])
@pytest.mark.parametrize("items", [6, 40])
def test_knowing_the_base_rates_is_not_predicting_people(kind, items):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([24, 2, 2, 2], items)
    people = responses(*chosen(shares, 40, rng), options="a|b|c|d", format=kind)
    group = group_of(
        people, predictions(always_a="a" * items, other=as_dicts(rng.dirichlet(np.ones(4), items)))
    )
    assert verdicts(group) == [(None, False)] * 2


def test_the_line_is_the_base_rate_in_the_other_folds():
    people = responses(*["aaaab"] * 9, "bbbba", options="a|b")
    # Of an a-item's other 40 answers 28 are a, and of the b-item's 36. Each option gets one more, and a share of
    # an even guess is mixed in.
    shares = np.array([29 / 42, 13 / 42, 37 / 42, 5 / 42])
    losses = [-np.log((1 - even) * shares + even / 2) @ [36, 4, 1, 9] / 50 for even in np.linspace(0, 1, 21)]
    assert group_of(people).line["calibrated_log_loss"].value == pytest.approx(min(losses))


@pytest.mark.parametrize("kind", ["choice", "weights"])
@pytest.mark.parametrize("pool", [40, 6])
def test_a_coin_gains_nothing_by_knowing_an_item_s_own_options(pool, kind):
    rng = np.random.default_rng(0)
    pairs = (
        np.arange(40).reshape(20, 2)
        if pool == 40
        else [rng.choice(pool, 2, replace=False) for _ in range(20)]
    )
    pairs, first = [[f"thing {number}" for number in pair] for pair in pairs], rng.uniform(0.1, 0.9, 20)
    people = [
        [pair[int(rng.random() > share)] for pair, share in zip(pairs, first, strict=True)] for _ in range(30)
    ]
    coin = [dict.fromkeys(pair, 0.5) for pair in pairs]
    true = [
        dict(zip(pair, (share, 1 - share), strict=True)) for pair, share in zip(pairs, first, strict=True)
    ]
    assert verdicts(group_of(responses(*people, format=kind), predictions(coin=coin))) == [(None, False)] * 2
    group = group_of(responses(*people, format=kind), predictions(coin=coin, true=true))
    assert verdicts(group) == [("true", True)] * 2
    unsure = [own if item % 2 else "unsure" for item, own in enumerate(true)]
    everything = [{f"thing {number}": 1 / pool for number in range(pool)}] * 20
    beside_others = group_of(
        responses(*people, format=kind), predictions(coin=coin, unsure=unsure, all=everything)
    )
    assert beside_others.line == group.line
    assert beside_others.verdict.closest != "coin"
    assert "do not seem to share their options" in group.notes[0]
    if kind == "choice":
        assert group.chance["log_loss"].value == pytest.approx(np.log(2))


@pytest.mark.parametrize(("options", "raters"), [(4, 5), (4, 40), (3, 10)])
def test_options_that_items_share_stay_shared_though_few_items_show_them_all(options, raters):
    rng = np.random.default_rng(0)
    people = chosen(rng.dirichlet(np.full(options, 0.2), ITEMS), raters, rng, 0.05)
    assert group_of(responses(*people)).chance["log_loss"].value == pytest.approx(np.log(options))


@pytest.mark.parametrize("columns", [{}, {"options": "1|2|3|4|5|6|7"}])
def test_numbers_with_no_format_are_asked_about(columns):
    people = responses("1357", "2467", "1256", **columns)
    with pytest.raises(
        InputError, match=r"numbers from 1 to 7\. Is its format rating .*, number .* or choice"
    ):
        Dataset.from_frames(people)
    assert group_of(people.assign(format="choice")).format == "choice"


def test_two_numbers_or_a_few_listed_codes_are_choices():
    assert group_of(responses("0101", "0110")).format == "choice"
    assert group_of(responses("0123", "0113", options="0|1|2|3")).format == "choice"


def two_scales(rng):
    shares = rng.uniform(0.2, 0.8, 20)
    low, high = np.repeat([1, 0], 10), np.repeat([7, 100], 10)
    people = [(low + (high - low) * (shares + rng.normal(0, 0.15, 20)).clip(0, 1)).round() for _ in range(30)]
    return responses(*people, format="rating", minimum=low, maximum=high), predictions(
        perfect=shares, midpoint=(low + high) / 2
    )


def test_each_range_of_ratings_is_a_group():
    report = report_of(*two_scales(np.random.default_rng(0)))
    assert [group.title for group in report.groups] == ["All responses (0 to 100)", "All responses (1 to 7)"]
    assert [verdicts(group) for group in report.groups] == [[("perfect", True)] * 2] * 2
    assert set(report.scores_frame()["range"]) == {"0 to 100", "1 to 7"}


def test_two_ranges_that_nothing_tells_apart_are_refused():
    people, models = two_scales(np.random.default_rng(0))
    with pytest.raises(InputError, match=r"seems to hold ratings on two scales.* minimum and maximum"):
        report_of(people.drop(columns=["minimum", "maximum"]), models)


def test_a_slider_s_items_that_everyone_rates_near_0_are_no_second_scale():
    rng = np.random.default_rng(0)
    people = [np.r_[rng.poisson(1, 5), rng.integers(60, 101, 5)] for _ in range(10)]
    assert group_of(responses(*people, format="rating")).items == 10


def test_an_answer_past_the_stated_range_is_refused():
    with pytest.raises(InputError, match="row 2: the answer -99 lies past the minimum, 1"):
        report_of(responses([1, 2, -99], format="rating", minimum="1", maximum="7"))


def test_a_verdict_on_these_items_needs_no_more_items():
    rng = np.random.default_rng(0)
    means = np.array([15, 20, 30, 45, 55, 70, 80, 85.0])
    close, fair = means + rng.normal(0, 3, 8), means + np.array([0, 0, 0, 50, 0, 0, 0, 0])
    report = report_of(rated({"": means}, 60, rng), predictions(close=close, fair=fair))
    assert verdicts(report.groups[0]) == [("close", False), ("close", True)]
    assert report.findings()[0].startswith(
        "All responses. close is clearly closest to people on these 8 items. For new ones, these data cannot tell "
        "it from fair."
    )


def test_one_rater_to_an_item_makes_no_lead_sure_on_these_items():
    rng = np.random.default_rng(0)
    means = rng.normal(50, 15, ITEMS)
    people = table(
        [(f"p{n}", f"i{n:03}", mean + rng.normal(0, 10)) for n, mean in enumerate(means)],
        "participant item answer",
    )
    models = predictions(a=means + rng.normal(0, 3, ITEMS), b=means + rng.normal(0, 3, ITEMS))
    (lead,) = group_of(people.assign(format="rating"), models).ranking_on_these_items.leads.values()
    assert lead.method == "jackknife"
    assert lead.high - lead.low > 0.05


def with_correlation(r, means, rng):
    noise = rng.normal(size=len(means))
    noise -= np.polyval(np.polyfit(means, noise, 1), means)
    return r * (means - means.mean()) / means.std() + np.sqrt(1 - r**2) * noise / noise.std()


@pytest.mark.parametrize("r", [0.01, 0.2])
def test_a_correlation_that_luck_could_give_names_no_model_however_many_people_there_are(r):
    rng = np.random.default_rng(0)
    means = rng.normal(50, 15, 20)
    models = predictions(m=with_correlation(r, means, rng), worse=-means)
    report = report_of(rated({"": means}, 400, rng, noise=3), models)
    assert verdicts(report.groups[0]) == [(None, False)] * 2
    assert report.findings()[0].startswith("All responses. No model is closest to people")


@pytest.mark.parametrize("kind", ["rating", "number"])
def test_a_lone_model_predicts_people_or_does_not(kind):
    rng = np.random.default_rng(0)
    means = rng.normal(50, 15, 20)
    people = rated({"": means}, 30, rng, format=kind)
    good, poor = (report_of(people, predictions(m=own)).findings()[0] for own in (means, means[::-1]))
    assert "m predicts people on these 20 items and on new ones like them." in good
    assert "m does not predict people better than" in poor
    assert "closest" not in good + poor


def test_the_tally_allows_for_the_number_of_questions():
    """In each of four questions the two models tie, so every "clearly" is a false one."""
    rng, alone, in_tally = np.random.default_rng(0), 0, 0
    for _ in range(25):
        means = rng.normal(50, 15, 48)
        people = rated({"": means}, 8, rng).assign(
            question=lambda rows: rows["item"].str[1:].astype(int) // 12
        )
        report = report_of(
            people.astype(str), predictions(**{name: means + rng.normal(0, 8, 48) for name in "ab"})
        )
        p = sorted(group.ranking.p for group in report.groups if group.verdict.clear)
        alone += bool(p)
        in_tally += "for new items" in report.findings()[0]
        assert ("for new items" in report.findings()[0]) == bool(p and p[0] <= 0.05 / 4)
    assert in_tally < alone


def test_no_line_is_fitted_to_predictions_that_hardly_differ():
    people = responses([1, 4, 7], [2, 3, 7], [1, 5, 6], format="rating")
    group = group_of(people, predictions(m=[3, 3 + 3e-7, 6]))
    assert group.models["m"]["rescaled_rmse"].value is None
    assert "too few of its predictions differ" in group.models["m"]["rescaled_rmse"].reason
    assert max(own.gaps["m"] for own in group.item_answers) < 6


@settings(max_examples=30)
@given(st.lists(st.lists(st.integers(1, 7), min_size=6, max_size=6), min_size=2, max_size=3))
def test_no_interval_of_a_rating_leaves_the_scale(people):
    rows = responses(*people, format="rating", minimum="1", maximum="7", half="xxxyyy")
    group = group_of(rows, predictions(m=[1, 7, 7, 2, 1, 7])).model_dump()
    observers = [group, *group["factors"][0]["levels"]]
    means = [own["mean"] for each in observers for own in (each["humans"], each["models"]["m"])]
    ends = [end for mean in measures_in(means) for end in (mean["low"], mean["high"])]
    ends += [end for own in group["item_answers"] for pair in own["human_intervals"] for end in pair]
    assert 1 <= min(ends) <= max(ends) <= 7
    assert (group["models"]["m"]["rescaled_rmse"].get("high") or 0) <= 6


@pytest.mark.parametrize("with_positions", [True, False])
def test_a_factor_within_people_keeps_both_of_their_answers(with_positions):
    rng = np.random.default_rng(0)
    before = rng.normal(40, 10, 10)
    people = rated({"before": before, "after": before + 20}, 40, rng, factor="phase")
    people["participant"] = (people.index // 20).astype(str)
    if with_positions:
        people["position"] = (people.index % 20).astype(str)
    report = report_of(people, by_level("phase", m={"before": before, "after": before + 20}))
    assert (report.participation.responses, report.participation.repeats) == (400, 0)
    assert [breakdown.factor for breakdown in report.groups[0].factors] == ["phase"]
    assert report.groups[0].models["m"]["correlation"].value > 0.95


def test_columns_that_record_the_answer_are_named_and_split_nothing():
    rng = np.random.default_rng(0)
    people = responses(*chosen(rng.dirichlet(np.ones(4), 10), 30, rng))
    with_records = people.assign(
        pressed=people["answer"].str.upper(),
        hit=(people["answer"] == "a").astype(str),
        confidence=np.where(people["answer"] == "a", rng.integers(3, 6, 300), rng.integers(1, 4, 300)).astype(
            str
        ),
        latency=rng.integers(300, 3000, 300).astype(str),
        lab="ours",
    )
    report = report_of(with_records)
    assert report.groups == report_of(people).groups
    assert report.notes[0].startswith("These columns were not used: confidence, hit, latency and pressed.")


@pytest.mark.parametrize("kind", ["choice", "rating"])
def test_a_column_that_only_partly_follows_from_the_answers_splits_nothing(kind):
    rng = np.random.default_rng(0)
    if kind == "choice":
        people = responses(*chosen(rng.dirichlet(np.ones(2), 20), 30, rng))
        follows = (people["answer"] == "a") ^ (rng.random(600) < 0.2)
    else:
        people = rated({"": rng.normal(50, 10, 20)}, 30, rng)
        follows = people["answer"].astype(float) > 50
    side = rng.choice(["left", "right"], 600)
    group = group_of(
        people.assign(reward=follows.astype(str), side=side, button=(follows ^ (side == "left")).astype(str))
    )
    assert (group.split_by, group.humans) == ([], group_of(people).humans)
    assert "People's answers differ by reward, but that may follow from the answers" in " ".join(group.notes)


def test_a_mark_of_the_answer_splits_nothing_where_each_person_answers_once():
    rng = np.random.default_rng(0)
    people = responses(*chosen(rng.dirichlet(np.ones(2), 4), 30, rng))
    people = people.assign(participant=people.index.astype(str), hit=(people["answer"] == "a").astype(str))
    assert group_of(people).split_by == []


def test_a_factor_that_is_balanced_within_people_splits_the_items():
    rng = np.random.default_rng(0)
    people = rated({"": rng.normal(40, 10, 10)}, 20, rng)
    is_cued = (people.index // 10 + people.index) % 2 == 1
    cued = people.assign(
        cue=is_cued.astype(str), answer=(people["answer"].astype(float) + 30 * is_cued).astype(str)
    )
    assert group_of(cued).split_by == ["cue"]


def test_a_column_that_the_predictions_have_too_is_a_factor_whatever_it_looks_like():
    rng = np.random.default_rng(0)
    cue = rng.choice(["a", "b"], 200)
    people = responses(*cue.reshape(20, 10)).assign(advice_correct=cue)
    models = pd.concat(predictions(m=level * 10).assign(advice_correct=level) for level in "ab")
    group = group_of(people, models)
    assert (group.split_by, group.models["m"]["agreement"].value) == (["advice_correct"], 1)
    assert group.verdict.closest == "m"


def test_a_second_question_about_each_item_is_not_taken_for_a_condition():
    rng = np.random.default_rng(0)
    means = rng.uniform(10, 90, 20)
    people = rated({"rating": means, "confidence": 50 + abs(means - 50)}, 40, rng, factor="task")
    people = people.assign(
        participant=(people.index // 40).astype(str), position=(people.index % 40).astype(str)
    )
    with pytest.raises(InputError, match=r"several levels of task \(confidence and rating\).*--keep task="):
        report_of(people, predictions(m=means))


def test_a_misspelt_name_is_not_taken_for_an_abstention():
    rng = np.random.default_rng(0)
    means, models = effect_and_its_reverse(rng)
    people, predicted = rated(means, 10, rng), by_level(**models)
    with pytest.raises(
        InputError, match=r"predicts for the condition 'High', which responses lacks, and not for 'high'"
    ):
        report_of(people, predicted.replace({"condition": {"high": "High"}}))
    with pytest.raises(InputError, match=r"row 0: right predicts for the condition 'lwo'"):
        report_of(people, predicted.assign(condition=["lwo", *predicted["condition"][1:]]))
    notes = report_of(people.assign(condition=["Low", *people["condition"][1:]]), predicted).notes
    assert "No model predicts for the condition 'Low'. Check how it is spelt." in notes
    assert "'Low' and 'low' count as different conditions" in notes[0]
    report = report_of(people, predicted.replace({"item": {"i007": "I007"}}))
    assert "right predicts for the item 'I007', which responses lacks, and not for 'i007'" in " ".join(
        report.notes
    )


def test_means_on_two_scales_are_refused():
    means = [*np.linspace(1.5, 6.5, 10), *np.linspace(20, 90, 10)]
    with pytest.raises(InputError, match="seems to hold ratings on two scales"):
        report_of(table(list(enumerate(means)), "item mean"))


def test_a_likert_item_keeps_its_condition_and_an_abstainer_s_figure_says_what_it_is_of():
    rng = np.random.default_rng(0)
    base = rng.uniform(2, 4, 10)
    people = rated({"low": base, "high": base + 2}, 20, rng, noise=0.5, options="1|2|3|4|5|6|7")
    people["answer"] = people["answer"].astype(float).round().clip(1, 7).astype(int).astype(str)
    report = report_of(people, predictions(m=base[:6]))
    assert {own.condition for own in report.groups[0].item_answers} == {"condition: low", "condition: high"}
    assert "on the 6 items that it answered" in report.figure("1-all-responses-scatter").axes[0].get_title()


def test_a_wide_table_s_group_may_be_coded_as_numbers():
    rows = [f"{n % 2 + 1},{1 + 3 * (n % 2)},{2 + 3 * (n % 2)},{3 + 3 * (n % 2)}" for n in range(10)]
    people = read_responses(
        "\n".join(["group,a,b,c", *rows]).encode(), "w.csv", wide=list("abc"), format="rating"
    )
    assert group_of(people).split_by == ["group"]


QUALTRICS = """Status,Finished,ResponseId,DistributionChannel,Q1,Q2,Q3,told
Response Type,Finished,Response ID,Distribution Channel,One?,Two?,Three?,told
"{""ImportId"":""status""}","{""ImportId"":""finished""}","{""ImportId"":""_recordId""}",\
"{""ImportId"":""distributionChannel""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}",\
"{""ImportId"":""QID3""}","{""ImportId"":""told""}"
"""
LIKELY = ["Unlikely", "Somewhat likely", "Likely"]


def qualtrics(preview="Survey Preview,True,R_x{},preview", **options):
    rows = [
        f"IP Address,True,R_{n},anonymous,{','.join(LIKELY)},{'yes' if n % 2 else 'no'}" for n in range(19)
    ]
    rows += [f"{preview.format(n)},Likely,Likely,Unlikely,no" for n in range(2)]
    people = read_responses(
        (QUALTRICS + "\n".join(rows)).encode(), "q.csv", wide=["Q1", "Q2", "Q3"], **options
    )
    return report_of(people, read_predictions(b"model,item,answer\nm,Q1,0.1\nm,Q2,0.5\nm,Q3,0.9", "m.csv"))


@pytest.mark.parametrize(
    "preview", ["Survey Preview,True,R_x{},preview", "1,1,R_x{},", "Survey Test,True,R_x{},test"]
)
def test_qualtrics_previews_are_left_out_and_counted(preview):
    report = qualtrics(preview)
    assert report.participation.counted == 19
    assert "Qualtrics previews and test responses (2) were left out." in report.notes
    assert [breakdown.factor for breakdown in report.groups[0].factors] == ["told"]


def test_ratings_in_words_are_scored_once_their_order_is_given():
    assert "list them from low to high with --options" in " ".join(qualtrics(format="rating").findings())
    (group,) = qualtrics(format="rating", options=LIKELY).groups
    assert group.models["m"]["correlation"].value == pytest.approx(1)


def twins():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(4, 0.3), ITEMS)
    return responses(*chosen(truth, 40, rng, 0.2)), truth, rng.dirichlet(np.full(4, 0.3), ITEMS)


def test_a_label_makes_no_family():
    people, truth, other = twins()
    group = group_of(people, predictions(btom=as_dicts(truth), **{"btom-fitted": as_dicts(other)}))
    assert (group.ranking.family, list(group.ranking.leads)) == ([], ["btom-fitted"])


def test_a_model_need_not_beat_the_family_that_it_states():
    people, truth, other = twins()
    models = predictions(
        true=as_dicts(truth), twin=as_dicts(0.99 * truth + 0.01 * other), other=as_dicts(other)
    )
    assert not group_of(people, models).verdict.clear
    report = report_of(people, models.assign(family=np.where(models["model"] == "twin", "true", "")))
    assert report.groups[0].verdict.clear
    assert re.search(r"(true|twin), of one family with (true|twin), is closest", report.findings()[0])


def test_a_model_named_guessing_is_a_model_like_any_other():
    people, truth, other = twins()
    report = report_of(
        people, predictions(true=as_dicts(truth), Guessing=as_dicts(0.7 * truth + 0.3 * other))
    )
    leaderboard = text_of(report).split("Models, ranked by")[1].split("Calibration, as fitted")[0]
    assert leaderboard.count("Guessing") == 1
