"""What the editor's pages share."""

import re
from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from models_engine.errors import InputError
from models_engine.questions.names import MAX_NAME, typed_name
from studies.admin.owned import ShowAgainError, admin_url, form_page
from studies.catalog import queue_media
from studies.design.drafts import change_draft, draft_of
from studies.design.parts import MOVED, Address, name_of, part_at, present_address, stamp
from studies.document import Design
from studies.models import Study
from studies.models.design import load_design

PAGE_AT_DEPTH = ("design", "block", "step", "question")


class AddressConverter:
    regex = r"[0-9]{1,5}(?:-[0-9]{1,5}){0,2}"

    def to_python(self, value: str) -> Address:
        return tuple(map(int, value.split("-")))

    def to_url(self, value: Address) -> str:
        return "-".join(map(str, value))


class KeyField(forms.CharField):
    """A name for the exports, which is kept as typed."""

    def __init__(self, help_text: str) -> None:
        super().__init__(label="Name in the data", required=False, max_length=MAX_NAME, help_text=help_text)

    def to_python(self, value: Any) -> str:
        return as_key(super().to_python(value) or "")


class TextField(forms.CharField):
    """Text with plain line ends. Browsers send CRLF, which would make an untouched text a new item."""

    widget = forms.Textarea({"rows": 5})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class PartForm(forms.Form):
    """The form of a part of the draft. Only what was edited is checked and saved.

    A field cannot always show a stored value exactly, and a colleague may have changed it since.
    """

    def __init__(self, *args: Any, stored: dict[str, Any] | None = None, **kwargs: Any) -> None:
        """`stored` is what the fields show of the part. It is None for a new one."""
        self.is_new = stored is None
        super().__init__(*args, **kwargs)
        self.initial = {**self.initial, **(stored or {})}

    @property
    def edited(self) -> dict[str, Any]:
        """The clean values that differ from what the form first showed, or all of a new part's."""
        return {name: value for name, value in self.cleaned_data.items() if self._is_edited(name)}

    def _is_edited(self, name: str) -> bool:
        if self.is_new:
            return True
        shown = self[name]
        if not isinstance(shown.field, forms.CharField):
            return shown.field.has_changed(shown.initial, shown.data)
        # A browser changes the line ends of a text area, and drops those of a one-line field.
        line_end = "\n" if isinstance(shown.field.widget, forms.Textarea) else ""
        before, after = (
            re.sub(r"\r\n?|\n", line_end, text or "").strip() for text in (shown.initial, shown.data)
        )
        return before != after

    def clean(self) -> None:
        for name in self.errors.keys() & self.fields.keys() - {"stamp"}:
            if not self._is_edited(name):
                del self.errors[name]


def as_key(typed: str) -> str:
    try:
        return typed_name(typed)
    except InputError as error:
        raise forms.ValidationError(str(error)) from error


def url_of(study: Study, address: Address) -> str:
    return admin_url(study, PAGE_AT_DEPTH[len(address)], *address)


def crumbs_to(study: Study, design: Design, address: Address) -> list[tuple[str, str]]:
    below = (address[:depth] for depth in range(1, len(address) + 1))
    return [
        ("Design", url_of(study, ())),
        *((name_of(part_at(design, at)), url_of(study, at)) for at in below),
    ]


def rows_under(study: Study, design: Design, address: Address, parts: Any) -> list[dict[str, Any]]:
    """Return a row for each part, with what its buttons need."""
    rows = []
    for index, part in enumerate(parts):
        at = (*address, index)
        rows.append(
            {
                "part": part,
                "name": name_of(part),
                "url": url_of(study, at),
                "arrange": admin_url(study, "arrange", at),
                "stamp": stamp(design, at),
            }
        )
    return rows


class MovedError(InputError):
    """The part of the draft that a page showed is no longer there as it was."""


def draft_as_seen(request: HttpRequest, study: Study) -> Design:
    """Return the draft that a posted form was made from, in which its part still exists."""
    seen = request.POST.get("draft", "")
    return load_design(seen) if seen and study.edits.filter(before=seen).exists() else draft_of(study)


