"""Video studies through the participant API: what is served to whom, and what can never leak."""

import csv
import io
import json
import os
from dataclasses import replace

import numpy as np
import pytest

from models_engine import usar
from models_engine.errors import InputError
from models_engine.media.video.clip import Mask
from models_engine.scoring.presentation.score_tables import summary_table
from models_engine.usar.mission import Player, Track
from models_engine.usar.utterances.examples import read_examples
from models_engine.usar.video_study.decision_points import rescuer_candidates
from studies import jobs
from studies.catalog import Demo
from studies.design.generation import create_study, queue_build
from studies.design.media_usage import tidy
from studies.design.publishing import publish
from studies.document import Role
from studies.domains.media import clips
from studies.domains.media.recordings import line_up
from studies.domains.media.study_pages import problems
from studies.domains.usar import missions
from studies.domains.usar.domain import DEMO_PARAMETERS
from studies.domains.usar.labels import labels_table
from studies.domains.usar.trajectories import condition_key
from studies.management import demo_studies
from studies.modelling import media
from studies.modelling.predictions import stored_predictions
from studies.modelling.uploaded_predictions import scripts_as_json
from studies.models import Job, Pool, User
from studies.models.design import load_design
from studies.participation import ranges
from studies.participation.screens import media_key
from studies.results.cohort import Cohort
from studies.results.report import report_now
from studies.results.table import as_csv
from tests.filming import number_in, pictures_of
from tests.studies import building, video_building
from tests.studies.building import set_draft, unwatched
from tests.studies.taking import enter
from tests.studies.video_building import (
    SMALL,
    Viewer,
    built,
    opened,
    recorded,
    short_reading,
    task_steps,
    worked,
)

without_networks = video_building.without_networks
pytestmark = pytest.mark.usefixtures("without_networks")


def at_first_clip(study):
    viewer = Viewer(study)
    return viewer, viewer.go_until(lambda step: step["round"])["step"]


def clip_path(study, step):
    return clips.clip_file(study.owner_id, step, "clip.mp4")[0]


def with_task(study, change):
    design = load_design(study.draft_id)
    blocks = [
        block.model_copy(update=change(block)) if block.role is Role.TASK else block
        for block in design.blocks
    ]
    set_draft(study, design.model_copy(update={"blocks": tuple(blocks)}))
    return load_design(study.draft_id)


def another_future(reading, cut_s):
    """The same up to the cut, with all else changed: what is done, said and scored, and every truth."""
    mission = reading.mission
    tracks = {
        name: Track(
            **track.model_dump()
            | {"x": [x + 9 * (t > cut_s) for t, x in zip(track.time_s, track.x, strict=True)]}
        )
        for name, track in mission.tracks.items()
    }
    changes = {
        "tracks": tracks,
        "players": tuple(
            Player(name, "A" if legend == "B" else "B", "Office_24") for name, legend, _ in mission.players
        ),
        "events": tuple(event for event in mission.events if event.time_s <= cut_s),
        "sightings": tuple(
            seen._replace(end_s=60) if seen.end_s > cut_s else seen
            for seen in mission.sightings
            if seen.start_s <= cut_s
        ),
        "scores": (
            *(score for score in mission.scores if score.time_s <= cut_s),
            usar.mission.Score(59, 700),
        ),
        "utterances": tuple(
            said._replace(text="marker two means the map") if said.end_s > cut_s else said
            for said in mission.utterances
        ),
    }
    beliefs = tuple(belief._replace(legend="other") for belief in reading.beliefs)
    return replace(reading, mission=mission.model_copy(update=changes), beliefs=beliefs)


@pytest.mark.parametrize(
    ("preset", "view", "points"),
    [
        ("usar-team", "", [(8, "score"), (20, "map_talk"), (34.05, "marker_talk")]),
        ("usar-individual", "Red", None),
    ],
)
def test_another_future_changes_no_frame_no_caption_no_screen_and_no_prediction(owner, preset, view, points):
    real = short_reading()
    if points is None:
        seen = next(each for each in rescuer_candidates(real.mission, view, 10) if each.kind == "marker_seen")
        points = [(seen.time_s, seen.kind)]
    shown, truths = [], []
    for slug, reading in (("real", real), ("other", another_future(real, points[-1][0]))):
        by_hand = {
            condition_key(reading.mission, view): [{"time_s": at_s, "kind": kind} for at_s, kind in points]
        }
        more = {"rescuers": view} if view else {}
        study = opened(
            built(owner, preset, slug, reading, points=by_hand, long_stretches="speed-up", speed=20, **more)
        )
        viewer, got = Viewer(study), []

        def keep(step, viewer=viewer, got=got):
            if step["round"]:
                got.append([viewer.fetch(step, name).content for name in clips.FILES])
                got.append(json.dumps(step | {"media_key": "", "position": 0}))

        viewer.go_until(keep)
        made = stored_predictions(viewer.visit.script, list(study.live.runs.all()))
        items = [item for step in task_steps(study) for item in step.item_ids]
        logs = [
            trial["evidence"] for trial in json.loads("".join(scripts_as_json(study)))["scripts"][0]["trials"]
        ]
        shown.append([got, {label: [own.get(item) for item in items] for label, own in made.items()}, logs])
        truths.append([step.truths for step in task_steps(study)])
    assert len(shown[0][0]) == 2 * len(points)
    assert all(b"ftyp" in video and captions.startswith(b"WEBVTT") for video, captions in shown[0][0][::2])
    assert any(shown[0][1]["count-rule"])
    assert shown[0] == shown[1]
    assert all(first != second for first, second in zip(*truths, strict=True))


