"""Telling users' files apart by what they hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from models_engine.errors import InputError
from models_engine.tables.upload import Upload
from models_engine.usar.building import Building, Cell
from models_engine.usar.mission import Utterance, Victim
from models_engine.usar.reading.asist.log_scan import GZIP_SIGNATURE
from models_engine.usar.reading.columns import find_column, read_frame
from models_engine.usar.reading.maps import BlockMap, SemanticMap, build, read_contents, read_map
from models_engine.usar.reading.transcripts import read_webvtt

OPENING_BYTES = 100_000
KNOWN_COLUMNS = (
    "time_s",
    "callsign",
    "event",
    "start_s",
    "end_s",
    "text",
    "legend",
    "trial",
    "locationxyz",
    "kind",
    "x",
    "z",
)


@dataclass
class SortedFiles:
    logs: list[Upload] = field(default_factory=list)
    events: list[pd.DataFrame] = field(default_factory=list)
    speech: list[pd.DataFrame] = field(default_factory=list)
    captions: dict[str, list[Utterance]] = field(default_factory=dict)
    beliefs: list[pd.DataFrame] = field(default_factory=list)
    semantic_maps: list[SemanticMap] = field(default_factory=list)
    block_maps: list[BlockMap] = field(default_factory=list)
    victims: list[list[Victim]] = field(default_factory=list)
    rubble: list[Cell] = field(default_factory=list)

    def building(self, logged: Building | None = None) -> Building | None:
        """Return the building in the map files, or else the log's own. A block map alone keeps the log's rooms."""
        if len(self.semantic_maps) > 1 or len(self.block_maps) > 1:
            raise InputError("Give at most one semantic map and one block map.")
        if not (self.semantic_maps or self.block_maps):
            return logged
        rooms = SemanticMap(list(logged.rooms) if logged else [], [], [])
        return build(next(iter(self.semantic_maps), rooms), next(iter(self.block_maps), []))

    def contents(self) -> dict[str, Any]:
        """Return the `victims` and `rubble` that the tables give. Of several lists of victims, the last counts."""
        found = {
            "victims": tuple(self.victims[-1]) if self.victims else (),
            "rubble": tuple(sorted(set(self.rubble))),
        }
        return {name: things for name, things in found.items() if things}


def sort_files(files: Sequence[Upload]) -> SortedFiles:
    found = SortedFiles()
    for file in files:
        opening = file.read(OPENING_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
        name = file.name.casefold()
        if not opening:
            raise InputError(f"{file.name} is empty.")
        if (
            opening.startswith(GZIP_SIGNATURE)
            or name.endswith((".metadata", ".jsonl"))
            or _has_messages(opening)
        ):
            found.logs.append(file)
        elif opening.startswith(b"WEBVTT") or name.endswith(".vtt"):
            found.captions[file.name] = read_webvtt(file)
        elif opening.startswith((b"{", b"[")) and not name.endswith((".csv", ".tsv")):
            plan = read_map(file)
            if isinstance(plan, SemanticMap):
                found.semantic_maps.append(plan)
            else:
                found.block_maps.append(plan)
        else:
            _sort_table(file, found)
    return found


def _has_messages(opening: bytes) -> bool:
    return any(line.startswith(b"{") and b'"msg"' in line for line in opening.split(b"\n"))


def _sort_table(file: Upload, found: SortedFiles) -> None:
    try:
        frame = read_frame(file, KNOWN_COLUMNS)
    except InputError as error:
        if file.name.casefold().endswith((".csv", ".tsv", ".xlsx")):
            raise
        raise InputError(
            f"{file.name} is not a mission log, and cannot be read as a table: {error}"
        ) from error
    if frame.empty and set(KNOWN_COLUMNS) & set(frame):
        raise InputError(f"{file.name} has a header and no rows.")
    if "event" in frame:
        found.events.append(frame)
    elif "legend" in frame:
        found.beliefs.append(frame)
    elif find_column(frame, "text"):
        found.speech.append(frame)
    elif {"locationxyz", "blocktype"} <= set(frame) or {"kind", "x", "z"} <= set(frame):
        victims, rubble = read_contents(frame)
        if victims:
            found.victims.append(victims)
        found.rubble += rubble
    else:
        raise InputError(
            f"{file.name} is not a mission log, a transcript or a map. As a table it would need a column named "
            f"event, text, legend or kind, and its columns are {', '.join(frame.columns)[:200]}."
        )
