"""The mini-map's background: the floor, room names, victims, rubble and markers at one moment."""

import math
from bisect import bisect_right
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from models_engine.media.video.text_images import lettering
from models_engine.usar.building import (
    DOOR,
    FLOOR,
    LOW,
    OUTSIDE,
    REGION_NAMES,
    WALL,
    Cell,
    Regions,
    regions_of,
)
from models_engine.usar.minimap.symbols import INK, stamp
from models_engine.usar.mission import Event, Mission, Sighting, Thing, Track

COLOURS = {OUTSIDE: "#c9ced8", FLOOR: "#ffffff", WALL: "#566074", DOOR: "#f3dfb4", LOW: "#d3d8e1"}
HALLWAY = "#e8f0f6"
MARGIN_BLOCKS = 2


class Window(NamedTuple):
    """A part of the world on a part of the screen."""

    west: float
    north: float
    block_px: float
    size: tuple[int, int]

    def to_screen(self, x: float, z: float) -> tuple[float, float]:
        return (x - self.west) * self.block_px, (z - self.north) * self.block_px


class Floor:
    """The floor plan as a picture with one pixel to a block, of which any part can be enlarged."""

    _low: np.ndarray
    _high: np.ndarray
    """The corners of the part that is worth showing."""

    def __init__(self, evidence: Mission) -> None:
        building = evidence.building
        self.regions = regions_of(building)
        self.names: list[tuple[str, float, float, int]] = []
        """Each room's name, the x and z of the middle of its top edge, and its width."""
        if building is None:
            self._origin, self._plan, self._beyond = (0, 0), Image.new("RGB", (0, 0)), COLOURS[FLOOR]
            cells = np.array(
                [place for track in evidence.tracks.values() for place in zip(track.x, track.z, strict=True)]
            )
            cells = cells if len(cells) else np.zeros((1, 2))
            self._low, self._high = cells.min(axis=0) - 10, cells.max(axis=0) + 10
            return
        grid, (west, north) = building.grid(), building.origin
        pixels = np.zeros((*grid.shape, 3), dtype=np.uint8)
        for kind, colour in COLOURS.items():
            pixels[grid == kind] = ImageColor.getrgb(colour)
        for room in building.rooms:
            for x0, z0, x1, z1 in room.boxes if room.hallway else ():
                part = np.s_[max(z0 - north, 0) : max(z1 - north, 0), max(x0 - west, 0) : max(x1 - west, 0)]
                pixels[part][grid[part] == FLOOR] = ImageColor.getrgb(HALLWAY)
            if room.boxes and not room.hallway:
                x0, z0, x1, _ = max(room.boxes, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]))
                self.names.append((room.name[:60], (x0 + x1) / 2, z0, x1 - x0))
        self._origin, self._plan, self._beyond = building.origin, Image.fromarray(pixels), COLOURS[OUTSIDE]
        low, high = np.array(building.origin), np.add(building.origin, self._plan.size)
        if self.regions:
            # Room for the corridors round the rooms, and none for a staging room far away.
            low = np.maximum(low, self.regions.corner - 4 * MARGIN_BLOCKS)
            high = np.minimum(high, self.regions.corner + self.regions.extent + 4 * MARGIN_BLOCKS)
        self._low, self._high = low - MARGIN_BLOCKS / 2, high + MARGIN_BLOCKS / 2

    def whole(self, size: tuple[int, int]) -> Window:
        block_px = min(np.divide(size, np.subtract(self._high, self._low)))
        return centred(*(np.add(self._low, self._high) / 2), block_px=float(block_px), size=size)

    def picture(self, window: Window) -> Image.Image:
        left, top = window.west - self._origin[0], window.north - self._origin[1]
        across, down = (side / window.block_px for side in window.size)
        part = Image.new("RGB", (math.ceil(across) + 2, math.ceil(down) + 2), self._beyond)
        if -part.width < left < self._plan.width and -part.height < top < self._plan.height:
            part.paste(self._plan, (-math.floor(left), -math.floor(top)))
        box = left % 1, top % 1, left % 1 + across, top % 1 + down
        return part.resize(window.size, Image.Resampling.NEAREST, box)


