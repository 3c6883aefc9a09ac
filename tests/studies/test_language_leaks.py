"""No truth, factor, name or future of any kind of stimulus is in a language model's requests."""

import json

import pytest

from models_engine import catalog
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.swap_episode import SwapEpisode
from models_engine.llm.asking import Request
from models_engine.llm.dialect import Dialect
from models_engine.media.files import read_part
from models_engine.media.own_page import OwnPage
from models_engine.media.stimulus import Media
from models_engine.media.video.clip import Clip
from models_engine.questionnaires.beliefs import SCENES, STORIES
from models_engine.questionnaires.perspective import RING
from models_engine.questions import Choice, Option, Question
from models_engine.usar.mission import Event, Player, Score, Utterance
from models_engine.usar.video_study.stimuli import Guide, MissionClip, Said
from studies.catalog import queue_media
from studies.design.blank_study import blank_study
from studies.document import Step
from studies.domains.usar.mission_copies import keep_mission
from studies.modelling import media
from studies.modelling.language_models import interviews_of
from studies.modelling.showings import showings_for_models
from studies.models import Script, Version
from tests.engine.mazes.building import STREET, maze
from tests.studies.building import design_of, set_draft, work
from tests.studies.folders import gif
from tests.studies.test_no_leaks import TO_BLUE, TO_GREEN, WORLD
from tests.studies.video_building import recorded, short_reading

QUESTION = Question(
    key="which", prompt="Which?", format=Choice(options=[Option(value=each, label=each) for each in "xy"])
)


def film(owner, folder, other):
    (folder / "a.gif").write_bytes(gif("red", "green", "blue" if other else "black"))
    media.keep_file(owner.pk, "files", folder / "a.gif")
    return Media(parts=[read_part(folder / "a.gif", "a.gif")]), 0.9


def recording(owner, folder, other):
    source = {"recording": recorded(owner, folder / f"{other}.mp4", seconds=2 + other).digest}
    return Clip(sources=[source], stretches=[{"start_s": 0, "end_s": 1}], height_px=72), None


def mission(owner, folder, other):
    whole = short_reading().mission
    if other:
        later = {
            "events": Event(31, "Red", "rescue", "critical"),
            "scores": Score(31, 999),
            "utterances": Utterance(29, 31, "Red", "Later"),
        }
        changes = {
            name: (
                *(
                    each
                    for each in getattr(whole, name)
                    if (each.end_s if name == "utterances" else each.time_s) <= 30
                ),
                new,
            )
            for name, new in later.items()
        }
        whole = whole.model_copy(
            update=changes
            | {"players": tuple(Player(name, "A", "9") for name in whole.callsigns), "team": "T"}
        )
    return MissionClip(
        mission=keep_mission(owner.pk, whole), length_s=60, stretches=[{"start_s": 0, "end_s": 30}]
    ), None


def swap(owner, folder, other):
    after = (WORLD.objects[0], WORLD.objects[1], WORLD.objects[3], WORLD.objects[2])
    return SwapEpisode(
        world=WORLD, actions=TO_GREEN if other else TO_BLUE, star=(5, 6), objects_after=after
    ), 1


STIMULI = {
    "gridworld": lambda owner, folder, other: (
        Episode(world=WORLD, actions=TO_GREEN if other else TO_BLUE),
        1,
    ),
    "swap-gridworld": swap,
    "maze": lambda owner, folder, other: (
        maze(STREET, actions=["right", "right", "up" if other else "wait"]),
        2,
    ),
    "media": film,
    "video": recording,
    "mission-video": mission,
    "utterance": lambda owner, folder, other: (
        Said(text="Marked it", team=f"T{other}", simulated=other),
        None,
    ),
    "page": lambda owner, folder, other: (
        OwnPage(
            entry=f"{other}.html", files={f"{other}.html": "ab"[other] * 64}, parameters={"right": other}
        ),
        None,
    ),
    "story": lambda *_: (STORIES[0].trial().stimulus, None),
    "scene": lambda *_: (SCENES[0].scene, None),
    "ring": lambda *_: (RING, None),
    "rescue-guide": lambda *_: (Guide(topic="maps"), None),
}


def requests_for(owner, slug, step):
    study = blank_study(slug, owner, "A study")
    set_draft(study, design := design_of(step))
    if step.stimulus.kind in ("media", "video"):
        queue_media(study, design)
        work()
    script = Script(version=Version(study=study, content_id=study.draft_id), places=[(0, 0)])
    parameters = {"model": "m", "sees": True, "history": True}
    (interview,) = interviews_of(script.version, parameters, 0, list(showings_for_models(script)))
    requests = (Request(wording, number, 1, Dialect()) for wording in interview.wordings for number in (0, 1))
    return [json.dumps(request.body()) for request in requests]


@pytest.mark.parametrize("kind", catalog.STIMULUS_KINDS)
def test_requests_depend_on_no_truth_factor_name_or_future(owner, tmp_path, kind):
    def step(other, **changes):
        stimulus, cut = STIMULI[kind](owner, tmp_path, other)
        secrets = {
            "truths": {"which": "xy"[other]},
            "factors": {"kind": "ab"[other]},
            "name": f"n{other}",
            "key": f"k{int(other)}",
        }
        return Step(
            title="Look",
            description="A maze to walk." if kind == "page" else "",
            stimulus=stimulus,
            questions=[QUESTION],
            reveal=cut is not None,
            **{"cut": cut} | secrets | changes,
        )

    one, two = step(False), step(True)
    assert requests_for(owner, "one", one) == requests_for(owner, "two", two)
    if one.cut is not None:
        assert requests_for(owner, "three", step(False, cut=None)) != requests_for(
            owner, "four", step(True, cut=None)
        )
