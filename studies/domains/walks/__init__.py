"""Studies of walks through gridworlds and mazes."""