def centred(x: float, z: float, *, block_px: float, size: tuple[int, int]) -> Window:
    """Return a window centred on (x, z), moved to whole pixels so that walls and symbols move together."""
    west, north = (
        round(middle * block_px - side / 2) / block_px for middle, side in zip((x, z), size, strict=True)
    )
    return Window(west, north, block_px, size)


# A teammate whose last position is older than this has gone out of sight. It is two frames of the slowest log.
FRESH_S = 0.6
TRAIL_S = 8.0


class Item(NamedTuple):
    thing: Thing
    marker: str = ""
    owner: str = ""


class Pose(NamedTuple):
    x: float
    z: float
    yaw: float


class Scene:
    """What is where at one moment of a mission.

    The team's view has everything. A rescuer's view has each thing from when they first saw it, as they last
    saw it.
    """

    def __init__(self, evidence: Mission, view: str) -> None:
        self._evidence, self._view = evidence, view
        changes: list[tuple[float, Event | Sighting]] = [(event.time_s, event) for event in evidence.events]
        self._at_start: dict[Cell, Item] = {}
        if not view:
            self._at_start |= {cell: Item("rubble") for cell in evidence.rubble}
            self._at_start |= {cell: Item(kind) for kind, cell in evidence.victims}
        # A log with no list of victims still shows those that were found.
        if view or not evidence.victims:
            changes += [(seen.start_s, seen) for seen in evidence.sightings]
        self._changes = sorted(changes, key=lambda change: change[0])
        self.revision = 0
        """Counts the changes to `items`, so that they need not be drawn for every frame."""
        self._rewind()

    def _rewind(self) -> None:
        self.items, self.roles = dict(self._at_start), dict[str, str]()
        self._applied, self.revision = 0, self.revision + 1

    def go_to(self, time_s: float) -> None:
        if self._applied and time_s < self._changes[self._applied - 1][0]:
            self._rewind()
        while self._applied < len(self._changes) and self._changes[self._applied][0] <= time_s:
            change = self._changes[self._applied][1]
            before = change.cell and self.items.get(change.cell)
            self._apply(change)
            if before != (change.cell and self.items.get(change.cell)):
                self.revision += 1
            self._applied += 1

    def _apply(self, change: Event | Sighting) -> None:
        if isinstance(change, Event) and change.kind == "role":
            self.roles[change.callsign] = "" if change.value == "none" else change.value
        elif change.cell is None:
            return
        elif isinstance(change, Sighting):
            self.items[change.cell] = Item(change.thing, change.marker, change.owner)
        elif change.kind == "place_marker":
            self.items[change.cell] = Item("marker", change.value, change.callsign)
        elif change.kind == "rescue":
            self.items[change.cell] = Item("rescued")
        elif change.kind == "put_down":
            self.items[change.cell] = Item("critical" if change.value == "critical" else "regular")
        elif change.kind != "clear_rubble" or self.items.get(change.cell) == Item("rubble"):
            self.items.pop(change.cell, None)

    def score(self, time_s: float) -> int | None:
        scores = self._evidence.scores
        last = bisect_right(scores, time_s, key=attrgetter("time_s"))
        return scores[last - 1].points if last else None

    def pose(self, callsign: str, time_s: float) -> Pose | None:
        track = self._evidence.tracks.get(callsign, Track())
        last = bisect_right(track.time_s, time_s) - 1
        if last < 0 or (self._view not in ("", callsign) and time_s - track.time_s[last] > FRESH_S):
            return None
        x, z = track.x[last], track.z[last]
        gap_s = track.time_s[last + 1] - track.time_s[last] if last + 1 < len(track.time_s) else 0
        if 0 < gap_s <= FRESH_S:
            share = (time_s - track.time_s[last]) / gap_s
            x, z = x + share * (track.x[last + 1] - x), z + share * (track.z[last + 1] - z)
        return Pose(x, z, track.yaw[last])

    def trail(self, callsign: str, time_s: float) -> list[tuple[float, float]]:
        """Return a rescuer's recent positions. A glimpsed teammate has none: a line would show their way."""
        if self._view not in ("", callsign):
            return []
        track = self._evidence.tracks.get(callsign, Track())
        recent = slice(bisect_right(track.time_s, time_s - TRAIL_S), bisect_right(track.time_s, time_s))
        return list(zip(track.x[recent], track.z[recent], strict=True))


