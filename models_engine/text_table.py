"""Results for people to read, in a terminal or on a page."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


@dataclass(frozen=True)
class TextTable:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    note: str = ""


def print_tables(tables: Iterable[TextTable], console: Console) -> None:
    for table in tables:
        grid = Table(*table.header, box=box.SIMPLE_HEAD)
        for row in table.rows:
            grid.add_row(*map(_plain, row))
        console.print(_plain(table.title), style="bold")
        console.print(grid)
        if table.note:
            console.print(_plain(table.note), end="\n\n")


def _plain(text: str) -> Text:
    """Names come from users' files, and must not steer the terminal."""
    return Text("".join(character if character.isprintable() else " " for character in text))
