"""Building a design through the editor's forms."""

import random

import pytest

from studies.admin.owned import admin_url
from studies.design.blank_study import BLOCK_KINDS, blank_study
from studies.design.drafts import UNDO_DEPTH
from studies.design.trial_order import draw_plan
from studies.document import Role
from studies.models import Content, Job
from studies.results.cohort import Cohort
from studies.results.report import report_to_download
from tests.studies.building import export, work
from tests.studies.by_hand import (
    CHECK,
    PAGES,
    TASK,
    answer,
    asks,
    block,
    choice,
    design_with,
    open_study,
)
from tests.studies.editing import Editor
from tests.studies.forms import submit
from tests.studies.taking import Taker


def test_every_kind_of_block_can_be_added_and_its_pages_open(editor):
    for name in BLOCK_KINDS:
        editor.save("add_block", start=name, title=name, key="")
    assert [own.role for own in editor.design.blocks[4:]] == [kind.role for kind in BLOCK_KINDS.values()]
    for index, own in enumerate(editor.design.blocks):
        assert editor.client.get(admin_url(editor.study, "block", index)).status_code == 200
        assert (
            not own.steps or editor.client.get(admin_url(editor.study, "step", index, 0)).status_code == 200
        )


def test_a_form_that_is_saved_untouched_changes_nothing(researcher, study):
    editor = Editor(researcher, study)
    for name in ("recursive thinking", "perspective taking"):
        editor.save("add_block", start=name)
    before = editor.design
    editor.save("basics")
    for index, own in enumerate(before.blocks):
        last = (index, len(own.steps) - 1)
        editor.save("edit_block", index)
        editor.save("edit_step", *last)
        for slot in range(len(own.steps[-1].questions)):
            editor.save("question", *last, slot)
        if own.role is Role.TASK:
            editor.save("redraw", *last)
    assert editor.design == before


@pytest.mark.parametrize(
    ("kind", "fields", "sent", "stored"),
    [
        ("choice", {"options": "Cat\n2 = Dog\n- none", "right": "dog"}, "2", "2"),
        ("multiple choice", {"options": "A\nB\nC", "right": "c | A"}, "C|A", "A|C"),
        ("Likert", {"right": "Agree"}, "4", "4"),
        ("number", {"whole": True, "right": "7.0"}, "07", "7"),
        ("text", {"right": "Paris"}, " paris", " paris"),
        ("angle", {"right": "350"}, "5", "5"),
    ],
)
def test_each_type_of_question_is_asked_stored_and_judged(researcher, owner, kind, fields, sent, stored):
    editor = Editor(researcher, blank_study("s", owner, "S"))
    editor.save("add_block", start="task")
    editor.save("add_step", 0)
    editor.save("add_question", 0, 0, start=kind, prompt="Which one?", **fields)
    editor.save("add_question", 0, 0, start="text", prompt="Which one?", required=False)
    editor.save("publish")
    assert Taker(editor.study).send(1, sent, "").json()["end"]["outcome"] == "complete"
    rows = export(editor.study, "responses")
    assert [(row["question"], row["answer"], row["correct"]) for row in rows] == [
        ("which_one", stored, "1"),
        ("which_one_2", "", ""),
    ]
    work()
    report_to_download(Cohort(editor.study))
    assert Job.objects.get(name="report").status == "done"


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("choice", {"options": "Only"}, "at least two options"),
        ("choice", {"options": "Same\nSame"}, "would read “Same”"),
        ("choice", {"options": "A\nB", "right": "C"}, "is not one of the options"),
        ("number", {"minimum": 5, "maximum": 1}, "minimum is above"),
        ("number", {"right": "many"}, "must be a number"),
        ("text", {"key": "side"}, "already has a question named side"),
        ("text", {"key": "a\x07b"}, "control character"),
    ],
)
def test_a_bad_question_is_refused_and_what_was_typed_stays(editor, kind, fields, cause):
    before = editor.design
    page = editor.post("add_question", 2, 0, start=kind, prompt="Typed with care", **fields).text
    assert cause in page
    assert "Typed with care" in page
    assert editor.design == before


