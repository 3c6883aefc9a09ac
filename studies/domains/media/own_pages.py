"""The files that a lab's own page gets."""

import json
import mimetypes
import posixpath
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from django.contrib.staticfiles import finders

from models_engine.media.own_page import SCRIPT_NAME, OwnPage
from models_engine.media.stimulus import Media
from studies.document import Design, Step
from studies.modelling.media import path_of

# Python's own table, since a Windows registry may call a script plain text, which no browser would run.
_TYPES = mimetypes.MimeTypes()


def names_of(step: Step) -> list[str]:
    page = step.stimulus
    if not isinstance(page, OwnPage):
        return []
    others = (name for name in page.files if name != page.entry and posixpath.basename(name) != SCRIPT_NAME)
    return [page.entry, *sorted(others)]


def file_of(owner_id: int, step: Step, address: str) -> tuple[Path | bytes, str] | None:
    page = step.stimulus
    if not isinstance(page, OwnPage):
        return None
    if posixpath.basename(address) == SCRIPT_NAME:
        given = json.dumps({"parameters": page.parameters})
        return f"window.onlooker = JSON.parse({json.dumps(given)});\n{_script()}".encode(), "text/javascript"
    name = page.file_at(address)
    if name is None:
        return None
    media_type = _TYPES.guess_type(name)[0] or "application/octet-stream"
    if name == page.entry:
        media_type += "; charset=utf-8"
    return path_of(owner_id, "files", page.files[name]), media_type


@cache
def _script() -> str:
    return Path(str(finders.find(f"player/{SCRIPT_NAME}"))).read_text(encoding="utf-8")


def uncut_files(design: Design) -> Iterator[str]:
    """Yield a fault where a page could read the whole of a file that another step cuts or masks."""
    steps = [step for _, step in design.steps()]
    partly_shown = {
        part.file
        for step in steps
        if isinstance(step.stimulus, Media)
        for part in step.stimulus.parts
        if part.seconds and (step.cut is not None or part.masks or part.start_s)
    }
    for page in (step.stimulus for step in steps if isinstance(step.stimulus, OwnPage)):
        for name in (name for name, digest in page.files.items() if digest in partly_shown):
            yield f"The page {page.entry} can read all of {name}, which a trial shows only in part. Move it away."
