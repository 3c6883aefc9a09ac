"""A folder's table of trials, with a row for each question, as blocks of steps."""

from dataclasses import dataclass, field

import pandas as pd

from models_engine.errors import InputError
from models_engine.media.stimulus import typed_cut
from models_engine.progress import Progress
from models_engine.questions import Question
from models_engine.tables import read_table
from models_engine.tables.formulas import unguarded
from studies.design.parts import MAX_TEXT, changed, free_key, key_from, name_for, with_question
from studies.design.problems import Problems
from studies.document import MAX_STEPS, Block, Design, Role, Step
from studies.importing import question_table
from studies.importing.materials import Materials, title_for

OF_TRIAL = ("trial", "block", "condition", "scenario", "stimulus", "cut", "title", "text", "for_models")
OF_QUESTION = tuple(column for column in question_table.COLUMNS if column not in ("page", "text"))
MAX_ROWS = 20_000
MAX_FACTORS = 30


@dataclass
class _Screen:
    row: int
    cells: dict[str, str]
    """Its own, and its factors."""
    asked: list[tuple[int, Question, bool, str]] = field(default_factory=list)
    """Each question's row, itself, whether it was named, and its truth."""


def read_trials(materials: Materials, name: str, problems: Problems, progress: Progress) -> Design:
    table = _table(materials.folder.read(name), name)
    factors = [column for column in table.columns if column not in (*OF_TRIAL, *OF_QUESTION)]
    if len(factors) > MAX_FACTORS:
        raise InputError(
            f"{name} has {len(factors)} columns that would be factors. The limit is {MAX_FACTORS}."
        )
    screens = _screens(
        table.reindex(columns=[*OF_TRIAL, *OF_QUESTION, *factors], fill_value=""), name, problems
    )
    if len(screens) > MAX_STEPS:
        raise InputError(f"{name} has {len(screens):,} trials. The limit is {MAX_STEPS:,}.")
    steps: list[tuple[_Screen, Step]] = []
    given = (question for screen in screens for _, question, is_named, _ in screen.asked if is_named)
    named: dict[tuple[str, str, str], Question] = {
        (each.key, each.prompt, each.format.kind): each for each in given
    }
    for done, screen in enumerate(screens):
        progress(done, len(screens))
        step = Step(key="trial", title="")
        with problems.at(f"{name}, row {screen.row}"):
            step = _step(screen, materials, factors)
        for row, question, is_named, truth in screen.asked:
            with problems.at(f"{name}, row {row}"):
                if not is_named:
                    question = changed(
                        question, key=name_for(question, [*named.values()], step.questions, pooled=True)
                    )
                    named[question.key, question.prompt, question.format.kind] = question
                step = with_question(step, len(step.questions), question, right=truth)
        steps.append((screen, step))
    return _design(steps)


def _table(data: bytes, name: str) -> pd.DataFrame:
    expected = [*OF_TRIAL, *question_table.COLUMNS, *question_table.OTHER_NAMES]
    table = question_table.with_our_names(read_table(data, name, expected=expected)).map(unguarded)
    table = table if "trial" in table else table.rename(columns={"page": "trial"})
    if "trial" not in table:
        raise InputError(f"{name} has no column named trial. Its columns are {', '.join(table.columns)}.")
    for ours, start in (("cut", "cut"), ("stimulus", "stim")):
        # Taken for a factor, it would leave a film uncut, or a trial with nothing to show.
        if ours not in table and (near := [column for column in table if column.startswith(start)]):
            raise InputError(
                f"{name}: is {near[0]} the column {ours}? Rename it so, or add an empty {ours} if it is a factor."
            )
    if not 1 <= len(table) <= MAX_ROWS:
        raise InputError(f"{name} must have from 1 to {MAX_ROWS:,} rows, not {len(table):,}.")
    table.attrs["source"] = name
    return table


