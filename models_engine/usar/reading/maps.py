"""ASIST's maps: the semantic map (rooms), the block map (walls), and tables of victims and rubble."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import from_json
from scipy import ndimage

from models_engine.errors import InputError
from models_engine.tables import fault, numbers
from models_engine.tables.text import decode_text
from models_engine.tables.upload import Upload
from models_engine.usar.building import DOOR, FLOOR, LOW, MAX_SIDE, OUTSIDE, WALL, Box, Building, Cell, Room
from models_engine.usar.mission import Victim, VictimKind

MAX_MAP_BYTES = 50_000_000
MAX_BOXES = 20_000
MAX_COORDINATE = 1e9
VICTIM_BLOCKS: dict[str, VictimKind] = {
    "block_victim_1": "regular",
    "block_victim_regular": "regular",
    "block_victim_proximity": "critical",
    "block_victim_2": "critical",
}
PLAN_KEY = "onlooker_building"
"""The key under which a simulated log keeps the walls and furniture that a semantic map cannot express."""
# A block is of one of these two classes if its name contains one of the words.
NO_OBSTACLE = (
    "sign",
    "banner",
    "lever",
    "button",
    "pressure_plate",
    "carpet",
    "torch",
    "web",
    "fire",
    "water",
)
SEE_THROUGH = ("glass", "fence", "barrier", "bars", "flower_pot", "brewing_stand", "slab")


def cell_at(x: Any, z: Any) -> Cell:
    x, z = float(x), float(z)
    if not abs(x) + abs(z) < MAX_COORDINATE:
        raise ValueError("a place is outside any world")
    return math.floor(x), math.floor(z)


@dataclass(frozen=True)
class SemanticMap:
    rooms: list[Room]
    openings: list[Box]
    doors: list[Box]

    @classmethod
    def of(cls, document: dict[str, Any]) -> "SemanticMap":
        places = {place["id"]: place for place in document["locations"]}
        parts = {part for place in places.values() for part in place.get("child_locations", ())}
        rooms = []
        for key, place in places.items():
            if key not in parts:
                children = [places[part] for part in place.get("child_locations", ()) if part in places]
                is_hallway = "hallway" in place.get("type", "")
                rooms.append(Room(str(place.get("name") or key), is_hallway, _boxes([place, *children])))
        links = document.get("connections", ())
        return cls(
            [room for room in rooms if room.boxes],
            list(_boxes(link for link in links if link["type"] == "opening")),
            list(_boxes(link for link in links if "door" in link["type"])),
        )


BlockMap = list[tuple[Cell, int, str]]
"""Each block's cell, height and name."""


def _boxes(places: Iterable[dict[str, Any]]) -> tuple[Box, ...]:
    boxes = []
    for place in places:
        if corners := place.get("bounds", {}).get("coordinates"):
            xs, zs = zip(*(cell_at(corner["x"], corner["z"]) for corner in corners), strict=True)
            boxes.append((min(xs), min(zs), max(*xs, min(xs) + 1), max(*zs, min(zs) + 1)))
    return tuple(boxes)


def read_map(file: Upload) -> SemanticMap | BlockMap:
    if file.size > MAX_MAP_BYTES:
        raise InputError(f"{file.name} is too large for a map: the limit is {MAX_MAP_BYTES:,} bytes.")
    text = decode_text(file.read(), file.name)
    try:
        document = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"{file.name} is not a mission log, and as a map it is damaged: {error}.") from error
    try:
        if "locations" in document:
            return SemanticMap.of(document)
        return [(cell_at(x, z), int(y), str(name)) for (x, y, z), name, *_ in document["data"]]
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise InputError(
            f"{file.name} is not a mission log, with one JSON message a line, nor an ASIST semantic or block map."
        ) from error


def logged_building(document: dict[str, Any]) -> Building:
    return Building.read(document[PLAN_KEY]) if PLAN_KEY in document else build(SemanticMap.of(document), [])


def build(semantic: SemanticMap, blocks: BlockMap) -> Building:
    """Return the floor plan that the two maps give. With no blocks, whatever borders a room is wall."""
    floors = [*(box for room in semantic.rooms for box in room.boxes), *semantic.openings]
    boxes = [*floors, *semantic.doors, *((x, z, x + 1, z + 1) for (x, z), _, _ in blocks)]
    if not boxes:
        raise InputError("The map has no room and no block.")
    west, north = (min(box[axis] for box in boxes) - 1 for axis in (0, 1))
    east, south = (max(box[axis] for box in boxes) + 1 for axis in (2, 3))
    if max(east - west, south - north) > MAX_SIDE or len(floors) + len(semantic.doors) > MAX_BOXES:
        raise InputError(
            f"The map is too large: the limit is {MAX_SIDE:,} blocks a side and {MAX_BOXES:,} areas."
        )
    grid = np.full((south - north, east - west), OUTSIDE)
    for kind, areas in ((FLOOR, floors), (DOOR, semantic.doors)):
        for x0, z0, x1, z1 in areas:
            grid[z0 - north : z1 - north, x0 - west : x1 - west] = kind
    if blocks:
        grid = _from_blocks(grid, [((x - west, z - north), y, name) for (x, z), y, name in blocks])
    grid[(grid == OUTSIDE) & ndimage.binary_dilation(np.isin(grid, (FLOOR, DOOR)), np.ones((3, 3)))] = WALL
    return Building(origin=(west, north), rows=tuple(map("".join, grid)), rooms=tuple(semantic.rooms))


def _from_blocks(rooms: np.ndarray, blocks: BlockMap) -> np.ndarray:
    grid = np.full(rooms.shape, OUTSIDE)
    feet = min(y for _, y, _ in blocks)
    for (x, z), y, name in sorted(blocks, key=lambda block: block[1]):
        if y > feet + 1 or any(word in name for word in NO_OBSTACLE):
            continue
        hides = y > feet and not any(word in name for word in SEE_THROUGH)
        grid[z, x] = DOOR if name.endswith("_door") else WALL if hides else LOW
    free = grid == OUTSIDE
    regions, _ = ndimage.label(free)
    # What the walls do not close in is outdoors, unless the semantic map calls it a room.
    grid[free & ((regions != regions[0, 0]) | (rooms != OUTSIDE))] = FLOOR
    return grid


def read_contents(frame: pd.DataFrame) -> tuple[list[Victim], list[Cell]]:
    """Return the victims and the rubble in an ASIST MapBlocks table, or in one with kind, x and z."""
    if "locationxyz" in frame:
        parts = frame["locationxyz"].str.split()
        frame = frame.assign(x=parts.str[0].fillna(""), z=parts.str[2].fillna(""), kind=frame["blocktype"])
    xs, zs = numbers(frame, "x"), numbers(frame, "z")
    bad = ~(np.abs(xs) + np.abs(zs) < MAX_COORDINATE) | (xs % 1 + zs % 1 > 0)
    if bad.any():
        raise fault(frame, bad.argmax(), "the place must be a block's x and z, as whole numbers.")
    kinds: dict[str, VictimKind] = {**VICTIM_BLOCKS, "regular": "regular", "critical": "critical"}
    names: Sequence[str] = frame["kind"].str.casefold().tolist()
    for position, name in enumerate(names):
        if "locationxyz" not in frame and name not in (*kinds, "rubble"):
            raise fault(frame, position, f"kind must be regular, critical or rubble, not {name!r}.")
    placed = [(name, cell_at(x, z)) for name, x, z in zip(names, xs, zs, strict=True)]
    return (
        [Victim(kinds[name], cell) for name, cell in placed if name in kinds],
        [cell for name, cell in placed if name in ("gravel", "rubble")],
    )
