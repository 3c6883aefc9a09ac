"""Ready studies, each built from a few parameters."""

from collections.abc import Callable
from typing import Any, NamedTuple

from models_engine.errors import InputError
from studies.design.presets.frame import FrameParameters
from studies.document import Design
from studies.domains.media import preset as video
from studies.domains.usar import mission_presets as rescue
from studies.domains.usar import utterance_preset as utterances
from studies.domains.walks import false_belief_preset as false_belief
from studies.domains.walks import food_trucks_preset as food_trucks
from studies.domains.walks import gridworld_preset as gridworld
from studies.importing import preset as folder


class Preset(NamedTuple):
    summary: str
    Parameters: type[FrameParameters]
    build: Callable[..., Design]
    """Of the parameters, the seed and a progress callback."""
    uses_files: bool = False
    """Then `build` also gets the study, whose owner's missions, recordings and models it may take."""
    check: Callable[[Any, int], None] | None = None
    """Of the parameters and the owner's id: what can be refused at once, before any job."""
    unstated: dict[str, Any] = {}
    """What a stored recipe means by lacking a parameter, where that is not the default."""

    def parameters_in(self, recipe: dict[str, Any]) -> dict[str, Any]:
        return self.unstated | recipe["parameters"]


PRESETS = {
    "gridworld": Preset(
        gridworld.SUMMARY, gridworld.Parameters, gridworld.build, unstated=gridworld.UNSTATED
    ),
    "false-belief": Preset(false_belief.SUMMARY, false_belief.Parameters, false_belief.build),
    "food-trucks": Preset(food_trucks.SUMMARY, food_trucks.Parameters, food_trucks.build),
    "usar-team": Preset(rescue.TEAM_SUMMARY, rescue.TeamParameters, rescue.build_team, True),
    "usar-individual": Preset(rescue.RESCUER_SUMMARY, rescue.RescuerParameters, rescue.build_rescuer, True),
    "utterances": Preset(utterances.SUMMARY, utterances.Parameters, utterances.build, True, utterances.check),
    "video": Preset(video.SUMMARY, video.Parameters, video.build, True, video.check),
    "folder": Preset(folder.SUMMARY, folder.Parameters, folder.build, True),
}


def preset_named(slug: str) -> Preset:
    if slug not in PRESETS:
        raise InputError(f"There is no preset {slug!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[slug]
