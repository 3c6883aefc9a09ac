"""A study's design as one validated document: conditions, and blocks of steps."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from models_engine.catalog import read_stimulus
from models_engine.questions import Trial, Value

Key = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*$", max_length=50)]

Place = tuple[int, int]
"""A step's indices: its block in the design, and itself in the block."""


class Role(StrEnum):
    """What a block is for, which decides where it is shown and how its answers are scored."""

    CONSENT = "consent"
    PAGES = "pages"
    TASK = "task"
    """Put to the models too, and scored for agreement."""
    ATTENTION = "attention"
    """Shown at a random place among the task's steps."""
    SCALE = "scale"
    """A questionnaire whose score is its number of right answers."""
    SURVEY = "survey"


class Step(Trial):
    """One screen: a page, a trial, or questions on their own."""

    key: Key
    title: str
    ends_visit: dict[str, Literal["no_consent"]] = {}
    """Answers that end the visit here, with the outcome of each."""

    @field_validator("stimulus", mode="before")
    @classmethod
    def _stimulus_of_its_kind(cls, stimulus: Any) -> Any:
        return read_stimulus(stimulus) if isinstance(stimulus, dict) else stimulus

    @classmethod
    def of(cls, trial: Trial, *, key: str, title: str) -> Self:
        return cls(**{name: getattr(trial, name) for name in Trial.model_fields}, key=key, title=title)

    @cached_property
    def item_ids(self) -> tuple[str, ...]:
        return tuple(self.item_id(question) for question in self.questions)


class Block(Value):
    key: Key
    """Blocks of different conditions may share a key, and are then scored together."""
    title: str
    role: Role
    steps: tuple[Step, ...] = Field(min_length=1)
    condition: Key | None = None
    """None shows the block to everyone."""
    shuffle: bool = False
    """Gives each visit its own order of the steps that have a stimulus. Pages keep their places."""


class Design(Value):
    format_version: Literal[1] = 1
    title: str = Field(min_length=1)
    minutes: int = Field(ge=1)
    conditions: tuple[Key, ...] = Field(min_length=1)
    blocks: tuple[Block, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _every_condition_can_be_taken(self) -> Self:
        if len(set(self.conditions)) < len(self.conditions):
            raise ValueError("two conditions have the same key")
        for block in self.blocks:
            if block.condition not in (None, *self.conditions):
                raise ValueError(f"block {block.key} belongs to an unknown condition, {block.condition}")
        for condition in self.conditions:
            blocks = [block for _, block in self.blocks_of(condition)]
            if not blocks:
                raise ValueError(f"condition {condition} has no block")
            items = Counter(item for block in blocks for step in block.steps for item in step.item_ids)
            if any(count > 1 for count in items.values()):
                raise ValueError(f"condition {condition} asks the same question of the same stimulus twice")
        return self

    def blocks_of(self, condition: str) -> Iterator[tuple[int, Block]]:
        for index, block in enumerate(self.blocks):
            if block.condition in (None, condition):
                yield index, block

    def at(self, place: Place) -> tuple[Block, Step]:
        block = self.blocks[place[0]]
        return block, block.steps[place[1]]

    def steps(self) -> Iterator[tuple[Block, Step]]:
        return ((block, step) for block in self.blocks for step in block.steps)

    def script_in(self, plan: list[Place]) -> list[Place]:
        """The part of a visit's plan that models are taken through."""
        located = ((place, *self.at(place)) for place in plan)
        return [place for place, block, step in located if block.role is Role.TASK and step.stimulus]
