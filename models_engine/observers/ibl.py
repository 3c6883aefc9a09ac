"""The IBL observer of Nguyen & Gonzalez (2021), for a study's script.

It infers a preference from the reveals, then plays the grid or the maze itself with that preference, and
predicts that the agent will do as it did.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from models_engine.gridworld.agents import IBLAgent, Rules
from models_engine.gridworld.agents.task import NOTHING, Record, Task
from models_engine.gridworld.episode import GridWalk
from models_engine.gridworld.swap_episode import SwapEpisode
from models_engine.gridworld.walk import Forecast, normalised
from models_engine.gridworld.world import ACTIONS, COLOURS, World, reward_only
from models_engine.ibl import Decision
from models_engine.ibl.settings import Decay, DefaultUtility, Noise
from models_engine.mazes.goals import outlook
from models_engine.mazes.layout import ACTIONS as MAZE_ACTIONS
from models_engine.mazes.layout import FINISH, WAIT
from models_engine.mazes.maze import Maze
from models_engine.mazes.states import ILLEGAL, anchored, state_graph
from models_engine.observers.base import GRIDWORLDS, MAZES, WalkObserver
from models_engine.questions import Value
from models_engine.seeds import subseed

if TYPE_CHECKING:
    from models_engine.ibl import Memory

UNDECIDED = 0.5
"""How likely the agent is thought to go back to its object's old place, before any swap has been seen."""
BLENDS = 20
PLAYS_PER_BATCH = 5
LONGEST_MAZE_EPISODE = 200
FIRST_GOAL = NOTHING + 1
"""The agents' loops keep one place for cells that hold nothing, so a maze's goals come after it."""

Endings = tuple[str | None, ...]
"""The goal that each revealed walk reached, if any, oldest first."""

ReturnThreshold = Annotated[
    float,
    Field(
        ge=0,
        le=1,
        title="Return threshold",
        description="The observer expects the agent at the old place when its memory of returns blends to "
        "at least this.",
    ),
]


class IBLParameters(Value):
    decay: Decay = 0.5
    noise: Noise = 0.25
    default_utility: DefaultUtility = 1.0
    draws: int = Field(
        100, ge=1, le=1000, title="Draws", description="Preferences drawn for a question, each played afresh."
    )
    episodes: int = Field(50, ge=1, le=500, title="Episodes", description="Episodes played for each draw.")
    return_threshold: ReturnThreshold = UNDECIDED


class IBLObserver(WalkObserver):
    """Instance-based learning: infers a preference from memory, then plays the grid as the agent would."""

    kinds = GRIDWORLDS | MAZES
    Parameters: ClassVar[type[Value]] = IBLParameters
    # The default utility does not vary. The model jumps as that passes 1, and would be another model.
    varies_between_people = {"decay": (0, 10), "noise": (0.001, 10)}
    fitted_parameters = {"decay": (0, 1.2), "noise": (0.05, 1), "default_utility": {0.5, 1, 2, 4}}
    # A maze has so many states that the thousands of plays of a fit would take hours.
    fitted_kinds = GRIDWORLDS
    plays_parameter = "draws"
    rough_parameters = {"draws": 15}

    def reset(self) -> None:
        self._consumed: Endings = ()
        self._taken_in_mazes: Endings = ()
        self._swaps: list[SwapEpisode] = []

    def observe(self, reveal: Any) -> None:
        if isinstance(reveal, Maze):
            self._taken_in_mazes += (reveal.goal_taken,)
        elif isinstance(reveal, SwapEpisode) and reveal.swap != "none":
            # After a swap, what the agent consumed need not be what it wanted.
            self._swaps.append(reveal)
        else:
            self._consumed += (reveal.consumed,)

    @cached_property
    def agent(self) -> IBLAgent:
        return IBLAgent(**self.parameters.model_dump(include={"decay", "noise", "default_utility"}))

    @property
    def episodes(self) -> int:
        return self.parameters.episodes

    def plays_by_goal(self, endings: Endings, goals: tuple[str, ...]) -> dict[int, int]:
        """Return how often to play for each goal that may be the preferred one, by the goal's index."""
        return _draw_preferences(self.parameters, self.seed, endings, goals)

    def forecast(self, evidence: GridWalk) -> Forecast:
        world = evidence.world.starting_at(evidence.position)
        counts = np.zeros(len(ACTIONS) + len(COLOURS))
        for colour, plays in self.plays_by_goal(self._consumed, COLOURS).items():
            place = self._place_sought(evidence, colour)
            for batch, done in enumerate(range(0, plays, PLAYS_PER_BATCH)):
                played = _play_grid(self.agent, world, place, self.episodes, self.seed, batch)
                counts += played[: plays - done].sum(0)
        return Forecast(normalised(counts[: len(ACTIONS)]), normalised(counts[len(ACTIONS) :]))

    def forecast_in_maze(self, evidence: Maze) -> Forecast:
        counts = np.zeros(len(MAZE_ACTIONS) + len(evidence.places))
        for goal, plays in self.plays_by_goal(self._taken_in_mazes, tuple(evidence.places)).items():
            for number in range(plays):
                counts += _play_maze(self.agent, evidence, goal, self.episodes, self.seed, number)
        return Forecast(normalised(counts[: len(MAZE_ACTIONS)]), normalised(counts[len(MAZE_ACTIONS) :]))

    def trace_preference(self) -> Decision:
        """Return the working behind the first preference that is drawn, given the reveals so far."""
        memory = _preference_memory(self.parameters, self.seed, self._consumed, COLOURS)
        return memory.trace(COLOURS, len(self._consumed) + 1)

    def _place_sought(self, evidence: GridWalk, colour: int) -> int:
        """Return the place where an agent that prefers the colour is expected to look for it."""
        if not isinstance(evidence, SwapEpisode) or evidence.place_now(colour) == colour:
            return colour
        # For each earlier swap of this kind that moved the colour: did the agent go to its old place?
        returns = [
            reveal.place_reached == colour
            for reveal in self._swaps
            if reveal.swap == evidence.swap and reveal.place_now(colour) != colour
        ]
        seed = subseed(self.seed, "return", returns)
        blended = blend_returns(returns, decay=self.parameters.decay, noise=self.parameters.noise, seed=seed)
        return colour if blended >= self.parameters.return_threshold else evidence.place_now(colour)


