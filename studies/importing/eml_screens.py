"""One screen of EML as a step: its stimuli and texts in their order, and its queries as questions."""

import math
from collections.abc import Callable
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

from models_engine.errors import InputError
from models_engine.questions import Question
from models_engine.questions.formats.options import Options
from models_engine.questions.names import MAX_NAME, typed_name
from models_engine.questions.typed import typed_question
from studies.design.parts import MAX_QUESTIONS, changed, free_key, key_from, with_question
from studies.document import Role, Step
from studies.importing.eml_files import Query, Screen
from studies.importing.eml_text import Picture, Text, plain
from studies.importing.materials import title_for
from studies.importing.preset import STEP_TITLES

CHOICES = ("multi-choice", "multiple-choice", "single-select", "single-choice")
ONE_SLIDER = ("slider", "single-slider")
SLIDER_FOR_EACH_OPTION = ("multi-slider", "ranking")
STILLS = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".bmp", ".tif", ".tiff")


class Asked(NamedTuple):
    """A query and the questions that it became."""

    query: Query
    tag: str
    rows: list[list[Question]]
    """A row for each slider that has a label, with a question for each click. Any other query has one row."""

    @property
    def questions(self) -> list[Question]:
        return [question for row in self.rows for question in row]


class File(NamedTuple):
    name: str
    row: int = -1
    """The number of its stimulus in the screen's list. The files of one stimulus stand side by side."""
    label: str = ""


def make_step(
    screen: Screen, name: str, role: Role, text: Text, are_shares: Callable[[str], bool]
) -> tuple[Step, list[Asked]]:
    """Return the screen's step, and what each query became. `are_shares` says which tags' ticks are weights."""
    for field in screen.unknown_fields:
        text.lose("These settings have no effect here", field)
    if not screen.include_in_model_prompt:
        text.lose("Models are shown these pages too", name)
    above, files, below = _layout(_in_order(screen, text), name, text)
    stimulus = text.materials.stimulus([file.name for file in files])
    opening, asked = _queries(screen, name, text, are_shares)
    step = Step.read(
        {
            "key": typed_name(name),
            "name": name,
            "title": title_for(stimulus, asks=bool(asked)) if role is Role.TASK else STEP_TITLES[role],
            # A trial that is practised and then asked must not be one item.
            "title_counts": role is Role.PRACTICE,
            "text_above": _joined(above),
            "stimulus": stimulus,
            "labels": [file.label for file in files if file.label],
            "text": _joined([*below, *opening]),
            "is_commonmark": True,
            "ask": _ask(asked, text),
        }
    )
    for each in asked:
        for question in each.questions:
            step = with_question(step, len(step.questions), question, right=_truth(each, question, text))
    return step, asked


def _joined(passages: list[str]) -> str:
    return "\n\n".join(filter(None, passages))


def _in_order(screen: Screen, text: Text) -> list[str | File]:
    """Return the screen's passages of Markdown and its files, from top to bottom."""
    with_files = [shown for shown in screen.stimuli if shown.media_url]
    titles = [plain(shown.title) for shown in with_files]
    are_labels = (
        not screen.media_url
        and len({title.casefold() for title in titles}) == len(titles) > 1
        and all(0 < len(title) <= MAX_NAME for title in titles)
        and all(len(shown.media_url) == 1 for shown in with_files)
    )
    parts: list[str | File] = [*map(File, screen.media_url), text.markdown(screen.text)]
    for row, shown in enumerate(screen.stimuli):
        if not shown.media_url:
            parts.append(text.markdown(shown.title))
        elif are_labels:
            parts.append(File(shown.media_url[0], row, plain(shown.title)))
        else:
            parts += [_bold(plain(shown.title), text), *(File(name, row) for name in shown.media_url)]
        parts.append(text.markdown(shown.text))
    return [part for part in parts if part]


