"""Tables of text, to print in a terminal or to show on a page."""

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
        if table.title:
            console.print(plain_text(table.title, "bold"))
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
        for heading in table.header:
            grid.add_column(plain_text(heading), overflow="fold")
        for row in table.rows:
            grid.add_row(*map(_cell, row))
        console.print(grid)
        for line in table.note.splitlines():
            console.print(plain_text(line))
        console.print()


def plain_text(text: str, style: str = "") -> Text:
    """Return text that Rich will not read as markup, without control characters. It may come from a user."""
    return Text("".join(character if character.isprintable() else " " for character in text), style)


def _cell(text: str) -> Text:
    """Return a table cell whose lines after the first, such as an interval, are dimmed."""
    first, *details = text.split("\n")
    return Text("\n").join([plain_text(first), *(plain_text(line, "dim") for line in details)])
