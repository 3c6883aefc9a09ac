"""The baseline that knows nothing of preferences."""

import numpy as np

from models_engine.gridworld.episode import Walk
from models_engine.gridworld.world import ACTIONS
from models_engine.observers.base import Forecast, GridworldObserver, normalised


class NearestObserver(GridworldObserver):
    """Baseline: the agent takes a shortest way to the nearest object."""

    learns_from_reveals = False
    varies_between_people = {}

    def misfit(self, steps: np.ndarray, evidence: Walk) -> np.ndarray:
        """The goal is the object for which this is least, given the steps to each."""
        return steps

    def forecast(self, evidence: Walk) -> Forecast:
        world, position = evidence.world, evidence.position
        misfit = self.misfit(np.array(world.steps_to_objects(position)), evidence)
        places = normalised(misfit == misfit.min())
        actions = np.zeros(len(ACTIONS))
        for place in np.flatnonzero(places):
            towards = world.actions_towards(position, world.objects[place])
            actions += places[place] * normalised(np.array([action in towards for action in ACTIONS]))
        return Forecast(actions, places)
