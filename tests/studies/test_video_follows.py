"""A video study follows its recordings and missions, and never loses its draft to them."""

import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from models_engine.media.video.clip import Mask
from studies.admin.owned import admin_url, list_url
from studies.design.checklist import checklist
from studies.design.drafts import draft_of, undo
from studies.design.generation import regenerate
from studies.design.parts import changed
from studies.domains.media.clips import clips_of
from studies.domains.media.recordings import line_up
from studies.domains.usar.decision_points import propose_again, trajectories_of
from studies.modelling.runs import queue_run
from studies.modelling.trained_models import digest_of
from studies.models import Job, Mission, Run, TrainedModel
from studies.models.media import Proposal
from tests.studies.building import export, set_draft
from tests.studies.by_hand import TASK, open_study
from tests.studies.forms import submit
from tests.studies.video_building import built, opened, recorded, task_steps, without_networks, worked  # noqa: F401

pytestmark = pytest.mark.usefixtures("without_networks")


@pytest.fixture
def study(owner):
    return built(owner, "usar-individual", rescuers="Red", segments=1)


@pytest.fixture
def film(owner, tmp_path, study):
    def lined_up(callsign, seconds=60):
        row = recorded(owner, tmp_path / f"{seconds}.mp4", seconds=seconds, fps=2)
        line_up(row, Mission.objects.get(), callsign, 0, [], nothing_to_hide=True)
        return row

    return lined_up


def shown(study):
    return {source.recording for clip in clips_of(draft_of(study)).values() for source in clip.sources}


def make_clips(researcher, study):
    assert "Make the clips</button>" in researcher.get(admin_url(study)).text
    page = researcher.post(admin_url(study, "make_clips"), follow=True)
    worked(study)
    return page.text


def test_a_study_takes_up_a_recording_that_is_lined_up_later_or_given_to_another_rescuer(
    researcher, study, film
):
    first = film("Red")
    make_clips(researcher, study)
    assert shown(study) == {first.digest}
    line_up(first, Mission.objects.get(), "Blue", 0, [])
    second = film("Red", seconds=61)
    assert "have changed" in " ".join(checklist(study, draft_of(study)).faults)
    make_clips(researcher, study)
    assert shown(study) == {second.digest}
    assert checklist(study, draft_of(study)).faults == []


def test_decision_points_show_and_check_the_recordings_as_they_now_are(researcher, study, film):
    draft, recording = study.draft_id, film("Red")
    line_up(recording, Mission.objects.get(), "Red", 59, [Mask(left=0, top=0, width=100, height=100)])
    assert "Move it under Decision points" in make_clips(researcher, study)
    still = Image.open(io.BytesIO(researcher.get(admin_url(study, "still"), {"at": "0.5"}).content))
    assert still.crop((0, 30, 400, 140)).convert("L").getextrema()[1] < 30
    page = admin_url(study, "points")
    assert "past the end of 60.mp4" in submit(researcher, page).text
    assert "Give a later time" in submit(researcher, page, time_0="0").text
    assert worked(study).draft_id == draft


def test_a_failed_build_costs_neither_the_draft_nor_what_was_entered(researcher, study):
    draft, recipe = study.draft_id, study.recipe
    submit(researcher, admin_url(study, "parameters"), set_rescuers="Mauve")
    assert "has no rescuer mauve" in researcher.get(admin_url(worked(study))).text
    assert (study.draft_id, study.recipe) == (draft, recipe)
    assert 'value="Mauve"' in researcher.get(admin_url(study, "parameters")).text
    assert opened(study).live.content_id == draft


def test_the_points_are_those_of_the_draft_s_recipe_and_can_be_proposed_again(researcher, study):
    for rescuers in ("Green", "Blue"):
        regenerate(study, study.recipe["parameters"] | {"rescuers": rescuers}, 0)
    assert [each.view for each in trajectories_of(worked(study))] == ["Blue"]
    undo(study, study.edits.get().pk)
    assert [each.view for each in trajectories_of(worked(study))] == ["Red"]
    Proposal.objects.all().delete()
    assert "Propose points" in researcher.get(admin_url(study, "points")).text
    researcher.post(admin_url(study, "points"))
    assert [each.view for each in trajectories_of(worked(study))] == ["Red"]


