"""Fitting the models to one pool of a study's participants, as a job."""

import copy
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from models_engine import catalog
from models_engine.code_version import code_version
from models_engine.errors import InputError
from models_engine.fitting.answers import FITTED_SCALES, Answer, Asked
from models_engine.fitting.result import FOLDS, Fit, FitOptions, ModelFit
from models_engine.prediction import predict
from models_engine.progress import stages
from models_engine.questions import Prediction, Showing, fingerprint
from studies import jobs
from studies.design.across_versions import introductions_of
from studies.modelling.predictions import ask, still_to_ask
from studies.modelling.run_parameters import engine_parameters
from studies.modelling.runs import learns
from studies.modelling.showings import Context, contexts_in
from studies.models import Job, Pool, Response, Run, Script, Study, Visit
from studies.models.analysis import HeldOutPass, StoredFit
from studies.results.cohort import Cohort
from studies.results.imported_tables import nobody_in
from studies.writing import insert_rows

NOTHING_TO_FIT = "There is nothing to fit: no model of the study has a parameter left to estimate."

HeldOutFor = Callable[[int], dict[str, Prediction]]
"""Takes a participant's number, and returns the held-out predictions for them by item."""


class Participant(NamedTuple):
    script: int
    """A position in the list of scripts."""
    answers: dict[str, str]
    """By item."""
    conditions: tuple[str, str]
    """Their condition, and the introduction that they were given."""


def counted_visits(cohort: Cohort) -> QuerySet[Visit]:
    """Return the visits that the report counts."""
    has_answers = Exists(Response.objects.filter(visit=OuterRef("pk")))
    return cohort.counted().filter(has_answers)


def stored_fit(cohort: Cohort) -> StoredFit | None:
    return StoredFit.in_use.filter(study=cohort.study, pool=cohort.pool).first()


def read_fit(stored: StoredFit) -> Fit:
    return Fit.model_validate_json(stored.document)


def key_of(pseudonyms: Iterable[str]) -> str:
    """Return a key for these people's answers. Answers are final, so it need only say who counts."""
    return fingerprint(sorted(set(pseudonyms)))


def is_current(stored: StoredFit) -> bool:
    counted = counted_visits(Cohort(stored.study, Pool(stored.pool)))
    return stored.key == key_of(counted.values_list("pseudonym", flat=True))


def runs_to_fit(study: Study) -> list[Run]:
    if study.live is None:
        return []
    kinds = {
        stimulus.kind
        for version in study.published_versions()
        for _, step in version.design.steps()
        for stimulus in (step.stimulus, step.stand_in)
        if stimulus
    }
    runs = []
    for run in study.live.runs.exclude(model="").order_by("pk"):
        try:
            observer = catalog.observer_class(run.model)
        except InputError:
            continue
        if observer.is_fitted_in(kinds, run.parameters) and _free_parameters(run):
            runs.append(run)
    return runs


def _free_parameters(run: Run) -> dict[str, tuple[float, float] | set[float]]:
    declared, held = catalog.observer_class(run.model).fitted_parameters, held_parameters(run)
    return {name: allowed for name, allowed in declared.items() if name not in held}


def held_parameters(run: Run) -> list[str]:
    """Return the parameters that a fit leaves alone, so that a lesion survives it.

    They are those that the researcher named, and any other that differs from its default.
    """
    observer = catalog.observer_class(run.model)
    fields = observer.Parameters.model_fields
    changed = {
        name for name, field in fields.items() if run.parameters.get(name, field.default) != field.default
    }
    changed -= {name for name, field in fields.items() if field.is_required()}
    return [name for name in observer.fitted_parameters if name in changed or name in run.held]


def _run_fingerprint(run: Run) -> str:
    version = catalog.observer_version(run.model)
    return fingerprint([run.model, version, run.seed, run.parameters, list(_free_parameters(run))])[:16]


def queue_fit(cohort: Cohort, options: FitOptions, *, wake_worker: bool = True) -> Job:
    _check_can_fit(cohort)
    return jobs.enqueue(
        "fit",
        f"Fit the models to the {cohort.label} participants" if cohort.label else "Fit the models",
        queue="long",
        study=cohort.study,
        wake_worker=wake_worker,
        study_id=cohort.study.pk,
        pool=cohort.pool,
        options=options.model_dump(),
    )


def latest_job(cohort: Cohort) -> Job | None:
    return cohort.study.jobs.filter(name="fit", document__arguments__pool=cohort.pool).first()