Spot = tuple[float, float]
"""A point (x, z), in blocks."""
REGION_LINE = "#e08a00"
# In marker widths and heights: where a marker may stand if its own place is taken.
NUDGES = (
    (0, 0),
    (0, 0.5),
    (0, -0.5),
    (0.5, 0),
    (-0.5, 0),
    (0, 1),
    (0, -1),
    (1, 0),
    (-1, 0),
    (1, 1),
    (-1, -1),
)


def spread_markers(items: dict[Cell, Item], width: float, height: float) -> dict[Cell, Spot]:
    """Return where to draw each marker. One that would cover an older marker's number is moved aside."""
    spots: dict[Cell, Spot] = {}
    for (x, z), item in items.items():
        if item.thing == "marker":
            near = [spot for spot in spots.values() if abs(spot[0] - x) + abs(spot[1] - z) < 4 * width]
            tries = [(x + 0.5 + across * width, z + 0.5 + down * height) for across, down in NUDGES]
            free = (
                (own_x, own_z)
                for own_x, own_z in tries
                if all(abs(own_x - ox) > 0.9 * width or abs(own_z - oz) > 0.9 * height for ox, oz in near)
            )
            spots[x, z] = next(free, tries[0])
    return spots


def draw_things(
    picture: Image.Image,
    window: Window,
    items: dict[Cell, Item],
    markers: dict[Cell, Spot],
    symbol_of: Callable[[Item], Image.Image],
) -> None:
    """Draw the rubble, then the victims over it, then the markers over both."""
    east = window.west + picture.width / window.block_px
    south = window.north + picture.height / window.block_px
    near = [(x, z) for x, z in items if window.west - 6 < x < east + 6 and window.north - 6 < z < south + 6]
    for x, z in sorted(near, key=lambda cell: (items[cell].thing != "rubble", cell in markers)):
        stamp(picture, symbol_of(items[x, z]), *window.to_screen(*markers.get((x, z), (x + 0.5, z + 0.5))))


def draw_names(picture: Image.Image, window: Window, floor: Floor, size_px: int) -> None:
    """Draw the names of the rooms that are wide enough to hold them."""
    for name, x, z, blocks in floor.names:
        words = lettering(name, size_px, "#667085")
        if words.width <= (blocks + 1) * window.block_px:
            stamp(picture, words, *window.to_screen(x, z + 0.7))


def draw_regions(picture: Image.Image, window: Window, regions: Regions, size_px: int) -> None:
    left, top = window.to_screen(*regions.corner)
    right, bottom = window.to_screen(*(regions.corner + regions.extent))
    pen, step, reach = ImageDraw.Draw(picture), max(4, size_px), 2 * size_px
    for x in (left + (right - left) * third / 3 for third in (1, 2)):
        for y in range(int(top) - reach, int(bottom) + reach, step):
            pen.line((x, y, x, y + step / 2), REGION_LINE, 2)
    for x in range(int(left) - reach, int(right) + reach, step):
        pen.line((x, (top + bottom) / 2, x + step / 2, (top + bottom) / 2), REGION_LINE, 2)
    for place, name in enumerate(REGION_NAMES):
        middle = min(bottom + reach, picture.height - size_px) if place % 2 else max(top - reach, size_px)
        words = lettering(f" {name} ", size_px, INK, "#ffe9c2")
        stamp(picture, words, left + (right - left) * (place // 2 + 0.5) / 3, middle)
