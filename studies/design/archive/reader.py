"""Making a study from an archive, or as a copy of another."""

import shutil
import tempfile
import uuid
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import IO, Any
from zipfile import ZipFile

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from pydantic import NonNegativeInt

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.networks.model_cards import read_card
from models_engine.progress import unwatched
from models_engine.questions import Value
from models_engine.tables.zips import open_zip
from studies import upgrades
from studies.catalog import import_archive_files, queue_media
from studies.design.archive.manifest import Manifest, PackedModel, PackedRun
from studies.design.archive.validation import checked
from studies.design.archive.writer import has_default_runs_to_come, packed, pictures_of, runs_of
from studies.design.blank_study import PORTABLE_SETTINGS
from studies.design.drafts import draft_of
from studies.design.generation import new_recipe, save_new
from studies.design.markdown import add_picture
from studies.design.presets import PRESETS
from studies.jobs import Progress
from studies.modelling import media
from studies.modelling.runs import sends_requests
from studies.models import Content, Study, TrainedModel, User
from studies.rules import StoredRules


class _Documents(Value):
    quotas: dict[str, NonNegativeInt]
    rules_document: StoredRules
    phrases: dict[str, dict[str, str]]
    notes: list[str]


def import_study(file: IO[bytes], name: str, slug: str, owner: User, progress: Progress) -> Study:
    """Make a draft study from an archive: all of it, or nothing. A worker then makes any clips."""
    if Study.objects.filter(slug=slug).exists():
        raise InputError(f"There is already a study named {slug}.")
    try:
        with open_zip(file, "it") as archive, ExitStack() as undo:
            manifest, document, is_old = checked(archive, progress)
            study = _described(manifest, slug, owner)
            # The files go first, so that no transaction is open while gigabytes are copied.
            _add_media(archive, manifest, owner, undo)
            for model in manifest.models:
                _add_model(archive, model, owner, undo)
            if is_old:
                change_table = partial(media.change_table, owner.pk)
                study.recipe["parameters"] = upgrades.stored_tables(
                    manifest.parameters, manifest.preset, change_table
                )
            study.draft = Content.store(document)
            undo.callback(save_new(study).delete)
            for entry in archive.namelist():
                if entry.startswith("pictures/") and not entry.endswith("/"):
                    add_picture(study, archive.read(entry), entry)
            undo.pop_all()
    except InputError as error:
        raise InputError(f"{name} was not imported: {str(error).rstrip('.')}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} was not imported: it is damaged, or is not the archive of a study."
        ) from error
    queue_media(study, draft_of(study))
    return study


def _described(manifest: Manifest, slug: str, owner: User) -> Study:
    if set(manifest.settings) - set(PORTABLE_SETTINGS):
        raise InputError("it has a setting that no study has")
    if manifest.preset:
        if manifest.preset not in PRESETS:
            raise InputError(f"it was made from the preset {manifest.preset}, which this Onlooker lacks")
        PRESETS[manifest.preset].Parameters.read(manifest.parameters)
    if len({run.label for run in manifest.runs}) < len(manifest.runs):
        raise InputError("two of its models have one label")
    for run in manifest.runs:
        if run.model in catalog.OBSERVERS:
            catalog.observer_class(run.model).Parameters.read(run.parameters)
    recipe = new_recipe(manifest.seed, manifest.parameters) | {
        "runs": _runs_to_start(manifest.runs),
        "with_default_runs": manifest.with_default_runs,
        "published_as": {manifest.design_checksum: manifest.content_hash},
    }
    study = Study(slug=slug, owner=owner, preset=manifest.preset, recipe=recipe, **manifest.settings)
    documents = {name: getattr(study, name) for name in _Documents.model_fields}
    study.quotas = _Documents.read(documents).quotas
    try:
        study.clean_fields(exclude=["draft", "live", "quotas", "slug"])
        study.validate_constraints()
    except (ValidationError, TypeError) as error:
        raise InputError("one of its settings is not valid") from error
    return study


def _runs_to_start(runs: Iterable[PackedRun]) -> list[dict[str, Any]]:
    """Leave out language models, since nobody has seen what their requests would cost in the new study."""
    return [run.model_dump(mode="json") for run in runs if not sends_requests(run.model)]


def _add_media(archive: ZipFile, manifest: Manifest, owner: User, undo: ExitStack) -> None:
    """Store the archive's files. Any that a failure leaves behind are cleared away with other unused files."""
    for entry in archive.namelist():
        folder_name, _, digest = entry.partition("/")
        # Recordings are large, and are stored as they are probed.
        if digest and folder_name not in ("pictures", "models", "recordings"):
            with archive.open(entry) as file:
                media.keep(owner.pk, folder_name, iter(partial(file.read, media.CHUNK_BYTES), b""))
    import_archive_files(archive, manifest, owner, undo)


def _add_model(archive: ZipFile, described: PackedModel, owner: User, undo: ExitStack) -> None:
    of_owner = TrainedModel.objects.filter(owner=owner)
    if of_owner.filter(digest=described.digest).exists():
        return
    folder, prefix = f"models/{uuid.uuid4().hex}", f"models/{described.digest}/"
    path = settings.ONLOOKER_HOME / folder
    undo.callback(shutil.rmtree, path, ignore_errors=True)
    for entry in archive.infolist():
        if entry.filename.startswith(prefix) and not entry.is_dir():
            target = path / entry.filename.removeprefix(prefix)
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)
    try:
        card = read_card(path)
    except InputError as error:
        raise InputError(f"its model {described.name} has no card that can be read") from error
    is_taken = of_owner.filter(name=described.name).exists()
    model = of_owner.create(
        owner=owner,
        name=f"{described.name[:41]}-{described.digest[:8]}" if is_taken else described.name,
        kind=card.kind,
        settings={"format_version": 1, "options": card.parameters, "inputs": {}},
        card=card.model_dump(mode="json"),
        folder=folder,
        digest=described.digest,
    )
    undo.callback(model.delete)


def copy_study(original: Study, slug: str, owner: User) -> Study:
    """Make a draft study that has what the original's archive would hold."""
    if owner.pk == original.owner_id:
        return _sharing_its_files(original, slug)
    with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as file:
        file.writelines(packed(original))
        return import_study(file, original.slug, slug, owner, unwatched)


@transaction.atomic
def _sharing_its_files(original: Study, slug: str) -> Study:
    used = pictures_of(draft_of(original))
    kept = {name: getattr(original, name) for name in ("owner", "preset", "draft_id", *PORTABLE_SETTINGS)}
    recipe = original.recipe | {
        "runs": _runs_to_start(runs_of(original)),
        "with_default_runs": has_default_runs_to_come(original),
        "published_as": {original.draft_id: original.hash_of(str(original.draft_id))},
    }
    study = save_new(Study(slug=slug, recipe=recipe, **kept))
    for picture in original.pictures.filter(hash__in=used).iterator(1):
        study.pictures.create(hash=picture.hash, media_type=picture.media_type, data=picture.data)
    return study
