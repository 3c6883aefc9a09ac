from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine import usar
from models_engine.errors import InputError
from models_engine.plotting import FILE_TYPES, figure_bytes
from models_engine.text_table import print_tables
from studies.domains.usar.management import add_transcript_clock, transcript_offset
from studies.management.base import (
    OnlookerCommand,
    add_options,
    progress_bar,
    read_options,
)

FILES_HELP = "an ASIST log or a table of events, with any FoV log, transcript, maps and belief table"


class Command(OnlookerCommand):
    help = "Inspect or simulate a search-and-rescue mission, or infer its rescuers' legends."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        actions = self.add_actions(parser, "action")
        inspect = actions.add_parser("inspect", help="say what a log holds, and what was skipped")
        timeline = actions.add_parser("timeline", help="infer each rescuer's legend over time")
        for reader in (inspect, timeline):
            reader.add_argument("files", type=Path, nargs="+", metavar="FILE", help=FILES_HELP)
            reader.add_argument("--json", action="store_true", help="print one JSON document")
            add_transcript_clock(reader)
        timeline.add_argument(
            "--talk",
            default="keywords",
            metavar="DIR",
            help="a model from `train utterances`; default: keywords",
        )
        timeline.add_argument(
            "--model",
            default="count-rule",
            metavar="DIR",
            help="a model from `train beliefs`; default: count-rule",
        )
        timeline.add_argument("--team", action="store_true", help="use that model's team GRU")
        timeline.add_argument("--split", action="store_true", help="use that model's split GRU")
        timeline.add_argument("--figure", type=Path, metavar="FILE", help="draw it, as .png, .svg or .pdf")

        simulate = actions.add_parser(
            "simulate", help="write a simulated log, its true beliefs and its speech"
        )
        simulate.add_argument("--out", type=Path, required=True, metavar="DIR")
        simulate.add_argument(
            "--map",
            type=Path,
            nargs="+",
            action="extend",
            default=[],
            metavar="FILE",
            help="an ASIST semantic map, with any block map and table of victims; default: a generated office",
        )
        add_options(simulate, usar.SimulationOptions)

    def handle(self, *, action: str, **given: Any) -> None:
        if action == "simulate":
            self._simulate(given)
            return
        result = usar.summarize(_read(given)) if action == "inspect" else self._timeline(given)
        if given["json"]:
            self.stdout.write(result.model_dump_json(indent=2))
        else:
            print_tables(result.tables(), self.console)

    def _simulate(self, given: dict[str, Any]) -> None:
        options = read_options(usar.SimulationOptions, given)
        with progress_bar("Simulating") as progress:
            files = usar.simulate_mission(options, [usar.Upload.at(path) for path in given["map"]], progress)
        given["out"].mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            (given["out"] / name).write_bytes(data)
            self.stdout.write(str(given["out"] / name))

    def _timeline(self, given: dict[str, Any]) -> usar.Timeline:
        figure: Path | None = given["figure"]
        file_type = next(
            (each for each in FILE_TYPES if figure and figure.suffix.lower() == f".{each}"), None
        )
        if figure and not file_type:
            raise InputError(f"The figure's name must end in .png, .svg or .pdf, unlike {figure.name}.")
        model = usar.load_belief_model(given["model"], given["team"], split=given["split"])
        talk = usar.load_classifier(given["talk"], "marker")
        reading = _read(given)
        for note in reading.notes:
            self.note(note)
        with progress_bar("Finding marker talk") as progress:
            timeline = usar.infer_timeline(reading.mission, talk, model, reading.beliefs, progress)
        if figure and file_type:
            figure.parent.mkdir(parents=True, exist_ok=True)
            figure.write_bytes(figure_bytes(timeline.figure(), file_type))
            self.note(f"Wrote {figure}")
        return timeline


def _read(given: dict[str, Any]) -> usar.Reading:
    with progress_bar("Reading") as progress:
        files = [usar.Upload.at(path) for path in given["files"]]
        return usar.read_mission(files, progress, transcript_offset_s=transcript_offset(given))