def fit_now(cohort: Cohort, options: FitOptions, watch: jobs.Progress) -> Fit:
    """Fit the models in this process, as a command does."""
    jobs.finish(queue_fit(cohort, options, wake_worker=False), watch)
    stored = stored_fit(cohort)
    if stored:
        return read_fit(stored)
    raise InputError("A participant has just withdrawn or been erased, and the fit went too. Fit again.")


def run_fit(progress: jobs.Progress, study_id: int, pool: str, options: dict[str, Any]) -> None:
    cohort, settings = Cohort(Study.objects.get(pk=study_id), Pool(pool)), FitOptions.read(options)
    stored = stored_fit(cohort)
    if stored and _would_be_the_same(stored, settings):
        return
    _check_can_fit(cohort)
    visits = list(counted_visits(cohort))
    scripts, people = _read_answers(cohort, visits)
    fit, held_out = _fit_runs(cohort, scripts, people, settings, progress)
    document, passes = fit.model_dump_json(), []
    for person, visit in enumerate(visits):
        predictions = {model: of_person(person) for model, of_person in held_out.items()}
        passes.append((visit.pk, json.dumps({"format_version": 1, "predictions": predictions})))

    with transaction.atomic():
        # With the lock, a fit is stored either before an erasure, which removes it, or after, when it is seen here.
        cohort.study.locked()
        cohort.require_unchanged()
        still_here = cohort.visits().filter(Exists(Response.objects.filter(visit=OuterRef("pk"))))
        if not set(still_here.values_list("pk", flat=True)).issuperset(visit.pk for visit in visits):
            raise InputError(
                "A participant withdrew or was erased during the fit, so it was not kept. Fit again."
            )
        cohort.study.fits.filter(pool=cohort.pool).delete()
        stored = cohort.study.fits.create(
            pool=cohort.pool,
            key=key_of(visit.pseudonym for visit in visits),
            code_version=code_version(),
            document=document,
        )
        insert_rows(HeldOutPass(fit=stored), ["visit", "document"], passes)


def _would_be_the_same(stored: StoredFit, options: FitOptions) -> bool:
    fit = read_fit(stored)
    runs_then = {label: own.run for label, own in fit.models.items()}
    runs_now = {run.label: _run_fingerprint(run) for run in runs_to_fit(stored.study)}
    has_same_settings = stored.code_version == code_version() and fit.options == options
    return has_same_settings and runs_then == runs_now and is_current(stored)


def _fit_runs(
    cohort: Cohort,
    scripts: list[Script],
    people: list[Participant],
    options: FitOptions,
    progress: jobs.Progress,
) -> tuple[Fit, dict[str, HeldOutFor]]:
    """Fit each run, and return the fit with the held-out predictions by label. One that fails stops no other."""
    runs = runs_to_fit(cohort.study)
    models, held_out, failures = {}, {}, []
    for run, watch in zip(runs, stages(progress, *(1 for _ in runs)), strict=True):
        try:
            models[run.label], held_out[run.label] = _fit_run(run, scripts, people, options, watch)
        except InputError as error:
            failures.append(f"{run.label} was not fitted. {error}")
    if not models:
        raise InputError(" ".join(failures))
    largest = max(models.values(), key=lambda fitted: fitted.responses)
    fit = Fit(
        simulated=cohort.simulated,
        participants=largest.participants if nobody_in(cohort) is None else 0,
        stimuli=largest.clusters,
        responses=largest.responses,
        options=options,
        models=models,
        source=cohort.study.imported["source"] if cohort.imported else "",
        notes=failures,
    )
    return fit, held_out


def _fit_run(
    run: Run, scripts: list[Script], people: list[Participant], options: FitOptions, progress: jobs.Progress
) -> tuple[ModelFit, HeldOutFor]:
    # The import waits until here, so that the web server does not load the optimiser.
    from models_engine.fitting.analysis import Model, fit_model

    observer, free = catalog.observer_class(run.model), _free_parameters(run)
    unknown = set(free) - set(observer.Parameters.model_fields)
    if unknown:
        raise InputError(f"Its fitted_parameters name {min(unknown)}, which is not among its Parameters.")
    questions = _Questions(run, scripts, progress)
    answered = [
        Answer(person, number, participant.answers[item], participant.conditions)
        for person, participant in enumerate(people)
        for item, number in questions.numbers[participant.script].items()
        if participant.answers.get(item)
    ]
    # The fit takes the questions that somebody answered, and that the model answers too.
    as_run = questions.predict({}, None)
    used = sorted(
        number
        for number in {answer.asked for answer in answered}
        if as_run[number] is not None and questions.asked[number].question.format.scored_as in FITTED_SCALES
    )
    place = {number: index for index, number in enumerate(used)}

    def predict_used(values: dict[str, Any], seed: int | None) -> list[Prediction | None]:
        predictions = questions.predict(values, seed)
        return [predictions[number] for number in used]

    fit, held_out = fit_model(
        Model(predict_used, free, observer.plays_parameter, threads=0 if _uses_threads(run) else 1),
        [questions.asked[number] for number in used],
        [answer._replace(asked=place[answer.asked]) for answer in answered if answer.asked in place],
        options,
        questions.watch,
    )

    def held_out_for(person: int) -> dict[str, Prediction]:
        predictions, numbers = held_out.for_person(person), questions.numbers[people[person].script]
        return {item: predictions[place[number]] for item, number in numbers.items() if number in place}

    named = fit.model_copy(update={"model": run.model, "label": run.label, "run": _run_fingerprint(run)})
    return named, held_out_for


