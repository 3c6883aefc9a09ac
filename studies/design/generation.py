"""Creating a study, and building its draft from its preset. Building trains agents, so it is a job."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from models_engine.errors import InputError
from studies import jobs
from studies.design.drafts import replace_draft
from studies.design.parts import changed
from studies.design.presets import preset_named
from studies.document import Block, Design
from studies.domains import queue_media
from studies.models import Content, Job, Pool, Study, User
from studies.models.design import load_design

MAX_SEED = 2**31 - 1


def make_recipe(
    preset: str, parameters: dict[str, Any], seed: int, owner_id: int | None = None
) -> dict[str, Any]:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}.")
    chosen = preset_named(preset)
    complete = chosen.Parameters.read(parameters)
    if chosen.check and owner_id is not None:
        chosen.check(complete, owner_id)
    return {"format_version": 1, "seed": seed, "parameters": complete.model_dump(mode="json")}


@transaction.atomic
def create_study(slug: str, owner: User, preset: str, parameters: dict[str, Any], seed: int) -> Study:
    """The study has no draft until the job of `queue_build` has run."""
    return save_new(
        Study(slug=slug, owner=owner, preset=preset, recipe=make_recipe(preset, parameters, seed, owner.pk))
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


def change_recipe(study: Study, parameters: dict[str, Any], seed: int, around: str | None = None) -> None:
    """The old draft goes at once, so that nobody publishes it in the belief that it has the change.

    `around` is the hash of a design that is to be kept, but for its blocks with media.
    """
    study.recipe = make_recipe(study.preset, parameters, seed, study.owner_id) | (
        {"around": around} if around else {}
    )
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
    """A preset that reads missions may have to simulate them and to train a model, which is long work."""
    name = "build_long" if preset_named(study.preset).uses_files else "build"
    return jobs.enqueue(name, "Generate the trials", study=study, wake_worker=wake_worker, study_id=study.pk)


def build_draft(progress: jobs.Progress, study_id: int) -> None:
    if design := generate(progress, study_id):
        queue_media(Study.objects.get(pk=study_id), design)


def generate(progress: jobs.Progress, study_id: int) -> Design | None:
    """Returns the design if it became the draft."""
    study = Study.objects.get(pk=study_id)
    preset = preset_named(study.preset)
    parameters = preset.Parameters.read(study.recipe["parameters"])
    owner_of_files = [study] if preset.uses_files else []
    design = preset.build(parameters, study.recipe["seed"], progress, *owner_of_files)
    if around := study.recipe.get("around"):
        design = _with_the_media_of(design, load_design(around))
    with transaction.atomic():
        current = study.locked()
        # If the recipe was changed meanwhile, a later job is building that one.
        if current.recipe != study.recipe or current.draft_id is not None:
            return None
        replace_draft(current, Content.store(design), "Generate the study")
    return design


def _with_the_media_of(new: Design, old: Design) -> Design:
    """Instructions, quizzes and questionnaires stay as they were edited."""

    def has_media(block: Block) -> bool:
        return any(step.stimulus and step.stimulus.media() for step in block.steps)

    first = next((index for index, block in enumerate(old.blocks) if has_media(block)), len(old.blocks))
    after = [block for block in old.blocks[first:] if not has_media(block)]
    blocks = [*old.blocks[:first], *filter(has_media, new.blocks), *after]
    conditions = dict.fromkeys([*new.conditions, *(block.condition for block in blocks if block.condition)])
    return changed(old, blocks=blocks, conditions=tuple(conditions), notes=new.notes)
