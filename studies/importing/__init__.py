"""A lab's own study as a folder: a table of trials, its media, and perhaps earlier answers."""

from pathlib import Path

EXAMPLE = Path(__file__).with_name("example")
