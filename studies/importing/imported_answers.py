"""Answers that were collected elsewhere: checked against a study's items, and stored as its imported pool."""

import csv
import io
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from django.db import transaction
from django.utils import timezone

from models_engine.errors import InputError
from models_engine.questions import Choice, Question, fingerprint
from models_engine.questions.formats.base import format_number
from models_engine.questions.formats.options import Options
from models_engine.questions.formats.slider import DECIMALS, Slider
from models_engine.questions.formats.weights import Weights
from models_engine.questions.typed import option_named, read_answer
from models_engine.scoring import read_predictions, read_responses
from models_engine.scoring.inputs.columns import read_json
from models_engine.scoring.inputs.dataset import MAX_PARTICIPANTS
from models_engine.scoring.inputs.files import KNOWN
from models_engine.scoring.inputs.responses import Responses, check_responses, is_table_of_means
from models_engine.tables import numbers, read_table, require_named
from studies.design.problems import Problems
from studies.design.trial_order import script_for, written_plan
from studies.document import Design, Place, Role
from studies.modelling.derived import follow_originals
from studies.modelling.imported_people import (
    Answers,
    Layout,
    Newcomer,
    Person,
    PersonalData,
    folder_answers,
    forget_the_replaced,
    hash_of_name,
    pseudonymised,
    register,
    rows_as_csv,
)
from studies.modelling.item_names import ItemNames, is_named
from studies.modelling.media import kept_table
from studies.modelling.runs import queue_new_scripts
from studies.modelling.uploaded_predictions import store_predictions
from studies.models import Identity, Outcome, Pool, Response, Study, Version, Visit

MAX_ANSWERS = 500_000


def read_answers(data: bytes, name: str, items: ItemNames, problems: Problems) -> Answers:
    """Return the answers in a table of the kind that `compare` takes. What is wrong with a row goes into `problems`."""
    checked = _checked(data, name)
    rows = checked.tasks
    if checked.simulated:
        raise InputError(f"{name} holds simulated answers, which cannot be imported as people's.")
    if not 0 < len(rows) <= MAX_ANSWERS or checked.participation.counted > MAX_PARTICIPANTS:
        raise InputError(
            f"{name} must hold 1 to {MAX_ANSWERS:,} answers, of {MAX_PARTICIPANTS:,} people at most."
        )
    position = numbers(rows, "position", thousands=False)
    has_people = not (checked.means_only or checked.unattributed)
    has_order = has_people and not np.isnan(position).any()
    rows = rows.iloc[np.lexsort([rows.index, position] if has_order else [rows.index])]

    answers: dict[str, list[tuple[str, str]]] = defaultdict(list)
    conditions, cleaned, seen = {}, {}, set()
    cells = rows[["participant", "item", "block", "condition", "answer"]]
    cells = cells.assign(number=numbers(rows, "answer", percent_of=100))
    clean = clean_mean if checked.means_only else clean_answer
    for row, participant, typed_item, block, condition, typed_answer, number in cells.itertuples():
        who = participant[:200] if has_people else ""
        with problems.at(f"{name}, row {row}"):
            # Many rows are alike, and each distinct one is checked once.
            typed = typed_item, block, condition, typed_answer
            if typed not in cleaned:
                item = items.id_of(typed_item, block, condition)
                cleaned[typed] = item, clean(items.questions[item], typed_answer, number)
            item, answer = cleaned[typed]
            if (who, item) in seen and not checked.unattributed:
                raise InputError(f"an earlier row already has this answer to {items.name_of[item]}")
            seen.add((who, item))
            answers[who].append((item, answer))
            conditions[who] = condition if has_people else ""
    return Answers(
        layout=_layout(checked),
        has_order=has_order,
        people=tuple(
            Person(name=who, condition=conditions[who], answers=tuple(own)) for who, own in answers.items()
        ),
        notes=_left_out(checked, name),
    )


def _layout(checked: Responses) -> Layout:
    if checked.means_only:
        return "means"
    return "unattributed" if checked.unattributed else "people"


