"""A study's design as one validated document: conditions, and blocks of steps."""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models_engine.catalog import AnyStimulus
from models_engine.questions import Question, Showing, Stimulus, Trial, Value, fingerprint
from models_engine.questions.names import MAX_NAME, Name
from models_engine.questions.sides import Counterpart, counterparts
from models_engine.questions.trial import Passage

MAX_CONDITIONS = 100
MAX_BLOCKS = 500
MAX_TRIALS = 5000
MAX_STEPS = 20_000
"""Over all conditions, each of which may have its own copy of a trial, and with the pages round the task."""
MAX_TRIES = 1000
"""At one screen of a quiz. A quiz whose tries are unlimited has this many."""
MAX_PLAYS = 10
MAX_TIME_LIMIT_S = 3600
MAX_CONDITION_FACTORS = 10

Place = tuple[int, int]
"""Where a step is: the index of its block in the design, and its own index in the block."""


class Role(StrEnum):
    """What a block is for, which decides where it is shown and how its answers are scored."""

    CONSENT = "consent"
    PAGES = "pages"
    QUIZ = "quiz"
    """A wrong answer leads back to the instructions. When the block's tries are used up, the visit ends."""
    PRACTICE = "practice"
    """Trials that people answer and models are shown, and that are never scored."""
    TASK = "task"
    """Its questions are put to the models too, and scored for agreement."""
    ATTENTION = "attention"
    """Each check is shown at a random place among the task's steps."""
    SCALE = "scale"
    """A questionnaire whose score is its number of right answers."""
    SURVEY = "survey"


class Step(Trial):
    """One screen: a page, a trial, or questions on their own."""

    stimulus: AnyStimulus | None = None
    key: Name
    title: str
    declines: dict[str, str] = {}
    """By question name, the answer that refuses consent and so ends the visit."""
    title_counts: bool = False
    """Whether the title is part of its items' ids, because nothing else tells them from another step's."""
    name: str = Field("", max_length=MAX_NAME)
    """The lab's name for the trial. No observer is shown it."""
    name_counts: bool = False
    """Whether the name is part of its items' ids, because nothing else tells them from another step's."""
    scenario: str = Field("", max_length=MAX_NAME)
    """The name of its scenario. A block's steps that share one stay together, and in order."""
    description: str = ""
    """The stimulus in words, for models that cannot see."""
    stand_in: AnyStimulus | None = None
    """The description as a stimulus, such as the maze in a film, for models that cannot take what people get."""
    is_commonmark: bool = False
    """Whether the text is strict Markdown, as a .md file is. If not, its line breaks and stray signs are shown."""
    has_study_direction: bool = False
    """Whether its words run in the direction of the study's language, whatever their own script."""
    text_above: str = ""
    """Markdown that comes before the stimulus, where `text` comes after it."""
    plays: int = Field(1, ge=1, le=MAX_PLAYS)
    """How often the stimulus is played before the questions appear."""
    playback: Literal["play", "step"] = "play"
    """With "step", people go through the stimulus move by move or frame by frame, back and forth."""
    time_limit_s: float | None = Field(None, gt=0, le=MAX_TIME_LIMIT_S)
    """The seconds for which the questions are shown, or a screen that has none."""
    labels: tuple[Annotated[str, Field(min_length=1, max_length=MAX_NAME)], ...] = ()
    """The names of the places in which a stimulus's parts stand, from left to right."""
    sides: Literal["fixed", "random"] = "fixed"
    """With "random", two parts change places for half the people. Answers are stored as if they had not."""
    ask: int | None = Field(None, ge=1)
    """How many of the questions that share a name each person gets, in an order of their own."""

    @classmethod
    def of(cls, trial: Trial, *, key: str, title: str) -> Self:
        return cls(**{name: getattr(trial, name) for name in Trial.model_fields}, key=key, title=title)

    def item_id(self, question: Question) -> str:
        item = super().item_id(question)
        marks: list[object] = []
        if self.labels or self.text_above:
            marks.append([self.labels, self.text_above])
        if self.title_counts:
            marks.append(self.title)
        if self.name_counts:
            marks.append(self.name)
        return "i" + fingerprint([item, *marks])[:15] if marks else item

    def showing(self) -> Showing:
        return replace(super().showing(), stand_in=self.stand_in, labels=self.labels)

    @property
    def choices_for_models(self) -> tuple[Stimulus, Stimulus | None]:
        """What people get, and any stand-in for it. A model is given one of the two."""
        return self.stimulus or Passage(text=self.whole_text), self.stand_in

    @property
    def varies(self) -> bool:
        """Whether people get it in different arrangements."""
        return self.sides == "random" or self.ask is not None

    @cached_property
    def counterparts(self) -> tuple[Counterpart, ...]:
        """What becomes of each question where the sides are swapped. It raises InputError if that is not plain."""
        return counterparts(self.questions, self.labels)

    @property
    def whole_text(self) -> str:
        return "\n\n".join(filter(None, (self.text_above, self.text)))

    def item_name(self, question: Question) -> str:
        return f"{self.name or self.key}/{question.name}"

    @property
    def cluster(self) -> tuple[str, str]:
        """The group of related items that the report resamples together, and the word for such a group."""
        if self.scenario:
            return self.scenario, "scenario"
        if self.stimulus and (shared := self.stimulus.parent_cluster()):
            return shared, self.stimulus.cluster_unit
        if self.name:
            return self.name, "trial"
        return "", self.stimulus.cluster_unit if self.stimulus else ""

    @cached_property
    def item_ids(self) -> tuple[str, ...]:
        return tuple(self.item_id(question) for question in self.questions)

    def items(self) -> Iterator[tuple[str, Question]]:
        """Yield the item id of each question, with the question."""
        return zip(self.item_ids, self.questions, strict=True)


