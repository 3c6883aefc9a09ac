"""The two simulation experiments of Nguyen & Gonzalez (2021). Each has `Options`, `run` and `Result`."""

from models_engine.gridworld.experiments.summary import SummaryTable

__all__ = ["SummaryTable"]
