import sys
from typing import Any

from django.core.management import CommandParser

from studies.management.base import OnlookerCommand, progress_bar, study_named
from studies.management.reporting import run_models
from studies.results.cohort import Cohort
from studies.results.exports import EXPORTS
from studies.results.report import report_now
from studies.results.table import as_csv


class Command(OnlookerCommand):
    help = "Print one of a study's tables as CSV."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("table", choices=list(EXPORTS))
        parser.add_argument(
            "--simulated", action="store_true", help="use the simulated visits, not the real ones"
        )
        parser.add_argument(
            "--excel", action="store_true", help="mark the file so that Excel reads its accents"
        )

    def handle(self, *, slug: str, table: str, simulated: bool, excel: bool, **options: Any) -> None:
        cohort = Cohort(study_named(slug), simulated)
        if not (simulated or table == "items" or cohort.visits().exists()):
            self.note("There are no real visits yet. --simulated exports simulated ones instead.")
        if table in ("predictions", "scores"):
            run_models(cohort.study)
        if table == "scores":
            with progress_bar("Scoring") as progress:
                report_now(cohort, progress)
        # As bytes, so that the file is UTF-8 whatever the terminal's encoding.
        sys.stdout.buffer.writelines(as_csv(EXPORTS[table].make(cohort), excel=excel))
        sys.stdout.flush()
