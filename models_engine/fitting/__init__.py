"""Estimating the gridworld observers' parameters from people's answers, by simulated likelihood."""
