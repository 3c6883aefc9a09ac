"""An agent's walk through a maze, as a stimulus. A cut is a number of actions."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from models_engine.errors import InputError
from models_engine.gridworld.episode import cell_in_words
from models_engine.gridworld.walk import Walk
from models_engine.gridworld.world import Cell
from models_engine.mazes.layout import (
    ACTIONS,
    FLOOR,
    KEY_RULES,
    WALL,
    Action,
    Coloured,
    KeyRule,
    Layout,
    State,
    visible_from,
)
from models_engine.mazes.states import anchored, region, stages
from models_engine.questions import Value
from models_engine.questions.trial import Mark, PictureAccess, PromptParts, Sketch

MAX_SIDE = 40
MAX_HIDDEN = 3
MAX_KEYS_FOR_OTHER = 16
"""Under the rule `other` a key takes two bits of a state's code, which must fit in 63."""
NOTHING = "nothing"
SECONDS_PER_ACTION = 0.45

RATINGS = 7
"""The levels of a desire, and of a belief in one thing."""
MAX_WEIGHED = 20_000_000
"""States times combinations of desires and beliefs: the values that must be held at once."""

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40)]


def plain_name(name: str) -> tuple[str, ...]:
    """Return the words of a name, so that capitals, hyphens and underscores make no difference."""
    return tuple(name.casefold().replace("-", " ").replace("_", " ").split())


class Hidden(Value):
    """A place whose content the agent learns only by seeing it."""

    at: Cell
    could_hold: tuple[Name, ...] = Field(min_length=2, max_length=4)
    holds: Name

    @model_validator(mode="after")
    def _holds_what_it_could(self) -> Self:
        if len(set(self.could_hold)) < len(self.could_hold):
            raise ValueError("could_hold names something twice")
        if self.holds not in self.could_hold:
            raise ValueError(f"it holds {self.holds}, which is not in could_hold")
        return self


