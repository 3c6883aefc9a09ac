"""Published experiments with their people's answers: fetching them, scoring models on them, and running them again."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from models_engine.errors import InputError

if TYPE_CHECKING:
    from studies.library.entry import Entry

ENTRIES = {
    "food-trucks": "studies.library.entries.food_trucks:ENTRY",
    "doors-keys-gems": "studies.library.entries.doors_keys_gems:ENTRY",
    "gem-hunt": "studies.library.entries.gem_hunts:SINGLE",
    "gem-hunt-reuse": "studies.library.entries.gem_hunts:REUSE",
    "belief-statements": "studies.library.entries.belief_statements:ENTRY",
    "help-or-hinder": "studies.library.entries.help_or_hinder:ENTRY",
}


def entry_named(name: str) -> "Entry":
    if name not in ENTRIES:
        raise InputError(f"The library has no experiment {name!r}. Choose from {', '.join(ENTRIES)}.")
    return resolve_name(ENTRIES[name])
