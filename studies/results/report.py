"""A study's agreement report, cached under a key of all that it depends on."""

import json
from collections.abc import Iterator, Sequence
from datetime import timedelta

import pandas as pd
from django.db import transaction
from django.utils import timezone

from models_engine import catalog
from models_engine.code_version import code_version
from models_engine.errors import InputError
from models_engine.questions import fingerprint
from models_engine.scoring import Dataset, Provenance, Report, RunInfo, score
from models_engine.scoring.inferences import Pause, inferences
from models_engine.scoring.replication import replications
from models_engine.scoring.results import Replication
from studies import jobs
from studies.design.across_versions import notes_on_languages
from studies.document import Design
from studies.modelling.derived import with_a_lost_labeller
from studies.modelling.predictions import catch_up
from studies.modelling.runs import (
    is_built_in,
    is_remote,
    is_slow,
    is_spoilt,
    note_for,
    queue_run,
    runs_behind,
    was_cancelled,
)
from studies.models import CachedReport, Job, Outcome, Pool, Run, Study
from studies.models.analysis import StoredFit
from studies.models.standing import EXCLUDED, WITHDRAWN
from studies.results import fitting
from studies.results.cohort import Cohort, PoolChangedError
from studies.results.fitted_models import OUTGROWN, fitted_families, fitted_runs, held_out_rows
from studies.results.frames import PredictionRows, imported_frame, responses_frame
from studies.results.imported_tables import NOBODY, nobody_in
from studies.results.item_cards import item_cards

SHOWN_KEPT, MOST_SHOWN_KEPT = timedelta(days=1), 10
NOT_YET_COMPARED = "The earlier answers are still being taken in, so these people are not drawn against them."


def cached_report(cohort: Cohort) -> CachedReport | None:
    return cohort.study.reports.filter(pool=cohort.pool).first()


def mark_shown(cached: CachedReport) -> None:
    """Record that a page shows this report, so that it is kept while the page may still ask for its figures."""
    CachedReport.objects.filter(pk=cached.pk).update(shown_at=timezone.now())


def is_current(cached: CachedReport, cohort: Cohort) -> bool:
    runs = _runs(cohort.study)
    return cached.key == _key(
        cohort, _visit_states(cohort), runs, _unready(cohort, runs), fitting.stored_fit(cohort)
    )


def current_report(cohort: Cohort) -> Report | None:
    cached = cached_report(cohort)
    return read_report(cached.document) if cached and is_current(cached, cohort) else None


def read_report(document: str) -> Report:
    return Report.from_json(json.loads(document))


def queue_report(cohort: Cohort, *, wake_worker: bool = True) -> Job:
    study = cohort.study
    return jobs.enqueue(
        "report",
        "Refresh the report",
        study=study,
        wake_worker=wake_worker,
        study_id=study.pk,
        pool=cohort.pool,
    )


def refresh_if_stale(
    cohort: Cohort, cached: CachedReport | None, *, even_if_cancelled: bool = False
) -> Job | None:
    """Return the job that will bring the report up to date, or None if it is. A failed job is not queued again."""
    if cached and is_current(cached, cohort):
        return None
    last = jobs.latest("report", study_id=cohort.study.pk, pool=cohort.pool)
    over = (Job.Status.DONE, Job.Status.CANCELLED) if even_if_cancelled else (Job.Status.DONE,)
    return last if last and last.status not in over else queue_report(cohort)


def report_to_download(cohort: Cohort) -> Report:
    """Return an up-to-date report, making it now if need be. Raise InputError while models are still running."""
    if job := refresh_if_stale(cohort, cached_report(cohort), even_if_cancelled=True):
        if job.is_active and not all(map(is_remote, runs_behind(version__study=cohort.study))):
            raise InputError(
                "The models are still running, so the report is not up to date. Ask again shortly."
            )
        jobs.finish(job)
    return _latest(cohort)


def report_now(cohort: Cohort, watch: jobs.Progress) -> Report:
    """Return a report that is at least as new as this call, making it in this process if need be."""
    if current_report(cohort) is None:
        jobs.finish(queue_report(cohort, wake_worker=False), watch)
    return _latest(cohort)


def _latest(cohort: Cohort) -> Report:
    cohort.require_unchanged()
    return read_report(cohort.study.reports.filter(pool=cohort.pool).latest("pk").document)


