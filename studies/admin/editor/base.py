"""What the editor's pages share."""

import re
from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from models_engine.errors import InputError
from studies.admin.owned import admin_url, form_page
from studies.design.drafts import change_draft, draft_of
from studies.design.parts import MOVED, Address, name_of, part_at, stamp
from studies.document import Design
from studies.models import Study

PAGE_AT_DEPTH = ("design", "block", "step", "question")


class AddressConverter:
    regex = r"[0-9]{1,5}(?:-[0-9]{1,5}){0,2}"

    def to_python(self, value: str) -> Address:
        return tuple(map(int, value.split("-")))

    def to_url(self, value: Address) -> str:
        return "-".join(map(str, value))


class KeyField(forms.CharField):
    """A name for the exports. Capitals and spaces are put right, not refused."""

    def __init__(self, help_text: str, *, hyphens: bool = True) -> None:
        super().__init__(label="Name in the data", required=False, max_length=50, help_text=help_text)
        self.hyphens = hyphens

    def to_python(self, value: Any) -> str:
        return as_key(super().to_python(value) or "", hyphens=self.hyphens)


class TextField(forms.CharField):
    """Browsers send line ends as CRLF, which would make an untouched text a new item."""

    widget = forms.Textarea({"rows": 5})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


def as_key(typed: str, *, hyphens: bool = True) -> str:
    key = re.sub(r"\s+" if hyphens else r"[\s-]+", "_", typed.strip().lower())
    if key and not re.fullmatch(r"[a-z][a-z0-9_-]{0,49}", key):
        raise forms.ValidationError(
            f"“{typed}” must start with a letter, and hold only a to z, digits and _."
        )
    return key


def url_of(study: Study, address: Address) -> str:
    return admin_url(study, PAGE_AT_DEPTH[len(address)], *address)


def crumbs_to(study: Study, design: Design, address: Address) -> list[tuple[str, str]]:
    below = (address[:depth] for depth in range(1, len(address) + 1))
    return [
        ("Design", url_of(study, ())),
        *((name_of(part_at(design, at)), url_of(study, at)) for at in below),
    ]


def rows_under(study: Study, design: Design, address: Address, parts: Any) -> list[dict[str, Any]]:
    """Each part, with what its buttons need."""
    return [
        {
            "part": part,
            "name": name_of(part),
            "url": url_of(study, at := (*address, index)),
            "arrange": admin_url(study, "arrange", at),
            "stamp": stamp(design, at),
        }
        for index, part in enumerate(parts)
    ]


def change_as_seen(
    request: HttpRequest, study: Study, address: Address, summary: str, change: Callable[[Design], Design]
) -> None:
    """Refused if the part at the address is no longer the one that the page showed."""

    def checked(design: Design) -> Design:
        if request.POST.get("stamp") != stamp(design, address):
            raise InputError(MOVED)
        return change(design)

    change_draft(study, summary, checked)


def editor_form(
    request: HttpRequest,
    study: Study,
    address: Address,
    form: forms.BaseForm,
    change: Callable[[Design], Design],
    *,
    title: str,
    then: Callable[[Design], Address],
    **context: Any,
) -> HttpResponse:
    """A form that changes the part at the address, or adds to it. `then` finds the page to go to."""
    design = draft_of(study)
    form.fields["stamp"] = forms.CharField(widget=forms.HiddenInput, initial=stamp(design, address))

    def save() -> str:
        change_as_seen(request, study, address, title, change)
        return url_of(study, then(draft_of(study)))

    context = {"verb": "Save", "more_crumbs": crumbs_to(study, design, address[:2]), **context}
    return form_page(request, form, save, title=title, trail=study, **context)
