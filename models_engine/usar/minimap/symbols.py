"""The mini-map's symbols. Shapes and letters tell them apart, so colour is never needed.

static/player/stimuli/rescue-guide.js draws the same ones for the instructions.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

from PIL import Image, ImageDraw

from models_engine.media.video.text_images import font
from models_engine.usar.mission import Thing

INK = "#1d2433"
NAMED_COLOURS = {"red": "#c62828", "green": "#1b7a3d", "blue": "#1559c7"}
OTHER_COLOURS = ("#9c2f86", "#0b7285", "#a85400", "#4a5468")
OVERSAMPLING = 4


def colours_of(callsigns: Sequence[str]) -> dict[str, str]:
    return {
        name: NAMED_COLOURS.get(name.casefold(), OTHER_COLOURS[place % len(OTHER_COLOURS)])
        for place, name in enumerate(callsigns)
    }


def initials_of(callsigns: Sequence[str]) -> dict[str, str]:
    """Return each callsign's first letter, or A, B, C and so on if those are not distinct letters."""
    firsts = [name[:1].upper() for name in callsigns]
    if len(set(firsts)) < len(firsts) or not "".join(firsts).isalpha():
        firsts = [chr(ord("A") + place % 26) for place in range(len(callsigns))]
    return dict(zip(callsigns, firsts, strict=True))


def _smooth(
    width: float, height: float, draw: Callable[[ImageDraw.ImageDraw, int, int], None]
) -> Image.Image:
    size = max(2, round(width)), max(2, round(height))
    large = Image.new("RGBA", (size[0] * OVERSAMPLING, size[1] * OVERSAMPLING))
    draw(ImageDraw.Draw(large), large.width - 1, large.height - 1)
    return large.reduce(OVERSAMPLING)


@lru_cache(maxsize=64)
def thing_symbol(thing: Thing, size_px: float) -> Image.Image:
    def draw(pen: ImageDraw.ImageDraw, side: int, _: int) -> None:
        def at(*shares: float) -> list[float]:
            return [side * share for share in shares]

        line = max(1, round(side / 7))
        if thing == "regular":
            pen.ellipse(at(0, 0, 1, 1), "#7b3fc4")
            pen.line(at(0.5, 0.22, 0.5, 0.78), "white", line)
            pen.line(at(0.22, 0.5, 0.78, 0.5), "white", line)
        elif thing == "critical":
            pen.polygon(at(0.5, 0, 1, 0.95, 0, 0.95), "#ffc400", INK, line // 2 + 1)
            pen.line(at(0.5, 0.35, 0.5, 0.62), INK, line * 3 // 4 + 1)
            pen.line(at(0.5, 0.7, 0.5, 0.8), INK, line * 3 // 4 + 1)
        elif thing == "rescued":
            pen.line(at(0.15, 0.55, 0.4, 0.8, 0.88, 0.2), "#737d91", line, "curve")
        else:
            pen.rectangle(at(0, 0, 1, 1), "#b08857")
            pen.line(at(0.2, 0.2, 0.8, 0.8), "#6e4f28", line)
            pen.line(at(0.2, 0.8, 0.8, 0.2), "#6e4f28", line)

    return _smooth(size_px, size_px, draw)


@lru_cache(maxsize=256)
def marker_symbol(text: str, colour: str, height_px: float) -> Image.Image:
    def draw(pen: ImageDraw.ImageDraw, right: int, bottom: int) -> None:
        pen.rounded_rectangle((0, 0, right, bottom), bottom / 6, colour, "white", OVERSAMPLING)
        pen.text(
            (right / 2, bottom / 2), text, "white", font(round(0.85 * bottom)), "mm", stroke_width=bottom / 50
        )

    return _smooth(height_px * (0.35 + 0.52 * len(text)), height_px, draw)


@lru_cache(maxsize=1024)
def rescuer_symbol(initial: str, colour: str, yaw: int, size_px: float) -> Image.Image:
    """Return a rescuer's symbol: a disc with their initial, and a beam in the direction that they face."""

    def draw(pen: ImageDraw.ImageDraw, side: int, _: int) -> None:
        middle, radius = side / 2, side / 6
        # Yaw 0 faces south, which is 90 degrees on the screen.
        pen.pieslice((0, 0, side, side), yaw + 90 - 28, yaw + 90 + 28, colour + "55")
        disc = (middle - radius, middle - radius, middle + radius, middle + radius)
        pen.ellipse(disc, "white", colour, math.ceil(radius / 3.5))
        pen.text(
            (middle, middle), initial, colour, font(round(1.25 * radius)), "mm", stroke_width=radius / 25
        )

    return _smooth(3 * size_px, 3 * size_px, draw)


@lru_cache(maxsize=16)
def ring_symbol(size_px: float) -> Image.Image:
    return _smooth(
        size_px,
        size_px,
        lambda pen, side, _: pen.ellipse((0, 0, side, side), None, "#ff6d00", side // 12 + 1),
    )


def stamp(picture: Image.Image, symbol: Image.Image, x: float, y: float) -> None:
    """Paste the symbol onto the picture, centred on (x, y)."""
    if (
        -symbol.width < x < picture.width + symbol.width
        and -symbol.height < y < picture.height + symbol.height
    ):
        picture.paste(
            symbol, (round(x - symbol.width / 2 + 0.01), round(y - symbol.height / 2 + 0.01)), symbol
        )
