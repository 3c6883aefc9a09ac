from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.errors import InputError
from models_engine.scoring import Report
from studies import upgrades
from studies.management.base import progress_bar
from studies.management.report_command import ReportCommand
from studies.results.dataset.recompute import corrections, differences, recompute

MOST_SHOWN = 20


class Command(ReportCommand):
    help = "Score a published data set again, and check its figures."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, help="the unpacked data set")
        super().add_arguments(parser)

    def make_report(self, options: dict[str, Any]) -> Report:
        with progress_bar("Scoring") as progress:
            report, published = recompute(options["folder"], progress)
        self.figures, self.differing = differences(report, published)
        self.corrections = corrections(report, published, self.differing) if published.caution else None
        return report

    def handle(self, **options: Any) -> None:
        super().handle(**options)
        if len(self.differing) or self.corrections:
            self.note(self.differing.head(MOST_SHOWN).to_string(index=False))
            summary = f"{len(self.differing):,} of {self.figures:,} figures differ from the published ones."
            if self.corrections is None:
                raise InputError(summary)
            self.note("\n".join(["Where the corrected method differs:", *self.corrections]))
            raise InputError(f"{summary} {upgrades.CORRECTED}")
        self.note(f"All {self.figures:,} figures are the same as the published ones.")
