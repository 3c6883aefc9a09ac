import json
import secrets
from dataclasses import asdict
from typing import Any

from django.core.management import CommandParser

from studies.management.base import OnlookerCommand, progress_bar, study_named
from studies.participation.simulation import next_seed, simulate


class Command(OnlookerCommand):
    help = "Send simulated participants through a study. They are kept apart from real ones."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--participants", type=int, required=True, metavar="N")
        parser.add_argument(
            "--observer", metavar="NAME", help="the model that they answer like; default: the first"
        )
        parser.add_argument("--url", help="a running server with the same database; default: in this process")
        parser.add_argument(
            "--concurrency", type=int, default=1, metavar="N", help="how many take part at once"
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *, slug: str, participants: int, **options: Any) -> None:
        study = study_named(slug)
        with progress_bar("Simulating participants") as progress:
            tally = simulate(
                study,
                participants,
                batch=secrets.token_hex(8),
                seed=next_seed(study),
                observer=options["observer"],
                url=options["url"],
                concurrency=options["concurrency"],
                progress=progress,
            )
        summary = (
            f"{tally.completed} simulated participants completed {slug}, and gave {tally.responses} answers."
        )
        self.stdout.write(json.dumps(asdict(tally)) if options["json"] else summary)
