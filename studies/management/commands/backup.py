from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from studies.backup import write_backup
from studies.management.base import OnlookerCommand, progress_bar


class Command(OnlookerCommand):
    help = "Write the database and all files as one zip. The site can stay live."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="it will hold platform ids and secrets, so keep it safe")

    def handle(self, *, file: Path, **options: Any) -> None:
        with progress_bar("Backing up") as progress:
            manifest = write_backup(file, progress)
        self.stdout.write(f"Wrote {file}: {manifest.rows:,} rows, {file.stat().st_size / 1e6:,.1f} MB.")