def _screens(table: pd.DataFrame, name: str, problems: Problems) -> list[_Screen]:
    parsed = None
    with problems.at():
        parsed = question_table.parsed_cells(table)
    screens: dict[str, list[_Screen]] = {}
    trial = ""
    for position, (row, cells) in enumerate(zip(table.index, table.to_dict("records"), strict=True)):
        trial = cells["trial"].casefold() or trial
        own = {str(column): cell for column, cell in cells.items() if column not in OF_QUESTION}
        with problems.at(f"{name}, row {row}"):
            if not trial:
                raise InputError("the trial has no name")
            screen = _screen_for(screens.setdefault(trial, []), row, own)
            numbers = None
            with problems.at():
                numbers = (
                    parsed[position] if parsed else question_table.parsed_cells(table.iloc[[position]])[0]
                )
            if numbers and any(cells[column] for column in OF_QUESTION):
                question = question_table.question_in(
                    {str(key): cell for key, cell in cells.items()}, numbers
                )
                screen.asked.append((row, question, bool(cells["name"]), cells["right_answer"]))
    return sorted(
        (screen for namesakes in screens.values() for screen in namesakes), key=lambda screen: screen.row
    )


def _screen_for(namesakes: list[_Screen], row: int, cells: dict[str, str]) -> _Screen:
    """A name may come again in another block or condition, and is then another screen."""
    for screen in reversed(namesakes):
        if all(
            cells[part].casefold() in ("", screen.cells[part].casefold()) for part in ("block", "condition")
        ):
            for column, cell in cells.items():
                if column not in OF_TRIAL[:3] and cell and screen.cells[column] not in ("", cell):
                    raise InputError(
                        f"its {column} differs from that in row {screen.row}, of the same trial. A trial has one: "
                        "leave the cell empty, or give this row a trial of its own"
                    )
                screen.cells[column] = screen.cells[column] or cell
            return screen
    namesakes.append(_Screen(row, cells | {"trial": cells["trial"] or namesakes[-1].cells["trial"]}))
    return namesakes[-1]


def _step(screen: _Screen, materials: Materials, factors: list[str]) -> Step:
    cells = screen.cells
    files = [
        name.strip() for line in cells["stimulus"].splitlines() for name in line.split("|") if name.strip()
    ]
    stimulus = materials.stimulus(files)
    if not (stimulus or cells["text"] or screen.asked):
        raise InputError("the trial has no stimulus, text or question")
    return Step.read(
        {
            "key": key_from(cells["trial"], "trial"),
            "name": cells["trial"],
            "title": cells["title"][:200] or title_for(stimulus, asks=bool(screen.asked)),
            "scenario": cells["scenario"],
            "stimulus": stimulus,
            "cut": typed_cut(cells["cut"]),
            "text": materials.markdown(cells["text"]),
            "description": cells["for_models"]
            and materials.folder.text(cells["for_models"], 4 * MAX_TEXT).strip(),
            "factors": {factor: cells[factor] for factor in factors if cells[factor]},
        }
    )


def _design(steps: list[tuple[_Screen, Step]]) -> Design:
    """Where some of a block's trials are for one condition, each condition gets a block with all that it sees."""
    conditions = _keys(
        [screen.cells["condition"] for screen, _ in steps if screen.cells["condition"]], "condition"
    )
    blocks = []
    for name, key in _keys([screen.cells["block"] or "task" for screen, _ in steps], "block").items():
        own = [
            (screen, step) for screen, step in steps if (screen.cells["block"] or "task").casefold() == name
        ]
        is_split = any(screen.cells["condition"] for screen, _ in own)
        for condition in conditions if is_split else [""]:
            if seen := [
                step for screen, step in own if screen.cells["condition"].casefold() in ("", condition)
            ]:
                fields = {
                    "key": key,
                    "title": "Task",
                    "role": Role.TASK,
                    "condition": conditions.get(condition),
                }
                blocks.append(Block.read(fields | {"steps": with_own_keys(seen)}))
    keys = tuple(conditions.values()) or ("all",)
    return Design.read({"title": "A study", "minutes": 1, "conditions": keys, "blocks": blocks})


def with_own_keys(steps: list[Step]) -> list[Step]:
    """A scenario is spelt as it was first."""
    taken: set[str] = set()
    scenarios: dict[str, str] = {}
    keyed = []
    for number, step in enumerate(steps, 1):
        key = free_key(f"{step.key}_{number}", taken) if step.key in taken else step.key
        taken.add(key)
        keyed.append(
            changed(step, key=key, scenario=scenarios.setdefault(step.scenario.casefold(), step.scenario))
        )
    return keyed


def _keys(names: list[str], fallback: str) -> dict[str, str]:
    keys: dict[str, str] = {}
    for name in dict.fromkeys(map(str.casefold, names)):
        keys[name] = free_key(key_from(name, fallback), keys.values())
    return keys
