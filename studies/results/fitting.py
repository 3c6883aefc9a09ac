"""Fitting the models to one pool of a study's participants, as a job."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from models_engine.code_version import code_version
from models_engine.errors import InputError
from models_engine.fitting.cells import NOTHING_TO_FIT, Participant, can_be_fitted
from models_engine.fitting.result import FOLDS, Fit, FitOptions, ObserverFit
from models_engine.progress import stages
from models_engine.questions import fingerprint
from studies import jobs
from studies.design.across_versions import introductions_of
from studies.document import Design, Role
from studies.models import Job, Outcome, Response, Script, Study, Visit
from studies.models.analysis import HeldOutPass, StoredFit
from studies.results.cohort import Cohort
from studies.results.declared_fits import fit_run, run_fingerprint, runs_to_fit
from studies.results.imported_tables import nobody_in


def counted_visits(cohort: Cohort) -> QuerySet[Visit]:
    """Those that the report counts."""
    has_answers = Exists(Response.objects.filter(visit=OuterRef("pk")))
    return cohort.visits().filter(has_answers, outcome=Outcome.COMPLETE, excluded=False)


def stored_fit(cohort: Cohort) -> StoredFit | None:
    return cohort.study.fits.filter(**cohort.flags).first()


def read_fit(stored: StoredFit) -> Fit:
    return Fit.model_validate_json(stored.document)


def key_of(pseudonyms: Iterable[str]) -> str:
    """Answers are final, so the data change only when somebody begins or ceases to count."""
    return fingerprint(sorted(set(pseudonyms)))


def is_current(stored: StoredFit) -> bool:
    counted = counted_visits(Cohort(stored.study, stored.simulated, stored.imported))
    return (
        stored.key == key_of(counted.values_list("pseudonym", flat=True)) and not read_fit(stored).is_outdated
    )


def has_trials_to_fit(design: Design) -> bool:
    return any(block.role is Role.TASK and can_be_fitted(step) for block, step in design.steps())


def queue_fit(cohort: Cohort, options: FitOptions, *, wake_worker: bool = True) -> Job:
    _check_can_fit(cohort)
    return jobs.enqueue(
        "fit",
        f"Fit the models to the {cohort.label} participants" if cohort.label else "Fit the models",
        study=cohort.study,
        wake_worker=wake_worker,
        study_id=cohort.study.pk,
        **cohort.flags,
        options=options.model_dump(),
    )


def latest_job(cohort: Cohort) -> Job | None:
    of_pool = {f"document__arguments__{flag}": value for flag, value in cohort.flags.items()}
    return cohort.study.jobs.filter(name="fit", **of_pool).first()


def fit_now(cohort: Cohort, options: FitOptions, watch: jobs.Progress) -> Fit:
    """For a command, which runs the job itself."""
    jobs.finish(queue_fit(cohort, options, wake_worker=False), watch)
    if stored := stored_fit(cohort):
        return read_fit(stored)
    raise InputError("A participant has just withdrawn or been erased, and the fit went too. Fit again.")


def run_fit(
    progress: jobs.Progress, study_id: int, simulated: bool, options: dict[str, Any], imported: bool = False
) -> None:
    cohort, settings = Cohort(Study.objects.get(pk=study_id), simulated, imported), FitOptions.read(options)
    if (stored := stored_fit(cohort)) and _would_be_the_same(stored, settings):
        return
    _check_can_fit(cohort)
    visits = list(counted_visits(cohort))
    introductions = introductions_of(cohort.study)
    conditions = [(visit.condition, introductions[visit.version_id, visit.condition]) for visit in visits]
    fit, held_out = _fit(cohort, *_read_answers(cohort, visits), conditions, settings, progress)

    with transaction.atomic():
        _lock(cohort.study)
        still_here = set(cohort.visits().filter(Exists(Response.objects.filter(visit=OuterRef("pk")))))
        if not still_here.issuperset(visits):
            raise InputError(
                "A participant withdrew or was erased during the fit, so it was not kept. Fit again."
            )
        cohort.study.fits.filter(**cohort.flags).delete()
        stored = cohort.study.fits.create(
            **cohort.flags,
            key=key_of(visit.pseudonym for visit in visits),
            code_version=code_version(),
            document=fit.model_dump_json(),
        )
        for person, visit in enumerate(visits):
            predictions = {model: of_person(person) for model, of_person in held_out.items()}
            document = json.dumps({"format_version": 1, "predictions": predictions})
            HeldOutPass.objects.create(fit=stored, visit=visit, document=document)


def _would_be_the_same(stored: StoredFit, options: FitOptions) -> bool:
    fit, runs = read_fit(stored), {run.label: run_fingerprint(run) for run in runs_to_fit(stored.study)}
    fitted = {label: own.run for label, own in fit.observers.items()}
    return is_current(stored) and (stored.code_version, fit.options, fitted) == (
        code_version(),
        options,
        runs,
    )


def _fit(
    cohort: Cohort,
    scripts: list[Script],
    people: list[Participant],
    conditions: list[tuple[str, str]],
    options: FitOptions,
    progress: jobs.Progress,
) -> tuple[Fit, dict[str, Callable[[int], Any]]]:
    """With each model's held-out predictions for any person. A model that cannot be fitted stops no other."""
    from models_engine.fitting.analysis import fit_models

    runs, has_gridworlds = runs_to_fit(cohort.study), _has_gridworlds(cohort.study)
    for_gridworlds, *for_runs = stages(progress, has_gridworlds, *[1] * len(runs))
    fit = Fit(simulated=cohort.simulated, participants=0, stimuli=0, responses=0, options=options, models={})
    held_out: dict[str, Callable[[int], Any]] = {}
    failures = []
    if has_gridworlds:
        steps = [[step for step in script.steps() if step.stimulus] for script in scripts]
        try:
            fit, predicted = fit_models(steps, people, options, for_gridworlds, simulated=cohort.simulated)
            held_out = {model: partial(own.by_item, people) for model, own in predicted.items()}
        except InputError as error:
            failures.append(str(error))
    observers = {}
    for run, watch in zip(runs, for_runs, strict=True):
        label = f"{run.label}-own" if run.label in fit.models else run.label
        try:
            observers[label], by_script = fit_run(run, scripts, people, conditions, options, watch)
            held_out[label] = [by_script[person.script] for person in people].__getitem__
        except InputError as error:
            failures.append(f"{run.label} was not fitted. {error}")
    if not held_out:
        raise InputError(" ".join(failures))
    source = cohort.study.imported["source"] if cohort.imported else ""
    counts = {} if fit.models else _counts(list(observers.values()), has_people=nobody_in(cohort) is None)
    return fit.model_copy(
        update=counts | {"models": fit.models | observers, "source": source, "notes": failures}
    ), held_out