def refresh_report(progress: jobs.Progress, study_id: int, pool: str) -> None:
    study = Study.objects.get(pk=study_id)
    # Whoever asks for that report is told why there is none.
    if pool == Pool.IMPORTED and study.is_taking_in_answers:
        return
    try:
        _make_report(Cohort(study, Pool(pool)), progress)
    except PoolChangedError:
        refresh_report(progress, study_id, pool)


def _make_report(cohort: Cohort, progress: jobs.Progress) -> None:
    if (cached := cached_report(cohort)) and is_current(cached, cohort):
        return
    # The key is taken before the data and the models run after it, so whatever arrives meanwhile can
    # only make the report look stale: never look current without it, or lack its predictions.
    visit_states = _visit_states(cohort)
    responses = imported_frame(cohort) if cohort.imported else responses_frame(cohort)
    run_ids = [run.pk for run in _runs(cohort.study)]
    catch_up(cohort.study, progress)
    runs = [run for run in _runs(cohort.study) if run.pk in run_ids]
    unready = _unready(cohort, runs)
    failed = {run.label for run in runs if run.error}
    for run in runs:
        if run.label in unready and not (is_remote(run) and run.label in failed):
            queue_run(run)

    left_out = _left_out(runs, unready)
    shown = set(responses["script"].unique())
    rows, versions = PredictionRows(), cohort.study.published_versions()
    for version in versions:
        scripts = [script for script in version.scripts.all() if script.name in shown]
        scored = [run for run in runs if run.version_id == version.pk and run.label not in left_out]
        rows.add_scripts(version, scripts, scored, is_only_version=len(versions) == 1)
    fit = fitting.stored_fit(cohort)
    fitted, families = {}, {}
    if fit and _is_fitted_to(fit, cohort, responses):
        fitted, families = fitted_runs(fit), fitted_families(fit)
        rows.add_rows(held_out_rows(fit))
    dataset = Dataset.from_frames(responses, rows.frame(families))
    people, originals = list(responses["participant"].unique()), _imported_visits(cohort.study)
    replicated = _against_the_original(cohort, responses)
    # Scoring is what takes most memory.
    del rows, responses
    report = score(
        dataset,
        margin=cohort.study.equivalence_margin,
        provenance=_provenance(cohort, runs, unready, fitted),
        progress=progress,
    )
    notes = [
        *cohort.study.notes,
        *notes_on_languages(versions.filter(pk__in=cohort.counted().values("version"))),
        *(cohort.study.imported["notes"] if cohort.imported else []),
        *dict.fromkeys(
            note
            for version in cohort.study.published_versions()
            for note in (*version.design.notes, *version.design.media_notes)
        ),
        *([NOT_YET_COMPARED] if cohort.study.is_taking_in_answers else []),
        *([OUTGROWN] if fit and not fitted else []),
        *_on_winners(report, runs),
        *report.notes,
    ]
    inferred = inferences(report, (pause for version in versions for pause in _pauses(version.design)))
    added = {"replications": replicated, "inferences": inferred, "items": item_cards(cohort.study, report)}
    report = report.model_copy(update={"notes": notes, **added})
    made = {"key": _key(cohort, visit_states, runs, unready, fit), "document": json.dumps(report.to_json())}
    with transaction.atomic():
        # Erasure and withdrawal take this lock, so each either comes later and deletes this, or is seen here.
        cohort.study.locked()
        cohort.require_unchanged()
        here = {*cohort.visits().values_list("pseudonym", flat=True), *NOBODY.values()}
        if here.issuperset(people) and originals <= _imported_visits(cohort.study):
            earlier = cohort.study.reports.filter(pool=cohort.pool)
            open_pages = earlier.filter(shown_at__gt=timezone.now() - SHOWN_KEPT)[:MOST_SHOWN_KEPT]
            earlier.exclude(pk__in=list(open_pages.values_list("pk", flat=True))).delete()
            cohort.study.reports.create(pool=cohort.pool, **made)
            return
    refresh_report(progress, cohort.study.pk, cohort.pool)


def _imported_visits(study: Study) -> set[int]:
    return set(study.visits.filter(~WITHDRAWN, pool=Pool.IMPORTED).values_list("pk", flat=True))


def _is_fitted_to(fit: StoredFit, cohort: Cohort, responses: pd.DataFrame) -> bool:
    """Return whether the fit was made to just the participants who count in these responses."""
    if nobody_in(cohort) is not None:
        return fitting.is_current(fit)
    counted = responses["participant"][(responses["finished"] == "1") & (responses["excluded"] == "0")]
    return fit.key == fitting.key_of(counted.unique())


