"""An agent's walk through a world, as a stimulus. It holds no rewards and no preference."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from models_engine.gridworld.walk import Walk
from models_engine.gridworld.world import COLOURS, SHAPES, Action, Cell, Colour, Objects, World
from models_engine.questions.trial import Mark, MediaPath, PictureAccess, PromptParts, Sketch


class GridWalk(Walk):
    """A walk through a gridworld, with or without a swap."""

    world: World
    actions: tuple[Action, ...] = Field((), max_length=1000)

    noun = "walk"

    @model_validator(mode="after")
    def _ends_at_the_first_object(self) -> Self:
        if set(self.path[:-1]) & set(self.world.objects):
            raise ValueError("the actions go on after an object is reached")
        return self

    @property
    def path(self) -> list[Cell]:
        return self.world.path(self.actions)

    @property
    def position(self) -> Cell:
        return self.path[-1]

    @property
    def place_reached(self) -> int | None:
        """The index in `world.objects` of the object that the walk ends on, if any."""
        position = self.position
        return self.world.objects.index(position) if position in self.world.objects else None

    @property
    def consumed(self) -> Colour | None:
        return None if self.place_reached is None else COLOURS[self.place_reached]

    @property
    def place_names(self) -> tuple[str, ...]:
        """The name by which an answer calls each of `world.objects`."""
        return COLOURS

    def format_cut(self, cut: float) -> str:
        return f"move {cut:g}"

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        moves = moves_in_words(self.actions, self.position)
        return [f"{self._grid_in_words()}\n{moves}{self._ending_in_words()}"]

    def still(self, find: MediaPath) -> Sketch:
        # A sketch leaves out the outer wall.
        inside = range(1, self.world.size - 1)
        floor = (
            "".join("#" if (row, column) in self.world.obstacles else "." for column in inside)
            for row in inside
        )
        marks = (mark.model_copy(update={"at": (mark.at[0] - 1, mark.at[1] - 1)}) for mark in self._marks())
        path = ((row - 1, column - 1) for row, column in self.path)
        return Sketch(floor=tuple(floor), marks=tuple(marks), path=tuple(path))

    def _marks(self) -> list[Mark]:
        objects = zip(COLOURS, self.world.objects, strict=True)
        return [Mark(shape="goal", at=cell, name=colour, label=colour[0].upper()) for colour, cell in objects]

    def _grid_in_words(self) -> str:
        world = self.world
        marks = {world.start: "S"} | dict.fromkeys(world.obstacles, "#")
        marks |= {cell: colour[0].upper() for colour, cell in zip(COLOURS, world.objects, strict=True)}
        inside = range(1, world.size - 1)
        rows = "\n".join(" ".join(marks.get((row, column), ".") for column in inside) for row in inside)
        return (
            f"A grid, in which # is blocked and S is where the agent started. Row 1 is at the top.\n{rows}\n"
            f"{objects_in_words(world.objects)} The agent started at {cell_in_words(world.start)}."
        )

    def _ending_in_words(self) -> str:
        return f" It has reached the {self.consumed} {SHAPES[self.consumed]}." if self.consumed else ""

    def for_player(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "size": self.world.size,
            "obstacles": [list(cell) for cell in self.world.obstacles],
            "objects": cells_by_colour(self.world.objects),
            "path": [list(cell) for cell in self.path],
            "actions": list(self.actions),
            "consumed": self.consumed,
        }


class Episode(GridWalk):
    kind: Literal["gridworld"] = "gridworld"

    def draw_predictions(
        self, panel: Any, predictions: Mapping[str, Sequence[Mapping[str, float]]], inks: Sequence[str]
    ) -> None:
        """Draw the grid for a power analysis, with each model's prediction in its own ink."""
        # The import waits until here, since Matplotlib is slow to load.
        from models_engine.gridworld.grid_figure import draw_grid

        draw_grid(panel, self.world, self.path, predictions, inks)


def cells_by_colour(objects: Objects) -> dict[str, list[int]]:
    return {colour: list(cell) for colour, cell in zip(COLOURS, objects, strict=True)}


def cell_in_words(cell: Cell) -> str:
    return f"row {cell[0]}, column {cell[1]}"


def objects_in_words(objects: Objects) -> str:
    named = zip(COLOURS, objects, strict=True)
    return " ".join(f"The {colour} {SHAPES[colour]} is at {cell_in_words(cell)}." for colour, cell in named)


def moves_in_words(actions: Sequence[str], position: Cell) -> str:
    if not actions:
        return "It has not moved."
    return f"It went: {', '.join(actions)}. It is now at {cell_in_words(position)}."