def clean_answer(question: Question, answer: str, number: float) -> str:
    """Return the answer as it is stored. `number` is its value, or NaN if it is not a number."""
    answer_format = question.format
    if isinstance(answer_format, Slider):
        # Another tool's slider may stop between our points, so only the range is checked.
        if not answer_format.minimum <= number <= answer_format.maximum:
            hint = " Leave the cell empty if there is no answer." if math.isnan(number) else ""
            raise InputError(
                f"the answer {answer!r} is not on its slider ({answer_format.describe_values()}).{hint}"
            )
        return format_number(round(number, DECIMALS))
    if isinstance(answer_format, Weights) and isinstance(weights := read_json(answer), dict):
        answer = "|".join(f"{option}={weight}" for option, weight in weights.items())
    elif not np.isnan(number) and answer_format.scored_as in ("rating", "number", "angle"):
        answer = format_number(number)
    elif isinstance(answer_format, Options) and answer not in answer_format.values:
        # As pandas writes a column of whole numbers that has gaps.
        answer = re.sub(r"^(-?\d+)\.0$", r"\1", answer)
    return read_answer(question, answer)


def clean_mean(question: Question, mean: str, number: float) -> str:
    """Return a mean as it is stored. `mean` is a number, or a JSON object that has one for each option."""
    answer_format = question.format
    if not isinstance(answer_format, Options) or (isinstance(answer_format, Choice) and answer_format.scale):
        if mean.startswith("{") or answer_format.scored_as == "text":
            raise InputError("its question has one mean at most, and none for an option")
        if isinstance(answer_format, Choice):
            low, high = min(answer_format.points.values()), max(answer_format.points.values())
        else:
            low = getattr(answer_format, "minimum", -math.inf)
            high = getattr(answer_format, "maximum", math.inf)
        if not low <= number <= high:
            raise InputError(f"the mean {mean} is not from {low:g} to {high:g}")
        return repr(number)
    given = json.loads(mean) if mean.startswith("{") else {}
    means = {option_named(option, answer_format).value: value for option, value in given.items()}
    if len(means) < len(answer_format.values) or min(means.values()) < 0 or not any(means.values()):
        raise InputError(f"it needs a mean of 0 or more for each option ({', '.join(answer_format.values)})")
    if isinstance(answer_format, Weights):
        return "|".join(f"{option}={value!r}" for option, value in means.items())
    return json.dumps(means)


def _checked(data: bytes, name: str) -> Responses:
    table = read_table(data, name, expected=(*KNOWN, "item_name"))
    by_name = {"item": "item_name"} if "item_name" in table and "item" not in table else {}
    if not is_table_of_means(table):
        return check_responses(read_responses(data, name, by_name), with_factors=False)
    table = table.rename(columns={theirs: ours for ours, theirs in by_name.items()})
    require_named(table, ["item"])
    means = table.reindex(columns=["item", "block", "condition", "option", "mean"], fill_value="")
    # The share of an option is out of 1, but a rating of 50% is 50, as the ends of its slider are read.
    means["mean"] = means["mean"].mask(means["option"] == "", means["mean"].str.removesuffix("%"))
    means["question"] = means["item"] + means["condition"]
    means.attrs = table.attrs
    return check_responses(means, with_factors=False)


