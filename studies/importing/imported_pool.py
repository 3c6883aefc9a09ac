"""A study's imported pool: each person as a visit, with the script that they would have had."""

from collections import Counter
from collections.abc import Iterable, Iterator

from django.db import transaction
from django.utils import timezone

from models_engine.errors import InputError
from models_engine.questions import fingerprint
from studies.design.problems import Problems
from studies.design.trial_order import script_for, written_plan
from studies.document import Design, Place, Role
from studies.importing.imported_answers import Answers, Person, read_answers
from studies.modelling.item_names import ItemNames, is_named
from studies.modelling.runs import queue_new_scripts
from studies.models import Identity, Outcome, Pool, Response, Study, Visit

NO_ORDER = (
    "The imported answers do not say in what order the trials came, so models had them in the design's."
)

Slots = dict[str, tuple[Place, int]]
"""Where a condition asks each item."""


def upload_answers(study: Study, data: bytes, name: str, source: str) -> None:
    if study.live is None:
        raise InputError(f"Publish {study} before importing answers.")
    problems = Problems()
    answers = read_answers(data, name, ItemNames([study.live.design]), problems)
    problems.refuse(name)
    store_answers(study, answers, source or name)


def store_answers(study: Study, answers: Answers, source: str) -> None:
    """Store the answers as visits to the live version, in place of any that were imported before."""
    version, now = study.live, timezone.now()
    assert version
    design = version.design
    slots = {condition: _slots(design, condition) for condition in design.conditions}
    visits: list[Visit] = []
    responses: list[Response] = []
    for person in answers.people:
        for condition, given in _by_condition(person, slots, is_one_person=answers.layout == "people"):
            plan = _plan(
                design, condition, [slots[condition][item][0] for item, _ in given], answers.has_order
            )
            visit = Visit(study=study, version=version, pool=Pool.IMPORTED, condition=condition, plan=plan)
            visit.outcome, visit.steps_done = Outcome.COMPLETE, len(plan)
            visit.imported_as, visit.last_active_at = person.name, now
            visits.append(visit)
            responses += _responses(visit, given, slots[condition])
    lost = sum(len(person.answers) for person in answers.people) - len(responses)
    unknown = ", ".join(
        sorted({each.condition for each in answers.people if not _stated_condition(each, slots)} - {""})
    )
    notes = list(answers.notes)
    if unknown:
        notes.append(
            f"The study has no conditions {unknown[:300]}, so their people were placed by what they answered."
        )
    if lost:
        notes.append(f"Left out: {lost:,} imported answers to items that their condition does not have.")
    if not answers.has_order:
        notes.append(NO_ORDER)
    with transaction.atomic():
        pool = {
            "source": source[:200],
            "layout": answers.layout,
            "has_order": answers.has_order,
            "notes": notes,
        }
        study.imported = study.locked().imported | {"format_version": 1, **pool, "folders_visits": None}
        study.save(update_fields=["imported"])
        study.visits.filter(pool=Pool.IMPORTED).delete()
        study.reports.filter(pool=Pool.IMPORTED).delete()
        study.fits.filter(pool=Pool.IMPORTED).delete()
        for visit in visits:
            visit.script = script_for(version, visit.plan)[0]
        Visit.objects.bulk_create(visits)
        Identity.objects.bulk_create(
            Identity(study=study, keyed_hash=fingerprint(visit.token), visit=visit) for visit in visits
        )
        Response.objects.bulk_create(responses, batch_size=2000)
        queue_new_scripts(study, version)


def _slots(design: Design, condition: str) -> Slots:
    places = (place for place in written_plan(design, condition) if design.at(place)[0].role is Role.TASK)
    return {item: (place, slot) for place in places for slot, item in enumerate(design.at(place)[1].item_ids)}


def _by_condition(
    person: Person, slots: dict[str, Slots], *, is_one_person: bool
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Yield a person's condition with their answers to its items.

    It is the condition that the table states, or else the one that asks most of their items. Answers of nobody
    in particular may be spread over several.
    """
    left, stated = list(person.answers), _stated_condition(person, slots)
    while True:
        condition = stated or max(slots, key=lambda name: sum(item in slots[name] for item, _ in left))
        if given := [pair for pair in left if pair[0] in slots[condition]]:
            yield condition, given
        left = [pair for pair in left if pair[0] not in slots[condition]]
        if is_one_person or not given:
            return


def _stated_condition(person: Person, conditions: Iterable[str]) -> str:
    return next((key for key in conditions if is_named(key, person.condition, "condition")), "")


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


def _responses(visit: Visit, given: list[tuple[str, str]], slots: Slots) -> Iterator[Response]:
    positions = {place: position for position, place in enumerate(visit.plan, 1)}
    attempts: Counter[str] = Counter()
    for item, answer in given:
        place, slot = slots[item]
        attempts[item] += 1
        where = {"position": positions[place], "slot": slot, "attempt": attempts[item]}
        yield Response(
            visit=visit,
            item=item,
            answer=answer,
            replays=0,
            focus_lost=0,
            answered_at=visit.last_active_at,
            **where,
        )