def _layout(parts: list[str | File], name: str, text: Text) -> tuple[list[str], list[File], list[str]]:
    """Return the passages above the stimulus, its files, and the passages below it.

    A step has one stimulus. It is the files that play, with their neighbours, or else the last run of pictures.
    Other pictures become part of the text, where they keep their places.
    """
    places = range(len(parts))
    runs = [
        list(run) for are_files, run in groupby(places, lambda at: isinstance(parts[at], File)) if are_files
    ]
    playing = [run for run in runs if any(_plays(parts[at]) for at in run)]
    chosen = [at for run in playing or runs[-1:] for at in run]
    if len(playing) > 1:
        text.lose("Text that stands between two clips comes after both", name)
    if len({part.row for at, part in enumerate(parts) if isinstance(part, File) and at in chosen}) > 1:
        text.lose("Pictures or clips that stand one above another are shown side by side", name)
    above: list[str] = []
    below: list[str] = []
    files: list[File] = []
    for at, part in enumerate(parts):
        if isinstance(part, File) and at in chosen:
            files.append(part)
        else:
            passages = above if chosen and at < chosen[0] else below
            passages.append(_as_markdown(part, text) if isinstance(part, File) else part)
    if len(files) == 1 and files[0].label:
        above.append(_bold(files[0].label, text))
        files = [File(files[0].name)]
    return above, files, below


def _plays(part: str | File) -> bool:
    return isinstance(part, File) and not part.name.lower().endswith(STILLS)


def _as_markdown(file: File, text: Text) -> str:
    return _joined([_bold(file.label, text), text.stored(file.name, file.label).markdown])


def _bold(words: str, text: Text) -> str:
    return text.markdown(f"<b>{escape(words)}</b>")


def _queries(
    screen: Screen, name: str, text: Text, are_shares: Callable[[str], bool]
) -> tuple[list[str], list[Asked]]:
    """Return the passages that come before all the questions, and what each query became."""
    opening: list[str] = []
    waiting: list[str] = []
    asked: list[Asked] = []
    for query in screen.queries:
        if query.type == "text-instruction":
            (waiting if asked else opening).append(text.markdown(query.prompt))
            continue
        tag = typed_name(query.tag) or key_from(plain(query.prompt), "question")
        key = free_key(tag, [each.questions[0].key for each in asked])
        rows = _rows(query, key, text, is_weights=query.type == "multi-select" and are_shares(tag))
        if not rows:
            continue
        above = _joined([*waiting, _pictures_above(query.prompt, key, text)])
        # Where sliders are drawn or shuffled, any of them may be the first.
        for row in rows if _wanted_in_any_order(query, len(rows)) else rows[:1]:
            row[0] = changed(row[0], text_above=_joined([above, row[0].text_above]))
        asked.append(Asked(query, tag, rows))
        waiting = []
    if any(waiting):
        text.lose("Text that follows the last question comes before the questions", name)
    return [*opening, *waiting], asked


def _pictures_above(html: str, key: str, text: Text) -> str:
    pictures = text.pictures(html)
    if pictures:
        text.lose("Pictures in these questions’ words stand above the words", key)
    return " ".join(picture.markdown for picture in pictures)


def _rows(query: Query, key: str, text: Text, *, is_weights: bool) -> list[list[Question]]:
    fields: dict[str, Any] = {
        "key": key,
        "prompt": plain(query.prompt) or "Your answer",
        "required": query.required,
    }
    if query.type in (*CHOICES, "multi-select"):
        lines = [_option(html, number, key, text) for number, html in enumerate(query.options, 1)]
        several = "weights" if is_weights else "multiple choice"
        settings = {"options": lines, "codes": False, "shuffle": query.randomize_order}
        return [[typed_question("choice" if query.type in CHOICES else several, settings, **fields)]]
    if query.type == "textbox":
        return [[typed_question("text", {}, **fields)]]
    if query.type in (*ONE_SLIDER, *SLIDER_FOR_EACH_OPTION):
        return _sliders(query, fields, text)
    text.lose("Questions of these types are left out", query.type)
    return []


def _option(html: str, number: int, key: str, text: Text) -> str:
    """Return an option's line. It is never empty, since the options after it would then change their numbers."""
    words, pictures = plain(html), text.pictures(html)
    if pictures and not (words and pictures[0].is_icon):
        if words or len(pictures) > 1:
            text.lose("Each of these questions’ options is shown as its first picture alone", key)
        description = words or pictures[0].description or f"Picture {number}"
        return Picture(pictures[0].address, description, is_icon=False).markdown
    if pictures:
        text.lose("These questions’ options are shown without their icons", key)
    if not words:
        text.lose("Options with no words are shown as their numbers", key)
    return words or f"({number})"


