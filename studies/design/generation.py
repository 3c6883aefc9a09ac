"""Creating a study, and building its draft from its preset. Building trains agents, so it is a job."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from models_engine.errors import InputError
from studies import jobs
from studies.catalog import queue_media
from studies.design.builds import is_building, wanted_change, wanted_recipe
from studies.design.drafts import replace_draft
from studies.design.parts import changed
from studies.design.presets import preset_named
from studies.document import Block, Design
from studies.modelling.imported_people import delete_folder_answers, record_imported
from studies.models import Content, Intake, Job, Pool, Response, Script, ScriptPass, Study, User
from studies.models.design import load_design
from studies.scratch import delete_datasets
from studies.writing import delete_in_pieces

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
    return new_recipe(seed, complete.model_dump(mode="json"))


def new_recipe(seed: int, parameters: dict[str, Any]) -> dict[str, Any]:
    return {
        "format_version": 2,
        "seed": seed,
        "parameters": parameters,
        # The models that start when the study is first published, beside the default ones or in their place.
        "runs": [],
        "with_default_runs": True,
        "published_as": {},
    }


def create_study(slug: str, owner: User, preset: str, parameters: dict[str, Any], seed: int) -> Study:
    """Create a study from a preset. It has no draft until the job of `queue_build` has run."""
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


def delete_study(study: Study) -> None:
    """Delete a study that nobody has taken. It is closed first, and what may be large goes in short transactions."""
    with transaction.atomic():
        _require_deletable(study)
        Study.objects.filter(pk=study.pk).update(intake=Intake.CLOSED)
        study.jobs.filter(status__in=Job.ACTIVE).update(status=Job.Status.CANCELLED)
        if study.visits.filter(pool=Pool.IMPORTED).exists():
            record_imported(study, is_half_stored=True)
    visits = study.visits.exclude(pool=Pool.REAL)
    delete_in_pieces(Response.objects.filter(visit__in=visits.filter(pool=Pool.IMPORTED)))
    delete_in_pieces(visits, weight=25)
    delete_folder_answers(study, set(study.folder_answers.values_list("key", flat=True)))
    delete_in_pieces(study.identities.filter(is_imported=True, erased=False), weight=10)
    delete_in_pieces(ScriptPass.objects.filter(run__version__study=study), weight=20)
    delete_in_pieces(Script.objects.filter(version__study=study, visits=None), weight=10)
    with transaction.atomic():
        _require_deletable(study)
        delete_datasets(study.pk)
        study.visits.all().delete()
        study.delete()


def _require_deletable(study: Study) -> None:
    Study.objects.select_for_update().get(pk=study.pk)
    if study.visits.filter(pool=Pool.REAL).exists():
        raise InputError(f"People have taken {study}, so it cannot be deleted. Close it instead.")
    if study.batches.exists():
        raise InputError(
            f"The ledger of {study} records payments, so it cannot be deleted. Close it instead."
        )


def queue_build(study: Study, *, wake_worker: bool = True, **change: Any) -> Job:
    """Queue the job that generates the draft."""
    return jobs.enqueue(
        "build",
        "Generate the trials",
        queue=_queue_for(study, change.get("recipe") or study.recipe),
        study=study,
        wake_worker=wake_worker,
        study_id=study.pk,
        **change,
    )


def _queue_for(study: Study, recipe: dict[str, Any]) -> str:
    """Return the queue for a build. One that reads files may be slow, but must not wait for another's training."""
    preset = preset_named(study.preset)
    if preset.will_train and preset.will_train(preset.Parameters.read(recipe["parameters"]), study.owner_id):
        return "long"
    return "clips" if preset.uses_files else "short"


def regenerate(study: Study, parameters: dict[str, Any], seed: int, *, keep_edits: bool = False) -> Job:
    """Queue a build from new parameters, in place of any that is under way.

    With `keep_edits`, only the blocks with media are replaced, unless the superseded build was to replace them all.
    """
    recipe = make_recipe(study.preset, parameters, seed, study.owner_id)
    with transaction.atomic():
        keep_edits = keep_edits and wanted_change(study.locked()).get("keep_edits", True)
        for superseded in study.jobs.filter(name="build", status__in=Job.ACTIVE):
            jobs.cancel(superseded)
        return queue_build(study, recipe=recipe, keep_edits=keep_edits)


def build_draft(progress: jobs.Progress, study_id: int, **change: Any) -> None:
    if design := generate(progress, study_id, **change):
        queue_media(Study.objects.get(pk=study_id), design)


def generate(
    progress: jobs.Progress, study_id: int, recipe: dict[str, Any] | None = None, keep_edits: bool = False
) -> Design | None:
    """Build the draft from a new recipe, or the study's first. Return the design, or None if it is no longer wanted."""
    study = Study.objects.get(pk=study_id)
    preset, used = preset_named(study.preset), recipe or study.recipe
    if preset.prepare:
        found = preset.prepare(preset.Parameters.read(used["parameters"]), progress, study)
        used = used | {"parameters": used["parameters"] | found}
    owner_of_files = [study] if preset.uses_files else []
    parameters = preset.Parameters.read(used["parameters"])
    design = changed(
        preset.build(parameters, used["seed"], progress, *owner_of_files), contact=parameters.contact
    )
    # With a large design these are slow, so they are done before the lock is taken.
    content = Content.made_from(design)
    if study.draft_id:
        load_design(study.draft_id)
    with transaction.atomic():
        current = study.locked()
        if recipe and not (is_building(current) and wanted_recipe(current) == recipe):
            return None
        if not recipe and current.draft_id:
            return None
        if keep_edits and current.draft_id:
            design = _with_the_media_of(design, load_design(current.draft_id))
            content = Content.made_from(design)
        # An equal design could be spelt differently, and would then look like a change to publish.
        if not current.draft_id or design != load_design(current.draft_id):
            replace_draft(current, content.stored(), "Generate the study anew")
        if preset.after_building:
            preset.after_building(study.locked(), parameters)
        generated_by = {"seed": used["seed"], "parameters": used["parameters"]}
        Study.objects.filter(pk=study_id).update(recipe=current.recipe | generated_by)
    return design


def _with_the_media_of(new: Design, old: Design) -> Design:
    """Return the old design with the new one's blocks of media. Other blocks stay as they were edited."""

    def has_media(block: Block) -> bool:
        return any(step.stimulus and step.stimulus.media() for step in block.steps)

    first = next((index for index, block in enumerate(old.blocks) if has_media(block)), len(old.blocks))
    after = [block for block in old.blocks[first:] if not has_media(block)]
    blocks = [*old.blocks[:first], *filter(has_media, new.blocks), *after]
    conditions = dict.fromkeys([*new.conditions, *(block.condition for block in blocks if block.condition)])
    return changed(
        old, blocks=blocks, conditions=tuple(conditions), notes=new.notes, media_notes=new.media_notes
    )
