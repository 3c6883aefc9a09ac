import json
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.text_table import print_tables
from studies.domains.walks.replications import EXPERIMENTS, experiment_named, result_files
from studies.management.base import OnlookerCommand, add_options, progress_bar, read_options


class Command(OnlookerCommand):
    help = "Rerun an experiment of Nguyen & Gonzalez (2021), and print the paper's numbers beside ours."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        experiments = self.add_actions(parser, "experiment")
        for name, title in EXPERIMENTS.items():
            command = experiments.add_parser(name, help=title, description=title)
            command.add_argument("--json", action="store_true", help="print the results as one JSON document")
            command.add_argument("--out", type=Path, metavar="DIR", help="also write the tables and figures")
            add_options(command, experiment_named(name).Options)

    def handle(self, *, experiment: str, out: Path | None, **given: Any) -> None:
        module = experiment_named(experiment)
        options = read_options(module.Options, given)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        with progress_bar(EXPERIMENTS[experiment]) as progress:
            result = module.run(options, progress)
        if out:
            for name, data in result_files(result):
                (out / name).write_bytes(data)
            self.note(f"Wrote the tables and figures to {out}")
        if given["json"]:
            self.stdout.write(json.dumps(result.to_json(), indent=2))
            return
        print_tables(result.summary(), self.console)
