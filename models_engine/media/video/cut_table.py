"""A table of cuts and questions, which makes trials of a plain video."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Cue, Source, Stretch
from models_engine.media.video.probe import Probe
from models_engine.media.video.times import format_time, seconds
from models_engine.questions import Choice, Number, Question, Text, Trial
from models_engine.questions.typed import read_answer, read_options, typed_name
from models_engine.tables import fault, numbers, read_table

NAMES = {
    "cut": ("cut", "cut_s", "time", "time_s", "end", "end_s"),
    "prompt": ("prompt", "question"),
    "start": ("start", "start_s"),
    "key": ("key",),
    "options": ("options", "choices"),
    "truth": ("truth", "correct"),
    "minimum": ("minimum", "min"),
    "maximum": ("maximum", "max"),
}
MAX_ROWS = 1000


def read_cuts(
    data: bytes, name: str, source: Source, probe: Probe, *, height_px: int, cues: Sequence[Cue] = ()
) -> list[Trial]:
    """In time order. Rows with the same cut are the questions of one clip."""
    frame = _with_our_names(
        read_table(data, name, expected=[other for spellings in NAMES.values() for other in spellings]), name
    )
    cuts_s, starts_s = seconds(frame, "cut").round(3), seconds(frame, "start", required=False).round(3)
    if (late := cuts_s > probe.duration_s + 1 / probe.clip_fps).any():
        cut, end = frame["cut"].iloc[late.argmax()], format_time(probe.duration_s)
        raise fault(frame, late.argmax(), f"the cut at {cut} is past the video's end, at {end}.")
    if (early := cuts_s <= np.nan_to_num(starts_s)).any():
        raise fault(frame, early.argmax(), "the cut is not after the clip's start.")
    asked = _questions(frame)
    trials, previous_s = [], 0.0
    for cut_s, group in groupby(np.argsort(cuts_s, kind="stable").tolist(), lambda row: float(cuts_s[row])):
        rows = list(group)
        if len(typed := {float(starts_s[row]) for row in rows if not np.isnan(starts_s[row])}) > 1:
            raise fault(frame, rows[-1], "rows with the same cut have different starts.")
        if len({asked[row][0].key for row in rows}) < len(rows):
            raise fault(frame, rows[-1], "the same question is asked twice at this cut.")
        start_s = typed.pop() if typed else previous_s
        clip = Clip(
            sources=(source,),
            stretches=(Stretch(start_s=start_s, end_s=cut_s),),
            height_px=height_px,
            cues=tuple(cue for cue in cues if start_s < cue.end_s <= cut_s),
        )
        truths = {question.key: truth for question, truth in (asked[row] for row in rows) if truth}
        trials.append(Trial(stimulus=clip, questions=tuple(asked[row][0] for row in rows), truths=truths))
        previous_s = cut_s
    return trials


def _with_our_names(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    found = {
        ours: next((other for other in others if other in frame), None) for ours, others in NAMES.items()
    }
    for needed in ("cut", "prompt"):
        if found[needed] is None:
            raise InputError(f"{name} has no column {needed!r}. Its columns are {', '.join(frame.columns)}.")
    if not 0 < len(frame) <= MAX_ROWS:
        raise InputError(f"{name} has {len(frame):,} questions, and must have from 1 to {MAX_ROWS:,}.")
    return frame.assign(**{ours: "" if theirs is None else frame[theirs] for ours, theirs in found.items()})


def _questions(frame: pd.DataFrame) -> list[tuple[Question, str]]:
    """Each with its truth. Rows that have no key share one where their prompts and formats are the same."""
    limits = {column: numbers(frame, column, percent_of=100) for column in ("minimum", "maximum")}
    unnamed: dict[tuple[str, str], str] = {}
    kinds: dict[str, str] = {}
    asked = []
    for row, typed in enumerate(frame[list(NAMES)].to_dict("records")):
        # Text that was pasted brings other kinds of space, and the same words must be the same option.
        cells = {column: re.sub(r"[^\S\n]+", " ", cell) for column, cell in typed.items()}
        try:
            if not cells["prompt"]:
                raise InputError("the prompt is empty")
            answer_format = _format(cells, limits["minimum"][row], limits["maximum"][row])
            key = typed_name(cells["key"]) or unnamed.setdefault(
                (cells["prompt"], answer_format.kind), f"question_{len(unnamed) + 1}"
            )
            if kinds.setdefault(key, answer_format.kind) != answer_format.kind:
                raise InputError(
                    f"{key} takes a {kinds[key]} in an earlier row, and a {answer_format.kind} here"
                )
            question = Question.read({"key": key, "prompt": cells["prompt"], "format": answer_format})
            asked.append((question, cells["truth"] and read_answer(question, cells["truth"])))
        except InputError as error:
            raise fault(frame, row, f"{str(error).rstrip('.')}.") from error
    return asked


def _format(cells: dict[Any, str], minimum: float, maximum: float) -> Choice | Number | Text:
    if cells["options"]:
        labels = [label.strip() for label in re.split(r"[|\n]", cells["options"]) if label.strip()]
        if len(labels) < 2:
            raise InputError("put | between the options, as in left | right")
        return Choice(options=tuple(read_options(labels, codes=False, is_scale=False)))
    if cells["minimum"] or cells["maximum"]:
        if np.isnan([minimum, maximum]).any():
            raise InputError("a question that takes a number needs a minimum and a maximum, both numbers")
        return Number.read({"minimum": minimum, "maximum": maximum})
    return Text()
