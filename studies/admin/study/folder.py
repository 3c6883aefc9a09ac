"""A study folder coming in as a zip, or going out, and answers that were collected elsewhere."""

import hashlib
from typing import Any, cast

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.template.loader import render_to_string
from zipstream import ZipStream

from models_engine.progress import Progress, stages
from studies.access import Right
from studies.admin.downloads import attachment
from studies.admin.owned import admin_url, needs
from studies.admin.study.folder_preview import SCHEME, Preview
from studies.admin.waiting import PageOutcome, Waiting, upload_job, upload_page
from studies.design.checklist import changes_from_live
from studies.design.generation import queue_build
from studies.document import Role
from studies.importing import EXAMPLE
from studies.importing.changes import Changes
from studies.importing.files import opened
from studies.importing.folder_tables import Decision
from studies.importing.imported_answers import is_upload_kept, keep_upload, take_in_upload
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
        widget=forms.RadioSelect,
        choices=[
            ("keep", "Keep them: the question is still the same, as after a mended typo"),
            ("leave-out", "Leave them out: they were given to something else"),
        ],
    )
    seen = forms.CharField(required=False, max_length=64, widget=forms.HiddenInput)
    """The hash of the zip that was previewed. Only that one is added."""


class NewFolderForm(FolderForm):
    slug = Study._meta.get_field("slug").formfield()
    field_order = ("slug",)

    def clean(self) -> None:
        if Study.objects.filter(slug=self.cleaned_data.get("slug", "")).exists():
            raise forms.ValidationError(f"There is already a study named {self.cleaned_data['slug']}.")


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
    return _folder_page(request, NewFolderForm, "New study from a folder", Study, SUMMARY)


def reload(request: HttpRequest, study: Study) -> HttpResponse:
    if study.preset != "folder":
        raise Http404
    intro = (
        "This replaces the whole draft, with any edits that you made by hand; the design page can undo it. "
        "Items that have not changed keep their ids, and so their answers."
    )
    return _folder_page(request, FolderForm, "Load the folder again", study, intro)


def _folder_page(
    request: HttpRequest, form: type[FolderForm], title: str, trail: Any, intro: str
) -> HttpResponse:
    job_title = "Load the folder" if request.POST.get("seen") else "Read the folder"
    return upload_page(
        request, form, "read_folder", job_title, title, trail, template="folder", intro=intro, verb="Preview"
    )


@upload_job()
def read_uploaded_folder(progress: Progress, waiting: Waiting) -> PageOutcome:
    """Preview a zipped folder, or add it if that is the one whose preview was seen."""
    study, decision = waiting.study if waiting.study_id else None, waiting.fields["old_answers"]
    reading, adding = stages(waiting.while_here(progress), 1, 1 if waiting.fields["seen"] else 0)
    with waiting.path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        with opened(file, waiting.file_name) as folder:
            contents = read_folder(folder, reading, study=study)
            changes = changes_of(study, contents) if study else Changes()
            is_seen = waiting.fields["seen"] == digest
            if not is_seen or (changes.question and not decision):
                preview = render_to_string(
                    "admin/parts/folder_preview.html", _preview(contents, study, changes)
                )
                return {
                    "context": {"preview": preview, "question": changes.question, "verb": "Add"},
                    "fields": {"seen": digest},
                    "errors": {"old_answers": "Choose one."} if is_seen else {},
                }
            if study:
                load_again(study, contents, adding, old_answers=cast(Decision | None, decision or None))
            else:
                study = new_from_folder(waiting.fields["slug"], waiting.user, contents, adding)
                queue_build(study)
    return {"goto": admin_url(study)}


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
    intro = "They get a report of their own, and this study’s people are drawn against them."
    if source := study.imported.get("source"):
        intro += f" They replace those from {source}."
    title = "Import answers"
    return upload_page(
        request, AnswersForm, "import_answers", title, title, study, intro=intro, verb="Import"
    )


@upload_job()
def import_uploaded_answers(progress: Progress, waiting: Waiting) -> PageOutcome:
    study, source = waiting.study, waiting.fields["source"]
    keeping, storing = stages(progress, 1, 2)
    # Once the answers are kept, a job that was cut short goes on without the file, which erasure may have deleted.
    if not is_upload_kept(study, waiting.ticket):
        keep_upload(study, waiting.ticket, *waiting.table(), source, waiting.while_here(keeping))
    take_in_upload(study, waiting.ticket, storing)
    study.audit.create(actor=waiting.user, action=f"Imported answers from {source}"[:200])
    return {"goto": admin_url(study, "report") + "?imported", "message": "The answers are imported."}
