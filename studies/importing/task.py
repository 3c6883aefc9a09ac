"""A folder's tables of trials, conditions and blocks, as the design that the frame goes round."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.questions.names import typed_name
from models_engine.tables import as_headed, column_name
from models_engine.tables.formulas import unguarded
from studies.design.faults import with_names_in_ids
from studies.design.parts import MAX_TEXT, changed
from studies.design.problems import Problems
from studies.document import Design, Role, Step
from studies.importing.blocks import Placed, grouped
from studies.importing.conditions import read_conditions, refuse_shared_factors, remarks_on_conditions
from studies.importing.details import TRIAL_DETAILS, read_details
from studies.importing.materials import Materials, title_for
from studies.importing.presentation import IF_A_FACTOR, ROLES, presentation_of
from studies.importing.preset import STEP_TITLES
from studies.importing.trials import (
    KNOWN_COLUMNS,
    OTHER_NAMES,
    PROCEDURE_COLUMNS,
    STIMULUS_OPTIONS,
    Screen,
    make_steps,
    read_screens,
    read_trial_table,
    require_column,
)

MAX_FACTORS = 30
_AS_FACTOR = re.compile(r"factor\s?:\s?(?=\S)", re.IGNORECASE)


class Task(NamedTuple):
    design: Design
    remarks: list[str]
    """What the reader noticed."""
    of_blocks: dict[str, list[int]]
    """By setting, the indices of the blocks that state it for themselves."""
    procedure_columns: list[str]
    """Those of `PROCEDURE_COLUMNS` in which the table has anything."""


def read_task(
    materials: Materials, name: str, problems: Problems, progress: Progress, earlier: Design | None
) -> Task:
    """Return what a table of trials holds. `earlier` is the draft that it is to replace."""
    table = read_trial_table(materials.folder.read(name), name).map(unguarded)
    if "trial" not in table:
        table = table.rename(columns={"page": "trial"})
    require_column(table, "trial")
    _refuse_misnamed_columns(table, name)
    factors = _factors(table, name)
    used = [column for column in PROCEDURE_COLUMNS if column in table and (table[column] != "").any()]
    if earlier:
        _refuse_former_factors(name, earlier, factors, used)
    screens = read_screens(table, problems, markdown=materials.markdown)
    steps = _steps(name, screens, materials, factors, problems, progress)
    problems.extend(_shared_stand_ins(list(steps.values()), name))
    conditions = read_conditions(
        materials.folder, (screen.cells["condition"] for screen in screens), problems
    )
    with problems.at():
        refuse_shared_factors(conditions, factors.values())
    trials = []
    for screen in screens:
        with problems.at(f"{name}, row {screen.row}"):
            cell = screen.cells["condition"]
            if earlier and cell in earlier.conditions and cell not in conditions.names and "|" in cell:
                raise InputError(
                    f"the study has a condition {cell}, but a | comes between several conditions. "
                    "To keep it as one, list the conditions in conditions.csv"
                )
            only_for = conditions.meant(cell)
            trials.append(
                Placed(screen.row, steps[screen.row], screen.cells["block"], _role(screen), only_for)
            )
    groups = grouped(trials, conditions, materials.folder, problems)
    design = Design.read(
        {
            "title": "A study",
            "minutes": 1,
            "conditions": conditions.names,
            "condition_factors": {condition: own for condition, own in conditions.levels.items() if own},
            "blocks": [group.block() for group in groups],
        }
    )
    of_blocks = defaultdict(list)
    for index, group in enumerate(groups):
        for setting in group.stated:
            of_blocks[setting].append(index)
    remarks = [*table.attrs["notes"], *remarks_on_conditions(conditions, design)]
    return Task(design, remarks, dict(of_blocks), used)


def with_namesakes_apart(design: Design) -> Design:
    """Put the trial's name into the ids of trials that ask the same. A task's ids depend on the task alone."""
    tasks = [block for block in design.blocks if block.role is Role.TASK]
    others = [block for block in design.blocks if block.role is not Role.TASK]
    in_task = {item for block in tasks for step in block.steps for item in step.item_ids}

    def marked(step: Step) -> Step:
        return step if in_task.isdisjoint(step.item_ids) else changed(step, name_counts=True)

    others = [changed(block, steps=tuple(map(marked, block.steps))) for block in others]
    next_task, next_other = (
        iter(with_names_in_ids(changed(design, blocks=own)).blocks) for own in (tasks, others)
    )
    return changed(
        design, blocks=[next(next_task if block.role is Role.TASK else next_other) for block in design.blocks]
    )


def factor_heading(factor: str) -> str:
    """Return the heading under which a column is read as this factor."""
    column = column_name(factor)
    is_taken = column in (*KNOWN_COLUMNS, *OTHER_NAMES, "page") or column.startswith(("cut", "end", "stim"))
    return f"factor:{factor}" if is_taken or _AS_FACTOR.match(factor) else factor


def _factors(table: pd.DataFrame, name: str) -> dict[str, str]:
    """Return the factors' names, by column."""
    factors = {}
    for column in table:
        if column not in KNOWN_COLUMNS:
            heading = typed_name(unguarded(as_headed(table, column)))
            marked = _AS_FACTOR.match(heading)
            factors[column] = heading[marked.end() :] if marked else heading
    if len(set(map(column_name, factors.values()))) < len(factors):
        raise InputError(f"{name} has a factor twice, with and without factor: before its name.")
    if len(factors) > MAX_FACTORS:
        raise InputError(
            f"{name} has {len(factors)} columns that would be factors. The limit is {MAX_FACTORS}."
        )
    return factors


