"""The command `recording`, and how the command line takes a video's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.files import File

from models_engine.errors import InputError
from models_engine.questions import Value
from models_engine.tables.upload import Upload
from studies.management.base import progress_bar
from studies.management.file_arguments import TABLE_SUFFIXES, FileArguments
from studies.modelling.media import keep_table
from studies.models import Recording, User

PARAMETER_BY_SUFFIX = {".vtt": "captions", **dict.fromkeys(TABLE_SUFFIXES, "table")}


class VideoFiles(FileArguments):
    def parameters(
        self, paths: Sequence[Path], schema: type[Value], owner: User, flags: dict[str, Any]
    ) -> dict[str, Any]:
        by_parameter = {PARAMETER_BY_SUFFIX.get(path.suffix.lower(), "recording"): path for path in paths}
        if len(by_parameter) < len(paths):
            raise InputError(
                "Give one video, one table of cuts (CSV or xlsx) and at most one file of captions (.vtt)."
            )
        parameters = {}
        for name, path in by_parameter.items():
            if name == "recording":
                parameters[name] = recording_at(path, owner).digest
            else:
                parameters[name] = keep_table(owner.pk, Upload.at(path))
        return parameters


def recording_at(path: Path, owner: User) -> Recording:
    # This is imported here so that the commands that read no video do not load the codecs.
    from studies.domains.media.recordings import add_recording

    with path.open("rb") as file, progress_bar(f"Reading {path.name}"):
        return add_recording(owner, File(file, path.name))
