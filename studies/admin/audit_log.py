"""Putting changes of settings in a study's log."""

from django import forms
from django.http import HttpRequest

from studies.admin.owned import researcher
from studies.models import Study


def log_changes(request: HttpRequest, study: Study, form: forms.BaseForm) -> None:
    """With the old and new values, so not for a form that holds secrets."""

    def described(field: forms.BoundField) -> str:
        if isinstance(field.field, forms.ModelMultipleChoiceField):
            return str(field.label)
        old, new = (
            "none" if value is None else value for value in (field.initial, form.cleaned_data[field.name])
        )
        return f"{field.label} ({old} to {new})"

    if form.changed_data:
        changes = "; ".join(described(form[name]) for name in form.changed_data)
        study.audit.create(actor=researcher(request), action=f"Changed: {changes}")
