"""Models that watch gridworld episodes and predict the next action and the goal."""
