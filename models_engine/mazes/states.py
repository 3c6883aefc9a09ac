"""Every state that an agent can reach, as arrays.

A stage is one value of `State.used`. Moves can be undone, so in a stage the agent can be anywhere in
the region that the open doors join to the start. Only the stages need a search.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from models_engine.errors import InputError
from models_engine.gridworld.world import Cell
from models_engine.mazes.layout import (
    ACTIONS,
    FINISH,
    FLOOR,
    HEADINGS,
    WAIT,
    WALL,
    Coloured,
    Layout,
    State,
    target_of,
)

MAX_STATES = 300_000
ILLEGAL = -1


class Stages(NamedTuple):
    used: np.ndarray
    """[stage]: its `State.used`. These rise, so taking a key or opening a door leads to a later stage."""
    regions: list[np.ndarray]
    """[stage]: the numbers of the cells that the agent can be in."""
    states: int


class StateGraph(NamedTuple):
    layout: Layout
    codes: np.ndarray
    """[state], rising: `State.used` times the number of cells, plus the cell's number."""
    cells: np.ndarray
    """[state]: the cell's number."""
    stage_starts: np.ndarray
    """The number of each stage's first state, and then the number of states."""
    successors: np.ndarray
    """[action, state]: the next state, or ILLEGAL. `finish` is left out."""

    def number(self, state: State) -> int:
        code = state.used * _cell_count(self.layout) + self.layout.number(state.cell)
        return int(self.codes.searchsorted(code))


@lru_cache(maxsize=4096)
def region(layout: Layout, opened: int = 0) -> np.ndarray:
    """Return the numbers of the cells that can be walked to. `opened` has a bit for each open door."""
    # A set of cells is one integer, with a bit for each cell, so that a shift moves them all a step at once.
    # Each row ends in an extra wall, so that no step wraps round to the next row.
    stride = len(layout.floor[0]) + 1

    def bit_of(cell: Cell) -> int:
        return 1 << (cell[0] * stride + cell[1])

    digits = WALL.join(layout.floor).replace(FLOOR, "1").replace(WALL, "0")
    free = int(digits[::-1], 2)
    for number, door in enumerate(layout.doors):
        if not opened & (1 << number):
            free &= ~bit_of(door.at)
    reached, wider = 0, bit_of(layout.start)
    while wider != reached:
        reached = wider
        wider = free & (reached | reached << 1 | reached >> 1 | reached << stride | reached >> stride)
    reached_digits = f"{reached:b}"[::-1].encode()
    positions = np.flatnonzero(np.frombuffer(reached_digits, "S1") == b"1")
    extra_walls = positions // stride
    return positions - extra_walls


def anchored(layout: Layout) -> Layout:
    """Return the layout with its start moved to the first cell of its region.

    The states are the same, so walks from different cells can share one cached search.
    """
    return layout._replace(start=divmod(int(region(layout)[0]), len(layout.floor[0])))


@lru_cache(maxsize=64)
def stages(layout: Layout) -> Stages:
    """Return every reachable stage, by breadth-first search. Raise InputError if there are too many states."""
    found, regions, states = [], [], 0
    cells_to_stand_in = [[layout.number(cell) for _, cell in ways] for ways in _ways_to_use(layout)]
    level = np.zeros(1, np.int64)
    while len(level):
        # A stage's region depends only on its open doors.
        open_doors = (level >> len(layout.keys)) & ((1 << len(layout.doors)) - 1)
        door_sets, door_set_of = np.unique(open_doors, return_inverse=True)
        set_regions = [region(layout, opened) for opened in door_sets.tolist()]
        region_sizes = np.array([len(cells) for cells in set_regions])
        states += int(region_sizes[door_set_of].sum())
        if states > MAX_STATES:
            raise InputError(
                f"Its keys and doors give the maze over {MAX_STATES:,} states, which is the limit. Use fewer"
            )
        found.append(level)
        regions += [set_regions[each] for each in door_set_of.tolist()]
        inside = np.zeros((len(set_regions), _cell_count(layout)), bool)
        for row, cells in zip(inside, set_regions, strict=True):
            row[cells] = True
        following = [np.empty(0, np.int64)]
        for bit, stands in enumerate(cells_to_stand_in):
            can_reach = inside[:, stands][door_set_of].any(axis=1)
            able = level[can_reach & _can_use(layout, level, bit)]
            following.append(_after_use(layout, able, bit))
        level = np.unique(np.concatenate(following))
    used = np.concatenate(found)
    order = used.argsort()
    return Stages(used[order], [regions[each] for each in order.tolist()], states)