def test_parts_are_moved_copied_deleted_and_brought_back(editor):
    before = editor.design
    editor.arrange("up", 2)
    editor.arrange("down", 1, 0)
    editor.arrange("copy", 1, 2)
    editor.arrange("delete", 1, 0, 0)
    steps = editor.design.blocks[1].steps
    assert [step.key for step in steps] == ["trial2", "trial1", "trial3", "trial3_2"]
    assert (steps[0].questions, steps[0].truths) == ((), {})
    editor.save("edit_step", 1, 1, block=0)
    assert [step.key for step in editor.design.blocks[0].steps] == ["consent", "trial1"]
    while last := editor.study.edits.first():
        editor.client.post(admin_url(editor.study, "undo", last.pk))
    assert editor.design == before


def test_a_page_that_is_out_of_date_changes_nothing(editor):
    url = admin_url(editor.study, "edit_step", 2, 0)
    stamp = editor.client.get(url).context["form"]["stamp"].value()
    editor.arrange("down", 2, 0)
    before = editor.design
    assert "changed or moved" in submit(editor.client, url, title="Lost?", stamp=stamp).text
    assert "changed or moved" in editor.arrange("delete", 2, 0, stamp=stamp).text
    assert editor.design == before


def test_old_drafts_do_not_pile_up(editor):
    for minutes in range(2, UNDO_DEPTH + 8):
        editor.save("basics", minutes=minutes)
    # The undo list, the draft, and the blank that the fixture replaced.
    assert Content.objects.count() == UNDO_DEPTH + 2


def test_a_condition_is_renamed_with_its_blocks_and_never_orphans_one(editor):
    editor.save("basics", conditions="Easy, hard")
    editor.save("edit_block", 2, condition="hard")
    editor.save("basics", conditions="Easy, Very Hard")
    assert editor.design.blocks[2].condition == "Very Hard"
    assert "belongs to Very Hard" in editor.post("basics", conditions="Easy").text


def test_only_the_declining_answer_of_its_own_question_ends_the_visit(editor):
    editor.save("add_question", 0, 0, start="choice", prompt="May we write again?", options="yes\nno")
    editor.save("publish")
    assert Taker(editor.study).send(1, "yes", "no").json()["end"] is None
    assert Taker(editor.study).send(1, "no", "yes").json()["end"]["outcome"] == "no_consent"


def test_shuffled_options_differ_between_people_hold_over_a_reload_and_are_exported(owner):
    study = open_study(owner, block(Role.TASK, asks("t", choice("pick", *"abcdefgh", shuffle=True))))

    def shown(taker):
        return [
            option["value"] for option in taker.look().json()["step"]["questions"][0]["format"]["options"]
        ]

    takers = [Taker(study) for _ in range(3)]
    orders = [shown(taker) for taker in takers]
    assert len(set(map(tuple, orders))) > 1
    assert orders == [shown(taker) for taker in takers]
    answer(takers[0], "a")
    assert export(study, "responses")[0]["option_order"] == str(orders[0]).replace("'", '"').replace(" ", "")


def test_a_preview_starts_at_any_block_in_any_condition(editor):
    editor.save("basics", conditions="a, b")
    url = editor.client.get(admin_url(editor.study, "preview"), {"block": 2, "condition": "b"}).url
    taker = Taker(editor.study, entry_pass=url.partition("#pass=")[2])
    assert (taker.visit.pool, taker.visit.condition, taker.look().json()["step"]["title"]) == (
        "preview",
        "b",
        "Trial1",
    )
    assert answer(taker, "left", "left", "left", "fine")["end"]["completion_code"] == "PREVIEW"


def test_an_attention_check_keeps_its_page_and_never_precedes_the_first_trial():
    task = block(Role.TASK, *PAGES.steps, *TASK.steps[:2])
    design = design_with(task, block(Role.ATTENTION, *PAGES.steps, *CHECK.steps))
    plans = {tuple(draw_plan(design, "all", random.Random(seed))) for seed in range(20)}
    assert plans == {((0, 0), (0, 1), (1, 0), (1, 1), (0, 2))}
