"""Infers what the agent wants, and what it believed at the start.

The model is that of Baker, Jara-Ettinger, Saxe & Tenenbaum (2017), with Q as `Values` computes it:

    posterior   P(desires, belief | walk)  ~  prior * product over the steps of softmax(beta Q)
    prior       desires are uniform, and P(belief | desires)  ~  exp(optimism * the desire it expects to meet)

An array over `agents...` has an axis for the desires, and one for the first belief about each hidden place.
Once a place has been seen, that belief no longer matters, and its axis has length 1.
"""

from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from models_engine.gridworld.world import Cell
from models_engine.mazes.layout import ACTIONS, FINISH, WAIT, Layout, visible_from
from models_engine.mazes.maze import NOTHING, RATINGS, Maze
from models_engine.mazes.states import ILLEGAL, anchored, state_graph

REWARDS = np.linspace(-20, 100, RATINGS)
EMPTY = -1
OFF_EDGE = 0.5
"""A pseudo-count for each content in `belief_grid`, so that no agent is certain before it has looked."""

Known = tuple[int | None, ...]
"""For each hidden place, the index in `could_hold` of what the agent saw there, or None if it has not looked.
"""


class Setting(NamedTuple):
    """What the agent knows of a maze. Things are numbered, so mazes that differ only in names are equal."""

    layout: Layout
    goals: tuple[Cell, ...]
    hidden: tuple[tuple[Cell, tuple[int, ...]], ...]
    things: int


def setting_of(maze: Maze) -> Setting:
    numbers = {thing: number for number, thing in enumerate(maze.things)} | {NOTHING: EMPTY}
    hidden = tuple((place.at, tuple(numbers[thing] for thing in place.could_hold)) for place in maze.hidden)
    return Setting(anchored(maze.layout), tuple(sorted(maze.goals.values())), hidden, len(maze.things))


@cache
def desire_grid(things: int) -> np.ndarray:
    """Return every combination of desires, as [combination, thing], with indices into REWARDS."""
    return np.indices((RATINGS,) * things).reshape(things, -1).T


@cache
def belief_grid(contents: int) -> np.ndarray:
    """Return the beliefs about one hidden place, as probabilities [belief, content] in steps of a sixth."""
    counts = np.array([each for each in product(range(RATINGS), repeat=contents) if sum(each) == RATINGS - 1])
    return (counts + OFF_EDGE) / (RATINGS - 1 + OFF_EDGE * contents)


class Values:
    """What each action is worth to an agent with any desires and beliefs, by value iteration.

    Q(s, finish) = reward - cost      Q(s, wait) = discount V(s)      Q(s, a) = -cost + discount E[V(s')]
    """

    def __init__(self, setting: Setting, cost: float, discount: float) -> None:
        self.setting, self.cost, self.discount = setting, cost, discount
        self.graph = state_graph(setting.layout)
        self.in_sight = [
            visible_from(setting.layout.floor, at).ravel()[self.graph.cells] for at, _ in setting.hidden
        ]
        """[place][state]: whether the hidden place can be seen in that state."""
        self._worth = cache(self._iterate)

    def of_actions(self, state: int, known: Known) -> tuple[list[int], np.ndarray]:
        """Return the state's legal actions, and their values Q[action, agents...]."""
        worth, after = self._worth(known), self.graph.successors[:, state]
        actions = np.flatnonzero(after != ILLEGAL).tolist()
        values = [
            self.discount * worth[after[action]] - (0 if action == WAIT else self.cost) for action in actions
        ]
        reward = self._rewards(known).get(self.graph.cells[state])
        if reward is not None:
            actions.append(FINISH)
            values.append(np.broadcast_to(reward - self.cost, worth.shape[1:]))
        return actions, np.array(values)

    def _rewards(self, known: Known) -> dict[int, np.ndarray]:
        """Return the reward [agents...] at each cell that is known to hold a goal, by the cell's number."""
        layout, goals, hidden, things = self.setting
        found = [
            (at, could[seen]) for (at, could), seen in zip(hidden, known, strict=True) if seen is not None
        ]
        return {
            layout.number(at): REWARDS[desire_grid(things)[:, thing]].reshape(-1, *[1] * len(known))
            for at, thing in (*zip(goals, range(len(goals)), strict=True), *found)
            if thing != EMPTY
        }

    def _iterate(self, known: Known) -> np.ndarray:
        """Return the expected value E[V] of arriving in each state, before looking, as [state, agents...]."""
        grids = [belief_grid(len(could)) for _, could in self.setting.hidden]
        axes = [len(grid) if seen is None else 1 for grid, seen in zip(grids, known, strict=True)]
        # Waiting for ever is worth 0.
        worth = np.zeros((len(self.graph.cells), RATINGS**self.setting.things, *axes))
        learns_nothing = np.ones(len(worth), bool)
        for place in (place for place, seen in enumerate(known) if seen is None):
            looks = learns_nothing & self.in_sight[place]
            learns_nothing &= ~looks
            for content, chance in enumerate(grids[place].T):
                then = self._worth((*known[:place], content, *known[place + 1 :]))
                worth[looks] += then[looks] * chance.reshape(-1, *[1] * (len(known) - place - 1))
        for cell, reward in self._rewards(known).items():
            worth[learns_nothing & (self.graph.cells == cell)] = np.maximum(reward - self.cost, 0)

        # A state is updated again whenever one that it leads to has risen, until none does.
        onward = {
            state: after[after != ILLEGAL].tolist()
            for state, after in enumerate(self.graph.successors[:WAIT].T)
            if learns_nothing[state]
        }
        leading_to: list[list[int]] = [[] for _ in worth]
        for state, following in onward.items():
            for after in following:
                leading_to[after].append(state)
        waiting = dict.fromkeys(state for state, following in reversed(onward.items()) if following)
        while waiting:
            state = next(iter(waiting))
            del waiting[state]
            going_on = self.discount * worth[onward[state]].max(axis=0) - self.cost
            if (going_on > worth[state]).any():
                np.maximum(worth[state], going_on, out=worth[state])
                waiting |= dict.fromkeys(leading_to[state])
        return worth