@lru_cache(maxsize=8)
def state_graph(layout: Layout) -> StateGraph:
    used, regions, states = stages(layout)
    size, width, sizes = _cell_count(layout), len(layout.floor[0]), list(map(len, regions))
    cells = np.concatenate(regions)
    codes = np.repeat(used * size, sizes) + cells
    successors = np.full((FINISH, states), ILLEGAL, np.int32)
    successors[WAIT] = np.arange(states)

    def join(there: str, back: str, sources: np.ndarray, targets: np.ndarray) -> None:
        successors[ACTIONS.index(there), sources] = targets
        successors[ACTIONS.index(back), targets] = sources

    # Two states lie side by side if their codes differ by one, unless the second begins a row.
    begins_row = np.arange(size) % width == 0
    beside = np.flatnonzero((np.diff(codes) == 1) & ~begins_row[cells[1:]])
    join("right", "left", beside, beside + 1)
    below = codes.searchsorted(codes + width).clip(max=states - 1)
    above = np.flatnonzero((codes[below] == codes + width) & (cells < size - width))
    join("down", "up", above, below[above])
    for bit, ways in enumerate(_ways_to_use(layout)):
        able = used[_can_use(layout, used, bit)] * size
        for action, cell in ways:
            wanted = able + layout.number(cell)
            sources = codes.searchsorted(wanted).clip(max=states - 1)
            sources = sources[codes[sources] == wanted]
            after = _after_use(layout, codes[sources] // size, bit)
            successors[action, sources] = codes.searchsorted(after * size + layout.number(cell))
    return StateGraph(layout, codes, cells, np.cumsum([0, *sizes]), successors)


def _ways_to_use(layout: Layout) -> list[list[tuple[int, Cell]]]:
    """Return, for each key and then each door, the pairs (action, cell to stand in) that use it."""
    takes = ["take", *(f"take-{heading}" for heading in HEADINGS if layout.reach)]
    unlocks = [f"unlock-{heading}" for heading in HEADINGS]
    return [
        [
            (ACTIONS.index(action), cell)
            for action in (takes if bit < len(layout.keys) else unlocks)
            for cell in (target_of(part.at, way) for way in ("", *HEADINGS))
            if layout.is_floor(cell) and target_of(cell, action) == part.at
        ]
        for bit, part in enumerate(layout.keys + layout.doors)
    ]


def _can_use(layout: Layout, used: np.ndarray, bit: int) -> np.ndarray:
    """Return, for each stage, whether the key is still there, or the door is locked and its keys are in hand."""
    is_left = (used & (1 << bit)) == 0
    if bit < len(layout.keys):
        return is_left
    door = layout.doors[bit - len(layout.keys)]
    in_hand = np.bitwise_count(_fitting_keys(layout, used, door)).astype(np.int64)
    if layout.key_rule != "other":
        doors = enumerate(layout.doors, len(layout.keys))
        same_colour = sum(1 << number for number, other in doors if other.colour == door.colour)
        in_hand -= layout.keys_spent * np.bitwise_count(used & same_colour)
    return is_left & (in_hand >= layout.keys_needed)


def _after_use(layout: Layout, used: np.ndarray, bit: int) -> np.ndarray:
    """Return the stages that taking the key, or opening the door, leads to."""
    after = used | (1 << bit)
    if layout.key_rule != "other" or bit < len(layout.keys):
        return after
    fitting = _fitting_keys(layout, used, layout.doors[bit - len(layout.keys)])
    lowest_bit = fitting & -fitting
    return after | (lowest_bit << layout.first_spent_bit)


def _fitting_keys(layout: Layout, used: np.ndarray, door: Coloured) -> np.ndarray:
    """Return, for each stage, the bits of the keys that fit the door, are taken, and are not marked as spent."""
    fitting = sum(1 << number for number, key in enumerate(layout.keys) if layout.fits(key, door))
    return used & fitting & ~(used >> layout.first_spent_bit)


def _cell_count(layout: Layout) -> int:
    return len(layout.floor) * len(layout.floor[0])
