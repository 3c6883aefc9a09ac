"""Pages that hand their form to a job, show its progress, and then show what came of it.

An upload waits among the kept files, and what the job finds in it lies beside it. Erasure deletes both, so neither
goes into the job's row, whose error could otherwise quote someone's answers.
"""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.tables.upload import MAX_BYTES
from studies import jobs
from studies.admin.form_fields import KeptFile, keep_files, stored_file
from studies.admin.owned import posted, render_page, researcher
from studies.models import Job, Study, User
from studies.scratch import clear_abandoned, kept_folder, made_from_upload

GONE = (
    "The file is no longer here. It has been used already, has waited for a day, or named someone who has been "
    "erased. Upload it again if you still need it."
)

PageOutcome = dict[str, Any]
"""What the page is to do once its job has ended.

With `goto` it leads there, with any `message`. With `template` it shows that page, with the `context`. Otherwise it
shows the form again, with the `context`, any changed `fields`, and any `errors`, by field or under "".
"""


@dataclass(frozen=True)
class Waiting:
    """A form that was sent with a file. These are its job's arguments."""

    ticket: str
    user_id: int
    study_id: int | None
    page: str
    stored_as: str
    file_name: str
    fields: dict[str, str]

    @property
    def path(self) -> Path:
        return kept_folder() / self.stored_as

    @property
    def outcome_path(self) -> Path:
        return made_from_upload(self.path, self.ticket)

    @property
    def user(self) -> User:
        return User.objects.get(pk=self.user_id)

    @property
    def study(self) -> Study:
        return Study.objects.get(pk=self.study_id or 0)

    def table(self) -> tuple[bytes, str]:
        """Return the file's bytes and name. One byte past the limit is enough for the table reader to refuse it."""
        with self.path.open("rb") as file:
            return file.read(MAX_BYTES + 1), self.file_name

    def while_here(self, progress: Progress) -> Progress:
        """Return a progress callback that stops the work once an erasure has deleted the file."""

        def report(done: int, total: int) -> None:
            if not self.path.exists():
                raise InputError(GONE)
            progress(done, total)

        return report


Work = Callable[[Progress, Waiting], PageOutcome]


def upload_job(*, keeps_file: bool = True) -> Callable[[Work], Callable[..., None]]:
    """Make a job's handler of a function that works on an upload.

    With `keeps_file`, the file stays while its form is shown again. Otherwise it goes once it has been read.
    """

    def as_handler(work: Work) -> Callable[..., None]:
        @wraps(work)
        def handler(progress: Progress, **arguments: Any) -> None:
            waiting = Waiting(**arguments)
            outcome = _stored_outcome(waiting) or _worked_out(work, progress, waiting)
            if "goto" in outcome or not keeps_file:
                waiting.path.unlink(missing_ok=True)
            if "" in outcome.get("errors", {}):
                raise jobs.FinalError("The file was refused.")

        return handler

    return as_handler


def _worked_out(work: Work, progress: Progress, waiting: Waiting) -> PageOutcome:
    try:
        outcome = work(progress, waiting)
    except InputError as error:
        outcome = {"errors": {"": str(error)}}
    except FileNotFoundError:
        if waiting.path.exists():
            raise
        outcome = {}
    _store_outcome(waiting, outcome)
    # Erasure deletes the file first. So it either finds this outcome afterwards, or is seen here.
    if "goto" not in outcome and not waiting.path.exists():
        outcome = {"errors": {"": GONE}}
        _store_outcome(waiting, outcome)
    return outcome


def _store_outcome(waiting: Waiting, outcome: PageOutcome) -> None:
    partial = made_from_upload(waiting.path, f"{waiting.ticket}-part")
    partial.write_text(json.dumps(outcome, ensure_ascii=False), encoding="utf-8")
    partial.replace(waiting.outcome_path)


def _stored_outcome(waiting: Waiting) -> PageOutcome | None:
    try:
        return json.loads(waiting.outcome_path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return None


def upload_page(
    request: HttpRequest,
    form_class: type[forms.Form],
    job_name: str,
    job_title: str,
    title: str,
    trail: Any,
    *,
    template: str = "form_page",
    **text: Any,
) -> HttpResponse:
    """Show a form with one file, hand it to the job of an `upload_job`, and follow that to its outcome."""
    (field,) = (name for name, each in form_class.base_fields.items() if isinstance(each, forms.FileField))
    job = job_of_page(request, job_name)
    if job is None:
        form = form_class(*posted(request))
        if form.is_valid():
            file = form.cleaned_data[field]
            stored = stored_file(file)
            file.close()
            clear_abandoned()
            fields = {name: value for name, value in form.cleaned_data.items() if name != field}
            given = {"stored_as": stored.name, "file_name": file.name or "the file", "fields": fields}
            return start_job(request, job_name, job_title, trail, **given)
        keep_files(request, form)
        return render_page(request, template, title, trail, form=form, **text)

    waiting = Waiting(**job.document["arguments"])
    outcome = None if job.is_active else _stored_outcome(waiting)
    if outcome is None:
        was_shown = job.status == Job.Status.DONE or not (job.is_active or job.can_be_retried)
        if was_shown:
            jobs.dismiss(job)
            messages.warning(request, "That page is no longer kept. Upload the file again.")
        return redirect(waiting.page) if was_shown else waiting_page(request, job, title, trail)
    if "goto" in outcome:
        if "message" in outcome:
            messages.success(request, outcome["message"])
        return redirect(outcome["goto"])
    jobs.dismiss(job)
    if waiting.path.exists():
        request.FILES[field] = KeptFile(waiting.path, waiting.file_name)
    else:
        # What was found in a file is not kept for longer than the file.
        waiting.outcome_path.unlink(missing_ok=True)
    context = text | outcome.get("context", {})
    if "template" in outcome:
        return render_page(request, outcome["template"], title, trail, **context)
    form = form_class(waiting.fields | outcome.get("fields", {}), request.FILES)
    form.errors.clear()
    for name, error in outcome.get("errors", {}).items():
        form.add_error(name or None, error)
    keep_files(request, form)
    return render_page(request, template, title, trail, form=form, **context)


def start_job(request: HttpRequest, job_name: str, title: str, trail: Any, **arguments: Any) -> HttpResponse:
    """Queue a job for this page, and redirect to the address at which the page follows it."""
    study, user, query = trail if isinstance(trail, Study) else None, researcher(request), request.GET.copy()
    query.pop("job", None)
    page = f"{request.path}?{query.urlencode()}"
    common: dict[str, Any] = {
        "ticket": uuid.uuid4().hex,
        "user_id": user.pk,
        "study_id": study and study.pk,
        "page": page,
    }
    job = jobs.enqueue(job_name, title, queue="clips", study=study, owner=user, **common, **arguments)
    return redirect(job.page_url)


def job_of_page(request: HttpRequest, name: str) -> Job | None:
    """Return the job that the address names, which only the researcher who started it on this page may follow."""
    asked = request.GET.get("job")
    if asked is None or request.method == "POST":
        return None
    is_number = asked.isascii() and asked.isdecimal() and len(asked) < 18
    job = Job.objects.filter(name=name, pk=asked).first() if is_number else None
    arguments = job.document["arguments"] if job else {}
    if arguments.get("user_id") != request.user.pk or arguments["page"].partition("?")[0] != request.path:
        raise Http404
    return job


def waiting_page(request: HttpRequest, job: Job, title: str, trail: Any, **context: Any) -> HttpResponse:
    form_url = job.document["arguments"].get("page")
    return render_page(request, "waiting", title, trail, job=job, form_url=form_url, **context)