def _refuse_former_factors(name: str, earlier: Design, factors: dict[str, str], used: list[str]) -> None:
    """Raise InputError if the study has a factor whose column would now change how its trials are given."""
    kept = set(map(column_name, factors.values()))
    for factor in dict.fromkeys(factor for _, step in earlier.steps() for factor in step.factors):
        column = column_name(factor)
        if OTHER_NAMES.get(column, column) in used and column not in kept:
            raise InputError(
                f"{name}: the study has a factor {factor}, but a column of that name says how trials are given. "
                f"To keep the factor, head its column factor:{factor}. To use the column's own meaning, add it "
                "beside that, or load the folder once without it."
            )


def _refuse_misnamed_columns(table: pd.DataFrame, name: str) -> None:
    # Taken for a factor, such a column would leave a video uncut, or a trial with nothing to show.
    beginnings = {"cut": ("cut", "end") if "start" in table else ("cut",), "stimulus": ("stim",)}
    for meant, beginning in beginnings.items():
        near = [column for column in table if column.startswith(beginning)]
        if near and meant not in table:
            raise InputError(
                f"{name}: is {near[0]} the column {meant}? Rename it so, or add an empty {meant} if it is a factor."
            )
    if "mirror" in table and "sides" not in table and (table["mirror"] != "").any():
        raise InputError(
            f"{name}: mirror is for a trial whose sides are random, and there is no column sides. "
            f"{IF_A_FACTOR.format('mirror')}."
        )


def _role(screen: Screen) -> Role:
    return ROLES[screen.cells["role"] or "task"]


def _steps(
    name: str,
    screens: list[Screen],
    materials: Materials,
    factors: dict[str, str],
    problems: Problems,
    progress: Progress,
) -> dict[int, Step]:
    """Return each screen's step, by its row."""

    def bare_step(screen: Screen) -> Step:
        return _bare_step(screen, materials, factors)

    # The task's questions are named first and alone, so that a new quiz or practice changes none of its ids.
    tasks = [screen for screen in screens if _role(screen) is Role.TASK]
    others = [screen for screen in screens if _role(screen) is not Role.TASK]
    steps = make_steps(name, tasks, bare_step, problems, progress=progress)
    steps += make_steps(name, others, bare_step, problems)
    by_row = {}
    for screen, step in zip([*tasks, *others], steps, strict=True):
        by_row[screen.row] = step
        with problems.at(f"{name}, row {screen.row}"):
            if details := read_details("trial_details", screen.cells["trial_details"], TRIAL_DETAILS):
                by_row[screen.row] = changed(step, **details)
    return by_row


def _bare_step(screen: Screen, materials: Materials, factors: dict[str, str]) -> Step:
    cells = screen.cells
    if not cells["trial"]:
        raise InputError("the trial has no name")
    files = [name.strip() for name in cells["stimulus"].replace("|", "\n").splitlines() if name.strip()]
    stimulus = materials.stimulus(
        files, {column: cells[column] for column in STIMULUS_OPTIONS if cells[column]}
    )
    if not (stimulus or cells["text"] or cells["text_above"] or screen.has_question_cells):
        raise InputError("the trial has no stimulus, text or question")
    description = materials.folder.text(cells["for_models"], 4 * MAX_TEXT) if cells["for_models"] else ""
    # A check that shows a stimulus must look like the trials round it.
    is_disguised = stimulus and _role(screen) is Role.ATTENTION
    own_title = "" if is_disguised else STEP_TITLES.get(_role(screen), "")
    return Step.read(
        {
            "key": typed_name(cells["trial"]),
            "name": cells["trial"],
            "title": cells["title"][:200] or own_title or title_for(stimulus, asks=bool(screen.questions)),
            "scenario": cells["scenario"],
            "stimulus": stimulus,
            "cut": screen.time("cut"),
            "text_above": materials.markdown(cells["text_above"]),
            "text": materials.markdown(cells["text"]),
            "description": description.strip(),
            "stand_in": materials.stand_in(cells["for_models"]),
            "factors": {factor: cells[column] for column, factor in factors.items() if cells[column]},
            **presentation_of(cells),
        }
    )


def _shared_stand_ins(steps: list[Step], name: str) -> Iterator[str]:
    """Yield a fault where two cuts of a stimulus have one stand-in, which would give the earlier one's outcome away."""
    first: dict[tuple[str, str], Step] = {}
    for step in steps:
        if step.stimulus and step.stand_in and step.stand_in.span(None, reveal=False):
            other = first.setdefault((step.stimulus.model_dump_json(), step.description), step)
            if other.cut != step.cut:
                yield (
                    f"{name}: {other.name} and {step.name} have different cuts, but the same for_models. "
                    "Models get all of that file, so give each trial one that ends at its cut."
                )
