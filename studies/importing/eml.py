"""An EML folder as a design. What cannot be carried over is listed in its notes."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.questions import Question
from models_engine.questions.typed import typed_question
from studies.design.parts import changed, free_key, key_from, with_question
from studies.design.problems import Problems
from studies.document import Block, Design, Role, Step
from studies.importing import eml_schema as eml
from studies.importing.eml_answers import Lists, are_shares, read_lists, tag_key
from studies.importing.eml_text import Text
from studies.importing.files import EML_CONFIG
from studies.importing.materials import Materials, title_for
from studies.importing.trials import with_own_keys

TITLES = {Role.PAGES: "Instructions", Role.QUIZ: "Quiz", Role.TASK: "Task"}
CHOICES = ("multi-choice", "multiple-choice", "single-select", "single-choice")
# With fewer, a block is a part of the session, and no story whose screens belong together.
FEWEST_SCENARIOS = 5
MAX_NAMED = 6


def read_eml(materials: Materials, problems: Problems, progress: Progress) -> tuple[Design, Lists]:
    folder, text = materials.folder, Text(materials)
    document = eml.read_json(folder, EML_CONFIG)
    try:
        config = eml.Config.read(document)
    except InputError as error:
        raise InputError(f"{EML_CONFIG}: {error}.") from error
    lists = read_lists(folder)
    orders = dict(_orders(config))
    used = {name for blocks in orders.values() for block in blocks for name in block}
    screens = [
        (
            where,
            screen,
            Role.TASK
            if name == "trial.jsonl"
            else Role.QUIZ
            if "comprehension" in screen.type
            else Role.PAGES,
        )
        for name in ("instruction.jsonl", "trial.jsonl")
        if name in folder or name == "trial.jsonl"
        for where, screen in eml.read_lines(folder, name, eml.Screen, problems)
    ]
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
    notes = [f"From EML. {what}: {_named(list(places))}." for what, places in text.lost.items()]
    fields = {"conditions": tuple(orders), "blocks": blocks, "notes": notes}
    return Design.read({"title": text.plain(config.title)[:100] or "A study", "minutes": 1, **fields}), lists


def _orders(config: eml.Config) -> Iterator[tuple[str, list[list[str]]]]:
    """Each sequence of each condition is a condition here, so that people are spread evenly over them."""
    keys: list[str] = []
    for condition in config.flow:
        for sequence in condition.sequences or [condition]:
            keys.append(
                free_key(key_from(f"{condition.name} {sequence.seq_id}".strip() or "all", "condition"), keys)
            )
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


def _step(screen: eml.Screen, role: Role, text: Text, lists: Lists) -> Step:
    parts: list[eml.Loose] = [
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
            "key": key_from(screen.id, "trial"),
            "name": screen.id,
            "title": title_for(stimulus, asks=bool(queries)) if role is Role.TASK else TITLES[role],
            "stimulus": stimulus,
            "text": "\n\n".join(filter(None, map(text.markdown, passages))),
        }
    )
    for query in queries:
        key = tag_key(query.tag) if query.tag else key_from(text.plain(query.prompt), "question")
        for question in _questions(
            query, free_key(key, [asked.key for asked in step.questions]), text, lists
        ):
            step = with_question(step, len(step.questions), question, right=_truth(query, question))
    return step


def _questions(query: eml.Query, key: str, text: Text, lists: Lists) -> list[Question]:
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
    steps = span / line.step if line.step else span if span > 1 else 100
    settings = {"minimum": line.min, "maximum": line.max, "steps": min(round(steps), 1000)}
    settings |= {"low_label": labels.get(line.min, ""), "high_label": labels.get(line.max, "")}
    rows = [
        {"subject": str(n), "prompt": f"{prompt}\n{option}".strip()} for n, option in enumerate(options, 1)
    ]
    return [
        typed_question("slider", settings, None, **fields | row)
        for row in (rows if query.type == "multi-slider" else [{}])
    ]


def _truth(query: eml.Query, question: Question) -> str:
    """An answer is the number of an option, from 0, or its words."""
    if query.answer is None or isinstance(query.answer, str):
        return query.answer or ""
    numbers = query.answer if isinstance(query.answer, list) else [query.answer]
    if not (values := getattr(question.format, "values", ())):
        return str(query.answer)
    if not all(0 <= number < len(values) for number in numbers):
        raise InputError(f"the answer {query.answer} is the number of no option")
    return "|".join(values[number] for number in numbers)


def _named(places: list[str]) -> str:
    return ", ".join(places[:MAX_NAMED]) + f" and {len(places) - MAX_NAMED} more" * (len(places) > MAX_NAMED)
