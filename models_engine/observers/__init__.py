"""Models that watch walks through gridworlds and mazes, with one file for each."""
