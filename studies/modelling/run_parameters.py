"""The trained models behind a run: finding them, and keeping them off the data that they learnt from."""

from typing import Any

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.networks.model_cards import STARTER, ModelChoice
from models_engine.progress import Progress
from studies.modelling.parameter_choices import picks_of
from studies.modelling.trained_models import digest_of, model_kind, model_named, starter, trained_starter
from studies.models import Run, TrainedModel, Version


def model_choices(model: str) -> dict[str, ModelChoice]:
    """Return the model's parameters that name a trained model. A model from another package has none."""
    picks = picks_of(catalog.observer_class(model).Parameters) if model in catalog.OBSERVERS else {}
    return {name: choice for name, choice in picks.items() if isinstance(choice, ModelChoice)}


def chosen_in_recipe(model: str, version: Version) -> dict[str, str]:
    """Return the trained models that the preset's parameters choose for a network, by the network's parameter."""
    choices = model_choices(model)
    if not (choices and catalog.observer_class(model).needs_neural):
        return {}
    recipe = version.recipe.get("parameters", {})
    chosen = {name: recipe.get(choice.preset_parameter, "") for name, choice in choices.items()}
    # A word that stands for no trained model suits only the parameters that list it.
    words = {
        word
        for other in catalog.OBSERVERS
        for choice in model_choices(other).values()
        for word in choice.built_in
    }
    return {
        name: value
        for name, value in chosen.items()
        if value and (value not in words or value in choices[name].built_in)
    }


def lacks_starter(run: Run) -> bool:
    return any(run.parameters.get(name) == STARTER for name in model_choices(run.model))


def name_starters(run: Run, progress: Progress | None = None) -> None:
    """Replace "starter" in the run's parameters by that model's hash. With `progress`, train it if it is missing."""
    owner_id = run.version.study.owner_id
    for name, choice in model_choices(run.model).items():
        if run.parameters.get(name) == STARTER:
            row = (
                starter(owner_id, choice.kind, progress)
                if progress
                else trained_starter(owner_id, choice.kind)
            )
            if row:
                run.parameters = run.parameters | {name: digest_of(row)}
                Run.objects.filter(pk=run.pk).update(parameters=run.parameters)


def trained_models(run: Run) -> dict[str, TrainedModel]:
    """Return the trained models that the run's parameters name, by parameter."""
    return {
        name: model_named(run.version.study.owner_id, choice, str(run.parameters[name]))
        for name, choice in model_choices(run.model).items()
        if run.parameters.get(name, STARTER) not in (STARTER, *choice.built_in)
    }


def engine_parameters(run: Run) -> dict[str, Any]:
    """Return the run's parameters with folders in place of hashes. Refuse a model that was trained on this study."""
    rows = trained_models(run)
    for row in rows.values():
        if met := model_kind(row.kind).seen_in_training(row, run.version):
            raise InputError(
                f"{row.name} was trained on {met}, which this study shows. Choose a model that was not."
            )
    return run.parameters | {name: str(row.path) for name, row in rows.items()}
