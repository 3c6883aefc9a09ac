"""Storing answers that were collected elsewhere as a study's imported pool."""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.db import transaction
from django.utils import timezone

from models_engine.questions import fingerprint
from studies.design.drafts import draft_of
from studies.design.problems import Problems, first_few
from studies.design.publishing import freeze_for_scoring
from studies.design.trial_order import script_for, written_plan
from studies.document import Design, Place, Role
from studies.importing.answer_tables import read_answers
from studies.modelling.derived import follow_originals, forget_plans_made_from
from studies.modelling.imported_people import (
    Answers,
    Newcomer,
    Person,
    PersonalData,
    forget_the_replaced,
    pseudonymised,
    register,
)
from studies.modelling.item_names import ItemNames
from studies.modelling.runs import queue_new_scripts
from studies.models import Identity, Outcome, Pool, Response, Study, Version, Visit

NO_ORDER = (
    "The imported answers do not say in what order the trials came, so models had them in the design's."
)

BATCH = 500

Slots = dict[str, tuple[Place, int]]
"""Where a condition asks each item."""


def upload_answers(study: Study, data: bytes, name: str, source: str) -> None:
    problems = Problems()
    design = study.live.design if study.live and not study.is_draft else draft_of(study)
    answers = read_answers(data, name, ItemNames.of(study, [design]), problems)
    problems.refuse(name)
    if study.is_draft:
        freeze_for_scoring(study)
    hashed, newcomers = pseudonymised(PersonalData(answers=answers))
    assert hashed.answers
    store_answers(study, hashed.answers, source or name, newcomers)


def store_answers(study: Study, answers: Answers, source: str, newcomers: Sequence[Newcomer] = ()) -> None:
    """Store pseudonymised answers as visits to the live version, in place of any that were imported before."""
    version, now = study.live, timezone.now()
    assert version
    design = version.design
    slots = {condition: _slots(design, condition) for condition in design.conditions}
    visits: dict[str, Visit] = {}
    responses: list[Response] = []
    names = ItemNames.of(study, [design])
    stated = names.conditions_meant(person.condition for person in answers.people)
    for person in placeable(answers, names):
        for condition, given in _by_condition(person, stated[person.condition], slots):
            plan = _plan(
                design, condition, [slots[condition][item][0] for item, _ in given], answers.has_order
            )
            visit = Visit(study=study, version=version, pool=Pool.IMPORTED, condition=condition, plan=plan)
            visit.outcome, visit.steps_done = Outcome.COMPLETE, len(plan)
            visit.last_active_at = now
            visits[person.name or fingerprint(visit.token)] = visit
            responses += _responses(visit, given, slots[condition])
    notes = [*answers.notes, *_notes_on_placing(answers, stated, slots, stored=len(responses))]
    with transaction.atomic():
        study.locked()
        erased = register(study, newcomers)
        if left_out := len(erased & visits.keys()):
            notes.append(f"Left out: people who were erased at their request ({left_out:,}).")
        visits = {person: visit for person, visit in visits.items() if person not in erased}
        before, content = study.locked().imported, fingerprint([answers.model_dump(mode="json"), source])
        number = before.get("number", 1 if before.get("source") else 0) + (before.get("content") != content)
        if number > 1:
            notes.append(f"These are version {number} of the imported answers.")
        pool = {
            "number": number,
            "content": content,
            "source": source[:200],
            "layout": answers.layout,
            "has_order": answers.has_order,
            "notes": notes,
        }
        study.imported = before | {"format_version": 1, **pool, "folders_visits": None}
        study.save(update_fields=["imported"])
        study.reports.filter(pool=Pool.IMPORTED).delete()
        study.fits.filter(pool=Pool.IMPORTED).delete()
        if before.get("content") != content:
            forget_plans_made_from(
                study, study.visits.filter(pool=Pool.IMPORTED).values_list("pk", flat=True)
            )
        _replace_visits(study, version, visits, {person.name for person in answers.people})
        follow_originals(study.visits.all())
        Response.objects.bulk_create([each for each in responses if each.visit.pk], batch_size=2000)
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


def _replace_visits(study: Study, version: Version, visits: dict[str, Visit], listed: set[str]) -> None:
    """Make these, by keyed hash, the study's imported visits, with no answers yet.

    Whoever had a visit keeps it, and with it their pseudonym and whether a researcher has excluded them.
    An excluded person who is `listed` keeps theirs even while none of their answers is in use.
    """
    placed = study.identities.filter(visit__pool=Pool.IMPORTED)
    earlier = {
        person: (pk, pseudonym)
        for person, pk, pseudonym in placed.values_list("keyed_hash", "visit", "visit__pseudonym")
    }
    Response.objects.filter(visit__study=study, visit__pool=Pool.IMPORTED).delete()
    waiting = listed.intersection(placed.filter(visit__excluded=True).values_list("keyed_hash", flat=True))
    gone = [pk for person, (pk, _) in earlier.items() if person not in visits and person not in waiting]
    for start in range(0, len(gone), BATCH):
        placed.filter(visit__in=gone[start : start + BATCH]).update(visit=None)
    study.visits.filter(pool=Pool.IMPORTED, identity=None).delete()
    for person, visit in visits.items():
        visit.pk, visit.pseudonym = earlier.get(person, (None, visit.pseudonym))
        visit.script = script_for(version, visit.plan)[0]
    Visit.objects.bulk_create(
        visits.values(),
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["version", "script", "condition", "plan", "steps_done", "last_active_at"],
    )
    Identity.objects.bulk_create(
        [
            Identity(study=study, keyed_hash=person, visit=visit, is_imported=True)
            for person, visit in visits.items()
        ],
        update_conflicts=True,
        unique_fields=["study", "keyed_hash"],
        update_fields=["visit"],
    )
    forget_the_replaced(study)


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
