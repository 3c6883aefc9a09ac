"""Taking a run's model through each script, in parts that the workers share, and reading the predictions back."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.prediction import cause_of, predict
from models_engine.progress import stages, unwatched, within
from models_engine.questions import Prediction, Showing
from studies import jobs
from studies.jobs import JobStoppedError, Progress
from studies.modelling.model_process import predict_apart
from studies.modelling.run_parameters import engine_parameters, lacks_starter, name_starters
from studies.modelling.runs import (
    is_outdated,
    is_remote,
    is_slow,
    is_spoilt,
    is_waiting,
    learns,
    queue_of,
    queue_run,
    renew,
    runs_behind,
    was_cancelled,
)
from studies.modelling.showings import Context, contexts_in, showings_for_models
from studies.models import Outcome, Run, Script, ScriptPass, Study

logger = logging.getLogger(__name__)

PASSES_SEARCHED = 200
SCRIPTS_PER_PART = 25

Predictions = dict[str, dict[str, float] | float]
"""A model's predictions by item id. An item on which it abstained is absent."""


def complete_run(run: Run, progress: Progress) -> None:
    """Make the run's predictions for every script that lacks them, after training any starter model that it needs."""
    training, progress = stages(progress, 20 if lacks_starter(run) else 0, 1)
    with _failure_kept(run):
        name_starters(run, training)
    _make_missing_passes(run, run.version.scripts.all(), progress)
    if run.error or is_waiting(run):
        run.error, run.code_version = "", run.code_version or catalog.observer_version(run.model)
        Run.objects.filter(pk=run.pk).update(error="", code_version=run.code_version)
        if not Run.objects.filter(version__study=run.version.study_id, label=run.label).exclude(error=""):
            run.version.study.budgets.filter(label=run.label).update(is_short=False)


def _make_missing_passes(run: Run, scripts: QuerySet[Script], progress: Progress) -> None:
    missing = list(scripts.exclude(passes__run=run).order_by("pk"))
    if is_remote(run):
        # Requests may run out or fail, and the report needs only the finishers' scripts.
        finishers = run.version.visits.filter(outcome=Outcome.COMPLETE)
        finished = set(finishers.values_list("script", flat=True))
        missing.sort(key=lambda script: script.pk not in finished)
    for done, script in enumerate(missing):
        progress(done, len(missing))
        make_pass(run, script, within(progress, done, len(missing)))


@contextmanager
def _failure_kept(run: Run) -> Iterator[None]:
    try:
        yield
    except JobStoppedError:
        raise
    except Exception as error:  # A lab's own model can raise anything, and must not stop the others.
        if not isinstance(error, InputError):
            logger.exception("The model %s failed", run.label)
        run.error = cause_of(error)
        Run.objects.filter(pk=run.pk).update(error=run.error)
        raise InputError(f"The model {run.label} failed. {run.error}") from error


def make_pass(run: Run, script: Script, progress: Progress = unwatched) -> Predictions:
    if stored := run.passes.filter(script=script).first():
        return stored.predictions
    document: dict[str, Any] = {"format_version": 1}
    with _failure_kept(run):
        if is_outdated(run):
            raise InputError("Its code has changed, and one label must not mix two programs. Run it again.")
        name_starters(run, unwatched)
        contexts = contexts_in(script)
        answers = _answered_before(run, contexts)
        new, showings = still_to_ask(script, contexts, answers.keys())
        if new and is_remote(run):
            # It is imported here, so that other models' workers do not load its libraries.
            from studies.modelling.language_models import ask_remote

            given, document["remarks"] = ask_remote(run, [item for item, _ in new], showings, progress)
            answers |= zip(new, given, strict=True)
        elif new:
            given = ask(run, engine_parameters(run), showings, partial(progress, 0, 1))
            answers |= zip(new, given, strict=True)
    document["predictions"] = {
        each[0]: answers[each] for each in chain(*contexts) if answers[each] is not None
    }
    stored, _ = ScriptPass.objects.get_or_create(run=run, script=script, defaults={"document": document})
    return stored.predictions


def still_to_ask(
    script: Script, contexts: list[list[Context]], known: Set[Context]
) -> tuple[list[Context], list[Showing]]:
    """Return the items of the steps that have an unanswered item, and the script asking only those steps."""
    has_new_item = [not known >= set(of_step) for of_step in contexts]
    if not any(has_new_item):
        return [], []
    showings = [
        showing if is_asked else replace(showing, questions=())
        for showing, is_asked in zip(showings_for_models(script), has_new_item, strict=True)
    ]
    return list(chain(*compress(contexts, has_new_item))), showings


