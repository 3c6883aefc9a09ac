from functools import partial
from typing import Any

from django.core.management import CommandParser

from models_engine.planning import summary
from models_engine.planning.figures import figures_of
from models_engine.planning.result import PowerOptions
from studies.management.analysis_command import AnalysisCommand
from studies.management.base import add_options, progress_bar, read_options, study_named
from studies.results.planning import pay_of, plan_now


class Command(AnalysisCommand):
    help = "Simulate a study's draft, to find how many participants and trials tell two models apart."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--models",
            nargs=2,
            required=True,
            metavar=("A", "B"),
            help="labels of the study's runs, or names of models; one name twice gives the rate of false winners",
        )
        add_options(parser, PowerOptions)

    def handle(self, *, slug: str, models: list[str], **given: Any) -> None:
        study, options = study_named(slug), read_options(PowerOptions, given)
        with progress_bar("Simulating studies") as progress:
            power = plan_now(study, models, options, progress)
        figures = {name: partial(draw, power) for name, draw in figures_of(power).items()}
        pay = pay_of(study)
        self.present("plan", summary.as_json(power, pay), summary.tables(power, pay), figures, given)
