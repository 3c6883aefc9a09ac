"""Data too thin or too uniform for a measure get a reason, never a NaN, a crash or a false certainty."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models_engine.scoring import Report, report_body
from models_engine.scoring.scales import SCALES
from tests.engine.scoring.building import group_of, measures_in, predictions, report_of, responses

TEN = "aabbaabbab"
CASES = {
    "one participant": (responses(TEN, truth="a" * 10), predictions(m=TEN, n="a" * 10)),
    "one item": (responses("a", "b", "a", truth="a"), predictions(m="a")),
    "one response": (responses("a", truth="a"), predictions(m="a")),
    "unanimous": (responses(*["a" * 10] * 4, truth="a" * 10), predictions(m="a" * 10, n="a" * 10)),
    "all wrong": (responses(*["b" * 10] * 4, truth="a" * 10), predictions(m="b" * 10)),
    "no truth": (responses(TEN, TEN[::-1], kind="xy" * 5), predictions(m=TEN)),
    "some truths": (responses(TEN, TEN[::-1], truth=["a", ""] * 5, kind="xy" * 5), predictions(m=TEN)),
    "abstaining": (responses(TEN, TEN[::-1], truth=TEN), predictions(m=[""] * 10, n=TEN)),
    "all abstain": (responses(TEN, TEN[::-1], truth=TEN), predictions(m=[""] * 10)),
    "disjoint models": (responses(TEN, TEN[::-1], kind="xxxxxyyyyy"), predictions(m="aabba", n=".....abbab")),
    "disjoint people": (responses("ab..", "..ab", truth="aaaa"), predictions(m="abab")),
    "no model": (responses(TEN, TEN[::-1], truth=TEN), predictions()),
    "nobody finished": (responses(TEN, finished="0"), predictions(m=TEN)),
    "no answers": (responses([""] * 3), predictions(m="aaa")),
    "free text": (responses(TEN, format="text"), predictions(m=TEN)),
    "one number": (responses([5], truth=[5], format="number"), predictions(m=[5])),
    "equal numbers": (responses(*[[5] * 10] * 3, format="number"), predictions(m=[5] * 10, n=[""] * 10)),
    "one rating": (responses([5], format="rating"), predictions(m=[5])),
    "equal ratings": (responses(*[[5] * 10] * 3, format="rating"), predictions(m=range(10), n=[1] * 10)),
    "opposed raters": (responses([1, 2, 3, 5], [3, 2, 1, 0], format="rating"), predictions(m=[1, 2, 3, 4])),
    "one weight": (responses(["a=1"], format="weights"), predictions(m="a")),
    "no weight": (responses(["a=0|b=0"] * 3, format="weights"), predictions(m="aba")),
    "all ticked": (responses(*[["a|b"] * 6] * 2, format="multiple"), predictions(m="ababab")),
    "opposite angles": (responses([0], [180], [0], truth=[90], format="angle"), predictions(m=[270])),
}


def assert_sound(report):
    document = json.loads(json.dumps(report.to_json(), allow_nan=False))
    for measure in measures_in(document):
        if measure["value"] is None or measure["low"] is None:
            assert measure["reason"]
        else:
            assert measure["low"] <= measure["value"] <= measure["high"]
            assert measure["low"] < measure["high"] or measure["method"] in ("exact", "luck")
    assert Report.from_json(document) == report
    assert not re.search(r"\b(nan|inf|None)\b", report_body(report, figure_url=lambda name, kind: name))


@pytest.mark.parametrize("case", CASES)
def test_every_figure_has_an_interval_or_a_reason(case):
    report = report_of(*CASES[case])
    assert_sound(report)
    assert report.findings()
    assert set(report.scores_frame()["observer"]) <= {"humans", *report.models}
    for name in report.figure_names():
        assert report.figure(name).axes


@pytest.mark.parametrize(
    ("case", "observer", "key", "reason"),
    [
        ("one participant", "humans", "ceiling_upper", "no item has answers from two participants"),
        ("one participant", "humans", "top_decile_accuracy", "more than one participant"),
        ("one item", "humans", "alpha", "too few items"),
        ("unanimous", "humans", "alpha", "every answer is the same"),
        ("unanimous", "humans", "error_consistency", "always right, or always wrong"),
        ("unanimous", "m", "log_loss", "only one answer ever occurs"),
        ("all wrong", "m", "error_consistency", "always right, or always wrong"),
        ("no truth", "humans", "accuracy", "no item has a truth"),
        ("no truth", "m", "error_consistency", "no item has a truth"),
        ("abstaining", "m", "agreement", "answered none"),
        ("disjoint people", "humans", "ceiling_lower", "no item has answers from two participants"),
    ],
)
def test_the_reason_is_stated(case, observer, key, reason):
    group = group_of(*CASES[case])
    measure = (group.models | {"humans": group.humans})[observer][key]
    assert measure.value is None
    assert reason in measure.reason


def test_four_unanimous_people_are_no_proof_of_perfection():
    group = group_of(*CASES["unanimous"])
    assert group.humans["accuracy"].low == pytest.approx(0.025 ** (1 / 4))
    assert group.standings[0].equivalence.verdict == "undecided"


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("one participant", "says nothing of people in general"),
        ("one item", "says nothing of other items"),
        ("all abstain", "No model answered"),
        ("nobody finished", "(1 unfinished, 0 excluded)"),
        ("free text", "its answers are free text"),
        ("disjoint models", "m predicted 10 and n predicted 10; an abstention ranks as a guess"),
    ],
)
def test_the_findings_say_what_is_lacking(case, words):
    assert words in " ".join(report_of(*CASES[case]).findings())


@st.composite
def studies(draw):
    items = draw(st.sampled_from([1, 3, 6, 11]))
    row = st.text("123.", min_size=items, max_size=items)
    first = "1" + draw(row)[1:]
    people = responses(
        first,
        *draw(st.lists(row, max_size=4)),
        truth=[cell.strip(".") for cell in draw(row)],
        kind=list(draw(row)),
        format=[draw(st.sampled_from(["choice", "choice", *SCALES]))] * items,
    )
    return people, predictions(m="2" + draw(row)[1:], n=draw(row))


@settings(max_examples=50)
@given(studies())
def test_any_small_study_is_sound(study):
    assert_sound(report_of(*study, resamples=100))


@settings(max_examples=8)
@given(studies())
def test_the_order_of_rows_changes_nothing(study):
    shuffled = [table.sample(frac=1, random_state=0) for table in study]
    assert report_of(*shuffled, resamples=100) == report_of(*study, resamples=100)
