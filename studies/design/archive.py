"""A study as one zip, with its design, media and models.

It holds no secret, no participant and no answer.
Clips are left out, since they can be made again. An archive is checked whole before anything of it is stored.
"""

import hashlib
import json
import re
import shutil
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib import metadata
from typing import IO, Annotated, Any, Literal
from zipfile import ZipFile

import pydantic
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from pydantic import Field, NonNegativeInt
from zipstream import ZIP_DEFLATED, ZIP_STORED, ZipStream

from models_engine import catalog
from models_engine.errors import InputError, describe
from models_engine.networks.model_cards import read_card
from models_engine.progress import unwatched
from models_engine.questions import Value, fingerprint
from models_engine.tables.upload import MAX_BYTES, Upload
from models_engine.tables.zips import open_zip
from studies import upgrades
from studies.catalog import domains, import_archive_files, queue_media
from studies.design import markdown
from studies.design.blank_study import PORTABLE_SETTINGS
from studies.design.drafts import draft_of
from studies.design.generation import new_recipe, save_new
from studies.design.markdown import add_picture, pictures_of_design
from studies.design.media_usage import sources_of
from studies.design.presets import PRESETS
from studies.document import Design
from studies.jobs import Progress
from studies.modelling import media
from studies.modelling.derived import has_lost_a_labeller
from studies.modelling.imported_people import Newcomer, PersonalData, from_tables, keep_folder_answers
from studies.modelling.runs import sends_requests
from studies.models import Content, Study, TrainedModel, User
from studies.rules import StoredRules

FORMAT_VERSION = 2
MANIFEST, DESIGN = "manifest.json", "design.json"

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class PackedRun(Value):
    label: str = Field(pattern=r"^[A-Za-z0-9][\w.-]*$", max_length=100)
    model: str = Field(min_length=1, max_length=100)
    parameters: dict[str, Any]
    held: tuple[str, ...]
    seed: int = Field(ge=0, le=2**31 - 1)


class PackedMission(Value):
    digest: Digest
    beliefs: tuple[Any, ...] = ()


class PackedRecording(Value):
    digest: Digest
    name: str = Field(max_length=255)
    mission: str = ""
    """The fingerprint of the mission that it is lined up with."""
    callsign: str = ""
    offset_s: float = 0
    is_lined_up: bool
    masks: tuple[tuple[float, float, float, float], ...] = ()
    nothing_to_hide: bool


class PackedModel(Value):
    digest: Digest
    name: str = Field(pattern=r"^[-\w]+$", max_length=50)
    has_erased_labels: bool = False


class Manifest(Value):
    """What an archive says about itself, in manifest.json."""

    format_version: Literal[2] = 2
    written_by: str
    content_hash: Digest
    """The hash by which the design is cited."""
    design_checksum: Digest
    """The fingerprint of design.json."""
    preset: str = Field(pattern=r"^[-\w]*$", max_length=50)
    seed: int = Field(ge=0, le=2**31 - 1)
    parameters: dict[str, Any]
    settings: dict[str, Any]
    runs: tuple[PackedRun, ...] = Field((), max_length=200)
    with_default_runs: bool
    """Whether the default models run too, as they would have when this draft was published."""
    missions: tuple[PackedMission, ...] = ()
    recordings: tuple[PackedRecording, ...] = ()
    models: tuple[PackedModel, ...] = ()


def packed(study: Study, *, published: bool = False) -> Iterator[bytes]:
    """Return the zip of the draft or the live version, in chunks. A missing file is refused before the first byte."""
    if published and study.is_draft:
        raise InputError(f"{study} has not been published.")
    live = study.live if published else None
    design, recipe = (live.design, live.recipe) if live else (draft_of(study), study.recipe)
    content = Content.objects.get(pk=live.content_id if live else study.draft_id)
    files, runs = sorted(sources_of(design, recipe)), runs_of(study)
    named = [
        value
        for parameters in (recipe["parameters"], *(run.parameters for run in runs))
        for value in parameters.values()
    ]
    trained = TrainedModel.objects.filter(owner=study.owner_id).exclude(digest="")
    models = {model.digest: model for model in trained if model.digest in named}
    portable = {name: getattr(study, name) for name in PORTABLE_SETTINGS}
    if live:
        portable |= {"language": live.language, "phrases": study.phrases | {live.language: live.phrases}}
    manifest = Manifest(
        written_by=metadata.version("onlooker"),
        content_hash=live.hash if live else study.hash_of(content.hash),
        design_checksum=content.hash,
        preset=study.preset,
        seed=recipe["seed"],
        parameters=_without_answers(recipe["parameters"]),
        settings=portable,
        runs=tuple(runs),
        with_default_runs=has_default_runs_to_come(study),
        **{name: rows for domain in domains() for name, rows in domain.describe_files(study, files).items()},
        models=tuple(
            PackedModel(digest=digest, name=model.name, has_erased_labels=has_lost_a_labeller(model))
            for digest, model in models.items()
        ),
    )

    archive = ZipStream(compress_type=ZIP_DEFLATED)
    archive.add(manifest.model_dump_json(indent=2), MANIFEST)
    archive.add(content.document, DESIGN)
    for name in sorted(pictures_of_design(design)):
        archive.add(_picture(study, name), f"pictures/{name}", compress_type=ZIP_STORED)
    for folder_name, digest in files:
        path = media.path_of(study.owner_id, folder_name, digest)
        if not path.is_file():
            raise InputError(
                f"One of the study’s {folder_name} ({digest[:12]}) is missing from the data folder."
            )
        archive.add_path(
            path,
            f"{folder_name}/{digest}",
            compress_type=ZIP_STORED if folder_name in ("recordings", "files") else None,
        )
    for digest, model in models.items():
        if not model.path.is_dir():
            raise InputError(f"The files of the model {model.name} are missing from the data folder.")
        archive.add_path(model.path, f"models/{digest}", compress_type=ZIP_STORED)
    return iter(archive)


