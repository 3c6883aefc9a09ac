from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from studies.access import Right, right_to, visible_studies
from studies.admin.owned import (
    FORM,
    GET,
    OwnedAdmin,
    Page,
    admin_url,
    form_page,
    posted,
    render_page,
    researcher,
)
from studies.design.across_versions import is_correct, truths_of
from studies.modelling.derived import delete_comparisons
from studies.models import Identity, Pool, Study, User, Visit
from studies.models.standing import EXCLUDED, WITHDRAWN
from studies.participation.debts import what_erasure_keeps
from studies.participation.payments import batches_with_withheld, set_pay_withheld
from studies.participation.quality import flags_of, set_excluded
from studies.results.erasure import (
    comparisons_made_from,
    comparisons_naming,
    erase_person,
    models_taught_by,
    same_person_elsewhere,
    without_known_ids,
)

EXCLUSION = (
    "An excluded visit keeps its answers, its code and its pay, but leaves the report and frees its place."
)
WITHHOLDING = "Someone whose pay is withheld is left out of new batches. It has no bearing on the report."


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


class StudyFilter(admin.SimpleListFilter):
    """Stands in for Django's own, which stops filtering when it has fewer than two studies to offer."""

    title, parameter_name = "study", "study__id__exact"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        return list(visible_studies(researcher(request)).values_list("pk", "slug"))

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if (asked := self.value()) is None:
            return queryset
        return queryset.filter(study__in=[pk for pk, _ in self.lookup_choices if str(pk) == asked])


