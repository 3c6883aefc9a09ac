"""Changing a study's draft. Each change can be undone, and none overwrites another unseen."""

from collections.abc import Callable
from contextlib import suppress

from django.db import transaction
from django.db.models import ProtectedError

from models_engine.errors import InputError
from studies.design.faults import with_distinct_item_ids
from studies.document import Design
from studies.models import Content, Edit, Study
from studies.models.design import load_design

UNDO_DEPTH = 30


def draft_of(study: Study) -> Design:
    if study.draft_id is None:
        raise InputError(f"The trials of {study} have not been generated yet. Its overview says why.")
    return load_design(study.draft_id)


def change_draft(study: Study, summary: str, change: Callable[[Design], Design]) -> None:
    """Apply `change` to the draft. If someone else changes the draft meanwhile, it is applied again.

    It runs under no lock, since on SQLite every answer would wait.
    """
    while True:
        seen = Study.objects.get(pk=study.pk)
        before = draft_of(seen)
        after = with_distinct_item_ids(change(before))
        if after == before:
            return
        content = Content.made_from(after)
        with transaction.atomic():
            stored = study.locked()
            if (stored.draft_id, stored.recipe) == (seen.draft_id, seen.recipe):
                replace_draft(study, content.stored(), summary)
                return


@transaction.atomic
def replace_draft(study: Study, content: Content, summary: str) -> None:
    stored = study.locked()
    if stored.draft_id and stored.draft_id != content.pk:
        Edit.objects.create(
            study=study, summary=summary[:200], before_id=stored.draft_id, recipe=stored.recipe
        )
    study.draft = content
    study.save(update_fields=["draft"])
    for forgotten in list(study.edits.all()[UNDO_DEPTH:]):
        forgotten.delete()
        with suppress(ProtectedError):
            Content.objects.filter(pk=forgotten.before_id).delete()


@transaction.atomic
def undo(study: Study, edit_id: int) -> str:
    """Undo the last change, and return its summary."""
    study.locked()
    last = study.edits.first()
    if last is None or last.pk != edit_id:
        raise InputError("The draft has changed since this page was shown, so nothing was undone.")
    study.draft_id, study.recipe = last.before_id, last.recipe
    study.save(update_fields=["draft", "recipe"])
    last.delete()
    return last.summary
