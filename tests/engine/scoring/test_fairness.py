"""Data that could make the report say something false."""

import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.scoring import write_report
from tests.engine.scoring.building import dataset_from_text, group_of, predictions, report_of, responses

PEOPLE = ["aaaaaaab", "aaaaaaba", "aaaaaabb", "aaaaaaaa"]


def leaning(share):
    return {"a": share, "b": 1 - share}


def test_a_model_does_not_rise_by_skipping_the_items_that_it_would_miss():
    people = responses(*["ab" * 8] * 7, "ba" * 8)
    right = [leaning(0.9), leaning(0.1)] * 8
    group = group_of(people, predictions(thorough=[*right[:15], leaning(0.9)], choosy=[*right[:8], *"." * 8]))
    assert group.models["choosy"]["log_loss"].value < group.models["thorough"]["log_loss"].value
    assert [(own.model, own.rank) for own in group.standings] == [("thorough", 1), ("choosy", 2)]


def test_a_model_of_single_answers_is_not_hidden_behind_a_vague_one():
    models = predictions(sure="ab" * 8, vague=[leaning(0.6), leaning(0.4), leaning(0.4), leaning(0.4)] * 4)
    slips = np.random.default_rng(0).random((30, 16)) < 0.25
    group = group_of(responses(*np.where(slips, list("ba" * 8), list("ab" * 8))), models)
    assert group.models["vague"]["log_loss"].value < group.models["sure"]["log_loss"].value
    assert group.verdict.closest == "sure"


def test_a_model_of_single_answers_that_agrees_most_is_pointed_out():
    people = responses(
        *["aa" * n + "abab" + "aa" * (3 - n) for n in range(4)] * 4,
        *["ab" * 3 + "aa" * 2, "aa" * 2 + "ab" * 3] * 4,
    )
    (finding,) = report_of(
        people, predictions(sure="aa" * 5, graded=[leaning(0.99), leaning(0.49)] * 5)
    ).findings()
    assert "graded is closest" in finding
    assert "sure agrees with people more often" in finding


def test_a_model_that_shares_no_item_is_named():
    models = predictions(good="aaaaaaaa", lost="........a")
    assert "lost is not scored" in report_of(responses(*PEOPLE), models).findings()[0]


@pytest.mark.parametrize(
    ("truth", "note"),
    [
        ("11111122", "No truth, such as '1'"),
        (["a"] * 4 + ["NA"] * 4, "'NA' counts as a truth"),
        ("aaaaaaac", ""),
    ],
)
def test_truths_that_nobody_could_give_get_a_note(truth, note):
    notes = group_of(responses(*PEOPLE, truth=truth)).notes
    assert [note in found for found in notes] == [True] * bool(note)


def test_finished_must_be_the_same_in_all_of_a_person_s_rows():
    with pytest.raises(InputError, match="'p000' is finished in other rows"):
        report_of(responses(*PEOPLE, finished="00000001"))


def test_single_excluded_rows_are_counted():
    report = report_of(responses(*PEOPLE, excluded="10000000"))
    assert (report.participation.responses, report.participation.excluded) == (28, 0)
    assert "Rows marked excluded (4)" in report.notes[0]


@pytest.mark.parametrize(
    ("model", "columns", "cause"),
    [("m", {"truht": "gt"}, "Did you mean 'truth'"), ("Humans", None, "row 2: the report keeps the name")],
)
def test_a_misleading_name_is_refused(model, columns, cause):
    with pytest.raises(InputError, match=cause):
        dataset_from_text("participant,item,answer,gt\np,i,a,a", f"model,item,answer\n{model},i,a", columns)


def test_a_report_replaces_the_figures_of_the_last_but_no_other_file(tmp_path):
    write_report(report_of(responses("a", "b"), predictions(m="a")), tmp_path)
    (tmp_path / "figures" / "mine.svg").touch()
    assert len(list((tmp_path / "figures").iterdir())) > 1
    write_report(report_of(responses("a", finished="0")), tmp_path)
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.svg"]