def _without_answers(parameters: dict[str, Any]) -> dict[str, Any]:
    return parameters | {"responses": ""} if "responses" in parameters else parameters


def runs_of(study: Study) -> list[PackedRun]:
    """Return the study's runs, or those that wait for it to be published. Uploaded predictions are left out."""
    if study.live is None:
        return [PackedRun.read(run) for run in study.recipe["runs"]]
    stored = study.live.runs.exclude(model="").order_by("pk")
    return [PackedRun.read(run) for run in stored.values(*PackedRun.model_fields)]


def has_default_runs_to_come(study: Study) -> bool:
    return study.live is None and study.recipe["with_default_runs"]


def _picture(study: Study, name: str) -> Iterator[bytes]:
    if not study.pictures.filter(hash=name).exists():
        raise InputError("The design shows a picture that the study does not have. The checklist says where.")
    return (
        bytes(data) for data in study.pictures.filter(hash=name).values_list("data", flat=True).iterator()
    )


_HASH = "[0-9a-f]{64}"
# A model's files are data: no code, and no pickles.
_MODEL_FILE = rf"models/{_HASH}/(\w[\w.-]*/)?\w[\w.-]*\.(json|safetensors|txt|model|md)"
LARGEST = {
    re.escape(MANIFEST): 20 * 2**20,
    re.escape(DESIGN): 50 * 2**20,
    "pictures/[0-9a-f]{16}": markdown.MAX_PICTURE_BYTES,
    f"(missions|tables)/{_HASH}": MAX_BYTES,
    f"(recordings|files)/{_HASH}": media.MAX_RECORDING_BYTES,
    _MODEL_FILE: 8 * 2**30,
}


def checked(archive: ZipFile, progress: Progress) -> tuple[Manifest, str, bool]:
    """Return the manifest, the design's text, and whether they had to be upgraded."""
    if MANIFEST not in archive.namelist():
        raise InputError(f"it has no {MANIFEST}, so it is not the archive of a study")
    _check_sizes(archive)
    stated = _stated_manifest(archive)
    names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    for name in names:
        if not any(re.fullmatch(pattern, name, re.ASCII) for pattern in LARGEST):
            raise InputError(f"it holds {name[:100]!r}, which is no part of a study")
    if DESIGN not in names:
        raise InputError(f"it has no {DESIGN}")
    document = archive.read(DESIGN).decode()
    is_old = stated.get("format_version") == 1
    if fingerprint(json.loads(document)) != stated.get("content_hash" if is_old else "design_checksum"):
        raise InputError("its design has been changed since it was written")
    if is_old:
        try:
            stated, document = upgrades.archive(stated, json.loads(document))
        except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise InputError("its manifest or its design is not valid") from error
    manifest = Manifest.read(stated)
    try:
        design = Design.model_validate_json(document)
    except pydantic.ValidationError as error:
        raise InputError(f"its design is not valid: {describe(error)[:300]}") from error

    sources = sources_of(design, {"parameters": manifest.parameters})
    if answers := _table_named(manifest, "responses"):
        sources.add(("tables", answers))
    needed = {f"{folder_name}/{name}" for folder_name, name in sources} | {
        f"pictures/{name}" for name in pictures_of_design(design)
    }
    present = {name for name in names if "/" in name and not name.startswith("models/")}
    listed = {
        f"{folder_name}/{packed.digest}"
        for folder_name in ("missions", "recordings")
        for packed in getattr(manifest, folder_name)
    }
    listed |= {name for name in present if name.startswith(("pictures/", "tables/", "files/"))}
    if odd := (needed ^ present) | (needed ^ listed):
        raise InputError(f"its files are not those that its design names, such as {min(odd)[:40]}")
    _check_hashes(archive, manifest, [name for name in names if "/" in name], progress)
    return manifest, document, is_old


