"""A study's rates of pay, its ledger, and settling up with the platform's list of submissions."""

from copy import copy
from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.core.exceptions import BadRequest
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string

from models_engine.errors import InputError
from models_engine.progress import Progress
from studies import jobs
from studies.access import Right
from studies.admin.downloads import file_response
from studies.admin.owned import admin_url, form_page, needs, posted, render_page, researcher
from studies.admin.study.sharing import log_changes
from studies.admin.waiting import PageOutcome, Waiting, upload_job, upload_page
from studies.modelling.derived import made_from
from studies.models import Outcome, PaymentKind, PlatformStatus, Pool, Study, Visit
from studies.models.standing import PLATFORM_HOLD
from studies.participation.debts import close_debt, debts_to_show, unnamed_in
from studies.participation.payments import (
    batch_file,
    batches_with_withheld,
    make_batches,
    may_have_been_paid,
    platform_studies,
    require_settled,
    totals_owed,
    void_batch,
)
from studies.participation.settling import (
    Change,
    Finding,
    Line,
    Reconciliation,
    last_settlement,
    read_submissions,
    reconcile,
    start_settling,
    undo_settlement,
)
from studies.results.erasure import scrub


class PayForm(forms.ModelForm):
    class Meta:
        model = Study
        fields = ("currency", "base_pay", "bonus_per_correct", "bonus_cap")

    def clean(self) -> None:
        if self.cleaned_data.get("bonus_per_correct") and self.cleaned_data.get("bonus_cap") == 0:
            self.add_error("bonus_cap", "With a largest bonus of 0, nobody would get one.")


def ledger(request: HttpRequest, study: Study) -> HttpResponse:
    batches = study.batches.annotate(people=Count("payments"), total=Sum("payments__amount"))
    finishers = study.visits.filter(pool=Pool.REAL, outcome=Outcome.COMPLETE)
    debts = debts_to_show(study)
    there = platform_studies(study)
    return render_page(
        request,
        "pay",
        "Pay",
        study,
        due=[(kind, *totals_owed(study, kind)) for kind in PaymentKind],
        batches=[
            (batch, there.get(batch.pk, ()), unnamed_in(batch))
            for batch in batches.select_related("made_by").order_by("-pk")
        ],
        settlement=last_settlement(study),
        jobs=jobs.worth_showing(study.jobs.filter(name__in=("settle", "unsettle"))),
        unvoided=batches_with_withheld(study),
        withheld=study.visits.filter(pool=Pool.REAL, pay_withheld=True).count(),
        held=finishers.filter(pay_withheld=False, **PLATFORM_HOLD).count(),
        approved=finishers.filter(platform_status=PlatformStatus.APPROVED).count(),
        debts=debts,
    )


def rates(request: HttpRequest, study: Study) -> HttpResponse:
    form = PayForm(*posted(request), instance=study)

    def save() -> str:
        study.save(update_fields=PayForm.Meta.fields)
        log_changes(request, study, form)
        return admin_url(study, "pay")

    intro = "These apply to everyone who is not in a batch yet. Tell participants about a bonus in your instructions."
    return form_page(request, form, save, "Rates of pay", study, of_settings=True, intro=intro, verb="Save")


def new_batch(request: HttpRequest, study: Study, kind: str) -> HttpResponse:
    if kind not in PaymentKind.values:
        raise BadRequest
    form = forms.Form(*posted(request))
    if may_have_been_paid(study, PaymentKind(kind)):
        form.fields["checked"] = forms.BooleanField(
            label="I have checked on the platform",
            error_messages={"required": "No batch has been made yet."},
        )

    def make() -> str:
        make_batches(study, PaymentKind(kind), by=researcher(request))
        return admin_url(study, "pay")

    if not form.fields:
        return redirect(make())
    intro = (
        "This site was restored from a backup, and any batch that was made after that backup is unknown here. "
        "Its people would be paid twice. See on your platform who has been paid, and withhold their pay here first."
    )
    return form_page(
        request, form, make, f"Make the {kind} batch?", study, intro=intro, verb="Make the batch"
    )


def void(request: HttpRequest, study: Study, batch_id: int) -> HttpResponse:
    batch, form = get_object_or_404(study.batches.all(), pk=batch_id), forms.Form(*posted(request))
    form.fields["unpaid"] = forms.BooleanField(label="None of it has been paid")

    def act() -> str:
        void_batch(batch, by=researcher(request))
        return admin_url(study, "pay")

    intro = "Its people will be owed again. If you have already pasted its file, the next batch would pay them twice."
    if unnamed := unnamed_in(batch):
        intro += (
            f" {unnamed} of them can no longer be named, having been erased, so no new batch can pay them."
        )
    return form_page(request, form, act, f"Void {batch}?", study, intro=intro, verb="Void")


