"""The baseline that reads the goal off the length of the walk so far."""

import numpy as np

from models_engine.gridworld.episode import GridWalk
from models_engine.observers.nearest import NearestObserver


class HalfwayObserver(NearestObserver):
    """Baseline: the walk is half over, so the goal lies as far ahead as the agent has come."""

    kinds = frozenset({"gridworld"})
    is_baseline = True
    runs_by_default = False
    if_closest = (
        "It only counts the steps so far, and needs no theory of mind. If every walk pauses at its half, people may "
        "have found that rule too. The preset's pause=varied takes it away."
    )

    def misfit(self, steps: np.ndarray, evidence: GridWalk) -> np.ndarray:
        """Return how far each object is from twice the walk so far, counted from here and from the start."""
        come = len(evidence.actions)
        from_start = np.array(evidence.world.steps_to_objects(evidence.world.start))
        # A walk of odd length has one step more after its pause than before, hence the halves.
        return abs(steps - come - 0.5) + abs(from_start - 2 * come - 0.5)
