"""The floor plan as a picture with one pixel to a block, and any part of it enlarged."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from models_engine.usar.building import DOOR, FLOOR, LOW, OUTSIDE, WALL
from models_engine.usar.mission import Mission
from models_engine.usar.regions import regions_of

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
    _low: np.ndarray
    _high: np.ndarray
    """The corners of the part that is worth showing."""

    def __init__(self, evidence: Mission) -> None:
        building = evidence.building
        self.regions = regions_of(building)
        self.names: list[tuple[str, float, float, int]] = []
        """Each room's, with the middle of its top edge and its width."""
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
    """On whole pixels, so that walls and symbols move together."""
    west, north = (
        round(middle * block_px - side / 2) / block_px for middle, side in zip((x, z), size, strict=True)
    )
    return Window(west, north, block_px, size)
