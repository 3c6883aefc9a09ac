import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.errors import InputError
from studies.catalog import Registry
from studies.management.base import OnlookerCommand, add_pool, add_repeated, progress_bar
from studies.management.intake import cohort_named
from studies.results.cohort import Cohort
from studies.results.exports import EXPORTS, replies_table, zipped
from studies.results.participants import ids_table
from studies.results.table import Table, as_csv

DOMAIN_TABLES: Registry[Callable[[Cohort], Table]] = Registry(lambda domain: domain.exports)


class Command(OnlookerCommand):
    help = "Print one of a study's tables as CSV."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument(
            "table",
            choices=[*EXPORTS, "zip", "dataset", *DOMAIN_TABLES, "replies", "platform-ids"],
            help="zip holds all the tables before it, and dataset is a zip to publish",
        )
        add_pool(parser)
        parser.add_argument(
            "--excel", action="store_true", help="mark the file so that Excel reads its accents"
        )
        parser.add_argument("--out", type=Path, metavar="FILE", help="write this, in place of printing")
        parser.add_argument("--free-text", action="store_true", help="keep typed answers in a dataset")
        parser.add_argument(
            "--survey-answers",
            action="store_true",
            help="keep each person's demographics and other questionnaire answers in a dataset",
        )
        add_repeated(parser, "--author", "NAME", "of a dataset")

    def handle(self, *, slug: str, table: str, simulated: bool, excel: bool, **options: Any) -> None:
        cohort = cohort_named(slug, simulated=simulated, imported=options["imported"])
        is_zip = table in ("zip", "dataset")
        if is_zip and not options["out"] and sys.stdout.isatty():
            raise InputError(
                f"A zip is no text. Send it to a file: onlooker export {slug} {table} --out {slug}.zip"
            )
        if not (cohort.label or table in ("items", "codebook", "replies") or cohort.visits().exists()):
            self.note("There are no real visits yet. --simulated or --imported exports those instead.")
        if is_zip or table in ("predictions", "scores"):
            _bring_up_to_date(cohort, with_report=table != "predictions")
        if table == "zip":
            chunks = zipped(cohort, excel=excel)
        elif table == "dataset":
            from studies.results.dataset.writer import packed_dataset

            with progress_bar("Writing the data set") as progress:
                chunks = packed_dataset(
                    cohort,
                    free_text=options["free_text"],
                    survey_answers=options["survey_answers"],
                    authors=options["author"],
                    progress=progress,
                )
        elif table == "replies":
            chunks = as_csv(replies_table(cohort.study), excel=excel)
        elif table in DOMAIN_TABLES:
            chunks = as_csv(DOMAIN_TABLES[table](cohort), excel=excel)
        else:
            made = (
                ids_table(cohort.study, by=None) if table == "platform-ids" else EXPORTS[table].make(cohort)
            )
            chunks = as_csv(made, excel=excel)
        if options["out"]:
            with options["out"].open("wb") as file:
                file.writelines(chunks)
            return
        # As bytes, so that the file is UTF-8 whatever the terminal's encoding.
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.flush()


def _bring_up_to_date(cohort: Cohort, *, with_report: bool) -> None:
    # Here, so that a plain export does not wait for the scorer's libraries.
    from studies.management.report_command import run_models
    from studies.results.report import report_now

    run_models(cohort.study)
    if with_report:
        with progress_bar("Scoring") as progress:
            report_now(cohort, progress)