def end_debt(request: HttpRequest, study: Study, debt_id: int) -> HttpResponse:
    debt, form = get_object_or_404(debts_to_show(study), pk=debt_id), forms.Form(*posted(request))
    form.fields["how"] = forms.ChoiceField(
        label="The debt",
        choices=[("paid", "Has been paid"), ("waived", "Is waived")],
        widget=forms.RadioSelect,
    )

    def act() -> str:
        close_debt(debt, is_paid=form.cleaned_data["how"] == "paid", by=researcher(request))
        scrub(study)
        return admin_url(study, "pay")

    intro = (
        f"This deletes the id that was kept to pay this {debt.kind} of {debt.amount} {study.currency}. "
        "No batch’s file will name them for it again, and it cannot be undone."
    )
    return form_page(request, form, act, f"Close {debt}?", study, intro=intro, verb="Close the debt")


@needs(Right.EDIT)
def download(request: HttpRequest, study: Study, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(study.batches.all(), pk=batch_id)
    if "anyway" not in request.GET and batch in batches_with_withheld(study):
        return render_page(request, "batch", f"Download {batch}?", study, unvoided=[batch])
    return file_response(batch_file(batch, by=researcher(request)).encode(), f"{study.slug}-{batch}.txt")


SHOWN_FOR_S = 3600


class SubmissionsForm(forms.Form):
    submissions = forms.FileField(
        help_text="Prolific’s or Connect’s export of a study’s participants, or an MTurk-style batch file."
    )


def compare(request: HttpRequest, study: Study) -> HttpResponse:
    """Compare the platform's submissions with the visits. The file holds demographics, so it goes once it is read."""
    require_settled(study)
    intro = "Only ids, statuses and codes are read, and the file is then deleted. Nothing changes until you say so."
    names = "reconcile", "Compare the platform’s submissions", "Settle up"
    return upload_page(request, SubmissionsForm, *names, study, intro=intro, verb="Compare")


@upload_job(keeps_file=False)
def compare_uploaded_submissions(progress: Progress, waiting: Waiting) -> PageOutcome:
    study = waiting.study
    submissions = read_submissions(*waiting.table())
    progress(1, 3)
    found = reconcile(study, submissions)
    progress(2, 3)
    study.audit.create(actor=waiting.user, action="Compared the platform’s ids with the study’s")
    return {"template": "settle", "context": _findings(study, found)}


def _findings(study: Study, found: Reconciliation) -> dict[str, Any]:
    groups = []
    for finding in Finding:
        lines = [line for line in found.lines if line.finding is finding]
        if not lines:
            continue
        with_actions = [(line, _effects(line)) for line in lines]
        needs_a_look = any(line.visit and line.visit.pay_is_held for line in lines)
        groups.append((*finding.value, with_actions, finding is not Finding.AGREED or needs_a_look))
    changes = found.changes and signing.dumps(found.changes, salt=_salt(study), compress=True)
    returning = [
        line.visit
        for line in found.lines
        if line.visit and line.change and line.change.after == PlatformStatus.RETURNED
    ]
    return {
        "counts": [(heading, len(lines)) for heading, _, lines, _ in groups],
        "tables": render_to_string("admin/parts/settle_findings.html", {"groups": groups}),
        "elsewhere": found.elsewhere,
        "changes": changes,
        "set_aside": made_from(returning),
    }


def _effects(line: Line) -> list[str]:
    """Return, in words, what the line's change would do to the person's standing, place and pay."""
    if line.change is None:
        return []
    old = line.visit or line.debts[0]
    new = copy(old)
    new.platform_status = line.change.after
    effects = []
    if isinstance(old, Visit) and isinstance(new, Visit):
        if new.has_withdrawn and not old.has_withdrawn:
            effects.append("Withdraw the answers")
        elif new.counts != old.counts:
            effects.append("Count the answers" if new.counts else "Exclude the answers")
        if new.place_freed != old.place_freed:
            effects.append("Free the place" if new.place_freed else "Give the place back")
    if new.pay_is_held != old.pay_is_held:
        effects.append("Hold the pay" if new.pay_is_held else "Release the pay")
    if new.platform_status == PlatformStatus.APPROVED:
        effects.append("Take the approval as paid")
    return effects or ["Note the status"]


def apply(request: HttpRequest, study: Study) -> HttpResponse:
    """Make just the changes that the comparison showed, whoever has finished since."""
    try:
        shown = signing.loads(request.POST.get("changes", ""), salt=_salt(study), max_age=SHOWN_FOR_S)
    except signing.BadSignature as error:
        raise InputError("That comparison is over an hour old. Upload the platform’s file again.") from error
    settlement = start_settling(study, [Change(*each) for each in shown], by=researcher(request))
    if not settlement.is_under_way:
        # The debts that it closed had ids.
        scrub(study)
        messages.success(request, f"Settled up ({settlement.summary}).")
    return redirect(admin_url(study, "pay"))


def undo(request: HttpRequest, study: Study, settlement_id: int) -> HttpResponse:
    if not undo_settlement(study, settlement_id, by=researcher(request)).is_under_way:
        messages.success(request, "That was undone.")
    return redirect(admin_url(study, "pay"))


def _salt(study: Study) -> str:
    return f"onlooker.settle.{study.pk}"
