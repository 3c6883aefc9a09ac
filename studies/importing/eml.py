"""A folder in CogGym's Experiment Markup Language (EML) as a design.

The classes take each spelling that real files have. What cannot be carried over is listed in the design's notes.
"""

import io
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Any

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter
from PIL import Image
from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.questions import Question, Value
from models_engine.questions.names import typed_name
from models_engine.questions.typed import typed_question
from studies.design.markdown import MAX_PICTURE_BYTES, media_type_of
from studies.design.parts import changed, free_key, key_from, with_question
from studies.design.problems import Problems, first_few
from studies.document import Block, Design, Role, Step
from studies.importing.eml_answers import Lists, are_shares, read_lists
from studies.importing.files import EML_CONFIG, Folder, parse_json
from studies.importing.materials import Materials, title_for
from studies.importing.trials import with_own_keys

Paths = Annotated[
    list[str], BeforeValidator(lambda paths: [paths] if isinstance(paths, str) else paths or [])
]


class Loose(Value):
    """A part of an EML file. Unknown fields are kept, so that the notes can list them."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class Label(Loose):
    value: float
    label: str = ""


class SliderConfig(Loose):
    min: float = 0
    max: float = 100
    step: float | None = Field(None, gt=0)
    labels: list[Label] = []


class Query(Loose):
    prompt: str = ""
    type: str = "multi-choice"
    tag: str = ""
    options: list[str] = Field([], validation_alias=AliasChoices("options", "option"))
    slider_config: SliderConfig = SliderConfig()
    required: bool = True
    randomize_order: bool = False
    answer: int | list[int] | str | None = None


class Shown(Loose):
    input_type: str = "text"
    media_url: Paths = []
    title: str = ""
    text: str = ""


class Screen(Loose):
    id: str = Field(validation_alias=AliasChoices("id", "stimuli_id"))
    type: str = "trial"
    text: str = ""
    media_url: Paths = []
    stimuli: list[Shown] = []
    queries: list[Query] = []


class Sequence(Loose):
    seq_id: str = ""
    blocks: list[list[str]] = []


class Condition(Sequence):
    name: str = Field("", validation_alias=AliasChoices("experimental_condition", "condition", "name"))
    sequences: list[Sequence] = []


class Config(Loose):
    title: str = Field("", validation_alias="experimentName")
    flow: list[Condition] = Field(validation_alias="experimentFlow", min_length=1)


def read_screens(folder: Folder, name: str, problems: Problems) -> Iterator[tuple[str, Screen]]:
    """Yield the file and line of each screen in a JSON Lines file, and the screen."""
    for number, line in enumerate(folder.text(name).split("\n"), 1):
        where, screen = f"{name}, line {number}", None
        if line.strip():
            with problems.at(where):
                screen = Screen.read(parse_json(line, "it"))
        if screen:
            yield where, screen


ICON_PX = 26


class Text:
    """Turns EML's HTML into Markdown or plain words. `lost` lists what was not carried over, and where."""

    def __init__(self, materials: Materials) -> None:
        self.materials = materials
        self.lost: dict[str, dict[str, None]] = {}

    def lose(self, what: str, where: str) -> None:
        self.lost.setdefault(what, {})[where] = None

    def markdown(self, html: str) -> str:
        page = self._parsed(html)
        for tag in page.find_all(["icon", "img"]):
            name = self.file(tag.get_text().strip() if tag.name == "icon" else str(tag.get("src", "")))
            if name:
                data = self.materials.folder.read(name, MAX_PICTURE_BYTES)
                source = self.materials.picture(_as_icon(data, name) if tag.name == "icon" else data, name)
                tag.replace_with(page.new_tag("img", src=source, alt=str(tag.get("alt", ""))))
            else:
                tag.decompose()
        converter = MarkdownConverter(heading_style="atx", bullets="-", escape_misc=True)
        return re.sub(r"\n\s*\n\s*", "\n\n", converter.convert_soup(page)).strip()

    def plain(self, html: str) -> str:
        page = self._parsed(html)
        for tag in page.find_all(["icon", "img"]):
            self.lose(
                "Pictures in questions and options are not shown",
                tag.get_text().strip() or str(tag.get("src")),
            )
            tag.decompose()
        for tag in page.find_all(["br", "p", "li"]):
            tag.insert_before(" ")
        return " ".join(page.get_text().split())

    def file(self, name: str) -> str:
        """Return a picture's path in the folder, or "". If the stated path is wrong, its one namesake is taken."""
        folder = self.materials.folder
        if name in folder:
            return name
        found = [] if "://" in name else folder.namesakes(name)
        if len(found) == 1:
            self.lose("These pictures’ paths are wrong, and their namesakes are shown", name)
            return found[0]
        self.lose("These pictures are not in the folder, and are left out", name[:100])
        return ""

    def _parsed(self, html: str) -> BeautifulSoup:
        page = BeautifulSoup(f"<div>{html}</div>", "html.parser")
        for tag in page.find_all(["script", "style", "svg", "iframe", "video", "audio", "object", "embed"]):
            self.lose("These tags in a text are left out", str(tag.name))
            tag.extract()
        return page


