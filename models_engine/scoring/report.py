"""The report: plain data, from which every sentence, table and figure is made."""

from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from models_engine.errors import InputError
from models_engine.scoring.presentation.conclusion import conclusion
from models_engine.scoring.presentation.figure_list import list_figures
from models_engine.scoring.presentation.findings import caution, findings
from models_engine.scoring.presentation.long_table import long_table
from models_engine.scoring.results import FORMAT_VERSION, Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Report(Results):
    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": self.format_version,
            "conclusion": self.conclusion(),
            "findings": self.findings(),
            **self.model_dump(mode="json"),
        }

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        version = document.get("format_version")
        if version != FORMAT_VERSION:
            raise InputError(
                f"The report has format {version}, and this Onlooker reads format {FORMAT_VERSION}."
            )
        return cls.read(
            {key: value for key, value in document.items() if key not in ("conclusion", "findings")}
        )

    def conclusion(self) -> list[str]:
        """Return the two or three sentences that open the report, after any caution about its answers."""
        return [*filter(None, [caution(self)]), *conclusion(self).sentences]

    def findings(self) -> list[str]:
        """Return the findings in full, with their figures: those across questions, and a paragraph for each."""
        return findings(self)

    def scores_frame(self) -> pd.DataFrame:
        """Return a table with one row for each number in the report."""
        return long_table(self)

    def figure_names(self) -> list[str]:
        return [entry.name for entry in list_figures(self)]

    def figure(self, name: str) -> "Figure":
        from models_engine.scoring.presentation.figures import draw

        for entry in list_figures(self):
            if entry.name == name:
                return draw(self, entry)
        raise InputError(f"The report has no figure {name!r}.")
