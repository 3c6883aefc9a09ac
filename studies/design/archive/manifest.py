"""What an archive says about itself, in manifest.json."""

from typing import Annotated, Any, Literal

from pydantic import Field

from models_engine.questions import Value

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
    masks: tuple[tuple[float, float, float, float], ...] = ()


class PackedModel(Value):
    digest: Digest
    name: str = Field(pattern=r"^[-\w]+$", max_length=50)


class Manifest(Value):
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
