"""Turning the files and names on a command line into the hashes that a recipe holds."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from models_engine.errors import InputError
from models_engine.questions import Value
from models_engine.tables.upload import Upload
from studies.catalog import domains
from studies.modelling.media import keep_table
from studies.modelling.parameter_choices import Picks, choices, picks_of
from studies.models import User

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


class FileArguments:
    """How a domain's presets take the files of `study new --files`."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Add the flags that say how to read the files."""

    def parameters(
        self, paths: Sequence[Path], schema: type[Value], owner: User, flags: dict[str, Any]
    ) -> dict[str, Any]:
        """Store the files, and return the preset's parameters that name them."""
        raise NotImplementedError


def add_file_flags(parser: ArgumentParser) -> None:
    for domain in domains():
        if domain.file_arguments:
            resolve_name(domain.file_arguments)().add_arguments(parser)


def from_files(preset: str, schema: type[Value], owner: User, flags: dict[str, Any]) -> dict[str, Any]:
    """Store the files of `--files`, and return the preset's parameters that name them."""
    if not flags["files"]:
        return {}
    for domain in domains():
        if preset in domain.presets and domain.file_arguments:
            return resolve_name(domain.file_arguments)().parameters(flags["files"], schema, owner, flags)
    raise InputError("This preset takes no files.")


def by_hash(typed: dict[str, str], schema: type[Value], owner: User) -> dict[str, Any]:
    """A table is a path. Missions, with commas between, a recording and a model are the names that the admin lists."""
    parameters: dict[str, Any] = dict(typed)
    for name, picks in picks_of(schema).items():
        if name not in typed or picks == "nothing":
            continue
        if picks == "table":
            parameters[name] = keep_table(owner.pk, Upload.at(typed[name]))
        elif picks == "missions":
            parameters[name] = [
                value_named(each, picks, owner) for each in typed[name].split(",") if each.strip()
            ]
        else:
            parameters[name] = value_named(typed[name], picks, owner)
    return parameters


def value_named(typed: str, picks: Picks, owner: User) -> str:
    names = {value: label.partition(" (simulated")[0] for value, label in choices(owner.pk, picks).items()}
    found = [value for value, name in names.items() if typed.strip().casefold() in (value, name.casefold())]
    if len(found) != 1:
        known = (
            ", ".join(name if len(value) == 64 else value for value, name in list(names.items())[:10])
            or "none yet"
        )
        cause = (
            f"more than one {typed!r}. Give its hash: {' or '.join(found)}"
            if found
            else f"no {typed!r}, only: {known}"
        )
        raise InputError(f"{owner} has {cause}.")
    return found[0]
