"""People whose answers were collected elsewhere. Their names are kept only in `Identity`.

All else knows them by a keyed hash. A folder's answers wait in `FolderAnswers` for each version to be published.
"""

import csv
import io
import json
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils.crypto import salted_hmac

from models_engine.errors import InputError
from models_engine.questions import Value, fingerprint
from studies.models import Identity, Study

Layout = Literal["people", "means", "unattributed"]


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


def register(study: Study, newcomers: Iterable[Newcomer]) -> set[str]:
    """Give each newcomer an identity, and return the hashes of all who are erased. Lock the study first.

    Someone who was erased from any study of this owner stays erased, if they come with the same answers.
    """
    erased = Identity.objects.filter(is_imported=True, erased=True)
    hashes = set(erased.filter(study=study).values_list("keyed_hash", flat=True))
    elsewhere = set(erased.filter(study__owner=study.owner_id).values_list("answers_hash", flat=True))
    present = set(study.identities.filter(is_imported=True).values_list("keyed_hash", flat=True))
    identities = []
    for name, keyed_hash, answers_hash in newcomers:
        if keyed_hash in hashes:
            continue
        is_erased = answers_hash in elsewhere and keyed_hash not in present
        identities.append(
            Identity(
                study=study,
                keyed_hash=keyed_hash,
                answers_hash=answers_hash,
                platform_id="" if is_erased else name,
                is_imported=True,
                erased=is_erased,
            )
        )
    Identity.objects.bulk_create(
        identities,
        update_conflicts=True,
        unique_fields=["study", "keyed_hash"],
        update_fields=["answers_hash"],
    )
    return hashes | {identity.keyed_hash for identity in identities if identity.erased}


def keep_folder_answers(study: Study, data: PersonalData, newcomers: list[Newcomer]) -> None:
    """Store a folder's pseudonymised data under its key, without anyone who is erased."""
    if not (key := data.key):
        return
    with transaction.atomic():
        study.locked()
        document = data.without(register(study, newcomers)).model_dump_json()
        study.folder_answers.update_or_create(key=key, defaults={"document": document})


def folder_answers(study: Study, key: str) -> PersonalData:
    stored = study.folder_answers.filter(key=key).first()
    return PersonalData.model_validate_json(stored.document) if stored else PersonalData()


def remove_from_folder_answers(study: Study, keyed_hash: str) -> None:
    for stored in study.folder_answers.filter(document__contains=keyed_hash):
        stored.document = (
            PersonalData.model_validate_json(stored.document).without({keyed_hash}).model_dump_json()
        )
        stored.save(update_fields=["document"])


def forget_the_replaced(study: Study) -> None:
    """Delete the identities of imported people whose answers the study no longer holds. Lock the study first."""
    unplaced = study.identities.filter(is_imported=True, erased=False, visit=None)
    if not unplaced.exists():
        return
    waiting = set()
    for document in study.folder_answers.values_list("document", flat=True):
        waiting |= {person["name"] for person in (json.loads(document)["answers"] or {}).get("people", ())}
    for identity in unplaced:
        if identity.keyed_hash not in waiting:
            identity.delete()


def imported_with_id(study: Study, name: str) -> Identity | None:
    """Return the imported person of this name. Letter case matters only between namesakes."""
    people, name = study.identities.filter(~Q(platform_id=""), is_imported=True), name.strip()
    return people.filter(platform_id=name).first() or people.filter(platform_id__iexact=name).first()