class Maze(Walk):
    kind: Literal["maze"] = "maze"
    floor: tuple[str, ...] = Field(min_length=1, max_length=MAX_SIDE)
    start: Cell
    goals: dict[Name, Cell] = Field(min_length=1, max_length=8)
    keys: tuple[Coloured, ...] = Field((), max_length=20)
    doors: tuple[Coloured, ...] = Field((), max_length=20)
    reach: Literal[0, 1] = 0
    """1 lets the agent take a key from beside it."""
    key_rule: KeyRule = "once"
    hidden: tuple[Hidden, ...] = Field((), max_length=MAX_HIDDEN)
    actions: tuple[Action, ...] = Field((), max_length=1000)

    noun = "maze"
    has_sketch = True

    @field_validator("goals", mode="before")
    @classmethod
    def _none_is_lost_by_trimming(cls, goals: Any) -> Any:
        if isinstance(goals, dict) and len({str(name).strip() for name in goals}) < len(goals):
            raise ValueError("two names differ only in their spaces")
        return goals

    @field_validator("actions", mode="before")
    @classmethod
    def _are_actions(cls, actions: Any) -> Any:
        for step, action in enumerate(actions if isinstance(actions, list | tuple) else (), 1):
            if action not in ACTIONS:
                raise ValueError(
                    f"step {step} is {str(action)[:40]!r}, which is none of {', '.join(ACTIONS)}"
                )
        return actions

    @model_validator(mode="after")
    def _can_be_walked(self) -> Self:
        fault = next(self._faults(), "")
        if fault:
            raise ValueError(fault)
        try:
            stages(anchored(self.layout))
        except InputError as error:
            raise ValueError(str(error)) from error
        _states(self.layout, self.actions)
        if "finish" in self.actions[:-1]:
            raise ValueError(
                f"the walk goes on after step {self.actions.index('finish') + 1}, which is finish"
            )
        if self.is_finished and self.goal_taken is None:
            raise ValueError(f"step {len(self.actions)} (finish) cannot be taken: no goal is there")
        return self

    def _faults(self) -> Iterator[str]:
        if not all(0 < len(row) == len(self.floor[0]) <= MAX_SIDE for row in self.floor):
            yield f"the rows of the floor must be equally long, with 1 to {MAX_SIDE} cells"
        if unknown := set("".join(self.floor)) - {WALL, FLOOR}:
            yield f"the floor holds {min(unknown)!r}. Use {FLOOR} for an open cell and {WALL} for a wall"
        if self.key_rule == "other" and len(self.keys) > MAX_KEYS_FOR_OTHER:
            yield f"a maze with the key rule other can have at most {MAX_KEYS_FOR_OTHER} keys"
        ends = [(f"the goal {name}", cell) for name, cell in self.goals.items()]
        ends += [("a hidden place", place.at) for place in self.hidden]
        keys = [(f"a {key.colour} key", key.at) for key in self.keys]
        doors = [(f"a {door.colour} door", door.at) for door in self.doors]
        start, layout = [("the start", self.start)], self.layout
        for name, cell in start + ends + keys + doors:
            if not layout.is_floor(cell):
                yield f"{name}, at {list(cell)}, is in a wall or outside the maze. Cells are [row, column], from 0"
        for apart in (ends + doors, keys + doors, start + doors):
            for cell, count in Counter(cell for _, cell in apart).items():
                if count > 1:
                    yield f"{' and '.join(name for name, at in apart if at == cell)} share the cell {list(cell)}"
        for name, cell in ends:
            if layout.number(cell) not in region(layout.without_doors()):
                yield f"walls cut {name} off from the start"
        could_hide = {thing for place in self.hidden for thing in place.could_hold}
        if any(name.casefold() == NOTHING for name in self.things):
            yield f"{NOTHING}, in small letters, stands for an empty hidden place, and can name no goal"
        held = [place.holds for place in self.hidden if place.holds != NOTHING]
        if could_hide & set(self.goals) or len(set(held)) < len(held):
            yield "a thing can be in only one place"
        if len(set(map(plain_name, self.things))) < len(self.things):
            yield "two names differ only in their capitals, spaces or hyphens"

    def __hash__(self) -> int:
        return hash((self.floor, self.start, self.actions))

    @property
    def layout(self) -> Layout:
        return Layout(self.floor, self.start, self.keys, self.doors, self.reach, self.key_rule)

    @property
    def states(self) -> tuple[State, ...]:
        """The start, then the state after each action."""
        return _states(self.layout, self.actions)

    @property
    def path(self) -> list[Cell]:
        return [state.cell for state in self.states]

    @property
    def places(self) -> dict[str, Cell]:
        """Every goal that is there, hidden or not, in order of name."""
        held = {place.holds: place.at for place in self.hidden if place.holds != NOTHING}
        return dict(sorted((self.goals | held).items()))

    @property
    def things(self) -> list[str]:
        """All that the agent might want: the goals in reading order, then what the hidden places could hold."""
        could_hide = (thing for place in self.hidden for thing in place.could_hold if thing != NOTHING)
        return list(dict.fromkeys([*sorted(self.goals, key=self.goals.__getitem__), *could_hide]))

    @property
    def weighed(self) -> int:
        """The number of states, times the combinations of desires and beliefs."""
        beliefs = math.prod(
            math.comb(RATINGS - 2 + len(each.could_hold), RATINGS - 1) for each in self.hidden
        )
        return stages(anchored(self.layout)).states * RATINGS ** len(self.things) * beliefs

    @property
    def hides_too_much(self) -> bool:
        """Whether the next action depends on more desires and beliefs than can be weighed."""
        return bool(self.hidden) and self.weighed > MAX_WEIGHED

    @property
    def is_finished(self) -> bool:
        return self.actions[-1:] == ("finish",)

    @property
    def goal_taken(self) -> str | None:
        here = (name for name, cell in self.places.items() if cell == self.states[-1].cell)
        return next(here, None) if self.is_finished else None

    def format_cut(self, cut: float) -> str:
        return f"step {cut:g}"

    def viewing_s(self, reveal: bool) -> float:
        return super().viewing_s(reveal) + SECONDS_PER_ACTION * len(self.actions) / 2

    def names_shown(self) -> list[str]:
        return [*self.things, *(part.colour for part in self.keys + self.doors)]

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        return [_in_words(self)]

    def sketch(self) -> Sketch:
        labels = _labels(self.things)
        marks = [
            Mark(shape="goal", at=cell, name=name, label=labels[name]) for name, cell in self.places.items()
        ]
        marks += [Mark(shape="key", at=key.at, name=key.colour) for key in self.keys]
        marks += [Mark(shape="door", at=door.at, name=door.colour) for door in self.doors]
        return Sketch(floor=self.floor, marks=tuple(marks), path=tuple(self.path))

    def for_player(self) -> dict[str, Any]:
        states, colours = self.states, sorted({part.colour for part in self.keys + self.doors})
        return self.model_dump(mode="json") | {
            "labels": _labels(self.things),
            "colour_labels": _labels(colours) if len(colours) > 1 else {},
            "used_at": [
                next((step for step, state in enumerate(states) if state.used >> bit & 1), None)
                for bit in range(len(self.keys + self.doors))
            ],
            "path": [list(state.cell) for state in states],
            "held": [self.layout.held(state.used) for state in states],
            "taken": self.goal_taken,
            "sight": self._sight_by_cell() if self.hidden else {},
        }

    def _sight_by_cell(self) -> dict[str, str]:
        """Return, for each cell of the path, a 1 or a 0 for each cell of the floor: whether it is in sight."""
        sight = {}
        for row, column in dict.fromkeys(self.path):
            visible = visible_from(self.floor, (row, column)).ravel()
            sight[f"{row},{column}"] = "".join("1" if seen else "0" for seen in visible.tolist())
        return sight


