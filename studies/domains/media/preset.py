"""Any video, stopped at the times that a table gives to ask its questions."""

from typing import Literal

from pydantic import Field

from models_engine.errors import InputError
from models_engine.media.video.clip import Cue
from models_engine.questions import Trial
from models_engine.usar.reading.transcripts import read_webvtt
from studies.design.presets.frame import (
    QUESTIONNAIRE_MINUTES,
    VIDEO_CONSENT,
    FrameParameters,
    framed,
    pages,
    reworded,
)
from studies.document import Block, Design, Role, Step
from studies.domains.usar.mission_presets import task_minutes
from studies.jobs import Progress
from studies.modelling.media import kept_table
from studies.modelling.parameter_choices import picks
from studies.models import Study

SUMMARY = (
    "People watch a video of yours, which stops for the questions in your table of cuts. It needs no log."
)

INSTRUCTIONS = """\
You will watch a video in short clips. After each one, you are asked about what you have seen or what comes next.

You can answer once a clip has ended, and replay it first if you like. If you are not sure, give your best guess. \
An answer cannot be changed once you have confirmed it."""

DEBRIEF = """\
This study is about how people understand and predict what they watch.

Please do not describe it to others who might take part."""
READING_MINUTES = 2


class Parameters(FrameParameters):
    title: str = reworded("title", "What happens next?")
    consent_text: str = reworded("consent_text", VIDEO_CONSENT)
    debrief_text: str = reworded("debrief_text", DEBRIEF)
    questionnaires: bool = reworded("questionnaires", False)
    shuffle: Literal[False] = picks("nothing", False)
    recording: str = picks(
        "recording", "", "Video", "Upload it under Recordings, where parts of it can be masked."
    )
    table: str = picks(
        "table",
        "",
        "Table of cuts",
        "CSV or xlsx, with a row for each question: cut (95.5 or 1:35), prompt, and options with | between. "
        "Optional: start, truth, key, and minimum and maximum for a number.",
    )
    captions: str = picks("table", "", "Captions", "Optional. WebVTT, on the video’s own clock.")
    instructions: str = Field(
        INSTRUCTIONS, min_length=1, max_length=20_000, title="Instructions", description="Markdown."
    )
    height_px: int = Field(720, ge=144, le=1080, title="Picture height", description="In pixels, at most.")


def check(parameters: Parameters, owner_id: int) -> None:
    _trials(parameters, owner_id)


def build(parameters: Parameters, seed: int, progress: Progress, study: Study) -> Design:
    trials = _trials(parameters, study.owner_id)
    steps = tuple(
        Step.of(trial, key=f"clip-{n}", title="Watch the clip") for n, trial in enumerate(trials, 1)
    )
    blocks = [
        pages(
            "instructions",
            "Instructions",
            Step(key="the-task", title="Your task", text=parameters.instructions),
        ),
        Block(key="clips", title="Watch and answer", role=Role.TASK, steps=steps),
    ]
    return Design(
        title=parameters.title,
        minutes=READING_MINUTES + task_minutes(trials) + QUESTIONNAIRE_MINUTES * parameters.questionnaires,
        conditions=("all",),
        blocks=framed(blocks, parameters),
    )


def _trials(parameters: Parameters, owner_id: int) -> list[Trial]:
    from models_engine.media.video.cut_table import read_cuts
    from studies.domains.media.recordings import probe_of, recording_named, source_of

    if not (parameters.recording and parameters.table):
        raise InputError("A video study needs a recording and a table of cuts.")
    row, table = recording_named(owner_id, parameters.recording), kept_table(owner_id, parameters.table)
    heard = read_webvtt(kept_table(owner_id, parameters.captions)) if parameters.captions else []
    cues = [
        Cue(start_s=said.start_s, end_s=said.end_s, speaker=said.callsign, text=said.text) for said in heard
    ]
    source = source_of(row, on_mission_clock=False)
    return read_cuts(
        table.read(), table.name, source, probe_of(row), height_px=parameters.height_px, cues=cues
    )
