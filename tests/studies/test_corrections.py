"""What was loaded is what is used: a folder's earlier answers and predictions have versions of their own."""

import shutil

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from models_engine.errors import InputError
from studies.admin.owned import admin_url
from studies.design.checklist import checklist
from studies.design.drafts import change_draft, draft_of
from studies.design.parts import changed, with_part
from studies.design.publishing import publish
from studies.importing.imported_answers import upload_answers
from studies.modelling.uploaded_predictions import upload_predictions
from studies.models import Pool, Run
from studies.participation.quality import set_excluded
from tests.studies.building import export, work
from tests.studies.editing import Editor
from tests.studies.folders import INPUTS, imported, item_ids, loaded, loaded_again, opened_study, png, written
from tests.studies.forms import kept_in, submit_and_wait
from tests.studies.test_folder import zipped

FIRST, SECOND = INPUTS / "reload/first", INPUTS / "reload/second"


def predicted(study):
    work()
    rows = [row for row in export(study, "predictions", imported=True) if row["model"] != "chance"]
    return {(row["model"], row["answer"]) for row in rows if float(row["probability"])}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIRST, tmp_path / "lab")


@pytest.fixture
def study(owner, folder):
    return opened_study(owner, folder)


def test_corrected_tables_take_effect_although_the_design_is_as_it_was(study, researcher):
    assert imported(study, "answer") == [("p1", "drawer"), ("p2", "drawer")]
    assert "come into use" not in researcher.get(admin_url(study)).text
    assert loaded_again(study, SECOND) == [
        "The earlier answers differ from the last load: changed 1, removed 1, people removed 1.",
        "The predictions differ from the last load: changed 1.",
    ]
    overview = researcher.get(admin_url(study)).text
    assert overview.count("come into use when you publish") == 2
    assert "Check and publish" in overview

    assert publish(study).number == 1
    assert (imported(study, "answer"), predicted(study)) == ([("p1", "bag")], {("mine", "bag")})
    assert "These are version 2 of the imported answers." in study.imported["notes"]
    assert Run.objects.get(model="").parameters == {"file": "predictions.csv, version 2"}
    assert "come into use" not in researcher.get(admin_url(study)).text
    assert loaded_again(study, SECOND) == [
        "The earlier answers are as they were.",
        "The predictions are as they were.",
    ]


def test_a_table_that_is_added_later_arrives_and_a_new_source_relabels_it(owner, tmp_path):
    study = opened_study(owner, written(tmp_path, {"trials.csv": (FIRST / "trials.csv").read_bytes()}))
    assert loaded_again(study, FIRST) == [
        "The folder now has earlier answers.",
        "The folder now has predictions.",
    ]
    publish(study)
    assert (len(imported(study)), predicted(study)) == (2, {("mine", "drawer")})
    assert (
        loaded_again(study, FIRST, source="Pilot")[-1]
        == "The source of the earlier answers is now Pilot, and was lab."
    )
    publish(study)
    assert imported(study, "source") == [("p1", "Pilot"), ("p2", "Pilot")]


def test_a_model_that_the_table_no_longer_has_goes(study, folder):
    loaded_again(study, written(folder, {"predictions.csv": "model,item,answer\nother,keys/look,bag\n"}))
    publish(study)
    assert predicted(study) == {("other", "bag")}


def test_a_folder_without_its_tables_takes_nothing_away_and_says_so(study, folder):
    for name in ("responses.csv", "predictions.csv"):
        (folder / name).unlink()
    assert (
        loaded_again(study, folder)[0] == "The folder has no earlier answers now. Any that are in use stay."
    )
    publish(study)
    assert (len(imported(study)), predicted(study)) == (2, {("mine", "drawer")})


def test_an_exclusion_outlasts_a_correction(study, folder, owner):
    set_excluded(
        study.visits.get(pool=Pool.IMPORTED, identity__platform_id="p2"), True, by=owner, reason="Too fast"
    )
    loaded_again(
        study,
        written(folder, {"responses.csv": "participant,item,answer\np1,keys/look,bag\np2,keys/look,bag\n"}),
    )
    publish(study)
    assert imported(study, "answer", "excluded") == [("p1", "bag", "0"), ("p2", "bag", "1")]
    assert [row["detail"] for row in export(study, "events", imported=True)] == ["Too fast"]


def test_answers_that_were_imported_by_hand_stay_until_the_folders_change(study, folder):
    upload_answers(study, b"participant,item,answer\nq1,keys/look,bag\n", "r.csv", "By hand")
    loaded_again(study, folder)
    publish(study)
    assert imported(study) == [("q1",)]
    loaded_again(study, SECOND)
    publish(study)
    assert imported(study) == [("p1",)]


def reworded(folder):
    return written(
        folder, {"trials.csv": (FIRST / "trials.csv").read_text().replace("will she", "should she")}
    )


