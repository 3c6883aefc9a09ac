from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.scoring import Report, score
from models_engine.tables.limits import MAX_BYTES
from studies.management.base import progress_bar
from studies.management.reporting import ReportCommand
from studies.results.comparisons import TableFile, read_column_names, read_dataset


class Command(ReportCommand):
    help = "Report how far models agree with people, from two files."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("responses", type=Path, help="CSV or xlsx, with participant, item and answer")
        parser.add_argument("predictions", type=Path, help="CSV or xlsx, with model, item and answer")
        for flag, table in (("--column", "responses"), ("--prediction-column", "predictions")):
            parser.add_argument(
                flag,
                action="append",
                default=[],
                metavar="OURS=THEIRS",
                help=f"a column's name in the {table}",
            )
        parser.add_argument(
            "--margin", type=float, default=0.1, help="for “as accurate as people”; default: 0.1"
        )
        super().add_arguments(parser)

    def make_report(self, options: dict[str, Any]) -> Report:
        dataset = read_dataset(
            _table_file(options["responses"], options["column"]),
            _table_file(options["predictions"], options["prediction_column"]),
        )
        with progress_bar("Scoring") as progress:
            return score(dataset, margin=options["margin"], progress=progress)


def _table_file(path: Path, column_names: list[str]) -> TableFile:
    with path.open("rb") as file:
        # One byte past the limit is enough for the reader to refuse it.
        return TableFile(file.read(MAX_BYTES + 1), path.name, read_column_names(column_names))
