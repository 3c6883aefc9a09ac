import json
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine import usar
from models_engine.errors import InputError
from models_engine.gridworld.tomnet.options import TomnetOptions
from models_engine.gridworld.tomnet.training import train_tomnet
from models_engine.networks import require_neural
from models_engine.text_table import print_tables
from models_engine.usar.reading.missions import files_in
from studies.management.base import OnlookerCommand, add_options, progress_bar, read_options
from studies.results.comparisons import read_column_names


class Command(OnlookerCommand):
    help = "Train a network, and print its card."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        kinds = self.add_actions(parser, "kind")
        utterances = kinds.add_parser("utterances", help="fine-tune BERT to find marker talk or map talk")
        utterances.add_argument(
            "tables", type=Path, nargs="*", metavar="TABLE", help="CSV or xlsx, with text, the label and team"
        )
        utterances.add_argument(
            "--test", type=Path, action="append", default=[], metavar="TABLE", help="score on this table"
        )
        utterances.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="OURS=THEIRS",
            help="a column's name in the tables",
        )
        beliefs = kinds.add_parser("beliefs", help="train the GRUs to infer legends")
        beliefs.add_argument(
            "missions",
            type=Path,
            nargs="?",
            metavar="MISSIONS_DIR",
            help="logs and belief tables; default: simulated",
        )
        beliefs.add_argument(
            "--talk",
            default="keywords",
            metavar="DIR",
            help="a model from `train utterances`; default: keywords",
        )
        tomnet = kinds.add_parser("tomnet", help="train ToMnet on simulated gridworld agents")
        for command, options in (
            (utterances, usar.UtteranceOptions),
            (beliefs, usar.BeliefOptions),
            (tomnet, TomnetOptions),
        ):
            command.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model's folder")
            command.add_argument("--json", action="store_true", help="print the scores and the card as JSON")
            add_options(command, options)

    def handle(self, *, kind: str, **given: Any) -> None:
        require_neural()
        card = {"utterances": _train_utterances, "beliefs": self._train_beliefs, "tomnet": _train_tomnet}[
            kind
        ](given)
        self.note(f"Wrote {card.title} to {given['out']}")
        if given["json"]:
            self.stdout.write(json.dumps(card.to_json(), indent=2))
        else:
            print_tables(card.tables(), self.console)

    def _train_beliefs(self, given: dict[str, Any]) -> usar.Card:
        options, talk = read_options(usar.BeliefOptions, given), usar.load_classifier(given["talk"], "marker")
        missions = self._labelled_missions(given["missions"]) if given["missions"] else []
        with progress_bar("Training" if missions else "Simulating missions, then training") as progress:
            return usar.train_beliefs(missions, given["out"], options, progress, talk=talk)

    def _labelled_missions(self, folder: Path) -> list[usar.LabelledMission]:
        if not (files := files_in(folder)):
            raise InputError(f"{folder} holds no mission log.")
        with progress_bar("Reading the missions") as progress:
            readings = usar.read_missions(files, progress)
        for reading in readings:
            for note in reading.notes:
                self.note(f"{reading.mission.trial}: {note}")
        return [usar.LabelledMission(reading.mission, reading.beliefs) for reading in readings]


def _train_utterances(given: dict[str, Any]) -> usar.Card:
    options, columns = read_options(usar.UtteranceOptions, given), read_column_names(given["column"])
    tables, test = ([usar.Upload.at(path, columns) for path in given[name]] for name in ("tables", "test"))
    with progress_bar(f"Fine-tuning {options.encoder}") as progress:
        return usar.train_utterances(tables, given["out"], options, progress, test=test)


def _train_tomnet(given: dict[str, Any]) -> usar.Card:
    with progress_bar("Simulating agents, then training") as progress:
        return train_tomnet(given["out"], read_options(TomnetOptions, given), progress)
