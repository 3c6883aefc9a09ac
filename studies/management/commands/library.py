from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.errors import InputError
from models_engine.text_table import TextTable, plain_text, print_tables
from studies.library import ENTRIES, entry_named
from studies.library.folders import write_folder
from studies.library.sources import is_fetched
from studies.management.base import OnlookerCommand, progress_bar

NOTE = (
    "`onlooker library NAME` says more. `onlooker bench` scores models on them, and\n"
    "`onlooker study new SLUG --preset library --set experiment=NAME` makes one a study."
)


class Command(OnlookerCommand):
    help = "List the published experiments, or describe one. Only --out fetches anything."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", nargs="?", help="an experiment")
        parser.add_argument("--out", type=Path, metavar="DIR", help="write that experiment as a study folder")

    def handle(self, *, name: str | None, out: Path | None, **options: Any) -> None:
        if name is None:
            if out:
                raise InputError(
                    "Say which experiment to write, as in: onlooker library food-trucks --out DIR"
                )
            header = ("Name", "About", "Source", "People", "Licence", "Size")
            print_tables([TextTable("", header, tuple(map(_row, ENTRIES)), NOTE)], self.console)
            return
        entry = entry_named(name)
        if out:
            with progress_bar(f"Getting {name}") as progress:
                write_folder(entry, out, progress)
            self.stdout.write(f"Wrote {out}.")
            return
        files = f"Files: {len(entry.files)}, {entry.megabytes:g} MB, from {entry.address}"
        facts = (entry.citation, files, f"Licence: {entry.licence}", f"People: {entry.people}")
        for line in (entry.summary, "", *facts, "", f"How it differs from the original: {entry.differences}"):
            self.console.print(plain_text(line), soft_wrap=True)


def _row(name: str) -> tuple[str, ...]:
    entry = entry_named(name)
    source = f"{entry.authors}\n{entry.repository.rpartition('/')[0]}"
    size = f"{entry.megabytes:g} MB\n{'fetched' if is_fetched(entry) else ''}"
    return name, entry.summary, source, entry.people, entry.licence, size
