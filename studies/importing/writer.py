"""A study as a folder, if the format can hold its task."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from markdownify import MarkdownConverter
from zipstream import ZipStream

from models_engine.errors import InputError
from models_engine.progress import unwatched
from models_engine.questions import Question, Trial
from models_engine.questions.formats.base import format_number
from models_engine.questions.markdown import is_read_otherwise_as_commonmark, typed_markdown
from models_engine.questions.typed import answer_as_typed, as_typed, type_of
from models_engine.tables.cells import guarded
from studies.design.drafts import draft_of
from studies.design.problems import RefusedError
from studies.document import Block, Design, Role, Step
from studies.importing.files import Folder
from studies.importing.loading import read_folder
from studies.importing.materials import stimulus_readers
from studies.importing.preset import Parameters, framed_task
from studies.models import Study
from studies.scratch import ScratchFolder


def packed_folder(study: Study) -> Iterator[bytes]:
    """Return the draft as a zip. It is read back first, and refused unless it gives the very same items."""
    design, files = draft_of(study), _Files(study)
    tasks = [block for block in design.blocks if block.role is Role.TASK]
    if not any(block.steps for block in tasks):
        raise InputError(f"{study} has no trials to put in a folder.")
    files.add(
        "trials.csv",
        _as_csv([row for block in tasks for step in block.steps for row in _rows(block, step, files)]),
    )
    chosen = {name: getattr(tasks[0], name) for name in ("shuffle", "per_person", "feedback")}
    chosen |= {"title": design.title, "contact": design.contact}
    files.add("settings.csv", _as_csv([{"setting": name, "value": value} for name, value in chosen.items()]))
    first = design.blocks.index(tasks[0])
    texts = {
        "consent.md": [block for block in design.blocks if block.role is Role.CONSENT],
        "instructions.md": [block for block in design.blocks[:first] if block.role is Role.PAGES],
        "debrief.md": [block for block in design.blocks[first:] if block.role is Role.PAGES][-1:],
    }
    for name, blocks in texts.items():
        if text := "\n\n".join(
            dict.fromkeys(_as_commonmark(step) for block in blocks for step in block.steps)
        ).strip():
            files.add(name, files.markdown(text))
    if lost := _left_out(design, _read_back(study, design, files)):
        files.add(
            "left-out.txt", "A folder does not hold these as they are. The study’s archive does.\n\n" + lost
        )

    archive = ZipStream()
    for name, source in files.items():
        if isinstance(source, Path):
            archive.add_path(source, f"{study.slug}/{name}")
        else:
            archive.add(source, f"{study.slug}/{name}")
    return iter(archive)


def _as_commonmark(step: Step) -> str:
    """Return the step's text so that it looks the same in an .md file, where a single line break is a space."""
    if step.is_commonmark or not is_read_otherwise_as_commonmark(step.text):
        return step.text
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_misc=True, newline_style="backslash"
    )
    return converter.convert(typed_markdown().render(step.text).replace("<br />\n", "<br />")).strip()


class _Files(dict[str, Path | bytes]):
    """The folder that is being written, by each file's path in it."""

    def __init__(self, study: Study) -> None:
        self.study = study

    def add(self, name: str, text: str) -> str:
        self[name] = text.encode()
        return name

    def markdown(self, text: str) -> str:
        """Add the text's pictures, and return it with their paths in the folder."""

        def filed(found: re.Match[str]) -> str:
            if (picture := self.study.pictures.filter(hash=found[1]).first()) is None:
                return found[0]
            name = f"pictures/{picture.hash}.{picture.media_type.removeprefix('image/')}"
            self[name] = bytes(picture.data)
            return f"]({name}"

        return re.sub(r"\]\(picture:([0-9a-f]{16})", filed, text)

    def stimulus(self, step: Step) -> dict[str, str]:
        """Add the files of the step's stimulus, and return the cells that name them."""
        if step.stimulus is None:
            return {"stimulus": ""}
        for reader in stimulus_readers():
            if written := reader.write(step.stimulus, self.study.owner_id):
                self.update(written.files)
                return written.cells
        return {"stimulus": self.add(f"stimuli/{len(self)}.json", step.stimulus.model_dump_json())}


