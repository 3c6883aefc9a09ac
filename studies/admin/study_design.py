"""Creating, previewing and publishing a study."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from studies.admin.choosing import choice_page, chosen
from studies.admin.owned import admin_url, render_page
from studies.admin.study_presets import new_from_preset
from studies.design import publishing
from studies.design.building import delete_study
from studies.design.presets import PRESETS
from studies.models import Intake, Pool, Study
from studies.participation.passes import issue_pass


def new_study(request: HttpRequest) -> HttpResponse:
    preset = chosen(request, PRESETS)
    if preset is None:
        return choice_page(
            request, "Choose a preset", Study, {slug: own.summary for slug, own in PRESETS.items()}
        )
    return new_from_preset(request, preset)


def preview(request: HttpRequest, study: Study) -> HttpResponse:
    return redirect(f"{study.get_absolute_url()}#pass={issue_pass(study, Pool.PREVIEW)}")


def publish(request: HttpRequest, study: Study) -> HttpResponse:
    messages.success(request, f"{study} is open, on {publishing.publish(study)}.")
    return redirect(admin_url(study))


def close(request: HttpRequest, study: Study) -> HttpResponse:
    publishing.set_intake(study, Intake.CLOSED)
    messages.success(request, f"{study} takes no new participants. Those who have begun can finish.")
    return redirect(admin_url(study))


def reopen(request: HttpRequest, study: Study) -> HttpResponse:
    publishing.set_intake(study, Intake.OPEN)
    return redirect(admin_url(study))


def delete(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        delete_study(study)
        messages.success(request, f"{study} was deleted.")
        return redirect("admin:studies_study_changelist")
    intro = "Its design, previews, simulated visits and predictions go with it. This cannot be undone."
    return render_page(request, "form_page", f"Delete {study}?", study, intro=intro, verb="Delete")
