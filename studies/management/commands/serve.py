import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from models_engine.errors import InputError
from studies.backup import present
from studies.management.base import OnlookerCommand, anyone_can_log_in
from studies.management.supervisor import Address, free_address, supervise

MAX_WEB_PROCESSES = 64


class Command(OnlookerCommand):
    help = "Run the web server, the workers and the sweeper, until Ctrl-C."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 picks a free one")
        parser.add_argument(
            "--host", default="127.0.0.1", help="the address to listen on; default: 127.0.0.1"
        )
        parser.add_argument("--web-processes", type=int, default=1, metavar="N", help="default: 1")
        parser.add_argument(
            "--no-workers", action="store_true", help="leave the jobs to `onlooker worker`, here or elsewhere"
        )
        parser.add_argument("--ready-file", type=Path, metavar="FILE", help="created once the site answers")

    def handle(self, *, host: str, port: int, web_processes: int, **options: Any) -> None:
        if not 1 <= web_processes <= MAX_WEB_PROCESSES:
            raise InputError(f"--web-processes must be from 1 to {MAX_WEB_PROCESSES}.")
        if sys.platform == "win32" and web_processes > 1:
            # With several, uvicorn takes an event loop that Python limits to 512 connections there.
            self.note(
                "On Windows, one web process takes more participants than several do, so one is started."
            )
            web_processes = 1
        address = free_address(host, port)
        lines = self.prepare(address)

        def announce() -> None:
            self.stdout.write("\n".join(["", "Onlooker is running. Ctrl-C stops it.", "", *lines, ""]))
            self.stdout.write(f"  Data folder  {settings.ONLOOKER_HOME}\n\n")
            self.stdout.flush()
            if options["ready_file"]:
                options["ready_file"].touch()

        with present():
            supervise(address, web_processes, not options["no_workers"], announce)

    def prepare(self, address: Address) -> list[str]:
        """Return the lines to print once the server answers."""
        hint = [] if anyone_can_log_in() else ["               Add a login with: onlooker createsuperuser"]
        return [f"  Admin        {address.url}/admin/", *hint]
