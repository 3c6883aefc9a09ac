"""The presets `usar-team`, `usar-individual` and `utterances`.

The first two are the human-observer studies of Li et al. (2021): watching a team, and watching one rescuer. In the
third, people say which utterances are about markers, as that paper's coders did and its BERT does.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from models_engine import usar
from models_engine.errors import InputError
from models_engine.networks.model_cards import STARTER
from models_engine.progress import stages
from models_engine.questions import Trial
from models_engine.usar.observers import BELIEFS, MAP_TALK, MARKER_TALK
from models_engine.usar.simulator.files import simulated_speech, team_seeds
from models_engine.usar.utterances.keywords import Keywords
from models_engine.usar.video_study import decision_points
from models_engine.usar.video_study.decision_points import Candidate, Point
from models_engine.usar.video_study.questions import choice
from models_engine.usar.video_study.segments import Pacing
from models_engine.usar.video_study.speech import Line, lines_in, lines_of, utterance_trials
from models_engine.usar.video_study.stimuli import MissionClip
from studies.design.presets import Preset
from studies.design.presets.frame import (
    READING_CONSENT,
    VIDEO_CONSENT,
    FrameParameters,
    framed,
    pages,
    questionnaire_minutes,
    quiz_block,
    reworded,
    task_block,
)
from studies.document import MAX_CONDITIONS, MAX_TRIALS, Design, Step
from studies.domains.usar import missions, screens
from studies.domains.usar.instructions import briefing, legends_page
from studies.domains.usar.mission_copies import keep_mission
from studies.domains.usar.missions import opened
from studies.domains.usar.trajectories import Trajectory, basis_of, condition_key, store_proposal
from studies.jobs import Progress
from studies.modelling.media import kept_table
from studies.modelling.parameter_choices import picks
from studies.modelling.trained_models import model_named, starter, trained_starter
from studies.models import Mission, Study

KEYWORDS = Keywords.name


def networks() -> Any:
    return Field(True, title="Run the networks", description="Without them, only the baselines answer.")


def talk_model() -> Any:
    return picks(
        MARKER_TALK,
        STARTER,
        "Talk classifier",
        "For the models that the study is first published with. Others can be added afterwards.",
    )


def missions_named(owner_id: int, fingerprints: Sequence[str]) -> list[Mission]:
    rows = {
        row.fingerprint: row
        for row in Mission.objects.filter(owner_id=owner_id, fingerprint__in=fingerprints)
    }
    if absent := [name for name in fingerprints if name not in rows]:
        raise InputError(f"The mission {absent[0][:12]} is not among those of this study's owner. Upload it.")
    return [rows[name] for name in dict.fromkeys(fingerprints)]


TEAM_SUMMARY = (
    "People watch a search-and-rescue team in clips, and infer its score, its maps and its marker legends."
)
RESCUER_SUMMARY = (
    "People see a mission as one rescuer did, and say what a marker means to them and what they will do."
)

DEBRIEF = """\
This study compares people with computer models. The models are given a record of the same parts of the mission \
as you, and are asked the same questions. We measure which of them answers most like people do.

