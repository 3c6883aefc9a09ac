"""Setting a trajectory's decision points by hand. They go into the recipe, and so outlast a change of parameters."""

from collections.abc import Sequence

from django.db import transaction

from models_engine import usar
from models_engine.errors import InputError
from models_engine.usar.video_study.decision_points import Point
from studies.design.generation import change_recipe, queue_build
from studies.design.presets import preset_named
from studies.design.rescue.mission_presets import MAX_POINTS, MissionParameters
from studies.design.rescue.trajectories import Trajectory
from studies.modelling.rescue.mission_copies import kept_mission
from studies.models import Study


def parameters_of(study: Study) -> MissionParameters:
    parameters = preset_named(study.preset).Parameters.read(study.recipe["parameters"])
    assert isinstance(parameters, MissionParameters)
    return parameters


def points_of(study: Study, trajectory: Trajectory) -> tuple[Point, ...]:
    return parameters_of(study).points.get(trajectory.key, trajectory.sampled)


@transaction.atomic
def set_points(study: Study, trajectory: Trajectory, points: Sequence[Point] | None) -> None:
    """None goes back to the sample. Points that make no trial are refused here, before the draft goes."""
    study = study.locked()
    parameters = parameters_of(study)
    by_hand = {key: kept for key, kept in parameters.points.items() if key != trajectory.key}
    if points is not None:
        if not 1 <= len(points) <= MAX_POINTS:
            raise InputError(f"A trajectory has from 1 to {MAX_POINTS} decision points.")
        labelled = usar.LabelledMission(kept_mission(study.owner_id, trajectory.mission), ())
        trajectory.trials(study.owner_id, labelled, points, parameters)
        by_hand[trajectory.key] = tuple(sorted(points, key=lambda point: point.time_s))
    edited = study.draft_id or study.recipe.get("around")
    change_recipe(study, parameters.model_dump() | {"points": by_hand}, study.recipe["seed"], around=edited)
    queue_build(study)