def _table_named(manifest: Manifest, parameter: str) -> str:
    return str(manifest.parameters.get(parameter, "")).partition(" ")[0]


def _check_sizes(archive: ZipFile) -> None:
    """Check the sizes that the zip states. Python's reader stops at those, whatever the data would unpack to."""
    for entry in archive.infolist():
        for pattern, largest in LARGEST.items():
            if re.fullmatch(pattern, entry.filename) and entry.file_size > largest:
                raise InputError(f"its {entry.filename[:40]} is larger than {largest:,} bytes")


def _stated_manifest(archive: ZipFile) -> dict[str, Any]:
    stated = json.loads(archive.read(MANIFEST))
    if not isinstance(stated, dict):
        raise InputError(f"its {MANIFEST} is not valid")
    version = stated.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"it has format version {version}, and this Onlooker reads up to {FORMAT_VERSION}. Upgrade"
        )
    return stated


def _check_hashes(archive: ZipFile, manifest: Manifest, names: list[str], progress: Progress) -> None:
    models: dict[str, dict[str, str]] = defaultdict(dict)
    for done, name in enumerate(names):
        progress(done, len(names))
        with archive.open(name) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        folder_name, stated, *inner = name.split("/", 2)
        if folder_name == "models":
            models[stated][inner[0]] = digest
        elif not digest.startswith(stated):
            raise InputError(f"its {name[:40]} is damaged")
    found = {stated: fingerprint(hashes) for stated, hashes in models.items()}
    if found != {model.digest: model.digest for model in manifest.models}:
        raise InputError("one of its trained models is damaged or missing")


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
            personal, newcomers = _take_people_out(archive, manifest, study)
            study.draft = Content.store(document)
            undo.callback(save_new(study).delete)
            keep_folder_answers(study, personal.key, personal, newcomers)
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
    of_people = {f"tables/{_table_named(manifest, name)}" for name in ("responses", "predictions")}
    for entry in set(archive.namelist()) - of_people:
        folder_name, _, digest = entry.partition("/")
        # Recordings are large, and are stored as they are probed.
        if digest and folder_name not in ("pictures", "models", "recordings"):
            with archive.open(entry) as file:
                media.keep(owner.pk, folder_name, iter(partial(file.read, media.CHUNK_BYTES), b""))
    import_archive_files(archive, manifest, owner, undo)


def _take_people_out(
    archive: ZipFile, manifest: Manifest, study: Study
) -> tuple[PersonalData, list[Newcomer]]:
    """Keep a folder's predictions, and return pseudonymised any answers, and any predictions that name people."""
    if "responses" not in manifest.parameters:
        return PersonalData(), []
    answers, predictions = (
        archive.read(f"tables/{digest}") if (digest := _table_named(manifest, name)) else b""
        for name in ("responses", "predictions")
    )
    general, personal, newcomers = from_tables(answers, predictions)
    kept = media.keep_table(study.owner_id, Upload(general.encode(), "predictions")) if general else ""
    study.recipe["parameters"] = study.recipe["parameters"] | {"responses": personal.key, "predictions": kept}
    return personal, newcomers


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
        has_erased_labels=described.has_erased_labels,
    )
    undo.callback(model.delete)


def copy_study(original: Study, slug: str, owner: User) -> Study:
    """Make a draft study that has what the original's archive would hold. A person may take only one of the two."""
    if owner.pk == original.owner_id:
        copy = _sharing_its_files(original, slug)
    else:
        with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as file:
            file.writelines(packed(original))
            copy = import_study(file, original.slug, slug, owner, unwatched)
    # Earlier copies, such as other translations, are those that it bars and that bar it.
    family = [original, *original.barred_studies.filter(barred_studies=original)]
    copy.barred_studies.add(*family)
    for study in family:
        study.barred_studies.add(copy)
    return copy


@transaction.atomic
def _sharing_its_files(original: Study, slug: str) -> Study:
    used = pictures_of_design(draft_of(original))
    kept = {name: getattr(original, name) for name in ("owner", "preset", "draft_id", *PORTABLE_SETTINGS)}
    recipe = original.recipe | {
        "parameters": _without_answers(original.recipe["parameters"]),
        "runs": _runs_to_start(runs_of(original)),
        "with_default_runs": has_default_runs_to_come(original),
        "published_as": {original.draft_id: original.hash_of(str(original.draft_id))},
    }
    study = save_new(Study(slug=slug, recipe=recipe, **kept))
    for picture in original.pictures.filter(hash__in=used).iterator(1):
        fields = ("hash", "media_type", "data", "copy", "copy_type")
        study.pictures.create(**{name: getattr(picture, name) for name in fields})
    return study
