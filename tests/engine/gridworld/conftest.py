import pytest

from models_engine.gridworld import World
from models_engine.gridworld.world import COLOURS


@pytest.fixture(scope="session")
def drawn():
    """Builds a world from rows of text, without the outer wall: S start, # obstacle, b g o p objects."""

    def build(*rows):
        cells = [(mark, (r, c)) for r, row in enumerate(rows, 1) for c, mark in enumerate(row, 1)]
        marked = dict(cells)
        return World.read(
            {
                "size": len(rows) + 2,
                "obstacles": [cell for mark, cell in cells if mark == "#"],
                "objects": [marked[colour[0]] for colour in COLOURS],
                "start": marked["S"],
            }
        )

    return build


@pytest.fixture(scope="session")
def world(drawn):
    return drawn(
        "b...g",
        ".....",
        ".#S..",
        ".....",
        "o..p.",
    )
