import json
from argparse import SUPPRESS, BooleanOptionalAction
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from django.core.management import CommandParser
from pydantic.fields import FieldInfo
from rich import box
from rich.table import Table

from studies.management.base import OnlookerCommand, progress_bar
from studies.modelling.replications import EXPERIMENTS, experiment_named, result_files


class Command(OnlookerCommand):
    help = "Rerun an experiment of Nguyen & Gonzalez (2021), and print the paper's numbers beside ours."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        experiments = self.add_actions(parser, "experiment")
        for name, title in EXPERIMENTS.items():
            own = experiments.add_parser(name, help=title, description=title)
            own.add_argument("--json", action="store_true", help="print the results as one JSON document")
            own.add_argument("--out", type=Path, metavar="DIR", help="also write the tables and figures")
            for option, field in experiment_named(name).Options.model_fields.items():
                own.add_argument(f"--{option.replace('_', '-')}", default=SUPPRESS, **_flag(field))

    def handle(self, *, experiment: str, out: Path | None, **given: Any) -> None:
        module = experiment_named(experiment)
        options = module.Options.read(
            {name: given[name] for name in module.Options.model_fields if name in given}
        )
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
        for summary in result.summary():
            table = Table(*summary.header, box=box.SIMPLE_HEAD)
            for row in summary.rows:
                table.add_row(*row)
            self.console.print(summary.title, style="bold")
            self.console.print(table)
            self.console.print(summary.note, end="\n\n")


def _flag(field: FieldInfo) -> dict[str, Any]:
    described = {"help": f"{field.description or field.title} Default: {field.default}.".replace("%", "%%")}
    if field.annotation is bool:
        return described | {"action": BooleanOptionalAction}
    if get_origin(field.annotation) is Literal:
        choices = get_args(field.annotation)
        return described | {"choices": choices, "type": type(choices[0])}
    return described | {"metavar": "N"}
