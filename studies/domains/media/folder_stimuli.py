"""A lab's pictures, videos, sounds and pages in a study folder. This module is a `StimulusReader`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from models_engine.errors import InputError
from models_engine.media.files import read_part, write_part
from models_engine.media.own_page import OwnPage
from models_engine.media.stimulus import Media, Part
from models_engine.media.video.captions import MAX_CAPTIONS_BYTES, cues_as_webvtt, read_webvtt
from models_engine.questions import Stimulus, fingerprint
from models_engine.questions.formats.base import format_number
from models_engine.tables.times import format_time
from studies.design.parts import changed
from studies.document import Design
from studies.domains.media.folder_pages import is_page, read_page, write_page
from studies.domains.media.own_files import served_by
from studies.domains.media.recordings import read_masks
from studies.importing.materials import Materials, WrittenStimulus
from studies.modelling.media import stored_path

SUFFIXES = {"jpeg": "jpg", "video": "mp4", "mov": "m4a", "matroska": "webm"}
VERBS = {"video": "Watch", "sound": "Listen", "picture": "Look"}


def read(names: Sequence[str], options: Mapping[str, str], materials: Materials) -> Stimulus | None:
    if any(map(is_page, names)):
        if len(names) > 1 or options.keys() - {"parameters"}:
            raise InputError(
                "a page of your own must have its screen to itself, with no start, captions or masks"
            )
        return read_page(names[0], options.get("parameters", ""), materials)
    parts = [materials.stimulus_file(name, read_part) for name in names]
    if options:
        if [part.encoding for part in parts if part.seconds] != ["video"]:
            raise InputError(
                f"the column {next(iter(options))} is for a trial that plays one video file and no other. "
                f"If it is a factor, head it factor:{next(iter(options))}"
            )
        parts = [_with_options(part, options, materials) if part.seconds else part for part in parts]
    return Media.read({"parts": parts})


def _with_options(video: Part, options: Mapping[str, str], materials: Materials) -> Part:
    start_s = float(options.get("start", 0))
    if start_s >= video.seconds:
        raise InputError(f"the start is past the video's end, at {format_time(video.seconds)}")
    cues = []
    if name := options.get("captions"):
        cues = read_webvtt(materials.folder.read(name, MAX_CAPTIONS_BYTES), name)
    masks = read_masks(options.get("masks", "").replace("|", "\n").splitlines())
    heard = [cue for cue in cues if start_s < cue.end_s <= video.seconds]
    return changed(video, start_s=start_s, masks=masks, cues=heard)


def write(stimulus: Stimulus, owner_id: int) -> WrittenStimulus | None:
    if isinstance(stimulus, OwnPage):
        return write_page(stimulus, owner_id)
    if not isinstance(stimulus, Media):
        return None
    names, cells = [], {}
    files: dict[str, Path | bytes] = {}
    for part in stimulus.parts:
        name = f"stimuli/{part.file[:12]}.{SUFFIXES.get(part.encoding, part.encoding)}"
        names.append(name)
        files[name] = stored_path(owner_id, "files", part.file)
        if part.start_s:
            cells["start"] = format_number(part.start_s)
        if part.masks:
            sides = (map(format_number, mask.model_dump().values()) for mask in part.masks)
            cells["masks"] = "|".join(map(" ".join, sides))
        if part.cues:
            captions = cues_as_webvtt(part.cues)
            cells["captions"] = f"captions/{fingerprint(captions)[:12]}.vtt"
            files[cells["captions"]] = captions.encode()
    return WrittenStimulus({"stimulus": "|".join(names)} | cells, files)


def write_copy(design: Design, name: str, sources: Mapping[str, Path], out: Path) -> None:
    parts = (part for _, step in design.steps() for part in served_by(step).values())
    if part := next((part for part in parts if part.made_name == name), None):
        write_part(part, sources[part.file], out)


def verb(stimulus: Stimulus) -> str:
    if isinstance(stimulus, OwnPage):
        return VERBS["picture"]
    types = {part.type for part in stimulus.parts} if isinstance(stimulus, Media) else set()
    return next((word for part_type, word in VERBS.items() if part_type in types), "")