def test_a_reworded_prompt_takes_over_no_answers_unasked(study, folder):
    draft = study.draft_id
    with pytest.raises(
        InputError,
        match=r"its earlier answers and predictions have not\. In keys/look, the prompt was “Where will she look",
    ):
        loaded_again(study, reworded(folder))
    assert study.draft_id == draft


def test_nor_does_a_replaced_picture_even_before_the_study_is_published(owner, folder):
    files = {
        "trials.csv": "trial,stimulus,question,prompt,options\nkeys,a.png,look,Where?,drawer|bag\n",
        "a.png": png(),
    }
    study = loaded(owner, written(folder, files))
    with pytest.raises(InputError, match="In keys/look, it is the stimulus or its cut"):
        loaded_again(study, written(folder, {"a.png": png("blue")}))


def test_nor_does_it_after_a_load_without_the_tables(study, folder, tmp_path):
    loaded_again(
        study, written(tmp_path / "bare", {"trials.csv": (reworded(folder) / "trials.csv").read_bytes()})
    )
    with pytest.raises(InputError, match="has changed"):
        loaded_again(study, folder)


def test_new_answers_to_a_changed_trial_need_no_decision(study, folder):
    shutil.copytree(SECOND, folder, dirs_exist_ok=True)
    loaded_again(study, reworded(folder))
    publish(study)
    assert imported(study, "answer", "item") == [("p1", "bag", item_ids(study.live.design)["keys/look"])]


def test_old_answers_that_are_kept_are_named_in_the_report(study, folder):
    loaded_again(study, reworded(folder), old_answers="keep")
    loaded_again(study, folder)
    publish(study)
    assert (len(imported(study)), predicted(study)) == (2, {("mine", "drawer")})
    assert any("another stimulus or wording, and are counted" in note for note in study.imported["notes"])


def test_old_answers_that_are_left_out_stay_out_until_they_are_replaced_or_asked_back(owner, folder):
    trials = (FIRST / "trials.csv").read_text() + "hat,A hat.,look,Where is it?,drawer|bag\n"
    answers = (FIRST / "responses.csv").read_text() + "p1,hat/look,bag\n"
    study = opened_study(owner, written(folder, {"trials.csv": trials, "responses.csv": answers}))
    loaded_again(
        study, written(folder, {"trials.csv": trials.replace("keys.", "ring.")}), old_answers="leave-out"
    )
    assert "The earlier answers for keys/look are still left out." in loaded_again(study, folder)
    publish(study)
    assert (imported(study, "item_name"), predicted(study)) == ([("p1", "hat/look")], set())
    loaded_again(study, folder, old_answers="keep")
    publish(study)
    assert len(imported(study)) == 3


def test_the_checklist_says_that_an_edit_leaves_earlier_answers_out(study):
    place = next((n, 0) for n, block in enumerate(draft_of(study).blocks) if block.role == "task")
    change_draft(
        study, "Edit", lambda design: with_part(design, place, lambda step: changed(step, text="Bob."))
    )
    study.refresh_from_db()
    assert (
        "to which there are earlier answers (2). Publishing leaves"
        in checklist(study, draft_of(study)).changes
    )


def test_the_command_names_its_flag_where_it_cannot_ask(study, folder):
    command = ["study", "new", "s", "--preset", "folder", "--files", reworded(folder)]
    with pytest.raises(InputError, match=r"Nothing was loaded.*--old-answers keep"):
        call_command(*command)
    call_command(*command, "--old-answers", "keep")
    study.refresh_from_db()
    assert study.has_unpublished_draft


def test_the_admin_asks_and_has_no_answer_ready(study, folder, researcher):
    url, files = (
        admin_url(study, "load_folder"),
        {path.name: path.read_bytes() for path in reworded(folder).iterdir()},
    )
    preview = submit_and_wait(researcher, url, folder=SimpleUploadedFile("lab.zip", zipped(files).read()))
    assert preview.text.count('type="radio"') == 2
    unanswered = submit_and_wait(
        researcher, url, seen=preview.context["form"]["seen"].value(), kept=kept_in(preview)
    )
    assert "Choose one." in unanswered.text
    reply = submit_and_wait(
        researcher,
        url,
        seen=preview.context["form"]["seen"].value(),
        kept=kept_in(unanswered),
        old_answers="keep",
    )
    assert reply.status_code == 302
    work()
    study.refresh_from_db()
    assert set(study.recipe["parameters"]["outdated"]["responses"].values()) == {"keep"}


def table(*rows):
    return "trial,condition,text,name,prompt,options\n" + "".join(f"{row},q,Which?,a|b\n" for row in rows)


TWO_TRIALS = "participant,item,answer\np1,t1/q,a\np1,t2/q,b\np2,t1/q,a\np2,t2/q,b\n"
THREE_CONDITIONS = "participant,condition,item,answer\np1,A,t1/q,a\np2,B,t1/q,b\np3,C,t1/q,b\n"
SHARED = ("t1,A,x", "t1,B,x", "t1,C,x")


