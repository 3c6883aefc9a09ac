"""Ready studies, each built from a few parameters."""

from collections.abc import Callable
from typing import Any, NamedTuple

from models_engine.errors import InputError
from studies.design.presets import false_belief, gridworld
from studies.design.presets.frame import FrameParameters
from studies.document import Design
from studies.jobs import Progress


class Preset(NamedTuple):
    summary: str
    Parameters: type[FrameParameters]
    build: Callable[[Any, int, Progress], Design]


PRESETS = {
    "gridworld": Preset(gridworld.SUMMARY, gridworld.Parameters, gridworld.build),
    "false-belief": Preset(false_belief.SUMMARY, false_belief.Parameters, false_belief.build),
}


def preset_named(slug: str) -> Preset:
    if slug not in PRESETS:
        raise InputError(f"There is no preset {slug!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[slug]
