"""The report for a terminal: the sentences and the main tables."""

import re

from rich.console import Console

from models_engine.scoring.presentation import score_tables
from models_engine.scoring.presentation.findings import findings
from models_engine.scoring.presentation.table import Cell, Table
from models_engine.scoring.presentation.wording import counts
from models_engine.scoring.results import Results
from models_engine.scoring.scales import SCALES
from models_engine.text_table import TextTable, plain_text, print_tables

_INTERVAL = re.compile(r"^(\S*\d) to (\S*\d)$")


def print_report(report: Results, console: Console) -> None:
    def section(title: str, *tables: Table) -> None:
        if filled := [table for table in tables if table.rows]:
            console.rule(
                plain_text(f"{title}, {report.label}" if report.label else title, "bold"), align="left"
            )
            print_tables(map(_as_text, filled), console)

    for finding in findings(report):
        console.print(plain_text(finding), end="\n\n")
    summary = score_tables.summary_table(report)
    section(summary.caption, summary)
    for group in report.groups:
        of_models = score_tables.leaderboard(report, group), *SCALES[group.format].more_tables(group)
        section(f"{group.title} ({counts(group)})", *of_models, _upright(score_tables.people(group)))
    section("Questionnaires", score_tables.scales(report))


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
