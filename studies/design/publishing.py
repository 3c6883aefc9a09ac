"""Freezing a draft as a version."""

from typing import Any

from django.db import transaction

from models_engine.errors import InputError
from models_engine.progress import Progress
from studies import jobs
from studies.catalog import domains
from studies.design.drafts import draft_of
from studies.design.faults import faults_of
from studies.design.presets import PRESETS
from studies.design.trial_order import script_for, written_plan
from studies.modelling.runs import runs_to_start, start_runs
from studies.models import Intake, Study, Version


def publish(
    study: Study, *, open_it: bool = True, in_background: bool = False, watch: Progress | None = None
) -> Version:
    """Make the draft the live version, and queue the models. An unchanged draft makes no new version.

    A folder's earlier answers are taken in by a job, which runs here unless it is left `in_background`.
    """
    return _make_live(study, open_it, False, in_background, watch)


def freeze_for_scoring(
    study: Study, *, in_background: bool = False, watch: Progress | None = None
) -> Version:
    """Give a study that was never published a version, on which models run and imported answers are stored.

    The study stays a draft, and lets nobody in.
    """
    return _make_live(study, False, True, in_background, watch)


def _make_live(
    study: Study, open_it: bool, stays_a_draft: bool, in_background: bool, watch: Progress | None
) -> Version:
    seen = Study.objects.get(pk=study.pk)
    draft = draft_of(seen)
    if seen.has_unpublished_draft and (faults := faults_of(seen, draft)):
        verb = "scored" if stays_a_draft else "published"
        raise InputError(f"{study} cannot be {verb} yet. {' '.join(faults[:5])}")
    preset = PRESETS.get(study.preset)
    # All that takes time is worked out before the lock is taken.
    new = _unsaved_version(seen) if seen.has_unpublished_draft else None
    runs = runs_to_start(new, seen.live) if new else []
    with transaction.atomic():
        version = _freeze(study, seen, new, runs, open_it, stays_a_draft)
        # With the job in this transaction, no version is live without it.
        job = preset.on_publishing(study, version, in_background) if preset and preset.on_publishing else None
    if job and not in_background:
        try:
            jobs.finish(job, watch)
        finally:
            study.refresh_from_db()
    return version


def _freeze(
    study: Study,
    seen: Study,
    new: Version | None,
    runs: list[dict[str, Any]],
    open_it: bool,
    stays_a_draft: bool,
) -> Version:
    locked = study.locked()
    if stays_a_draft and not locked.is_draft:
        raise InputError(f"{study} has been published meanwhile. Open its report.")
    is_as_seen = (locked.draft_id, locked.wording, locked.recipe) == (
        seen.draft_id,
        seen.wording,
        seen.recipe,
    )
    if not is_as_seen or (locked.has_unpublished_draft and locked.live_id != seen.live_id):
        raise InputError("The draft changed while it was being checked. Publish it again.")
    previous = version = locked.live
    if new and locked.has_unpublished_draft:
        version, new.number = new, locked.published_versions().count() + 1
        version.save()
        for condition in version.design.conditions:
            script_for(version, written_plan(version.design, condition))
        start_runs(version, previous, runs)
    assert version
    imported = {key: fact for key, fact in locked.imported.items() if key != "is_unpublished"}
    Study.objects.filter(pk=study.pk).update(
        live=version,
        intake=Intake.OPEN if open_it else locked.intake,
        imported=imported | {"is_unpublished": True} if stays_a_draft else imported,
    )
    study.refresh_from_db()
    return version


def set_intake(study: Study, intake: Intake) -> None:
    if Study.objects.get(pk=study.pk).is_draft:
        raise InputError(f"{study} has not been published.")
    Study.objects.filter(pk=study.pk).update(intake=intake)


@transaction.atomic
def preview_version(study: Study) -> Version:
    """Return the draft as a version with no number, for a preview."""
    study = study.locked()
    draft = draft_of(study)
    for domain in domains():
        domain.require_media(study, draft)
    frozen = study.versions.filter(number=None, content=study.draft_id)
    version = next(filter(study.is_the_draft, frozen), None)
    if version is None:
        version = _unsaved_version(study)
        version.save()
    return version


def _unsaved_version(study: Study) -> Version:
    draft_id = str(study.draft_id)
    # Here, so that a process that serves participants does not load the readers of tables.
    from studies.design.translation import untranslated_texts

    return Version(
        study=study,
        content_id=draft_id,
        hash=study.hash_of(draft_id),
        recipe=study.recipe,
        language=study.language,
        phrases=study.wording.corrections,
        untranslated_texts=len(untranslated_texts(study, draft_of(study))),
    )
