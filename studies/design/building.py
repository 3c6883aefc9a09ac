"""Creating a study, and building its draft from its preset. Building trains agents, so it is a job."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from models_engine.errors import InputError
from studies import jobs
from studies.design.drafts import replace_draft
from studies.design.presets import preset_named
from studies.models import Content, Job, Pool, Study, User

MAX_SEED = 2**31 - 1


def make_recipe(preset: str, parameters: dict[str, Any], seed: int) -> dict[str, Any]:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}.")
    complete = preset_named(preset).Parameters.read(parameters).model_dump(mode="json")
    return {"format_version": 1, "seed": seed, "parameters": complete}


@transaction.atomic
def create_study(slug: str, owner: User, preset: str, parameters: dict[str, Any], seed: int) -> Study:
    """The study has no draft until the job of `queue_build` has run."""
    return save_new(
        Study(slug=slug, owner=owner, preset=preset, recipe=make_recipe(preset, parameters, seed))
    )


def save_new(study: Study) -> Study:
    if Study.objects.filter(slug=study.slug).exists():
        raise InputError(f"There is already a study named {study.slug}.")
    try:
        Study._meta.get_field("slug").clean(study.slug, study)
    except ValidationError as error:
        raise InputError("A study's name is 1 to 50 letters, digits, hyphens or underscores.") from error
    study.save()
    return study


def change_recipe(study: Study, parameters: dict[str, Any], seed: int) -> None:
    """The old draft goes at once, so that nobody publishes it in the belief that it has the change."""
    study.recipe = make_recipe(study.preset, parameters, seed)
    replace_draft(study, None, "Generate the study anew")
    study.save(update_fields=["recipe"])


@transaction.atomic
def delete_study(study: Study) -> None:
    Study.objects.select_for_update().get(pk=study.pk)
    if study.visits.filter(pool=Pool.REAL).exists():
        raise InputError(f"People have taken {study}, so it cannot be deleted. Close it instead.")
    if study.batches.exists():
        raise InputError(
            f"The ledger of {study} records payments, so it cannot be deleted. Close it instead."
        )
    study.visits.all().delete()
    study.delete()


def queue_build(study: Study, *, wake_worker: bool = True) -> Job:
    return jobs.enqueue(
        "build", "Generate the trials", study=study, wake_worker=wake_worker, study_id=study.pk
    )


def build_draft(progress: jobs.Progress, study_id: int) -> None:
    study = Study.objects.get(pk=study_id)
    preset = preset_named(study.preset)
    design = preset.build(preset.Parameters.read(study.recipe["parameters"]), study.recipe["seed"], progress)
    with transaction.atomic():
        current = Study.objects.select_for_update(no_key=True).get(pk=study_id)
        # If the recipe was changed meanwhile, a later job is building that one.
        if current.recipe == study.recipe and current.draft_id is None:
            replace_draft(current, Content.store(design), "Generate the study")
