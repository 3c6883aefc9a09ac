"""A study's overview, its live monitor, and the search for one of its participants."""

from contextlib import suppress
from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from models_engine.errors import InputError
from studies import jobs
from studies.admin.domain_pages import domain_pages
from studies.admin.owned import admin_url, form_page, posted, render_page, researcher
from studies.admin.study import planning
from studies.admin.study.recruiting import participant_link
from studies.admin.visit import erasure_form
from studies.catalog import archive_cautions
from studies.design.builds import last_build
from studies.design.presets import waiting_for_publishing
from studies.importing.folder_tables import has_answers_to_score
from studies.modelling.imported_people import INTAKE_JOBS, imported_with_id
from studies.modelling.runs import is_built_in, is_outdated, note_for
from studies.models import Job, Outcome, Pool, Run, Study
from studies.models.design import load_design
from studies.participation.assignment import places_taken
from studies.results.cohort import finishers_by_pool, pools_in_order
from studies.results.exports import EXPORTS
from studies.results.fitting import held_parameters
from studies.results.monitoring import monitor
from studies.results.participants import visit_with_id


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    content_id = study.draft_id or (study.live and study.live.content_id)
    design = load_design(content_id) if content_id else None
    taken = places_taken(study, Pool.REAL)
    pools = dict(study.visits.values_list("pool").annotate(Count("pk")))
    finishers, waiting = finishers_by_pool([study])[study.pk], waiting_for_publishing(study)
    from_domains: dict[str, Any] = {}
    for added in domain_pages():
        from_domains |= added.overview_context(study)
    return render_page(
        request,
        "study",
        study.slug,
        study,
        status=study.state,
        design=design,
        waiting=waiting,
        can_publish=study.has_unpublished_draft or waiting or (study.is_draft and study.draft_id),
        answers_to_score=has_answers_to_score(study),
        pools=pools_in_order(finishers),
        imported_count=finishers[Pool.IMPORTED],
        archive_cautions=archive_cautions(design) if design else [],
        link=participant_link(request, study),
        places=[
            (key, taken[key], study.quotas.get(key))
            for key in (study.live.design.conditions if study.live else ())
        ],
        finished_count=study.visits.filter(pool=Pool.REAL, outcome=Outcome.COMPLETE).count(),
        real_count=pools.get(Pool.REAL, 0),
        simulated_count=pools.get(Pool.SIMULATED, 0),
        runs=_runs(study),
        jobs=jobs_to_show(study),
        exports=EXPORTS.items(),
        **planning.context(study),
        **from_domains,
    )


def _runs(study: Study) -> list[dict[str, Any]]:
    """Return one entry for each label, over all versions."""
    scripts = dict(study.published_versions().values_list("pk").annotate(Count("scripts")))
    budgets = {budget.label: budget for budget in study.budgets.all()}
    by_label: dict[str, dict[str, Any]] = {}
    runs = Run.objects.filter(version__study=study).order_by("pk")
    for run in runs.annotate(passed=Count("passes"), yoked=Count("passes__script")):
        entry = by_label.setdefault(run.label, {"run": run, "blind": is_built_in(run), "done": 0})
        entry["parameters"] = run.parameters.items()
        # An uploaded pass that names no script answers them all.
        entry["done"] += scripts[run.version_id] if run.passed > run.yoked else run.passed
        # An uploaded run has no model, and a lab's own may fail to load.
        with suppress(InputError):
            entry["held"] = held_parameters(run)
        entry["note"] = note_for(run)
        entry["budget"] = budgets.get(run.label)
        entry["total"] = sum(scripts.values())
        entry["outdated"] = entry.get("outdated") or is_outdated(run)
        entry["error"] = entry.get("error") or run.error
    return list(by_label.values())


def jobs_to_show(study: Study) -> list[Job]:
    """Return the jobs to show. Of the builds only the last counts, and a model's failure is shown beside it."""
    last = last_build(study)
    shown = [
        job
        for job in jobs.worth_showing(study.jobs.all())
        if job.is_active or not (job.name.startswith("predict") or (job.name == "build" and job != last))
    ]
    # With no draft, even a cancelled build is the way on. So is the import that left the answers half stored.
    intake = study.jobs.filter(name__in=INTAKE_JOBS).exclude(status=Job.Status.DONE)
    ways_on = (
        last if study.draft_id is None else None,
        intake.first() if study.is_taking_in_answers else None,
    )
    return [*(job for job in ways_on if job and job not in shown), *shown]


class FindForm(forms.Form):
    platform_id = forms.CharField(max_length=200, help_text="The search is logged, without the id.")


def live_page(request: HttpRequest, study: Study) -> HttpResponse:
    now = monitor(study)
    waiting = list(study.budgets.filter(is_short=True).values_list("label", flat=True))
    stopped = Run.objects.filter(version__study=study).exclude(error="")
    return render_page(
        request,
        "monitor",
        "Monitor",
        study,
        status=study.state,
        now=now,
        hourly_pay=now.median_minutes and float(study.base_pay) * 60 / now.median_minutes,
        failures=[job for job in jobs_to_show(study) if job.status == Job.Status.FAILED],
        failed_models=dict(stopped.exclude(label__in=waiting).values_list("label", "error")).items(),
        waiting_models=waiting,
    )


def find(request: HttpRequest, study: Study) -> HttpResponse:
    form = FindForm(*posted(request))

    def look_up() -> str:
        visit = visit_with_id(study, form.cleaned_data["platform_id"], by=researcher(request))
        if visit:
            return admin_url(visit)
        person = imported_with_id(study, form.cleaned_data["platform_id"])
        if person is None:
            raise InputError("Nobody with that id has begun this study.")
        return admin_url(person.visit) if person.visit else admin_url(study, "erase_imported", person.pk)

    return form_page(request, form, look_up, "Find a participant", study, verb="Find")


def erase_imported(request: HttpRequest, study: Study, identity_id: int) -> HttpResponse:
    """Offer to erase someone who is in the study's folder, but not among its visits."""
    person = get_object_or_404(study.identities.filter(is_imported=True, erased=False), pk=identity_id)
    return erasure_form(request, person, "Erase this person from the folder’s answers?", study)
