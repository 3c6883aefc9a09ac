"""What a folder's trials refer to: stimuli, and the pictures in their text. Each file is read once."""

import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.media.files import read_part
from models_engine.media.stimulus import Media, Part
from models_engine.questions import Stimulus
from studies.design import markdown as pictures
from studies.design.parts import MAX_TEXT
from studies.importing.files import Folder
from studies.modelling.media import MAX_RECORDING_BYTES

MAX_JSON_BYTES = 2**20
_PICTURE = re.compile(r"(!\[[^\]]*\]\()<?((?:[^()<>\n]|\([^()\n]*\))+?)>?( \"[^\"\n]*\")?\)")


class Materials:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.files: dict[str, Path] = {}
        self.pictures: dict[str, bytes] = {}
        """Both by hash."""
        self._part = cache(self._read_part)

    def stimulus(self, names: Sequence[str]) -> Stimulus | None:
        if not any(name.lower().endswith(".json") for name in names):
            return Media.read({"parts": tuple(map(self._part, names))}) if names else None
        if len(names) > 1:
            raise InputError("a stimulus that is JSON must have its screen to itself")
        try:
            document = json.loads(self.folder.text(names[0], MAX_JSON_BYTES))
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{names[0]} is not valid JSON: {error}") from error
        if not (isinstance(document, dict) and isinstance(document.get("kind"), str)):
            raise InputError(f"{names[0]} must be a JSON object with a kind")
        if (stimulus := catalog.read_stimulus(document)).media():
            raise InputError(f"{names[0]} needs files from another site. Name the folder's own instead")
        return stimulus

    def markdown(self, text: str) -> str:
        """With the folder's pictures named as the study will keep them."""
        if len(text) > MAX_TEXT:
            raise InputError(f"a text may be {MAX_TEXT:,} characters long")

        def kept(found: re.Match[str]) -> str:
            if "://" in found[2]:
                raise InputError(
                    f"the picture {found[2][:100]} is elsewhere, and nothing is fetched. Copy it in"
                )
            name = found[2] if found[2] in self.folder else unquote(found[2])
            return (
                f"{found[1]}{self.picture(self.folder.read(name, pictures.MAX_BYTES), name)}{found[3] or ''})"
            )

        return _PICTURE.sub(kept, text)

    def picture(self, data: bytes, name: str) -> str:
        """How Markdown names it."""
        if (digest := pictures.hash_of(data)) not in self.pictures:
            pictures.media_type_of(data, name)
            self.pictures[digest] = data
        return f"picture:{digest}"

    def _read_part(self, name: str) -> Part:
        if (path := self.folder.path(name)).stat().st_size > MAX_RECORDING_BYTES:
            raise InputError(f"{name} is larger than the limit of {MAX_RECORDING_BYTES // 2**30} GB")
        part = read_part(path, name)
        self.files[part.file] = path
        return part


def title_for(stimulus: Stimulus | None, *, asks: bool) -> str:
    """A trial's name could give it away, so its heading says only what to do."""
    types = (
        {part.type for part in stimulus.parts}
        if isinstance(stimulus, Media)
        else {"video"}
        if stimulus
        else set()
    )
    verbs = {"video": "Watch", "sound": "Listen", "picture": "Look"}
    return next((verb for kind, verb in verbs.items() if kind in types), "Read") + " and answer" * asks