def _rows(block: Block, step: Step, files: _Files) -> Iterator[dict[str, Any]]:
    which = {"trial": step.name or step.key, "block": block.key, "condition": block.condition}
    own = {
        "scenario": step.scenario,
        **files.stimulus(step),
        "cut": step.cut,
        "title": step.title,
        "text": files.markdown(step.text),
    }
    if step.description:
        own["for_models"] = files.add(
            f"for_models/{len(files)}.{'json' if step.stand_in else 'txt'}", step.description
        )
    asked = [_question_cells(question, step) for question in step.questions] or [
        {"question": "", "prompt": ""}
    ]
    yield which | own | asked[0] | step.factors
    yield from (which | cells for cells in asked[1:])


def _question_cells(question: Question, step: Step) -> dict[str, Any]:
    typed = as_typed(question)
    ends = [typed.get("low_label", ""), typed.get("high_label", "")]
    options = typed.get("options") or (ends if any(ends) else [])
    return {
        "question": question.key,
        "subject": question.subject,
        "prompt": question.prompt,
        "type": type_of(question),
        "options": "|".join(option.replace("|", r"\|") for option in options),
        **{
            name: typed.get(name)
            for name in ("codes", "minimum", "maximum", "steps", "whole", "shuffle", "required")
        },
        "truth": answer_as_typed(question, step.truths.get(question.name, "")),
    }


def _as_csv(rows: list[dict[str, Any]]) -> str:
    def cell(value: Any) -> str:
        if value is None:
            return ""
        return format_number(value) if isinstance(value, int | float) else guarded(value)

    columns = list(dict.fromkeys(column for row in rows for column, value in row.items() if cell(value)))
    text = io.StringIO()
    csv.writer(text).writerows(
        [map(guarded, columns), *([cell(row.get(column)) for column in columns] for row in rows)]
    )
    return "\ufeff" + text.getvalue()


def _read_back(study: Study, design: Design, files: _Files) -> Design:
    refusal = f"A folder cannot hold {study}, so download its archive instead."
    with ScratchFolder() as scratch:
        paths: dict[str, Path | None] = {}
        for number, (name, source) in enumerate(files.items()):
            paths[name] = source if isinstance(source, Path) else Path(scratch, str(number))
            if isinstance(source, bytes):
                Path(scratch, str(number)).write_bytes(source)
        try:
            contents = read_folder(Folder(study.slug, paths), unwatched)
        except RefusedError as error:
            raise InputError(f"{refusal} {error.problems[0]}") from error
    kept = {_meaning(step) for _, step in contents.task.steps()}
    for block, step in design.steps():
        if block.role is Role.TASK and _meaning(step) not in kept:
            raise InputError(
                f"{refusal} “{step.title}” ({step.key}) has a reveal, a view or a kind of option that it "
                "lacks, or a factor with the name of one of its columns."
            )
    return framed_task(contents.task, Parameters.read(contents.parameters))


def _meaning(step: Step) -> str:
    """Return all of a step that its answers depend on: its items, their truths, its reveal and its factors."""
    items = [Trial.item_id(step, asked) for asked in step.questions]
    return json.dumps([items, step.truths, step.reveal, step.factors], sort_keys=True)


def _left_out(design: Design, read_back: Design) -> str:
    """Return a line for each block that the folder does not give back as it is."""

    def outline(block: Block) -> tuple[Any, ...]:
        steps = (
            ()
            if block.role is Role.TASK
            else tuple((step.text, step.stimulus, step.questions) for step in block.steps)
        )
        return block.role, block.shuffle, block.per_person, block.feedback, steps

    kept = [outline(block) for block in read_back.blocks]
    return "".join(
        f"- The block “{block.title}” ({block.key})\n"
        for block in design.blocks
        if outline(block) not in kept
    )
