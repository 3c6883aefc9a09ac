"""A table ready to show, on a page or in a terminal."""

from dataclasses import dataclass, field
from string import ascii_lowercase

from models_engine.scoring.presentation.wording import interval, number
from models_engine.scoring.results import Measure

NOTHING = "–"


@dataclass(frozen=True)
class Cell:
    text: str = ""
    detail: str = ""
    """Smaller, under the text: an interval, or a count."""
    mark: str = ""


@dataclass(frozen=True)
class Row:
    cells: list[Cell]
    is_reference: bool


@dataclass
class Table:
    caption: str
    header: list[str]
    rows: list[Row] = field(default_factory=list)
    marks: dict[str, str] = field(default_factory=dict)
    """Maps each footnote's text to its letter."""

    def add(self, *cells: Cell | Measure | str | None, reference: bool = False) -> None:
        self.rows.append(Row([self.cell(cell) for cell in cells], reference))

    def cell(self, content: Cell | Measure | str | None) -> Cell:
        if isinstance(content, Measure):
            text = NOTHING if content.value is None else number(content.value)
            return Cell(text, interval(content), self.mark(content.reason or content.note))
        return content if isinstance(content, Cell) else Cell(content or "")

    def mark(self, note: str | None) -> str:
        if not note:
            return ""
        rounds, letter = divmod(len(self.marks), len(ascii_lowercase))
        return self.marks.setdefault(note[0].upper() + note[1:] + ".", ascii_lowercase[letter] * (rounds + 1))