def _left_out(checked: Responses, name: str) -> tuple[str, ...]:
    people = checked.participation
    counts = {"unfinished people": people.unfinished, "excluded people": people.excluded}
    counts |= {"empty answers": people.skipped, "later answers to the same item": people.repeats}
    listed = ", ".join(f"{what} ({count:,})" for what, count in counts.items() if count)
    others = ", ".join(column for column in checked.other_columns if column not in ("mean", "option"))
    notes = []
    if listed:
        notes.append(f"Left out of {name}: {listed}.")
    if others:
        notes.append(f"These columns of {name} are not kept: {others[:300]}.")
    return tuple(notes)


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
    for person in answers.people:
        for condition, given in _by_condition(person, slots, is_one_person=answers.layout == "people"):
            plan = _plan(
                design, condition, [slots[condition][item][0] for item, _ in given], answers.has_order
            )
            visit = Visit(study=study, version=version, pool=Pool.IMPORTED, condition=condition, plan=plan)
            visit.outcome, visit.steps_done = Outcome.COMPLETE, len(plan)
            visit.last_active_at = now
            visits[person.name or fingerprint(visit.token)] = visit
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
        study.locked()
        erased = register(study, newcomers)
        if left_out := len(erased & visits.keys()):
            notes.append(f"Left out: people who were erased at their request ({left_out:,}).")
        visits = {person: visit for person, visit in visits.items() if person not in erased}
        pool = {
            "source": source[:200],
            "layout": answers.layout,
            "has_order": answers.has_order,
            "notes": notes,
        }
        study.imported = study.locked().imported | {"format_version": 1, **pool, "folders_visits": None}
        study.save(update_fields=["imported"])
        study.reports.filter(pool=Pool.IMPORTED).delete()
        study.fits.filter(pool=Pool.IMPORTED).delete()
        _replace_visits(study, version, visits)
        follow_originals(study.visits.all())
        Response.objects.bulk_create([each for each in responses if each.visit.pk], batch_size=2000)
        queue_new_scripts(study, version)


def _replace_visits(study: Study, version: Version, visits: dict[str, Visit]) -> None:
    """Make these, by keyed hash, the study's imported visits. Whoever had one before keeps their pseudonym."""
    placed = study.identities.filter(visit__pool=Pool.IMPORTED)
    pseudonyms = dict(placed.values_list("keyed_hash", "visit__pseudonym"))
    placed.update(visit=None)
    study.visits.filter(pool=Pool.IMPORTED).delete()
    for person, visit in visits.items():
        visit.pseudonym = pseudonyms.get(person, visit.pseudonym)
        visit.script = script_for(version, visit.plan)[0]
    Visit.objects.bulk_create(visits.values())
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


def store_folder_tables(study: Study, version: Version) -> None:
    """Store the answers and predictions that came in the study's folder, once a version is published.

    Answers move on to each new version, unless someone has excluded, erased or replaced any by hand.
    """
    parameters, pool = version.recipe["parameters"], study.visits.filter(pool=Pool.IMPORTED)
    key, source = parameters["responses"], parameters["source"] or "the study’s folder"
    personal = folder_answers(study, key)
    is_untouched = study.imported.get("folders_visits") == pool.filter(excluded=False).count()
    is_behind = pool.exclude(version=version).exists() or study.imported.get("source") != source
    if personal.answers and (study.imported.get("from_folder") != key or (is_untouched and is_behind)):
        store_answers(study, personal.answers, source)
        study.imported |= {"from_folder": key, "folders_visits": pool.count()}
        study.save(update_fields=["imported"])
    if predictions := _folder_predictions(study, parameters["predictions"], personal):
        table = read_predictions(predictions.encode(), "predictions.csv")
        asked = ItemNames(each.design for each in study.published_versions()).questions
        try:
            store_predictions(study, table[table["item"].isin(asked)], "predictions.csv")
        except InputError as error:
            raise InputError(
                f"{study} is published, but without the folder’s predictions. {error}"
            ) from error


def _folder_predictions(study: Study, kept: str, personal: PersonalData) -> str:
    """Return the folder's predictions as a CSV, in which people have their pseudonyms."""
    general = kept_table(study.owner_id, kept).read().decode() if kept else ""
    if not personal.predictions:
        return general
    pseudonyms = {}
    for pseudonym, keyed_hash in study.visits.values_list("pseudonym", "identity__keyed_hash"):
        pseudonyms[keyed_hash] = pseudonyms[hash_of_name(pseudonym)] = pseudonym
    rows = list(csv.DictReader(io.StringIO(general, newline="")))
    for row in personal.predictions:
        if row["participant"] not in pseudonyms:
            raise InputError(
                f"{study} is published, but without the folder’s predictions. Those of {row['model']} name a "
                "participant who is neither among its answers nor in the study."
            )
        rows.append(row | {"participant": pseudonyms[row["participant"]]})
    return rows_as_csv(rows)
