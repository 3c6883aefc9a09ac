import json
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.networks import require_neural
from models_engine.text_table import print_tables
from studies.management.base import OnlookerCommand, add_options, read_options
from studies.modelling.trained_models import MODEL_KINDS, model_kind


class Command(OnlookerCommand):
    help = "Train a network, and print its card."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        actions = self.add_actions(parser, "kind")
        for name in MODEL_KINDS:
            kind = model_kind(name)
            command = actions.add_parser(name, help=kind.command_help)
            kind.add_arguments(command)
            command.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model's folder")
            command.add_argument("--json", action="store_true", help="print the scores and the card as JSON")
            add_options(command, kind.Options)

    def handle(self, **given: Any) -> None:
        require_neural()
        kind = model_kind(given["kind"])
        card = kind.train_from_files(read_options(kind.Options, given), given)
        self.note(f"Wrote {card.title} to {given['out']}")
        if given["json"]:
            self.stdout.write(json.dumps(card.to_json(), indent=2))
        else:
            print_tables(card.tables(), self.console)
