"""What a folder holds, block by block, before anything of it is stored."""

import base64
import io
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from PIL import Image

from models_engine.pictures import on_white
from models_engine.questions import Question
from studies.admin.domain_pages import domain_pages
from studies.admin.editor.questions import described
from studies.design.markdown import as_html
from studies.design.parts import changed
from studies.design.presentation import in_words
from studies.document import MAX_TRIES, Block, Design, Role, Step
from studies.importing.loading import Contents
from studies.importing.presentation import ROLE_NAMES

MAX_IN_FULL = 400
"""How many trials are shown whole, shared evenly among the blocks. The others are listed by name and file."""
MAX_PICTURES = 200
THUMBNAIL_PX = (256, 256)
_STORED = re.compile(r'(?<=<img src=")[0-9a-f]{16}')
SCHEME = "data:"


class Preview:
    def __init__(self, contents: Contents, design: Design) -> None:
        self.materials, self.design = contents.materials, design
        self._own = [block.steps for block in contents.task.blocks]
        self._addresses: dict[str, list[str]] = {}

    def sections(self) -> list[dict[str, Any]]:
        """Return a section for each block. Neighbours that differ only in their condition share one."""
        alike: list[tuple[Block, list[str]]] = []
        for block in self.design.blocks:
            bare = changed(block, condition=None)
            last, conditions = alike[-1] if alike else (None, [])
            if block.condition and conditions and block.condition not in conditions and last == bare:
                conditions.append(block.condition)
            else:
                alike.append((bare, [block.condition] if block.condition else []))
        most = _fair_share([len(block.steps) for block, _ in alike], MAX_IN_FULL)
        return [self._section(block, conditions, most) for block, conditions in alike]

    def _section(self, block: Block, conditions: list[str], most: int) -> dict[str, Any]:
        steps = block.steps if block.steps in self._own else ()
        return {
            "block": block,
            "role": ROLE_NAMES[block.role],
            "opening": "" if steps else _opening(block.steps[0]),
            "conditions": conditions,
            "settings": list(_settings_in_words(block)),
            "trials": [self._trial(step) for step in steps[:most]],
            "others": [(step.name or step.key, self._files(step)) for step in steps[most:]],
        }

    def _trial(self, step: Step) -> dict[str, Any]:
        shown = step.showing().evidence if step.stimulus else None
        is_drawn = shown and (shown.has_thumbnail or shown.has_sketch)
        return {
            "step": step,
            "files": self._files(step),
            "drawing": json.dumps(shown.for_player()) if shown and is_drawn else "",
            "pictures": self._pictures(shown.model_dump_json(), partial(self._of_stimulus, step))
            if shown
            else [],
            "facts": list(_facts(step)),
            "text": self._html(step, step.whole_text),
            "rows": [self._question(step, asked) for asked in step.questions],
        }

    def _files(self, step: Step) -> str:
        names = self.materials.names_of(step.stimulus) if step.stimulus else []
        return " or ".join(names) + (", which are alike" if len(names) > 1 else "")

    def _question(self, step: Step, question: Question) -> dict[str, Any]:
        row = described(step, question)
        options = [
            {
                "label": option.label,
                "picture": option.picture and self._stored(option.picture).removeprefix(SCHEME),
            }
            for option in row["options"]
        ]
        return row | {"options": options}

    def _html(self, step: Step, text: str) -> str:
        return _STORED.sub(lambda found: self._stored(found[0]), as_html(step, "", text))

    def _stored(self, digest: str) -> str:
        """Return the address of a picture of a text or an option, which is empty once there are too many."""
        data = self.materials.pictures.get(digest)
        found = data and self._pictures(digest, lambda: [on_white(Image.open(io.BytesIO(data)))])
        return found[0] if found else f"{SCHEME},"

    def _of_stimulus(self, step: Step) -> list[Image.Image]:
        shown = step.showing().evidence
        return [each for pages in domain_pages() for each in pages.thumbnails(shown, self.materials.files)]

    def _pictures(self, name: str, load: Callable[[], list[Image.Image]]) -> list[str]:
        """Return the pictures as addresses that hold them, since no file is stored yet. Each is read once."""
        if name not in self._addresses and len(self._addresses) < MAX_PICTURES:
            self._addresses[name] = list(map(_as_address, load()))
        return self._addresses.get(name, [])


def _opening(step: Step) -> str:
    """Return the words that begin a block of the frame, which the preview does not show whole."""
    return step.text.partition("\n\n")[0] or " ".join(question.prompt for question in step.questions)


def _as_address(picture: Image.Image) -> str:
    picture.thumbnail(THUMBNAIL_PX)
    packed = io.BytesIO()
    picture.save(packed, "WEBP", quality=80, method=0)
    return f"{SCHEME}image/webp;base64,{base64.b64encode(packed.getvalue()).decode()}"


def _fair_share(sizes: list[int], total: int) -> int:
    """Return the most that each block may show so that all show no more than the total, or else 1."""
    return next((most for most in range(total, 1, -1) if sum(min(size, most) for size in sizes) <= total), 1)


def _settings_in_words(block: Block) -> Iterator[str]:
    if block.shuffle:
        yield "shuffled"
    if block.per_person:
        yield f"{block.per_person} for each person"
    if block.feedback:
        yield "with feedback"
    if block.role is Role.QUIZ:
        yield f"tries: {'unlimited' if block.tries == MAX_TRIES else block.tries}"
    if block.role is Role.SCALE:
        yield "scored"
    if block.role is Role.ATTENTION:
        yield "placed at random among the trials"


def _facts(step: Step) -> Iterator[str]:
    if step.stimulus and step.cut is not None:
        yield f"stopped at {step.stimulus.format_cut(step.cut)}"
    if step.scenario:
        yield f"scenario {step.scenario}"
    yield from in_words(step)
    yield from (f"{factor}: {level}" for factor, level in step.factors.items())