class ReviewFilter(admin.SimpleListFilter):
    title = parameter_name = "review"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [
            ("flagged", "Flagged"),
            ("withdrawn", "Withdrew"),
            ("excluded", "Excluded, here or by the platform"),
            ("withheld", "Pay withheld"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if self.value() == "flagged":
            return queryset.filter(
                pk__in=[visit.pk for visit in queryset.select_related("version") if _flags(visit)]
            )
        chosen = {"withdrawn": WITHDRAWN, "excluded": EXCLUDED, "withheld": Q(pay_withheld=True)}
        return queryset.filter(chosen.get(self.value() or "", Q()))


class ReasonForm(forms.Form):
    reason = forms.CharField(
        max_length=500,
        help_text="Kept in the visit’s log, with your name. Viewers see it, so any platform id is taken out.",
    )


def visit_page(request: HttpRequest, visit: Visit) -> HttpResponse:
    truths, answers = truths_of(visit.study), []
    responses = () if visit.has_withdrawn else visit.responses.order_by("position", "attempt", "slot")
    for response in responses:
        block, step = visit.step_at(response.position)
        question, truth = step.questions[response.slot], truths.of(block, step, response.slot)
        correct = is_correct(question, response.answer, truth)
        answers.append(
            {
                "response": response,
                "block": block.key,
                "question": question,
                "truth": truth,
                "correct": correct,
            }
        )
    return render_page(
        request,
        "visit",
        f"Participant {visit}",
        visit,
        visit=visit,
        standing=_standing(visit),
        flags=_flags(visit),
        answers=answers,
        events=visit.events.select_related("actor").order_by("pk"),
        unvoided=batches_with_withheld(visit.study, only=visit),
        payments=visit.identity.payments.select_related("batch"),
    )


def erasure_page(request: HttpRequest, visit: Visit) -> HttpResponse:
    return erasure_form(request, visit.identity, f"Erase {visit}?", visit)


def erasure_form(request: HttpRequest, person: Identity, title: str, trail: Visit | Study) -> HttpResponse:
    user, form = researcher(request), forms.Form(*posted(request))
    if others := same_person_elsewhere(person, user):
        studies = ", ".join(dict.fromkeys(other.study.slug for other in others))
        form.fields["everywhere"] = forms.BooleanField(
            label=f"Also from {studies}", required=False, initial=True
        )
    everyone = [person, *others]
    naming = comparisons_naming(everyone)
    if own := [each for each in naming if user.is_superuser or each.owner_id == user.pk]:
        form.fields["comparisons"] = forms.BooleanField(
            label="Delete the comparisons that hold their id",
            required=False,
            initial=True,
            help_text=f"Their files were uploaded, so nobody can be taken out of them: {'; '.join(map(str, own))}.",
        )
    form.fields["sure"] = forms.BooleanField(label="I know that this cannot be undone")

    def act() -> str:
        erased = everyone if form.cleaned_data.get("everywhere") else [person]
        naming_them = naming if erased == everyone else comparisons_naming(erased)
        doomed = [each for each in naming_them if each in own and form.cleaned_data.get("comparisons")]
        taught = _taught(erased)
        # One transaction, so that all is deleted before the database's log is emptied.
        with transaction.atomic():
            delete_comparisons(doomed)
            for each in erased:
                erase_person(each, by=user)
        for comparison in naming_them:
            if comparison not in doomed:
                left = (
                    f"The comparison {comparison}, which {comparison.owner} can delete, still holds their id."
                )
                messages.warning(request, left)
        if taught:
            messages.warning(request, taught)
        messages.success(
            request, "The participant is erased. Files that you downloaded, and backups, are not changed."
        )
        return admin_url(person.study, "monitor")

    intro = (
        "Their answers, log and platform id are deleted, with every report, fit and label table that rested on "
        "them. Only a keyed hash stays, so that they cannot take part, be imported or be paid twice."
    )
    if made := comparisons_made_from(everyone):
        names = "; ".join(
            str(each) if user.is_superuser or each.owner_id == user.pk else f"one of {each.owner}’s"
            for each in made
        )
        intro += f" These comparisons hold their answers, and are deleted too: {names}."
    if taught := _taught(everyone):
        intro += f" {taught}"
    visits = [each.visit for each in everyone if each.visit]
    for comparison in naming:
        if comparison not in own:
            intro += f" Ask {comparison.owner} to delete the comparison {comparison}, which holds their id."
    for each in visits:
        if kept := what_erasure_keeps(each):
            intro += f" {kept}"
    return form_page(request, form, act, title, trail, intro=intro, verb="Erase")


def _taught(people: list[Identity]) -> str:
    names = ", ".join(f"{model.name} ({model.owner}’s)" for model in models_taught_by(people))
    return (
        names
        and f"These trained models learnt from their labels, and must be trained anew to be rid of them: {names}."
    )


def _decision(verb: str, intro: str, decide: Callable[..., None], value: bool) -> Page:
    def page(request: HttpRequest, visit: Visit) -> HttpResponse:
        form = ReasonForm(*posted(request))
        return form_page(
            request,
            form,
            lambda: decide(
                visit,
                value,
                by=researcher(request),
                reason=without_known_ids(form.cleaned_data["reason"], visit.study),
            ),
            f"{verb}: {visit}",
            visit,
            intro=intro,
            verb=verb,
        )

    return page


def _flags(visit: Visit) -> list[str]:
    return flags_of(visit, visit.version.design.minutes)


def _standing(visit: Visit) -> list[str]:
    marks = {
        "excluded": visit.is_excluded,
        "withdrew": visit.has_withdrawn,
        f"on the platform: {visit.get_platform_status_display().lower()}": visit.platform_status,
        "pay withheld": visit.pay_withheld,
        "pay held": visit.pay_is_held and not visit.pay_withheld,
        "place freed": visit.place_freed,
    }
    return [mark for mark, applies in marks.items() if applies]


class VisitAdmin(OwnedAdmin):
    list_display = (
        *("pseudonym", "study", "pool", "condition", "outcome", "progress"),
        *("flags", "own_code", "started_at"),
    )
    list_filter = (
        PoolFilter,
        StudyFilter,
        "outcome",
        "excluded",
        ReviewFilter,
    )
    list_select_related = ("study", "version")
    search_fields = ("pseudonym", "completion_code")
    search_help_text = "By participant or completion code."
    ordering = ("-pk",)
    lookups = ("study__id__exact", "outcome__exact", "excluded__exact", "pool", "review")
    pages = (
        ("change", "", visit_page, GET),
        ("exclude", "exclude/", _decision("Exclude", EXCLUSION, set_excluded, True), FORM),
        ("include", "include/", _decision("Include", EXCLUSION, set_excluded, False), FORM),
        ("withhold", "withhold/", _decision("Withhold pay", WITHHOLDING, set_pay_withheld, True), FORM),
        ("restore", "restore/", _decision("Restore pay", WITHHOLDING, set_pay_withheld, False), FORM),
        ("erase", "erase/", erasure_page, FORM),
    )

    def visible_to(self, user: User) -> Q:
        return Q(study__in=visible_studies(user))

    def right_to(self, row: Visit, user: User) -> Right:
        return right_to(row.study, user)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        """Search by participant or own code. A study's shared code is left out, or it could be guessed by letter."""
        term = search_term.strip().replace("\0", "")
        own_code = Q(has_own_code=True, completion_code__icontains=term)
        return queryset.filter(Q(pseudonym__icontains=term) | own_code), False

    def progress(self, visit: Visit) -> str:
        return f"{visit.steps_done} of {len(visit.plan)}"

    def flags(self, visit: Visit) -> str:
        return ", ".join([*_standing(visit), *_flags(visit)])
