"""What a folder changes of the earlier answers and predictions that its study had.

A table names an item by its trial and question. So after a picture is replaced or a prompt reworded, the old rows
would pass for answers to the new item. The researcher is asked whether they should.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from models_engine.errors import InputError
from models_engine.questions import Question
from studies.design.builds import wanted_recipe
from studies.design.problems import MAX_NAMED, first_few
from studies.document import Design, Role, Step
from studies.importing.folder_tables import Decision, prediction_rows
from studies.modelling.imported_people import UPLOAD_KEY, Answers, Part, erased_people, folder_answers
from studies.modelling.media import kept_table
from studies.models import Study

Rows = dict[str, Counter[tuple[str, ...]]]
"""A table's rows, by item. Each starts with whose it is: a person's keyed hash or a model's name."""

TABLES = {"responses": "earlier answers", "predictions": "predictions"}


MAX_EARLIER_TABLES = 5
MOST_ROWS = 0.5
"""Rows are taken to be the old ones if this share of them is the same."""


class Asked(NamedTuple):
    """An item where a design has it."""

    item: str
    name: str
    step: Step
    question: Question


@dataclass
class Changes:
    sentences: list[str] = field(default_factory=list)
    still_left_out: list[str] = field(default_factory=list)
    """Sentences on earlier decisions, which hold unless another is made now."""
    outdated: dict[str, dict[str, Decision]] = field(default_factory=dict)
    """The decisions that still hold, by table and item."""
    undecided: dict[str, dict[str, str]] = field(default_factory=dict)
    """How each item has changed under its rows, by table and item."""

    @property
    def question(self) -> str:
        """What the researcher must be asked, or "" if nothing."""
        tables = [TABLES[table] for table, items in self.undecided.items() if items]
        how = list(dict.fromkeys(words for items in self.undecided.values() for words in items.values()))
        if not how:
            return ""
        more = [f"{len(how) - MAX_NAMED:,} more items have changed."] if len(how) > MAX_NAMED else []
        opening = f"A stimulus or a wording has changed, but its {' and '.join(tables)} have not."
        return " ".join([opening, *how[:MAX_NAMED], *more])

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
    last, versions = wanted_recipe(study)["parameters"], list(study.published_versions())
    recipes = [last, *(version.recipe["parameters"] for version in reversed(versions))]
    of_folders = study.folder_answers.filter(part=Part.OUTLINE).exclude(key=UPLOAD_KEY)
    latest = of_folders.order_by("-pk").values_list("key", flat=True)[:MAX_EARLIER_TABLES]
    keys = dict.fromkeys([last["responses"], study.imported.get("from_folder", ""), *latest])
    erased = erased_people(study)
    earlier = {
        "responses": [_of_answers(folder_answers(study, key), erased) for key in keys],
        "predictions": [
            _of_predictions(_kept_predictions(study, each)) for each in recipes[:MAX_EARLIER_TABLES]
        ],
    }
    now = {"responses": _of_answers(answers, erased), "predictions": _of_predictions(predictions)}
    designs = [*(version.design for version in versions), *_kept_task(study, last)]
    was_asked = {each.item: each for design in designs for each in _by_place(design).values()}
    asked = {each.item: each for each in _by_place(task).values()}
    forerunners = _forerunners(designs, task)

    changes = Changes()
    for table, rows in now.items():
        before = [each for each in earlier[table] if each]
        outdated = changes.outdated[table] = dict(last.get("outdated", {}).get(table, {}))
        changes.undecided[table] = {}
        for item, own in rows.items():
            from_itself = _share_carried(before, item, own)
            share, other = max(
                ((_share_carried(before, each, own), each) for each in forerunners[item]), default=(0, "")
            )
            if share >= MOST_ROWS and share > from_itself:
                changes.undecided[table][item] = _difference(was_asked[other], asked[item])
            elif from_itself < MOST_ROWS:
                outdated.pop(item, None)
        changes.sentences += _described(
            table, _by_name(before[0] if before else {}, was_asked), _by_name(rows, asked)
        )
        if left_out := sorted({asked[item].name for item in rows if outdated.get(item) == "leave-out"}):
            changes.still_left_out.append(
                f"The {TABLES[table]} for {first_few(left_out)} are still left out."
            )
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


def _by_place(design: Design) -> dict[tuple[str, str, str], Asked]:
    """Return the task's items by their condition, block and name."""
    found = {}
    for block, step in design.steps(Role.TASK):
        for item, question in step.items():
            asked = Asked(item, step.item_name(question), step, question)
            for condition in [block.condition] if block.condition else design.conditions:
                found[condition, block.key, asked.name] = asked
    return found


def _forerunners(designs: list[Design], task: Design) -> dict[str, set[str]]:
    """Return, for each of the task's items, the other items that a row naming it has meant before."""
    places = _by_place(task)
    forerunners: dict[str, set[str]] = defaultdict(set)
    for earlier in map(_by_place, designs):
        # Where the block or the condition has been renamed too, the item's own name is all that is left.
        moved = defaultdict(set)
        for place in earlier.keys() - places.keys():
            moved[earlier[place].name].add(earlier[place].item)
        for place, asked in places.items():
            meant = {earlier[place].item} if place in earlier else moved[asked.name]
            forerunners[asked.item] |= set() if asked.item in meant else meant
    return forerunners


def _share_carried(tables: list[Rows], item: str, rows: Counter[tuple[str, ...]]) -> float:
    """Return the highest share of the rows that an earlier table has for the item, of whichever has fewer."""

    def without_conditions(counted: Counter[tuple[str, ...]]) -> Counter[tuple[str, ...]]:
        return Counter(row[:2] for row in counted.elements())

    new = without_conditions(rows)
    earlier = (without_conditions(table[item]) for table in tables if item in table)
    return max(((old & new).total() / min(old.total(), new.total()) for old in earlier), default=0)


def _difference(old: Asked, new: Asked) -> str:
    """Return a sentence on what has changed in an item."""
    for what, before, after in (
        ("prompt", old.question.prompt, new.question.prompt),
        ("text", old.step.text, new.step.text),
    ):
        if before != after:
            differing = (place for place, pair in enumerate(zip_longest(before, after)) if pair[0] != pair[1])
            start = max(next(differing) - 40, 0)
            was, now = (f"{'…' if start else ''}{words[start : start + 100]}" for words in (before, after))
            return f"In {new.name}, the {what} was “{was}”, and is “{now}”."
    what = "options or the kind of answer" if old.question != new.question else "stimulus or its cut"
    return f"In {new.name}, it is the {what}."


def _by_name(rows: Rows, asked: dict[str, Asked]) -> Rows:
    """Return the rows by the names of their items, as the lab's table has them."""
    named: Rows = defaultdict(Counter)
    for item, own in rows.items():
        named[asked[item].name if item in asked else item] += own
    return named


def _described(table: str, old: Rows, new: Rows) -> list[str]:
    """Return a sentence on how a table has changed. One person's or model's rows for one item count as one."""
    what = TABLES[table]
    if not new:
        return [f"The folder has no {what} now. Any that are in use stay."] if old else []
    if not old:
        return [f"The folder now has {what}."]
    before: dict[tuple[str, str], Counter[tuple[str, ...]]] = defaultdict(Counter)
    after: dict[tuple[str, str], Counter[tuple[str, ...]]] = defaultdict(Counter)
    for cells, rows in ((before, old), (after, new)):
        for item, own in rows.items():
            for row, times in own.items():
                cells[row[0], item][row] += times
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
