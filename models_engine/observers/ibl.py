"""Our IBL observer, after Nguyen & Gonzalez (2021). It remembers earlier walks, and the moves just watched.

Each goal is an option in one memory, and each event is a tick of its clock:

a revealed walk   1 for the goal that was taken, and 0 for the others
a watched move    1 for each goal that the move brought nearer, and 0 for the others

It draws the agent's goal from that memory many times. A gridworld's agent learns by trial and error, so the
observer plays the grid itself for each goal drawn. A maze's agent knows the way, so it expects a shortest one.
"""

from collections.abc import Iterable, Mapping, Set
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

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
from models_engine.mazes.goals import best_actions, outlook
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
Moves = tuple[tuple[bool, ...], ...]
"""For each move of the present walk, whether it brought each goal nearer."""


class Seen(NamedTuple):
    """All that enters the memory of goals."""

    goals: tuple[str, ...]
    endings: Endings
    moves: Moves

    @property
    def events(self) -> list[tuple[bool, ...]]:
        """Each goal's outcome at each tick of the clock."""
        return [*(tuple(goal == reached for goal in self.goals) for reached in self.endings), *self.moves]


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
    uses_walk: bool = Field(
        True, title="Uses the walk", description="Without it, only walks seen to their end enter memory."
    )
    short_sight: bool = Field(
        True,
        title="Short sight",
        description="In a maze, a move also counts for a goal that it would bring nearer if there were no doors.",
    )
    plays_grids: bool = Field(
        True,
        title="Plays gridworlds",
        description="It plays for each goal that it draws. Without this, it expects a shortest way there.",
    )
    plays_mazes: bool = Field(
        False, title="Plays mazes", description="The same for mazes. It is slow, and is then not fitted."
    )
    draws: int = Field(
        100, ge=1, le=1000, title="Draws", description="Goals drawn where it plays, each played afresh."
    )
    episodes: int = Field(50, ge=1, le=500, title="Episodes", description="Episodes played for each draw.")
    unplayed_draws: int = Field(
        500, ge=1, le=10_000, title="Unplayed draws", description="Goals drawn where it does not play."
    )
    return_threshold: ReturnThreshold = UNDECIDED


class IBLObserver(WalkObserver):
    """Instance-based learning: infers the goal from its memory of earlier walks and of the moves just watched."""

    version = "2"
    kinds = GRIDWORLDS | MAZES
    Parameters: ClassVar[type[Value]] = IBLParameters
    # The default utility does not vary. The model jumps as that passes 1, and would be another model.
    varies_between_people = {"decay": (0, 10), "noise": (0.001, 10)}
    fitted_parameters = {"decay": (0, 1.2), "noise": (0.05, 1), "default_utility": {0.5, 1, 2, 4}}
    plays_parameter = "draws"
    rough_parameters = {"draws": 15}

    @classmethod
    def is_fitted_in(cls, kinds: Set[str], parameters: Mapping[str, Any]) -> bool:
        # A maze has so many states that the thousands of plays of a fit would take hours.
        return bool(kinds & GRIDWORLDS) or not parameters.get("plays_mazes")

    @classmethod
    def caveat_for(cls, parameters: Mapping[str, Any]) -> str:
        departures = {
            ("uses_walk", False): "ignores the walk that it has just watched",
            ("short_sight", False): "has no short sight",
            ("plays_grids", False): "does not play gridworlds",
            ("plays_mazes", True): "plays mazes",
        }
        found = [words for (name, value), words in departures.items() if parameters.get(name) is value]
        return f"unlike ibl at its defaults, it {' and '.join(found)}" if found else cls.caveat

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

    def plays(self, in_maze: bool) -> bool:
        return self.parameters.plays_mazes if in_maze else self.parameters.plays_grids

    def draws_by_goal(self, evidence: GridWalk | Maze) -> tuple[int, ...]:
        """Return how often each goal, or each colour of a gridworld, is drawn as the one that the agent wants."""
        is_played = self.plays(isinstance(evidence, Maze))
        return _draw_goals(self.parameters, self.seed, self._seen(evidence), is_played)

    def forecast(self, evidence: GridWalk) -> Forecast:
        world = evidence.world.starting_at(evidence.position)
        counts = np.zeros(len(ACTIONS) + len(COLOURS))
        for colour, draws in enumerate(self.draws_by_goal(evidence)):
            if not draws:
                continue
            place = self._place_sought(evidence, colour)
            if not self.plays(in_maze=False):
                counts += draws * _shortest_way(world, place)
                continue
            for batch, done in enumerate(range(0, draws, PLAYS_PER_BATCH)):
                played = _play_grid(self.agent, world, place, self.episodes, self.seed, batch)
                counts += played[: draws - done].sum(0)
        return Forecast(normalised(counts[: len(ACTIONS)]), normalised(counts[len(ACTIONS) :]))

    def forecast_in_maze(self, evidence: Maze) -> Forecast:
        drawn = self.draws_by_goal(evidence)
        if not self.plays(in_maze=True):
            places = normalised(np.array(drawn))
            return Forecast(places @ best_actions(outlook(evidence).far[-1]), places)
        counts = np.zeros(len(MAZE_ACTIONS) + len(evidence.places))
        for goal, draws in enumerate(drawn):
            for number in range(draws):
                counts += _play_maze(self.agent, evidence, goal, self.episodes, self.seed, number)
        return Forecast(normalised(counts[: len(MAZE_ACTIONS)]), normalised(counts[len(MAZE_ACTIONS) :]))

    def trace_preference(self, evidence: GridWalk | Maze | None = None) -> Decision:
        """Return the working behind the first goal that is drawn for a walk, or for a gridworld before any move."""
        seen = Seen(COLOURS, self._consumed, ()) if evidence is None else self._seen(evidence)
        memory = _memory_of_goals(self.parameters, self.seed, seen, self.plays(isinstance(evidence, Maze)))
        return memory.trace(seen.goals, len(seen.events) + 1)

    def _seen(self, evidence: GridWalk | Maze) -> Seen:
        if isinstance(evidence, Maze):
            return Seen(tuple(evidence.places), self._taken_in_mazes, self._moves(evidence))
        return Seen(COLOURS, self._consumed, self._moves(evidence))

    def _moves(self, evidence: GridWalk | Maze) -> Moves:
        if not self.parameters.uses_walk:
            return ()
        if isinstance(evidence, Maze):
            moves = _moves_in_maze(evidence, self.parameters.short_sight)
        else:
            places = [self._place_sought(evidence, colour) for colour in range(len(COLOURS))]
            moves = _moves_in_grid(evidence, places)
        return tuple(tuple(move.tolist()) for move in moves)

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


