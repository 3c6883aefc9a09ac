"""The arrays that ToMnet reads and learns from: at each moment, where each object lies from the agent.

The gridworld's agents want one colour or another, so the net treats all four objects alike, and knows no
colour by name.
"""

from typing import NamedTuple, Self

import numpy as np

from models_engine.gridworld.episode import GridWalk
from models_engine.gridworld.swap_episode import SwapEpisode
from models_engine.gridworld.world import ACTIONS, COLOURS, SIZE, chebyshev

PLACES = len(COLOURS)
FEATURES = 19
CELLS_PER_UNIT = 5
UNKNOWN = -1
SUCCESSOR_DISCOUNT = 0.9
LONGEST = 20
"""How many moments of a walk are learnt from. An agent that is still walking then goes round in circles."""


class Seen(NamedTuple):
    """A walk as the network's input. Each array has an entry for the start, and one after each action."""

    features: np.ndarray
    """[moment, place, FEATURES]"""
    colour_now: np.ndarray
    """[moment, place]: the colour of the object there. At the start, place i holds colour i."""


def seen(walk: GridWalk) -> Seen:
    """Return the network's input for a walk."""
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
            # What each action would add to the distance. One that runs into another object counts as 1.
            changes = [
                way[after] - way[cell] if after == at or (after in way and after not in world.objects) else 1
                for after in following
            ]
            last_change = way[cell] - way[path[max(moment - 1, 0)]]
            in_view = not swap or chebyshev(cell, at) <= swap.view_radius
            has_changed = colour_now[moment, place] != place
            before_star = bool(swap) and moment < swapped_at
            flags = (cell == at, in_view, has_changed, before_star, moment == swapped_at)
            scaled = [length / CELLS_PER_UNIT for length in lengths]
            rows.append([*scaled, *changes, *last, last_change, *flags])
    return Seen(np.array(rows, np.float32).reshape(len(path), PLACES, FEATURES), colour_now)


class Example(NamedTuple):
    """A walk to train on: the network's inputs, and the targets of its predictions."""

    walk: GridWalk
    seen: Seen
    """The input at the moments that have an action after them."""
    as_past: Seen
    """The input when it serves as one of the agent's past walks."""
    actions: np.ndarray
    places: np.ndarray
    """[moment]: the object where the walk ends, or UNKNOWN."""
    path: np.ndarray

    @classmethod
    def of(cls, walk: GridWalk) -> Self:
        whole, moments = seen(walk), min(len(walk.actions), LONGEST)
        actions = np.array([ACTIONS.index(action) for action in walk.actions[:moments]])
        places = np.full(moments, UNKNOWN if walk.place_reached is None else walk.place_reached)
        return cls(
            walk, _first(whole, moments), _first(whole, LONGEST + 1), actions, places, np.array(walk.path)
        )

    @property
    def objects(self) -> np.ndarray:
        return np.array(self.walk.world.objects)

    def occupancy(self, moment: int) -> np.ndarray:
        """Return each cell's discounted share of the walk after this moment."""
        rest = self.path[moment + 1 :]
        weights = SUCCESSOR_DISCOUNT ** np.arange(len(rest))
        return np.bincount(rest @ (SIZE, 1), weights / weights.sum(), SIZE**2).astype(np.float32)

    def glimpsed(self) -> Self:
        """Return a copy that shows only its first move when it serves as a past walk."""
        return self._replace(as_past=_first(self.as_past, 2))


def _first(whole: Seen, moments: int) -> Seen:
    return Seen(*(part[:moments] for part in whole))
