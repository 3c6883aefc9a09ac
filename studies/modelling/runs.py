"""Which models a study runs. Every published version has the same runs, so that the report can pool them."""

from typing import Any

from django.db import transaction

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.networks import NEURAL_MISSING, neural_installed
from models_engine.questions import Observer
from models_engine.questions.trial import Passage
from studies import jobs
from studies.document import Design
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
ADDED = "added_runs"
"""The key in a recipe for the models that were added before the study was published."""


def can_answer(model: str, design: Design) -> bool:
    observer = catalog.observer_class(model)
    return any(
        observer.can_answer(step.stimulus or Passage(text=step.text), question)
        for block, step in design.steps()
        if design.is_for_models(block, step)
        for question in step.questions
    )


def models_for(version: Version) -> list[str]:
    """The built-in models that run on the version without being added."""
    parameters = version.recipe.get("parameters", {})
    with_networks = neural_installed() and parameters.get("networks", True)
    models = {slug: catalog.observer_class(slug) for slug in catalog.OBSERVERS}
    return [
        slug
        for slug, model in models.items()
        if (model.runs_by_default or slug in parameters.get("more_models", "").split())
        and (with_networks or not model.needs_neural)
        and can_answer(slug, version.design)
    ]


def designs_of(study: Study) -> list[Design]:
    """The published ones or, until there are any, the draft."""
    published = [version.design for version in study.published_versions()]
    return published or ([load_design(study.draft_id)] if study.draft_id else [])


def why_not_addable(study: Study, model: str) -> str:
    """Empty if the model can be added."""
    if catalog.observer_class(model).needs_neural and not neural_installed():
        return NEURAL_MISSING
    if not any(can_answer(model, design) for design in designs_of(study)):
        return f"{model} can answer no question of the task in {study}."
    return ""


def start_runs(version: Version, previous: Version | None) -> None:
    """Give a new version the runs of the one before it, and the built-in models that that had no use for."""
    offered = models_for(previous) if previous else []
    if previous is None:
        _start_those_it_came_with(version)
        if version.recipe.get("runs"):
            return
    if previous is not None:
        for run in previous.runs.exclude(model="").order_by("pk"):
            copy = Run.objects.create(
                version=version,
                label=run.label,
                model=run.model,
                parameters=run.parameters,
                seed=run.seed,
                # Even if it is outdated, since the report pools a label over the versions.
                code_version=run.code_version,
            )
            _set_going(copy)
    for slug in models_for(version):
        if slug not in offered and not Run.objects.filter(version__study=version.study, label=slug).exists():
            _start(version, slug, slug, chosen_in_recipe(slug, version), seed=0)


@transaction.atomic
def add_run(study: Study, label: str, model: str, parameters: dict[str, Any], seed: int = 0) -> None:
    """To a draft, it is added when that is published."""
    check_label_is_free(study, label)
    if reason := why_not_addable(study, model):
        raise InputError(reason)
    if study.live is None:
        catalog.observer_class(model).Parameters.read(parameters)
        recipe, run = (
            study.locked().recipe,
            {"label": label, "model": model, "parameters": parameters, "seed": seed},
        )
        study.recipe = recipe | {ADDED: [*recipe.get(ADDED, ()), run]}
        study.save(update_fields=["recipe"])
    for version in study.published_versions():
        engine_parameters(_start(version, label, model, parameters, seed))


def check_label_is_free(study: Study, label: str) -> None:
    if not 1 <= len(label) <= MAX_LABEL_LENGTH:
        raise InputError(f"A model's label has 1 to {MAX_LABEL_LENGTH} characters.")
    if label.casefold() in ("humans", "people"):
        raise InputError(f"The report keeps the name {label} for the participants. Use another label.")
    waiting = () if study.live else _brought(study.recipe)
    if (
        label in (run["label"] for run in waiting)
        or Run.objects.filter(version__study=study, label=label).exists()
    ):
        raise InputError(f"{study} already has a model labelled {label}. Remove it, or use another label.")


def remove_run(study: Study, label: str) -> None:
    Run.objects.filter(version__study=study, label=label).delete()


@transaction.atomic
def run_again(study: Study, label: str) -> None:
    for run in Run.objects.filter(version__study=study, label=label).exclude(model=""):
        renew(run)
        queue_run(run, even_if_cancelled=True)


@transaction.atomic
def renew(run: Run) -> None:
    """Forget its failure and, if its model's code has changed, its predictions."""
    if is_outdated(run):
        run.passes.all().delete()
        run.code_version = catalog.observer_version(run.model)
    run.error = ""
    run.save(update_fields=["code_version", "error"])


def is_outdated(run: Run) -> bool:
    """Never if its predictions were uploaded, or if its model cannot be loaded."""
    try:
        return not is_waiting(run) and not catalog.is_installed_version(run.model, run.code_version)
    except InputError:
        return False


def is_waiting(run: Run) -> bool:
    """For a starter model. Its code version stays empty until it has answered, so no report is cached as final."""
    return is_blind(run) and not run.code_version


