"""What a folder's trials refer to: stimuli, and the pictures in their text."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import unquote

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.questions import Stimulus
from studies.catalog import domains
from studies.design.markdown import MAX_PICTURE_BYTES, hash_of, media_type_of
from studies.design.parts import MAX_TEXT
from studies.document import Design
from studies.importing.files import Folder
from studies.modelling.media import MAX_RECORDING_BYTES

MAX_JSON_BYTES = 2**20
PAGE_SUFFIXES = (".html", ".htm")
_PICTURE = re.compile(
    r"(?P<before>!\[(?:\\.|[^\]\\])*\]\()<?(?P<path>(?:[^()<>\n]|\([^()\n]*\))+?)>?(?P<title> \"[^\"\n]*\")?\)"
)


class StoredFile(Protocol):
    @property
    def file(self) -> str:
        """The SHA-256 of the file, under which the study keeps it."""


Described = TypeVar("Described", bound=StoredFile)


class WrittenStimulus(NamedTuple):
    cells: dict[str, str]
    """By column of the table of trials."""
    files: dict[str, Path | bytes]
    """The files that those cells name, by their paths in the folder."""


class StimulusReader(Protocol):
    """What a domain's `stimulus_reader` offers. A stimulus that is one JSON file needs none."""

    def read(
        self, names: Sequence[str], options: Mapping[str, str], materials: "Materials"
    ) -> Stimulus | None:
        """Return the stimulus that these files make, or None to leave them to another domain.

        `options` holds the trial's filled cells among `STIMULUS_OPTIONS`, with a time in seconds.
        """

    def write(self, stimulus: Stimulus, owner_id: int) -> WrittenStimulus | None:
        """Return what `read` would make the stimulus from, or None if it is another domain's."""

    def write_copy(self, design: Design, name: str, sources: Mapping[str, Path], out: Path) -> None:
        """Write the copy of this name that observers get, if it is the domain's. `sources` are the files by hash."""

    def verb(self, stimulus: Stimulus) -> str:
        """Return what people do with the stimulus, such as "Listen", or "" if it is another domain's."""


def stimulus_readers() -> list[StimulusReader]:
    return [resolve_name(domain.stimulus_reader) for domain in domains() if domain.stimulus_reader]


class Materials:
    """Reads stimuli and pictures from a folder, and gathers the files that the study must keep."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.files: dict[str, Path] = {}
        """The stimuli's files, by hash."""
        self.pictures: dict[str, bytes] = {}
        """The pictures in texts, by hash."""
        self._described: dict[tuple[str, Callable[..., Any]], Any] = {}
        self._names: dict[str, dict[str, None]] = {}

    def names_of(self, stimulus: Stimulus) -> list[str]:
        """Return each way in which the folder names a stimulus's files. Copies of a file give several."""
        return list(self._names.get(stimulus.model_dump_json(), ()))

    def stimulus(self, names: Sequence[str], options: Mapping[str, str] | None = None) -> Stimulus | None:
        """Return the stimulus that these files make, or None if there are none."""
        if stimulus := self._read_stimulus(names, options):
            self._names.setdefault(stimulus.model_dump_json(), {})[" | ".join(names)] = None
        return stimulus

    def _read_stimulus(self, names: Sequence[str], options: Mapping[str, str] | None) -> Stimulus | None:
        is_json = any(name.lower().endswith(".json") for name in names)
        is_page = len(names) == 1 and names[0].lower().endswith(PAGE_SUFFIXES)
        if options and "parameters" in options and not is_page:
            raise InputError(
                "the column parameters is for a trial whose stimulus is one HTML page. "
                "If it is a factor, head it factor:parameters"
            )
        if options and (is_json or not names):
            raise InputError(
                f"the column {next(iter(options))} is for a trial that plays a video. "
                f"If it is a factor, head it factor:{next(iter(options))}"
            )
        if not names:
            return None
        if is_json:
            return self._json_stimulus(names)
        for reader in stimulus_readers():
            if stimulus := reader.read(names, options or {}, self):
                return stimulus
        raise InputError(f"{names[0]} cannot be shown by this site")

    def stand_in(self, name: str) -> Stimulus | None:
        """Return the stimulus in a file for models, or None if the file is any other description."""
        if not name.lower().endswith(".json"):
            return None
        document = self.folder.json(name, MAX_JSON_BYTES)
        is_stimulus = isinstance(document, dict) and str(document.get("kind")) in catalog.STIMULUS_KINDS
        return self._json_stimulus([name]) if is_stimulus else None

    def stimulus_file(self, name: str, describe: Callable[[Path, str], Described]) -> Described:
        """Return what `describe` finds in a file, which is then kept with the study. Each file is read once."""
        if (name, describe) not in self._described:
            path = self.folder.path(name)
            if path.stat().st_size > MAX_RECORDING_BYTES:
                raise InputError(f"{name} is larger than the limit of {MAX_RECORDING_BYTES // 2**30} GB")
            described = self._described[name, describe] = describe(path, name)
            self.files[described.file] = path
        return self._described[name, describe]

    def markdown(self, text: str) -> str:
        """Return the text with the folder's pictures named as the study will keep them."""
        if len(text) > MAX_TEXT:
            raise InputError(f"a text may be {MAX_TEXT:,} characters long")

        def renamed(found: re.Match[str]) -> str:
            typed = found["path"]
            if "://" in typed:
                raise InputError(
                    f"the picture {typed[:100]} is elsewhere, and nothing is fetched. Copy it in"
                )
            name = typed if typed in self.folder else unquote(typed)
            kept = self.picture(self.folder.read(name, MAX_PICTURE_BYTES), name)
            return f"{found['before']}{kept}{found['title'] or ''})"

        return _PICTURE.sub(renamed, text)

    def picture(self, data: bytes, name: str) -> str:
        """Check and keep a picture, and return the address by which Markdown shows it."""
        digest = hash_of(data)
        if digest not in self.pictures:
            media_type_of(data, name)
            self.pictures[digest] = data
        return f"picture:{digest}"

    def _json_stimulus(self, names: Sequence[str]) -> Stimulus:
        if len(names) > 1:
            raise InputError("a stimulus that is JSON must have its screen to itself")
        document = self.folder.json(names[0], MAX_JSON_BYTES)
        if not (isinstance(document, dict) and isinstance(document.get("kind"), str)):
            raise InputError(f"{names[0]} must be a JSON object with a kind")
        stimulus = catalog.read_stimulus(document)
        if stimulus.media():
            raise InputError(f"{names[0]} needs files from another site. Name the folder's own instead")
        return stimulus


def title_for(stimulus: Stimulus | None, *, asks: bool) -> str:
    """Return a heading that says only what to do, since a trial's name could give its answer away."""
    verb = "Read"
    if stimulus:
        verbs = (reader.verb(stimulus) for reader in stimulus_readers())
        verb = next(filter(None, verbs), "Watch")
    return f"{verb} and answer" if asks else verb