def as_opened(request: HttpRequest, study: Study, address: Address, depth: int) -> tuple[Design, Address]:
    """Return the draft and the address at which the form was first opened, to edit a part at this depth.

    They are the page's own, unless the form was sent again after a colleague had changed or deleted its part.
    """
    draft, *indices = request.POST.get("opened", "").split("-")
    is_known = draft and study.edits.filter(before=draft).exists()
    if is_known and len(indices) == depth and all(re.fullmatch("[0-9]{1,5}", each) for each in indices):
        return load_design(draft), tuple(map(int, indices))
    return draft_as_seen(request, study), address


def part_as_opened(request: HttpRequest, study: Study, address: Address, depth: int) -> Any:
    """Return the part that the form first showed, or None if it was opened to add one."""
    design, opened = as_opened(request, study, address, depth)
    return part_at(design, opened) if len(opened) == depth else None


def _stamp_now(design: Design, address: Address) -> str:
    try:
        return stamp(design, address)
    except InputError:
        return ""


def change_as_seen(
    request: HttpRequest, study: Study, address: Address, summary: str, change: Callable[[Design], Design]
) -> None:
    """Change the draft, unless the part at the address is no longer the one that the page showed."""

    def checked(design: Design) -> Design:
        now = _stamp_now(design, address)
        if not now or request.POST.get("stamp") != now:
            raise MovedError(f"{MOVED} Nothing was changed. Open it again to see how it stands.")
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
    add_page: str = "",
    **context: Any,
) -> HttpResponse:
    """Show a form that changes the part at the address, or adds to it.

    `then` finds the page to go to. `add_page` takes the same entries as a new part, should a colleague have
    deleted this one.
    """
    design = draft_as_seen(request, study)
    form.fields["draft"] = forms.CharField(widget=forms.HiddenInput, initial=study.draft_id, required=False)
    form.fields["stamp"] = forms.CharField(widget=forms.HiddenInput, initial=stamp(design, address))
    form.fields["opened"] = forms.CharField(widget=forms.HiddenInput, required=False)

    def save() -> str:
        try:
            change_as_seen(request, study, address, title, change)
        except MovedError as error:
            raise _offered_again(request, study, form, design, address, add_page) from error
        queue_media(study, draft_of(study))
        return url_of(study, then(draft_of(study)))

    context = {"verb": "Save", "more_crumbs": crumbs_to(study, design, address[:2]), **context}
    return form_page(request, form, save, title, study, **context)


def _offered_again(
    request: HttpRequest, study: Study, form: forms.BaseForm, seen: Design, address: Address, add_page: str
) -> Exception:
    """Point the form at where its part now is or, if that has gone, at adding it anew. Return what to raise."""
    study.refresh_from_db()
    now = draft_of(study)
    found, entries = present_address(seen, address, now), request.POST.copy()
    if len(found) == len(address):
        assert request.resolver_match
        url = (
            reverse(request.resolver_match.view_name, args=[study.pk, *found]) + f"?{request.GET.urlencode()}"
        )
        verb = "Save anyway"
        advice = "Saving it changes only the fields that you edited."
    elif add_page and len(found) == len(address) - 1:
        page, _, query = add_page.partition("?")
        url, verb, advice = f"{admin_url(study, page, *found)}?{query}", "Add as new", "It can be added anew."
    else:
        return InputError(
            f"{MOVED} Undo that on the Design tab, in another window, and then save this again."
        )
    entries["opened"] = entries.get("opened") or "-".join(map(str, (entries.get("draft", ""), *address)))
    entries["draft"], entries["stamp"] = str(study.draft_id), stamp(now, found)
    if "block" in entries:
        entries["block"] = str(found[0])
    form.data = entries
    form.add_error(None, f"{MOVED} What you entered is still here. {advice}")
    return ShowAgainError(action=url, verb=verb)
