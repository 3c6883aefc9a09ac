"""What is checked and estimated before publishing."""

import io
from decimal import Decimal

import pytest

from models_engine.errors import InputError
from models_engine.scoring.inputs.dataset import MAX_GROUPS
from studies.admin.owned import admin_url
from studies.design.archive import import_study, packed
from studies.design.checklist import checklist
from studies.design.publishing import publish
from studies.document import Block, Role
from studies.models import Study
from tests.studies.building import export, published, set_draft, unwatched
from tests.studies.by_hand import (
    PAGES,
    QUIZ,
    TASK,
    answer,
    asks,
    block,
    choice,
    design_with,
)
from tests.studies.taking import Taker


@pytest.mark.parametrize(
    ("blocks", "fault"),
    [
        ((), "Condition all has no block"),
        ((Block(key="b", title="B", role=Role.TASK),), "“B” has no steps"),
        ((block(Role.QUIZ, asks("q", choice("pet", "a", "b"))),), "nobody can fail it"),
        ((block(Role.CONSENT, asks("c", choice("ok", "yes", "no"))),), "no way to decline"),
        ((block(Role.TASK, *TASK.steps[:1] * 2),), "repeats"),
        (
            (block(Role.PAGES, PAGES.steps[0].model_copy(update={"text": f"![](picture:{'0' * 16})"})),),
            "does not have",
        ),
    ],
)
def test_the_checklist_names_a_fault_and_publishing_waits_for_it(editor, blocks, fault):
    set_draft(editor.study, design_with(*blocks))
    assert fault in editor.client.get(admin_url(editor.study, "publish")).text
    assert "cannot be published yet" in editor.post("publish").text
    assert Study.objects.get().live is None


def test_the_checklist_estimates_time_and_pay(editor):
    reading = block(Role.PAGES, PAGES.steps[0].model_copy(update={"text": "word " * 2200}))
    editor.study.base_pay, editor.study.bonus_cap, editor.study.quotas = Decimal(2), Decimal(1), {"all": 10}
    found = checklist(editor.study, design_with(QUIZ, reading))
    # Ten minutes of reading, and a few seconds for the rest.
    assert (found.minutes, str(found.hourly_pay), found.most_cost) == (11, "10.91", 30)
    assert {"There is no consent block.", "The quiz has no instructions before it."} < set(found.advice)


def test_a_task_that_the_report_could_not_take_is_not_published(editor):
    steps = (asks(f"s{n}", choice(f"q{n}", "a", "b")) for n in range(MAX_GROUPS + 1))
    set_draft(editor.study, design_with(block(Role.TASK, *steps)))
    assert f"the report takes {MAX_GROUPS}" in editor.post("publish").text


def test_consent_covers_its_whole_block_and_cannot_be_skipped(editor):
    editor.save("add_step", 0, title="Information", text="We record your answers.")
    editor.arrange("up", 0, 1)
    editor.save("question", 0, 1, 0, required=False)
    assert "must be a single choice, and required" in editor.post("publish").text
    editor.save("question", 0, 1, 0, required=True)
    editor.save("publish")
    taker = Taker(editor.study)
    answer(taker, "")
    assert taker.visit.consented_at is None
    answer(taker, "yes")
    (row,) = (
        row
        for row in export(editor.study, "codebook")
        if row["table"] == "wide" and "consent_v" in row["column"]
    )
    assert row["values"].startswith(f"{taker.visit.consent_version} = Information\nWe record your answers.")


WALK = {"grid": "B.G\n.S#\nO.P", "moves": "UL", "reveal": False}
SPOILT = "the walk that stops at move 0 comes after one that runs to move 1"


def test_the_checklist_notices_a_truth_that_is_not_the_walk_s(editor):
    editor.save("draw", 2, cut=1, **WALK)
    editor.save("question", 2, 3, 1, right="green")
    advice = " ".join(checklist(editor.study, editor.design).advice)
    assert "for goal in “Watch and predict” (grid_1) is not what the agent does" in advice


def test_an_edit_that_puts_a_walk_s_cuts_out_of_order_cannot_be_published(editor):
    for cut in (1, 0):
        editor.save("draw", 2, cut=cut, **WALK)
    editor.save("edit_step", 1, 0, title="Another edit")
    assert SPOILT in editor.post("publish").context["form"].non_field_errors()[0]
    editor.arrange("up", 2, 4)
    assert not checklist(editor.study, editor.design).faults
    editor.save("edit_block", 2, shuffle=True)
    assert "is shuffled, but its walks must stay in time order" in editor.post("publish").text


def test_the_cuts_of_one_walk_are_one_cluster(editor):
    for cut in (0, 1):
        editor.save("draw", 2, cut=cut, **WALK | {"reveal": False})
    stored = published(editor.design, editor.study.owner)
    goals = [row for row in export(stored, "items") if row["question"] == "goal"]
    assert [row["cluster_unit"] for row in goals] == ["walk", "walk"]
    assert goals[0]["parent_cluster"] == goals[1]["parent_cluster"] != ""


def test_a_design_that_came_with_cuts_out_of_order_cannot_be_published(editor):
    for cut in (1, 0):
        editor.save("draw", 2, cut=cut, **WALK)
    editor.study.refresh_from_db()
    copy = import_study(
        io.BytesIO(b"".join(packed(editor.study))), "a.zip", "s", editor.study.owner, unwatched
    )
    with pytest.raises(InputError, match=SPOILT):
        publish(copy)


def test_a_reveal_that_gives_a_later_cut_away_is_named_as_the_cause(editor):
    editor.save("draw", 2, **WALK | {"cut": 0, "reveal": True})
    editor.save("draw", 2, **WALK | {"cut": 0, "reveal": False})
    assert "Do not show the rest after the earlier answer" in editor.post("publish").text
