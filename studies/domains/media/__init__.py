"""Studies with video: their clips, and the preset for any video."""
