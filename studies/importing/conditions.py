"""A folder's conditions: their table, and the cells of other tables that name some of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from models_engine.errors import InputError
from models_engine.questions.names import plain_name, typed_name
from models_engine.tables import as_headed, column_name, read_shown_table, refuse_error_cells
from models_engine.tables.formulas import unguarded
from studies.design.problems import Problems, first_few
from studies.document import MAX_CONDITION_FACTORS, MAX_CONDITIONS, Design, Role
from studies.importing.files import Folder
from studies.importing.trials import refuse_slips
from studies.modelling.item_names import name_meant


@dataclass(frozen=True)
class Conditions:
    levels: dict[str, dict[str, str]]
    """Each condition's level of each factor. It is empty if the folder names no condition."""
    table: str = ""
    """The name of the file that lists them, if one does."""

    @property
    def names(self) -> list[str]:
        return list(self.levels) or ["all"]

    def meant(self, cell: str) -> list[str]:
        """Return the conditions that a cell names. An empty cell names none."""
        if cell in self.levels:
            return [cell]
        parts = filter(None, (part.strip() for part in cell.split("|")))
        found = {name for part in parts for name in self._meant_by(part)}
        return [name for name in self.levels if name in found]

    def _meant_by(self, part: str) -> list[str]:
        if name := name_meant(part, self.levels):
            return [name]
        if not self.table:
            raise InputError(
                f"no row is for the condition “{part}” alone. Mend its spelling, or list the conditions in "
                "conditions.csv, where a name may hold a |"
            )
        typed_factor, has_sign, typed_level = (words.strip() for words in part.partition("="))
        factors = list(dict.fromkeys(factor for own in self.levels.values() for factor in own))
        factor = next((each for each in factors if column_name(each) == column_name(typed_factor)), "")
        if has_sign and factors and not factor:
            raise InputError(f"{self.table} has no factor “{typed_factor}”. It has {first_few(factors)}")
        if not (has_sign and factor):
            raise InputError(f"{self.table} has no condition “{part}”. It has {first_few(self.names)}")
        levels = list(dict.fromkeys(own[factor] for own in self.levels.values() if factor in own))
        if not (level := name_meant(typed_level, levels)):
            raise InputError(f"in {self.table}, {factor} is never “{typed_level}”, but {first_few(levels)}")
        return [name for name, own in self.levels.items() if own.get(factor) == level]


def read_conditions(folder: Folder, cells: Iterable[str], problems: Problems) -> Conditions:
    """Return the conditions in the folder's table of them, or else those that the trials' `cells` name alone."""
    if not (name := folder.table("conditions")):
        return Conditions({cell: {} for cell in cells if cell and "|" not in cell})
    table = read_shown_table(folder.read(name), name, expected=("condition",)).shown.map(unguarded)
    if "condition" not in table:
        raise InputError(
            f"{name} has no column named condition. Its columns are {', '.join(table)}. "
            "If it does not list the study's conditions, give the file another name."
        )
    refuse_error_cells(table, table.columns)
    factors = {
        column: typed_name(unguarded(as_headed(table, column))) for column in table if column != "condition"
    }
    if not 1 <= len(table) <= MAX_CONDITIONS or len(factors) > MAX_CONDITION_FACTORS:
        raise InputError(
            f"{name} must have from 1 to {MAX_CONDITIONS} conditions, and at most {MAX_CONDITION_FACTORS} factors."
        )
    refuse_slips(table, table.columns, problems)
    levels: dict[str, dict[str, str]] = {}
    for row, own in zip(table.index, table.to_dict("records"), strict=True):
        with problems.at(f"{name}, row {row}"):
            if not (condition := typed_name(own["condition"])):
                raise InputError("the condition has no name")
            if condition in levels:
                raise InputError(f"an earlier row has the condition {condition}")
            levels[condition] = {
                factor: typed_name(own[column]) for column, factor in factors.items() if own[column]
            }
    return Conditions(levels, name)


def refuse_shared_factors(conditions: Conditions, of_trials: Iterable[str]) -> None:
    between = {plain_name(factor) for own in conditions.levels.values() for factor in own}
    for factor in of_trials:
        if plain_name(factor) in between:
            raise InputError(
                f"{factor} is a factor of both the trials and {conditions.table}, and the exports have one column "
                "of that name. Rename or remove one."
            )


def remarks_on_conditions(conditions: Conditions, design: Design) -> Iterator[str]:
    """Yield what the table of conditions is taken to say, since any row of it will be given participants."""
    if not conditions.table:
        return
    if factors := list(dict.fromkeys(factor for own in conditions.levels.values() for factor in own)):
        yield f"These columns of {conditions.table} are taken for factors: {', '.join(factors)}."
    lacking = [name for name, own in conditions.levels.items() if len(own) < len(factors)]
    if lacking:
        yield f"People will be put in these conditions too, although a factor is empty: {first_few(lacking)}."
    with_task = {block.condition for block, _ in design.steps(Role.TASK)}
    idle = [name for name in conditions.names if name not in with_task]
    if idle and with_task and None not in with_task:
        yield f"These conditions have no trial of the task: {first_few(idle)}."
