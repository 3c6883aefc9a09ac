"""Freezing a draft as a version."""

from django.db import transaction

from models_engine.errors import InputError
from studies.catalog import domains
from studies.design.drafts import draft_of
from studies.design.faults import faults_of
from studies.design.presets import PRESETS
from studies.design.trial_order import script_for, written_plan
from studies.modelling.runs import start_runs
from studies.models import Intake, Study, Version


def publish(study: Study, *, open_it: bool = True) -> Version:
    """Make the draft the live version, and queue the models. An unchanged draft makes no new version."""
    return _make_live(study, open_it, stays_a_draft=False)


def freeze_for_scoring(study: Study) -> Version:
    """Give a study that was never published a version, on which models run and imported answers are stored.

    The study stays a draft, and lets nobody in.
    """
    return _make_live(study, open_it=False, stays_a_draft=True)


def _make_live(study: Study, open_it: bool, stays_a_draft: bool) -> Version:
    seen = Study.objects.get(pk=study.pk)
    draft = draft_of(seen)
    if seen.has_unpublished_draft and (faults := faults_of(seen, draft)):
        verb = "scored" if stays_a_draft else "published"
        raise InputError(f"{study} cannot be {verb} yet. {' '.join(faults[:5])}")
    version = _freeze(study, str(seen.draft_id), open_it, stays_a_draft)
    preset = PRESETS.get(study.preset)
    if preset and preset.after_publishing:
        preset.after_publishing(study, version)
    return version


@transaction.atomic
def _freeze(study: Study, draft_id: str, open_it: bool, stays_a_draft: bool) -> Version:
    locked = study.locked()
    if stays_a_draft and not locked.is_draft:
        raise InputError(f"{study} has been published meanwhile. Open its report.")
    if locked.draft_id != draft_id:
        raise InputError("The draft changed while it was being checked. Publish it again.")
    previous = version = locked.live
    if version is None or not locked.is_the_draft(version):
        version = _new_version(locked, locked.published_versions().count() + 1)
        for condition in version.design.conditions:
            script_for(version, written_plan(version.design, condition))
        start_runs(version, previous)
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
    return next(filter(study.is_the_draft, frozen), None) or _new_version(study, None)


def _new_version(study: Study, number: int | None) -> Version:
    draft_id = str(study.draft_id)
    # Here, so that a process that serves participants does not load the readers of tables.
    from studies.design.translation import untranslated_texts

    return study.versions.create(
        number=number,
        content_id=draft_id,
        hash=study.hash_of(draft_id),
        recipe=study.recipe,
        language=study.language,
        phrases=study.wording.corrections,
        untranslated_texts=len(untranslated_texts(study, draft_of(study))),
    )
