"""The Sally-Anne test as a walk: when the agent reaches a star, objects may swap, in or out of its view."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from models_engine.gridworld.episode import (
    GridWalk,
    cell_in_words,
    cells_by_colour,
    moves_in_words,
    objects_in_words,
)
from models_engine.gridworld.world import COLOURS, MAX_SIZE, Cell, Colour, Objects, chebyshev
from models_engine.questions.trial import Mark, PictureAccess, PromptParts

LETTERS = ("A", "B", "C", "D")
VIEW_RADIUS = 2

Swap = Literal["seen", "unseen", "none"]


class SwapEpisode(GridWalk):
    kind: Literal["swap-gridworld"] = "swap-gridworld"
    star: Cell
    view_radius: int = Field(VIEW_RADIUS, ge=1, le=MAX_SIZE)
    objects_after: Objects | None = None
    """Where each colour is from the moment that the agent reaches the star, if there is a swap."""

    @model_validator(mode="after")
    def _swap_is_seen_or_unseen(self) -> Self:
        if self.star in self.world.objects or self.star not in self.world.steps_from(self.world.start):
            raise ValueError("the star needs a free cell that the agent can reach")
        if self.objects_after is None:
            return self
        if self.star_step is None:
            raise ValueError("objects swap only once the agent has reached the star")
        if sorted(self.objects_after) != sorted(self.world.objects) or not self._changed_cells:
            raise ValueError("in a swap, two or more objects take each other's cells")
        if len({self.in_view(cell) for cell in self._changed_cells}) > 1:
            raise ValueError("a swap must lie wholly inside the agent's view or wholly outside it")
        return self

    @property
    def star_step(self) -> int | None:
        """The number of actions taken on reaching the star."""
        path = self.path
        return path.index(self.star) if self.star in path else None

    @property
    def objects_now(self) -> Objects:
        return self.objects_after or self.world.objects

    @property
    def swap(self) -> Swap:
        if not self._changed_cells:
            return "none"
        return "seen" if self.in_view(self._changed_cells[0]) else "unseen"

    @property
    def consumed(self) -> Colour | None:
        return None if self.place_reached is None else COLOURS[self.objects_now.index(self.position)]

    @property
    def place_names(self) -> tuple[str, ...]:
        """Letters go in reading order, so they say nothing of colours, the swap or the agent."""
        ordered = sorted(self.world.objects)
        return tuple(LETTERS[ordered.index(cell)] for cell in self.world.objects)

    @property
    def _changed_cells(self) -> list[Cell]:
        return [old for old, new in zip(self.world.objects, self.objects_now, strict=True) if old != new]

    def in_view(self, cell: Cell) -> bool:
        """Return whether the agent can see the cell from the star."""
        return chebyshev(cell, self.star) <= self.view_radius

    def place_now(self, colour: int) -> int:
        """Return the index in `world.objects` of the cell that holds this colour after any swap."""
        return self.world.objects.index(self.objects_now[colour])

    def until(self, cut: float | None, view: str = "") -> Self:
        evidence = super().until(cut, view)
        return evidence.model_copy(update={"objects_after": None}) if evidence.star_step is None else evidence

    def _marks(self) -> list[Mark]:
        letters = dict(zip(self.world.objects, self.place_names, strict=True))
        objects = zip(COLOURS, self.objects_now, strict=True)
        goals = [Mark(shape="goal", at=cell, name=colour, label=letters[cell]) for colour, cell in objects]
        return [*goals, Mark(shape="star", at=self.star, name="yellow")]

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        places = zip(LETTERS, sorted(self.world.objects), strict=True)
        lines = [
            self._grid_in_words(),
            " ".join(f"Place {letter} is {cell_in_words(cell)}." for letter, cell in places),
            f"A star is at {cell_in_words(self.star)}. The agent sees {self.view_radius} squares in every direction.",
            moves_in_words(
                self.actions[: self.star_step], self.position if self.star_step is None else self.star
            ),
        ]
        if self.star_step is not None:
            bright = [
                letter
                for letter, cell in zip(self.place_names, self.world.objects, strict=True)
                if self.in_view(cell)
            ]
            lines.append(
                f"It is at the star, with these places in its sight: {', '.join(sorted(bright)) or 'none'}."
            )
            if self.objects_after:
                lines.append(f"Then objects swapped places. {objects_in_words(self.objects_after)}")
            else:
                lines.append("Nothing swapped.")
            onward = self.actions[self.star_step :]
            if onward:
                lines.append(moves_in_words(onward, self.position) + self._ending_in_words())
        return ["\n".join(lines)]

    def for_player(self) -> dict[str, Any]:
        return {
            **super().for_player(),
            "star": list(self.star),
            "star_step": self.star_step,
            "view_radius": self.view_radius,
            "objects_after": self.objects_after and cells_by_colour(self.objects_after),
            "locations": dict(zip(LETTERS, map(list, sorted(self.world.objects)), strict=True)),
        }
