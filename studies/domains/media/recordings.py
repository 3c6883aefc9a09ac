"""Adding a recording, lining it up with a mission, and finding it by its hash."""

import re
from collections.abc import Iterable

from django.core.files import File

from models_engine.errors import InputError
from models_engine.media.video.clip import Mask, Source
from models_engine.media.video.compositor import Recording as Footage
from models_engine.media.video.compositor import Recordings
from models_engine.media.video.probe import Probe, probe
from studies.modelling import media
from studies.modelling.media import CHUNK_BYTES, MAX_RECORDING_BYTES
from studies.models import Mission, User
from studies.models.media import Recording

MAX_MASKS = 20


def add_recording(owner: User, file: File) -> Recording:
    """Store an uploaded video, and return its row. The same file again gives the same row, probed anew."""
    name = str(file.name)[-255:]
    if file.size > MAX_RECORDING_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_RECORDING_BYTES // 2**30} GB.")
    digest = media.keep(owner.pk, "recordings", file.chunks(CHUNK_BYTES))
    path = media.path_of(owner.pk, "recordings", digest)
    try:
        found = probe(path, name)
    except InputError:
        if not Recording.objects.filter(owner=owner, digest=digest).exists():
            path.unlink(missing_ok=True)
        raise
    read = {"probe": found.model_dump(mode="json")}
    new = read | {"name": name, "size": file.size}
    return Recording.objects.update_or_create(read, new, owner=owner, digest=digest)[0]


def line_up(
    row: Recording,
    mission: Mission | None,
    callsign: str,
    offset_s: float | None,
    masks: Iterable[Mask],
    *,
    nothing_to_hide: bool = False,
) -> None:
    """Save the recording's masks, and its mission if it shows one. An offset of None leaves it not lined up."""
    if mission is None and callsign:
        raise InputError(
            f"{callsign} is a rescuer of some mission. Choose the mission, or leave Screen of empty."
        )
    is_lined_up, offset_s = mission is not None and offset_s is not None, offset_s or 0
    if mission is not None:
        callsigns = [player["callsign"] for player in mission.summary["players"]]
        known = {name.casefold(): name for name in ("", *callsigns)}
        if callsign.casefold() not in known:
            raise InputError(f"{callsign} is not in {mission}. Its rescuers are {', '.join(callsigns)}.")
        if not -mission.summary["duration_s"] < offset_s < probe_of(row).duration_s:
            raise InputError("With these times, the recording and the mission have no moment in common.")
        callsign = known[callsign.casefold()]
    row.mission, row.callsign, row.offset_s = mission, callsign, round(offset_s, 3)
    row.masks = [list(mask.model_dump().values()) for mask in masks]
    row.is_lined_up, row.nothing_to_hide = is_lined_up, nothing_to_hide and not row.masks
    row.save(update_fields=["mission", "callsign", "offset_s", "is_lined_up", "masks", "nothing_to_hide"])


def read_masks(lines: Iterable[str]) -> list[Mask]:
    masks = []
    for line in filter(str.strip, lines):
        cells = re.split(r"[\s,;%]+", line.strip(" \t\r%"))
        try:
            masks.append(Mask.read(dict(zip(Mask.model_fields, cells, strict=True))))
        except ValueError as error:
            raise InputError(
                f"A mask is left, top, width and height in per cent, such as 80, 0, 20, 12.5; not {line.strip()!r}."
            ) from error
    if len(masks) > MAX_MASKS:
        raise InputError(f"A recording may have {MAX_MASKS} masks.")
    return masks


def probe_of(row: Recording) -> Probe:
    return Probe.read(row.probe)


def source_of(row: Recording, *, on_mission_clock: bool = True) -> Source:
    masks = tuple(Mask(**dict(zip(Mask.model_fields, mask, strict=True))) for mask in row.masks)
    if not on_mission_clock:
        return Source(recording=row.digest, masks=masks)
    return Source(recording=row.digest, offset_s=row.offset_s, masks=masks, label=row.callsign[:100])


def recording_named(owner_id: int, digest: str) -> Recording:
    row = Recording.objects.filter(owner_id=owner_id, digest=digest).first()
    if row is None or not media.path_of(owner_id, "recordings", digest).is_file():
        raise InputError(f"The recording {digest[:12]} is not among those of this study's owner. Upload it.")
    return row


def footage_of(owner_id: int, sources: Iterable[Source]) -> Recordings:
    rows = (recording_named(owner_id, source.recording) for source in sources)
    return {
        row.digest: Footage(media.path_of(owner_id, "recordings", row.digest), row.name, probe_of(row))
        for row in rows
    }
