"""The baseline that knows nothing of preferences."""

import numpy as np

from models_engine.gridworld.episode import Walk
from models_engine.gridworld.observers.forecast import Forecast, GridworldObserver, normalised
from models_engine.gridworld.world import ACTIONS


class NearestObserver(GridworldObserver):
    """Baseline: the agent takes a shortest way to the nearest object."""

    learns_from_reveals = False
    varies_between_people = {}

    def forecast(self, evidence: Walk) -> Forecast:
        world, position = evidence.world, evidence.position
        steps = np.array(world.steps_to_objects(position))
        places = normalised(steps == steps.min())
        actions = np.zeros(len(ACTIONS))
        for place in np.flatnonzero(places):
            towards = world.actions_towards(position, world.objects[place])
            actions += places[place] * normalised(np.array([action in towards for action in ACTIONS]))
        return Forecast(actions, places)
