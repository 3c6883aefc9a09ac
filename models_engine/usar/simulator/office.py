"""Generates an office building, and victims and rubble for any building that comes without them."""

from itertools import pairwise
from random import Random

import numpy as np

from models_engine.errors import InputError
from models_engine.usar.building import DOOR, FLOOR, LOW, WALL, Box, Building, Cell, Room
from models_engine.usar.mission import Victim
from models_engine.usar.simulator.world import STEPS, Site

WIDTH, CORRIDOR, DEPTH = 110, 3, 7
CROSSINGS = (1, 53, WIDTH - 1 - CORRIDOR)
BAND = 2 * DEPTH + CORRIDOR + 3
"""The depth of one band of the office: two rows of rooms, their corridor and three walls."""
BANDS = ("North", "Middle", "South")
NAMES = (
    "Library",
    "Kitchen",
    "Archive",
    "Mail Room",
    "Print Shop",
    "Lounge",
    "Workshop",
    "Board Room",
    "Studio",
)


def office(rng: Random) -> Building:
    """Return a random office: three corridors lined with rooms, joined at both ends and in the middle."""
    height = len(BANDS) * BAND + 1
    grid = np.full((height, WIDTH), WALL)
    rooms = [
        Room(f"{side} Passage", True, ((x, 1, x + CORRIDOR, height - 1),))
        for side, x in zip(("West", "Centre", "East"), CROSSINGS, strict=True)
    ]
    wings = [(west + CORRIDOR, east) for west, east in pairwise(CROSSINGS)]
    fittings: list[tuple[int, int, str]] = []
    for band, name in enumerate(BANDS):
        top = band * BAND + 1
        corridor = top + DEPTH + 1
        rooms.append(
            Room(f"{name} Corridor", True, tuple((x0, corridor, x1, corridor + CORRIDOR) for x0, x1 in wings))
        )
        rows = ((top, corridor - 1), (corridor + CORRIDOR + 1, corridor + CORRIDOR))
        boxes = [
            (box, door_z) for z, door_z in rows for wing in wings for box in _row_of_rooms(*wing, z, rng)
        ]
        for number, (box, door_z) in enumerate(boxes, start=100 * (band + 1) + 1):
            rooms.append(Room(f"Room {number}", False, (box,)))
            x0, z0, x1, z1 = box
            fittings.append((rng.randrange(x0 + 1, x1 - 1), door_z, DOOR))
            desk_x, desk_z = rng.randrange(x0 + 1, x1 - 2), rng.randrange(z0 + 2, z1 - 2)
            fittings += [(desk_x, desk_z, LOW), (desk_x + 1, desk_z, LOW)]
    offices = [place for place, room in enumerate(rooms) if not room.hallway]
    for place, name in zip(rng.sample(offices, len(NAMES)), NAMES, strict=True):
        rooms[place] = rooms[place]._replace(name=name)
    for room in rooms:
        for x0, z0, x1, z1 in room.boxes:
            grid[z0:z1, x0:x1] = FLOOR
    for x, z, kind in fittings:
        grid[z, x] = kind
    return Building(origin=(0, 0), rows=tuple(map("".join, grid)), rooms=tuple(rooms))


def _row_of_rooms(west: int, east: int, z: int, rng: Random) -> list[Box]:
    count = rng.choice((4, 5))
    inner = [west + (east - 1 - west) * step // count + rng.randint(-1, 1) for step in range(1, count)]
    return [(left + 1, z, right, z + DEPTH) for left, right in pairwise([west, *inner, east - 1])]


REGULAR, CRITICAL = 50, 5
OCCUPIED_SHARE = 0.55
TRAPPED_SHARE = 0.2
FALLS = 12


def scatter_victims(site: Site, rng: Random) -> list[Victim]:
    occupied = rng.sample(site.places, max(1, round(OCCUPIED_SHARE * len(site.places))))
    doorsteps = {place.doorstep for place in site.places}
    free = [sorted(place.cells - doorsteps) for place in occupied]
    cells: list[Cell] = []
    for number in range(REGULAR + CRITICAL):
        # Each of these rooms gets one, and the rest fall where they may.
        roomy = [spots for spots in free if spots]
        if not roomy:
            raise InputError(f"The map's rooms are too small to hold {REGULAR + CRITICAL} victims.")
        spots = free[number] if number < len(free) and free[number] else rng.choice(roomy)
        cells.append(spots.pop(rng.randrange(len(spots))))
    rng.shuffle(cells)
    return [Victim("critical" if number < CRITICAL else "regular", cell) for number, cell in enumerate(cells)]


def scatter_rubble(site: Site, victims: list[Victim], rng: Random) -> list[Cell]:
    """Return cells of rubble: rings round some of the victims, and falls that narrow or close the way."""
    centres = [victim.cell for victim in victims if rng.random() < TRAPPED_SHARE]
    rubble = {(x + dx, z + dz) for x, z in centres for dx, dz in STEPS}
    for x, z in rng.sample(site.cells, min(FALLS, len(site.cells))):
        rubble |= {(x + dx, z + dz) for dx, dz in STEPS if rng.random() < 0.6}
    kept_free = {
        site.entrance,
        *(victim.cell for victim in victims),
        *(place.doorstep for place in site.places),
    }
    return sorted(
        cell for cell in rubble - kept_free if cell in site.nodes and site.building.at(*cell) != DOOR
    )
