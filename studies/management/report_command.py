"""What the commands that give out results share."""

import json
import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.scoring import Report, print_report, write_report
from studies.management.base import OnlookerCommand, progress_bar
from studies.modelling.predictions import catch_up
from studies.modelling.runs import is_spoilt
from studies.models import Run, Study


class ReportCommand(OnlookerCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the report as one JSON document")
        parser.add_argument(
            "--out", type=Path, metavar="DIR", help="also write report.html, its figures and tables"
        )

    def make_report(self, options: dict[str, Any]) -> Report:
        raise NotImplementedError

    def handle(self, **options: Any) -> None:
        if options["out"]:
            options["out"].mkdir(parents=True, exist_ok=True)
        report = self.make_report(options)
        if options["out"]:
            self.note(f"Wrote {write_report(report, options['out'])}")
        if options["json"]:
            self.stdout.write(json.dumps(report.to_json(), indent=2))
        else:
            print_report(report, self.console)


def run_models(study: Study) -> None:
    """Make the predictions that the workers have not made yet, and try once more any model that failed."""
    with progress_bar("Running the models") as progress:
        catch_up(study, progress, retry_failed=True)
    failed = Run.objects.filter(version__study=study).exclude(error="")
    for run in {run.label: run for run in failed}.values():
        what = "failed, and is left out" if is_spoilt(run) else "has stopped"
        print(f"Warning: the model {run.label} {what}. {run.error}", file=sys.stderr)
