"""The report for a terminal: the conclusion, and one table for each question."""

import re

from rich.console import Console

from models_engine.scoring.presentation import findings, score_tables
from models_engine.scoring.presentation.conclusion import conclusion, lead_after
from models_engine.scoring.presentation.table import Cell, Table
from models_engine.scoring.presentation.wording import counts
from models_engine.scoring.results import Results
from models_engine.text_table import TextTable, plain_text, print_tables

_INTERVAL = re.compile(r"^(\S*\d) to (\S*\d)$")


def print_report(report: Results, console: Console) -> None:
    found = conclusion(report)
    opening = [findings.caution(report), " ".join(found.sentences), *findings.report_notes(report)]
    for paragraph in filter(None, opening):
        console.print(plain_text(paragraph), end="\n\n")
    for group in report.groups:
        title = ", ".join(filter(None, [f"{group.title} ({counts(group)})", report.label]))
        console.rule(plain_text(title, "bold"), align="left")
        if sentences := [*lead_after(found, group), *findings.group_limits(group)]:
            console.print(plain_text(" ".join(sentences)), end="\n\n")
        table = score_tables.main_table(report, group)
        print_tables([_as_text(table if group.answering or group.effects else _upright(table))], console)


def _upright(people: Table) -> Table:
    """Return the table of people's measures as a column, since its one row is too wide for a terminal."""
    upright = Table("", ["People", "Value", "95% interval"], marks=people.marks)
    for label, cell in zip(people.header[1:], people.rows[0].cells[1:], strict=True):
        upright.add(label, Cell(cell.text, mark=cell.mark), cell.detail)
    return upright


def _as_text(table: Table) -> TextTable:
    def lines(cell: Cell) -> str:
        first = f"{cell.text} ({cell.mark})" if cell.mark else cell.text
        return "\n".join(filter(None, [first, _INTERVAL.sub(r"\1…\2", cell.detail)]))

    rows = tuple(tuple(map(lines, row.cells)) for row in table.rows)
    footnotes = "\n".join(f"({mark}) {note}" for note, mark in table.marks.items())
    return TextTable("", tuple(table.header), rows, footnotes)
