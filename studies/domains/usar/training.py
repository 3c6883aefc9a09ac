"""Training the two kinds of search-and-rescue network, from the admin's forms or from `onlooker train`."""

import re
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django import forms
from django.db.models import QuerySet

from models_engine import usar
from models_engine.errors import InputError
from models_engine.networks.model_cards import Card
from models_engine.progress import Progress
from models_engine.tables import column_name
from models_engine.usar.beliefs.belief_models import STARTER_FOLDER
from models_engine.usar.reading.missions import files_in
from models_engine.usar.utterances.examples import share_heard
from models_engine.usar.utterances.options import (
    PAPER_ENCODER,
    SMALL_ENCODER,
    SMALL_ENCODER_REVISION,
    TINY_ENCODER,
)
from models_engine.usar.video_study.stimuli import MissionClip, Said
from studies.admin.parameter_form import PREFIX
from studies.admin.trained_model import TrainingForm
from studies.domains.usar.labels import as_upload
from studies.domains.usar.mission_copies import kept_mission
from studies.domains.usar.missions import opened
from studies.management.base import add_repeated, progress_bar
from studies.modelling.trained_models import ModelKind, chosen_rows
from studies.models import LabelTable, Mission, TrainedModel, User, Version
from studies.results.comparisons import read_column_names

MOST_HEARD = 0.1


class UsarModelKind(ModelKind):
    """What both kinds share. A starter's seeds differ from those of any study's simulated missions."""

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


class Utterances(UsarModelKind):
    summary = "BERT, fine-tuned to find talk about markers or maps."
    command_help = "fine-tune BERT to find marker talk or map talk"
    Options = usar.UtteranceOptions
    form = "studies.domains.usar.training:UtterancesForm"
    starter_options = {
        "encoder": SMALL_ENCODER,
        "revision": SMALL_ENCODER_REVISION,
        "simulated_teams": 16,
        "repeats": 2,
    }
    starter_edition = 2

    def train(
        self, out: Path, progress: Progress, options: dict[str, Any], inputs: dict[str, list[int]]
    ) -> Card:
        learn, test = (
            [as_upload(row) for row in chosen_rows(LabelTable, inputs.get(use, []))]
            for use in ("tables", "test")
        )
        return usar.train_utterances(learn, out, usar.UtteranceOptions.read(options), progress, test=test)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "tables", type=Path, nargs="*", metavar="TABLE", help="CSV or xlsx, with text, the label and team"
        )
        parser.add_argument(
            "--test", type=Path, action="append", default=[], metavar="TABLE", help="score on this table"
        )
        add_repeated(parser, "--column", "OURS=THEIRS", "a column's name in the tables")

    def train_from_files(self, options: usar.UtteranceOptions, arguments: dict[str, Any]) -> Card:
        columns = read_column_names(arguments["column"])
        tables = [usar.Upload.at(path, columns) for path in arguments["tables"]]
        test = [usar.Upload.at(path, columns) for path in arguments["test"]]
        with progress_bar(f"Fine-tuning {options.encoder}") as progress:
            return usar.train_utterances(tables, arguments["out"], options, progress, test=test)


class Beliefs(UsarModelKind):
    summary = "Three GRUs, which infer from a rescuer’s actions which marker legend they go by."
    command_help = "train the GRUs to infer legends"
    Options = usar.BeliefOptions
    form = "studies.domains.usar.training:BeliefsForm"
    starter_edition = 2
    shipped_starter = STARTER_FOLDER

    def train(
        self, out: Path, progress: Progress, options: dict[str, Any], inputs: dict[str, list[int]]
    ) -> Card:
        labelled = [opened(row) for row in chosen_rows(Mission, inputs.get("missions", []))]
        talk = classifier(inputs.get("talk", []))
        return usar.train_beliefs(labelled, out, usar.BeliefOptions.read(options), progress, talk=talk)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "missions",
            type=Path,
            nargs="?",
            metavar="MISSIONS_DIR",
            help="logs and belief tables; default: simulated",
        )
        parser.add_argument(
            "--talk",
            default="keywords",
            metavar="DIR",
            help="a model from `train utterances`; default: keywords",
        )

    def train_from_files(self, options: usar.BeliefOptions, arguments: dict[str, Any]) -> Card:
        talk = usar.load_classifier(arguments["talk"], "marker")
        missions = _labelled_missions(arguments["missions"]) if arguments["missions"] else []
        with progress_bar("Training" if missions else "Simulating missions, then training") as progress:
            return usar.train_beliefs(missions, arguments["out"], options, progress, talk=talk)


def _labelled_missions(folder: Path) -> list[usar.LabelledMission]:
    files = files_in(folder)
    if not files:
        raise InputError(f"{folder} holds no mission log.")
    with progress_bar("Reading the missions") as progress:
        readings = usar.read_missions(files, progress)
    for reading in readings:
        for note in reading.notes:
            print(f"{reading.mission.trial}: {note}", file=sys.stderr)
    return [usar.LabelledMission(reading.mission, reading.beliefs) for reading in readings]


