"""Users' words in a figure: whole, and in a font that has their letters."""

import textwrap
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

FONT = "DejaVu Sans"
MOST_LINES = 4
NO_FONT = (
    "Letters in ⟨ ⟩ are given by their Unicode numbers. To draw them, install Noto Sans, or Noto Sans CJK."
)


def lettered(text: str, width: int = 28) -> str:
    """In lines of that width. If it is very long, the middle goes, since names often differ only at their ends."""
    printable = "".join(_drawable(letter) if letter.isprintable() else " " for letter in text)
    lines = textwrap.wrap(printable, width)
    if len(lines) > MOST_LINES:
        lines = [*lines[: MOST_LINES - 2], "…" + lines[-2], lines[-1]]
    # A dollar sign would start a formula.
    return "\n".join(lines).replace("$", r"\$")


def choose_fonts(figure: Figure) -> None:
    """Just before it is saved."""
    texts = figure.findobj(Text)
    letters = {letter for text in texts for letter in text.get_text()}
    others = sorted(filter(None, {_font_with(letter) for letter in letters - {"\n"}} - {FONT}))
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
    """Empty if no installed font has it. The last resort draws a box for every letter."""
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
