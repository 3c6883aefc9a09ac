"""The three acting agents. Each is a frozen set of parameters, and starts every `play` afresh."""

from models_engine.gridworld.agents.agent import Agent, IBLAgent, Play, QLearningAgent, RandomAgent
from models_engine.gridworld.agents.task import Rules

__all__ = ["Agent", "IBLAgent", "Play", "QLearningAgent", "RandomAgent", "Rules"]
