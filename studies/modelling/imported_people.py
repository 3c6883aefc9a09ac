"""People whose answers were collected elsewhere. Their names are kept only in `Identity`.

All else knows them by a keyed hash. A folder's answers wait in `FolderAnswers` for each version to be published.
"""

import csv
import io
import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import groupby
from typing import Any, Literal, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils.crypto import salted_hmac

from models_engine.errors import InputError
from models_engine.progress import Progress, stages, unwatched
from models_engine.questions import Value, fingerprint
from studies import jobs
from studies.models import FolderAnswers, Identity, Job, Study
from studies.writing import (
    ROWS,
    delete_in_pieces,
    insert_rows,
    pieces,
    short_transaction,
    update_rows,
    weight_of,
)

Layout = Literal["people", "means", "unattributed"]
Part = FolderAnswers.Part

UPLOAD_KEY = "upload"
"""Uploaded answers wait under this key until they are taken in, so that erasure reaches them as it does a folder's."""
INTAKE_JOBS = ("take_in", "import_answers")
ANSWERS_PER_ROW = 5
"""So many answers in a document weigh as much as a row of their own."""
IDENTITY_WEIGHT = 4


class Person(Value):
    name: str = ""
    """As in the lab's file, until it is replaced by its keyed hash."""
    condition: str = ""
    answers: tuple[tuple[str, str], ...]
    """Each item's id with its answer, in order."""


class Answers(Value):
    format_version: Literal[1] = 1
    layout: Layout
    """Unless it is "people", a `Person` has no name, and holds all the answers of one condition."""
    has_order: bool = False
    people: tuple[Person, ...]
    notes: tuple[str, ...] = ()


class PersonalData(Value):
    """All that a lab's files say of particular people."""

    format_version: Literal[1] = 1
    answers: Answers | None = None
    predictions: tuple[dict[str, str], ...] = ()
    """The rows of the table of predictions that name a `participant`."""

    @property
    def key(self) -> str:
        """What a recipe calls it. It is empty if there is nothing to keep."""
        return fingerprint(self.model_dump(mode="json")) if self.answers or self.predictions else ""

    def names(self) -> set[str]:
        people = self.answers.people if self.answers else ()
        return {*(person.name for person in people), *(row["participant"] for row in self.predictions)}

    def without(self, hashes: Collection[str]) -> "PersonalData":
        answers = self.answers
        if answers:
            others = tuple(person for person in answers.people if person.name not in hashes)
            answers = answers.model_copy(update={"people": others})
        rows = tuple(row for row in self.predictions if row["participant"] not in hashes)
        return PersonalData(answers=answers, predictions=rows)


class Newcomer(NamedTuple):
    name: str
    keyed_hash: str
    answers_hash: str


def hash_of_name(name: str) -> str:
    return salted_hmac("onlooker.imported", name, algorithm="sha256").hexdigest()


def hash_of_answers(name: str, answers: Iterable[tuple[str, str]]) -> str:
    """Return the hash that recognises an imported person in any study. A name such as "1" would not be enough."""
    signed = json.dumps([name, sorted(answers)])
    return salted_hmac("onlooker.imported-answers", signed, algorithm="sha256").hexdigest()


def pseudonymised(data: PersonalData) -> tuple[PersonalData, list[Newcomer]]:
    """Return the data with keyed hashes in place of names, and the people who answered."""
    answers, newcomers = data.answers, []
    if answers and answers.layout == "people":
        newcomers = [
            Newcomer(person.name, hash_of_name(person.name), hash_of_answers(person.name, person.answers))
            for person in answers.people
        ]
        people = (person.model_copy(update={"name": hash_of_name(person.name)}) for person in answers.people)
        answers = answers.model_copy(update={"people": tuple(people)})
    rows = tuple(row | {"participant": hash_of_name(row["participant"])} for row in data.predictions)
    return PersonalData(answers=answers, predictions=rows), newcomers


def from_tables(answers: bytes, predictions: bytes) -> tuple[str, PersonalData, list[Newcomer]]:
    """Read tables that name people. Return the predictions that name nobody, and the rest pseudonymised."""
    general, of_people = split_predictions(predictions.decode())
    named = Answers.model_validate_json(answers) if answers else None
    return general, *pseudonymised(PersonalData(answers=named, predictions=of_people))


