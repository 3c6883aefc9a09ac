"""Scoring models against the people of the library's experiments."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from django.conf import settings
from django.utils.text import capfirst

from models_engine import catalog
from models_engine.code_version import code_version
from models_engine.errors import InputError
from models_engine.llm.budget import on_output
from models_engine.llm.parameters import LanguageParameters
from models_engine.model_files import ModelFile
from models_engine.prediction import cause_of
from models_engine.progress import Progress, unwatched, within
from models_engine.questions import Observer, walk
from models_engine.scoring import score
from models_engine.scoring.results import GroupReport
from studies.jobs import JobStoppedError
from studies.library import ENTRIES, entry_named
from studies.library.experiment import Experiment, Predictions
from studies.library.folders import contents_of
from studies.library.language_models import BenchInterviews
from studies.library.leaderboard import Leaderboard, Scores
from studies.modelling.model_process import predict_apart

logger = logging.getLogger(__name__)

MEASURE, CEILING = "correlation", "correlation_ceiling"
Watch = Callable[[str], AbstractContextManager[Progress]]
"""Given the title of a piece of work, it opens the callback for that work's progress."""


@dataclass
class Contestant:
    label: str
    model: type[Observer]
    source: str | ModelFile | None
    """What another process would load it by. It is None for a class that a program has given."""
    parameters: dict[str, Any] = field(default_factory=dict)
    interviews: BenchInterviews | None = None
    """For a language model, what it will be asked."""

    @property
    def is_built_in(self) -> bool:
        return self.source in catalog.OBSERVERS


def run_bench(
    models: Sequence[str | type[Observer]] = (),
    *,
    only: Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    seed: int = 0,
    accept: Callable[[int], int] = lambda offered: 0,
    tell: Callable[[str], None] = logger.info,
    watch: Watch = lambda title: nullcontext(unwatched),
) -> Leaderboard:
    """Return the models' scores, or with no model those of the built-in ones that can answer something.

    `accept` is offered a number of requests for a language model, and returns the number that may be sent.
    `tell` gets sentences on the requests that are needed and used.
    """
    entries = {name: entry_named(name) for name in only or ENTRIES}
    contestants = _contestants(models or _built_in(), parameters or {})
    with ExitStack() as stack:
        experiments = []
        for name, entry in entries.items():
            with watch(f"Getting {name}") as progress:
                experiments.append(Experiment(name, stack.enter_context(contents_of(entry, progress))))
        if not models:
            contestants = [each for each in contestants if any(_may_answer(each, one) for one in experiments)]
        for contestant in contestants:
            if contestant.model.is_remote:
                _prepare_interviews(contestant, experiments, seed, accept, tell)
        scores = []
        for experiment in experiments:
            with watch(f"Scoring {experiment.name}") as progress:
                scores += _score(experiment, contestants, seed, progress)
    for contestant in contestants:
        if contestant.interviews:
            tell(f"{contestant.label} used {contestant.interviews.ledger.used.in_words()}.")
    ran = {contestant.label: contestant.parameters for contestant in contestants}
    return Leaderboard(
        code_version=code_version(), models=ran, experiments=scores, notes=_notes(contestants, experiments)
    )


def _notes(contestants: list[Contestant], experiments: list[Experiment]) -> list[str]:
    notes = [f"On {each.label}: {each.model.caveat}." for each in contestants if each.model.caveat]
    for experiment in experiments:
        if nouns := sorted({step.stand_in.noun for step, _ in experiment.items.values() if step.stand_in}):
            notes.append(
                f"In {experiment.name}, a model that cannot take what people saw gets the {' or '.join(nouns)} in it."
            )
    return notes


def _built_in() -> list[str]:
    # Chance says the same of every item, and so has no correlation.
    classes = {slug: catalog.observer_class(slug) for slug in catalog.OBSERVERS if slug != "chance"}
    return [slug for slug, model in classes.items() if model.runs_by_default and not model.needs_neural]


def _contestants(models: Sequence[str | type[Observer]], parameters: Mapping[str, Any]) -> list[Contestant]:
    contestants = [_contestant(model) for model in dict.fromkeys(models)]
    labels = [each.label for each in contestants]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"Two of the models are named {repeated[0]}. Give one of the classes another name.")
    known = dict.fromkeys(name for each in contestants for name in each.model.Parameters.model_fields)
    if unknown := [name for name in parameters if name not in known]:
        raise InputError(f"No model has a parameter {unknown[0]}. They have {', '.join(known) or 'none'}.")
    for each in contestants:
        own = {
            name: value for name, value in parameters.items() if name in each.model.Parameters.model_fields
        }
        try:
            each.parameters = each.model.Parameters.read(own).model_dump(mode="json")
        except InputError as error:
            raise InputError(f"The parameters of {each.label} are not valid. {error}") from error
    return contestants


