"""A study's own page: its link, its participants, its models and its data."""

from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse

from studies.admin.owned import render_page
from studies.admin.study import planning
from studies.admin.study.recruiting import participant_link
from studies.admin.video import study_pages as video
from studies.modelling.runs import is_blind, is_outdated, note_for
from studies.models import Job, Outcome, Pool, Run, Study
from studies.models.design import load_design
from studies.participation.assignment import places_taken
from studies.results.exports import EXPORTS

RECENT_JOBS = 50


def status_of(study: Study) -> str:
    return "Draft" if study.live_id is None else study.get_intake_display()


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    content_id = study.draft_id or (study.live and study.live.content_id)
    taken = places_taken(study, Pool.REAL)
    pools = dict(study.visits.values_list("pool").annotate(Count("pk")))
    return render_page(
        request,
        "study",
        study.slug,
        study,
        study=study,
        status=status_of(study),
        design=load_design(content_id) if content_id else None,
        link=participant_link(request, study),
        places=[
            (key, taken[key], study.quotas.get(key))
            for key in (study.live.design.conditions if study.live else ())
        ],
        finished_count=study.visits.filter(pool=Pool.REAL, outcome=Outcome.COMPLETE).count(),
        real_count=pools.get(Pool.REAL, 0),
        simulated_count=pools.get(Pool.SIMULATED, 0),
        runs=_runs(study),
        jobs=_jobs_to_show(study),
        # As pairs, since a template would take `exports.items` for the table of that name.
        exports=EXPORTS.items(),
        **video.context(study),
        **planning.context(study),
    )


def _runs(study: Study) -> list[dict[str, Any]]:
    """One entry for each label, over all versions."""
    scripts = dict(study.published_versions().values_list("pk").annotate(Count("scripts")))
    by_label: dict[str, dict[str, Any]] = {}
    runs = Run.objects.filter(version__study=study).order_by("pk")
    for run in runs.annotate(passed=Count("passes"), yoked=Count("passes__script")):
        entry = by_label.setdefault(run.label, {"run": run, "blind": is_blind(run), "done": 0})
        entry["parameters"] = run.parameters.items()
        # An uploaded pass that names no script answers them all.
        entry["done"] += scripts[run.version_id] if run.passed > run.yoked else run.passed
        entry["note"] = note_for(run)
        entry["total"] = sum(scripts.values())
        entry["outdated"] = entry.get("outdated") or is_outdated(run)
        entry["error"] = entry.get("error") or run.error
    return list(by_label.values())


def _jobs_to_show(study: Study) -> list[Job]:
    """Those under way, and those that went wrong and have not been tried since."""
    latest: dict[str, Job] = {}
    for job in study.jobs.all()[:RECENT_JOBS]:
        latest.setdefault(job.key, job)
    # A model's failure is shown beside the model, and goes when the model does.
    return [
        job
        for job in reversed(latest.values())
        if job.is_active
        or (job.status != Job.Status.DONE and job.name.startswith("build"))
        or (job.status == Job.Status.FAILED and not job.name.startswith("predict"))
    ]
