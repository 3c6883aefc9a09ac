"""Utterances as trials, for people to label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models_engine.errors import InputError
from models_engine.questions import Trial
from models_engine.tables import flags
from models_engine.tables.upload import Upload
from models_engine.usar.mission import Mission
from models_engine.usar.reading.columns import read_frame, says_simulated, with_columns
from models_engine.usar.utterances.keywords import Keywords
from models_engine.usar.video_study.questions import MARKER_RELATED
from models_engine.usar.video_study.stimuli import Said

MAX_CHARACTERS = 2000


class Line(NamedTuple):
    text: str
    team: str
    simulated: bool
    label: bool | None = None


def lines_in(table: Upload) -> list[Line]:
    """Return the lines of a table that has `text`, and perhaps `team` and `marker_related`."""
    frame = read_frame(table, ["text", "team", MARKER_RELATED.key])
    frame = with_columns(frame, ["text"], ["team", MARKER_RELATED.key])
    labels, simulated = flags(frame, MARKER_RELATED.key), says_simulated(frame)
    return [
        Line(" ".join(text.split()), team, simulated, None if np.isnan(label) else bool(label))
        for text, team, label in zip(frame["text"], frame["team"], labels, strict=True)
    ]


def lines_of(mission: Mission) -> list[Line]:
    return [Line(said.text, mission.team or mission.trial, mission.simulated) for said in mission.utterances]


def utterance_trials(
    lines: Sequence[Line], sets: int, each: int, enrich: bool, rng: np.random.Generator
) -> list[list[Trial]]:
    """Return `sets` lists of `each` trials, with no text used twice.

    With `enrich`, up to half are marker talk, as judged by their label or else by a keyword.
    """
    distinct = list(
        {line.text.casefold(): line for line in lines if 0 < len(line.text) <= MAX_CHARACTERS}.values()
    )
    if len(distinct) < sets * each:
        raise InputError(
            f"{sets} × {each} utterances are asked for, and there are {len(distinct):,} different ones. Ask for fewer."
        )
    order = [distinct[place] for place in rng.permutation(len(distinct))]
    if enrich:
        matched = Keywords().detect([line.text for line in order])
        likely = [
            match if line.label is None else line.label for line, match in zip(order, matched, strict=True)
        ]
        first = [line for line, is_likely in zip(order, likely, strict=True) if is_likely]
        rest = [line for line, is_likely in zip(order, likely, strict=True) if not is_likely]
        half = sets * each // 2
        order = first[:half] + rest + first[half:]
    dealt = [order[start : sets * each : sets] for start in range(sets)]
    return [[_trial(lines_of_set[place]) for place in rng.permutation(each)] for lines_of_set in dealt]


def _trial(line: Line) -> Trial:
    return Trial(
        stimulus=Said(text=line.text, team=line.team, simulated=line.simulated),
        questions=(MARKER_RELATED,),
        truths={} if line.label is None else {MARKER_RELATED.key: str(int(line.label))},
    )
