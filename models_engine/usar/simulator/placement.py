"""Victims and rubble, for a building that comes without them."""

from random import Random

from models_engine.errors import InputError
from models_engine.usar.building import DOOR, Cell
from models_engine.usar.mission import Victim
from models_engine.usar.simulator.site import STEPS, Site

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
    """Rings round some victims, and falls that narrow or close the way."""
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