def _sliders(query: Query, fields: dict[str, Any], text: Text) -> list[list[Question]]:
    key, clicks = fields["key"], query.slider_config.num_clicks
    if len(query.options) * clicks > MAX_QUESTIONS:
        raise InputError(f"A step may have {MAX_QUESTIONS} questions. Spread them over several.")
    if query.type == "ranking":
        text.lose("These rankings have a slider for each option’s rank, so two options can tie", key)
        last, clicks = len(query.options), 1
        settings = {
            "minimum": 1,
            "maximum": last,
            "steps": last - 1,
            "low_label": "First",
            "high_label": "Last",
        }
    else:
        settings = _line(query, key, text)
    if query.type in ONE_SLIDER:
        rows = [fields]
    else:
        rows = [
            fields
            | {
                "subject": str(number),
                "prompt": f"{plain(query.prompt)}\n{plain(html)}".strip() or f"({number})",
                "text_above": _pictures_above(html, key, text),
            }
            for number, html in enumerate(query.options, 1)
        ]
    if not rows:
        text.lose("These questions have no options, and are left out", key)
    if clicks > 1:
        text.lose("These sliders are shown once for each click", key)
    return [
        [typed_question("slider", settings, None, **each) for each in _clicks(row, clicks)] for row in rows
    ]


def _clicks(row: dict[str, Any], count: int) -> list[dict[str, Any]]:
    if count == 1:
        return [row]
    return [
        row
        | {
            "subject": f"{row['subject']}.{click}" if "subject" in row else str(click),
            "prompt": f"{row['prompt']} ({click}/{count})",
            "text_above": row.get("text_above", "") if click == 1 else "",
        }
        for click in range(1, count + 1)
    ]


def _line(query: Query, key: str, text: Text) -> dict[str, Any]:
    line = query.slider_config
    labels = {label.value: plain(label.label) for label in line.labels}
    middle = next((at for at in labels if math.isclose(at, (line.min + line.max) / 2, abs_tol=1e-9)), None)
    if any(words for at, words in labels.items() if at not in (line.min, middle, line.max)):
        text.lose("Only the ends and the middle of these sliders are labelled", key)
    span = line.max - line.min
    steps = span if span > 1 else 100
    if line.step:
        steps = span / line.step
    return {
        "minimum": line.min,
        "maximum": line.max,
        "steps": round(min(max(steps, 1), 1000)),
        "low_label": labels.get(line.min, ""),
        "middle_label": "" if middle is None else labels[middle],
        "high_label": labels.get(line.max, ""),
    }


def _wanted_in_any_order(query: Query, sliders: int) -> int | None:
    """Return how many of a query's sliders each person gets, or None if everyone gets them as they are written."""
    if query.type not in SLIDER_FOR_EACH_OPTION or sliders < 2:
        return None
    if 0 < query.sampling_size < sliders:
        return query.sampling_size
    return sliders if query.randomize_order else None


def _ask(asked: list[Asked], text: Text) -> int | None:
    """Return the step's `ask`. It holds for all of a step's groups of sliders, so they must agree on it."""
    groups = [each for each in asked if len(each.questions) > 1]
    wanted = [_wanted_in_any_order(each.query, len(each.rows)) for each in groups]
    most = max(filter(None, wanted), default=None)
    if most is None:
        return None
    pairs = list(zip(groups, wanted, strict=True))
    if all(count == min(most, len(each.rows)) and len(each.rows[0]) == 1 for each, count in pairs):
        return most
    for each, count in pairs:
        if count:
            text.lose("Everyone gets all of these sliders, in their order", each.tag)
    return None


def _truth(asked: Asked, question: Question, text: Text) -> str:
    """Return the right answer as a table would give it. EML gives an option's words, or its number from 0."""
    answer, answer_format = asked.query.answer, question.format
    if answer is None:
        return ""
    if len(asked.questions) > 1:
        text.lose("The right answers of these groups of sliders are left out", asked.tag)
        return ""
    if not isinstance(answer_format, Options):
        return str(answer)
    if isinstance(answer, str):
        return plain(answer)
    numbers = answer if isinstance(answer, list) else [answer]
    if not all(number in range(len(answer_format.values)) for number in numbers):
        raise InputError(f"the answer {answer} is the number of no option")
    return "|".join(answer_format.values[int(number)] for number in numbers)