def ask(
    run: Run, parameters: dict[str, Any], showings: list[Showing], keep_going: Callable[[], None]
) -> list[Prediction | None]:
    """Run the model over the showings, and return its prediction for each question in turn."""
    request = (catalog.source_of(run.model), run.seed or 0, parameters, showings)
    timeout_s = settings.MODEL_TIMEOUT_S
    return list(chain(*(predict_apart(request, timeout_s, keep_going) if timeout_s else predict(*request))))


def _answered_before(run: Run, contexts: list[list[Context]]) -> dict[Context, Any]:
    """Return the predictions that can be reused from other scripts, which only a model that does not learn has."""
    known: dict[Context, Any] = {}
    if not learns(run):
        wanted = set(chain(*contexts))
        for stored in (
            run.passes.select_related("script__version").order_by("pk")[:PASSES_SEARCHED].iterator(1)
        ):
            theirs = chain(*contexts_in(stored.script)) if stored.script else ()
            known |= {each: stored.predictions.get(each[0]) for each in theirs if each in wanted}
            if len(known) == len(wanted):
                break
    return known


def catch_up(study: Study, progress: Progress, *, retry_failed: bool = False) -> None:
    """Complete every run of the study. A run that fails keeps its error, and the others go on.

    Only with `retry_failed`, which commands pass, does it wait for a starter, a lab's own or a language model.
    """
    runs = Run.objects.filter(version__study=study).exclude(model="").order_by("pk")
    for run in runs if retry_failed else runs.filter(error=""):
        if was_cancelled(run) or ((is_waiting(run) or is_slow(run)) and not retry_failed):
            continue
        # Replacing a language model's predictions may cost money, so only the researcher starts that.
        if is_remote(run) and is_outdated(run):
            continue
        if retry_failed and is_outdated(run):
            renew(run)
        with suppress(InputError):
            complete_run(run, progress)


def stored_predictions(script: Script, runs: Sequence[Run], condition: str = "") -> dict[str, Predictions]:
    """Return, by label, what the runs predicted for people of that condition who were shown the script.

    A model whose failure spoils its other predictions is left out.
    """
    failed = {run.label for run in runs if is_spoilt(run)}
    labels = {
        run.pk: run.label for run in runs if run.version_id == script.version_id and run.label not in failed
    }
    by_label = defaultdict(list)
    for stored in ScriptPass.objects.filter(Q(script=script) | Q(script=None), run__in=labels):
        by_label[labels[stored.run_id]].append(stored)
    return {label: merged_passes(by_label[label], script, condition) for label in sorted(by_label)}


def merged_passes(passes: Iterable[ScriptPass], script: Script, condition: str) -> Predictions:
    """Merge one run's predictions for a script and condition. Those naming the script win, then the condition's."""
    fitting = (
        own for own in passes if own.script_id in (None, script.pk) and own.condition in ("", condition)
    )
    merged: Predictions = {}
    for stored in sorted(fitting, key=lambda own: (own.script_id is not None, own.condition)):
        merged |= stored.predictions
    return merged


def take_up_new_scripts(progress: jobs.Progress, version_id: int) -> None:
    for run in runs_behind(version=version_id):
        queue_run(run)


def spread_run(progress: jobs.Progress, run_id: int) -> None:
    """Complete a run, or split it into jobs by script id, so that a part that is asked for twice is queued once."""
    run = Run.objects.filter(pk=run_id).first()
    if run is None:
        return
    missing = list(run.version.scripts.exclude(passes__run=run).values_list("pk", flat=True))
    if len(missing) <= SCRIPTS_PER_PART or is_remote(run) or is_waiting(run):
        complete_run(run, progress)
        return
    parts = sorted({pk // SCRIPTS_PER_PART for pk in missing})
    for number, part in enumerate(parts, 1):
        title = f"Run {run.label} on {run.version}, part {number} of {len(parts)}"
        jobs.enqueue(
            "predict_part", title, queue=queue_of(run), study=run.version.study, run_id=run_id, part=part
        )


def predict_part(progress: jobs.Progress, run_id: int, part: int) -> None:
    run = Run.objects.filter(pk=run_id, error="").first()
    if run is None:
        return
    in_part = run.version.scripts.filter(
        pk__gte=part * SCRIPTS_PER_PART, pk__lt=(part + 1) * SCRIPTS_PER_PART
    )
    _make_missing_passes(run, in_part, progress)
