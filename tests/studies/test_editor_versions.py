"""Editing a study that is live, and copying one."""

from django.urls import reverse

from studies.admin.owned import admin_url
from studies.design.drafts import draft_of
from studies.models import Study
from studies.results.cohort import Cohort
from studies.results.report import report_to_download
from tests.studies.building import export, work
from tests.studies.by_hand import (
    SURVEY,
    TASK,
    answer,
    open_study,
)
from tests.studies.editing import Editor
from tests.studies.forms import picture, submit
from tests.studies.taking import Taker, enter


def test_editing_a_live_study_pools_what_is_unchanged_and_a_corrected_truth_applies_to_all(researcher, owner):
    editor = Editor(researcher, open_study(owner, TASK))
    early = Taker(editor.study)
    editor.save("question", 0, 0, 0, prompt="Reworded?")
    editor.save("question", 0, 1, 0, right="right")
    assert "2 are unchanged" in researcher.get(admin_url(editor.study, "publish")).text
    editor.save("publish")
    assert early.look().json()["step"]["questions"][0]["prompt"] == "side?"
    for taker in (early, Taker(editor.study)):
        answer(taker, "left", "left", "left")
    rows = export(editor.study, "responses")
    assert [row["correct"] for row in rows] == list("101101")
    work()
    editor.study.refresh_from_db()
    (group,) = report_to_download(Cohort(editor.study)).to_json()["groups"]
    assert (group["participants"], group["items"]) == (2, 4)


def test_a_copy_has_the_design_and_pictures_but_no_codes(editor):
    editor.save("edit_step", 1, 0, picture=picture())
    Study.objects.update(base_pay=3, recruiting_document={"exits": {"complete": {"code": "SECRET"}}})
    submit(
        editor.client,
        reverse("admin:studies_study_add") + "?from=a copy",
        slug="twin",
        original=editor.study.pk,
    )
    twin = Study.objects.get(slug="twin")
    assert (draft_of(twin), twin.base_pay, twin.pictures.count(), twin.recruiting.exits) == (
        editor.design,
        3,
        1,
        {},
    )


def test_a_new_version_leaves_a_closed_study_closed_and_a_renamed_block_pooled(researcher, owner):
    editor = Editor(researcher, open_study(owner, TASK, SURVEY, quotas={"all": 1}))
    answer(Taker(editor.study), "left", "left", "left", "Liked it")
    researcher.post(admin_url(editor.study, "intake", "closed"))
    editor.save("edit_block", 0, key="renamed")
    editor.save("question", 1, 0, 0, prompt="What did you hate?")
    editor.save("basics", conditions="main")
    editor.save("publish")
    assert enter(editor.study).json()["code"] == "not_open"
    editor.save("publish", open_it=True)
    answer(Taker(editor.study), "left", "left", "left", "The noise")
    assert enter(editor.study).json()["code"] == "study_full"
    assert {row["block"] for row in export(editor.study, "responses")} == {"renamed", "survey"}
    rows = [
        (row["comment"], row["comment.v2"], row["renamed.trial1.side"])
        for row in export(editor.study, "wide")
    ]
    assert rows == [("Liked it", "", "left"), ("", "The noise", "left")]
