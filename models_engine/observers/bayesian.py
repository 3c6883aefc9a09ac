"""Inverse planning (Baker, Saxe & Tenenbaum 2009). For a goal g, with d_g(s) the steps from cell s to it:

policy       P(a | s, g)  ~  exp(-beta * d_g(the cell that a leads to))
prior        P(g)         ~  (1 + times g was sought) * exp(-distance_weight * d_g(start))
posterior    P(g | path)  ~  P(g) * product over the path's steps of P(a | s, g)
next action  P(a | path)  =  sum_g P(g | path) * P(a | s, g)
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from models_engine.gridworld.episode import GridWalk
from models_engine.gridworld.swap_episode import SwapEpisode
from models_engine.gridworld.walk import Forecast
from models_engine.gridworld.world import ACTIONS, COLOURS, Action, Cell, World
from models_engine.observers.base import GRIDWORLDS, WalkObserver
from models_engine.questions import Value

Beta = Annotated[
    float,
    Field(
        ge=0,
        le=50,
        title="Beta",
        description="How strictly the Bayesian observer expects shortest ways. At 0 a path tells it little.",
    ),
]
DistanceWeight = Annotated[
    float,
    Field(
        ge=0,
        le=10,
        title="Distance weight",
        description="How much the Bayesian observer's prior favours near objects, per step.",
    ),
]


class BayesianParameters(Value):
    beta: Beta = 2.0
    distance_weight: DistanceWeight = 0.5


class BayesianObserver(WalkObserver):
    """Inverse planning: infers the goal that best explains the path, and takes beliefs to follow sight."""

    kinds = GRIDWORLDS
    Parameters = BayesianParameters
    varies_between_people = {"beta": (0, 50), "distance_weight": (0, 10)}
    fitted_parameters = {"beta": (0.1, 10)}

    def reset(self) -> None:
        self._times_sought = np.zeros(len(COLOURS))

    def observe(self, reveal: GridWalk) -> None:
        if reveal.place_reached is not None:
            self._times_sought[_believed_places(reveal).index(reveal.place_reached)] += 1

    def times_sought(self, evidence: GridWalk) -> np.ndarray:
        """Return, for each place, how often the agent has gone for the object that it believes to be there."""
        counts = np.zeros(len(COLOURS))
        counts[_believed_places(evidence)] = self._times_sought
        return counts

    def forecast(self, evidence: GridWalk) -> Forecast:
        # The way to a star says nothing of the goal.
        begun = 0
        if isinstance(evidence, SwapEpisode):
            begun = len(evidence.actions) if evidence.star_step is None else evidence.star_step
        world = evidence.world.starting_at(evidence.path[begun])
        return infer_goal(world, evidence.actions[begun:], self.times_sought(evidence), self.parameters)


def infer_goal(
    world: World, actions: Sequence[Action], times_sought: np.ndarray, parameters: BayesianParameters
) -> Forecast:
    """Forecast a walk by the equations above. `times_sought` has a count for each of the world's objects."""
    *before, position = world.path(actions)
    steps = np.array(world.steps_to_objects(world.start))
    log_posterior = np.log1p(times_sought) - parameters.distance_weight * steps
    for cell, action in zip(before, actions, strict=True):
        log_posterior += log_policies(world, cell, parameters.beta)[:, ACTIONS.index(action)]
    posterior = np.exp(log_posterior - np.logaddexp.reduce(log_posterior))
    return Forecast(posterior @ np.exp(log_policies(world, position, parameters.beta)), posterior)


def log_policies(world: World, cell: Cell, beta: float) -> np.ndarray:
    """Return ln P(action | goal) as [goal, action]. A step onto another object would end the walk, so it has none."""
    scores = np.full((len(COLOURS), len(ACTIONS)), -np.inf)
    cells_after = [world.step(cell, action) for action in ACTIONS]
    for goal, target in enumerate(world.objects):
        steps = world.steps_from(target)
        for action, after in enumerate(cells_after):
            if after == target or after not in world.objects:
                scores[goal, action] = -beta * steps[after]
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)


def _believed_places(walk: GridWalk) -> list[int]:
    """Return the place where the agent last saw each colour."""
    colours = range(len(COLOURS))
    if isinstance(walk, SwapEpisode) and walk.swap == "seen":
        return [walk.place_now(colour) for colour in colours]
    return list(colours)
