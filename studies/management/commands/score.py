from typing import Any

from django.core.management import CommandParser

from models_engine.errors import InputError
from models_engine.scoring import Report
from studies.management.base import progress_bar, study_named
from studies.management.report_command import ReportCommand, run_models
from studies.results.cohort import Cohort
from studies.results.report import report_now


class Command(ReportCommand):
    help = "Run every model that can answer, then report how far each agrees with people."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument(
            "--simulated", action="store_true", help="use the simulated visits, not the real ones"
        )
        super().add_arguments(parser)

    def make_report(self, options: dict[str, Any]) -> Report:
        study = study_named(options["slug"])
        if study.live is None:
            raise InputError(f"{study} has not been published, so it has no answers to score.")
        run_models(study)
        if not options["simulated"] and Cohort(study, True).visits().exists():
            self.note("Simulated visits are left out. --simulated reports on them instead.")
        with progress_bar("Scoring") as progress:
            return report_now(Cohort(study, options["simulated"]), progress)