def test_a_clip_is_served_in_ranges_and_only_once_the_visit_has_reached_it(owner, monkeypatch):
    study = opened(built(owner))
    viewer, step = at_first_clip(study)
    whole = clip_path(study, task_steps(study)[0]).read_bytes()
    assert viewer.fetch(step).content == whole
    for asked, start, stop in (
        ("10-19", 10, 20),
        ("10-", 10, None),
        ("-5", -5, None),
        ("0-99999999", 0, None),
    ):
        reply = viewer.fetch(step, Range=f"bytes={asked}")
        assert (reply.status_code, reply.content) == (206, whole[start:stop])
    assert viewer.fetch(step, Range=f"bytes={len(whole)}-").status_code == 416
    monkeypatch.setattr(ranges, "PIECE_BYTES", 100)
    monkeypatch.setattr(ranges, "OPEN_RANGE_BYTES", 100)
    assert viewer.fetch(step, Range="bytes=50-")["Content-Range"] == f"bytes 50-149/{len(whole)}"
    assert b"".join(viewer.fetch(step, Range="bytes=50-349").streaming_content) == whole[50:350]

    visit = viewer.visit
    following = next(n for n in range(step["position"] + 1, 99) if visit.step_at(n)[0].role is Role.TASK)
    too_early = {"media_key": media_key(visit, following)}
    assert [viewer.fetch(too_early, name).status_code for name in clips.FILES] == [404, 404]
    assert viewer.fetch({"media_key": step["media_key"][:-1]}).status_code == 404
    assert viewer.fetch(step, "secret.txt").status_code == 404
    viewer.go_until(lambda step: step["position"] == following)
    assert viewer.fetch(too_early).status_code == 200


def test_a_study_cannot_open_before_its_clips_exist_and_a_crash_costs_only_the_clip_in_hand(owner):
    study = built(owner)
    first, second, third = (clip_path(study, step) for step in task_steps(study))
    second.unlink()
    third.unlink()
    with pytest.raises(InputError, match="2 of the 3 clips of v have not been made"):
        publish(study)
    assert enter(study, Pool.PREVIEW).json()["code"] == "not_open"

    def crash(done, total):
        if second.exists():
            raise MemoryError

    made_at = first.stat().st_mtime_ns
    jobs.run(clips.queue_clips(study).pk, crash)
    assert (second.exists(), third.exists(), list(first.parent.glob("*.part"))) == (True, False, [])
    seen = []
    jobs.run(clips.queue_clips(study).pk, lambda done, total: seen.append(done / total))
    assert first.stat().st_mtime_ns == made_at
    assert seen == sorted(seen)
    assert seen[0] > 0.5
    assert publish(study).number == 1


def test_reordered_clips_cannot_be_published_and_a_dropped_one_is_pointed_out(owner):
    study = built(owner)
    steps = tuple(task_steps(study))
    assert problems(load_design(study.draft_id)) == []
    for change, message in (
        ({"steps": steps[::-1]}, "gives its outcome away"),
        ({"steps": steps, "shuffle": True}, "is shuffled"),
    ):
        with_task(study, lambda block, change=change: change)
        with pytest.raises(InputError, match=message):
            publish(study)
    (problem,) = problems(with_task(study, lambda block: {"steps": steps[::2], "shuffle": False}))
    assert "is never shown" in problem
    last = json.loads("".join(scripts_as_json(opened(study))))["scripts"][0]["trials"][-1]["evidence"][
        "mission"
    ]
    assert not any(start < steps[1].stimulus.cut_s - 0.5 < end for start, end in last["shown"])


def test_the_same_mission_gives_anyone_the_same_small_design_but_its_hash_opens_only_their_own(owner):
    mine, outsider = built(owner), User.objects.create_user("outsider")
    thief = create_study("thief", outsider, "usar-team", mine.recipe["parameters"], seed=0)
    queue_build(thief)
    assert worked(thief).draft_id is None
    set_draft(thief, load_design(mine.draft_id))
    clips.queue_clips(thief)
    assert all("is not among" in job.error for job in worked(thief).jobs.all())
    with pytest.raises(InputError, match="3 of the 3 clips"):
        publish(thief)
    assert built(outsider, slug="theirs").draft_id == mine.draft_id
    assert len(mine.draft.document) < 20_000


