"""The three acting agents. Each is a frozen set of parameters, and starts every `play` afresh."""

from models_engine.gridworld.agents.agent import Agent, Play
from models_engine.gridworld.agents.ibl import IBLAgent
from models_engine.gridworld.agents.q_learning import QLearningAgent
from models_engine.gridworld.agents.random import RandomAgent
from models_engine.gridworld.agents.task import Rules

__all__ = ["Agent", "IBLAgent", "Play", "QLearningAgent", "RandomAgent", "Rules"]