class Block(Value):
    key: Name
    """Blocks of different conditions may share a key, and are then scored together."""
    title: str
    role: Role
    steps: tuple[Step, ...] = ()
    condition: Name | None = None
    """The condition that sees the block, or None for everyone."""
    shuffle: bool = False
    """Whether each visit gets its own order of the steps that ask something. Pages keep their places."""
    per_person: int | None = Field(None, ge=1, le=MAX_STEPS)
    """How many of its scenarios, or lone trials, each visit gets. None gives them all."""
    feedback: bool = False
    """After each scenario or lone trial, people are told its right answers and their points."""
    tries: int = Field(2, ge=1, le=MAX_TRIES)
    """How often each screen of a quiz may be tried."""

    @cached_property
    def scenarios(self) -> tuple[tuple[int, ...], ...]:
        """The indices of each scenario's steps. A step that is in no scenario counts as one by itself."""
        groups: dict[str | int, list[int]] = {}
        for index, step in enumerate(self.steps):
            groups.setdefault(step.scenario or index, []).append(index)
        return tuple(map(tuple, groups.values()))

    @cached_property
    def scenario_of(self) -> dict[int, tuple[int, ...]]:
        return {index: scenario for scenario in self.scenarios for index in scenario}

    @cached_property
    def trials(self) -> tuple[tuple[int, ...], ...]:
        """The scenarios that ask at least one question."""
        return tuple(each for each in self.scenarios if any(self.steps[index].questions for index in each))

    def feedback_after(self, index: int) -> list[tuple[int, int]]:
        """Return the step and the slot of each question whose right answer is shown after this step.

        Feedback waits for a scenario's last step, since one pause's answer would give away the next's.
        """
        scenario = self.scenario_of[index]
        if not self.feedback or index != scenario[-1]:
            return []
        return [
            (step, slot)
            for step in scenario
            for slot, asked in enumerate(self.steps[step].questions)
            if asked.name in self.steps[step].truths
        ]

    @property
    def wording_version(self) -> str:
        """A fingerprint of all that the block says, as a record of what someone consented to."""
        return "t" + fingerprint([(step.title, step.text, step.item_ids) for step in self.steps])[:11]


class Design(Value):
    """A study's conditions and blocks. It may be unfinished: the checklist says whether it can be published."""

    format_version: Literal[2] = 2
    title: str = Field(min_length=1)
    minutes: int = Field(ge=1)
    conditions: tuple[Name, ...] = Field(min_length=1, max_length=MAX_CONDITIONS)
    condition_factors: dict[str, dict[Name, str]] = {}
    """By condition, its level of each factor that is crossed between people."""
    blocks: tuple[Block, ...] = Field((), max_length=MAX_BLOCKS)
    notes: tuple[str, ...] = ()
    """Sentences that a reader of the report must know, such as how the items were chosen."""
    media_notes: tuple[str, ...] = ()
    """Such sentences about its recordings. They are all replaced when the recordings change."""
    contact: str = Field("", max_length=200)
    """Who runs the study, and how to reach them."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if len(set(self.conditions)) < len(self.conditions):
            raise ValueError("two conditions have the same name")
        for condition, levels in self.condition_factors.items():
            if condition not in self.conditions:
                raise ValueError(f"factors are given for an unknown condition, {condition}")
            if len(levels) > MAX_CONDITION_FACTORS:
                raise ValueError(f"conditions may have {MAX_CONDITION_FACTORS} factors")
        for block in self.blocks:
            if block.condition not in (None, *self.conditions):
                raise ValueError(f"block {block.key} belongs to an unknown condition, {block.condition}")
        if sum(len(block.steps) for block in self.blocks) > MAX_STEPS:
            raise ValueError(f"a study may have {MAX_STEPS:,} steps")
        return self

    @cached_property
    def deals(self) -> bool:
        """Whether what a newcomer gets depends on what others hold."""
        return any(block.per_person or step.varies for block, step in self.steps())

    def blocks_of(self, condition: str) -> Iterator[tuple[int, Block]]:
        for index, block in enumerate(self.blocks):
            if block.condition in (None, condition):
                yield index, block

    def at(self, place: Place) -> tuple[Block, Step]:
        block = self.blocks[place[0]]
        return block, block.steps[place[1]]

    def steps(self, *roles: Role) -> Iterator[tuple[Block, Step]]:
        """Yield every step with its block, or only the steps of blocks that have one of the roles."""
        blocks = (block for block in self.blocks if not roles or block.role in roles)
        return ((block, step) for block in blocks for step in block.steps)

    def script_in(self, plan: list[Place]) -> list[Place]:
        """Return the part of a visit's plan that models are shown: instructions, practice and the task, to its end."""
        roles = [self.blocks[block].role for block, _ in plan]
        end = max((number + 1 for number, role in enumerate(roles) if role is Role.TASK), default=0)
        shown = (Role.PAGES, Role.PRACTICE, Role.TASK)
        return [place for place in plan[:end] if self.blocks[place[0]].role in shown]
