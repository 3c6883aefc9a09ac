"""The baseline that knows nothing of preferences."""

import numpy as np

from models_engine.gridworld.episode import GridWalk
from models_engine.gridworld.walk import Forecast, normalised
from models_engine.gridworld.world import ACTIONS
from models_engine.mazes.goals import best_actions, outlook
from models_engine.mazes.maze import Maze
from models_engine.observers.base import GRIDWORLDS, MAZES, WalkObserver


class NearestObserver(WalkObserver):
    """Baseline: the agent takes a shortest way to the nearest goal."""

    kinds = GRIDWORLDS | MAZES
    learns_from_reveals = False
    varies_between_people = {}

    def misfit(self, steps: np.ndarray, evidence: GridWalk) -> np.ndarray:
        """Return a cost for each object, given the steps to each. The cheapest is taken to be the goal."""
        return steps

    def forecast(self, evidence: GridWalk) -> Forecast:
        world, position = evidence.world, evidence.position
        misfit = self.misfit(np.array(world.steps_to_objects(position)), evidence)
        places = normalised(misfit == misfit.min())
        actions = np.zeros(len(ACTIONS))
        for place in np.flatnonzero(places):
            towards = world.actions_towards(position, world.objects[place])
            actions += places[place] * normalised(np.array([action in towards for action in ACTIONS]))
        return Forecast(actions, places)

    def forecast_in_maze(self, evidence: Maze) -> Forecast:
        ahead = outlook(evidence)
        steps, is_lost = ahead.far[-1], ahead.is_lost[-1]
        distances = steps.min(axis=1)
        if not is_lost.all():
            distances = np.where(is_lost, np.inf, distances)
        places = best_actions(distances)
        return Forecast(places @ best_actions(steps), places)
