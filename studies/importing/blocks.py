"""How a table's trials fall into blocks, and the table that gives a block settings of its own."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from models_engine.errors import InputError
from models_engine.questions.names import typed_name
from models_engine.tables import read_shown_table, refuse_error_cells
from models_engine.tables.formulas import unguarded
from studies.design.problems import Problems, first_few
from studies.document import MAX_STEPS, Block, Role, Step
from studies.importing.conditions import Conditions
from studies.importing.files import Folder
from studies.importing.presentation import ROLE_NAMES, SPELLINGS, whole_number
from studies.importing.preset import BLOCK_TITLES
from studies.importing.settings import read_flag, read_tries
from studies.importing.trials import with_own_keys
from studies.modelling.item_names import name_meant

NAMING_COLUMNS = ("block", "role", "condition")
SETTING_COLUMNS = ("title", "shuffle", "per_person", "feedback", "quiz_tries", "scored", "key")


class Placed(NamedTuple):
    """A trial, with where its rows put it."""

    row: int
    step: Step
    block: str
    role: Role
    conditions: list[str]
    """It is empty for a trial that everyone gets."""


@dataclass
class Group:
    """The trials of one block, as one condition or everyone gets them."""

    name: str
    role: Role
    condition: str | None
    trials: list[Placed] = field(default_factory=list)
    stated: dict[str, Any] = field(default_factory=dict)
    """What the table of blocks says of it, by column."""

    @property
    def rows(self) -> list[int]:
        return [trial.row for trial in self.trials]

    @property
    def key(self) -> str:
        return self.stated.get("key", self.name)

    def block(self) -> Block:
        steps = with_own_keys([trial.step for trial in self.trials])
        usual = usual_settings(self.role, steps) | self.stated
        is_scale = usual.pop("scored") and self.role is Role.SURVEY
        fields = {
            "key": self.key,
            "condition": self.condition,
            "tries": usual.pop("quiz_tries"),
            "steps": steps,
        }
        return Block.read(usual | fields | {"role": Role.SCALE if is_scale else self.role})


def usual_settings(role: Role, steps: list[Step] | tuple[Step, ...]) -> dict[str, Any]:
    """Return the settings that a block has if nothing states them, by their columns in the table of blocks."""
    has_truths = any(step.truths for step in steps)
    return {
        "title": BLOCK_TITLES[role],
        "shuffle": False,
        "per_person": None,
        # Practice is never scored, so its right answers can only be meant as feedback.
        "feedback": has_truths and role is Role.PRACTICE,
        "quiz_tries": Block.model_fields["tries"].default,
        "scored": has_truths and role in (Role.SURVEY, Role.SCALE),
    }


def grouped(trials: list[Placed], conditions: Conditions, folder: Folder, problems: Problems) -> list[Group]:
    """Return the blocks in order. One in which any trial names a condition is made once for each condition."""
    queues = [_groups_of(condition, trials) for condition in conditions.names]
    for first in queues[0]:
        alike = [group for queue in queues for group in queue if group.rows == first.rows]
        if len(alike) == len(queues) and not any(trial.conditions for trial in first.trials):
            for group in alike:
                group.condition = None
    with problems.at():
        _read_blocks(folder, [group for queue in queues for group in queue], conditions, problems)
    return _merged(queues)


def _groups_of(condition: str, trials: list[Placed]) -> list[Group]:
    """Return one condition's blocks. A block's rows are gathered, unless one of another role comes between."""
    groups: list[Group] = []
    still_open: dict[tuple[str, Role], Group] = {}
    for trial in trials:
        if trial.conditions and condition not in trial.conditions:
            continue
        # Attention checks fall at random among the trials, so where their rows are says nothing.
        if trial.role is not Role.ATTENTION:
            still_open = {
                which: group
                for which, group in still_open.items()
                if group.role in (trial.role, Role.ATTENTION)
            }
        name = trial.block or ROLE_NAMES[trial.role]
        if (name, trial.role) not in still_open:
            groups.append(Group(name, trial.role, condition))
            still_open[name, trial.role] = groups[-1]
        still_open[name, trial.role].trials.append(trial)
    return groups


def _merged(queues: list[list[Group]]) -> list[Group]:
    """Return the conditions' blocks as one list that keeps the order of each, with namesakes side by side."""
    merged = []
    while waiting := [queue for queue in queues if queue]:
        first = min((queue[0] for queue in waiting), key=lambda group: group.trials[0].row)
        kind = first.key, first.role, first.condition is None
        taken = [
            each.pop(0) for each in waiting if (each[0].key, each[0].role, each[0].condition is None) == kind
        ]
        merged += taken if first.condition else [first]
    return merged


def _read_blocks(folder: Folder, groups: list[Group], conditions: Conditions, problems: Problems) -> None:
    """Give the groups what the folder's table of blocks says of them, if it has one."""
    if not (name := folder.table("blocks")):
        return
    columns = (*NAMING_COLUMNS, *SETTING_COLUMNS)
    table = read_shown_table(folder.read(name), name, expected=columns).shown.map(unguarded)
    if "block" not in table or not set(table) <= set(columns):
        raise InputError(
            f"{name} has the columns {', '.join(table)}. It needs block, and may have {', '.join(columns[1:])}. "
            "If it does not give the blocks' settings, give the file another name."
        )
    refuse_error_cells(table, table.columns)
    by_name = defaultdict(list)
    for group in groups:
        by_name[group.name].append(group)
    table = table.reindex(columns=list(columns), fill_value="")
    # A row that names a role or a condition has the last word over one that does not.
    rows = zip(table.index, table.to_dict("records"), strict=True)
    for row, cells in sorted(rows, key=lambda pair: (bool(pair[1]["condition"]), bool(pair[1]["role"]))):
        with problems.at(f"{name}, row {row}"):
            if not (block := name_meant(cells["block"], by_name)):
                raise InputError(f"there is no block “{cells['block']}”. They are {first_few(list(by_name))}")
            stated = {column: _setting(column, cells[column]) for column in SETTING_COLUMNS if cells[column]}
            for group in _groups_meant(by_name[block], cells, conditions):
                group.stated |= stated


def _groups_meant(namesakes: list[Group], cells: dict[str, str], conditions: Conditions) -> list[Group]:
    role = cells["role"] and SPELLINGS["role"](cells["role"])
    only_for = conditions.meant(" ".join(cells["condition"].split()))
    of_role = [group for group in namesakes if role in ("", ROLE_NAMES[group.role])]
    if len({group.role for group in of_role}) > 1:
        raise InputError(
            f"the block {cells['block']} has rows of several roles. Say which in a column named role"
        )
    if only_for and any(group.condition is None for group in of_role):
        raise InputError(
            f"everyone gets the block {cells['block']} alike. Leave the condition empty, or give one to its trials"
        )
    if meant := [group for group in of_role if not only_for or group.condition in only_for]:
        return meant
    raise InputError(f"the block {cells['block']} has no trial of this role and condition")


def _setting(column: str, cell: str) -> Any:
    match column:
        case "title":
            return cell
        case "key":
            return typed_name(cell)
        case "per_person":
            return None if cell.casefold() == "all" else whole_number(column, cell, MAX_STEPS)
        case "quiz_tries":
            return read_tries(cell)
    return read_flag(column, cell)
