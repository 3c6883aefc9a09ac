from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse

from studies import jobs
from studies.access import Right, right_to, visible_studies
from studies.admin.owned import GET, POST, OwnedAdmin, admin_url, back, render_page
from studies.models import Job, User


def job_progress(request: HttpRequest, job: Job) -> HttpResponse:
    return JsonResponse({"active": job.is_active, "status": job.status_in_words, "percent": job.percent})


def cancel(request: HttpRequest, job: Job) -> HttpResponse:
    jobs.cancel(job)
    return back(request, admin_url(job))


def retry(request: HttpRequest, job: Job) -> HttpResponse:
    jobs.retry(job)
    return back(request, admin_url(job))


def dismiss(request: HttpRequest, job: Job) -> HttpResponse:
    jobs.dismiss(job)
    return back(request, admin_url(job))


class JobAdmin(OwnedAdmin):
    list_display = ("title", "study", "status", "progress", "attempts", "created_at", "error")
    list_filter = ("status",)
    lookups = ("status__exact",)
    list_select_related = ("study",)
    pages = (
        ("change", "", lambda request, job: render_page(request, "job", job.title, job, job=job), GET),
        ("progress", "progress/", job_progress, GET),
        ("cancel", "cancel/", cancel, POST),
        ("retry", "retry/", retry, POST),
        ("dismiss", "dismiss/", dismiss, POST),
    )

    def visible_to(self, user: User) -> Q:
        return Q(owner=user) | Q(study__in=visible_studies(user))

    def right_to(self, row: Job, user: User) -> Right:
        return right_to(row.study, user) if row.study else Right.OWN

    def progress(self, job: Job) -> str:
        return f"{job.percent}%"
