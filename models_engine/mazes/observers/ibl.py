"""The observer `ibl`, in mazes too: it draws a preferred goal from memory, and plays the maze for it."""

from functools import lru_cache
from typing import Any, Literal

import numpy as np
from pydantic import Field

from models_engine.gridworld.agents import IBLAgent, Rules
from models_engine.gridworld.agents.task import NOTHING, Record, Task
from models_engine.mazes.goals import outlook
from models_engine.mazes.layout import ACTIONS, FINISH, WAIT
from models_engine.mazes.maze import Maze
from models_engine.mazes.observers.base import WalkObserver
from models_engine.mazes.states import ILLEGAL, anchored, state_graph
from models_engine.observers import ibl
from models_engine.observers.base import Forecast, normalised
from models_engine.seeds import subseed

LONGEST_EPISODE = 200
FIRST_GOAL = NOTHING + 1
"""The agents' loops keep one place for cells that hold nothing, so the goals come after it."""


class IBLObserver(WalkObserver, ibl.IBLObserver):
    """Instance-based learning: infers a preference from memory, then plays the grid as the agent would."""

    def reset(self) -> None:
        super().reset()
        self._taken: tuple[str | None, ...] = ()

    def observe(self, reveal: Any) -> None:
        if isinstance(reveal, Maze):
            self._taken += (reveal.goal_taken,)
        else:
            super().observe(reveal)

    def forecast_in_maze(self, evidence: Maze) -> Forecast:
        preferences = ibl.preferences(self.parameters, self.seed, self._taken, tuple(evidence.places))
        counts = sum(
            _play(self.agent, evidence, goal, self.episodes, self.seed, number)
            for goal, plays in preferences
            for number in range(plays)
        )
        return Forecast(*map(normalised, np.split(counts, [len(ACTIONS)])))


@lru_cache(maxsize=65536)
def _play(agent: IBLAgent, maze: Maze, goal: int, episodes: int, seed: int, number: int) -> np.ndarray:
    """Episodes by their first action, if it was legal, and then by the goal that they took."""
    actions, successors, places, start = _board(maze)
    ahead = outlook(maze)
    rules = Rules(
        max_steps=int(np.clip(2 * ahead.far[-1].min(axis=1).max(), Rules().max_steps, LONGEST_EPISODE))
    )
    values = np.tile(np.eye(FIRST_GOAL + len(maze.places))[FIRST_GOAL + goal], (episodes, 1))
    own_seed = subseed(seed, "maze", goal, number)
    task = Task(successors, places, values, start, -rules.move_cost, -rules.bump_cost, episodes, own_seed)
    record = Record(np.zeros((episodes, rules.max_steps), np.int8), *np.zeros((2, episodes), np.int64))
    agent.model_copy(update={"rules": rules}).fill(task, record)
    first = np.bincount(actions[record.actions[:, 0]], minlength=len(ACTIONS)) * ahead.is_legal[-1]
    return np.r_[first, np.bincount(record.places, minlength=values.shape[1])[FIRST_GOAL:]]


@lru_cache(maxsize=2)
def _board(maze: Maze) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The actions tried, a Task's successors and places, and its start.

    An illegal action is a bump, and `finish` leads to one more state for each goal.
    """
    graph = state_graph(anchored(maze.layout))
    states, goals = len(graph.cells), len(maze.places)
    successors = np.tile(np.arange(states + goals, dtype=np.int64), (len(ACTIONS), 1))
    np.copyto(successors[:FINISH, :states], graph.successors, where=graph.successors != ILLEGAL)
    for goal, cell in enumerate(maze.places.values()):
        successors[FINISH, np.flatnonzero(graph.cells == maze.layout.number(cell))] = states + goal
    actions = np.flatnonzero((successors != successors[WAIT]).any(axis=1))
    places = np.r_[np.full(states, NOTHING), FIRST_GOAL + np.arange(goals)]
    return actions, np.ascontiguousarray(successors[actions].T), places, graph.number(maze.states[-1])


class PaperParameters(ibl.IBLParameters):
    rule: Literal["paper"] = Field("paper", title="Preference rule", description="The object consumed most.")
    episodes: Literal[500] = Field(500, title="Episodes", description="Of each play, as in the paper.")
    draws: int = Field(
        20,
        ge=1,
        le=1000,
        title="Plays",
        description="Whose shares are averaged. The paper's 1 is too noisy to rank.",
    )

    @property
    def paper_plays(self) -> int:
        return self.draws


class PaperIBLObserver(IBLObserver):
    """The IBL observer as the paper has it, and as `replicate` runs it, averaged over many plays."""

    Parameters = PaperParameters
    runs_by_default = False
    caveat = "the paper's rule, averaged over plays; ibl is our variant"
    rough_parameters = {"draws": 5}
