"""People say which utterances are about markers, as Li et al.'s coders did and their BERT does."""

import numpy as np
from pydantic import Field

from models_engine.usar.simulator.files import simulated_speech, team_seeds
from models_engine.usar.video_study.questions import choice
from models_engine.usar.video_study.speech import Line, lines_in, lines_of, utterance_trials
from studies.design.presets.frame import (
    QUESTIONNAIRE_MINUTES,
    READING_CONSENT,
    FrameParameters,
    framed,
    pages,
    reworded,
)
from studies.document import Block, Design, Role, Step
from studies.domains.usar.instructions import legends_page
from studies.domains.usar.mission_presets import missions_named, networks, talk_model, task_minutes
from studies.domains.usar.missions import opened
from studies.jobs import Progress
from studies.modelling.media import kept_table
from studies.modelling.parameter_choices import picks
from studies.models import Study

SUMMARY = (
    "People read what rescuers said, and say whether it is about markers. Their majority can train BERT."
)

DEBRIEF = """\
This study compares people with computer models, which read the same sentences and are asked the same question. \
The answers may also be used to train such models.

Please do not describe the study to others who might take part."""

TASK = """\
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
READING_MINUTES = 3
LINES_A_SIMULATED_TEAM = 25
"""Of different ones, with as many about markers as not."""


class Parameters(FrameParameters):
    title: str = reworded("title", "Is it about markers?")
    consent_text: str = reworded("consent_text", READING_CONSENT)
    debrief_text: str = reworded("debrief_text", DEBRIEF)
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


def check(parameters: Parameters, owner_id: int) -> None:
    _lines(parameters, owner_id)


def build(parameters: Parameters, seed: int, progress: Progress, study: Study) -> Design:
    lines = _lines(parameters, study.owner_id)
    if not (parameters.table or parameters.missions):
        teams = min(2 + parameters.sets * parameters.utterances // LINES_A_SIMULATED_TEAM, 40)
        lines = lines_in(simulated_speech(team_seeds("study speech", seed, teams), "test", progress))
    sets = utterance_trials(
        lines, parameters.sets, parameters.utterances, parameters.enrich, np.random.default_rng(seed)
    )
    tasks = [
        Block(
            key="utterances",
            title="Read and decide",
            role=Role.TASK,
            condition=f"set{number}",
            shuffle=parameters.shuffle,
            steps=tuple(
                Step.of(trial, key=f"set{number}-{n}", title="Read and decide")
                for n, trial in enumerate(trials, 1)
            ),
        )
        for number, trials in enumerate(sets, 1)
    ]
    quiz = Step(
        key="quiz",
        title="Check your understanding",
        questions=tuple(question for question, _ in QUIZ),
        truths={question.name: truth for question, truth in QUIZ},
    )
    briefing = [
        pages(
            "instructions", "Instructions", legends_page(), Step(key="the-task", title="Your task", text=TASK)
        ),
        Block(key="quiz", title="Quiz", role=Role.QUIZ, steps=(quiz,)),
    ]
    simulated = [line.simulated for line in lines]
    origin = "The speech is simulated." if all(simulated) else "Some of the speech is simulated."
    return Design(
        title=parameters.title,
        minutes=READING_MINUTES + task_minutes(sets[0]) + QUESTIONNAIRE_MINUTES * parameters.questionnaires,
        conditions=tuple(block.condition or "" for block in tasks),
        blocks=framed([*briefing, *tasks], parameters),
        notes=(*([ENRICHED] if parameters.enrich else []), *([origin] if any(simulated) else [])),
    )


def _lines(parameters: Parameters, owner_id: int) -> list[Line]:
    """The table's come last, so that its labels count where a mission has the same words."""
    lines = [
        line
        for row in missions_named(owner_id, parameters.missions)
        for line in lines_of(opened(row).mission)
    ]
    return lines + (lines_in(kept_table(owner_id, parameters.table)) if parameters.table else [])