def _as_icon(data: bytes, name: str) -> bytes:
    media_type_of(data, name)
    with Image.open(io.BytesIO(data)) as picture:
        icon, out = picture.convert("RGBA"), io.BytesIO()
    icon.thumbnail((4 * ICON_PX, ICON_PX))
    icon.save(out, "PNG")
    return out.getvalue()


TITLES = {Role.PAGES: "Instructions", Role.QUIZ: "Quiz", Role.TASK: "Task"}
CHOICES = ("multi-choice", "multiple-choice", "single-select", "single-choice")
# With fewer, a block is a part of the session, and no story whose screens belong together.
FEWEST_SCENARIOS = 5


def read_eml(materials: Materials, problems: Problems, progress: Progress) -> tuple[Design, Lists]:
    """Return the folder's design, and its lists of earlier answers."""
    folder, text = materials.folder, Text(materials)
    document = folder.json(EML_CONFIG)
    try:
        config = Config.read(document)
    except InputError as error:
        raise InputError(f"{EML_CONFIG}: {error}.") from error
    lists = read_lists(folder)
    orders = dict(_orders(config))
    used = {name for blocks in orders.values() for block in blocks for name in block}
    screens = []
    if "instruction.jsonl" in folder:
        for where, screen in read_screens(folder, "instruction.jsonl", problems):
            screens.append((where, screen, Role.QUIZ if "comprehension" in screen.type else Role.PAGES))
    screens += [(where, screen, Role.TASK) for where, screen in read_screens(folder, "trial.jsonl", problems)]
    steps: dict[str, tuple[Role, Step]] = {}
    for done, (where, screen, role) in enumerate(screens):
        progress(done, len(screens))
        if screen.id not in used:
            text.lose("These screens are not in its flow, and are left out", screen.id)
            continue
        with problems.at(where):
            if screen.id in steps:
                raise InputError(f"an earlier line has the id {screen.id}")
            steps[screen.id] = role, _step(screen, role, text, lists)
    for name in sorted(used - {screen.id for _, screen, _ in screens}):
        problems.append(f"{EML_CONFIG}: its flow names {name}, which is no trial or instruction.")

    blocks = [
        changed(block, condition=condition if len(orders) > 1 else None)
        for condition, order in orders.items()
        for block in _blocks([[steps[name] for name in block if name in steps] for block in order])
    ]
    notes = [f"From EML. {what}: {first_few(list(places))}." for what, places in text.lost.items()]
    fields = {"conditions": tuple(orders), "blocks": blocks, "notes": notes}
    return Design.read({"title": text.plain(config.title)[:100] or "A study", "minutes": 1, **fields}), lists


def _orders(config: Config) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield a condition's key and its blocks for each EML sequence, so that people are spread evenly over them."""
    keys: list[str] = []
    for condition in config.flow:
        for sequence in condition.sequences or [condition]:
            name = f"{condition.name} {sequence.seq_id}".strip() or "all"
            keys.append(free_key(typed_name(name), keys))
            yield keys[-1], sequence.blocks