def _uses_threads(run: Run) -> bool:
    """Return whether the model is fitted on all cores, in this process. Only a built-in simulation is."""
    observer = catalog.observer_class(run.model)
    return run.model in catalog.OBSERVERS and observer.is_thread_safe and bool(observer.plays_parameter)


class _Questions:
    """All that a run's model must be asked to cover the scripts. One that does not learn is asked each item once."""

    def __init__(self, run: Run, scripts: Sequence[Script], progress: jobs.Progress) -> None:
        self._run, self._parameters = run, engine_parameters(run)
        self._progress, self._reached = progress, (0, 1)
        self._requests: list[list[Showing]] = []
        self.asked: list[Asked] = []
        """One for each question of the requests."""
        self.numbers: list[dict[str, int]] = []
        """For each script, the place in `asked` of each item's first showing."""
        known: dict[Hashable, dict[Context, int]] = defaultdict(dict)
        for script in scripts:
            contexts = contexts_in(script)
            places = known[script if learns(run) else script.version_id]
            new, showings = still_to_ask(script, contexts, places.keys())
            if new:
                self._requests.append(showings)
            for context in new:
                places.setdefault(context, len(self.asked))
                self.asked.append(_asked(script, context))
            numbers: dict[str, int] = {}
            for of_step in contexts:
                for context in of_step:
                    item, _ = context
                    numbers.setdefault(item, places[context])
            self.numbers.append(numbers)

    def watch(self, done: int, total: int) -> None:
        """Report progress, and remember it, so that a slow model can report it again while it is awaited."""
        self._reached = done, total
        self._progress(done, total)

    def predict(self, values: dict[str, Any], seed: int | None) -> list[Prediction | None]:
        """Return a prediction for each of `asked`, with these values and this seed in place of the run's."""
        fields = catalog.observer_class(self._run.model).Parameters.model_fields
        typed = {
            name: round(value) if fields[name].annotation is int else value for name, value in values.items()
        }
        run = copy.copy(self._run)
        if seed is not None:
            run.seed = seed
        parameters = self._parameters | typed
        predictions: list[Prediction | None] = []
        for showings in self._requests:
            if _uses_threads(run):
                predictions += chain.from_iterable(predict(run.model, run.seed or 0, parameters, showings))
            else:
                predictions += ask(run, parameters, showings, lambda: self._progress(*self._reached))
        return predictions


def _asked(script: Script, context: Context) -> Asked:
    item, screens = context
    block, step = script.version.design.at(screens[-1])
    return Asked(
        block.key, step.cluster[0] or step.item_ids[0], item, step.questions[step.item_ids.index(item)]
    )


def _check_can_fit(cohort: Cohort) -> None:
    study = cohort.study
    if study.live is None:
        raise InputError(f"{study} has not been published, so it has no answers to fit.")
    if not runs_to_fit(study):
        raise InputError(NOTHING_TO_FIT)
    people = counted_visits(cohort).count()
    is_table_of_means = people > 0 and nobody_in(cohort) is not None
    if people < FOLDS and not is_table_of_means:
        message = (
            f"A fit needs at least {FOLDS} {cohort.pool.value} participants who "
            f"finished and are not excluded, and {study} has {people}."
        )
        if not cohort.label and Cohort(study, Pool.SIMULATED).visits().exists():
            message += " Its simulated participants are fitted only when you ask for them."
        raise InputError(message)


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
    introductions = introductions_of(cohort.study)
    participants = [
        Participant(
            numbers[visit.script_id],
            answers[visit.pk],
            (visit.condition, introductions[visit.version_id, visit.condition]),
        )
        for visit in visits
    ]
    return [scripts[script_id] for script_id in numbers], participants
