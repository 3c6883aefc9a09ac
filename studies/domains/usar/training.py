"""The two kinds of search-and-rescue network."""

from pathlib import Path
from typing import Any

from models_engine import usar
from models_engine.networks.model_cards import Card
from models_engine.progress import Progress
from models_engine.usar.beliefs.belief_models import STARTER_FOLDER
from models_engine.usar.utterances.examples import share_heard
from models_engine.usar.video_study.stimuli import MissionClip, Said
from studies.domains.usar.labels import as_upload
from studies.domains.usar.mission_copies import kept_mission
from studies.domains.usar.missions import opened
from studies.modelling.trained_models import ModelKind, chosen_rows
from studies.models import LabelTable, Mission, TrainedModel, Version

MOST_HEARD = 0.1


class RescueModelKind(ModelKind):
    """A starter's seeds are drawn apart from those of a study's simulated missions, so it has met none of those."""

    def seen_in_training(self, model: TrainedModel, version: Version) -> str:
        card = Card.read(model.card)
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


class Utterances(RescueModelKind):
    summary = "BERT, fine-tuned to find talk about markers or maps."
    form = "studies.domains.usar.training_forms:UtterancesForm"
    starter_options = {"encoder": usar.SMALL_ENCODER, "simulated_teams": 16, "repeats": 2}
    starter_edition = 2

    def train(
        self, out: Path, progress: Progress, options: dict[str, Any], inputs: dict[str, list[int]]
    ) -> Card:
        learn, test = (
            [as_upload(row) for row in chosen_rows(LabelTable, inputs.get(use, []))]
            for use in ("tables", "test")
        )
        return usar.train_utterances(learn, out, usar.UtteranceOptions.read(options), progress, test=test)


class Beliefs(RescueModelKind):
    summary = "Three GRUs, which infer from a rescuer’s actions which marker legend they go by."
    form = "studies.domains.usar.training_forms:BeliefsForm"
    starter_edition = 2
    shipped_starter = STARTER_FOLDER

    def train(
        self, out: Path, progress: Progress, options: dict[str, Any], inputs: dict[str, list[int]]
    ) -> Card:
        labelled = [opened(row) for row in chosen_rows(Mission, inputs.get("missions", []))]
        talk = classifier(inputs.get("talk", []))
        return usar.train_beliefs(labelled, out, usar.BeliefOptions.read(options), progress, talk=talk)


def classifier(ids: list[int]) -> usar.TalkClassifier:
    """The trained one, or `keywords` if none was chosen."""
    return usar.load_classifier(chosen_rows(TrainedModel, ids)[0].path if ids else "keywords", "marker")
