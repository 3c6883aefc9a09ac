"""The gridworld of Nguyen & Gonzalez (2021). Importing it loads no numba; playing does."""

from models_engine.gridworld.agents import IBLAgent, Play, QLearningAgent, RandomAgent, Rules
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.swap_episode import SwapEpisode
from models_engine.gridworld.world import ACTIONS, COLOURS, LEVELS, World, draw_rewards, generate_world

__all__ = [
    "ACTIONS",
    "COLOURS",
    "LEVELS",
    "Episode",
    "IBLAgent",
    "Play",
    "QLearningAgent",
    "RandomAgent",
    "Rules",
    "SwapEpisode",
    "World",
    "draw_rewards",
    "generate_world",
]