def test_a_rescuer_gets_their_own_screen_masked_and_on_the_missions_clock(owner, tmp_path):
    (mission,) = missions.store(owner.pk, [short_reading()])
    for callsign, fps in (("red", 10), ("Blue", 11)):
        row = recorded(owner, tmp_path / f"{callsign}.mp4", seconds=50, fps=fps, size=(96, 48))
        line_up(row, mission, callsign, 3.0, [Mask(left=0, top=80, width=100, height=20)])
    study = built(owner, "usar-individual", rescuers="red", segments=2)
    for step in task_steps(study):
        (source,) = step.stimulus.sources
        assert (source.label, step.stimulus.cut_s <= 47) == ("Red", True)
        last = pictures_of(clip_path(study, step))[-1]
        assert number_in(last[:, :288]) == round(10 * (step.stimulus.cut_s + 3)) - 1
        assert last[120:, :280].max() < 40
        assert np.ptp(last[:, 290:]) > 200


def test_observers_are_balanced_over_trajectories_and_the_report_has_the_papers_table(owner):
    study = opened(built(owner, "usar-individual"))
    viewers = [Viewer(study, seed=seed) for seed in range(2 * len(study.live.design.conditions))]
    for viewer in viewers:
        viewer.finish()
    assert sorted(viewer.visit.condition for viewer in viewers) == sorted(2 * study.live.design.conditions)
    report = report_now(Cohort(study), unwatched)
    assert "the models read the mission's log" in " ".join(report.notes)
    assert "The missions are simulated." in report.notes
    table = summary_table(report)
    assert table.header[1:] == [
        "Mean observer",
        "Majority vote",
        "90th percentile",
        "chance",
        "count-rule",
        "habit-baseline",
    ]
    meaning, reaction = ([cell.text for cell in row.cells] for row in table.rows)
    group = next(group for group in report.groups if group.question == "marker_meaning")
    figures = (
        group.humans["majority_accuracy"],
        group.humans["top_decile_accuracy"],
        group.models["count-rule"]["accuracy"],
    )
    assert [meaning[2], meaning[3], meaning[5]] == [f"{figure.value:.2f}" for figure in figures]
    assert (meaning[6], reaction[5]) == ("–", "–")
    assert table.rows[1].cells[6].mark.endswith(table.marks["A simple baseline."])


def test_the_majority_of_an_utterances_study_is_a_training_table(owner):
    study = opened(built(owner, "utterances", sets=1, utterances=3))
    assert [run.label for run in study.live.runs.order_by("pk")] == ["keywords", "chance"]

    def labels():
        return b"".join(as_csv(labels_table(Cohort(study))))

    assert "SIMTEAM" not in json.dumps(at_first_clip(study)[1])
    for pick in (0, 1):
        Viewer(study, pick=pick).finish()
    assert {row["marker_related"] for row in csv.DictReader(io.StringIO(labels().decode()))} == {""}
    Viewer(study, pick=0).finish()
    examples = read_examples([usar.Upload(labels(), "labels.csv")], "marker_related")
    assert sorted(examples.text) == sorted(step.stimulus.text for step in task_steps(study))
    assert examples.positive.all()
    assert examples.simulated.all()


def test_only_old_files_that_no_study_needs_are_cleared_away(owner):
    study = built(owner)
    stray = media.path_of(owner.pk, "tables", media.keep(owner.pk, "tables", [b"stray"]))
    files = {path for path in stray.parents[1].rglob("*") if path.is_file()}
    tidy(owner.pk)
    assert stray.exists()
    for path in files:
        os.utime(path, (0, 0))
    tidy(owner.pk)
    assert {path for path in files if not path.exists()} == {stray}
    assert not study.jobs.exclude(status=Job.Status.DONE).exists()


def test_the_demo_opens_one_study_and_leaves_the_others_to_long_jobs(owner, monkeypatch):
    short = DEMO_PARAMETERS | SMALL | {"simulated_length_s": 30}
    demos = {
        "gridworld-demo": Demo("gridworld", building.SMALL, 0),
        "rescue-demo": Demo("usar-team", short, 12),
    }
    monkeypatch.setattr(demo_studies, "demos", lambda: demos)
    for _ in range(2):
        demo_studies.start_demos(owner, building.unwatched)
    (job,) = Job.objects.filter(name="demo")
    assert (list(map(demo_studies.is_ready, demos)), job.queue) == ([True, False], "long")
    jobs.finish(job)
    study = owner.studies.get(slug="rescue-demo")
    assert study.is_open
    assert study.jobs.filter(name="simulate").count() == 1
