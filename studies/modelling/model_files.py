"""The models in files that `study add-model` has named. A run holds a slug, so no page or archive can name a file."""

import json
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from models_engine.model_files import ModelFile
from models_engine.questions import fingerprint


def added_files() -> dict[str, ModelFile]:
    listed = json.loads(_list().read_text(encoding="utf-8")) if _list().exists() else {}
    return {slug: ModelFile(*where) for slug, where in listed.items()}


def add_file(model: ModelFile) -> str:
    """Make the model known to all of the site's processes, and return its slug."""
    model.load()
    slug = f"{model.name[:80]}-{fingerprint(model.path)[:8]}"
    with FileLock(_list().with_suffix(".lock")):
        new = _list().with_suffix(".part")
        new.write_text(json.dumps(added_files() | {slug: model}, indent=2), encoding="utf-8")
        new.replace(_list())
    return slug


def _list() -> Path:
    return settings.ONLOOKER_HOME / "model-files.json"