def blend_returns(
    returns: Iterable[bool],
    *,
    decay: float,
    noise: float,
    seed: int,
    default: float = UNDECIDED,
    blends: int = BLENDS,
) -> float:
    """Return the mean blended value of an option that gave 1 whenever the agent went to its object's old place."""
    from models_engine.ibl import Memory

    memory = Memory(decay, noise, default_utility=default, seed=seed)
    time = 0
    for time, returned in enumerate(returns, start=1):
        memory.add("return", float(returned), time)
    return fmean(memory.blend("return", time + 1) for _ in range(blends))


def _preference_memory(
    parameters: IBLParameters, seed: int, endings: Endings, goals: tuple[str, ...]
) -> "Memory":
    """Return a memory in which each reveal is one tick: 1 for the goal reached, and 0 for the others."""
    from models_engine.ibl import Memory

    memory = Memory(
        parameters.decay,
        parameters.noise,
        default_utility=parameters.default_utility,
        seed=subseed(seed, "preference", endings),
    )
    for time, reached in enumerate(endings, start=1):
        for goal in goals:
            memory.add(goal, float(goal == reached), time)
    return memory


@lru_cache(maxsize=2048)
def _draw_preferences(
    parameters: IBLParameters, seed: int, endings: Endings, goals: tuple[str, ...]
) -> dict[int, int]:
    memory = _preference_memory(parameters, seed, endings, goals)
    drawn = Counter(memory.choose(goals, len(endings) + 1) for _ in range(parameters.draws))
    return {index: drawn[goal] for index, goal in enumerate(goals) if drawn[goal]}


@lru_cache(maxsize=16384)
def _play_grid(agent: IBLAgent, world: World, place: int, episodes: int, seed: int, batch: int) -> np.ndarray:
    """Play a batch of times, each from an empty memory. Return episode counts, [play, 4 first actions then 4 places].

    Nothing here depends on the script, so all scripts that share a trial share its plays.
    """
    first_seed = subseed(seed, "play", world.non_default_fields(), place, batch)
    return agent.tally(world, reward_only(place), plays=PLAYS_PER_BATCH, episodes=episodes, seed=first_seed)


@lru_cache(maxsize=65536)
def _play_maze(agent: IBLAgent, maze: Maze, goal: int, episodes: int, seed: int, number: int) -> np.ndarray:
    """Play once. Return the counts of episodes by their first action, if it was legal, and then by their goal."""
    actions, successors, places, start = _maze_board(maze)
    ahead = outlook(maze)
    farthest_goal = ahead.far[-1].min(axis=1).max()
    rules = Rules(max_steps=int(np.clip(2 * farthest_goal, Rules().max_steps, LONGEST_MAZE_EPISODE)))
    values = np.zeros((episodes, FIRST_GOAL + len(maze.places)))
    values[:, FIRST_GOAL + goal] = 1
    own_seed = subseed(seed, "maze", goal, number)
    task = Task(successors, places, values, start, -rules.move_cost, -rules.bump_cost, episodes, own_seed)
    record = Record(
        actions=np.zeros((episodes, rules.max_steps), np.int8),
        lengths=np.zeros(episodes, np.int64),
        places=np.zeros(episodes, np.int64),
    )
    agent.model_copy(update={"rules": rules}).fill(task, record)
    first_actions = np.bincount(actions[record.actions[:, 0]], minlength=len(MAZE_ACTIONS))
    goals = np.bincount(record.places, minlength=values.shape[1])[FIRST_GOAL:]
    return np.concatenate([np.where(ahead.is_legal[-1], first_actions, 0), goals])


@lru_cache(maxsize=2)
def _maze_board(maze: Maze) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Return the actions worth trying, and the successors, places and start of a Task.

    An illegal action is a bump, and `finish` leads to one more state for each goal.
    """
    graph = state_graph(anchored(maze.layout))
    states, goals = len(graph.cells), len(maze.places)
    successors = np.tile(np.arange(states + goals, dtype=np.int64), (len(MAZE_ACTIONS), 1))
    np.copyto(successors[:FINISH, :states], graph.successors, where=graph.successors != ILLEGAL)
    for goal, cell in enumerate(maze.places.values()):
        successors[FINISH, np.flatnonzero(graph.cells == maze.layout.number(cell))] = states + goal
    # An action that never does more than waiting does is left out.
    actions = np.flatnonzero((successors != successors[WAIT]).any(axis=1))
    places = np.concatenate([np.full(states, NOTHING), FIRST_GOAL + np.arange(goals)])
    return actions, np.ascontiguousarray(successors[actions].T), places, graph.number(maze.states[-1])