Please do not describe the study to others who might take part."""
SIMULATED_TEAM = "\n\nThe rescuers that you watched were simulated by a computer program."
LOG_NOTE = (
    "People watched video, while the models read the mission's log: the same stretches of it, from the same point "
    "of view."
)
MAX_POINTS = 100
READING_MINUTES, SECONDS_PER_QUESTION = 5, 8


class MissionParameters(Pacing, FrameParameters):
    title: str = reworded("title", "What do the rescuers believe?")
    consent_text: str = reworded("consent_text", VIDEO_CONSENT)
    debrief_text: str = reworded("debrief_text", DEBRIEF)
    questionnaires: bool = reworded("questionnaires", False)
    shuffle: Literal[False] = picks("nothing", False)
    missions: tuple[str, ...] = picks(
        "missions",
        (),
        "Missions",
        "Each is shown to observers of its own. With none, simulated ones are made.",
    )
    simulated_missions: int = Field(
        2, ge=1, le=20, title="Simulated missions", description="If none is chosen."
    )
    simulated_length_s: int = Field(900, ge=30, le=900, title="Their length", description="In seconds.")
    picture: Literal["both", "mini-map", "recordings"] = Field(
        "both",
        title="Picture",
        description="“both” is the mini-map, beside any recordings that are lined up with the mission.",
    )
    networks: bool = networks()
    talk_model: str = talk_model()
    belief_model: str = picks(BELIEFS, STARTER, "Belief model", "Likewise, for gru and team-gru.")
    points: dict[str, tuple[Point, ...]] = picks("nothing", {})
    """The points that were set by hand, by condition. They take the place of the sample."""


class TeamParameters(MissionParameters):
    marker_talk: str = picks(MARKER_TALK, STARTER, "Marker talk is found by", "To propose decision points.")
    map_talk: str = picks(MAP_TALK, KEYWORDS, "Map talk is found by", "Likewise.")


class RescuerParameters(MissionParameters):
    simulated_missions: int = Field(
        1, ge=1, le=20, title="Simulated missions", description="If none is chosen."
    )
    rescuers: str = Field(
        "",
        max_length=200,
        title="Rescuers",
        description="Callsigns, with commas between. Empty follows each in turn.",
    )


def lacks_its_starter(parameters: TeamParameters, owner_id: int) -> bool:
    return parameters.marker_talk == STARTER and not trained_starter(owner_id, "utterances")


def build_team(parameters: TeamParameters, seed: int, progress: Progress, study: Study) -> Design:
    training, progress = stages(progress, 10 if lacks_its_starter(parameters, study.owner_id) else 0, 1)
    listeners = (
        _classifier(study.owner_id, "marker", parameters.marker_talk, training),
        _classifier(study.owner_id, "map", parameters.map_talk, training),
    )
    return _build(
        parameters,
        seed,
        progress,
        study,
        views=lambda mission: [""],
        propose=lambda mission, view: decision_points.team_candidates(
            mission, *listeners, parameters.window_s
        ),
    )


def build_rescuer(parameters: RescuerParameters, seed: int, progress: Progress, study: Study) -> Design:
    wanted = {name.strip().casefold() for name in parameters.rescuers.split(",")} - {""}

    def views(mission: usar.Mission) -> list[str]:
        if absent := wanted - {name.casefold() for name in mission.callsigns}:
            raise InputError(
                f"{mission.trial} has no rescuer {min(absent)}. It has {', '.join(mission.callsigns)}."
            )
        return [name for name in mission.callsigns if not wanted or name.casefold() in wanted]

    return _build(
        parameters,
        seed,
        progress,
        study,
        views=views,
        propose=lambda mission, view: decision_points.rescuer_candidates(mission, view, parameters.window_s),
    )


def _classifier(
    owner_id: int, topic: Literal["marker", "map"], name: str, progress: Progress
) -> usar.TalkClassifier:
    if name == KEYWORDS or (name == STARTER and not usar.neural_installed()):
        return usar.load_classifier(KEYWORDS, topic)
    row = (
        starter(owner_id, "utterances", progress)
        if name == STARTER
        else model_named(owner_id, MARKER_TALK if topic == "marker" else MAP_TALK, name)
    )
    return usar.load_classifier(row.path, topic)


def _build(
    parameters: MissionParameters,
    seed: int,
    progress: Progress,
    study: Study,
    *,
    views: Callable[[usar.Mission], list[str]],
    propose: Callable[[usar.Mission, str], list[Candidate]],
) -> Design:
    simulating, reading = stages(progress, 0 if parameters.missions else 2, 1)
    rows = missions_named(study.owner_id, parameters.missions) or missions.simulated_for_study(
        study.owner_id, seed, parameters.simulated_missions, parameters.simulated_length_s, simulating
    )
    # All missions are given one length, so that one that ended early does not say so.
    length_s = max(30, 30 * round(max(missions.opened(row).mission.duration_s for row in rows) / 30))
    trajectories, tasks = [], {}
    for done, row in enumerate(rows):
        reading(done, len(rows))
        labelled = missions.opened(row)
        for view in views(labelled.mission):
            trajectory = _trajectory(row, labelled.mission, view, parameters, length_s)
            candidates = trajectory.covered_by_recordings(study.owner_id, propose(labelled.mission, view))
            rng = np.random.default_rng([seed, *trajectory.key.encode()])
            sampled = decision_points.sample(candidates, parameters.segments, parameters.window_s, rng)
            trajectories.append(trajectory.with_proposals(candidates, sampled))
            if points := parameters.points.get(trajectory.key, sampled):
                tasks[trajectory.key] = trajectory.trials(study.owner_id, labelled, points, parameters)
    store_proposal(study, trajectories, basis_of(parameters, seed), rows)
    if not tasks:
        raise InputError("No decision point was found in these missions. Add some under Decision points.")
    if len(tasks) > MAX_CONDITIONS or sum(map(len, tasks.values())) > MAX_TRIALS:
        raise InputError(
            f"A study may have {MAX_CONDITIONS} trajectories and {MAX_TRIALS:,} clips. Choose fewer."
        )
    design = _design(parameters, tasks, length_s, [row.simulated for row in rows])
    left_out = [
        f"{each.title} is left out, since no decision point was found in it."
        for each in trajectories
        if each.key not in tasks
    ]
    clips = [step.stimulus for _, step in design.steps() if isinstance(step.stimulus, MissionClip)]
    media_notes = tuple(screens.black_starts(study.owner_id, clips))
    return design.model_copy(update={"notes": (*design.notes, *left_out), "media_notes": media_notes})


def _trajectory(
    row: Mission, mission: usar.Mission, view: str, parameters: MissionParameters, length_s: float
) -> Trajectory:
    screens.require_all_shown(row, mission, view, parameters.picture)
    return Trajectory.read(
        {
            "key": condition_key(mission, view),
            "title": screens.title_of(row, view),
            "mission": keep_mission(row.owner_id, mission),
            "view": view,
            "duration_s": mission.duration_s,
            "length_s": length_s,
            "sources": screens.sources_of(row, view, parameters.picture),
            "minimap": screens.has_minimap(mission, view, parameters.picture),
        }
    )


def _design(
    parameters: MissionParameters, tasks: dict[str, list[Trial]], length_s: float, simulated: Sequence[bool]
) -> Design:
    of_team = isinstance(parameters, TeamParameters)
    title = "Watch the team" if of_team else "Watch the rescuer"
    key = "team" if of_team else "individual"
    blocks = [task_block(key, title, trials, name, condition=name) for name, trials in tasks.items()]
    if all(simulated):
        parameters = parameters.model_copy(update={"debrief_text": parameters.debrief_text + SIMULATED_TEAM})
    notes = [LOG_NOTE]
    if any(simulated):
        notes.append(
            "The missions are simulated." if all(simulated) else "Some of the missions are simulated."
        )
    return Design(
        title=parameters.title,
        minutes=READING_MINUTES + max(map(task_minutes, tasks.values())) + questionnaire_minutes(parameters),
        conditions=tuple(tasks),
        blocks=framed([*briefing(length_s, of_team=of_team), *blocks], parameters),
        notes=tuple(notes),
    )


def task_minutes(trials: Sequence[Trial]) -> int:
    watching_s = sum(getattr(trial.stimulus, "plays_s", 0) for trial in trials)
    return math.ceil((watching_s + SECONDS_PER_QUESTION * sum(len(trial.questions) for trial in trials)) / 60)


UTTERANCES_SUMMARY = (
    "People read what rescuers said, and say whether it is about markers. Their majority can train BERT."
)

UTTERANCES_DEBRIEF = """\
This study compares people with computer models, which read the same sentences and are asked the same question. \
The answers may also be used to train such models.

