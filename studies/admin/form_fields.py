"""What keeps a form's entries as the researcher meant them.

Numbers are typed as text, since a browser's own number field drops the comma of 2,5 and sends 25. Uploads are
kept on the server, since a browser empties the file fields when a form is shown again.
"""

import shutil
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core import signing
from django.core.files.move import file_move_safe
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.http import HttpRequest, QueryDict
from django.utils.datastructures import MultiValueDict

from models_engine.errors import InputError
from models_engine.questions.typed import typed_number
from studies.scratch import KEPT_S, clear_abandoned, kept_folder


class NumberInput(forms.TextInput):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        """Return the number that was typed. One with two readings, such as 50%, is left for the field to refuse."""
        typed = data.get(name)
        with suppress(InputError):
            return typed_number(typed) if typed and "%" not in typed else typed
        return typed


def with_typed_numbers(form: forms.BaseForm) -> None:
    for name, field in form.fields.items():
        if isinstance(field.widget, forms.NumberInput):
            kept = {
                key: value for key, value in field.widget.attrs.items() if key not in ("min", "max", "step")
            }
            field.widget = NumberInput({**kept, "class": "number"})
            field.validators.append(partial(_require_one_reading, form.data.get(form.add_prefix(name), "")))
            kind = "a whole number" if type(field) is forms.IntegerField else "a number"
            field.error_messages["invalid"] = f"Enter {kind}, with no % sign and no mark between thousands."


def _require_one_reading(typed: str, value: object) -> None:
    try:
        typed_number(typed)
    except InputError as error:
        raise forms.ValidationError(str(error)) from error


def with_others_edits_kept(form: forms.BaseForm) -> None:
    """Give each field that was not edited its present value, which a colleague may have changed since it was shown."""
    now = {field.name: _as_posted(field) for field in form}
    form.fields["first_shown"] = forms.CharField(
        widget=forms.HiddenInput, initial=urlencode(now, doseq=True), required=False
    )
    if not form.is_bound:
        return
    data: Any = form.data.copy()  # type: ignore[attr-defined]
    if first_shown := QueryDict(data.get("first_shown", "")):
        for name, values in now.items():
            if sorted(data.getlist(name)) == sorted(first_shown.getlist(name)):
                data.setlist(name, values)
    data["first_shown"] = form.fields["first_shown"].initial
    form.data = data


def _as_posted(field: forms.BoundField) -> list[str]:
    """Return what a browser would post of the field's stored value."""
    widget, value = field.field.widget, field.field.prepare_value(field.initial)
    if isinstance(widget, forms.CheckboxInput):
        return ["on"] if value else []
    shown = widget.format_value(value)
    return shown if isinstance(shown, list) else [shown or ""]


class KeptFile(UploadedFile):
    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path.open("rb"), name, size=path.stat().st_size)
        self.path = path


def with_kept_files(request: HttpRequest) -> MultiValueDict:
    """Return the request's files, with the kept ones for each field that has no new file."""
    for ticket in request.POST.getlist("kept"):
        with suppress(signing.BadSignature, FileNotFoundError):
            field, stored, name = signing.loads(ticket, salt=_salt(request), max_age=KEPT_S)
            given = request.FILES.getlist(field)
            if all(isinstance(file, KeptFile) and file.path.name != stored for file in given):
                request.FILES.appendlist(field, KeptFile(kept_folder() / stored, name))
    return request.FILES


def keep_files(request: HttpRequest, form: forms.BaseForm) -> None:
    """Store the form's files. Each file field gets `kept`, with a ticket and a name for each, for the template."""
    for name in form.fields.keys() & request.FILES.keys():
        field: Any = form.fields[name]
        field.kept = [
            (signing.dumps([name, stored_file(file).name, file.name], salt=_salt(request)), file.name)
            for file in request.FILES.getlist(name)
        ]
        form.use_required_attribute = False


def drop_kept_files(request: HttpRequest) -> None:
    """Delete the kept files of a form that has been accepted, and any that were abandoned."""
    for _, files in request.FILES.lists():
        for file in files:
            if isinstance(file, KeptFile):
                file.close()
                file.path.unlink(missing_ok=True)
    clear_abandoned()


def stored_file(file: UploadedFile) -> Path:
    """Move an upload among the kept files, unless it is there, and return its path."""
    if isinstance(file, KeptFile):
        return file.path
    path = kept_folder() / uuid.uuid4().hex
    if isinstance(file, TemporaryUploadedFile):
        file_move_safe(file.temporary_file_path(), str(path))
    else:
        file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
    return path


def _salt(request: HttpRequest) -> str:
    return f"onlooker.kept.{request.user.pk}"
