"""An entry as a study folder, written out or read."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from models_engine.errors import InputError
from models_engine.progress import Progress, stages
from models_engine.questions import Choice, Option, Question
from studies.design.parts import changed
from studies.design.presets.frame import quiz_block
from studies.document import Block, Role
from studies.importing.files import opened
from studies.importing.loading import Contents, read_folder
from studies.library.entry import Entry, as_csv
from studies.library.sources import fetch
from studies.scratch import ScratchFolder


def write_folder(entry: Entry, target: Path, progress: Progress) -> None:
    """Write the entry's study folder. It has all but the quiz, which a folder cannot hold."""
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{target} is not empty. Name a new folder.")
    settings = {"title": entry.title, "source": entry.authors, "shuffle": "yes"}
    files = entry.folder(fetch(entry, progress)) | {
        "instructions.md": entry.instructions,
        "settings.csv": as_csv({"setting": name, "value": value} for name, value in settings.items()),
    }
    for name, content in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, target / name)
        else:
            (target / name).write_text(content, encoding="utf-8")


@contextmanager
def contents_of(entry: Entry, progress: Progress, given: dict[str, Any] | None = None) -> Iterator[Contents]:
    """Yield the entry's folder as it is read, with its quiz. The stimuli's files last until the block ends."""
    fetching, reading = stages(progress, 3, 1)
    with ScratchFolder() as scratch:
        write_folder(entry, scratch, fetching)
        with opened(scratch, entry.title) as folder:
            contents = read_folder(folder, reading, given=given)
            blocks = list(contents.task.blocks)
            blocks.insert([block.role for block in blocks].index(Role.TASK), _quiz(entry))
            note = f"The study follows {entry.citation} {entry.differences}"
            task = changed(contents.task, blocks=blocks, notes=(note, *contents.task.notes))
            yield replace(contents, task=task)


def _quiz(entry: Entry) -> Block:
    asked = []
    for number, (prompt, right, wrong) in enumerate(entry.quiz, 1):
        # In alphabetical order, an option's place and value say nothing of which is right.
        labels = sorted((right, *wrong))
        options = tuple(Option(value=str(place), label=label) for place, label in enumerate(labels, 1))
        question = Question(key=f"quiz_{number}", prompt=prompt, format=Choice(options=options))
        asked.append((question, str(labels.index(right) + 1)))
    return quiz_block(*asked)
