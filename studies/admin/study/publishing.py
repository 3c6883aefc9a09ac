"""Previewing, publishing, pausing and deleting a study."""

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from models_engine.errors import InputError
from studies.access import Right
from studies.admin.owned import admin_url, back, form_page, needs, posted, researcher
from studies.design import publishing
from studies.design.checklist import checklist
from studies.design.drafts import draft_of
from studies.design.generation import delete_study
from studies.design.model_preview import accept_and_go_on, publishing_notices
from studies.design.parts import part_at
from studies.models import Intake, Pool, Study
from studies.participation.enrolment import issue_pass

INTAKE_MESSAGES = {
    Intake.OPEN: "is open.",
    Intake.PAUSED: "is paused: newcomers are asked to try later. Those who have begun can finish.",
    Intake.CLOSED: "takes no new participants. Those who have begun can finish.",
}


class PreviewForm(forms.Form):
    block = forms.IntegerField(min_value=0, required=False)
    condition = forms.CharField(required=False)


def preview(request: HttpRequest, study: Study) -> HttpResponse:
    design, form = draft_of(study), PreviewForm(request.GET)
    if not form.is_valid() or form.cleaned_data["condition"] not in ("", *design.conditions):
        raise InputError("The draft has no such block or condition.")
    first, condition = form.cleaned_data["block"], form.cleaned_data["condition"]
    if first is not None:
        condition = part_at(design, (first,)).condition or condition
    return redirect(
        f"{study.get_absolute_url()}#pass={issue_pass(study, Pool.PREVIEW, condition, first or 0, researcher(request))}"
    )


def publish(request: HttpRequest, study: Study) -> HttpResponse:
    design = draft_of(study)
    form = forms.Form(*posted(request))
    form.fields["draft"] = forms.CharField(widget=forms.HiddenInput, initial=study.draft_id, required=False)

    if not (study.is_draft or study.is_open):
        label = f"Open it to new participants too (it is {study.intake})"
        form.fields["open_it"] = forms.BooleanField(label=label, required=False)

    notices = publishing_notices(study)
    offers = {f"requests_{notice.label}": notice for notice in notices if notice.to_accept}
    for name, notice in offers.items():
        form.fields[name] = forms.IntegerField(
            label=f"Requests to accept for {notice.label}",
            help_text=f"{notice.to_accept:,} would let it finish. Leave this empty to decide later.",
            min_value=0,
            required=False,
        )

    def act() -> None:
        if form.cleaned_data["draft"] not in ("", study.draft_id):
            raise InputError("The draft has changed since you opened this checklist. Open it again.")
        for name, notice in offers.items():
            if (requests := form.cleaned_data[name]) is not None:
                accept_and_go_on(study, notice.label, requests)
                action = f"Accepted {requests:,} requests for {notice.label}"
                study.audit.create(actor=researcher(request), action=action)
        version = publishing.publish(
            study, open_it=form.cleaned_data.get("open_it", True), in_background=True
        )
        study.audit.create(actor=researcher(request), action=f"Published {version}")
        messages.success(request, f"{study} is {study.intake}, on {version}.")

    return form_page(
        request,
        form,
        act,
        "Check and publish",
        study,
        template="publish",
        design=design,
        notices=notices,
        checklist=checklist(study, design),
        verb="Publish",
    )


def set_intake(request: HttpRequest, study: Study, intake: str) -> HttpResponse:
    if intake not in Intake.values:
        raise BadRequest
    publishing.set_intake(study, Intake(intake))
    study.audit.create(actor=researcher(request), action=f"Set the study to {intake}")
    messages.success(request, f"{study} {INTAKE_MESSAGES[Intake(intake)]}")
    return back(request, admin_url(study))


@transaction.atomic
def clear_notes(request: HttpRequest, study: Study) -> HttpResponse:
    for note in study.locked().notes:
        study.audit.create(actor=researcher(request), action=f"Checked the note: {note}")
    Study.objects.filter(pk=study.pk).update(notes=[])
    messages.success(request, "The notes have moved to the study’s log, and are no longer in its report.")
    return back(request, admin_url(study))


@needs(Right.OWN)
def delete(request: HttpRequest, study: Study) -> HttpResponse:
    def act() -> type[Study]:
        delete_study(study)
        messages.success(request, f"{study} was deleted.")
        return Study

    intro = "Its design, previews, simulated visits and predictions go with it. This cannot be undone."
    return form_page(
        request, forms.Form(*posted(request)), act, f"Delete {study}?", study, intro=intro, verb="Delete"
    )
