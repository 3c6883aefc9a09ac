"""A folder in CogGym's Experiment Markup Language (EML) as a design. Its notes list what was not carried over."""

from collections.abc import Iterator
from typing import NamedTuple

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.questions.names import MAX_NAME, typed_name
from studies.design.parts import changed
from studies.design.problems import Problems
from studies.document import Design, Role, Step
from studies.importing.eml_answers import Found, HumanData, find_answers
from studies.importing.eml_files import MODULES, TRIALS, Screen, read_config, read_screens
from studies.importing.eml_flow import Screens, arranged, orders_in
from studies.importing.eml_screens import Asked, make_step
from studies.importing.eml_text import Text, plain
from studies.importing.files import EML_CONFIG, Folder
from studies.importing.materials import Materials
from studies.importing.preset import BLOCK_TITLES


class Line(NamedTuple):
    """A line of trial.jsonl or instruction.jsonl."""

    where: str
    screen: Screen
    role: Role


def read_eml(materials: Materials, problems: Problems, progress: Progress) -> tuple[Design, Found | None]:
    """Return the folder's design, and the earlier answers that fit it."""
    folder, text = materials.folder, Text(materials)
    config, data = read_config(folder), HumanData(folder)
    lines = _lines(folder, problems)
    modules = [name for name, line in lines.items() if line.role is not Role.TASK]
    orders = orders_in(config)
    used = {name for group in orders for order in group for name in order.ids}
    if used.isdisjoint(modules):
        # By the specification, a flow names only trials, and the modules come before them in their order.
        orders = [[order._replace(blocks=[modules, *order.blocks]) for order in group] for group in orders]
        used.update(modules)
    for name in sorted(used - lines.keys()):
        problems.append(f"{EML_CONFIG}: its flow names {name}, which is no trial or instruction.")

    practised = {lines[name].screen.stimuli_id for name in used.intersection(modules)}
    screens: Screens = {}
    asked: dict[str, list[Asked]] = {}
    for done, (name, line) in enumerate(lines.items()):
        progress(done, len(lines))
        if name in used:
            with problems.at(line.where):
                screens[name], asked[name] = _steps(name, lines, text, data)
        elif name not in practised:
            text.lose("These screens are not in its flow, and are left out", name)

    fields = {"title": plain(config.title)[:100] or "A study", "minutes": 1} | arranged(orders, screens, text)
    design = Design.read(fields | {"notes": text.notes})
    # With a trial missing, every answer to it would seem to fit nothing.
    found = None if problems else find_answers(data, design, asked)
    if found and not found.answers:
        return changed(design, notes=(*design.notes, *found.notes)), None
    return design, found


def _lines(folder: Folder, problems: Problems) -> dict[str, Line]:
    """Return the modules and then the trials, by their ids. A module needs no id, and is then numbered."""
    lines: dict[str, Line] = {}
    for name, line in _named_lines(folder, problems):
        if not name:
            problems.append(f"{line.where}: the trial has no id or stimuli_id.")
        elif name in lines:
            problems.append(f"{line.where}: an earlier line has the id {name}.")
        else:
            lines[name] = line
    return lines


def _named_lines(folder: Folder, problems: Problems) -> Iterator[tuple[str, Line]]:
    modules = read_screens(folder, MODULES, problems) if MODULES in folder else ()
    for number, (where, screen) in enumerate(modules, 1):
        role = Role.PAGES
        if "comprehension" in screen.type:
            role = Role.QUIZ
        elif screen.type == "test_trial":
            role = Role.PRACTICE
        own_id = screen.id or ("" if _names_a_trial(screen) else screen.stimuli_id)
        yield own_id or f"{BLOCK_TITLES[role]} {number}", Line(where, screen, role)
    for where, screen in read_screens(folder, TRIALS, problems):
        yield screen.id or screen.stimuli_id, Line(where, screen, Role.TASK)


def _names_a_trial(screen: Screen) -> bool:
    """Return whether a module's `stimuli_id` names a trial to practise. Some have a trial of their own instead."""
    return screen.type == "test_trial" and bool(screen.stimuli_id) and not (screen.stimuli or screen.queries)


def _steps(
    name: str, lines: dict[str, Line], text: Text, data: HumanData
) -> tuple[list[tuple[Role, Step]], list[Asked]]:
    """Return a line's step and any page of feedback after it, and what each of its queries became."""
    _, screen, role = lines[name]
    feedback = [screen.feedback]
    if role is Role.PRACTICE and _names_a_trial(screen):
        trial = lines.get(screen.stimuli_id)
        if trial is None or trial.role is not Role.TASK:
            raise InputError(f"its stimuli_id, {screen.stimuli_id}, is no trial of {TRIALS}")
        screen = trial.screen.model_copy(update={"text": f"{screen.text}<br><br>{trial.screen.text}"})
    if role is Role.QUIZ and all(query.answer is None for query in screen.queries):
        text.lose("These quizzes have no right answers, and are taken as practice", name)
        role = Role.PRACTICE
    step, asked = make_step(screen, name, role, text, data.are_shares)
    feedback += [query.feedback for query in screen.queries]
    told = "\n\n".join(filter(None, map(text.markdown, feedback)))
    if told and role is Role.PRACTICE:
        after = f"{typed_name(name)[: MAX_NAME - 9]} feedback"
        page = Step(key=after, name=after, title=step.title, text=told, is_commonmark=True)
        return [(role, step), (role, page)], asked
    if told:
        text.lose("Only practice has a text as feedback, so that of these screens is left out", name)
    return [(role, step)], asked
