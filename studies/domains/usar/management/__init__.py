"""The commands `mission` and `classify`, and how the command line takes missions' files."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from models_engine import usar
from models_engine.questions import Value
from models_engine.tables.times import typed_seconds
from studies.domains.usar import missions
from studies.management.base import progress_bar
from studies.management.file_arguments import TABLE_SUFFIXES, FileArguments
from studies.modelling.media import keep_table
from studies.models import User


class MissionFiles(FileArguments):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_transcript_clock(parser)

    def parameters(
        self, paths: Sequence[Path], schema: type[Value], owner: User, flags: dict[str, Any]
    ) -> dict[str, Any]:
        is_one_table = len(paths) == 1 and paths[0].suffix.lower() in TABLE_SUFFIXES
        if is_one_table and "table" in schema.model_fields:
            return {"table": keep_table(owner.pk, usar.Upload.at(paths[0]))}
        files = []
        for path in paths:
            files += sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
        with progress_bar("Reading the missions") as progress:
            uploads = [usar.Upload.at(file) for file in files if not file.is_dir()]
            readings = usar.read_missions(uploads, progress, transcript_offset_s=transcript_offset(flags))
        return {"missions": [row.fingerprint for row in missions.store(owner.pk, readings)]}


def add_transcript_clock(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--transcript-time",
        metavar="TIME",
        help="any moment of a transcript that is on its own clock; default: 0",
    )
    parser.add_argument(
        "--mission-time", metavar="TIME", help="how long the mission has run by then; default: 0"
    )


def transcript_offset(flags: dict[str, Any]) -> float:
    """Return the transcript's time at the mission's start, from the flags of `add_transcript_clock`."""
    return typed_seconds(flags["transcript_time"] or "0") - typed_seconds(flags["mission_time"] or "0")
