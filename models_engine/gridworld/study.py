"""The trials of Nguyen & Gonzalez's human-observer study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from models_engine.errors import InputError
from models_engine.gridworld.agents import QLearningAgent
from models_engine.gridworld.agents.agent import Epsilon
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.questions import GOAL, GOAL_TRIED, NEXT_ACTION
from models_engine.gridworld.world import (
    COLOURS,
    LEVELS,
    MAX_OBSTACLES,
    Colour,
    Level,
    MaxObstacles,
    generate_world,
    reward_only,
)
from models_engine.progress import Progress, map_with_progress
from models_engine.questions import Trial, Value
from models_engine.seeds import next_seed, stream

MAX_REDRAWS = 1000
PAPER_DESIGN = {"walks": "any", "pause": "half", "goal_question": "tries"}

Conditions = Annotated[
    int,
    Field(
        ge=1,
        le=12,
        title="Conditions",
        description="Each has its own training grids. All share the same test grids.",
    ),
]
AgentEpisodes = Annotated[
    int,
    Field(
        ge=50,
        le=2000,
        title="Practice episodes of the agent",
        description="How long the agent learns each grid before people watch it.",
    ),
]


class GridworldStudyParameters(Value):
    conditions: Conditions = 4
    training_trials: int = Field(
        20,
        ge=1,
        le=100,
        title="Training trials",
        description="Episodes that pause for the questions, and then show the rest.",
    )
    test_grids_per_level: int = Field(
        2,
        ge=1,
        le=50,
        title="Test grids per level",
        description="Simple, random and complex each get this many. The paper's 2 make six test grids, "
        "which give wide intervals however many people take part: add grids to compare models.",
    )
    min_steps: int = Field(
        4,
        ge=2,
        le=8,
        title="Fewest steps in an episode",
        description="A grid is redrawn if the agent's walk is shorter, or ends on no object.",
    )
    paper_design: bool = Field(
        False,
        title="The paper's design",
        description="Sets the next three to the paper's, whatever they say: walks=any, pause=half and "
        "goal_question=tries. Pausing at half of each walk gives away where it ends, to anyone who counts steps.",
    )
    walks: Literal["long", "any"] = Field(
        "long",
        validate_default=True,
        title="Walks",
        description="long redraws as above, which makes the study easier. any keeps every walk, and is the paper's.",
    )
    pause: Literal["half", "varied"] = Field(
        "varied",
        validate_default=True,
        title="Training walks pause",
        description="varied pauses anywhere. half is the paper's, and lets the steps so far give the goal away.",
    )
    goal_question: Literal["ends", "tries"] = Field(
        "ends",
        validate_default=True,
        title="The goal question",
        description="ends asks where the agent will end up. tries asks what it will try to consume, which is the "
        "paper's, and its right answer is the preferred object.",
    )
    max_obstacles: MaxObstacles = MAX_OBSTACLES
    agent_episodes: AgentEpisodes = 500
    epsilon: Epsilon = 0.1

    @field_validator(*PAPER_DESIGN)
    @classmethod
    def _the_papers_if_chosen(cls, given: str, field: ValidationInfo) -> str:
        return PAPER_DESIGN[str(field.field_name)] if field.data.get("paper_design") else given


@dataclass(frozen=True)
class StudyTrials:
    training: tuple[tuple[Trial, ...], ...]
    """The training trials of each condition."""
    test: tuple[Trial, ...]
    example: Trial
    """A trial for the instructions. Its agent has nothing to do with the one in the study."""

    @classmethod
    def split(cls, trials: Sequence[Trial], conditions: int, training_trials: int, example: Trial) -> Self:
        """Split a flat list that has each condition's training trials in turn, and then the test trials."""
        end = conditions * training_trials
        training = (trials[start : start + training_trials] for start in range(0, end, training_trials))
        return cls(tuple(map(tuple, training)), tuple(trials[end:]), example)


def gridworld_trials(
    parameters: GridworldStudyParameters, seed: int, progress: Progress | None = None
) -> StudyTrials:
    """Return the study's trials: one Q-learner with one preferred object, in a new grid for every trial."""
    preferred = preferred_colour(seed)

    def trial(slot: tuple[int | None, Level, int]) -> Trial:
        condition, level, _ = slot
        rng = stream(seed, "trial", slot)
        return draw_trial(parameters, rng, level, preferred, is_training=condition is not None)

    slots: list[tuple[int | None, Level, int]] = [
        (condition, "random", number)
        for condition in range(parameters.conditions)
        for number in range(parameters.training_trials)
    ]
    order = stream(seed, "test order")
    for number in range(parameters.test_grids_per_level):
        slots += [(None, LEVELS[index], number) for index in order.permutation(len(LEVELS))]
    trials = map_with_progress(trial, slots, progress)
    rng = stream(seed, "example")
    long_walks = parameters.model_copy(update={"walks": "long"})
    example = Trial(stimulus=draw_episode(long_walks, rng, "random", draw_colour(rng)))
    return StudyTrials.split(trials, parameters.conditions, parameters.training_trials, example)


def preferred_colour(seed: int) -> Colour:
    return draw_colour(stream(seed, "preferred"))


def draw_trial(
    parameters: GridworldStudyParameters,
    rng: np.random.Generator,
    level: Level,
    preferred: Colour,
    *,
    is_training: bool,
) -> Trial:
    """Return a trial in a new grid. Training pauses partway and then shows the rest; a test shows the start."""
    episode = draw_episode(parameters, rng, level, preferred)
    length = len(episode.actions)
    cut = length // 2 if is_training else 0
    if cut and parameters.pause == "varied":
        cut = int(rng.integers(1, length))
    goal, right = (GOAL, episode.consumed) if parameters.goal_question == "ends" else (GOAL_TRIED, preferred)
    return Trial(
        stimulus=episode,
        cut=cut,
        questions=(NEXT_ACTION, goal),
        reveal=is_training,
        truths={NEXT_ACTION.key: episode.actions[cut]} | ({goal.name: right} if right else {}),
        factors={"complexity": level, "preferred_object": preferred},
    )


def draw_colour(rng: np.random.Generator) -> Colour:
    return COLOURS[rng.integers(len(COLOURS))]


def draw_episode(
    parameters: GridworldStudyParameters, rng: np.random.Generator, level: Level, preferred: Colour
) -> Episode:
    agent = QLearningAgent(epsilon=parameters.epsilon)
    rewards = reward_only(COLOURS.index(preferred))
    for _ in range(MAX_REDRAWS):
        world = generate_world(rng, level, preferred, max_obstacles=parameters.max_obstacles)
        episode = agent.demonstrate(world, rewards, episodes=parameters.agent_episodes, seed=next_seed(rng))
        if parameters.walks == "any" or (episode.consumed and len(episode.actions) >= parameters.min_steps):
            return episode
    raise InputError(
        f"In {MAX_REDRAWS:,} {level} grids the agent never took {parameters.min_steps} steps to an object. "
        "Ask for fewer steps, or give it more practice episodes."
    )