Please do not describe the study to others who might take part."""

UTTERANCES_TASK = """\
You will read things that rescuers said on the radio while they searched a building in a computer game. A speech \
recogniser wrote them down, so some words are wrong: “to” for “two”, for example.

Say whether each is **about markers**. That includes placing one, seeing one, and what the numbers mean, **even if \
the word “marker” is not said**.

Talk about victims, rooms, rubble or maps alone is not about markers."""

YES_NO = {"yes": "About markers", "no": "Not about markers"}
QUIZ = (
    (choice("quiz_numbers", "“On my sheet a two stands for an empty room”", YES_NO), "yes"),
    (choice("quiz_victims", "“There are two victims behind this rubble”", YES_NO), "no"),
)
ENRICHED = (
    "Up to half the utterances were drawn from marker talk, by their labels or, with none, by a keyword. Marker talk "
    "is rarer than that in a mission, so these accuracies do not carry over to one."
)
UTTERANCES_READING_MINUTES = 3
LINES_A_SIMULATED_TEAM = 25
"""About how many different lines a team gives, with as many about markers as not."""


class UtteranceParameters(FrameParameters):
    title: str = reworded("title", "Is it about markers?")
    consent_text: str = reworded("consent_text", READING_CONSENT)
    debrief_text: str = reworded("debrief_text", UTTERANCES_DEBRIEF)
    questionnaires: bool = reworded("questionnaires", False)
    table: str = picks(
        "table",
        "",
        "Table of utterances",
        "CSV or xlsx with text, and perhaps team and marker_related (1 or 0).",
    )
    missions: tuple[str, ...] = picks(
        "missions", (), "Missions", "Their speech is used too. With no table and no mission, it is simulated."
    )
    sets: int = Field(
        2, ge=1, le=40, title="Sets", description="Each person reads one. No two share an utterance."
    )
    utterances: int = Field(40, ge=1, le=120, title="Utterances in a set")
    enrich: bool = Field(
        True, title="Enrich", description="Draw up to half from marker talk, which is rare in a mission."
    )
    networks: bool = networks()
    talk_model: str = talk_model()


def check_utterances(parameters: UtteranceParameters, owner_id: int) -> None:
    _lines(parameters, owner_id)


def build_utterances(parameters: UtteranceParameters, seed: int, progress: Progress, study: Study) -> Design:
    lines = _lines(parameters, study.owner_id)
    if not (parameters.table or parameters.missions):
        teams = min(2 + parameters.sets * parameters.utterances // LINES_A_SIMULATED_TEAM, 40)
        lines = lines_in(simulated_speech(team_seeds("study speech", seed, teams), "test", progress))
    sets = utterance_trials(
        lines, parameters.sets, parameters.utterances, parameters.enrich, np.random.default_rng(seed)
    )
    by_condition = {f"set{number}": trials for number, trials in enumerate(sets, 1)}
    tasks = [
        task_block("utterances", "Read and decide", trials, name, condition=name, shuffle=parameters.shuffle)
        for name, trials in by_condition.items()
    ]
    task_page = Step(key="the-task", title="Your task", text=UTTERANCES_TASK)
    briefing = [pages("instructions", "Instructions", legends_page(), task_page), quiz_block(*QUIZ)]
    simulated = [line.simulated for line in lines]
    notes = [ENRICHED] if parameters.enrich else []
    if any(simulated):
        notes.append("The speech is simulated." if all(simulated) else "Some of the speech is simulated.")
    return Design(
        title=parameters.title,
        minutes=UTTERANCES_READING_MINUTES + task_minutes(sets[0]) + questionnaire_minutes(parameters),
        conditions=tuple(by_condition),
        blocks=framed([*briefing, *tasks], parameters),
        notes=tuple(notes),
    )


def _lines(parameters: UtteranceParameters, owner_id: int) -> list[Line]:
    """Return the missions' lines and then the table's, whose labels count where both have the same words."""
    lines = [
        line
        for row in missions_named(owner_id, parameters.missions)
        for line in lines_of(opened(row).mission)
    ]
    return lines + (lines_in(kept_table(owner_id, parameters.table)) if parameters.table else [])


TEAM = Preset(TEAM_SUMMARY, TeamParameters, build_team, uses_files=True, will_train=lacks_its_starter)
RESCUER = Preset(RESCUER_SUMMARY, RescuerParameters, build_rescuer, uses_files=True)
UTTERANCES = Preset(
    UTTERANCES_SUMMARY, UtteranceParameters, build_utterances, uses_files=True, check=check_utterances
)
