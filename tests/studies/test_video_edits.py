"""Changes to a video study after it has been generated."""

import io

import pytest
from django.core.management import call_command

from models_engine.errors import InputError
from models_engine.media.video.clip import Mask
from models_engine.usar import Upload
from studies.admin.owned import admin_url
from studies.design.checklist import checklist
from studies.design.drafts import change_draft, draft_of
from studies.design.faults import spoilers
from studies.design.generation import create_study, queue_build
from studies.design.parts import changed, rearranged, with_part
from studies.design.publishing import publish
from studies.domains.media.clips import clips_of
from studies.domains.media.recordings import line_up
from studies.domains.usar.decision_points import set_points, trajectories_of
from studies.modelling.media import keep_table
from studies.models import Recording
from tests.studies.building import export
from tests.studies.video_building import built, opened, recorded, task_steps, without_networks, worked  # noqa: F401

pytestmark = pytest.mark.usefixtures("without_networks")
MASK = Mask(left=80, top=0, width=20, height=25)


@pytest.fixture
def plain(owner, tmp_path):
    recording = recorded(owner, tmp_path / "film.mp4", seconds=2)
    table = keep_table(owner.pk, Upload(b"cut,prompt,options\n0.5,Next?,a|b\n1,Next?,a|b", "cuts.csv"))
    study = create_study(
        "v", owner, "video", {"recording": recording.digest, "table": table, "height_px": 144}, 0
    )
    queue_build(study)
    return worked(study)


def retitle(study):
    change_draft(
        study, "", lambda design: with_part(design, (1, 0), lambda step: changed(step, title="Mine"))
    )


def test_a_mask_that_is_added_later_must_be_taken_up_before_publishing(researcher, plain):
    retitle(plain)
    line_up(Recording.objects.get(), None, "", 0, [MASK])
    with pytest.raises(InputError, match="masks or timing have changed"):
        publish(plain)
    researcher.post(admin_url(plain, "make_clips"))
    design = publish(worked(plain)).design
    assert {clip.sources[0].masks for clip in clips_of(design).values()} == {(MASK,)}
    assert design.blocks[1].steps[0].title == "Mine"


def test_a_plain_video_s_clips_cannot_be_shuffled_or_reversed(plain):
    design = draft_of(plain)
    task = next(index for index, block in enumerate(design.blocks) if block.role == "task")
    assert spoilers(design) == []
    assert "gives its outcome away" in spoilers(rearranged(design, (task, 0), "down"))[0].message
    assert (
        "is shuffled"
        in spoilers(with_part(design, (task,), lambda block: changed(block, shuffle=True)))[0].message
    )


def test_the_command_keeps_the_masks_that_it_is_not_told_about(plain, tmp_path):
    def masks_after(*options):
        call_command("recording", tmp_path / "film.mp4", "--owner", "owner", *options, stdout=io.StringIO())
        return len(Recording.objects.get().masks)

    assert [
        masks_after("--mask", "80,0,20,25"),
        masks_after("--video-time", "1"),
        masks_after("--no-masks"),
    ] == [1, 1, 0]


def test_moving_decision_points_keeps_the_edited_instructions_and_items_name_their_cluster(owner):
    study = built(owner)
    retitle(study)
    (trajectory,) = trajectories_of(study)
    set_points(study, trajectory, trajectory.sampled[:2])
    assert len(task_steps(worked(study))) == 2
    assert draft_of(study).blocks[1].steps[0].title == "Mine"
    clusters = {row["cluster"] for row in export(opened(study), "items") if row["question"] == "final_score"}
    assert clusters == {f"m{trajectory.mission[:8]}"}


def test_a_mission_is_one_cluster_and_the_checklist_says_that_one_is_too_few(owner):
    study = built(owner, marker_talk="keywords", segments=5)
    assert "of only 1 mission. However many people" in " ".join(checklist(study, draft_of(study)).advice)
    asked = [row for row in export(opened(study), "items") if row["role"] == "task"]
    assert len({row["cluster"] for row in asked}) == 4
    assert [unit for _, unit in {(row["parent_cluster"], row["cluster_unit"]) for row in asked}] == [
        "mission"
    ]
