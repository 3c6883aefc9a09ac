"""Any video, stopped at the times that a table gives to ask its questions."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from models_engine.errors import InputError
from models_engine.media.video.captions import MAX_CAPTIONS_BYTES, read_webvtt
from models_engine.media.video.clip import Clip, Cue, Source, Stretch
from models_engine.tables.times import format_time
from studies.design.parts import changed
from studies.design.presets import Preset
from studies.design.presets.frame import (
    VIDEO_CONSENT,
    FrameParameters,
    framed,
    pages,
    questionnaire_minutes,
    reworded,
)
from studies.design.problems import Problems
from studies.document import Block, Design, Role, Step
from studies.importing.trials import (
    QUESTION_COLUMNS,
    Screen,
    make_steps,
    read_screens,
    read_trial_table,
    require_column,
)
from studies.jobs import Progress
from studies.modelling.media import kept_table
from studies.modelling.parameter_choices import picks
from studies.models import Study

if TYPE_CHECKING:
    from models_engine.media.video.probe import Probe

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
SECONDS_PER_QUESTION = 8
MAX_QUESTIONS = 1000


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
        "Optional: start, truth, name, type, and minimum and maximum for a number.",
    )
    captions: str = picks("table", "", "Captions", "Optional. WebVTT, on the video’s own clock.")
    instructions: str = Field(
        INSTRUCTIONS, min_length=1, max_length=20_000, title="Instructions", description="Markdown."
    )
    height_px: int = Field(720, ge=144, le=1080, title="Picture height", description="In pixels, at most.")


def check(parameters: Parameters, owner_id: int) -> None:
    _steps(parameters, owner_id)


def build(parameters: Parameters, seed: int, progress: Progress, study: Study) -> Design:
    steps = _steps(parameters, study.owner_id)
    watching_s = sum(step.stimulus.viewing_s(reveal=False) for step in steps if step.stimulus)
    answering_s = SECONDS_PER_QUESTION * sum(len(step.questions) for step in steps)
    minutes = READING_MINUTES + math.ceil((watching_s + answering_s) / 60) + questionnaire_minutes(parameters)
    blocks = [
        pages(
            "instructions",
            "Instructions",
            Step(key="the-task", title="Your task", text=parameters.instructions),
        ),
        Block(key="clips", title="Watch and answer", role=Role.TASK, steps=tuple(steps)),
    ]
    return Design(
        title=parameters.title,
        minutes=minutes,
        conditions=("all",),
        blocks=framed(blocks, parameters),
    )


def _steps(parameters: Parameters, owner_id: int) -> list[Step]:
    # Here, so that listing the presets does not load the codecs.
    from studies.domains.media.recordings import probe_of, recording_named, source_of

    if not (parameters.recording and parameters.table):
        raise InputError("A video study needs a recording and a table of cuts.")
    row, table = recording_named(owner_id, parameters.recording), kept_table(owner_id, parameters.table)
    cues = []
    if parameters.captions:
        captions = kept_table(owner_id, parameters.captions)
        cues = read_webvtt(captions.read(MAX_CAPTIONS_BYTES), captions.name)
    source = source_of(row, on_mission_clock=False)
    return read_cuts(
        table.read(), table.name, source, probe_of(row), height_px=parameters.height_px, cues=cues
    )


def read_cuts(
    data: bytes, name: str, source: Source, probe: "Probe", *, height_px: int, cues: Sequence[Cue] = ()
) -> list[Step]:
    """Return a step for each cut of the table, in time order. A clip with no `start` begins at the cut before."""
    table, problems = read_trial_table(data, name, max_rows=MAX_QUESTIONS), Problems()
    require_column(table, "cut")
    table = table.filter(["start", "cut", *QUESTION_COLUMNS])
    # Pasted text brings other kinds of space, and the same words must be the same question.
    screens = read_screens(table.replace(r"[^\S\n]+", " ", regex=True), problems, by="cut", must_ask=True)
    problems.refuse(name)
    _number_unnamed_questions(screens)
    screens.sort(key=lambda screen: screen.time("cut") or 0)
    cuts_s = [0.0, *(screen.time("cut") or 0 for screen in screens)]
    numbers = {screen.row: number for number, screen in enumerate(screens, 1)}

    def bare_step(screen: Screen) -> Step:
        number, start_s, cut_s = numbers[screen.row], screen.time("start"), screen.time("cut")
        if start_s is None:
            start_s = cuts_s[number - 1]
        if cut_s is None:
            raise InputError("the cut is empty")
        if cut_s > probe.duration_s + 1 / probe.clip_fps:
            raise InputError(
                f"the cut at {format_time(cut_s)} is past the video's end, at {format_time(probe.duration_s)}"
            )
        if cut_s <= start_s:
            raise InputError("the cut is not after the clip's start")
        clip = Clip(
            sources=(source,),
            stretches=(Stretch(start_s=start_s, end_s=cut_s),),
            height_px=height_px,
            cues=tuple(cue for cue in cues if start_s < cue.end_s <= cut_s),
        )
        return Step(key=f"clip-{number}", title="Watch the clip", stimulus=clip)

    steps = make_steps(name, screens, bare_step, problems)
    problems.refuse(name)
    return steps


def _number_unnamed_questions(screens: Sequence[Screen]) -> None:
    """Name them question_1, question_2… down the table. The same wording and format get the same name."""
    unnamed = [asked for screen in screens for asked in screen.questions if not asked.is_named]
    names: dict[tuple[str, str], str] = {}
    for asked in sorted(unnamed, key=lambda asked: asked.row):
        wording = asked.question.prompt, asked.question.format.scored_as
        key = names.setdefault(wording, f"question_{len(names) + 1}")
        asked.question, asked.is_named = changed(asked.question, key=key), True


VIDEO = Preset(SUMMARY, Parameters, build, uses_files=True, check=check)
