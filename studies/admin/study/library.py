"""The library's page: its experiments, and the built-in models' scores on them."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from studies import jobs
from studies.admin.owned import render_page, researcher
from studies.library import ENTRIES, entry_named
from studies.library.page import page_context
from studies.library.site_board import kept_board
from studies.models import Job, Study


def library_page(request: HttpRequest) -> HttpResponse:
    user = researcher(request)
    if request.method == "POST":
        jobs.enqueue(
            "bench", "Score the built-in models on the library", queue="clips", owner=user, owner_id=user.pk
        )
        return redirect(request.path)
    kept, job = kept_board(), jobs.latest("bench", owner_id=user.pk)
    return render_page(
        request,
        "library",
        "Library",
        Study,
        entries={name: entry_named(name) for name in ENTRIES},
        job=job if job and (job.is_active or job.status == Job.Status.FAILED) else None,
        **(page_context(*kept) if kept else {}),
    )
