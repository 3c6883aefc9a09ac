"""Studies of gridworlds: their presets, and their steps in the editor."""
