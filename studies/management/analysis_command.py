"""What the commands `fit` and `plan` share."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.plotting import figure_files
from models_engine.text_table import TextTable, print_tables
from studies.management.base import OnlookerCommand


class AnalysisCommand(OnlookerCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--json", action="store_true", help="print the result as one JSON document")
        parser.add_argument("--out", type=Path, metavar="DIR", help="also write the JSON and the figures")

    def execute(self, *args: Any, **options: Any) -> Any:
        # First, so that a folder that cannot be made costs no waiting.
        if options["out"]:
            options["out"].mkdir(parents=True, exist_ok=True)
        return super().execute(*args, **options)

    def present(
        self,
        name: str,
        document: dict[str, Any],
        tables: Iterable[TextTable],
        figures: Mapping[str, Callable[[], Any]],
        options: dict[str, Any],
    ) -> None:
        text = json.dumps(document, indent=2)
        if out := options["out"]:
            (out / f"{name}.json").write_text(text, encoding="utf-8")
            for stem, draw in figures.items():
                for file_name, image in figure_files(stem, draw()):
                    (out / file_name).write_bytes(image)
            self.note(f"Wrote {name}.json and the figures to {out}")
        if options["json"]:
            self.stdout.write(text)
        else:
            self.console.print("\n".join(document["findings"]), end="\n\n")
            print_tables(tables, self.console)
