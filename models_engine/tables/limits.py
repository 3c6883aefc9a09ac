"""Sizes past which a table is refused. A predictions export of 2,000 people is a third of them."""

from models_engine.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 50_000_000
# A workbook is unpacked whole, and each of its cells costs far more memory than a CSV's.
MAX_WORKBOOK_BYTES = 200_000_000
MAX_WORKBOOK_CELLS = 5_000_000


def refuse_above(limit: int, size: int, unit: str, name: str) -> None:
    if size > limit:
        raise InputError(f"{name} is too large: the limit is {limit:,} {unit}.")
