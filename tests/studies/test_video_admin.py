"""Recordings, decision points and plain video studies, through the admin and the commands."""

import io

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client
from django.urls import reverse
from PIL import Image

from models_engine.errors import InputError
from studies.admin.owned import admin_url
from studies.domains.media import recordings
from studies.domains.media.clips import clip_file
from studies.domains.usar import missions
from studies.domains.usar.decision_points import trajectories_of
from studies.modelling import media
from studies.models import Collaborator, Study, User
from studies.models.media import Recording
from tests.filming import filmed, number_in, numbers_of
from tests.studies import video_building
from tests.studies.forms import submit
from tests.studies.video_building import (
    built,
    opened,
    recorded,
    short_reading,
    task_steps,
    worked,
)

without_networks = video_building.without_networks
pytestmark = pytest.mark.usefixtures("without_networks")
CUTS = b"cut,prompt,options,truth\n1,Which way?,left|right,left\n0:02.52,Which way?,left|right,right\n"


def upload(client, name, data):
    return client.post(reverse("admin:studies_recording_add"), {"video": SimpleUploadedFile(name, data)})


def client_of(username):
    client = Client()
    client.user = User.objects.create_user(username, is_staff=True)
    client.force_login(client.user)
    return client


def shown_numbers(study):
    return [numbers_of(clip_file(study.owner_id, step, "clip.mp4")[0]) for step in task_steps(study)]


def test_a_video_and_a_table_of_cuts_make_a_study(researcher, tmp_path):
    upload(researcher, "walk.mkv", filmed(tmp_path / "v.mkv").read_bytes())
    new = reverse("admin:studies_study_add") + "?from=video"
    late = submit(
        researcher, new, slug="walk", set_table=SimpleUploadedFile("cuts.csv", CUTS.replace(b"0:02", b"0:07"))
    )
    assert "cuts.csv, row 3: the cut at 0:07.52 is past the video&#x27;s end, at 0:04." in late.text
    submit(researcher, new, slug="walk", set_table=SimpleUploadedFile("cuts.csv", CUTS))
    study = worked(Study.objects.get())
    assert shown_numbers(study) == [[*range(25)], [*range(25, 63)]]

    submit(researcher, admin_url(study, "parameters"), set_title="Renamed")
    assert opened(worked(study)).live.design.title == "Renamed"
    assert (
        "The study walk uses walk.mkv" in researcher.post(admin_url(Recording.objects.get(), "delete")).text
    )


def test_the_commands_make_the_same_study_and_publishing_waits_for_its_clips(owner, tmp_path):
    (tmp_path / "cuts.csv").write_bytes(CUTS)
    (tmp_path / "said.vtt").write_text("WEBVTT\n\n00:00.100 --> 00:00.500\nAda: hello\n")
    files = [filmed(tmp_path / "v.mp4"), tmp_path / "cuts.csv", tmp_path / "said.vtt"]
    call_command("recording", files[0], "--mask", "0,0,10,10", "--owner", "owner")
    call_command("study", "new", "walk", "--preset", "video", "--owner", "owner", "--files", *files)
    call_command("study", "publish", "walk")
    study = Study.objects.get()
    first = task_steps(study)[0]
    assert (study.is_open, len(first.stimulus.sources[0].masks)) == (True, 1)
    assert [numbers[-1] for numbers in shown_numbers(study)] == [24, 62]
    assert "<v Ada>hello" in clip_file(owner.pk, first, "captions.vtt")[0].read_text(encoding="utf-8")
    with pytest.raises(InputError, match=r"owner has no 'run\.mp4', only: v\.mp4"):
        call_command(
            "study", "new", "x", "--preset", "video", "--owner", "owner", "--set", "recording=run.mp4"
        )


def test_an_upload_that_is_no_video_or_too_large_leaves_nothing_behind(
    researcher, owner, tmp_path, monkeypatch
):
    assert (
        "notes.mp4 is not an MP4, MOV, MKV or WebM video" in upload(researcher, "notes.mp4", b"my notes").text
    )
    monkeypatch.setattr(recordings, "MAX_RECORDING_BYTES", 100)
    assert (
        "is larger than the limit"
        in upload(researcher, "v.mp4", filmed(tmp_path / "v.mp4").read_bytes()).text
    )
    assert not Recording.objects.exists()
    assert not list(media.folder_path(owner.pk, "recordings").iterdir())


