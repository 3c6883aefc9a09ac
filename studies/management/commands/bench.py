import json
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.errors import InputError
from models_engine.text_table import plain_text, print_tables
from studies.design.generation import MAX_SEED
from studies.library.bench import run_bench
from studies.library.page import write_page
from studies.management.accepting import accepted_requests, add_requests
from studies.management.base import OnlookerCommand, add_repeated, progress_bar


class Command(OnlookerCommand):
    help = "Score models against the people of published experiments, whose files are fetched on first use."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "models", nargs="*", metavar="MODEL", help="a name, or FILE.py:CLASS; default: the built-in ones"
        )
        add_repeated(parser, "--only", "NAME", "an experiment that `onlooker library` lists; default: all")
        add_repeated(parser, "--set", "NAME=VALUE", "a parameter, for each model that has it")
        parser.add_argument("--seed", type=int, default=0, help="the models' seed; default: 0")
        add_requests(parser)
        parser.add_argument("--json", action="store_true", help="print the scores as one JSON document")
        parser.add_argument(
            "--out", type=Path, metavar="DIR", help="also write bench.html, its figure and JSON"
        )

    def handle(self, **options: Any) -> None:
        if not 0 <= options["seed"] <= MAX_SEED:
            raise InputError(f"The seed must be from 0 to {MAX_SEED}.")
        parameters = {}
        for setting in options["set"]:
            name, is_pair, value = setting.partition("=")
            if not is_pair:
                raise InputError(f"--set takes NAME=VALUE, unlike {setting!r}.")
            parameters[name.strip().replace("-", "_")] = value
        if options["out"]:
            options["out"].mkdir(parents=True, exist_ok=True)

        board = run_bench(
            options["models"],
            only=options["only"],
            parameters=parameters,
            seed=options["seed"],
            accept=partial(accepted_requests, options["requests"]),
            tell=self.note,
            watch=progress_bar,
        )
        if options["out"]:
            self.note(f"Wrote {write_page(board, options['out'])}")
        if options["json"]:
            self.stdout.write(json.dumps(board.to_json(), indent=2))
            return
        print_tables([board.table()], self.console)
        for sentence in (*board.remarks(), "", *board.headlines()):
            self.console.print(plain_text(sentence), soft_wrap=True)
