"""Drawing a gridworld trial with two models' predictions on it."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle

from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.gridworld.world import COLOURS, MOVES, Cell, World
from models_engine.plotting import INK, MUTED

SMALLEST_SHARE_DRAWN = 0.05
_OBJECTS = {
    "blue": ("s", "#0072b2"),
    "green": ("^", "#009e73"),
    "orange": ("h", "#e69f00"),
    "purple": ("D", "#8e5bb5"),
}
_ARROW = {"width": 0.07, "head_width": 0.26, "head_length": 0.25, "length_includes_head": True}


def draw_grid(
    panel: Axes,
    world: World,
    path: Sequence[Cell],
    predictions: Mapping[str, Sequence[Mapping[str, float]]],
    inks: Sequence[str],
) -> None:
    """Draw the walk so far, with an arrow for each likely move and a ring round each likely goal."""
    side = world.size - 2
    panel.add_patch(Rectangle((0.5, 0.5), side, side, facecolor="#f3f5f8", edgecolor="#c3c9d6"))
    for row, column in world.obstacles:
        panel.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor="#aab1c0"))
    for colour, (row, column) in zip(COLOURS, world.objects, strict=True):
        marker, fill = _OBJECTS[colour]
        panel.plot(column, row, marker, color=fill, markersize=6)
    rows, columns = zip(*path, strict=True)
    panel.plot(columns, rows, color=MUTED, linewidth=1)
    for model, goals in enumerate(predictions.get(GOAL.name, ())):
        _draw_rings(panel, world, goals, inks[model], radius=0.45 + 0.2 * model)
    for model, moves in enumerate(predictions.get(NEXT_ACTION.name, ())):
        _draw_arrows(panel, path[-1], moves, inks[model], aside=0.24 * model - 0.12)
    panel.plot(
        columns[-1], rows[-1], "o", markerfacecolor="white", markeredgecolor=INK, markersize=8, zorder=4
    )
    panel.set(xlim=(0, side + 1), ylim=(side + 1, 0), aspect="equal")


def _draw_rings(panel: Axes, world: World, goals: Mapping[str, float], ink: str, radius: float) -> None:
    for colour, (row, column) in zip(COLOURS, world.objects, strict=True):
        share = goals.get(colour, 0)
        if share > SMALLEST_SHARE_DRAWN:
            panel.add_patch(Circle((column, row), radius, fill=False, color=ink, lw=3 * share))


def _draw_arrows(panel: Axes, position: Cell, moves: Mapping[str, float], ink: str, aside: float) -> None:
    """`aside` shifts the arrows sideways, so that the two models' do not cover each other."""
    row, column = position
    for action, (down, across) in MOVES.items():
        share = moves.get(action, 0)
        if share > SMALLEST_SHARE_DRAWN:
            length = 0.3 + 1.5 * share
            start = column + aside * abs(down), row + aside * abs(across)
            panel.arrow(*start, length * across, length * down, color=ink, lw=0, zorder=3, **_ARROW)
