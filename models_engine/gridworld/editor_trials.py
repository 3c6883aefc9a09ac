"""Trials for a study that is built by hand: generated for a chosen agent, or drawn as text."""

from typing import Literal

from pydantic import Field

from models_engine.errors import InputError
from models_engine.gridworld.agents import IBLAgent, QLearningAgent, RandomAgent
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.gridworld.world import (
    ACTIONS,
    COLOURS,
    MAX_OBSTACLES,
    MAX_SIZE,
    MIN_SIZE,
    SIZE,
    Colour,
    Level,
    MaxObstacles,
    World,
    generate_world,
    reward_only,
)
from models_engine.progress import Progress, map_with_progress
from models_engine.questions import Trial, Value
from models_engine.seeds import next_seed, stream

MAX_REDRAWS = 300
_ACTIONS = {action[0].upper(): action for action in ACTIONS}
_LETTERS = [colour[0].upper() for colour in COLOURS]


class GenerationOptions(Value):
    count: int = Field(6, ge=1, le=100, title="Trials")
    agent: Literal["q-learning", "ibl", "random"] = Field(
        "q-learning", title="Agent", description="The first two practise each grid before people watch."
    )
    complexity: Level = Field(
        "random",
        title="Complexity",
        description="In a simple grid the preferred object is at most 1 step further than the nearest other; "
        "in a complex one, at least 4.",
    )
    preferred: Colour = Field("blue", title="Preferred object", description="The only one that rewards it.")
    pause: Literal["varied", "halfway", "before it moves"] = Field(
        "varied",
        title="The walk pauses",
        description="varied pauses anywhere. halfway lets the steps so far give the goal away.",
    )
    reveal: bool = Field(True, title="Show the rest after the answer")
    size: int = Field(SIZE, ge=7, le=MAX_SIZE, title="Size", description="Squares a side, with the wall.")
    max_obstacles: MaxObstacles = MAX_OBSTACLES
    min_steps: int = Field(4, ge=2, le=8, title="Fewest steps in a walk")


def generate_trials(options: GenerationOptions, seed: int, progress: Progress | None = None) -> list[Trial]:
    """Return trials in new grids. Only walks that end on an object are kept, so the goal has a right answer."""
    rewards = reward_only(COLOURS.index(options.preferred))

    def walk(world: World, seed: int) -> Episode:
        if options.agent == "q-learning":
            return QLearningAgent().demonstrate(world, rewards, seed=seed)
        agent, practice = (IBLAgent(), 500) if options.agent == "ibl" else (RandomAgent(), 1)
        return agent.play(world, rewards, episodes=practice, seed=seed).episode(-1)

    def trial(number: int) -> Trial:
        rng = stream(seed, "custom", number)
        for _ in range(MAX_REDRAWS):
            world = generate_world(
                rng,
                options.complexity,
                options.preferred,
                size=options.size,
                max_obstacles=options.max_obstacles,
            )
            episode = walk(world, next_seed(rng))
            if episode.consumed and len(episode.actions) >= options.min_steps:
                if options.pause == "varied":
                    cut = int(rng.integers(1, len(episode.actions)))
                else:
                    cut = len(episode.actions) // 2 if options.pause == "halfway" else 0
                factors = {"agent": options.agent, "complexity": options.complexity}
                return Trial(
                    stimulus=episode,
                    cut=cut,
                    questions=(NEXT_ACTION, GOAL),
                    reveal=options.reveal,
                    truths=truths_of(episode, cut),
                    factors=factors | {"preferred_object": options.preferred},
                )
        raise InputError(
            f"In {MAX_REDRAWS} grids the agent never took {options.min_steps} steps to an object. "
            "Ask for fewer steps, or a smaller grid."
        )

    return map_with_progress(trial, range(options.count), progress)


def truths_of(episode: Episode, cut: float | None) -> dict[str, str]:
    """Return the right answers for the next action and the goal, where the rest of the walk gives them."""
    rest = episode.actions[int(cut) :] if cut is not None else ()
    truths = {NEXT_ACTION.key: rest[0] if rest else None, GOAL.key: episode.consumed}
    return {key: truth for key, truth in truths.items() if truth}


def read_drawing(grid: str, moves: str) -> Episode:
    """Return the episode that a researcher has typed as a grid and a list of moves.

    `grid` has the squares inside the wall: . is empty, # an obstacle, S the start, and B, G, O and P the
    objects. The moves are U, R, D and L.
    """
    rows = ["".join(line.split()) for line in grid.upper().splitlines() if line.strip()]
    if not MIN_SIZE <= len(rows) + 2 <= MAX_SIZE or any(len(row) != len(rows) for row in rows):
        raise InputError(f"The grid must be a square of {MIN_SIZE - 2} to {MAX_SIZE - 2} rows.")
    cells: dict[str, list[tuple[int, int]]] = {mark: [] for mark in (".", "#", "S", *_LETTERS)}
    for row, line in enumerate(rows, 1):
        for column, mark in enumerate(line, 1):
            if mark not in cells:
                raise InputError(f"Row {row} of the grid holds {mark!r}. Use {' '.join(cells)}.")
            cells[mark].append((row, column))
    names = ("start", *(f"{colour} object" for colour in COLOURS))
    for mark, name in zip(("S", *_LETTERS), names, strict=True):
        if len(cells[mark]) != 1:
            raise InputError(f"The grid needs one {name}, and has {len(cells[mark])}.")
    letters = "".join(moves.upper().replace(",", " ").split())
    if unknown := set(letters) - set(_ACTIONS):
        raise InputError(f"The moves hold {min(unknown)!r}. Use U, R, D and L.")
    objects = [cells[letter][0] for letter in _LETTERS]
    world = World.read(
        {"size": len(rows) + 2, "start": cells["S"][0], "objects": objects, "obstacles": cells["#"]}
    )
    return Episode.read({"world": world, "actions": [_ACTIONS[letter] for letter in letters]})


def as_drawing(episode: Episode) -> tuple[str, str]:
    world = episode.world
    marks = {
        world.start: "S",
        **dict.fromkeys(world.obstacles, "#"),
        **dict(zip(world.objects, _LETTERS, strict=True)),
    }
    inside = range(1, world.size - 1)
    grid = "\n".join("".join(marks.get((row, column), ".") for column in inside) for row in inside)
    return grid, "".join(action[0].upper() for action in episode.actions)