def _blocks(order: list[list[tuple[Role, Step]]]) -> Iterator[Block]:
    has_scenarios = sum(any(role is Role.TASK for role, _ in block) for block in order) >= FEWEST_SCENARIOS
    flat = [
        (role, changed(step, scenario=block[0][1].name) if has_scenarios and role is Role.TASK else step)
        for block in order
        for role, step in block
    ]
    for role, run in groupby(flat, key=lambda pair: pair[0]):
        steps = with_own_keys([step for _, step in run])
        yield Block.read({"key": TITLES[role].lower(), "title": TITLES[role], "role": role, "steps": steps})


def _step(screen: Screen, role: Role, text: Text, lists: Lists) -> Step:
    parts: list[Loose] = [
        screen,
        *screen.stimuli,
        *screen.queries,
        *(each.slider_config for each in screen.queries),
    ]
    for field in (name for part in parts for name, value in (part.model_extra or {}).items() if value):
        text.lose("These settings have no effect here", field)
    names = [*screen.media_url, *(name for shown in screen.stimuli for name in shown.media_url)]
    stimulus = text.materials.stimulus(names)
    passages = [screen.text, *(words for shown in screen.stimuli for words in (shown.title, shown.text))]
    passages += [query.prompt for query in screen.queries if query.type == "text-instruction"]
    queries = [query for query in screen.queries if query.type != "text-instruction"]
    step = Step.read(
        {
            "key": typed_name(screen.id),
            "name": screen.id,
            "title": title_for(stimulus, asks=bool(queries)) if role is Role.TASK else TITLES[role],
            "stimulus": stimulus,
            "text": "\n\n".join(filter(None, map(text.markdown, passages))),
            "is_commonmark": True,
        }
    )
    for query in queries:
        key = typed_name(query.tag) or key_from(text.plain(query.prompt), "question")
        for question in _questions(
            query, free_key(key, [asked.key for asked in step.questions]), text, lists
        ):
            step = with_question(step, len(step.questions), question, right=_truth(query, question))
    return step


def _questions(query: Query, key: str, text: Text, lists: Lists) -> list[Question]:
    prompt, options = text.plain(query.prompt), [text.plain(option) for option in query.options]
    fields: dict[str, Any] = {"key": key, "prompt": prompt or "Your answer", "required": query.required}
    if query.type in (*CHOICES, "multi-select"):
        several = "weights" if are_shares(lists, key) else "multiple choice"
        settings: dict[str, Any] = {"options": options, "codes": False, "shuffle": query.randomize_order}
        return [typed_question("choice" if query.type in CHOICES else several, settings, **fields)]
    if query.type == "textbox":
        return [typed_question("text", {}, **fields)]
    if query.type not in ("slider", "single-slider", "multi-slider"):
        text.lose("Questions of these types are left out", query.type)
        return []
    line = query.slider_config
    labels = {label.value: text.plain(label.label) for label in line.labels}
    if labels.keys() - {line.min, line.max}:
        text.lose("Only the ends of these sliders are labelled", key)
    if query.randomize_order:
        text.lose("These sliders keep their order", key)
    span = line.max - line.min
    steps = span if span > 1 else 100
    if line.step:
        steps = span / line.step
    settings = {"minimum": line.min, "maximum": line.max, "steps": min(round(steps), 1000)}
    settings |= {"low_label": labels.get(line.min, ""), "high_label": labels.get(line.max, "")}
    if query.type != "multi-slider":
        return [typed_question("slider", settings, **fields)]
    rows = [
        {"subject": str(n), "prompt": f"{prompt}\n{option}".strip()} for n, option in enumerate(options, 1)
    ]
    return [typed_question("slider", settings, None, **fields | row) for row in rows]


def _truth(query: Query, question: Question) -> str:
    """Return the right answer as a table would give it. EML gives an option's words, or its number from 0."""
    if query.answer is None or isinstance(query.answer, str):
        return query.answer or ""
    numbers = query.answer if isinstance(query.answer, list) else [query.answer]
    values = getattr(question.format, "values", ())
    if not values:
        return str(query.answer)
    if not all(0 <= number < len(values) for number in numbers):
        raise InputError(f"the answer {query.answer} is the number of no option")
    return "|".join(values[number] for number in numbers)