def _contestant(model: str | type[Observer]) -> Contestant:
    if isinstance(model, type) and issubclass(model, Observer):
        return Contestant(model.__name__, model, None)
    if not isinstance(model, str):
        raise InputError(f"A model is a name, FILE.py:CLASS or a subclass of Observer, unlike {model!r}.")
    if file := ModelFile.named(model):
        return Contestant(file.name, file.load(), file)
    return Contestant(model, catalog.observer_class(model), catalog.source_of(model))


def _may_answer(contestant: Contestant, experiment: Experiment) -> bool:
    keys = {question.key for _, question in experiment.items.values()}
    return any(not experiment.why_not(contestant.model, key) for key in keys)


def _prepare_interviews(
    contestant: Contestant,
    experiments: list[Experiment],
    seed: int,
    accept: Callable[[int], int],
    tell: Callable[[str], None],
) -> None:
    contestant.interviews = BenchInterviews(experiments, contestant.parameters, seed)
    need = contestant.interviews.need()
    tell(f"{contestant.label} needs {need.in_words()}.")
    if need.least:
        tell(on_output(LanguageParameters.read(contestant.parameters)))
    accepted = accept(need.with_spare)
    need.require_within(accepted, need.with_spare)
    contestant.interviews.ledger.accepted = accepted


def _predict(contestant: Contestant, experiment: Experiment, seed: int, progress: Progress) -> Predictions:
    if contestant.interviews:
        return contestant.interviews.predictions(experiment, progress)
    predictions: Predictions = {}
    for items, showings in experiment.scripts(contestant.model):
        if contestant.source and not contestant.is_built_in and settings.MODEL_TIMEOUT_S:
            request = (contestant.source, seed, contestant.parameters, showings)
            given = predict_apart(request, settings.MODEL_TIMEOUT_S, partial(progress, 0, 1))
        else:
            given = walk(contestant.model(seed=seed, **contestant.parameters), showings)
        predictions |= {
            item: each for item, each in zip(items, chain(*given), strict=True) if each is not None
        }
    return predictions


def _score(
    experiment: Experiment, contestants: list[Contestant], seed: int, progress: Progress
) -> list[Scores]:
    by_model, failures = {}, {}
    for done, contestant in enumerate(contestants):
        if contestant.label in experiment.published:
            raise InputError(
                f"{experiment.name} has a published model {contestant.label}. Give yours another name."
            )
        progress(done, len(contestants) + 1)
        if not _may_answer(contestant, experiment):
            continue
        try:
            own_progress = within(progress, done, len(contestants) + 1)
            by_model[contestant.label] = _predict(contestant, experiment, seed, own_progress)
        except JobStoppedError:
            raise
        except Exception as error:  # A lab's own model can raise anything, and must not stop the others.
            if not isinstance(error, InputError):
                logger.exception("The model %s failed", contestant.label)
            failures[contestant.label] = cause_of(error)
    report = score(experiment.dataset(by_model))
    return [_scores(experiment, group, contestants, failures) for group in report.groups]


def _scores(
    experiment: Experiment, group: GroupReport, contestants: list[Contestant], failures: dict[str, str]
) -> Scores:
    models = {standing.model: group.models[standing.model][MEASURE] for standing in group.answering}
    unanswered = {}
    for contestant in contestants:
        label = contestant.label
        if label in failures:
            unanswered[label] = f"It failed. {failures[label]}"
        elif label not in models:
            unanswered[label] = experiment.why_not(contestant.model, group.question) or _abstained(
                contestant, experiment
            )
        elif models[label].value is None:
            unanswered[label] = f"{capfirst(models.pop(label).reason)}."
    tuned = entry_named(experiment.name).tuned_here
    return Scores(
        name=experiment.name,
        question=group.question,
        participants=group.participants,
        items=group.items,
        ceiling=group.humans[CEILING],
        models=models,
        published=[model for model in models if model in experiment.published],
        tuned_here=[
            each.label
            for each in contestants
            if each.is_built_in and each.label in tuned and each.label in models
        ],
        answered_in_part={each.model: each.items for each in group.answering if each.items < group.items},
        unanswered=unanswered,
        failed=list(failures),
    )


def _abstained(contestant: Contestant, experiment: Experiment) -> str:
    reason = contestant.interviews.why_not_shown(experiment) if contestant.interviews else ""
    return f"It abstained on items with {reason}." if reason else "It abstained on every item."
