"""A walk as ToMnet gets it: at each moment, how each of the four places lies from the agent.

The first paper's agents want one colour or another, so the net treats all places alike, and knows no colour by name.
"""

from typing import NamedTuple

import numpy as np

from models_engine.gridworld.episode import GridWalk
from models_engine.gridworld.swap_episode import SwapEpisode
from models_engine.gridworld.world import ACTIONS, COLOURS, chebyshev

PLACES = len(COLOURS)
FEATURES = 19
CELLS_PER_UNIT = 5


class Seen(NamedTuple):
    """Each array has an entry for the start, and one after each action."""

    features: np.ndarray
    """[moment, place, FEATURES]"""
    colour_now: np.ndarray
    """[moment, place]. At the start, a place holds the colour of its own number."""


def seen(walk: GridWalk) -> Seen:
    world, path = walk.world, walk.path
    swap = walk if isinstance(walk, SwapEpisode) else None
    swapped_at = swap.star_step if swap and swap.star_step is not None else len(path)
    colour_now = np.tile(np.arange(PLACES), (len(path), 1))
    if swap:
        colour_now[swapped_at:] = [swap.objects_now.index(cell) for cell in world.objects]
    ways, rows = [world.steps_from(cell) for cell in world.objects], []
    for moment, cell in enumerate(path):
        following = [world.step(cell, action) for action in ACTIONS]
        last = [moment > 0 and walk.actions[moment - 1] == action for action in ACTIONS]
        steps = [way[cell] for way in ways]
        for place, (at, way) in enumerate(zip(world.objects, ways, strict=True)):
            lengths = (at[0] - cell[0], at[1] - cell[1], steps[place], steps[place] - min(steps), moment / 2)
            rows.append(
                [
                    *(length / CELLS_PER_UNIT for length in lengths),
                    *(
                        way[after] - way[cell]
                        if after == at or (after in way and after not in world.objects)
                        else 1
                        for after in following
                    ),
                    *last,
                    way[cell] - way[path[max(moment - 1, 0)]],
                    cell == at,
                    not swap or chebyshev(cell, at) <= swap.view_radius,
                    colour_now[moment, place] != place,
                    bool(swap) and moment < swapped_at,
                    moment == swapped_at,
                ]
            )
    return Seen(np.array(rows, np.float32).reshape(len(path), PLACES, FEATURES), colour_now)
