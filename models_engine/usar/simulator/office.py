"""A generated office building: three corridors lined with rooms, joined at both ends and in the middle."""

from itertools import pairwise
from random import Random

import numpy as np

from models_engine.usar.building import DOOR, FLOOR, LOW, WALL, Box, Building, Room

WIDTH, CORRIDOR, DEPTH = 110, 3, 7
CROSSINGS = (1, 53, WIDTH - 1 - CORRIDOR)
BAND = 2 * DEPTH + CORRIDOR + 3
"""Two rows of rooms, their corridor and three walls."""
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
