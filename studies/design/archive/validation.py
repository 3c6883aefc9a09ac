"""Finding out that an archive is whole and within the limits, before anything of it is stored."""

import hashlib
import json
import re
from collections import defaultdict
from typing import Any
from zipfile import ZipFile

from pydantic import ValidationError

from models_engine.errors import InputError, describe
from models_engine.questions import fingerprint
from models_engine.tables.upload import MAX_BYTES
from studies import upgrades
from studies.design import markdown
from studies.design.archive.manifest import DESIGN, FORMAT_VERSION, MANIFEST, Manifest
from studies.design.archive.writer import pictures_of
from studies.design.media_usage import sources_of
from studies.document import Design
from studies.jobs import Progress
from studies.modelling import media

_HASH = "[0-9a-f]{64}"
# A model's files are data: no code, and no pickles.
_MODEL_FILE = rf"models/{_HASH}/(\w[\w.-]*/)?\w[\w.-]*\.(json|safetensors|txt|model|md)"
LARGEST = {
    re.escape(MANIFEST): 20 * 2**20,
    re.escape(DESIGN): 50 * 2**20,
    "pictures/[0-9a-f]{16}": markdown.MAX_BYTES,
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
    except ValidationError as error:
        raise InputError(f"its design is not valid: {describe(error)[:300]}") from error

    sources = sources_of(design, {"parameters": manifest.parameters})
    needed = {f"{folder_name}/{name}" for folder_name, name in sources} | {
        f"pictures/{name}" for name in pictures_of(design)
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