def test_a_recording_is_lined_up_masked_and_deleted(
    researcher, owner, tmp_path, django_capture_on_commit_callbacks
):
    (mission,) = missions.store(owner.pk, [short_reading()])
    row = recorded(owner, tmp_path / "v.mp4")
    fields = {"mission": mission.pk, "callsign": "red", "video_time": "0:01,5", "mission_time": "4"}
    for wrong, message in (
        ({"callsign": "Pink"}, "Its rescuers are Red, Green, Blue"),
        ({"masks": "10 10 20"}, "A mask is left, top, width and height"),
        ({"video_time": "soon"}, "Type seconds"),
        ({"mission_time": "15:00"}, "no moment in common"),
    ):
        assert message in submit(researcher, admin_url(row), **fields | wrong).text
    submit(researcher, admin_url(row), **fields, masks="0%, 0%, 100%, 20%\n")
    row.refresh_from_db()
    assert (row.mission, row.callsign, row.offset_s, row.masks) == (mission, "Red", -2.5, [[0, 0, 100, 20]])
    frame = np.array(Image.open(io.BytesIO(researcher.get(admin_url(row, "frame"), {"at": "2"}).content)))
    assert (number_in(frame), frame[:5].max() < 40) == (49, True)
    assert researcher.get(admin_url(row.mission, "map", row.pk) + "?at=2")["Content-Type"] == "image/jpeg"
    with django_capture_on_commit_callbacks(execute=True):
        researcher.post(admin_url(row, "delete"))
    assert not list(media.folder_path(owner.pk, "recordings").iterdir())


def test_points_are_added_moved_and_dropped_and_unchanged_clips_are_kept(researcher, owner):
    study = built(owner)
    url, (trajectory,) = admin_url(study, "points"), trajectories_of(study)
    sampled = [step.stimulus.cut_s for step in task_steps(study)]
    first = clip_file(owner.pk, task_steps(study)[0], "clip.mp4")[0]
    made_at, stale = first.stat().st_mtime_ns, researcher.get(url).context["form"].state
    assert sampled == [16, 36, 56]
    assert "is not before the mission&#x27;s end" in submit(researcher, url, time_1="1:00").text
    assert worked(study).draft_id

    place, added = next((n, each) for n, each in enumerate(trajectory.candidates) if 17 < each.time_s < 35)
    submit(researcher, url, time_1="0:40.5", drop_2=True, time_3="50", kind_3="map_talk", add=[place])
    assert [(step.stimulus.cut_s, step.factors["decision"]) for step in task_steps(worked(study))] == [
        *((16, "score"), (added.time_s, added.kind), (40.5, "score"), (50, "map_talk"))
    ]
    assert first.stat().st_mtime_ns == made_at
    assert "have changed since" in submit(researcher, url, state=stale).text
    submit(researcher, admin_url(study, "parameters"), set_title="Renamed")
    assert len(task_steps(worked(study))) == 4
    submit(researcher, url, resample="")
    assert [step.stimulus.cut_s for step in task_steps(worked(study))] == sampled


def test_a_studys_video_is_for_its_researchers_and_a_collaborator_is_offered_nothing_more(
    researcher, owner, tmp_path
):
    study = opened(built(owner))
    private = recorded(owner, tmp_path / "private.mp4")
    missions.simulated_for_study(owner.pk, 0, 1, 30, lambda done, total: None)
    step, outsider, colleague = task_steps(study)[0], client_of("outsider"), client_of("colleague")
    Collaborator.objects.create(study=study, user=colleague.user, can_edit=True)
    for url in (
        admin_url(study, "still") + "?at=0:10",
        admin_url(study, "clip") + f"?name={step.stimulus.name}",
        admin_url(study, "item_clip", step.item_ids[0], "clip.mp4"),
        admin_url(study, "points"),
    ):
        assert [client.get(url).status_code for client in (researcher, colleague, outsider)] == [
            200,
            200,
            404,
        ]
    offered = [
        len(client.get(admin_url(study, "parameters")).context["form"].fields["set_missions"].choices)
        for client in (researcher, colleague)
    ]
    assert offered == [2, 1]
    new = reverse("admin:studies_study_add") + "?from=video"
    reply = submit(
        outsider, new, slug="mine", set_recording=private.digest, set_table=SimpleUploadedFile("c.csv", CUTS)
    )
    assert "set_recording" in reply.context["form"].errors
    assert colleague.get(admin_url(private, "frame")).status_code == 404