def split_predictions(table: str) -> tuple[str, tuple[dict[str, str], ...]]:
    """Return a CSV of the predictions that name nobody, or "" if there are none, and the other rows."""
    try:
        rows = list(csv.DictReader(io.StringIO(table, newline="")))
    except csv.Error as error:
        raise InputError("The table of predictions is damaged.") from error
    personal = tuple(row for row in rows if row.get("participant"))
    if not personal:
        return table, ()
    return rows_as_csv([row for row in rows if not row["participant"]]), personal


def rows_as_csv(rows: list[dict[str, str]]) -> str:
    if not rows:
        return ""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def only_intake(progress: Progress) -> AbstractContextManager[None]:
    """Return the site's lock for storing imported answers or predictions, which takes many transactions."""
    return jobs.exclusive("intake", progress)


def record_imported(study: Study, **facts: Any) -> None:
    """Change these facts in `Study.imported`, and no others. None removes a fact."""
    with transaction.atomic():
        kept = {name: fact for name, fact in study.locked().imported.items() if name not in facts}
        study.imported = kept | {name: fact for name, fact in facts.items() if fact is not None}
        study.save(update_fields=["imported"])


def require_whole_pool(study: Study) -> None:
    """Raise InputError while the study's imported answers are being taken in."""
    if not study.is_taking_in_answers:
        return
    if intake_job(study):
        raise InputError(f"The earlier answers of {study} are being taken in. Ask again once that is done.")
    raise InputError(
        f"The earlier answers of {study} were not taken in to the end. Try that job again, or import them again."
    )


def intake_job(study: Study) -> Job | None:
    """Return the first job that is taking in the study's earlier answers, or waiting to."""
    return study.jobs.filter(name__in=INTAKE_JOBS, status__in=Job.ACTIVE).last()


def register(study: Study, newcomers: list[Newcomer], progress: Progress = unwatched) -> None:
    """Give each newcomer an identity.

    Someone who was erased from any study of this owner stays erased, if they come with the same answers.
    """
    of_the_owner = Identity.objects.filter(is_imported=True, erased=True, study__owner=study.owner_id)
    present = {
        keyed_hash: (pk, answers_hash)
        for pk, keyed_hash, answers_hash in study.identities.filter(is_imported=True).values_list(
            "pk", "keyed_hash", "answers_hash"
        )
    }
    erased = erased_people(study)
    changed = [
        (answers_hash, present[keyed_hash][0])
        for _, keyed_hash, answers_hash in newcomers
        if keyed_hash in present and keyed_hash not in erased and present[keyed_hash][1] != answers_hash
    ]
    for corrected in pieces(changed, lambda row: IDENTITY_WEIGHT):
        with short_transaction():
            update_rows(Identity, ["answers_hash"], corrected)
    new = list(
        pieces((each for each in newcomers if each.keyed_hash not in present), lambda each: IDENTITY_WEIGHT)
    )
    for done, piece in enumerate(new, 1):
        with short_transaction():
            study.locked()
            elsewhere = set(of_the_owner.values_list("answers_hash", flat=True))
            rows = [
                (
                    keyed_hash,
                    answers_hash,
                    "" if answers_hash in elsewhere else name,
                    answers_hash in elsewhere,
                )
                for name, keyed_hash, answers_hash in piece
            ]
            names = ["keyed_hash", "answers_hash", "platform_id", "erased"]
            insert_rows(Identity(study=study, is_imported=True), names, rows)
        progress(done, len(new))


def erased_people(study: Study) -> set[str]:
    """Return the keyed hashes of the study's imported people who were erased."""
    return set(study.identities.filter(is_imported=True, erased=True).values_list("keyed_hash", flat=True))


def keep_folder_answers(
    study: Study, key: str, data: PersonalData, newcomers: list[Newcomer], progress: Progress = unwatched
) -> None:
    """Store pseudonymised data under its key, without anyone who is erased. Data that are there already stay."""
    if not key:
        return
    registering, storing = stages(progress, 1, 3)
    register(study, newcomers, registering)
    if has_folder_answers(study, key):
        return
    delete_folder_answers(study, [key])
    parts = list(parts_of(data))
    for done, (part, content) in enumerate(parts):
        storing(done, len(parts))
        document, people = content.model_dump_json(), list(content.names())
        with short_transaction():
            study.locked()
            erased = study.identities.filter(keyed_hash__in=people, erased=True)
            if gone := set(erased.values_list("keyed_hash", flat=True)):
                document = content.without(gone).model_dump_json()
            study.folder_answers.create(key=key, part=part, document=document)


