"""Placing answers that were collected elsewhere in a study's conditions and steps, as its imported pool."""

import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from django.db import transaction

from models_engine.errors import InputError
from models_engine.progress import Progress, stages, unwatched
from models_engine.questions import fingerprint
from studies import jobs
from studies.design.drafts import draft_of
from studies.design.problems import Problems, first_few
from studies.design.publishing import freeze_for_scoring
from studies.design.trial_order import written_plan
from studies.document import Design, Place, Role
from studies.importing.answer_tables import read_answers
from studies.importing.pool import Placed, Row, begin_storing, store_pool
from studies.modelling.imported_people import (
    UPLOAD_KEY,
    Answers,
    Person,
    PersonalData,
    delete_folder_answers,
    erased_people,
    folder_answers,
    forget_the_replaced,
    keep_folder_answers,
    only_intake,
    pseudonymised,
    record_imported,
)
from studies.modelling.item_names import ItemNames
from studies.modelling.runs import queue_new_scripts
from studies.models import Job, Study

NO_ORDER = (
    "The imported answers do not say in what order the trials came, so models had them in the design's."
)

Slots = dict[str, tuple[Place, int]]
"""Where a condition asks each item."""


def upload_answers(study: Study, data: bytes, name: str, source: str, progress: Progress = unwatched) -> None:
    """Make a table's answers the study's imported pool. A fault in the table changes nothing."""
    keeping, storing = stages(progress, 1, 2)
    ticket = uuid.uuid4().hex
    keep_upload(study, ticket, data, name, source, keeping)
    take_in_upload(study, ticket, storing)


def keep_upload(study: Study, ticket: str, data: bytes, name: str, source: str, progress: Progress) -> None:
    """Read a table of answers, and keep them pseudonymised for the `take_in_upload` that has this ticket."""
    problems = Problems()
    design = study.live.design if study.live and not study.is_draft else draft_of(study)
    answers = read_answers(data, name, ItemNames.of(study, [design]), problems)
    problems.refuse(name)
    if study.is_draft:
        freeze_for_scoring(study, in_background=True)
    # The folder's answers were asked for first, so they must not come afterwards and replace these.
    for earlier in study.jobs.filter(name="take_in", status__in=Job.ACTIVE):
        with suppress(InputError):
            jobs.finish(earlier, lambda done, total: progress(0, 1))
    hashed, newcomers = pseudonymised(PersonalData(answers=answers))
    with only_intake(progress):
        record_imported(study, upload=None)
        delete_folder_answers(study, [UPLOAD_KEY])
        try:
            keep_folder_answers(study, UPLOAD_KEY, hashed, newcomers, progress)
        except (InputError, jobs.JobStoppedError):
            _forget_upload(study)
            raise
        erased = len(erased_people(study) & hashed.names())
        record_imported(study, upload={"ticket": ticket, "source": source or name, "erased": erased})


def is_upload_kept(study: Study, ticket: str) -> bool:
    return study.imported.get("upload", {}).get("ticket") == ticket


def take_in_upload(study: Study, ticket: str, progress: Progress) -> None:
    with only_intake(progress):
        study.refresh_from_db()
        answers = folder_answers(study, UPLOAD_KEY)
        if not (answers and is_upload_kept(study, ticket)):
            raise InputError("Other answers have been imported since, so these were not.")
        upload = study.imported["upload"]
        if erased := upload["erased"]:
            note = f"Left out: people who were erased at their request ({erased:,})."
            answers = answers.model_copy(update={"notes": (*answers.notes, note)})
        store_answers(study, answers, upload["source"], progress, folders_visits=None, upload=None)
        _forget_upload(study)


def _forget_upload(study: Study) -> None:
    delete_folder_answers(study, [UPLOAD_KEY])
    forget_the_replaced(study)


