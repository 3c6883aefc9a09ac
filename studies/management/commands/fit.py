from functools import partial
from typing import Any

from django.core.management import CommandParser

from models_engine.fitting import summary
from models_engine.fitting.figures import figures_of
from models_engine.fitting.result import FitOptions
from studies.management.analysis_command import AnalysisCommand
from studies.management.base import add_options, add_pool, progress_bar, read_options
from studies.management.intake import cohort_named
from studies.results.fitting import fit_now


class Command(AnalysisCommand):
    help = "Estimate the models' parameters from a study's answers."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_pool(parser)
        add_options(parser, FitOptions)

    def handle(self, *, slug: str, simulated: bool, **given: Any) -> None:
        cohort = cohort_named(slug, simulated=simulated, imported=given["imported"])
        options = read_options(FitOptions, given)
        with progress_bar("Fitting") as progress:
            fit = fit_now(cohort, options, progress)
        figures = {name: partial(draw, fit) for name, draw in figures_of(fit).items()}
        self.present("fit", summary.as_json(fit), summary.tables(fit), figures, given)
