"""The style of every figure, the fonts for users' text in it, and saving it. Nothing here uses pyplot."""

import io
import textwrap
from collections.abc import Iterator
from functools import cache
from typing import Literal

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

FONT = "DejaVu Sans"
MOST_LINES = 4
NO_FONT = (
    "Letters in ⟨ ⟩ are given by their Unicode numbers. To draw them, install Noto Sans, or Noto Sans CJK."
)


def figure_label(text: str, width: int = 28) -> str:
    """Return a user's text as a figure's label: wrapped, escaped, and with drawable letters only.

    A very long text loses its middle, since names often differ only at their ends.
    """
    printable = "".join(_drawable(letter) if letter.isprintable() else " " for letter in text)
    lines = textwrap.wrap(printable, width)
    if len(lines) > MOST_LINES:
        lines = [*lines[: MOST_LINES - 2], "…" + lines[-2], lines[-1]]
    # A dollar sign would start a formula.
    return "\n".join(lines).replace("$", r"\$")


def choose_fonts(figure: Figure) -> None:
    """Give every text in the figure fonts that have its letters. Call this just before saving."""
    texts = figure.findobj(Text)
    letters = {letter for text in texts for letter in text.get_text()}
    fonts = {_font_with(letter) for letter in letters - {"\n"}}
    others = sorted(fonts - {FONT, ""})
    if "⟨" in letters and not figure.get_supxlabel():
        texts.append(figure.supxlabel(NO_FONT, fontsize=7))
    # A matplotlibrc may name a font that lacks these letters, or TeX, which would read them as commands.
    for text in texts:
        text.set_fontfamily([FONT, *others])
        text.set_usetex(False)


def _drawable(letter: str) -> str:
    return letter if _font_with(letter) else f"⟨{ord(letter):X}⟩"


@cache
def _font_with(letter: str) -> str:
    """Return the name of an installed font that has the letter, or an empty string."""
    # The font Last Resort claims every letter, but draws only boxes.
    others = sorted(
        {font.name for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name}
    )
    return next((name for name in (FONT, *others) if ord(letter) in _letters_of(name)), "")


@cache
def _letters_of(name: str) -> frozenset[int]:
    try:
        return frozenset(
            FT2Font(font_manager.findfont(font_manager.FontProperties(family=[name]))).get_charmap()
        )
    except (OSError, RuntimeError):  # A font that was removed, or is damaged.
        return frozenset()


FileType = Literal["svg", "pdf", "png"]
FILE_TYPES: tuple[FileType, ...] = ("svg", "pdf", "png")

INK = "#1d2433"
MUTED = "#667085"
# Okabe and Ito's palette, which stays distinct under colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def new_figure(
    rows: int = 1, columns: int = 1, *, width_in: float = 8.0, height_in: float = 3.4, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """Return a styled figure, and its panels row by row."""
    figure = Figure(figsize=(width_in, height_in), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color(MUTED)
        panel.tick_params(colors=MUTED, labelcolor=INK, labelsize=9)
        panel.grid(axis="y", color="#e7e9ee")
        panel.set_axisbelow(True)
    return figure, panels


def figure_bytes(figure: Figure, file_type: FileType) -> bytes:
    buffer = io.BytesIO()
    choose_fonts(figure)
    figure.savefig(buffer, format=file_type, dpi=200)
    # Finding the layout is most of the cost, and a save in another type can keep this one.
    figure.set_layout_engine(None)
    return buffer.getvalue()


def figure_files(name: str, figure: Figure) -> Iterator[tuple[str, bytes]]:
    """Yield the file name and the bytes of the figure as SVG, PDF and PNG."""
    return ((f"{name}.{file_type}", figure_bytes(figure, file_type)) for file_type in FILE_TYPES)
