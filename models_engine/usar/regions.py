"""The six regions of the rescuers' maps: 1 and 2 are west, 3 and 4 the middle, 5 and 6 east. Odd is north."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from models_engine.usar.building import DOOR, FLOOR, Building, Cell

REGION_NAMES = ("north-west", "south-west", "top middle", "bottom middle", "north-east", "south-east")
MAP_REGIONS = ("24", "34", "64")
"""The regions in which each of the three maps shows the victims."""


class Regions(NamedTuple):
    corner: np.ndarray
    extent: np.ndarray
    """Of the box round the rooms, as x and z."""

    def at(self, cell: Cell) -> int:
        column, row = np.clip((cell - self.corner) * (3, 2) // self.extent, 0, (2, 1))
        return int(2 * column + row + 1)


def connected_floor(building: Building) -> np.ndarray:
    """[cells, 2] x and z of the largest part that can be walked."""
    parts, count = ndimage.label(np.isin(building.grid(), (FLOOR, DOOR)))
    largest = 1 + np.bincount(parts.ravel())[1:].argmax() if count else -1
    return np.argwhere(parts == largest)[:, ::-1] + building.origin


def without_outliers(indoors: np.ndarray) -> np.ndarray:
    """Saturn's staging room lies far outside the building. It is not searched, and is in no region."""
    low, high = np.percentile(indoors, (25, 75), axis=0)
    return indoors[(np.abs(indoors - (low + high) / 2) <= 2 * (high - low) + 1).all(axis=1)]


def regions_round(cells: np.ndarray) -> Regions:
    return Regions(cells.min(axis=0), np.ptp(cells, axis=0) + 1)


def regions_of(building: Building | None) -> Regions | None:
    if building is None:
        return None
    floor = set(map(tuple, connected_floor(building).tolist()))
    indoors = [cell for room in building.rooms if not room.hallway for cell in room.cells() if cell in floor]
    return regions_round(without_outliers(np.array(indoors))) if indoors else None
