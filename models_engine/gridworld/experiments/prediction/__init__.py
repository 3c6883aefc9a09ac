"""Experiment 1: after watching a Q-learner in past grids, predict its first action and goal in a new one."""

from models_engine.gridworld.experiments.prediction.options import Options
from models_engine.gridworld.experiments.prediction.result import Result, run

__all__ = ["Options", "Result", "run"]
