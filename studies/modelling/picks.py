"""Parameters that pick one of a researcher's own things. They name it by content hash, never by row id.

A field says what it picks in `json_schema_extra={"picks": ...}`.
"""

import hashlib
from typing import Any

from models_engine import usar
from models_engine.errors import InputError
from models_engine.questions import Value, fingerprint
from models_engine.usar.observers.talk import STARTER
from studies.models import Mission, TrainedModel
from studies.models.video import Recording

KEYWORDS = "keywords"
MODEL_KINDS = {"marker-model": "utterances", "map-model": "utterances", "belief-model": "beliefs"}


def picks_of(schema: type[Value]) -> dict[str, str]:
    """By field: missions, recording, table, nothing (it is kept off forms), or one of MODEL_KINDS."""
    extras: dict[str, Any] = {
        name: field.json_schema_extra or {} for name, field in schema.model_fields.items()
    }
    return {name: extra["picks"] for name, extra in extras.items() if "picks" in extra}


def choices(owner_id: int, picks: str) -> dict[str, str]:
    """Labels by value."""
    if picks == "missions":
        missions = Mission.objects.filter(owner_id=owner_id).only("trial", "simulated", "fingerprint")
        return {row.fingerprint: str(row) for row in missions.order_by("trial", "pk")}
    if picks == "recording":
        return dict(Recording.objects.filter(owner_id=owner_id).values_list("digest", "name"))
    return built_in(picks) | {digest_of(row): str(row) for row in _models(owner_id, picks)}


def built_in(picks: str) -> dict[str, str]:
    offered = {STARTER: "The starter (simulated data)"} if picks in ("marker-model", "belief-model") else {}
    return offered | ({KEYWORDS: KEYWORDS} if MODEL_KINDS.get(picks) == "utterances" else {})


def model_named(owner_id: int, picks: str, digest: str) -> TrainedModel:
    found = next((row for row in _models(owner_id, picks) if digest_of(row) == digest), None)
    if found is None:
        raise InputError(f"The trained model {digest[:12]} is not among those of this study's owner.")
    return found


def digest_of(model: TrainedModel) -> str:
    """Of the names and contents of its files. It is worked out once."""
    if not model.digest:
        usar.read_card(model.path)
        hashes = {}
        for path in model.path.rglob("*"):
            if path.is_file():
                with path.open("rb") as file:
                    hashes[path.relative_to(model.path).as_posix()] = hashlib.file_digest(
                        file, "sha256"
                    ).hexdigest()
        model.digest = fingerprint(hashes)
        model.save(update_fields=["digest"])
    return model.digest


def _models(owner_id: int, picks: str) -> list[TrainedModel]:
    rows = TrainedModel.objects.filter(owner_id=owner_id, kind=MODEL_KINDS[picks], card__isnull=False)
    if MODEL_KINDS[picks] == "utterances":
        rows = rows.filter(card__parameters__topic=picks.removesuffix("-model"))
    return [row for row in rows if row.digest or row.path.is_dir()]
