from typing import Any

from django.core.management import CommandParser

from models_engine.errors import InputError
from models_engine.scoring import Report
from studies.design.publishing import freeze_for_scoring
from studies.importing.folder_tables import has_answers_to_score
from studies.management.base import add_pool, progress_bar, study_named
from studies.management.intake import finish_intake, progress_bar_once_needed
from studies.management.report_command import ReportCommand, run_models
from studies.models import Pool
from studies.results.cohort import Cohort
from studies.results.report import report_now


class Command(ReportCommand):
    help = "Run every model that can answer, then report how far each agrees with people."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        add_pool(parser)
        super().add_arguments(parser)

    def make_report(self, options: dict[str, Any]) -> Report:
        study = study_named(options["slug"])
        finish_intake(study)
        if has_answers_to_score(study):
            if not options["imported"]:
                raise InputError(
                    f"{study} has not been published. --imported scores the answers in its folder."
                )
            with progress_bar_once_needed("Taking in the folder’s tables") as progress:
                freeze_for_scoring(study, watch=progress)
        if study.live is None:
            raise InputError(f"{study} has not been published, so it has no answers to score.")
        cohort = Cohort.asked_for(study, simulated=options["simulated"], imported=options["imported"])
        run_models(study)
        for pool in (Pool.SIMULATED, Pool.IMPORTED) if not cohort.label else ():
            if study.visits.filter(pool=pool).exists():
                self.note(f"{pool.label} visits are left out. --{pool.value} reports on them instead.")
        with progress_bar("Scoring") as progress:
            return report_now(cohort, progress)
