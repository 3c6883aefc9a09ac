"""Ratings and select-all answers as survey tools write them, and the means that they must give."""

import json

import numpy as np
import pandas as pd
import pytest

from models_engine.scoring import Dataset, read_predictions, read_responses, score


def scored(rows, predicted=None, **options):
    def as_file(table):
        return pd.DataFrame(table).to_csv(index=False).encode()

    predictions = predicted and read_predictions(as_file(predicted), "p.csv")
    dataset = Dataset.from_frames(read_responses(as_file(rows), "r.csv", **options), predictions)
    (group,) = score(dataset, resamples=100).groups
    return group


def one_item(*answers, **columns):
    return {"participant": range(len(answers)), "item": "i", "answer": answers, **columns}


@pytest.mark.parametrize(
    "answers",
    [
        ("A|B", "A", "B", "[]", "A"),
        ("A,B", "A", "B", "[]", "A"),
        [json.dumps({"Q0": list(ticked)}) for ticked in ("AB", "A", "B", "", "A")],
        [json.dumps({"Q0": {box: box in ticked for box in "AB"}}) for ticked in ("AB", "A", "B", "", "A")],
    ],
)
@pytest.mark.parametrize("options", ["", "A|B"])
def test_someone_who_ticks_nothing_counts_among_those_asked(answers, options):
    (item,) = scored(one_item(*answers, options=options), format="multiple").item_answers
    assert (item.options, item.humans) == (["A", "B"], [0.6, 0.4])


def test_a_comma_that_may_lie_within_an_option_is_pointed_out():
    group = scored(one_item("Yes, often", "Yes", "No"), format="multiple")
    assert "'Yes, often' is taken for one option" in " ".join(group.notes)


def test_published_shares_of_ticks_need_not_sum_to_one():
    cells = {"item": list("iijj"), "option": list("ABAB"), "mean": [0.9, 0.8, 0.1, 0.3]}
    predicted = {"model": "m", "item": cells["item"], "answer": cells["option"], "probability": cells["mean"]}
    group = scored(cells, predicted, format="multiple")
    assert (group.format, group.models["m"]["correlation"].value) == ("multiple", pytest.approx(1))


def test_a_model_that_knows_only_how_many_options_there_are_is_not_closest():
    rng, offered = np.random.default_rng(0), [list("ABCDE"[: 2 + item % 4]) for item in range(30)]
    rows = [
        {"participant": person, "item": item, "answer": rng.choice(options), "options": "|".join(options)}
        for person in range(20)
        for item, options in enumerate(offered)
    ]
    even = [
        {"model": "even", "item": item, "answer": option, "probability": 1 / len(options)}
        for item, options in enumerate(offered)
        for option in options
    ]
    group = scored(rows, even, format="weights")
    assert group.models["even"]["correlation"].low > 0
    assert (group.verdict.closest, group.verdict.clear) == (None, False)


@pytest.mark.parametrize(
    ("options", "mean"),
    [
        ("never|2|3|4|always", 7 / 3),
        ("1 - never|2|3|4|5 - always", 7 / 3),
        ("-2 (never)|-1|0|1|+2 (always)", -2 / 3),
        ("1 day|1 week|1 month", 5 / 3),
        ("1|2|3|4|don't know", 1),
    ],
)
def test_labelled_ends_are_points_and_a_word_after_the_numbers_is_not(options, mean):
    low, *_, high = options.split("|")
    group = scored(one_item(low, low, high, options=options), format="rating")
    assert group.humans["mean"].value == pytest.approx(mean)


def test_the_report_shows_how_it_numbered_words():
    rows = one_item("no", "yes", "unsure", options="no|yes|unsure")
    assert "no = 1, yes = 2, unsure = 3" in " ".join(scored(rows, format="rating").notes)
    assert scored(rows, format="rating", missing=["unsure"]).humans["mean"].value == 1.5


def test_qualtrics_timings_are_no_items():
    columns = {"ResponseId": "_recordId", "Q1": "QID1", "T_Page Submit": "QID2_PAGE_SUBMIT"}
    table = {name: [name, f'{{"ImportId":"{id_}"}}', "1", "2"] for name, id_ in columns.items()}
    assert [item.item for item in scored(table, wide=[], format="rating").item_answers] == ["q1"]
