"""Which models a study runs. Every published version has the same runs, so that the report can pool them."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.networks import NEURAL_MISSING, neural_installed
from models_engine.questions import Observer
from studies import jobs
from studies.document import Design, Role
from studies.modelling.derived import has_lost_a_labeller
from studies.modelling.run_parameters import (
    chosen_in_recipe,
    engine_parameters,
    lacks_starter,
    model_choices,
    name_starters,
    trained_models,
)
from studies.models import Job, Run, Study, Version
from studies.models.design import load_design

MAX_LABEL_LENGTH = 100
NAMES_LISTED = 8


def can_answer(model: str, design: Design) -> bool:
    observer = catalog.observer_class(model)
    return any(
        observer.can_answer(observer.choose_evidence(*step.choices_for_models), question)
        for _, step in design.steps(Role.TASK)
        for question in step.questions
    )


def default_runs(version: Version) -> list[dict[str, Any]]:
    """Return the runs of built-in models that the version gets without their being added."""
    parameters = version.recipe["parameters"]
    runs = []
    for slug in catalog.OBSERVERS:
        model = catalog.observer_class(slug)
        is_wanted = model.runs_by_default or slug in parameters.get("more_models", "").split()
        can_run = not model.needs_neural or (neural_installed() and parameters.get("networks", True))
        if is_wanted and can_run and can_answer(slug, version.design):
            chosen = chosen_in_recipe(slug, version)
            runs.append({"label": slug, "model": slug, "parameters": chosen, "held": [], "seed": 0})
    return runs


def designs_of(study: Study) -> list[Design]:
    """Return the study's published designs or, until there are any, its draft."""
    published = [version.design for version in study.published_versions()]
    return published or ([load_design(study.draft_id)] if study.draft_id else [])


def why_not_addable(study: Study, model: str) -> str:
    """Return the reason why the model cannot be added to the study, or "" if it can."""
    if catalog.observer_class(model).needs_neural and not neural_installed():
        return NEURAL_MISSING
    if not any(can_answer(model, design) for design in designs_of(study)):
        return _what_does_not_fit(model, study)
    return ""


def require_addable(study: Study, model: str) -> None:
    if catalog.observer_class(model).needs_neural and not neural_installed():
        raise InputError(NEURAL_MISSING)
    if reason := why_not_addable(study, model):
        raise InputError(f"{model} can answer no question of the task in {study}. {reason}")


def _what_does_not_fit(model: str, study: Study) -> str:
    """Return a sentence that sets the stimuli or the questions that the model takes against the study's."""
    observer = catalog.observer_class(model)
    steps = [step for design in designs_of(study) for _, step in design.steps(Role.TASK) if step.questions]
    if not steps:
        return "The task asks none."
    understood = [
        step for step in steps if observer.understands(observer.choose_evidence(*step.choices_for_models))
    ]
    if not understood:
        shown = {each.kind for step in steps for each in step.choices_for_models if each}
        return f"It takes stimuli of kind {_some(observer.kinds or ())}, and the study shows {_some(shown)}."
    questions = [question for step in understood for question in step.questions]
    if not any(map(observer.answers, questions)):
        asked = {question.key for question in questions}
        return f"It answers questions named {_some(observer.questions or ())}, and the study’s are {_some(asked)}."
    named = {question.key for question in questions if observer.answers(question)}
    return f"It cannot give the type of answer, or the options, that the study has for {_some(named)}."


def _some(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:NAMES_LISTED]) + (" and others" if len(ordered) > NAMES_LISTED else "")


def runs_to_start(version: Version, previous: Version | None) -> list[dict[str, Any]]:
    """Return the runs that a version gets beside those of the one before it. This loads the models, so it is slow."""
    if previous is None:
        wanted = [run for run in version.recipe["runs"] if _is_installed(run["model"])]
        if version.recipe["with_default_runs"]:
            wanted += default_runs(version)
    else:
        # A default run that the researcher has removed stays removed.
        offered = {run["label"] for run in default_runs(previous)}
        wanted = [run for run in default_runs(version) if run["label"] not in offered]
    return wanted


def start_runs(version: Version, previous: Version | None, wanted: list[dict[str, Any]]) -> None:
    """Give a new version the runs of the one before it, and those that `runs_to_start` returned."""
    if previous:
        _copy_runs(previous, version)
    for run in wanted:
        if not Run.objects.filter(version__study=version.study, label=run["label"]).exists():
            _start(version, run)


def _copy_runs(previous: Version, version: Version) -> None:
    # The code version is copied even if it is outdated, since the report pools a label over the versions.
    copied = ("label", "model", "parameters", "held", "seed", "code_version")
    for fields in previous.runs.exclude(model="").order_by("pk").values(*copied):
        _set_going(Run.objects.create(version=version, **fields))