@pytest.mark.parametrize(
    ("before", "after", "answers"),
    [
        (("t1,,x", "t2,,y"), ("t1,,y", "t2,,x"), TWO_TRIALS),
        (("t1,,x", "t2,,y"), ("t1,,new", "t2,,x", "t3,,y"), TWO_TRIALS),
        (SHARED, ("t1,A,x", "t1,B,other", "t1,C,x"), THREE_CONDITIONS),
    ],
)
def test_a_name_that_now_means_another_of_the_items_is_asked_about_too(
    owner, tmp_path, before, after, answers
):
    study = opened_study(owner, written(tmp_path, {"trials.csv": table(*before), "responses.csv": answers}))
    with pytest.raises(InputError, match="In t1/q, the text was “x”"):
        loaded_again(study, written(tmp_path, {"trials.csv": table(*after)}))
    assert loaded_again(study, tmp_path, old_answers="keep") == ["The earlier answers are as they were."]


def test_names_that_are_swapped_in_both_tables_need_no_decision(owner, tmp_path):
    study = opened_study(
        owner, written(tmp_path, {"trials.csv": table("t1,,x", "t2,,y"), "responses.csv": TWO_TRIALS})
    )
    before = imported(study, "item", "answer")
    swapped = TWO_TRIALS.replace("t1", "t0").replace("t2", "t1").replace("t0", "t2")
    loaded_again(study, written(tmp_path, {"trials.csv": table("t1,,y", "t2,,x"), "responses.csv": swapped}))
    publish(study)
    assert imported(study, "item", "answer") == before


def test_nor_does_going_back_to_the_wording_that_the_answers_were_given_to(study, folder):
    loaded_again(study, reworded(folder), old_answers="leave-out")
    publish(study)
    loaded_again(study, FIRST)
    publish(study)
    assert len(imported(study)) == 2
    assert not any("another stimulus" in note for note in study.imported["notes"])


@pytest.fixture
def three(owner, tmp_path):
    files = {"trials.csv": table(*SHARED), "responses.csv": THREE_CONDITIONS}
    return opened_study(
        owner, written(tmp_path, files | {"predictions.csv": "model,condition,item,answer\nm,B,t1/q,b\n"})
    )


def test_imported_people_follow_a_condition_that_is_renamed(three, researcher):
    for name in ("unpaired", "control"):
        Editor(researcher, three).save("basics", conditions=f"A\n{name}\nC")
        publish(three)
        assert imported(three, "condition") == [("p1", "A"), ("p2", name), ("p3", "C")]


def test_those_of_a_deleted_condition_are_filed_under_no_other(three):
    def without_b(design):
        return changed(
            design, conditions=("A", "C"), blocks=[each for each in design.blocks if each.condition != "B"]
        )

    change_draft(three, "Edit", without_b)
    three.refresh_from_db()
    assert "earlier answers (1)" in checklist(three, draft_of(three)).changes
    publish(three)
    assert imported(three, "condition") == [("p1", "A"), ("p3", "C")]


def test_the_checklist_counts_the_answers_that_an_edit_of_one_conditions_copy_leaves_out(three):
    place = next((n, 0) for n, block in enumerate(draft_of(three).blocks) if block.condition == "A")
    change_draft(three, "Edit", lambda design: with_part(design, place, lambda step: changed(step, text="y")))
    three.refresh_from_db()
    assert "earlier answers (1)" in checklist(three, draft_of(three)).changes


def test_uploaded_predictions_stay_until_the_folders_change(study, folder):
    upload_predictions(study, b"model,item,answer\nmine,keys/look,bag\n", "predictions.csv")
    publish(study)
    assert predicted(study) == {("mine", "bag")}
    loaded_again(
        study,
        written(folder, {"predictions.csv": "model,item,answer\nmine,keys/look,drawer\nnew,keys/look,bag\n"}),
    )
    publish(study)
    assert predicted(study) == {("mine", "drawer"), ("new", "bag")}


def test_an_earlier_version_keeps_its_predictions(study, folder):
    first = study.live
    loaded_again(study, reworded(folder), old_answers="leave-out")
    publish(study)
    (stored,) = first.runs.get(label="mine").passes.all()
    assert stored.document["predictions"] == {item_ids(first.design)["keys/look"]: {"drawer": 1, "bag": 0}}


def test_an_exclusion_outlasts_the_leaving_out_of_all_their_answers(study, folder, owner):
    set_excluded(study.visits.get(identity__platform_id="p2"), True, by=owner, reason="Too fast")
    for decision in ("leave-out", "keep"):
        loaded_again(study, reworded(folder), old_answers=decision)
        publish(study)
    assert imported(study, "excluded") == [("p1", "0"), ("p2", "1")]


def test_the_preview_of_an_unchanged_folder_does_not_call_its_instructions_new(study, folder, researcher):
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    preview = submit_and_wait(
        researcher,
        admin_url(study, "load_folder"),
        folder=SimpleUploadedFile("lab.zip", zipped(files).read()),
    )
    assert "are unchanged from version 1, and the report pools them" in preview.text