def _moves_in_grid(walk: GridWalk, places: list[int]) -> list[np.ndarray]:
    """Return, for each move, whether it brought each of the places nearer."""
    path = walk.path
    if isinstance(walk, SwapEpisode):
        # The way to a star says nothing of the goal.
        path = [] if walk.star_step is None else path[walk.star_step :]
    steps = [np.array(walk.world.steps_to_objects(cell))[places] for cell in path]
    return [after < before for before, after in pairwise(steps)]


def _moves_in_maze(maze: Maze, short_sight: bool) -> list[np.ndarray]:
    """Return, for each action, whether it lay on a shortest way to each goal."""
    ahead = outlook(maze)
    is_on_the_way = (best_actions(ahead.far) > 0) & ~ahead.is_lost[..., None]
    if short_sight:
        is_on_the_way |= best_actions(ahead.near) > 0
    return [is_on_the_way[step, :, MAZE_ACTIONS.index(action)] for step, action in enumerate(maze.actions)]


def _memory_of_goals(parameters: IBLParameters, seed: int, seen: Seen, is_played: bool) -> "Memory":
    from models_engine.ibl import Memory

    events = seen.events
    # With no move to remember, a run that plays draws the same noise whether or not it uses the walk.
    purpose = ("preference", seen.endings) if is_played and not seen.moves else ("walk", events)
    memory = Memory(
        parameters.decay,
        parameters.noise,
        default_utility=parameters.default_utility,
        seed=subseed(seed, *purpose),
    )
    for time, outcomes in enumerate(events, start=1):
        for goal, outcome in zip(seen.goals, outcomes, strict=True):
            memory.add(goal, float(outcome), time)
    return memory


@lru_cache(maxsize=2048)
def _draw_goals(parameters: IBLParameters, seed: int, seen: Seen, is_played: bool) -> tuple[int, ...]:
    memory = _memory_of_goals(parameters, seed, seen, is_played)
    draws = parameters.draws if is_played else parameters.unplayed_draws
    return tuple(memory.tally(seen.goals, len(seen.events) + 1, draws))


def _shortest_way(world: World, place: int) -> np.ndarray:
    """Return the shares of an agent that goes straight to the place, as [4 first actions then 4 places]."""
    towards = world.actions_towards(world.start, world.objects[place])
    actions = normalised(np.array([action in towards for action in ACTIONS]))
    return np.concatenate([actions, np.eye(len(COLOURS))[place]])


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
