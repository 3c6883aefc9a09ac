"""A study folder coming in as a zip, or going out, and answers that were collected elsewhere."""

import hashlib
from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from zipstream import ZipStream

from models_engine.errors import InputError
from models_engine.progress import unwatched
from studies.access import Right
from studies.admin.downloads import attachment, read_upload
from studies.admin.owned import ShowAgainError, admin_url, form_page, needs, posted, researcher
from studies.admin.study.folder_preview import SCHEME, Preview
from studies.design.checklist import changes_from_live
from studies.design.generation import queue_build
from studies.document import Role
from studies.importing import EXAMPLE
from studies.importing.changes import Changes
from studies.importing.files import opened
from studies.importing.imported_answers import upload_answers
from studies.importing.loading import Contents, changes_of, load_again, new_from_folder, read_folder
from studies.importing.preset import SUMMARY, Parameters, framed_task
from studies.importing.writer import packed_folder
from studies.models import Study


class FolderForm(forms.Form):
    folder = forms.FileField(
        widget=forms.FileInput({"accept": ".zip"}),
        help_text="A zip of the folder that holds trials.csv, or of an EML folder.",
    )
    old_answers = forms.ChoiceField(
        label="The old answers and predictions",
        required=False,
        widget=forms.HiddenInput,
        choices=[
            ("keep", "Keep them: the question is still the same, as after a mended typo"),
            ("leave-out", "Leave them out: they were given to something else"),
        ],
    )

    def ask_about_old_answers(self) -> None:
        field: Any = self.fields["old_answers"]
        field.widget = forms.RadioSelect(choices=field.choices)


class NewFolderForm(FolderForm):
    slug = Study._meta.get_field("slug").formfield()
    field_order = ("slug",)


class AnswersForm(forms.Form):
    responses = forms.FileField(
        help_text="CSV or xlsx, with the columns participant, item and answer; or item and mean. "
        "An item is named by its item_name or its id, as in the items table."
    )
    source = forms.CharField(
        max_length=200, help_text="Their label in every report and export, such as a citation."
    )


def new_from_zip(request: HttpRequest) -> HttpResponse | StreamingHttpResponse:
    if "example" in request.GET:
        return attachment(iter(ZipStream.from_path(EXAMPLE)), "example-study.zip")
    form = NewFolderForm(*posted(request))

    def add(contents: Contents) -> Study:
        study = new_from_folder(form.cleaned_data["slug"], researcher(request), contents)
        queue_build(study)
        return study

    return _folder_page(request, form, None, add, title="New study from a folder", intro=SUMMARY)


def reload(request: HttpRequest, study: Study) -> HttpResponse:
    if study.preset != "folder":
        raise Http404
    intro = (
        "This replaces the whole draft, with any edits that you made by hand; the design page can undo it. "
        "Items that have not changed keep their ids, and so their answers."
    )

    form = FolderForm(*posted(request))

    def add(contents: Contents) -> Study:
        load_again(study, contents, old_answers=form.cleaned_data["old_answers"] or None)
        return study

    return _folder_page(request, form, study, add, title="Load the folder again", intro=intro)


def _folder_page(
    request: HttpRequest, form: FolderForm, study: Study | None, add: Callable[[Contents], Study], **text: Any
) -> HttpResponse:
    def act() -> Study:
        file = form.cleaned_data["folder"]
        digest = hashlib.file_digest(file.file, "sha256").hexdigest()
        if not study and Study.objects.filter(slug=form.cleaned_data["slug"]).exists():
            raise InputError(f"There is already a study named {form.cleaned_data['slug']}.")
        with opened(file, file.name) as folder:
            contents = read_folder(folder, unwatched, study=study)
            changes = changes_of(study, contents) if study else Changes()
            is_seen = request.POST.get("seen") == digest
            if changes.question:
                form.ask_about_old_answers()
            if is_seen and changes.question and not form.cleaned_data["old_answers"]:
                form.add_error("old_answers", "Choose one.")
            if not is_seen or form.errors:
                raise ShowAgainError(seen=digest, verb="Add", **_preview(contents, study, changes))
            return add(contents)

    return form_page(request, form, act, trail=study or Study, template="folder", verb="Preview", **text)


def _preview(contents: Contents, study: Study | None, changes: Changes) -> dict[str, Any]:
    # A trial that several conditions share is one trial.
    steps = list(
        {
            (block.key, step.name, step.item_ids): step for block, step in contents.task.steps(Role.TASK)
        }.values()
    )
    framed = framed_task(contents.task, Parameters.read(contents.parameters))
    people = contents.answers.people if contents.answers else ()
    counts = {
        "Trials": len(steps),
        "Questions": sum(len(step.questions) for step in steps),
        "Scenarios": len({step.scenario for step in steps} - {""}),
        "Conditions": ", ".join(contents.task.conditions),
        "Files of stimuli": len(contents.materials.files),
        "Earlier answers": sum(len(person.answers) for person in people),
        "Their source": contents.parameters["source"] if people else "",
        "Predictions of": ""
        if contents.predictions is None
        else ", ".join(contents.predictions["model"].unique()),
    }
    return {
        "counts": [(name, count) for name, count in counts.items() if count],
        "question": changes.question,
        "notes": [
            *contents.notes,
            *changes.sentences,
            *changes.still_left_out,
            *filter(None, [study and changes_from_live(study, framed)]),
        ],
        "sections": Preview(contents, framed).sections(),
        "pictures_url": SCHEME,
    }


@needs(Right.EDIT)
def download(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return attachment(packed_folder(study), f"{study.slug}-folder.zip")


def import_answers(request: HttpRequest, study: Study) -> HttpResponse:
    form = AnswersForm(*posted(request))

    def store() -> str:
        upload_answers(study, *read_upload(form.cleaned_data["responses"]), form.cleaned_data["source"])
        study.audit.create(
            actor=researcher(request), action=f"Imported answers from {study.imported['source']}"[:200]
        )
        messages.success(request, "The answers are imported.")
        return admin_url(study, "report") + "?imported"

    intro = "They get a report of their own, and this study’s people are drawn against them."
    if source := study.imported.get("source"):
        intro += f" They replace those from {source}."
    return form_page(request, form, store, "Import answers", study, intro=intro, verb="Import")
