"""The tables of an imported pool: labelled with its source, and empty wherever its file said nothing."""

from collections.abc import Collection

from studies.results.cohort import Cohort
from studies.results.table import Table

NOBODY = {"means": "means", "unattributed": ""}
"""The `participant` of the answers of a pool that has no people, by its layout."""
NOT_KNOWN = (
    *("answered_at", "started_at", "ended_at", "consented_at", "steps_done", "steps_total", "option_order"),
    *("replays", "focus_lost", "stalls", "pastes", "automated", "over_quota", "failed_checks", "flags"),
    *("no_answer", "swapped", "question_order", "step_plays", "step_playback", "step_time_limit"),
)


def nobody_in(cohort: Cohort) -> str | None:
    """Return the `participant` of all answers if they were imported without people, and otherwise None."""
    return NOBODY.get(cohort.study.imported["layout"]) if cohort.imported else None


def has_a_row_for_each_person(columns: Collection[str]) -> bool:
    """Return whether the columns are of a table of people. One of answers can have a factor `outcome` too."""
    return "outcome" in columns and "item" not in columns


def fixed_cells(cohort: Cohort) -> dict[str, str]:
    """Return the cells that are the same in every row, by column, since the pool's file said nothing of them."""
    pool = cohort.study.imported
    fixed = dict.fromkeys(NOT_KNOWN, "") | ({} if pool["has_order"] else {"position": ""})
    if pool["layout"] in NOBODY:
        fixed |= {"participant": NOBODY[pool["layout"]], "attempt": ""}
    if pool["layout"] == "means":
        fixed |= dict.fromkeys(("truth", "correct", "error_deg"), "")
    return fixed


def format_in(layout: str, scored_as: str) -> str:
    """Return how answers in this layout are scored. The means of a choice are shares of its options."""
    return "weights" if (layout, scored_as) == ("means", "choice") else scored_as


def as_imported(table: Table, cohort: Cohort) -> Table:
    pool, fixed = cohort.study.imported, fixed_cells(cohort)
    has_people = pool["layout"] not in NOBODY
    is_of_people = has_a_row_for_each_person(table.columns)

    def labelled(row: dict[str, str]) -> list[str]:
        if "format" in row:
            row["format"] = format_in(pool["layout"], row["format"])
        return [*(fixed.get(column, cell) for column, cell in row.items()), pool["source"]]

    rows = table.rows if has_people or not is_of_people else ()
    return Table(
        (*table.columns, "source"),
        (labelled(dict(zip(table.columns, row, strict=True))) for row in rows),
    )
