from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from studies.access import Right, right_to, visible_studies
from studies.admin.owned import FORM, GET, OwnedAdmin, Page, form_page, posted, render_page, researcher
from studies.models import Pool, User, Visit
from studies.participation.quality import set_excluded


class PoolFilter(admin.SimpleListFilter):
    """Has no "All": the list shows real people unless another pool is asked for."""

    title = parameter_name = "pool"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(Pool.choices)

    def value(self) -> str:
        return super().value() or Pool.REAL

    def choices(self, changelist: Any) -> Any:
        return list(super().choices(changelist))[1:]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(pool=self.value())


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=500, help_text="Kept in the visit’s log, with your name.")


class VisitAdmin(OwnedAdmin):
    list_display = (
        *("pseudonym", "study", "pool", "condition", "outcome", "progress"),
        *("flags", "completion_code", "started_at"),
    )
    list_filter = (PoolFilter, ("study", admin.RelatedOnlyFieldListFilter), "outcome", "excluded")
    list_select_related = ("study",)
    search_fields = ("pseudonym", "completion_code")
    search_help_text = "By participant or completion code."
    ordering = ("-pk",)

    def pages(self) -> Iterable[tuple[str, str, Page, list[str]]]:
        return (
            ("change", "", visit_page, GET),
            ("exclude", "exclude/", lambda request, visit: exclusion_page(request, visit, True), FORM),
            ("include", "include/", lambda request, visit: exclusion_page(request, visit, False), FORM),
        )

    def visible_to(self, user: User) -> Q:
        return Q(study__in=visible_studies(user))

    def right_to(self, row: Visit, user: User) -> Right:
        return right_to(row.study, user)

    def progress(self, visit: Visit) -> str:
        return f"{visit.steps_done} of {len(visit.plan)}"

    @admin.display(ordering="failed_checks")
    def flags(self, visit: Visit) -> str:
        raised = {"excluded": visit.excluded, "failed a check": visit.failed_checks}
        return ", ".join(flag for flag, is_raised in raised.items() if is_raised)


def visit_page(request: HttpRequest, visit: Visit) -> HttpResponse:
    answers = []
    for response in visit.responses.order_by("position", "slot", "attempt"):
        block, step = visit.step_at(response.position)
        question = step.questions[response.slot]
        answers.append(
            {
                "response": response,
                "block": block.key,
                "question": question.name,
                "truth": step.truths.get(question.name, ""),
                "correct": step.is_correct(question, response.answer),
            }
        )
    events = visit.events.select_related("actor").order_by("pk")
    return render_page(
        request, "visit", f"Participant {visit}", visit, visit=visit, answers=answers, events=events
    )


def exclusion_page(request: HttpRequest, visit: Visit, excluded: bool) -> HttpResponse:
    form = ReasonForm(*posted(request))
    verb = "Exclude" if excluded else "Include"
    return form_page(
        request,
        form,
        lambda: set_excluded(visit, excluded, by=researcher(request), reason=form.cleaned_data["reason"]),
        title=f"{verb} {visit}",
        trail=visit,
        intro="An excluded visit keeps its answers and its code, but leaves the report and frees its place.",
        verb=verb,
    )
