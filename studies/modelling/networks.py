"""The trained models behind a run: finding them, and keeping them off the data that they learnt from."""

from typing import Any

from models_engine import catalog, usar
from models_engine.errors import InputError
from models_engine.usar.observers.talk import STARTER
from models_engine.usar.utterances.heard import share_heard
from models_engine.usar.watching.stimuli import MissionClip, Said
from studies.jobs import Progress
from studies.modelling.media import kept_mission
from studies.modelling.picks import KEYWORDS, MODEL_KINDS, digest_of, model_named, picks_of
from studies.modelling.starters import starter, trained_starter
from studies.models import Run, TrainedModel, Version

MOST_HEARD = 0.1


def model_picks(model: str) -> dict[str, str]:
    """Its parameters that name a trained model. Another package's model has none."""
    return picks_of(catalog.observer_class(model).Parameters) if model in catalog.OBSERVERS else {}


def is_neural(model: str) -> bool:
    fields = catalog.observer_class(model).Parameters.model_fields
    return any(fields[name].default == STARTER for name in model_picks(model))


def chosen_in_recipe(model: str, version: Version) -> dict[str, str]:
    """A preset's `talk_model` and `belief_model`, as this model's parameters. bert cannot be made of keywords."""
    recipe = version.recipe.get("parameters", {})
    chosen = {"marker-model": recipe.get("talk_model"), "belief-model": recipe.get("belief_model")}
    if not is_neural(model) or (model == "bert" and chosen["marker-model"] == KEYWORDS):
        return {}
    return {name: chosen[picks] for name, picks in model_picks(model).items() if chosen[picks]}


def lacks_starter(run: Run) -> bool:
    return any(run.parameters.get(name) == STARTER for name in model_picks(run.model))


def name_starters(run: Run, progress: Progress | None = None) -> None:
    """Puts each starter's hash in place of the word. With `progress`, it trains one that is not there yet."""
    owner_id = run.version.study.owner_id
    for name, picks in model_picks(run.model).items():
        if run.parameters.get(name) == STARTER:
            kind = MODEL_KINDS[picks]
            if row := starter(owner_id, kind, progress) if progress else trained_starter(owner_id, kind):
                run.parameters = run.parameters | {name: digest_of(row)}
                Run.objects.filter(pk=run.pk).update(parameters=run.parameters)


def trained_models(run: Run) -> dict[str, TrainedModel]:
    """By parameter."""
    return {
        name: model_named(run.version.study.owner_id, picks, str(run.parameters[name]))
        for name, picks in model_picks(run.model).items()
        if run.parameters.get(name, STARTER) not in (KEYWORDS, STARTER)
    }


def engine_parameters(run: Run) -> dict[str, Any]:
    """With folders for hashes. Refuses a model that learnt from what it would be scored on."""
    rows = trained_models(run)
    for row in rows.values():
        if met := _met_in_training(row, run.version):
            raise InputError(
                f"{row.name} was trained on {met}, which this study shows. Choose a model that was not."
            )
    return run.parameters | {name: str(row.path) for name, row in rows.items()}


def _met_in_training(model: TrainedModel, version: Version) -> str:
    card = usar.Card.read(model.card)
    teams = {team.upper() for team in card.split.train_teams}
    sources = {source.fingerprint: source.name for source in card.data if source.use != "test"}
    stimuli = [step.stimulus for _, step in version.design.steps()]
    for digest in dict.fromkeys(each.mission for each in stimuli if isinstance(each, MissionClip)):
        mission = kept_mission(version.study.owner_id, digest)
        if mission.fingerprint in sources:
            return f"the mission {mission.trial or digest[:12]}"
        if mission.team.upper() in teams:
            return f"the team {mission.team}"
    speakers = {each.team for each in stimuli if isinstance(each, Said)}
    if shared := sorted(team for team in speakers if team.upper() in teams):
        return f"the speech of team {shared[0]}"
    # Simulated teams share their small talk, whatever their phrasings.
    real = [each.text for each in stimuli if isinstance(each, Said) and not each.simulated]
    if (share := share_heard(model.path, real)) > MOST_HEARD:
        return f"{share:.0%} of the sentences"
    table = version.recipe.get("parameters", {}).get("table", "").partition(" ")[0]
    return f"the table {sources[table]}" if "" in speakers and table in sources else ""