def classifier(ids: list[int]) -> usar.TalkClassifier:
    """Return the trained classifier with that id, or `keywords` if none was chosen."""
    return usar.load_classifier(chosen_rows(TrainedModel, ids)[0].path if ids else "keywords", "marker")


ENCODER = PREFIX + "encoder"
ENCODERS = {
    PAPER_ENCODER: "BERT base, as in the paper: about an hour on a CPU",
    SMALL_ENCODER: "MiniLM, a small one: minutes",
    TINY_ENCODER: "BERT tiny: seconds, for a first try",
}


def trained(owner: User, kind: str) -> QuerySet[TrainedModel]:
    return TrainedModel.objects.filter(owner=owner, kind=kind, card__isnull=False)


def talk_field(owner: User) -> forms.ModelChoiceField:
    return forms.ModelChoiceField(
        trained(owner, "utterances").filter(card__parameters__topic="marker"),
        required=False,
        empty_label="keywords",
        label="Talk classifier",
        help_text="Finds the marker talk that cuts a mission into intervals.",
    )


def _several(rows: QuerySet, label: str, help_text: str) -> forms.ModelMultipleChoiceField:
    return forms.ModelMultipleChoiceField(
        rows, required=False, widget=forms.CheckboxSelectMultiple, label=label, help_text=help_text
    )


class UtterancesForm(TrainingForm):
    def __init__(self, owner: User, *args: Any) -> None:
        super().__init__(usar.UtteranceOptions, *args)
        self.owner = owner
        tables = LabelTable.in_use.filter(owner=owner).defer("data")
        self.fields["tables"] = _several(tables, "Train on", "Upload them under Label tables.")
        self.fields["test"] = _several(tables, "Test on", "With none, a share of the teams is held out.")
        self.fields[ENCODER] = forms.ChoiceField(label="Encoder", choices=ENCODERS, initial=PAPER_ENCODER)
        self.fields["other_encoder"] = forms.CharField(
            label="Another encoder",
            required=False,
            max_length=200,
            help_text="In place of those: its full name on Hugging Face, such as FacebookAI/roberta-base.",
        )
        self.order_fields(["name", "tables", "test", ENCODER, "other_encoder", PREFIX + "revision"])

    def start_from(self, model: TrainedModel) -> None:
        super().start_from(model)
        if self.initial[ENCODER] not in ENCODERS:
            self.initial["other_encoder"] = self.initial.pop(ENCODER)

    def clean_other_encoder(self) -> str:
        encoder = self.cleaned_data["other_encoder"]
        is_hub_name = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", encoder)
        if encoder and not (self.owner.is_superuser if Path(encoder).exists() else is_hub_name):
            raise forms.ValidationError(
                f"“{encoder}” is no full name, which has a / after its publisher’s. Only a superuser may name a "
                "folder on the server. Empty this to use one from the list."
            )
        return encoder

    def clean(self) -> None:
        if other := self.cleaned_data.get("other_encoder"):
            self.cleaned_data[ENCODER] = other
        super().clean()
        if self.errors:
            return
        tables, test = self.cleaned_data["tables"], self.cleaned_data["test"]
        if not tables and not self.parameters["simulated_teams"]:
            self.add_error("tables", "Choose a table, or add simulated teams.")
        if set(tables) & set(test):
            self.add_error("test", "A model cannot be tested on a table that it is trained on.")
        label = self.parameters["label"]
        for table in (*tables, *test):
            columns = table.document["summary"]["labels"]
            if column_name(label) not in map(column_name, columns):
                cause = f"{table} has no label column {label}. It has {', '.join(columns)}."
                self.add_error(PREFIX + "label", cause)

    def inputs(self) -> dict[str, Any]:
        return {use: self.cleaned_data[use] for use in ("tables", "test")}


class BeliefsForm(TrainingForm):
    def __init__(self, owner: User, *args: Any) -> None:
        super().__init__(usar.BeliefOptions, *args)
        missions = Mission.objects.filter(owner=owner, beliefs__isnull=False).only("trial", "simulated")
        self.fields["missions"] = _several(
            missions,
            "Missions",
            "Those with true beliefs are listed. With none, it trains on simulated teams.",
        )
        self.fields["talk"] = talk_field(owner)
        self.order_fields(["name", "missions", "talk"])

    def start_from(self, model: TrainedModel) -> None:
        super().start_from(model)
        self.initial["talk"] = next(iter(self.initial["talk"]), None)

    def inputs(self) -> dict[str, Any]:
        talk = self.cleaned_data["talk"]
        return {"missions": self.cleaned_data["missions"], "talk": [talk] if talk else []}