def unscored_models(cohort: Cohort) -> set[str]:
    runs = _runs(cohort.study)
    return _left_out(runs, _unready(cohort, runs))


def _left_out(runs: Sequence[Run], unready: list[str]) -> set[str]:
    """Return the labels that are not scored: unready models, and any that failed on a script, which biases the rest."""
    return {*unready, *(run.label for run in runs if is_spoilt(run))}


def _on_winners(report: Report, runs: Sequence[Run]) -> Iterator[str]:
    remarks = {run.label: catalog.observer_class(run.model).if_closest for run in runs if is_built_in(run)}
    for label, remark in remarks.items():
        won = [group.title for group in report.groups if group.verdict and group.verdict.closest == label]
        if remark and won:
            yield f"{label} is closest to people in {'; '.join(won)}. {remark}"


def _pauses(design: Design) -> Iterator[Pause]:
    for block, step in design.steps():
        if step.stimulus and step.stimulus.has_sketch and (shown := step.stimulus.part_shown(step.cut)):
            for item, question in step.items():
                yield Pause(
                    block.key, question, item, step.scenario or step.name or step.key, step.stimulus, shown[1]
                )


def _against_the_original(cohort: Cohort, responses: pd.DataFrame) -> list[Replication]:
    source = cohort.study.imported.get("source")
    if cohort.imported or not source or responses.empty or cohort.study.is_taking_in_answers:
        return []
    study = Study.objects.get(pk=cohort.study.pk)
    if study.is_taking_in_answers:
        raise PoolChangedError
    original = Cohort(study, Pool.IMPORTED)
    theirs = imported_frame(original)
    original.require_unchanged()
    return replications(responses, theirs, study.imported["source"])


def _runs(study: Study) -> list[Run]:
    return list(Run.objects.filter(version__study=study).order_by("pk"))


def _unready(cohort: Cohort, runs: Sequence[Run]) -> list[str]:
    """Return the labels of the slow models that have yet to answer some finisher's script."""
    finishers = cohort.visits().filter(outcome=Outcome.COMPLETE)
    own = (run for run in runs if run.model and not is_spoilt(run) and is_slow(run))
    return sorted(
        {
            run.label
            for run in own
            if finishers.filter(version=run.version_id).exclude(script__passes__run=run).exists()
        }
    )


def _visit_states(cohort: Cohort) -> list[tuple[int, str, bool]]:
    """Return each begun visit's id, outcome and exclusion. Answers are final, so only these can change a report."""
    begun = cohort.visits().filter(steps_done__gt=0).annotate(left_out=EXCLUDED)
    return list(begun.values_list("pk", "outcome", "left_out"))


def _key(
    cohort: Cohort,
    visit_states: list[tuple[int, str, bool]],
    runs: Sequence[Run],
    unready: list[str],
    fit: StoredFit | None,
) -> str:
    study = cohort.study
    models = [(run.pk, run.error, run.code_version, was_cancelled(run)) for run in runs]
    return fingerprint(
        [
            code_version(),
            study.live_id,
            study.equivalence_margin,
            visit_states,
            models,
            unready,
            fit and fit.pk,
            study.imported,
            study.notes,
            list(with_a_lost_labeller().filter(owner=study.owner_id).values_list("pk")),
            list(study.visits.filter(pool=Pool.IMPORTED, excluded=False).order_by("pk").values_list("pk")),
        ]
    )


def _provenance(
    cohort: Cohort, runs: Sequence[Run], unready: list[str], fitted: dict[str, RunInfo]
) -> Provenance:
    study = cohort.study
    notes = dict.fromkeys(unready, "It is still running, and is not scored yet")
    notes |= {
        run.label: "It was cancelled, and is not scored"
        for run in runs
        if run.label in unready and was_cancelled(run)
    }
    notes |= {
        run.label: f"It stopped before it had answered for everyone, and is not scored: {run.error}"
        for run in runs
        if run.label in unready and run.error
    }
    notes |= {run.label: f"It failed, and is not scored: {run.error}" for run in runs if is_spoilt(run)}
    return Provenance(
        title=study.slug,
        source=study.imported["source"] if cohort.imported else "",
        versions={str(version.number): version.hash for version in study.published_versions()},
        code_version=code_version(),
        runs={
            run.label: RunInfo(
                model=run.model or "uploaded",
                parameters=run.parameters,
                seed=run.seed,
                code_version=run.code_version,
                blind=is_built_in(run),
                note=notes.get(run.label) or note_for(run),
            )
            for run in runs
        }
        | fitted,
    )