@lru_cache(maxsize=4096)
def _states(layout: Layout, actions: tuple[Action, ...]) -> tuple[State, ...]:
    states = [State(layout.start)]
    for step, action in enumerate(actions, 1):
        try:
            states.append(layout.after(states[-1], action))
        except ValueError as error:
            where = list(states[-1].cell)
            raise ValueError(f"step {step} ({action}, from {where}) cannot be taken: {error}") from error
    return tuple(states)


def _labels(names: list[str]) -> dict[str, str]:
    """Return a letter or two to draw for each name: K for Korean, 1 for gem1. If those clash, return numbers."""
    shared = len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))
    for start, length in ((0, 1), (0, 2), (shared, 1), (shared, 2)):
        labels = [name[start:].strip()[:length].capitalize() for name in names]
        if all(labels) and len(set(labels)) == len(names):
            return dict(zip(names, labels, strict=True))
    return {name: str(number) for number, name in enumerate(sorted(names), 1)}


def _in_words(maze: Maze) -> str:
    """Describe the maze and the walk for a language model."""
    lines = ["A maze, in which # is a wall. Row 1 is at the top.", *(" ".join(row) for row in maze.floor)]
    lines += [f"{name} is at {_at(cell)}." for name, cell in sorted(maze.goals.items())]
    lines += [f"A key ({key.colour}) is at {_at(key.at)}." for key in maze.keys]
    lines += [f"A locked door ({door.colour}) is at {_at(door.at)}." for door in maze.doors]
    if maze.doors and maze.key_rule != "once":
        lines.append(KEY_RULES[maze.key_rule])
    lines += [f"A hidden place at {_at(place.at)} holds {place.holds}." for place in maze.hidden]
    if could_hide := {thing for place in maze.hidden for thing in place.could_hold}:
        lines.append(f"A hidden place could have held any of these: {', '.join(sorted(could_hide))}.")
    lines.append(f"The agent started at {_at(maze.start)}.{_in_sight(maze, maze.start)}")
    for step, (action, cell) in enumerate(zip(maze.actions, maze.path[1:], strict=True), 1):
        lines.append(f"{step}. {action}, at {_at(cell)}.{_in_sight(maze, cell)}")
    if maze.keys:
        held = ", ".join(maze.layout.held(maze.states[-1].used)) or "none"
        lines.append(f"Keys in hand: {held}.")
    if maze.is_finished:
        lines.append(f"It took {maze.goal_taken}.")
    return "\n".join(lines)


def _at(cell: Cell) -> str:
    """Name a cell. Rows and columns count from 1, as in the player's description."""
    return cell_in_words((cell[0] + 1, cell[1] + 1))


def _in_sight(maze: Maze, cell: Cell) -> str:
    """Say which hidden places the agent can see from the cell, as the player's shading does."""
    sentences = []
    for place in maze.hidden:
        verb = "can" if visible_from(maze.floor, place.at)[cell] else "cannot"
        sentences.append(f" It {verb} see {_at(place.at)}.")
    return "".join(sentences)