def _is_installed(model: str) -> bool:
    return model in (*catalog.observer_slugs(), *catalog.added_files()) and (
        neural_installed() or not catalog.observer_class(model).needs_neural
    )


@transaction.atomic
def add_run(
    study: Study,
    label: str,
    model: str,
    parameters: dict[str, Any],
    seed: int = 0,
    held: list[str] | None = None,
    *,
    requests: int = 0,
) -> None:
    """Run a model on every published version, or on a draft once it is published.

    `held` names the parameters that a fit must leave alone. By default those are all that were given.
    `requests` is the most that a language model may send.
    """
    check_label_is_free(study, label)
    require_addable(study, model)
    held = sorted(parameters if held is None else held)
    run = {"label": label, "model": model, "parameters": parameters, "held": held, "seed": seed}
    if sends_requests(model):
        accept_requests(study, label, requests)
    if study.live is None:
        catalog.observer_class(model).Parameters.read(parameters)
        recipe = study.locked().recipe
        study.recipe = recipe | {"runs": [*recipe["runs"], run]}
        study.save(update_fields=["recipe"])
    for version in study.published_versions():
        engine_parameters(_start(version, run))


def check_label_is_free(study: Study, label: str) -> None:
    if not 1 <= len(label) <= MAX_LABEL_LENGTH:
        raise InputError(f"A model's label has 1 to {MAX_LABEL_LENGTH} characters.")
    if label.casefold() in ("humans", "people"):
        raise InputError(f"The report keeps the name {label} for the participants. Use another label.")
    waiting = () if study.live else study.recipe["runs"]
    if (
        label in (run["label"] for run in waiting)
        or Run.objects.filter(version__study=study, label=label).exists()
    ):
        raise InputError(f"{study} already has a model labelled {label}. Remove it, or use another label.")


@transaction.atomic
def remove_run(study: Study, label: str) -> None:
    Run.objects.filter(version__study=study, label=label).delete()
    study.budgets.filter(label=label).delete()


def accept_requests(study: Study, label: str, requests: int) -> None:
    """Let a language model send this many requests from now on, in place of any that it had left."""
    budget, _ = study.budgets.get_or_create(label=label)
    if not 0 <= requests <= budget.most_to_accept:
        raise InputError(
            f"Accept from 0 to {budget.most_to_accept:,} requests. This site’s limit for a run is "
            f"{settings.LLM_MAX_REQUESTS:,} (ONLOOKER_LLM_MAX_REQUESTS)."
        )
    study.budgets.filter(label=label).update(accepted=F("requests") + requests)


@transaction.atomic
def run_again(study: Study, label: str) -> None:
    study.budgets.filter(label=label).update(is_short=False)
    for run in Run.objects.filter(version__study=study, label=label).exclude(model=""):
        renew(run)
        queue_run(run, even_if_cancelled=True)


@transaction.atomic
def renew(run: Run) -> None:
    """Clear the run's error and, if its model's code has changed, its predictions."""
    if is_outdated(run):
        run.passes.all().delete()
        run.code_version = catalog.observer_version(run.model)
    run.error = ""
    run.save(update_fields=["code_version", "error"])


def is_outdated(run: Run) -> bool:
    """Return whether the model's code has changed since the run. It is False for an upload, or a missing model."""
    try:
        return not is_waiting(run) and run.code_version != catalog.observer_version(run.model)
    except InputError:
        return False


def is_waiting(run: Run) -> bool:
    """Return whether the run awaits a starter model. It has no code version until then, so no report is final."""
    return is_built_in(run) and not run.code_version


def live_runs(study: Study) -> list[Run]:
    """Return the runs that can answer a new script of the live version, oldest first and language models last."""
    if study.live is None:
        raise InputError(f"{study} has not been published.")
    return sorted(study.live.runs.exclude(model="").order_by("pk"), key=is_remote)


def queue_run(run: Run, *, even_if_cancelled: bool = False) -> None:
    if was_cancelled(run) and not even_if_cancelled:
        return
    title = f"Run {run.label} on {run.version}"
    if is_waiting(run):
        title = f"{title}, training the starter models first"
        # The job that is training looks for scripts afterwards, so a second would only hold a worker.
        training = jobs.latest("predict", run_id=run.pk)
        if training and training.is_active:
            return
    jobs.enqueue("predict", title, queue=queue_of(run), study=run.version.study, run_id=run.pk)


def queue_of(run: Run) -> str:
    """Return the queue for the run's jobs. Training, and a lab's own model, must hold up no report."""
    if is_remote(run):
        return "language"
    return "short" if is_built_in(run) and not is_waiting(run) else "long"


def queue_new_scripts(study: Study, version: Version) -> None:
    """Queue one job that has all models take up new scripts, since each newcomer may bring a script."""
    jobs.enqueue("predict_new", f"Take up the new scripts of {version}", study=study, version_id=version.pk)


