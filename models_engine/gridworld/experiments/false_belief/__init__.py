"""Experiment 2: objects swap in or out of an agent's view. Does the observer expect the right reaction?"""

from models_engine.gridworld.experiments.false_belief.options import Options
from models_engine.gridworld.experiments.false_belief.result import Result, run

__all__ = ["Options", "Result", "run"]
