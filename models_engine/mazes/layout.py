"""The rules of a maze: what an agent can do and see. Cells are (row, column) from the top left."""

from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, get_args

import numpy as np
from pydantic import StringConstraints

from models_engine.gridworld.world import Cell
from models_engine.questions import Value

Action = Literal[
    "up", "right", "down", "left",
    "take", "take-up", "take-right", "take-down", "take-left",
    "unlock-up", "unlock-right", "unlock-down", "unlock-left",
    "wait", "finish",
]  # fmt: skip
ACTIONS: tuple[Action, ...] = get_args(Action)
WAIT, FINISH = ACTIONS.index("wait"), ACTIONS.index("finish")
HEADINGS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
WALL, FLOOR = "#", "."

KeyRule = Literal["once", "reuse", "two", "other"]
KEY_RULES: dict[KeyRule, str] = {
    "once": "A door takes one key of its colour.",
    "reuse": "A key opens every door of its colour, and is not used up.",
    "two": "A door takes two keys of its colour.",
    "other": "A door takes one key of any other colour.",
}


class Coloured(Value):
    """A key or a door."""

    at: Cell
    colour: Annotated[
        str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=30)
    ]


class State(NamedTuple):
    cell: Cell
    used: int = 0
    """A bit for each key that has been taken, and then one for each door that has been opened.

    Under the rule `other`, the open doors do not tell which keys they took. A bit for each spent key follows.
    """


class Layout(NamedTuple):
    floor: tuple[str, ...]
    start: Cell
    keys: tuple[Coloured, ...] = ()
    doors: tuple[Coloured, ...] = ()
    reach: int = 0
    key_rule: KeyRule = "once"

    def is_floor(self, cell: Cell) -> bool:
        row, column = cell
        return (
            0 <= row < len(self.floor)
            and 0 <= column < len(self.floor[0])
            and self.floor[row][column] != WALL
        )

    def number(self, cell: Cell) -> int:
        """Return the cell's number, counting along the rows from the top left."""
        return cell[0] * len(self.floor[0]) + cell[1]

    def without_doors(self) -> "Layout":
        return Layout(self.floor, self.start)

    @property
    def keys_needed(self) -> int:
        """The number of fitting keys that the agent must hold to open a door."""
        return 2 if self.key_rule == "two" else 1

    @property
    def keys_spent(self) -> int:
        """The number of keys that opening a door uses up."""
        return 0 if self.key_rule == "reuse" else self.keys_needed

    @property
    def first_spent_bit(self) -> int:
        return len(self.keys) + len(self.doors)

    def fits(self, key: Coloured, door: Coloured) -> bool:
        return key.colour != door.colour if self.key_rule == "other" else key.colour == door.colour

    def held(self, used: int) -> list[str]:
        """Return the colours of the keys in hand."""
        return [key.colour for key in self._in_hand(used)]

    def _in_hand(self, used: int) -> list[Coloured]:
        keys = [key for bit, key in enumerate(self.keys) if used >> bit & 1]
        if self.key_rule == "other":
            spent = [key for bit, key in enumerate(self.keys, self.first_spent_bit) if used >> bit & 1]
            return [key for key in keys if key not in spent]
        for bit, door in enumerate(self.doors, len(self.keys)):
            if used >> bit & 1:
                spent = [key for key in keys if self.fits(key, door)][: self.keys_spent]
                keys = [key for key in keys if key not in spent]
        return keys

    def after(self, state: State, action: Action) -> State:
        """Return the state after the action, or raise ValueError with the reason why it cannot be taken."""
        if action in ("wait", "finish"):
            return state
        target = target_of(state.cell, action)
        left = {bit: part for bit, part in enumerate(self.keys + self.doors) if not state.used >> bit & 1}
        bit = next((bit for bit, part in left.items() if part.at == target), None)
        is_door = bit is not None and bit >= len(self.keys)
        if action in HEADINGS:
            if is_door or not self.is_floor(target):
                raise ValueError("a locked door is in the way" if is_door else "a wall is in the way")
            return State(target, state.used)
        if action.startswith("take"):
            if target != state.cell and not self.reach:
                raise ValueError("with a reach of 0 the agent must stand on a key to take it")
            if bit is None or is_door:
                raise ValueError("no key is there")
            return State(state.cell, state.used | 1 << bit)
        if bit is None or not is_door:
            raise ValueError("no locked door is there")
        return State(state.cell, self._after_unlocking(state.used, left[bit]) | 1 << bit)

    def _after_unlocking(self, used: int, door: Coloured) -> int:
        """Return `used` with any key that the door takes marked as spent. Raise ValueError if keys are lacking."""
        fitting = [key for key in self._in_hand(used) if self.fits(key, door)]
        if len(fitting) < self.keys_needed:
            lacking = {
                "two": f"fewer than two {door.colour} keys",
                "other": f"no key of another colour than {door.colour}",
            }.get(self.key_rule, f"no {door.colour} key")
            raise ValueError(f"the agent holds {lacking}")
        if self.key_rule == "other":
            return used | 1 << (self.first_spent_bit + self.keys.index(fitting[0]))
        return used


def target_of(cell: Cell, action: str) -> Cell:
    """Return the cell that the action enters or touches."""
    down, across = HEADINGS.get(action.rpartition("-")[2], (0, 0))
    return cell[0] + down, cell[1] + across


@lru_cache(maxsize=4096)
def visible_from(floor: tuple[str, ...], cell: Cell) -> np.ndarray:
    """Return which cells can be seen from this one, as [row, column]: no wall lies between their centres.

    A line may graze the corners of walls on one side of it, but cannot squeeze between walls on both.
    """
    is_wall = np.array([[mark == WALL for mark in row] for row in floor])
    # Walls and cells, relative to the viewer. The arrays below are [cell, wall].
    wall_row, wall_column = (np.argwhere(is_wall) - cell).T
    row, column = (np.argwhere(np.ones_like(is_wall)) - cell).T[:, :, None]
    is_between = (wall_row * (wall_row - row) <= 0) & (wall_column * (wall_column - column) <= 0)
    # A wall's distance from the line, and half its width across the line, in the same whole units.
    aside = 2 * (row * wall_column - column * wall_row)
    half = abs(row) + abs(column)
    touched_on_left = (is_between & (-half < aside) & (aside <= half)).any(axis=1)
    touched_on_right = (is_between & (-half <= aside) & (aside < half)).any(axis=1)
    is_hidden = (touched_on_left & touched_on_right).reshape(is_wall.shape)
    return ~is_hidden & ~is_wall