def runs_behind(**where: Any) -> list[Run]:
    """Return the matching runs that lack predictions for a script, unless they failed or were cancelled."""
    runs = Run.objects.filter(error="", **where).exclude(model="").select_related("version__study__owner")
    behind = (run for run in runs.order_by("pk") if run.version.scripts.exclude(passes__run=run).exists())
    return [run for run in behind if not was_cancelled(run)]


def is_built_in(run: Run) -> bool:
    """Return whether the model comes with Onlooker. Only such a model is known to have seen no more than people."""
    return run.model in catalog.OBSERVERS


def is_remote(run: Run) -> bool:
    return sends_requests(run.model)


def sends_requests(model: str) -> bool:
    return model in catalog.OBSERVERS and catalog.observer_class(model).is_remote


def is_spoilt(run: Run) -> bool:
    """Return whether the model failed on a script, so that those which it got through are no fair sample.

    A language model's failure is its server's or its budget's, and says nothing of the answers that it gave.
    """
    return bool(run.error) and not is_remote(run)


def is_slow(run: Run) -> bool:
    """Return whether the run is of a lab's own model or a language model. No report waits for those."""
    return not is_built_in(run) or is_remote(run)


def learns(run: Run) -> bool:
    if is_remote(run):
        return carries_history(run.parameters, run.version.design)
    observer = catalog.observer_class(run.model)
    return observer.learns_from_reveals or bool(run.parameters.get(observer.learns_if))


def carries_history(parameters: dict[str, Any], design: Design) -> bool:
    """Return whether a language model with these parameters is shown the design's earlier trials."""
    return design_teaches(design) if parameters["history"] == "auto" else parameters["history"]


def design_teaches(design: Design) -> bool:
    """Return whether any trial shows its ending or its right answers, from which people can learn."""
    steps = design.steps(Role.TASK, Role.PRACTICE)
    return any(step.reveal or (block.feedback and step.truths) for block, step in steps)


def was_cancelled(run: Run) -> bool:
    """Return whether a language model's last job was cancelled. Requests cost money, so it stays stopped."""
    if not is_remote(run):
        return False
    # A run that has had no job takes the state of the same label on the version before.
    so_far = Run.objects.filter(version__study=run.version.study_id, label=run.label, pk__lte=run.pk)
    found = (jobs.latest("predict", run_id=each.pk) for each in so_far.order_by("-pk"))
    last = next(filter(None, found), None)
    return bool(last and last.status == Job.Status.CANCELLED and not last.error)


def note_for(run: Run) -> str:
    """Return what a reader of the report must know about this model."""
    if is_waiting(run) and not run.error:
        return "waiting for the starter models to be trained"
    choices = model_choices(run.model)
    try:
        trained = trained_models(run)
    except InputError:
        data = next(iter(choices.values())).simulated_data
        return f"its trained model is not here, so it may have been trained on {data}"
    simulated = [choices[name] for name, row in trained.items() if row.card and row.card["simulated"]]
    observer = catalog.observer_class(run.model) if is_built_in(run) else Observer
    notes = ["a simple baseline" if observer.is_baseline else "", observer.caveat_for(run.parameters)]
    notes += [
        f"its model {row.name} learnt from the labels of someone who has since withdrawn or been erased"
        for row in trained.values()
        if has_lost_a_labeller(row)
    ]
    if observer.is_remote:
        from studies.modelling.language_models import remarks_in_words

        notes += remarks_in_words(run)
        if not learns(run) and design_teaches(run.version.design):
            notes.append("it was not shown the earlier trials from which people could learn")
        if was_cancelled(run):
            notes.append("it was cancelled, and can go on from there")
    if simulated:
        # If the whole model was trained on simulated data, its parts need no mention.
        choice = min(simulated, key=lambda choice: bool(choice.part))
        origin = f"trained on {choice.simulated_data}"
        notes.append(f"its {choice.part} was {origin}" if choice.part else origin)
    return "; ".join(dict.fromkeys(filter(None, notes)))


def _start(version: Version, fields: dict[str, Any]) -> Run:
    """Create and queue a run, from its label, model, parameters, held parameters and seed."""
    model = fields["model"]
    # Defaults are written out, so that the run means the same if a default ever changes.
    complete = catalog.observer_class(model).Parameters.read(fields["parameters"]).model_dump(mode="json")
    fields = fields | {"parameters": complete, "code_version": catalog.observer_version(model)}
    run = Run.objects.create(version=version, **fields)
    _set_going(run)
    return run


def _set_going(run: Run) -> None:
    name_starters(run)
    if lacks_starter(run):
        run.code_version = ""
        run.save(update_fields=["code_version"])
    queue_run(run)
