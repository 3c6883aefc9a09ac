"""The options that a cell of a lab's answers or predictions names, where it may name several."""

import re
from contextlib import suppress

from models_engine.errors import InputError
from models_engine.questions.formats.options import SeveralOptions
from models_engine.questions.formats.weights import Weights
from models_engine.questions.typed import option_named
from models_engine.scoring.inputs.columns import options_in


def options_named(cell: str, answer_format: SeveralOptions) -> list[tuple[str, str]]:
    """Return the value of each option that the cell names, with its weight as spelt.

    The cell is split as `compare` splits it. An option may be named by its words too.
    """
    offered = set()
    for piece in {cell, *cell.split("|"), *cell.split(",")}:
        with suppress(InputError):
            option_named(piece.strip(), answer_format)
            offered.add(piece.strip())
    parts = options_in(cell, offered, offered, weighted=isinstance(answer_format, Weights))
    return [
        (option_named(_as_typed(option, answer_format), answer_format).value, weight)
        for option, weight in parts
    ]


def _as_typed(option: str, answer_format: SeveralOptions) -> str:
    """Return 2 for 2.0, which is how pandas writes a column of whole numbers that has gaps."""
    return option if option in answer_format.values else re.sub(r"^(-?\d+)\.0$", r"\1", option)
