from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from studies.backup import restore_backup
from studies.management.base import OnlookerCommand, progress_bar


class Command(OnlookerCommand):
    help = "Bring back a backup, from either database engine. Stop the site first."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--overwrite", action="store_true", help="replace the data that this site has")

    def handle(self, *, file: Path, overwrite: bool, **options: Any) -> None:
        with progress_bar("Restoring") as progress:
            manifest, warnings = restore_backup(file, progress, overwrite=overwrite)
        for warning in warnings:
            self.note(f"Warning: {warning}")
        self.stdout.write(
            f"Restored {manifest.rows:,} rows, as they were at {manifest.written_at:%Y-%m-%d %H:%M} UTC."
        )