def _counts(fits: list[ObserverFit], *, has_people: bool) -> dict[str, Any]:
    most = max(fits, key=lambda own: own.responses)
    return {
        "participants": most.participants * has_people,
        "stimuli": most.clusters,
        "responses": most.responses,
    }


def _has_gridworlds(study: Study) -> bool:
    return any(has_trials_to_fit(version.design) for version in study.published_versions())


@transaction.atomic
def _lock(study: Study) -> None:
    """A fit is stored either before an erasure, which then removes it, or after, when it sees who has gone."""
    study.locked()


def _check_can_fit(cohort: Cohort) -> None:
    study = cohort.study
    if study.live is None:
        raise InputError(f"{study} has not been published, so it has no answers to fit.")
    if not (_has_gridworlds(study) or runs_to_fit(study)):
        raise InputError(NOTHING_TO_FIT)
    if (people := counted_visits(cohort).count()) < FOLDS and not (people and nobody_in(cohort) is not None):
        has_others = not cohort.label and Cohort(study, simulated=True).visits().exists()
        raise InputError(
            f"A fit needs at least {FOLDS} {cohort.pool.value} participants who "
            f"finished and are not excluded, and {study} has {people}."
            + (" Its simulated participants are fitted only when you ask for them." if has_others else "")
        )


def _read_answers(cohort: Cohort, visits: list[Visit]) -> tuple[list[Script], list[Participant]]:
    numbers = {
        script_id: number
        for number, script_id in enumerate(dict.fromkeys(visit.script_id for visit in visits))
    }
    scripts = Script.objects.select_related("version").in_bulk(numbers)
    answers: dict[int, dict[str, str]] = defaultdict(dict)
    stored = Response.objects.filter(visit__in=cohort.visits()).order_by("position", "attempt")
    for visit_id, item, answer in stored.values_list("visit", "item", "answer").iterator():
        # As in the report, the first answer to an item is the one that counts.
        answers[visit_id].setdefault(item, answer)
    participants = [Participant(numbers[visit.script_id], answers[visit.pk]) for visit in visits]
    return [scripts[script_id] for script_id in numbers], participants
