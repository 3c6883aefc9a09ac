import logging
import os
import sys
import threading
import time
import warnings
from pathlib import Path
from typing import Any

from celery import current_app
from celery.worker import state
from django.core.management import CommandParser
from django.db import connection

from studies import jobs
from studies.backup import present
from studies.management.base import OnlookerCommand
from studies.modelling.model_process import stop_child
from studies.tasks import activity

logger = logging.getLogger(__name__)

NICENESS = 10
HEALTH_EVERY_S = 10
IDLE_S = 30


class Command(OnlookerCommand):
    help = "Run one job at a time from a queue, until Ctrl-C. Start as many as you like, on any machine."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "queue",
            choices=jobs.QUEUES,
            help="short: models and reports; long: training, simulation and all of clips; "
            "clips: clips, and building studies from files; language: language models",
        )
        parser.add_argument(
            "--health-file",
            type=Path,
            metavar="FILE",
            help=f"touched every {HEALTH_EVERY_S} s while the database and the broker answer",
        )
        parser.add_argument("--until-idle", action="store_true", help=f"stop after {IDLE_S} s with no job")

    def handle(self, *, queue: str, health_file: Path | None, until_idle: bool, **options: Any) -> None:
        if hasattr(os, "nice"):
            # Where it shares cores with the web server, participants come first.
            os.nice(max(NICENESS - os.nice(0), 0))
        if health_file:
            threading.Thread(target=_report_health, args=(health_file,), daemon=True).start()
        is_resting = threading.Event()
        # On Windows, a process cannot start itself afresh and stay the same process.
        if until_idle or sys.platform != "win32":
            threading.Thread(target=_stop_when_idle, args=(until_idle, is_resting), daemon=True).start()
        warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
        queues = "long,clips" if queue == "long" else queue
        # The solo pool forks nothing, which numba's and torch's threads would not survive.
        with present():
            current_app.worker_main(
                [
                    # Django's checks would load the whole admin, which takes seconds and over 100 MB.
                    "--skip-checks",
                    *("--quiet", "worker", "--pool", "solo", "--queues", queues),
                    *("--hostname", f"{queue}-{os.getpid()}@%h"),
                    *("--without-gossip", "--without-mingle", "--without-heartbeat"),
                ]
            )
        if is_resting.is_set() and not until_idle:
            # Python never unloads a library, so only a new start gives back what the jobs have loaded.
            stop_child()
            os.execv(sys.executable, sys.orig_argv)


def _stop_when_idle(even_if_unused: bool, is_resting: threading.Event) -> None:
    while not (activity.idle_s > IDLE_S and (even_if_unused or activity.has_worked)):
        time.sleep(1)
    is_resting.set()
    # Celery stops between jobs, so one that has just begun is finished first.
    state.should_stop = 0


def _report_health(path: Path) -> None:
    while True:
        try:
            connection.ensure_connection()
            with current_app.connection_for_read() as broker:
                broker.ensure_connection(max_retries=0)
            path.touch()
        except Exception as error:  # The database and each transport have their own.
            logger.warning("This worker is not healthy: %s", error)
        finally:
            connection.close()
        time.sleep(HEALTH_EVERY_S)
