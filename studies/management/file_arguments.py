"""Turning the files and names on a command line into the hashes that a recipe holds."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from models_engine.errors import InputError
from models_engine.networks.model_cards import ModelChoice
from models_engine.questions import Value
from models_engine.tables.upload import Upload
from studies.catalog import domains
from studies.modelling.media import keep_table
from studies.modelling.parameter_choices import Picks, built_in, choices, picks_of
from studies.modelling.trained_models import digest_of, models_for_choice
from studies.models import Mission, User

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
    """Return the parameters, with a hash in place of each name of a file, mission, recording or model.

    A table is given as a path. The others are given as the admin lists them, and missions have commas between.
    """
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
    """Return the hash, or the built-in name, of the owner's mission, recording or model that was typed."""
    names = _names(picks, owner)
    found = [value for value, name in names.items() if typed.strip().casefold() in (value, name.casefold())]
    if len(found) > 1:
        raise InputError(f"{owner} has more than one {typed!r}. Give its hash: {' or '.join(found)}.")
    if not found:
        known = ", ".join(list(names.values())[:10]) or "none yet"
        raise InputError(f"{owner} has no {typed!r}, only: {known}.")
    return found[0]


def _names(picks: Picks, owner: User) -> dict[str, str]:
    """Return the name that can be typed for each value of a parameter."""
    if picks == "missions":
        missions = Mission.objects.filter(owner=owner).only("trial", "fingerprint").order_by("trial", "pk")
        return {row.fingerprint: row.trial or f"Unnamed mission {row.pk}" for row in missions}
    if isinstance(picks, ModelChoice):
        trained = {digest_of(row): row.name for row in models_for_choice(owner.pk, picks)}
        return {name: name for name in built_in(picks)} | trained
    return choices(owner.pk, picks)