@lru_cache(maxsize=4)
def values_for(setting: Setting, cost: float, discount: float) -> Values:
    return Values(setting, cost, discount)


MOST_AGENTS_REMEMBERED = 50_000
"""Policies are not cached beyond this many combinations of desires and beliefs, as they would fill the
memory.
"""


class Assumptions(NamedTuple):
    desire_beta: float
    move_cost: float
    discount: float
    uncertainty: bool
    optimism: float


class Mind(NamedTuple):
    """The inferred desires and beliefs: posterior means, each from 0 to 1."""

    desires: dict[str, float]
    beliefs: dict[str, float]
    """The agent's first belief that some hidden place held each thing. For `nothing`, that all were empty."""
    next_action: np.ndarray


def infer_mind(maze: Maze, assumed: Assumptions) -> Mind:
    setting = setting_of(maze)
    values = values_for(setting, assumed.move_cost, assumed.discount)
    truth = tuple(place.could_hold.index(place.holds) for place in maze.hidden)
    known: Known = (None,) * len(truth) if assumed.uncertainty else truth
    log_posterior = _log_prior(setting, assumed.optimism).copy()
    policy_of = _log_policy if log_posterior.size <= MOST_AGENTS_REMEMBERED else _log_policy.__wrapped__
    for state, action in zip(map(values.graph.number, maze.states), (*maze.actions, None), strict=True):
        known = tuple(
            held if in_sight[state] else seen
            for held, seen, in_sight in zip(truth, known, values.in_sight, strict=True)
        )
        actions, log_policy = policy_of(setting, state, known, assumed)
        if action:
            log_posterior += log_policy[actions.index(ACTIONS.index(action))]
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()

    next_action = np.zeros(len(ACTIONS))
    next_action[actions] = (np.exp(log_policy) * posterior).reshape(len(actions), -1).sum(axis=1)
    desires = posterior.reshape(len(posterior), -1).sum(axis=1) @ desire_grid(setting.things) / (RATINGS - 1)
    grids = [belief_grid(len(place.could_hold)) for place in maze.hidden]
    if not assumed.uncertainty:
        grids = [np.eye(grid.shape[1])[[held] * len(grid)] for grid, held in zip(grids, truth, strict=True)]
    beliefs = _beliefs(maze, grids, posterior.sum(axis=0))
    return Mind(dict(zip(maze.things, desires.tolist(), strict=True)), beliefs, next_action)


def _beliefs(maze: Maze, grids: list[np.ndarray], posterior: np.ndarray) -> dict[str, float]:
    """Return `Mind.beliefs` from the posterior over beliefs. The agent takes the places to be independent."""
    beliefs = {}
    for thing in dict.fromkeys(thing for place in maze.hidden for thing in place.could_hold):
        everywhere = posterior
        for place, grid in zip(maze.hidden[::-1], grids[::-1], strict=True):
            chance = grid @ [content == thing for content in place.could_hold]
            everywhere = everywhere @ (chance if thing == NOTHING else 1 - chance)
        beliefs[thing] = float(everywhere if thing == NOTHING else 1 - everywhere)
    return beliefs


@lru_cache(maxsize=4)
def _log_prior(setting: Setting, optimism: float) -> np.ndarray:
    """Return the log prior over desires and beliefs, as [agents...]."""
    liking = desire_grid(setting.things) / (RATINGS - 1)
    prior = np.zeros(len(liking))
    for _, could in setting.hidden:
        liking_of_contents = np.array(
            [np.zeros(len(liking)) if thing == EMPTY else liking[:, thing] for thing in could]
        )
        hoped = liking_of_contents.T @ belief_grid(len(could)).T
        weights = optimism * hoped - np.logaddexp.reduce(optimism * hoped, axis=1, keepdims=True)
        prior = prior[..., None] + weights.reshape(len(liking), *[1] * (prior.ndim - 1), -1)
    return prior


# Walks in one maze pass through the same states.
@lru_cache(maxsize=64)
def _log_policy(
    setting: Setting, state: int, known: Known, assumed: Assumptions
) -> tuple[list[int], np.ndarray]:
    actions, worth = values_for(setting, assumed.move_cost, assumed.discount).of_actions(state, known)
    scores = assumed.desire_beta * (worth - worth.max(axis=0))
    return actions, scores - np.log(np.exp(scores).sum(axis=0))
