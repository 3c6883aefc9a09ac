"""An agent's walk through a world, as a stimulus. It holds no rewards and no preference."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from models_engine.errors import InputError
from models_engine.gridworld.world import COLOURS, Action, Cell, Colour, Objects, World
from models_engine.questions import Stimulus, fingerprint
from models_engine.questions.trial import Span


class Walk(Stimulus):
    """What both kinds of episode share. A cut is a number of steps."""

    world: World
    actions: tuple[Action, ...] = Field((), max_length=1000)

    noun = cluster_unit = "walk"
    has_thumbnail = True
    spoilers_may_be_stored = True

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
        """Which of `world.objects` the walk ends on."""
        position = self.position
        return self.world.objects.index(position) if position in self.world.objects else None

    @property
    def consumed(self) -> Colour | None:
        return None if self.place_reached is None else COLOURS[self.place_reached]

    @property
    def place_names(self) -> tuple[str, ...]:
        """How an answer names each of `world.objects`."""
        return COLOURS

    def until(self, cut: float | None, view: str = "") -> Self:
        if view:
            raise InputError(f"A gridworld has one point of view, so it cannot be seen as {view!r}.")
        if cut is None:
            return self
        if not 0 <= cut <= len(self.actions) or cut != int(cut):
            raise InputError(
                f"The cut must be a whole number of steps up to {len(self.actions)}, not {cut:g}."
            )
        return self.model_copy(update={"actions": self.actions[: int(cut)]})

    def span(self, cut: float | None, reveal: bool) -> Span:
        cut = len(self.actions) if cut is None else cut
        return Span(self.parent_cluster(), 0, cut, len(self.actions) if reveal else cut)

    def format_cut(self, cut: float) -> str:
        return f"move {cut:g}"

    def parent_cluster(self) -> str:
        """Several cuts of one walk are no independent evidence."""
        return "w" + fingerprint([self.kind, self.essence()])[:11]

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


class Episode(Walk):
    kind: Literal["gridworld"] = "gridworld"


def cells_by_colour(objects: Objects) -> dict[str, list[int]]:
    return {colour: list(cell) for colour, cell in zip(COLOURS, objects, strict=True)}