def test_what_a_study_uses_cannot_be_deleted(researcher, owner, study):
    mission = Mission.objects.get()
    model = TrainedModel.objects.create(
        owner=owner, name="talk", kind="utterances", settings={}, digest="d" * 64
    )
    study.recipe["parameters"] |= {"missions": [], "talk_model": digest_of(model)}
    study.save()
    for row in (mission, model):
        assert (
            f"The study v uses {row}"
            in researcher.post(admin_url(row, "delete"), {"post": "yes"}, follow=True).text
        )
    in_bulk = {"action": "delete_selected", "_selected_action": mission.pk, "post": "yes"}
    assert "The study v uses" in researcher.post(list_url(Mission), in_bulk, follow=True).text
    study.delete()
    researcher.post(list_url(Mission), in_bulk)
    assert (Mission.objects.count(), TrainedModel.objects.count()) == (0, 1)


def test_the_checklist_says_when_a_mission_has_other_beliefs(researcher, study):
    assert "other beliefs" not in " ".join(checklist(study, draft_of(study)).advice)
    table = SimpleUploadedFile("b.csv", b"callsign,start_s,end_s,legend\nRed,0,60,B")
    submit(researcher, admin_url(Mission.objects.get(), "beliefs"), beliefs=table)
    assert "other beliefs" in " ".join(checklist(study, draft_of(study)).advice)


def test_the_items_say_what_was_read_or_watched(owner, study):
    (clip,) = (step.stimulus for step in task_steps(study))
    rows = [row for row in export(opened(study), "items") if row["role"] == "task"]
    assert {(float(row["stimulus_start"]), float(row["stimulus_cut"])) for row in rows} == {
        (clip.start_s, clip.cut_s)
    }
    read = opened(built(owner, "utterances", slug="u", sets=1, utterances=3))
    assert [row["stimulus_text"] for row in export(read, "items") if row["role"] == "task"] == [
        step.stimulus.text for step in task_steps(read)
    ]


def test_a_model_that_is_training_its_starter_gets_no_second_job(owner):
    run = Run.objects.create(
        version=open_study(owner, TASK).live, label="bert", model="bert", parameters={}, seed=0
    )
    queue_run(run)
    Job.objects.update(status=Job.Status.RUNNING)
    queue_run(run)
    assert Job.objects.filter(name="predict", queue="long").count() == 1


def test_a_failed_training_s_form_is_filled_in_again(researcher, owner, monkeypatch):
    monkeypatch.setattr("models_engine.networks.PACKAGES", ())
    url = list_url(TrainedModel) + "add/?from=utterances"
    assert "BERT tiny" in researcher.get(url).text
    submit(researcher, url, name="mine", other_encoder="nobody/nothing", set_simulated_teams=3)
    Job.objects.update(status=Job.Status.FAILED)
    assert "again=mine" in researcher.get(admin_url(TrainedModel.objects.get())).text
    submit(researcher, url + "&again=mine", other_encoder="")
    options = TrainedModel.objects.get(name="mine").settings["options"]
    assert (options["simulated_teams"], options["encoder"]) == (3, "google-bert/bert-base-uncased")


def test_moving_a_point_does_not_drop_a_waiting_change_of_parameters(researcher, study):
    submit(researcher, admin_url(study, "parameters"), set_title="New title")
    propose_again(study)
    assert draft_of(worked(study)).title == "New title"


def test_the_draft_s_points_are_back_once_a_failed_build_is_dismissed(researcher, study, film):
    points, recording = admin_url(study, "points"), film("Red")
    line_up(recording, Mission.objects.get(), "Red", 59, [])
    submit(researcher, admin_url(study, "parameters"), seed=1)
    assert "No decision point was found" in researcher.get(admin_url(worked(study))).text
    researcher.post(admin_url(Job.objects.first(), "dismiss"))
    assert len(researcher.get(points).context["in_use"]) == 1


def test_the_note_on_a_black_start_follows_the_recording_however_it_was_worded(researcher, study, film):
    recording, notes = film("Red"), draft_of(study).notes
    line_up(recording, Mission.objects.get(), "Red", -3, [])
    make_clips(researcher, study)
    (note,) = draft_of(study).media_notes
    assert "black for the first 3 s" in note
    set_draft(study, changed(draft_of(study), media_notes=["Other words."]))
    line_up(recording, Mission.objects.get(), "Red", 0, [])
    make_clips(researcher, study)
    assert (draft_of(study).media_notes, draft_of(study).notes) == ((), notes)
