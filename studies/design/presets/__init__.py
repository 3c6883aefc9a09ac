"""Ready studies, each built from a few parameters."""

from collections.abc import Callable
from typing import Any, NamedTuple

from models_engine.errors import InputError
from studies.design.presets.frame import FrameParameters
from studies.document import Design
from studies.domains.media import preset as video
from studies.domains.usar import mission_presets
from studies.domains.walks import gridworld_preset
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
        mission_presets.SUMMARY,
        mission_presets.Parameters,
        mission_presets.build,
        unstated=mission_presets.UNSTATED,
    ),
    "false-belief": Preset(mission_presets.SUMMARY, mission_presets.Parameters, mission_presets.build),
    "food-trucks": Preset(mission_presets.SUMMARY, mission_presets.Parameters, mission_presets.build),
    "usar-team": Preset(
        mission_presets.TEAM_SUMMARY, mission_presets.TeamParameters, mission_presets.build_team, True
    ),
    "usar-individual": Preset(
        mission_presets.RESCUER_SUMMARY,
        mission_presets.RescuerParameters,
        mission_presets.build_rescuer,
        True,
    ),
    "utterances": Preset(
        mission_presets.SUMMARY,
        mission_presets.Parameters,
        mission_presets.build,
        True,
        mission_presets.check,
    ),
    "video": Preset(video.SUMMARY, video.Parameters, video.build, True, video.check),
    "folder": Preset(folder.SUMMARY, folder.Parameters, folder.build, True),
}


def preset_named(slug: str) -> Preset:
    if slug not in PRESETS:
        raise InputError(f"There is no preset {slug!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[slug]
