"""What to train each network on, from the researcher's own uploads."""

import re
from pathlib import Path
from typing import Any

from django import forms
from django.db.models import QuerySet

from models_engine import usar
from models_engine.tables import column_name
from models_engine.usar.utterances.options import PAPER_ENCODER, SMALL_ENCODER, TINY_ENCODER
from studies.admin.parameter_form import PREFIX
from studies.admin.trained_model import TrainingForm
from studies.models import LabelTable, Mission, TrainedModel, User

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
        tables = LabelTable.objects.filter(owner=owner).defer("data")
        self.fields["tables"] = _several(tables, "Train on", "Upload them under Label tables.")
        self.fields["test"] = _several(tables, "Test on", "With none, a share of the teams is held out.")
        self.fields[ENCODER] = forms.ChoiceField(label="Encoder", choices=ENCODERS, initial=PAPER_ENCODER)
        self.fields["other_encoder"] = forms.CharField(
            label="Another encoder",
            required=False,
            max_length=200,
            help_text="In place of those: its full name on Hugging Face, such as FacebookAI/roberta-base.",
        )
        self.order_fields(["name", "tables", "test", ENCODER, "other_encoder"])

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
