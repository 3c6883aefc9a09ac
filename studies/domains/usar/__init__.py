"""Search-and-rescue studies: their presets, trajectories and decision points."""