def live_runs(study: Study) -> list[Run]:
    """The runs that can answer a new script of the published version, the preset's main model first."""
    if study.live is None:
        raise InputError(f"{study} has not been published.")
    return sorted(study.live.runs.exclude(model="").order_by("pk"), key=is_remote)


def queue_run(run: Run, *, even_if_cancelled: bool = False) -> None:
    if was_cancelled(run) and not even_if_cancelled:
        return
    name = "predict_remote" if is_remote(run) else "predict" if is_blind(run) else "predict_own"
    title = f"Run {run.label} on {run.version}"
    if is_waiting(run):
        name, title = "predict_long", f"{title}, training the starter models first"
        # The one that is training looks for scripts afterwards, so a second would only hold a worker.
        if (training := jobs.latest(name, run_id=run.pk)) and training.is_active:
            return
    jobs.enqueue(name, title, study=run.version.study, run_id=run.pk)


def queue_new_scripts(study: Study, version: Version) -> None:
    """One job, whatever the number of models, since each newcomer to a shuffled study may bring a script."""
    jobs.enqueue("predict_new", f"Take up the new scripts of {version}", study=study, version_id=version.pk)


def runs_behind(**where: Any) -> list[Run]:
    """Those that lack a pass, and could make it."""
    runs = Run.objects.filter(error="", **where).exclude(model="").select_related("version__study__owner")
    behind = (run for run in runs.order_by("pk") if run.version.scripts.exclude(passes__run=run).exists())
    return [run for run in behind if not was_cancelled(run)]


def is_blind(run: Run) -> bool:
    """Only a built-in model is known to have had nothing but the evidence and the reveals."""
    return run.model in catalog.OBSERVERS


def is_remote(run: Run) -> bool:
    return sends_requests(run.model)


def sends_requests(model: str) -> bool:
    return model in catalog.OBSERVERS and catalog.observer_class(model).is_remote


def is_slow(run: Run) -> bool:
    """It may take any time, so no report waits for it."""
    return not is_blind(run) or is_remote(run)


def learns(run: Run) -> bool:
    observer = catalog.observer_class(run.model)
    return observer.learns_from_reveals or bool(run.parameters.get(observer.learns_if))


def was_cancelled(run: Run) -> bool:
    """Requests may cost money, so a cancelled language model stays so until someone runs it again."""
    if not is_remote(run):
        return False
    # One that has had no job is as the same label was on the version before.
    so_far = Run.objects.filter(version__study=run.version.study_id, label=run.label, pk__lte=run.pk)
    found = (jobs.latest("predict_remote", run_id=each.pk) for each in so_far.order_by("-pk"))
    last = next(filter(None, found), None)
    return bool(last and last.status == Job.Status.CANCELLED and not last.error)


def note_for(run: Run) -> str:
    """What a reader of the report must know about this model."""
    if is_waiting(run) and not run.error:
        return "waiting for the starter models to be trained"
    choices = model_choices(run.model)
    try:
        simulated = [
            choices[name] for name, row in trained_models(run).items() if row.card and row.card["simulated"]
        ]
    except InputError:
        data = next(iter(choices.values())).simulated_data
        return f"its trained model is not here, so it may have been trained on {data}"
    observer = catalog.observer_class(run.model) if is_blind(run) else Observer
    notes = ["a simple baseline" * observer.is_baseline, observer.caveat]
    if observer.is_remote:
        from studies.modelling.language_models import remarks_in_words

        notes += [
            *remarks_in_words(run),
            "it was cancelled, and Run again goes on from there" * was_cancelled(run),
        ]
    if simulated:
        # If the model itself was, its parts need no mention.
        choice = min(simulated, key=lambda choice: bool(choice.part))
        trained = f"trained on {choice.simulated_data}"
        notes.append(f"its {choice.part} was {trained}" if choice.part else trained)
    return "; ".join(dict.fromkeys(filter(None, notes)))


def _brought(recipe: dict[str, Any]) -> list[dict[str, Any]]:
    """From an archive or a copy, or added to the draft."""
    return [*recipe.get("runs", ()), *recipe.get(ADDED, ())]


def _start_those_it_came_with(version: Version) -> None:
    """A model that is not installed here is left out, and so is a language model that nobody here has previewed."""
    for run in (run for run in _brought(version.recipe) if run["model"] in catalog.observer_slugs()):
        observer, was_added = catalog.observer_class(run["model"]), run in version.recipe.get(ADDED, ())
        if (neural_installed() or not observer.needs_neural) and (was_added or not observer.is_remote):
            _start(version, **run)


def _start(version: Version, label: str, model: str, parameters: dict[str, Any], seed: int) -> Run:
    # Defaults are written out, so that the run means the same if a default ever changes.
    complete = catalog.observer_class(model).Parameters.read(parameters).model_dump(mode="json")
    code = catalog.observer_version(model)
    run = Run.objects.create(
        version=version, label=label, model=model, parameters=complete, seed=seed, code_version=code
    )
    _set_going(run)
    return run


def _set_going(run: Run) -> None:
    name_starters(run)
    if lacks_starter(run):
        run.code_version = ""
        run.save(update_fields=["code_version"])
    queue_run(run)
