"""The report for a terminal: the sentences and the main tables."""

import re
from typing import TYPE_CHECKING

from models_engine.scoring.presentation import classical_tables, score_tables
from models_engine.scoring.presentation.findings import findings
from models_engine.scoring.presentation.table import Cell, Table
from models_engine.scoring.presentation.wording import counts
from models_engine.scoring.results import Results
from models_engine.scoring.scales import SCALES

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_INTERVAL = re.compile(r"^(\S*\d) to (\S*\d)$")


def print_report(report: Results, console: "Console") -> None:
    for finding in findings(report):
        console.print(_text(finding), end="\n\n")
    if (summary := score_tables.summary_table(report)).rows:
        console.rule(_text(summary.caption + ", simulated" * report.simulated, "bold"), align="left")
        _print_table(summary, console)
    for group in report.groups:
        console.rule(
            _text(f"{group.title} ({counts(group)}{', simulated' * report.simulated})", "bold"), align="left"
        )
        for table in (score_tables.leaderboard(report, group), *SCALES[group.format].more_tables(group)):
            if table.rows:
                _print_table(table, console)
        people = score_tables.people(group)
        upright = Table("", ["People", "Value", "95% interval"], marks=people.marks)
        for label, cell in zip(people.header[1:], people.rows[0].cells[1:], strict=True):
            upright.add(label, Cell(cell.text, mark=cell.mark), cell.detail)
        _print_table(upright, console)
    if report.scales:
        console.rule(_text("Questionnaires", "bold"), align="left")
        _print_table(classical_tables.scales(report), console)


def _print_table(table: Table, console: "Console") -> None:
    from rich import box
    from rich.table import Table as RichTable

    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 0))
    for place, heading in enumerate(table.header):
        shown.add_column(
            heading, justify="right" if place else "left", overflow="fold", max_width=None if place else 34
        )
    for row in table.rows:
        shown.add_row(*map(_cell, row.cells))
    console.print(shown)
    for note, mark in table.marks.items():
        console.print(_text(f"({mark}) {note}", "dim"))
    console.print()


def _cell(cell: Cell) -> "Text":
    text = _text(cell.text).append(f" ({cell.mark})" if cell.mark else "", "dim")
    if cell.detail:
        text.append("\n").append(_text(_INTERVAL.sub(r"\1…\2", cell.detail), "dim"))
    return text


def _text(words: str, style: str = "") -> "Text":
    """Never read as markup, and with no control character that a terminal would obey."""
    from rich.text import Text

    return Text("".join(character if character.isprintable() else " " for character in words), style)
