"""A form for any set of parameters, made from their pydantic fields.

A parameter may pick one of the researcher's missions, recordings, models or tables.
"""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args, get_origin

from django import forms
from django.utils.text import capfirst
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from models_engine.errors import InputError, sentence
from models_engine.questions import Value
from models_engine.tables.upload import Upload
from studies.access import Right, right_to
from studies.admin.downloads import read_upload
from studies.modelling.media import keep_table
from studies.modelling.parameter_choices import Picks, built_in, choices, picks_of
from studies.models import Study, User


@dataclass(frozen=True)
class Picker:
    """Makes the field of a parameter that picks one of an owner's own things."""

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
        current = [initial] if isinstance(initial, str) else list(initial)
        offered = {
            value: label
            for value, label in choices(self.owner_id, picks).items()
            if self.may_browse or value in current or value in built_in(picks)
        }
        offered |= {
            value: f"{value[:12]} (no longer here)" for value in current if value and value not in offered
        }
        if picks == "missions":
            widget = forms.CheckboxSelectMultiple
            return forms.MultipleChoiceField(
                choices=offered, required=False, widget=widget, initial=current, **common
            )
        return forms.ChoiceField(choices=offered or {"": "None yet"}, initial=initial or None, **common)


class TableField(forms.FileField):
    """An upload whose value is the stored file's reference. Left empty, it keeps the file that it had."""

    def __init__(self, owner_id: int, current: str, *, label: str, help_text: str) -> None:
        kept = f" Leave this empty to keep {current.partition(' ')[2]}." if current else ""
        super().__init__(required=False, label=label, help_text=help_text + kept)
        self.owner_id, self.current = owner_id, current

    def clean(self, data: Any, initial: Any = None) -> str:
        if not (file := super().clean(data)):
            return self.current
        try:
            return keep_table(self.owner_id, Upload(*read_upload(file)))
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


LONG_TEXT = 1000
# Keeps a model's parameters apart from the form's own fields, such as `seed`.
PREFIX = "set_"


class ParameterForm(forms.Form):
    """Subclasses add their own fields, which come first. `parameters` is set once the form is valid."""

    def __init__(
        self,
        schema: type[Value],
        *args: Any,
        values: dict[str, Any] | None = None,
        picker: Picker | None = None,
        **kwargs: Any,
    ) -> None:
        """`picker` offers a researcher's own things to the parameters that pick them."""
        super().__init__(*args, **kwargs)
        self.schema = schema
        self.parameters: dict[str, Any] = {}
        self._kept: dict[str, Any] = {}
        picks = picks_of(schema)
        for name, field in schema.model_fields.items():
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            initial = (values or {}).get(name, default)
            if name not in picks:
                self.fields[PREFIX + name] = form_field(name, field, initial)
            elif picker and picks[name] != "nothing":
                self.fields[PREFIX + name] = picker.field(picks[name], field, initial)
            else:
                self._kept[name] = initial

    def clean(self) -> None:
        if any(name.startswith(PREFIX) for name in self.errors):
            return
        given = {name: self.cleaned_data.get(PREFIX + name) for name in self.schema.model_fields} | self._kept
        # Browsers send line ends as CRLF, which would make an untouched text a new version.
        self.parameters = {
            name: value.replace("\r\n", "\n") if isinstance(value, str) else value
            for name, value in given.items()
        }
        try:
            self.schema.model_validate(self.parameters)
        except ValidationError as error:
            for finding in error.errors():
                field = PREFIX + str(finding["loc"][0]) if finding["loc"] else None
                self.add_error(field if field in self.fields else None, capfirst(sentence(finding)))


def form_field(name: str, field: FieldInfo, initial: Any) -> forms.Field:
    common: dict[str, Any] = {
        "label": field.title or name.replace("_", " ").capitalize(),
        "help_text": field.description or "",
        "initial": initial,
    }
    kind: Any = field.annotation
    if kind is bool:
        return forms.BooleanField(required=False, **common)
    if get_origin(kind) is Literal:
        values = {str(value): value for value in get_args(kind)}
        return forms.TypedChoiceField(choices=[(text, text) for text in values], coerce=values.get, **common)
    for number, number_field in ((int, forms.IntegerField), (float, forms.FloatField)):
        if kind in (number, number | None):
            return number_field(required=kind is number, **common)
    if kind is str:
        is_long = any(getattr(limit, "max_length", 0) > LONG_TEXT for limit in field.metadata)
        return forms.CharField(required=False, widget=forms.Textarea if is_long else None, **common)
    return forms.JSONField(required=False, **common)
