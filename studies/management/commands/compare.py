from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.scoring import Report, score
from models_engine.scoring.inputs.columns import listed_options
from models_engine.scoring.scales import FORMATS
from models_engine.tables.upload import MAX_BYTES
from studies.management.base import add_repeated, progress_bar
from studies.management.report_command import ReportCommand
from studies.results.comparisons import (
    ComparisonSettings,
    TableFile,
    read_column_names,
    read_dataset,
    read_rows_to_keep,
)


class Command(ReportCommand):
    help = "Report how far models agree with people, from two files."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("responses", type=Path, help="CSV or xlsx, with participant, item and answer")
        parser.add_argument(
            "predictions", type=Path, nargs="?", help="likewise, with model, item and answer; optional"
        )
        for flag, table in (("--column", "responses"), ("--prediction-column", "predictions")):
            add_repeated(parser, flag, "OURS=THEIRS", f"a column's name in the {table}")
        add_repeated(parser, "--missing", "VALUE", "a spelling of no answer, such as NA")
        add_repeated(parser, "--keep", "COLUMN=VALUE", "use only such rows of responses")
        parser.add_argument("--wide", action="store_true", help="a row is a person, and a column an item")
        parser.add_argument(
            "--format", choices=FORMATS, help="of the responses that state none; default: choice"
        )
        parser.add_argument(
            "--options", default="", metavar="A|B|C", help="likewise; the points of a scale, from low to high"
        )
        parser.add_argument(
            "--margin", type=float, default=0.1, help="for “as accurate as people”; default: 0.1"
        )
        super().add_arguments(parser)

    def make_report(self, options: dict[str, Any]) -> Report:
        settings = ComparisonSettings.read(
            {
                "response_columns": read_column_names(options["column"]),
                "prediction_columns": read_column_names(options["prediction_column"]),
                "keep": read_rows_to_keep(options["keep"]),
                "format": options["format"] or "",
                "options": listed_options(options["options"]),
                **{name: options[name] for name in ("margin", "missing", "wide")},
            }
        )
        predictions = _table_file(options["predictions"]) if options["predictions"] else None
        dataset = read_dataset(_table_file(options["responses"]), predictions, settings)
        with progress_bar("Scoring") as progress:
            return score(dataset, margin=settings.margin, progress=progress)


def _table_file(path: Path) -> TableFile:
    with path.open("rb") as file:
        # One byte past the limit is enough for the reader to refuse it.
        return TableFile(file.read(MAX_BYTES + 1), path.name)
