import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models_engine.questions import Number, Question, Text
from studies.admin.owned import admin_url
from studies.document import Role, Step
from studies.participation.quality import set_excluded
from studies.results.table import Table, as_csv
from tests.studies.building import design_of, export, published, work
from tests.studies.taking import Taker, finishers


@pytest.fixture
def survey(owner):
    questions = (
        Question(key="comment", prompt="Anything else?", format=Text()),
        Question(key="mood", prompt="How much?", format=Number(minimum=-5, maximum=5)),
    )
    return published(design_of(Step(key="a", title="A", questions=questions), role=Role.SURVEY), owner)


@pytest.mark.parametrize("typed", ["=1+1", "+a", "-2+3", "@SUM(A1)", "\t=1"])
def test_typed_text_cannot_run_as_a_formula_and_numbers_stay_numbers(survey, typed):
    Taker(survey).send(1, typed, "-2.5")
    assert [row["answer"] for row in export(survey, "responses")] == [f"'{typed}", "-2.5"]
    assert export(survey, "participants")[0]["comment"] == f"'{typed}"


def test_the_excel_variant_marks_its_encoding_and_is_otherwise_the_same(researcher, survey):
    Taker(survey).send(1, 'Zoë, "déjà"\nvu', "1")
    url = admin_url(survey, "export", "responses")
    plain, excel = researcher.get(url).getvalue(), researcher.get(url + "?excel").getvalue()
    assert excel == b"\xef\xbb\xbf" + plain
    assert next(csv.DictReader(io.StringIO(plain.decode(), newline="")))["answer"] == 'Zoë, "déjà"\nvu'


@given(
    st.lists(
        st.tuples(*[st.text(st.characters(codec="utf-8", exclude_characters="\0")).map("a".__add__)] * 2)
    )
)
def test_any_text_comes_back_from_the_csv(rows):
    text = b"".join(as_csv(Table(("x", "y"), rows))).decode()
    assert list(map(tuple, csv.reader(io.StringIO(text, newline="")))) == [("x", "y"), *rows]


def test_unfinished_and_excluded_visits_keep_their_answers_and_are_marked(study, owner):
    kept, dropped = finishers(study, 2)
    set_excluded(dropped.visit, True, by=owner, reason="Too fast")
    leaver = Taker(study)
    leaver.go_to_trial()

    rows = export(study, "responses")
    for taker, marks in ((kept, ("1", "0")), (dropped, ("1", "1")), (leaver, ("0", "0"))):
        own = [row for row in rows if row["participant"] == taker.visit.pseudonym]
        assert [row["answer"] for row in own] == [value for step in taker.given.values() for value in step]
        assert {(row["finished"], row["excluded"]) for row in own} == {marks}
    (event,) = export(study, "events")
    assert (event["event"], event["detail"], event["by"]) == ("excluded", "Too fast", "owner")


def test_a_participant_s_row_sums_their_responses(study):
    (taker,) = finishers(study, 1)
    task = [row for row in export(study, "responses") if row["role"] == "task"]
    (row,) = export(study, "participants")
    assert all(answer["correct"] == str(int(answer["answer"] == answer["truth"])) for answer in task)
    assert int(row["task_correct"]) == sum(answer["answer"] == answer["truth"] for answer in task)
    assert (row["task_answers"], row["median_rt_ms"], row["age"]) == ("12", "900", "34")
    assert row["completion_code"] == taker.visit.completion_code


def test_no_export_holds_a_visit_s_token(study):
    (taker,) = finishers(study, 1)
    work()
    for table in ("responses", "participants", "predictions", "items", "scores"):
        rows = export(study, table)
        assert rows
        assert taker.token not in str(rows)


@pytest.mark.parametrize(("table", "cause"), [("predictions", "still running"), ("scores", "not up to date")])
def test_a_table_that_is_not_complete_yet_is_refused(researcher, study, table, cause):
    finishers(study, 1)
    assert cause in researcher.get(admin_url(study, "export", table), follow=True).text
