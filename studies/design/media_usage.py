"""Which stored files a study needs, and clearing away those that none does."""

import json
import time
from contextlib import suppress
from typing import Any

from django.db import transaction

from models_engine.errors import InputError
from studies.design.builds import wanted_recipe
from studies.document import Design
from studies.modelling import media
from studies.models import Recording, Study
from studies.models.design import load_design

# An edit is often undone, and its clips are then wanted again.
KEEP_UNUSED_S = 7 * 24 * 3600
TABLE_PARAMETERS = ("table", "captions", "trials", "predictions")

Named = set[tuple[str, str]]
"""A set of stored files, each as its folder and its name."""


def media_of(design: Design) -> Named:
    filed = [step for _, step in design.steps() if step.stimulus and step.stimulus.media()]
    stimuli = (each for step in filed for each in (step.stimulus, step.showing().evidence) if each)
    return {file for stimulus in stimuli for file in stimulus.media()}


def sources_of(design: Design, recipe: dict[str, Any]) -> Named:
    """Return the recipe's tables and the design's files, apart from files that can be made again."""
    return {file for file in media_of(design) if file[0] not in media.MADE_FOLDERS} | _tables_of(recipe)


def require_unused(row: Any, hashes: set[str]) -> None:
    """Raise InputError if one of the owner's studies names this recording, mission or model by any of the hashes."""
    for study in Study.objects.filter(owner_id=row.owner_id):
        recipes = json.dumps([study.recipe, wanted_recipe(study)])
        if any(name in recipes for name in hashes) or hashes & {name for _, name in files_in_use(study)}:
            raise InputError(
                f"The study {study} uses {row}, so it cannot be deleted. Choose another under that study’s Preset "
                "parameters, or take a recording off its mission and press Make the clips. "
                "What a published version shows is kept for good."
            )


def delete_recording(row: Recording) -> None:
    require_unused(row, {row.digest})
    path = media.path_of(row.owner_id, "recordings", row.digest)
    row.delete()
    transaction.on_commit(lambda: path.unlink(missing_ok=True))


def tidy(owner_id: int) -> None:
    """Delete the owner's files that no study uses, and any that a crash left, once they are a week old."""
    old = {}
    for path in media.folder_path(owner_id, "").glob("*/*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > KEEP_UNUSED_S:
                old[path] = path.parent.name, path.stem
    if not old:
        return
    needed: Named = {("recordings", row.digest) for row in Recording.objects.filter(owner_id=owner_id)}
    for study in Study.objects.filter(owner_id=owner_id):
        needed |= files_in_use(study, with_undo=True) | _tables_of(wanted_recipe(study))
    for path, named in old.items():
        if named not in needed:
            path.unlink(missing_ok=True)


def _tables_of(recipe: dict[str, Any]) -> Named:
    parameters = recipe.get("parameters", {})
    return {
        ("tables", parameters[name].partition(" ")[0]) for name in TABLE_PARAMETERS if parameters.get(name)
    }


def files_in_use(study: Study, *, with_undo: bool = False) -> Named:
    """Return the files of the draft and the published versions, and with `with_undo` of previews and edits too."""
    versions = study.versions if with_undo else study.published_versions()
    states = [(study.draft_id, study.recipe), *versions.values_list("content_id", "recipe")]
    if with_undo:
        states += study.edits.values_list("before_id", "recipe")
    named: Named = set()
    for content_id, recipe in states:
        named |= _tables_of(recipe)
        if content_id:
            named |= media_of(load_design(content_id))
    return named
