"""The example that people practise on in help-or-hinder, drawn in the manner of the authors' animations."""

import io
import math
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

Cell = tuple[int, int]


class Moment(NamedTuple):
    red: Cell
    blue: Cell
    box: Cell
    is_held: bool = False


ROWS, COLUMNS, CELL_PX, PANEL_PX = 3, 5, 80, 160
TIME, FRAME_MS = 8, 670
STAR = (2, 4)
WALL_COLUMN, WALL_ROWS = 3, 2
RED, BLUE = "#ff3b3b", "#00a2ff"
# Blue pulls the box out of the one gap in the wall.
WALK = (
    Moment(red=(1, 0), blue=(0, 3), box=(2, 3)),
    Moment(red=(1, 1), blue=(1, 3), box=(2, 3), is_held=True),
    Moment(red=(1, 2), blue=(0, 3), box=(1, 3), is_held=True),
    Moment(red=(2, 2), blue=(0, 3), box=(1, 3)),
    Moment(red=(2, 3), blue=(0, 3), box=(1, 3)),
    Moment(red=STAR, blue=(0, 3), box=(1, 3)),
)


def example_gif() -> bytes:
    first, *rest = (_frame(moment, TIME - step) for step, moment in enumerate(WALK))
    data = io.BytesIO()
    first.save(data, "GIF", save_all=True, append_images=rest, duration=FRAME_MS)
    return data.getvalue()


def _frame(moment: Moment, time_left: int) -> Image.Image:
    width, height = COLUMNS * CELL_PX, ROWS * CELL_PX
    frame = Image.new("RGB", (width + PANEL_PX, height), "white")
    pen = ImageDraw.Draw(frame)
    for row in range(ROWS):
        for column in range(COLUMNS):
            pen.rectangle(_square((row, column), CELL_PX / 2), outline="lightgrey")
    pen.rectangle((0, 0, width, height - 1), outline="black", width=5)
    pen.line((WALL_COLUMN * CELL_PX, 0, WALL_COLUMN * CELL_PX, WALL_ROWS * CELL_PX), "black", 6)
    pen.polygon(_star_points(), "#ffc000")
    if moment.is_held:
        pen.line((_centre(moment.blue), _centre(moment.box)), BLUE, 10)
    pen.rectangle(_square(moment.box, 30), "black", BLUE if moment.is_held else "black", 4)
    _draw_player(pen, moment.blue, BLUE)
    _draw_player(pen, moment.red, RED)
    result = "SUCCESS" if moment.red == STAR else ""
    for words, y, size in (
        ("time left:", 40, 18),
        (str(time_left), 75, 28),
        ("result:", 150, 18),
        (result, 185, 28),
    ):
        pen.text((width + PANEL_PX / 2, y), words, "black", ImageFont.load_default(size), anchor="mm")
    return frame


def _draw_player(pen: ImageDraw.ImageDraw, cell: Cell, colour: str) -> None:
    x, y = _centre(cell)
    pen.ellipse(_square(cell, 23), colour)
    for eye_x in (x - 9, x + 9):
        pen.ellipse((eye_x - 7, y - 16, eye_x + 7, y + 3), "white")
        pen.ellipse((eye_x - 4, y - 14, eye_x + 4, y - 2), "black")


def _star_points() -> list[tuple[float, float]]:
    x, y = _centre(STAR)
    corners = [(math.radians(36 * corner), 13 if corner % 2 else 32) for corner in range(10)]
    return [(x + radius * math.sin(angle), y - radius * math.cos(angle)) for angle, radius in corners]


def _centre(cell: Cell) -> tuple[float, float]:
    return (cell[1] + 0.5) * CELL_PX, (cell[0] + 0.5) * CELL_PX


def _square(cell: Cell, half_px: float) -> tuple[float, float, float, float]:
    x, y = _centre(cell)
    return x - half_px, y - half_px, x + half_px, y + half_px
