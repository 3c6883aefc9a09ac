"""Setting a trajectory's decision points by hand. They go into the recipe, and so outlast a change of parameters."""

from collections.abc import Sequence

from models_engine import usar
from models_engine.errors import InputError
from models_engine.usar.video_study.decision_points import Point
from studies.design.builds import wanted_recipe
from studies.design.generation import regenerate
from studies.design.presets import PRESETS, preset_named
from studies.domains.usar import screens
from studies.domains.usar.mission_copies import kept_mission
from studies.domains.usar.presets import MAX_POINTS, MissionParameters
from studies.domains.usar.trajectories import Trajectory, basis_of, changed_missions, proposed
from studies.models import Study


def has_decision_points(study: Study) -> bool:
    return study.preset in PRESETS and issubclass(PRESETS[study.preset].Parameters, MissionParameters)


def advice_on_changed_missions(study: Study) -> list[str]:
    if not has_decision_points(study):
        return []
    parameters = preset_named(study.preset).Parameters.read(study.recipe["parameters"])
    return [
        f"{row} has been uploaded again, or given other beliefs, since these trials were generated. To take "
        "that up, save the Preset parameters again."
        for row in changed_missions(study, basis_of(parameters, study.recipe["seed"]))
    ]


def parameters_of(study: Study) -> MissionParameters:
    parameters = preset_named(study.preset).Parameters.read(wanted_recipe(study)["parameters"])
    assert isinstance(parameters, MissionParameters)
    return parameters


def trajectories_of(study: Study) -> list[Trajectory]:
    """Return the trajectories that the study's recipe has proposed, with the recordings as they now are."""
    parameters = parameters_of(study)

    def with_current_recordings(trajectory: Trajectory) -> Trajectory:
        if row := screens.mission_row(study.owner_id, trajectory.mission):
            sources = screens.sources_of(row, trajectory.view, parameters.picture)
            trajectory = trajectory.model_copy(update={"sources": sources})
        return trajectory.with_proposals(
            trajectory.covered_by_recordings(study.owner_id, trajectory.candidates), trajectory.sampled
        )

    return list(
        map(with_current_recordings, proposed(study, basis_of(parameters, wanted_recipe(study)["seed"])))
    )


def propose_again(study: Study) -> None:
    recipe = wanted_recipe(study)
    regenerate(study, recipe["parameters"], recipe["seed"], keep_edits=True)


def points_of(study: Study, trajectory: Trajectory) -> tuple[Point, ...]:
    return parameters_of(study).points.get(trajectory.key, trajectory.sampled)


def set_points(study: Study, trajectory: Trajectory, points: Sequence[Point] | None) -> None:
    """Generate the study anew with these points, or for None with the sample.

    Points that make no trial are refused at once.
    """
    study.refresh_from_db()
    parameters = parameters_of(study)
    by_hand = {key: kept for key, kept in parameters.points.items() if key != trajectory.key}
    if points is not None:
        if not 1 <= len(points) <= MAX_POINTS:
            raise InputError(f"A trajectory has from 1 to {MAX_POINTS} decision points.")
        labelled = usar.LabelledMission(kept_mission(study.owner_id, trajectory.mission), ())
        trajectory.trials(study.owner_id, labelled, points, parameters)
        by_hand[trajectory.key] = tuple(sorted(points, key=lambda point: point.time_s))
    seed = wanted_recipe(study)["seed"]
    regenerate(study, parameters.model_dump() | {"points": by_hand}, seed, keep_edits=True)
