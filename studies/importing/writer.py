"""A study as a folder that loads as the same study, or a refusal that says what a folder cannot hold."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from zipstream import ZipStream

from models_engine.errors import InputError
from models_engine.progress import unwatched
from models_engine.questions.formats.base import format_number
from models_engine.tables.formulas import guarded
from studies.design.drafts import draft_of
from studies.design.parts import changed
from studies.design.presets.frame import (
    attention_block,
    contact_line,
    demographics_block,
    questionnaire_blocks,
)
from studies.design.problems import MAX_NAMED, RefusedError
from studies.document import Block, Design, Role
from studies.importing.exactness import block_differences, differences
from studies.importing.files import Folder
from studies.importing.language import PHRASE_COLUMNS
from studies.importing.loading import notes_on_descriptions, read_folder
from studies.importing.preset import Parameters, framed_task, longest_minutes, parts_of_its_own, text_block
from studies.importing.settings import TEXTS
from studies.importing.task import with_namesakes_apart
from studies.importing.written_tables import (
    Files,
    Row,
    as_setting,
    block_rows,
    common_settings,
    families_of,
    trial_rows,
)
from studies.models import Study
from studies.scratch import ScratchFolder

_TRIAL_COLUMNS = (
    *("trial", "role", "block", "condition", "scenario", "title", "text_above", "stimulus", "start", "cut"),
    *("captions", "masks", "parameters", "text", "for_models", "plays", "playback", "time_limit", "labels"),
    *("sides", "ask", "text_before", "question", "subject", "prompt", "type", "options", "codes", "minimum"),
    *("maximum", "steps", "whole", "shuffle", "required", "mirror", "truth"),
)
"""The order in which they are written. Factors and details follow."""


def packed_folder(study: Study) -> Iterator[bytes]:
    """Return the draft as a zip. It is read back first, and refused unless it gives the same design."""
    design = draft_of(study)
    if not any(design.steps(Role.TASK)):
        raise InputError(f"{study} has no trials to put in a folder.")
    try:
        files = _files_of(study, design)
        lost = list(islice(dict.fromkeys(differences(design, _read_back(study, files))), MAX_NAMED))
        if lost:
            raise InputError(f"It would change {'; '.join(lost)}.")
    except InputError as error:
        cause = error.problems[0] if isinstance(error, RefusedError) else error
        raise InputError(
            f"A folder cannot hold {study} as it is, so download its archive instead. {cause}"
        ) from error
    archive = ZipStream()
    for name, source in files.items():
        if isinstance(source, Path):
            archive.add_path(source, f"{study.slug}/{name}")
        else:
            archive.add(source, f"{study.slug}/{name}")
    return iter(archive)


def _files_of(study: Study, design: Design) -> Files:
    for block in design.blocks:
        if not block.steps:
            raise InputError(f"The block “{block.title}” has no steps.")
    files = Files(study)
    blocks, frame = _without_frame(design)
    own = _without_implied_marks(changed(design, blocks=blocks))
    families, common = families_of(own), common_settings(own)
    rows = list(trial_rows(families, files))
    # Without the column sides, mirror would be taken for a factor.
    kept = ["sides"] if any(row.get("mirror") is not None for row in rows) else []
    files.add("trials.csv", _as_csv(rows, _TRIAL_COLUMNS, kept))
    if rows := list(block_rows(families, common)):
        files.add("blocks.csv", _as_csv(rows))
    if design.conditions != ("all",) or design.condition_factors:
        levels = ({"condition": name} | design.condition_factors.get(name, {}) for name in design.conditions)
        files.add("conditions.csv", _as_csv(list(levels)))
    for parameter, name in TEXTS.items():
        if parameter in frame:
            files.add(name, files.markdown(frame.pop(parameter)))
    if phrases := study.phrases.get(study.language):
        files.add(
            "phrases.csv", _as_csv([dict(zip(PHRASE_COLUMNS, pair, strict=True)) for pair in phrases.items()])
        )
    settings = {
        "title": design.title,
        "contact": design.contact or None,
        "language": study.language if phrases or study.language != "en" else None,
        "minutes": None if design.minutes == longest_minutes(design) else design.minutes,
    }
    stated = [(name, value) for name, value in (settings | common | frame).items() if value is not None]
    implied = set(notes_on_descriptions(own))
    stated += [("report_note", note) for note in (*design.notes, *design.media_notes) if note not in implied]
    files.add(
        "settings.csv",
        _as_csv([{"setting": name, "value": as_setting(name, value)} for name, value in stated]),
    )
    return files


def _without_frame(design: Design) -> tuple[list[Block], dict[str, Any]]:
    """Return the blocks that the table must hold, and the parameters with which the frame adds just the others."""
    blocks = list(design.blocks)
    stated: dict[str, Any] = {}

    def take_text(parameter: str, index: int) -> bool:
        text = _text_of(blocks[index], parameter, design.contact)
        if text is None:
            return False
        is_usual = (
            text == Parameters.model_fields[parameter].default and not blocks[index].steps[0].is_commonmark
        )
        if not is_usual:
            stated[parameter] = text
        del blocks[index]
        return True

    def take_last(ours: Sequence[Block]) -> bool:
        if blocks[-len(ours) :] != list(ours):
            return False
        del blocks[-len(ours) :]
        return True

    taken: dict[str, int] = {"consent": take_text("consent_text", 0)}
    consents = len(list(takewhile(lambda block: block.role is Role.CONSENT, blocks)))
    has_instructions = take_text("instructions", consents)
    taken["debrief"] = take_text("debrief_text", -1)
    taken["demographics"] = take_last([demographics_block()])
    taken["questionnaires"] = take_last(questionnaire_blocks())
    taken["attention_checks"] = next((count for count in (1, 2) if take_last([attention_block(count)])), 0)
    its_own = parts_of_its_own(blocks)
    for name, value in taken.items():
        unstated = 0 if name in its_own else Parameters.model_fields[name].default
        if value != unstated:
            stated[name] = value
    if has_instructions == ("instructions" in its_own):
        stated.setdefault("instructions", Parameters().instructions if has_instructions else "")
    return blocks, stated


def _text_of(block: Block, parameter: str, contact: str) -> str | None:
    """Return the text of the .md file that would make this block, or None if none would."""
    text = block.steps[0].text.removesuffix(contact_line(contact)).strip()
    with suppress(InputError):
        ours = text_block(
            parameter, Parameters.read({parameter: text, "contact": contact, "from_files": parameter})
        )
        if text and not any(block_differences(block, ours)):
            return text
    return None


def _without_implied_marks(design: Design) -> Design:
    """Return the design with no step's name counted in its ids, if loading would count just the same ones."""
    blocks = [
        changed(block, steps=[changed(step, name_counts=False) for step in block.steps])
        for block in design.blocks
    ]
    bare = changed(design, blocks=blocks)
    return bare if with_namesakes_apart(bare) == design else design


def _as_csv(rows: list[Row], order: Sequence[str] = (), kept: Sequence[str] = ()) -> str:
    """Return a table with the columns that are filled or `kept`. Those in `order` come first."""

    def cell(value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, bool):
            return "yes" if value else "no"
        return format_number(value) if isinstance(value, int | float) else guarded(value)

    filled = dict.fromkeys([*kept, *(column for row in rows for column, value in row.items() if cell(value))])
    columns = [
        *(column for column in order if column in filled),
        *(each for each in filled if each not in order),
    ]
    text = io.StringIO()
    csv.writer(text).writerows(
        [map(guarded, columns), *([cell(row.get(column)) for column in columns] for row in rows)]
    )
    return "\ufeff" + text.getvalue()


def _read_back(study: Study, files: Files) -> Design:
    with ScratchFolder() as scratch:
        paths: dict[str, Path | None] = {}
        for number, (name, source) in enumerate(files.items()):
            paths[name] = source if isinstance(source, Path) else Path(scratch, str(number))
            if isinstance(source, bytes):
                Path(scratch, str(number)).write_bytes(source)
        contents = read_folder(Folder(study.slug, paths), unwatched)
    return framed_task(contents.task, Parameters.read(contents.parameters))