def store_answers(study: Study, answers: Answers, source: str, progress: Progress, **facts: Any) -> None:
    """Store pseudonymised answers as visits to the live version, in place of any that were imported before.

    Take `only_intake` first. The `facts` are recorded in `Study.imported` as the pool comes into use. If this is cut
    short, the pool stays marked as half stored, and a second call does what is left.
    """
    version = study.live
    assert version
    design = version.design
    placing, storing = stages(progress, 1, 5)
    slots = {condition: _slots(design, condition) for condition in design.conditions}
    names = ItemNames.of(study, [design])
    stated = names.conditions_meant(person.condition for person in answers.people)
    placed, stored = [], 0
    for done, person in enumerate(placeable(answers, names)):
        placing(done, len(answers.people))
        for condition, given in _by_condition(person, stated[person.condition], slots):
            plan = _plan(
                design, condition, [slots[condition][item][0] for item, _ in given], answers.has_order
            )
            rows = partial(_rows, plan, given, slots[condition])
            placed.append(Placed(person.name, condition, plan, len(given), rows))
            stored += len(given)
    notes = [*answers.notes, *_notes_on_placing(answers, stated, slots, stored)]
    before, content = study.imported, fingerprint([answers.model_dump(mode="json"), source])
    is_other_content = before.get("content") != content
    number = before.get("number", 1 if before.get("source") else 0) + is_other_content
    if number > 1:
        notes.append(f"These are version {number} of the imported answers.")

    begin_storing(study, is_other_content)
    store_pool(version, placed, {person.name for person in answers.people}, storing)
    with transaction.atomic():
        record_imported(
            study,
            format_version=1,
            number=number,
            content=content,
            source=source[:200],
            layout=answers.layout,
            has_order=answers.has_order,
            notes=notes,
            is_half_stored=None,
            **facts,
        )
        queue_new_scripts(study, version)


def placeable(answers: Answers, names: ItemNames) -> Iterator[Person]:
    """Yield all but those whose condition has gone from the study, who would be filed under another's."""
    stated = names.conditions_meant(person.condition for person in answers.people)
    for person in answers.people:
        has_gone = person.condition and not stated[person.condition] and any(stated.values())
        answered = {item for item, _ in person.answers}
        if not has_gone or sum(answered <= items for items in names.asked_in.values()) == 1:
            yield person


def _notes_on_placing(
    answers: Answers, stated: dict[str, str], slots: dict[str, Slots], stored: int
) -> Iterator[str]:
    if unknown := sorted(typed for typed, condition in stated.items() if typed and not condition):
        yield (
            f"The study has no conditions {first_few(unknown)}, so their people were placed by what they "
            "answered, if that was plain."
        )
    unplaced = (person for person in answers.people if not (person.condition and any(stated.values())))
    if any(
        sum(all(item in own for item, _ in each.answers) for own in slots.values()) > 1 for each in unplaced
    ):
        yield "Some imported answers name no condition and fit several. They are filed under the first that they fit."
    if lost := sum(len(person.answers) for person in answers.people) - stored:
        yield f"Left out: {lost:,} imported answers whose item or condition has since been changed or deleted."
    if not answers.has_order:
        yield NO_ORDER


def _slots(design: Design, condition: str) -> Slots:
    places = (place for place in written_plan(design, condition) if design.at(place)[0].role is Role.TASK)
    return {item: (place, slot) for place in places for slot, item in enumerate(design.at(place)[1].item_ids)}


def _by_condition(
    person: Person, stated: str, slots: dict[str, Slots]
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Yield a person's condition with their answers to its items.

    It is the `stated` condition, or else the one that asks most of their items. Answers of nobody in particular
    may be spread over several.
    """
    left = list(person.answers)
    while True:
        condition = stated or max(slots, key=lambda name: sum(item in slots[name] for item, _ in left))
        if given := [pair for pair in left if pair[0] in slots[condition]]:
            yield condition, given
        left = [pair for pair in left if pair[0] not in slots[condition]]
        if person.name or not given:
            return


def _plan(design: Design, condition: str, answered: list[Place], has_order: bool) -> list[Place]:
    """Return the steps that a person is taken to have seen: the instructions, and each scenario that they answered."""
    met = dict.fromkeys((block, design.blocks[block].scenario_of[step]) for block, step in answered)
    written = []
    for index, block in design.blocks_of(condition):
        for scenario in block.scenarios:
            asks_nothing = not any(block.steps[at].questions for at in scenario)
            is_seen_task = block.role is Role.TASK and (asks_nothing or (index, scenario) in met)
            if is_seen_task or block.role is Role.PAGES:
                written.append((index, scenario))
    # The answered scenarios keep their slots, and fill them in the order in which they were answered.
    in_turn = iter(met)
    order = [next(in_turn) if has_order and each in met else each for each in written]
    return [(block, step) for block, scenario in order for step in scenario]


def _rows(plan: list[Place], given: list[tuple[str, str]], slots: Slots) -> Iterator[Row]:
    positions = {place: position for position, place in enumerate(plan, 1)}
    attempts: Counter[str] = Counter()
    for item, answer in given:
        place, slot = slots[item]
        attempts[item] += 1
        yield positions[place], slot, attempts[item], item, answer
