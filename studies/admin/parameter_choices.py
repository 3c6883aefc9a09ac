"""Form fields for the parameters that pick a researcher's missions, recordings, models and tables."""

from dataclasses import dataclass
from typing import Any, Self

from django import forms
from pydantic.fields import FieldInfo

from models_engine.errors import InputError
from models_engine.tables.upload import Upload
from studies.access import Right, right_to
from studies.admin.downloads import read_upload
from studies.modelling.media import keep_table
from studies.modelling.parameter_choices import Picks, built_in, choices
from studies.models import Study, User


@dataclass(frozen=True)
class Picker:
    owner_id: int
    may_browse: bool
    """Sharing a study shares nothing else of its owner's, so a collaborator is offered only what it has."""

    @classmethod
    def of_study(cls, study: Study, user: User) -> Self:
        return cls(study.owner_id, may_browse=right_to(study, user) is Right.OWN)

    def field(self, picks: Picks, field: FieldInfo, initial: Any) -> forms.Field:
        common: dict[str, Any] = {"label": field.title, "help_text": field.description or ""}
        if picks == "table":
            return TableField(self.owner_id, initial, **common)
        held = [initial] if isinstance(initial, str) else list(initial)
        offered = {
            value: label
            for value, label in choices(self.owner_id, picks).items()
            if self.may_browse or value in held or value in built_in(picks)
        }
        offered |= {
            value: f"{value[:12]} (no longer here)" for value in held if value and value not in offered
        }
        if picks == "missions":
            widget = forms.CheckboxSelectMultiple
            return forms.MultipleChoiceField(
                choices=offered, required=False, widget=widget, initial=held, **common
            )
        return forms.ChoiceField(choices=offered or {"": "None yet"}, initial=initial or None, **common)


class TableField(forms.FileField):
    """Its value is the stored file's reference. Left empty, it keeps the file that it had."""

    def __init__(self, owner_id: int, held: str, *, label: str, help_text: str) -> None:
        kept = f" Leave this empty to keep {held.partition(' ')[2]}." if held else ""
        super().__init__(required=False, label=label, help_text=help_text + kept)
        self.owner_id, self.held = owner_id, held

    def clean(self, data: Any, initial: Any = None) -> str:
        if not (file := super().clean(data)):
            return self.held
        try:
            return keep_table(self.owner_id, Upload(*read_upload(file)))
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
