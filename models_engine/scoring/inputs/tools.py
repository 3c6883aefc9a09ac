"""The exports of Gorilla, PsychoPy and Qualtrics: which of their rows are responses, and under what names."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from models_engine.tables import rename_columns
from models_engine.tables.header import QUALTRICS_IDS

SIGNATURES = ("event_index", "participant_private_id", "psychopyversion", "responseid")


class Tool:
    """A table from no tool that we know: every row is a response."""

    columns: Mapping[str, str] = {}
    """Its usual names, by ours."""

    def responses(self, table: pd.DataFrame) -> pd.DataFrame:
        """Under the file's own names."""
        return table

    def notes(self, table: pd.DataFrame) -> list[str]:
        """On the rows that `responses` leaves out, though they hold answers."""
        return []

    def own_columns(self, table: pd.DataFrame) -> list[str]:
        """The columns that the tool fills by itself, which are no factors."""
        return []

    def renamed(self, table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
        """The user's `columns` override the usual ones."""
        free = set(table.columns) - set(columns.values())
        usual = {ours: theirs for ours, theirs in self.columns.items() if theirs in free}
        return rename_columns(table, usual | dict(columns))

    def question_columns(self, table: pd.DataFrame) -> list[str]:
        """Those that hold answers, in a tool that has a column for each question and says which they are."""
        return []


class Gorilla(Tool):
    columns = {"participant": "participant_private_id", "answer": "response", "truth": "answer"}

    def responses(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table[table["event_index"] != "END OF FILE"]
        return table[table["zone_type"].str.startswith("response")] if "zone_type" in table else table


class PsychoPy(Tool):
    def renamed(self, table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
        """It writes a row for each screen, the welcome and the breaks too."""
        table = super().renamed(table, columns)
        return table[table["item"] != ""] if "item" in table else table


class Qualtrics(Tool):
    """Under its header come a row of the questions' wording, and a row of their ids."""

    columns = {"participant": "responseid"}
    recorded = re.compile(
        r'_(FIRST_CLICK|LAST_CLICK|PAGE_SUBMIT|CLICK_COUNT|BROWSER|VERSION|OS|RESOLUTION|DO)"'
    )
    """The ends of the ids of timings, browser details and display orders, which nobody answered."""
    previews = {
        "status": (
            "survey preview",
            "survey test",
            "survey preview spam",
            "offline survey preview",
            "1",
            "2",
            "9",
            "17",
        ),
        "distributionchannel": ("preview", "test"),
    }
    """An export of numeric values has the status as a number."""
    metadata = (
        *("startdate", "enddate", "status", "ipaddress", "progress", "duration_(in_seconds)", "recordeddate"),
        *("recipientlastname", "recipientfirstname", "recipientemail", "externalreference"),
        *("locationlatitude", "locationlongitude", "distributionchannel"),
    )

    def responses(self, table: pd.DataFrame) -> pd.DataFrame:
        is_ids = np.any([table[column].str.startswith(QUALTRICS_IDS) for column in table], axis=0)
        return table[~(is_ids | np.append(is_ids[1:], False) | self._is_preview(table))]

    def notes(self, table: pd.DataFrame) -> list[str]:
        previews = int(self._is_preview(table).sum())
        return [f"Qualtrics previews and test responses ({previews:,}) were left out."] if previews else []

    def own_columns(self, table: pd.DataFrame) -> list[str]:
        of_questions = (
            column for column, cell in table.iloc[1].items() if cell.startswith(f'{QUALTRICS_IDS}"QID')
        )
        return [*self.metadata, *of_questions]

    def _is_preview(self, table: pd.DataFrame) -> np.ndarray:
        found = np.zeros(len(table), dtype=bool)
        for column, values in self.previews.items():
            if column in table:
                found |= table[column].str.casefold().isin(values).to_numpy()
        return found

    def question_columns(self, table: pd.DataFrame) -> list[str]:
        return [
            column
            for column, cell in table.iloc[1].items()
            if cell.startswith(f'{QUALTRICS_IDS}"QID') and not self.recorded.search(cell)
        ]


def tool_of(table: pd.DataFrame) -> Tool:
    if "event_index" in table and "participant_private_id" in table:
        return Gorilla()
    if "psychopyversion" in table:
        return PsychoPy()
    if len(table) > 1 and any(cell.startswith(QUALTRICS_IDS) for cell in table.iloc[1]):
        return Qualtrics()
    return Tool()
