import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine import usar
from models_engine.usar.utterances.classifiers import classify_table
from models_engine.usar.utterances.keywords import PATTERNS
from studies.management.base import OnlookerCommand, add_repeated, progress_bar
from studies.results.comparisons import read_column_names
from studies.results.table import Table, as_csv


class Command(OnlookerCommand):
    help = "Print a table of utterances as CSV, with `probability` and `predicted` added."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "model", metavar="DIR", help="a model from `train utterances`, or the word keywords"
        )
        parser.add_argument("table", type=Path, metavar="TABLE", help="CSV or xlsx, with a text column")
        parser.add_argument("--topic", choices=list(PATTERNS), help="for keywords; default: marker")
        add_repeated(parser, "--column", "OURS=THEIRS", "a column's name in the table")
        parser.add_argument(
            "--excel", action="store_true", help="mark the file so that Excel reads its accents"
        )

    def handle(self, *, model: str, table: Path, excel: bool, **given: Any) -> None:
        upload = usar.Upload.at(table, read_column_names(given["column"]))
        classifier = usar.load_classifier(model, given["topic"])
        if classifier.simulated:
            self.note("This model was trained with simulated speech.")
        with progress_bar("Classifying") as progress:
            frame = classify_table(classifier, upload, progress)
        rows = frame.astype(str).itertuples(index=False, name=None)
        # As bytes, so that the file is UTF-8 whatever the terminal's encoding.
        sys.stdout.buffer.writelines(as_csv(Table(list(frame.columns), rows), excel=excel))
        sys.stdout.flush()
