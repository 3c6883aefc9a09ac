"""What a folder changes of the earlier answers and predictions that its study had.

A table names an item by its trial and question. So after a picture is replaced or a prompt reworded, the old rows
would pass for answers to the new item. The researcher is asked whether they should.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from models_engine.errors import InputError
from studies.design.builds import wanted_recipe
from studies.design.problems import first_few
from studies.document import Design, Role
from studies.importing.folder_tables import Decision, prediction_rows
from studies.modelling.imported_people import Answers, folder_answers
from studies.modelling.media import kept_table
from studies.models import Study

Rows = dict[str, Counter[tuple[str, ...]]]
"""A table's rows, by item. Each starts with whose it is: a person's keyed hash or a model's name."""

TABLES = {"responses": "earlier answers", "predictions": "predictions"}


@dataclass
class Changes:
    sentences: list[str] = field(default_factory=list)
    outdated: dict[str, dict[str, Decision]] = field(default_factory=dict)
    """The decisions that still hold, by table and item."""
    undecided: dict[str, dict[str, str]] = field(default_factory=dict)
    """The name of each item that has changed under its rows, by table and item."""

    @property
    def question(self) -> str:
        """What the researcher must be asked, or "" if nothing."""
        tables = [table for table, items in self.undecided.items() if items]
        names = sorted({name for items in self.undecided.values() for name in items.values()})
        if not names:
            return ""
        return (
            f"The stimulus or wording of {first_few(names)} has changed, but the "
            f"{' and '.join(TABLES[table] for table in tables)} have not."
        )

    def decided(self, decision: Decision | None) -> dict[str, dict[str, Decision]]:
        """Return the parameter `outdated`. With nothing to ask, a decision replaces those that were made before."""
        if decision is None:
            if self.question:
                raise InputError(f"{self.question} Say whether to keep them or to leave them out.")
            return self.outdated
        if self.question:
            return {
                table: self.outdated[table] | dict.fromkeys(self.undecided[table], decision)
                for table in TABLES
            }
        return {table: dict.fromkeys(items, decision) for table, items in self.outdated.items()}


def changes_to(
    study: Study, task: Design, source: str, answers: Answers | None, predictions: list[dict[str, str]]
) -> Changes:
    """Compare a folder's pseudonymised tables with those of the last load, and with those that are in use."""
    last = wanted_recipe(study)["parameters"]
    recipes = [last, study.live.recipe["parameters"]] if study.live else [last]
    keys = dict.fromkeys([last["responses"], study.imported.get("from_folder", "")])
    erased = set(study.identities.filter(is_imported=True, erased=True).values_list("keyed_hash", flat=True))
    earlier = {
        "responses": [_of_answers(folder_answers(study, key).answers, erased) for key in keys],
        "predictions": [_of_predictions(_kept_predictions(study, each)) for each in recipes],
    }
    now = {"responses": _of_answers(answers, erased), "predictions": _of_predictions(predictions)}
    designs = [*_kept_task(study, last), *(version.design for version in study.published_versions())]
    names, forerunners = _forerunners(designs, task)

    changes = Changes()
    for table, rows in now.items():
        held, before = last.get("outdated", {}).get(table, {}), [each for each in earlier[table] if each]
        changes.outdated[table], changes.undecided[table] = dict(held), {}
        for item, own in rows.items():
            if any(_are_carried(old.get(item), own) for old in before):
                continue
            changes.outdated[table].pop(item, None)
            if any(_are_carried(old.get(other), own) for old in before for other in forerunners[item]):
                changes.undecided[table][item] = names[item]
        changes.sentences += _described(table, before[0] if before else {}, rows, forerunners)
        if left_out := sorted(
            {names[item] for item in rows if changes.outdated[table].get(item) == "leave-out"}
        ):
            changes.sentences.append(f"The {TABLES[table]} for {first_few(left_out)} are still left out.")
    if answers and any(earlier["responses"]) and source != last["source"]:
        changes.sentences.append(
            f"The source of the earlier answers is now {source}, and was {last['source']}."
        )
    return changes


def _of_answers(answers: Answers | None, erased: set[str]) -> Rows:
    rows: Rows = defaultdict(Counter)
    for person in answers.people if answers else ():
        for item, answer in () if person.name in erased else person.answers:
            rows[item][person.name, answer, person.condition] += 1
    return rows


def _of_predictions(table: Iterable[dict[str, str]]) -> Rows:
    rows: Rows = defaultdict(Counter)
    for row in table:
        others = (row.get(column, "") for column in ("probability", "condition", "script", "participant"))
        rows[row["item"]][row["model"], row["answer"], *others] += 1
    return rows


def _kept_predictions(study: Study, parameters: dict[str, Any]) -> list[dict[str, str]]:
    # A folder is loaded again to mend a study whose files are missing, too.
    with suppress(InputError):
        return prediction_rows(study, parameters)
    return []


def _kept_task(study: Study, parameters: dict[str, Any]) -> list[Design]:
    with suppress(InputError):
        return [Design.model_validate_json(kept_table(study.owner_id, parameters["trials"]).read())]
    return []


def _forerunners(designs: list[Design], task: Design) -> tuple[dict[str, str], dict[str, set[str]]]:
    """Return the name of each of the task's items, and the items that had its name and are not in the task."""

    def named(design: Design) -> Iterator[tuple[str, str]]:
        for _, step in design.steps(Role.TASK):
            yield from ((item, step.item_name(question)) for item, question in step.items())

    names, gone = dict(named(task)), defaultdict(set)
    for design in designs:
        for item, name in named(design):
            if item not in names:
                gone[name].add(item)
    return names, {item: gone[name] for item, name in names.items()}


def _are_carried(old: Counter[tuple[str, ...]] | None, new: Counter[tuple[str, ...]]) -> bool:
    """Return whether half of an item's old rows or more are among its new ones, in whichever condition."""
    if not old:
        return False
    before, after = (Counter(row[:2] for row in rows.elements()) for rows in (old, new))
    return 2 * (before & after).total() >= before.total()


def _described(table: str, old: Rows, new: Rows, forerunners: dict[str, set[str]]) -> list[str]:
    """Return a sentence on how a table has changed. One person's or model's rows for one item count as one."""
    what = TABLES[table]
    if not new:
        return [f"The folder has no {what} now. Any that are in use stay."] if old else []
    if not old:
        return [f"The folder now has {what}."]
    renamed = {other: item for item, others in forerunners.items() for other in others}
    before: dict[tuple[str, str], Counter[tuple[str, ...]]] = defaultdict(Counter)
    after: dict[tuple[str, str], Counter[tuple[str, ...]]] = defaultdict(Counter)
    for cells, rows in ((before, old), (after, new)):
        for item, own in rows.items():
            for row, times in own.items():
                cells[row[0], renamed.get(item, item)][row] += times
    whose_before, whose_after = ({whose for whose, _ in cells} - {""} for cells in (before, after))
    whose = "people" if table == "responses" else "models"
    counts = {
        "changed": sum(before[cell] != after[cell] for cell in before.keys() & after.keys()),
        "added": len(after.keys() - before.keys()),
        "removed": len(before.keys() - after.keys()),
        f"{whose} added": len(whose_after - whose_before),
        f"{whose} removed": len(whose_before - whose_after),
    }
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    return [f"The {what} differ from the last load: {listed}." if listed else f"The {what} are as they were."]
