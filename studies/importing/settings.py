"""A folder's settings, and the texts that it has as files."""

from typing import Any

from models_engine.errors import InputError
from models_engine.tables import column_name, read_shown_table, refuse_error_cells, require_named
from models_engine.tables.cells import FLAGS
from models_engine.tables.formulas import unguarded
from studies.design.problems import Problems
from studies.document import MAX_TRIALS, MAX_TRIES
from studies.importing.language import read_phrases
from studies.importing.materials import Materials
from studies.importing.presentation import whole_number
from studies.importing.preset import MAX_MINUTES, UNLIMITED, Parameters

TEXTS = {"instructions": "instructions.md", "consent_text": "consent.md", "debrief_text": "debrief.md"}
SETTINGS = (
    *("title", "contact", "language", "minutes", "shuffle", "per_person", "feedback", "quiz_tries"),
    *("consent", "attention_checks", "demographics", "questionnaires", "debrief", "source", "report_note"),
)
MAX_NOTES = 50


def read_flag(name: str, cell: str) -> bool:
    if cell.casefold() not in FLAGS:
        raise InputError(f"{name} must be yes or no, not {cell[:40]!r}")
    return FLAGS[cell.casefold()] == 1


def read_tries(cell: str) -> int:
    if cell.casefold() in UNLIMITED:
        return MAX_TRIES
    try:
        return whole_number("quiz_tries", cell, MAX_TRIES)
    except InputError as error:
        raise InputError(
            f"quiz_tries must be a whole number from 1, or unlimited, not {cell[:40]!r}"
        ) from error


def read_settings(materials: Materials, problems: Problems) -> tuple[dict[str, Any], list[str]]:
    """Return the preset's parameters that the folder states, and its notes for the report."""
    folder = materials.folder
    stated: dict[str, Any] = {}
    notes: list[str] = []
    for parameter, name in TEXTS.items():
        if name in folder:
            with problems.at(name):
                stated[parameter] = materials.markdown(folder.text(name).strip())
                Parameters.read({parameter: stated[parameter]})
    with problems.at():
        if name := folder.table("settings"):
            table = read_shown_table(folder.read(name), name, expected=("setting", "value")).shown
            require_named(table, ("setting", "value"))
            refuse_error_cells(table, ("setting", "value"))
            for row, typed, cell in table[["setting", "value"]].itertuples():
                with problems.at(f"{name}, row {row}"):
                    if (setting := column_name(typed)) not in SETTINGS:
                        raise InputError(f"there is no setting {typed!r}. They are {', '.join(SETTINGS)}")
                    if cell and setting == "report_note":
                        notes.append(unguarded(cell))
                    elif cell:
                        value = _value(setting, unguarded(cell))
                        if stated.setdefault(setting, value) != value:
                            raise InputError(f"an earlier row gives {setting} another value")
            if len(notes) > MAX_NOTES:
                raise InputError(f"{name} has {len(notes):,} notes for the report. The limit is {MAX_NOTES}.")
    with problems.at():
        if name := folder.table("phrases"):
            if "language" not in stated:
                raise InputError(
                    f"{name} needs the setting language. If it is something else, rename the file."
                )
            stated["phrases"] = read_phrases(folder.read(name), name, problems)
    return stated, notes


def _value(setting: str, cell: str) -> Any:
    value: Any = cell
    if setting == "quiz_tries":
        value = read_tries(cell)
    elif setting == "per_person":
        value = None if cell.casefold() == "all" else whole_number(setting, cell, MAX_TRIALS)
    elif setting == "minutes":
        value = whole_number(setting, cell, MAX_MINUTES)
    elif setting == "attention_checks" or Parameters.model_fields[setting].annotation is bool:
        value = int(FLAGS[cell.casefold()]) if cell.casefold() in FLAGS else cell
    return getattr(Parameters.read({setting: value}), setting)
