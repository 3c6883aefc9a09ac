"""An IBL observer that uses the walk which it has just watched. It is ours, and in neither paper.

Each goal is an option in one memory, and each event is a tick of its clock:

a revealed walk   1 for the goal that was taken, and 0 for the others
a watched move    1 for each goal that the move brought nearer, and 0 for the others

It expects the goal with the highest blended value, and a shortest way there. Its shares are those of many noisy draws.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import Field

from models_engine.gridworld.episode import GridWalk
from models_engine.gridworld.walk import Forecast, normalised
from models_engine.gridworld.world import ACTIONS as MOVES
from models_engine.gridworld.world import COLOURS
from models_engine.ibl.settings import Decay, DefaultUtility, Noise
from models_engine.mazes.goals import best_actions, outlook
from models_engine.mazes.layout import ACTIONS
from models_engine.mazes.maze import Maze
from models_engine.observers.base import WalkObserver
from models_engine.questions import Value
from models_engine.seeds import subseed


class WalkIBLObserver(WalkObserver):
    """Ours: instance-based learning in which the moves just watched enter each goal’s memory."""

    kinds = frozenset({"gridworld", "maze"})
    runs_by_default = False
    caveat = "ours, and not the paper's"
    varies_between_people = {"decay": (0, 10), "noise": (0.001, 10)}
    fitted_parameters = {"decay": (0, 3), "noise": (0.05, 2)}
    rough_parameters = {"draws": 100}

    class Parameters(Value):
        decay: Decay = 0.5
        noise: Noise = 0.25
        default_utility: DefaultUtility = 1.0
        draws: int = Field(500, ge=1, le=10_000, title="Draws", description="Noisy choices among the goals.")

    def reset(self) -> None:
        self._taken: list[str | None] = []

    def observe(self, reveal: Any) -> None:
        self._taken.append(reveal.goal_taken if isinstance(reveal, Maze) else reveal.consumed)

    def forecast(self, evidence: GridWalk) -> Forecast:
        world, path = evidence.world, evidence.path
        steps = [np.array(world.steps_to_objects(cell)) for cell in path]
        places = self._goals(COLOURS, [after < before for before, after in pairwise(steps)])
        towards = [
            [move in world.actions_towards(path[-1], goal) for move in MOVES] for goal in world.objects
        ]
        return Forecast(places @ normalised(np.array(towards)), places)

    def forecast_in_maze(self, evidence: Maze) -> Forecast:
        ahead = outlook(evidence)
        helped = [
            (best_actions(steps)[:, ACTIONS.index(action)] > 0) & ~is_lost
            for steps, is_lost, action in zip(ahead.far, ahead.is_lost, evidence.actions, strict=False)
        ]
        places = self._goals(list(evidence.places), helped)
        return Forecast(places @ best_actions(ahead.far[-1]), places)

    def _goals(self, goals: Sequence[str], helped: list[np.ndarray]) -> np.ndarray:
        """Return each goal's share of the draws. `helped` says, for each move, which goals it brought nearer."""
        from models_engine.ibl import Memory

        events = [[goal == taken for goal in goals] for taken in self._taken]
        events += [move.tolist() for move in helped]
        settings = self.parameters.model_dump(exclude={"draws"})
        memory = Memory(**settings, seed=subseed(self.seed, "walk", events))
        for time, outcomes in enumerate(events, 1):
            for goal, outcome in zip(goals, outcomes, strict=True):
                memory.add(goal, float(outcome), time)
        drawn = Counter(memory.choose(goals, len(events) + 1) for _ in range(self.parameters.draws))
        return normalised(np.array([drawn[goal] for goal in goals]))