def parts_of(data: PersonalData) -> Iterator[tuple[str, PersonalData]]:
    """Yield the data in parts that each fit a short transaction. One person's answers may fill several."""

    def weight(person: Person) -> int:
        typed = "".join(answer for _, answer in person.answers)
        return IDENTITY_WEIGHT + len(person.answers) // ANSWERS_PER_ROW + weight_of(typed)

    def shares(person: Person) -> Iterator[Person]:
        if weight(person) <= ROWS:
            yield person
            return
        for some in pieces(person.answers, lambda pair: weight_of(pair[1])):
            yield person.model_copy(update={"answers": tuple(some)})

    outline = data.answers and data.answers.model_copy(update={"people": ()})
    if data.answers and outline:
        for people in pieces((share for person in data.answers.people for share in shares(person)), weight):
            yield Part.PEOPLE, PersonalData(answers=outline.model_copy(update={"people": tuple(people)}))
    for rows in pieces(data.predictions):
        yield Part.PREDICTIONS, PersonalData(predictions=tuple(rows))
    yield Part.OUTLINE, PersonalData(answers=outline)


def has_folder_answers(study: Study, key: str) -> bool:
    """Return whether all parts of the data with this key are stored."""
    return study.folder_answers.filter(key=key, part=Part.OUTLINE).exists()


def has_earlier_answers(study: Study, key: str) -> bool:
    """Return whether the data with this key hold answers, and not only predictions."""
    return any(part.answers for part in _parts(study, key, Part.OUTLINE))


def folder_answers(study: Study, key: str) -> Answers | None:
    *parts, outline = _parts(study, key, Part.PEOPLE) or [PersonalData()]
    if outline.answers is None:
        return None
    shares = (person for part in parts if part.answers for person in part.answers.people)
    people = (
        Person.model_construct(
            name=name, condition=condition, answers=tuple(pair for share in own for pair in share.answers)
        )
        for (name, condition), own in groupby(shares, lambda person: (person.name, person.condition))
    )
    return outline.answers.model_copy(update={"people": tuple(people)})


def personal_predictions(study: Study, key: str) -> tuple[dict[str, str], ...]:
    return tuple(row for part in _parts(study, key, Part.PREDICTIONS) for row in part.predictions)


def _parts(study: Study, key: str, wanted: str) -> list[PersonalData]:
    """Return the parts of one kind, and last the outline. Return none unless the data are whole."""
    stored = study.folder_answers.filter(key=key, part__in={wanted, Part.OUTLINE}).order_by("pk")
    rows = list(stored.values_list("part", "document"))
    is_whole = rows and rows[-1][0] == Part.OUTLINE
    return [PersonalData.model_validate_json(document) for _, document in rows] if is_whole else []


def delete_folder_answers(study: Study, keys: Collection[str]) -> None:
    parts = study.folder_answers.filter(key__in=keys)
    delete_in_pieces(parts.filter(part=Part.OUTLINE))
    delete_in_pieces(parts, weight=ROWS // 2)


def remove_from_folder_answers(study: Study, keyed_hash: str) -> None:
    for stored in list(study.folder_answers.filter(document__contains=keyed_hash)):
        stored.document = (
            PersonalData.model_validate_json(stored.document).without({keyed_hash}).model_dump_json()
        )
        stored.save(update_fields=["document"])


def forget_the_replaced(study: Study) -> None:
    """Delete the identities of imported people whose answers the study no longer holds. Take `only_intake` first."""
    unplaced = study.identities.filter(is_imported=True, erased=False, visit=None)
    replaced = dict(unplaced.values_list("keyed_hash", "pk"))
    if not replaced:
        return
    for document in study.folder_answers.filter(part=Part.PEOPLE).values_list("document", flat=True):
        for person in json.loads(document)["answers"]["people"]:
            replaced.pop(person["name"], None)
    for ids in pieces(replaced.values(), lambda pk: 2 * IDENTITY_WEIGHT):
        with short_transaction():
            study.locked()
            unplaced.filter(pk__in=ids).delete()


def imported_with_id(study: Study, name: str) -> Identity | None:
    """Return the imported person of this name. Letter case matters only between namesakes."""
    people, name = study.identities.filter(~Q(platform_id=""), is_imported=True), name.strip()
    return people.filter(platform_id=name).first() or people.filter(platform_id__iexact=name).first()
