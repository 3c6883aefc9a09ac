"""A recording that could give an answer away is not published until someone has looked at it."""

import io

import pytest
from django.core.management import call_command

from models_engine.errors import InputError
from models_engine.media.video.clip import Mask
from studies.admin.owned import admin_url
from studies.design.archive import import_study, packed
from studies.design.checklist import checklist
from studies.design.drafts import draft_of
from studies.design.publishing import publish
from studies.domains.media.recordings import line_up
from studies.domains.usar import missions
from studies.models import Recording, User
from tests.studies.building import unwatched
from tests.studies.forms import submit
from tests.studies.video_building import built, recorded, short_reading, without_networks, worked  # noqa: F401

pytestmark = pytest.mark.usefixtures("without_networks")

NO_MASK, NOT_LINED_UP = "has no mask", "has not been lined up"
TOP = Mask(left=0, top=0, width=100, height=20)


@pytest.fixture
def mission(owner):
    return missions.store(owner.pk, [short_reading()])[0]


@pytest.fixture
def recording(owner, tmp_path):
    return recorded(owner, tmp_path / "red.mp4", seconds=60, fps=2)


def study_of(owner):
    return built(owner, "usar-individual", rescuers="Red", segments=1)


def faults(study):
    found = " ".join(checklist(study, draft_of(study)).faults)
    return [words for words in (NO_MASK, NOT_LINED_UP) if words in found]


def test_a_recording_is_published_only_once_it_is_lined_up_and_said_to_hide_nothing(
    researcher, owner, mission, recording
):
    submit(researcher, admin_url(recording), mission=mission.pk, callsign="Red")
    study = study_of(owner)
    assert faults(study) == [NO_MASK, NOT_LINED_UP]
    with pytest.raises(InputError, match=NO_MASK):
        publish(study)
    submit(researcher, admin_url(recording), nothing_to_hide=True)
    assert faults(study) == [NOT_LINED_UP]
    assert "on both clocks" in submit(researcher, admin_url(recording), video_time="0").text
    submit(researcher, admin_url(recording), video_time="0", mission_time="0")
    assert faults(study) == []
    assert publish(study).number == 1


def test_a_mask_serves_too_and_taking_it_off_brings_the_fault_back(owner, mission, recording):
    line_up(recording, mission, "Red", 0, [TOP], nothing_to_hide=True)
    study = study_of(owner)
    assert faults(study) == []
    line_up(recording, mission, "Red", 0, [], nothing_to_hide=recording.nothing_to_hide)
    assert faults(study) == [NO_MASK]


def test_the_command_keeps_what_was_checked_and_says_what_was_not(
    owner, mission, recording, tmp_path, capsys
):
    def run(*flags):
        call_command("recording", str(tmp_path / "red.mp4"), "--owner", owner.username, *flags)
        recording.refresh_from_db()
        return recording.is_lined_up, recording.nothing_to_hide, recording.callsign

    assert run("--mission", mission.fingerprint, "--screen-of", "red") == (False, False, "Red")
    assert "not lined up yet" in capsys.readouterr().out
    assert run("--nothing-to-hide") == (False, True, "Red")
    assert run("--video-time", "0") == (True, True, "Red")
    assert run() == (True, True, "Red")


def test_a_callsign_with_no_mission_is_refused_and_not_thrown_away(researcher, recording):
    page = submit(researcher, admin_url(recording), callsign="Red", masks="0, 0, 100, 20")
    assert "Choose the mission" in page.text
    assert page.context["form"].data["callsign"] == "Red"
    assert Recording.objects.get().masks == []


def test_a_recording_that_is_nobody_s_screen_is_named_in_a_study_of_single_rescuers(
    owner, mission, recording
):
    line_up(recording, mission, "", 0, [TOP])
    study = study_of(owner)
    assert "red.mp4 is not shown" in " ".join(checklist(study, draft_of(study)).advice)
    line_up(recording, mission, "Blue", 0, [TOP])
    assert "is not shown" not in " ".join(checklist(study, draft_of(study)).advice)


@pytest.mark.parametrize(
    ("offset_s", "is_checked", "left"), [(None, False, [NO_MASK, NOT_LINED_UP]), (0, True, [])]
)
def test_an_archive_says_that_it_is_unmasked_and_carries_what_was_checked(
    researcher, owner, mission, recording, offset_s, is_checked, left
):
    line_up(recording, mission, "Red", offset_s, [], nothing_to_hide=is_checked)
    study = study_of(owner)
    assert "whole and unmasked" in researcher.get(admin_url(study)).text
    other = User.objects.create_user("other")
    copy = import_study(io.BytesIO(b"".join(packed(study))), "a.zip", "copy", other, unwatched)
    assert faults(worked(copy)) == left


def test_a_study_with_no_recording_has_no_such_caution(researcher, study):
    assert "unmasked" not in researcher.get(admin_url(study)).text
