from functools import partial
from typing import Any

from django.core.management import CommandParser

from models_engine.errors import InputError
from models_engine.planning import summary
from models_engine.planning.figures import figures_of
from models_engine.planning.result import PowerOptions
from studies.management.analysis_command import AnalysisCommand
from studies.management.base import add_options, progress_bar, read_options, study_named
from studies.results.planning import Aim, pay_of, plan_now


class Command(AnalysisCommand):
    help = "Simulate a study's draft, to find how many participants tell two models apart, or show an effect."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        aim = parser.add_mutually_exclusive_group(required=True)
        aim.add_argument(
            "--models",
            nargs=2,
            metavar=("A", "B"),
            help="labels of the study's runs, or names of models; one name twice gives the rate of false winners",
        )
        aim.add_argument(
            "--effect", metavar="FACTOR", help="condition, a factor, or an interaction such as 'A × B'"
        )
        parser.add_argument(
            "--levels", nargs=2, metavar=("A", "B"), help="the two levels, if the factor has more"
        )
        add_options(parser, PowerOptions)

    def handle(self, *, slug: str, models: list[str] | None, effect: str | None, **given: Any) -> None:
        if not effect and any(given.get(name) for name in ("levels", "size", "of")):
            raise InputError("The options --levels, --size and --of go with --effect.")
        if not (models or effect):
            raise InputError("Name a factor after --effect, such as condition.")
        aim = Aim(models or (), effect or "", given["levels"] or ())
        study, options = study_named(slug), read_options(PowerOptions, given)
        with progress_bar("Simulating studies") as progress:
            power = plan_now(study, aim, options, progress)
        figures = {name: partial(draw, power) for name, draw in figures_of(power).items()}
        pay = pay_of(study)
        self.present("plan", summary.as_json(power, pay), summary.tables(power, pay), figures, given)
