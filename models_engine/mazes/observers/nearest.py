"""The baseline `nearest`, in mazes too."""

import numpy as np

from models_engine.mazes.goals import best_actions, outlook
from models_engine.mazes.maze import Maze
from models_engine.mazes.observers.base import WalkObserver
from models_engine.observers import nearest
from models_engine.observers.base import Forecast


class NearestObserver(WalkObserver, nearest.NearestObserver):
    """Baseline: the agent takes a shortest way to the nearest goal."""

    def forecast_in_maze(self, evidence: Maze) -> Forecast:
        ahead = outlook(evidence)
        steps, is_lost = ahead.far[-1], ahead.is_lost[-1]
        places = best_actions(np.where(is_lost & ~is_lost.all(), np.inf, steps.min(axis=1)))
        return Forecast(places @ best_actions(steps), places)
