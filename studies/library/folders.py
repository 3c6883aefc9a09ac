"""An entry as a study folder, written out or read."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from models_engine.errors import InputError
from models_engine.progress import Progress, stages
from studies.importing.files import opened
from studies.importing.loading import Contents, read_folder
from studies.library.entry import Entry, as_csv
from studies.library.sources import fetch
from studies.scratch import ScratchFolder


def write_folder(entry: Entry, target: Path, progress: Progress) -> None:
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{target} is not empty. Name a new folder.")
    settings = {
        "title": entry.title,
        "source": entry.authors,
        "shuffle": "yes",
        "quiz_tries": entry.quiz_tries,
        "report_note": f"The study follows {entry.citation} {entry.differences}",
    }
    files = entry.folder(fetch(entry, progress)) | {
        "instructions.md": entry.instructions,
        "settings.csv": as_csv({"setting": name, "value": value} for name, value in settings.items()),
    }
    for name, content in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, target / name)
        else:
            (target / name).write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def contents_of(entry: Entry, progress: Progress, given: dict[str, Any] | None = None) -> Iterator[Contents]:
    """Yield the entry's folder as it is read. The stimuli's files last until the block ends."""
    fetching, reading = stages(progress, 3, 1)
    with ScratchFolder() as scratch:
        write_folder(entry, scratch, fetching)
        with opened(scratch, entry.title) as folder:
            yield read_folder(folder, reading, given=given)
