"""Bringing the stored imported pool in line with new answers, in short transactions that write only what differs.

Erasure may come between any two of them, so each takes the study's lock and looks at who is still there.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from models_engine.progress import Progress, stages
from models_engine.questions import fingerprint
from studies.design.trial_order import unsaved_script
from studies.document import Place
from studies.modelling.derived import follow_originals, forget_plans_made_from
from studies.modelling.imported_people import erased_people, record_imported
from studies.models import Identity, Outcome, Pool, Response, Script, Study, Version, Visit
from studies.models.visit import new_pseudonym, new_token
from studies.scratch import delete_datasets
from studies.writing import delete_in_pieces, insert_rows, pieces, short_transaction, update_rows, weight_of

VISIT_WEIGHT = 8
ROW_FIELDS = ("position", "slot", "attempt", "item", "answer")
VISIT_FIELDS = ("version", "script", "condition", "plan", "steps_done")

Row = tuple[int, int, int, str, str]
"""The `ROW_FIELDS` of an answer."""
VisitRow = tuple[int, int, str, str, int]
"""The `VISIT_FIELDS` of a visit, with its plan as JSON."""


class Placed(NamedTuple):
    """One visit that the pool is to have."""

    person: str
    """A keyed hash, or "" for the answers of nobody in particular."""
    condition: str
    plan: list[Place]
    answer_count: int
    rows: Callable[[], Iterable[Row]]


def begin_storing(study: Study, is_other_content: bool) -> None:
    """Mark the pool as half stored, so that nothing reads it, and delete what was made from it."""
    visit_ids = list(study.visits.filter(pool=Pool.IMPORTED).values_list("pk", flat=True))
    with transaction.atomic():
        record_imported(study, is_half_stored=True, revision=study.imported.get("revision", 0) + 1)
        study.reports.filter(pool=Pool.IMPORTED).delete()
        study.fits.filter(pool=Pool.IMPORTED).delete()
        delete_datasets(study.pk, Pool.IMPORTED)
        if is_other_content:
            forget_plans_made_from(study, visit_ids)


def store_pool(version: Version, placed: list[Placed], listed: set[str], progress: Progress) -> None:
    """Make these the study's imported visits.

    Whoever had a visit keeps it, and with it their pseudonym and whether a researcher has excluded them.
    An excluded person who is `listed` keeps theirs even while none of their answers is in use.
    """
    study = version.study
    of_visits, of_answers = stages(progress, 1, 6)
    erased = erased_people(study)
    wanted = {person: each for person, each in _with_hashes(study, placed) if person not in erased}
    _remove_others(study, wanted.keys(), listed)
    _store_visits(version, wanted, of_visits)
    visit_of, done, total = _visit_ids(study), 0, sum(each.answer_count for each in wanted.values())
    present = [(visit_of[person], each) for person, each in wanted.items() if person in visit_of]
    for piece in pieces(present, lambda pair: pair[1].answer_count):
        _store_responses(study, dict(piece), lambda done=done: of_answers(done, total))  # type: ignore[misc]
        done += sum(each.answer_count for _, each in piece)


def _visit_ids(study: Study) -> dict[str, int]:
    return dict(study.identities.filter(visit__pool=Pool.IMPORTED).values_list("keyed_hash", "visit"))


def _with_hashes(study: Study, placed: list[Placed]) -> Iterator[tuple[str, Placed]]:
    """Yield each with its identity's hash. The answers of nobody in particular reuse their condition's visit."""
    of_nobody = study.identities.filter(visit__pool=Pool.IMPORTED, visit__excluded=False, platform_id="")
    spare = defaultdict(list)
    for person, condition in of_nobody.order_by("visit").values_list("keyed_hash", "visit__condition"):
        spare[condition].append(person)
    for each in placed:
        if each.person:
            yield each.person, each
        else:
            unused = spare[each.condition]
            yield unused.pop(0) if unused else fingerprint(new_token()), each


def _remove_others(study: Study, wanted: Iterable[str], listed: set[str]) -> None:
    others = _visit_ids(study)
    for person in wanted:
        others.pop(person, None)
    for people in pieces(others, lambda person: 3 * VISIT_WEIGHT):
        ids = [others[person] for person in people]
        delete_in_pieces(Response.objects.filter(visit__in=ids))
        waiting = [others[person] for person in people if person in listed]
        with short_transaction():
            study.locked()
            gone = Visit.objects.filter(pk__in=ids).exclude(pk__in=waiting, excluded=True)
            gone_ids = list(gone.values_list("pk", flat=True))
            # The identity stays, since the person may be in a folder that an undo could bring back.
            Identity.objects.filter(visit__in=gone_ids).update(visit=None)
            Visit.objects.filter(pk__in=gone_ids).delete()


def _store_visits(version: Version, wanted: dict[str, Placed], progress: Progress) -> None:
    study = version.study
    plans = {person: json.dumps(each.plan) for person, each in wanted.items()}
    script_of = _script_ids(version, {plans[person]: each.plan for person, each in wanted.items()})
    rows: dict[str, VisitRow] = {
        person: (version.pk, script_of[plans[person]], each.condition, plans[person], len(each.plan))
        for person, each in wanted.items()
    }
    stored = study.visits.filter(pool=Pool.IMPORTED).values_list("identity__keyed_hash", "pk", *VISIT_FIELDS)
    changed = []
    for person, pk, *fields, plan, steps_done in stored:
        row = rows.pop(person, None)
        if row and row != (*fields, json.dumps(plan), steps_done):
            changed.append((*row, pk))
    for piece in pieces(changed, lambda row: VISIT_WEIGHT + weight_of(row[3])):
        progress(0, 1)
        with short_transaction():
            update_rows(Visit, VISIT_FIELDS, piece)
    new = list(pieces(rows, lambda person: VISIT_WEIGHT + weight_of(plans[person])))
    for done, people in enumerate(new):
        progress(done, len(new))
        _add_visits(study, {person: (new_pseudonym(), new_token(), *rows[person]) for person in people})


def _script_ids(version: Version, plans: dict[str, list[Place]]) -> dict[str, int]:
    """Store the scripts of these plans, and return the id of each plan's."""
    scripts = {text: unsaved_script(version, plan) for text, plan in plans.items()}
    known = set(version.scripts.values_list("order", flat=True))
    new = {script.order: script for script in scripts.values() if script.order not in known}
    for piece in pieces(new.values(), lambda script: VISIT_WEIGHT + len(script.places) // 10):
        with short_transaction():
            # A participant may just have brought the same one.
            Script.objects.bulk_create(piece, ignore_conflicts=True)
    ids = dict(version.scripts.values_list("order", "pk"))
    return {text: ids[script.order] for text, script in scripts.items()}


def _add_visits(study: Study, rows: dict[str, tuple[str, str, int, int, str, str, int]]) -> None:
    """Add a visit for each person, given its pseudonym, its token and its `VISIT_FIELDS`."""
    like = Visit(study=study, pool=Pool.IMPORTED, outcome=Outcome.COMPLETE, last_active_at=timezone.now())
    with short_transaction():
        study.locked()
        known = list(study.identities.filter(keyed_hash__in=rows).values_list("keyed_hash", "pk", "erased"))
        erased = {person for person, _, is_erased in known if is_erased}
        rows = {person: row for person, row in rows.items() if person not in erased}
        insert_rows(like, ["pseudonym", "token", *VISIT_FIELDS], list(rows.values()))
        added = Visit.objects.filter(pseudonym__in=[row[0] for row in rows.values()])
        ids = dict(added.values_list("pseudonym", "pk"))
        visit_of = {person: ids[row[0]] for person, row in rows.items()}
        linked = [(visit_of.pop(person), pk) for person, pk, is_erased in known if not is_erased]
        update_rows(Identity, ["visit"], linked)
        insert_rows(Identity(study=study, is_imported=True), ["keyed_hash", "visit"], list(visit_of.items()))
        follow_originals(added)


def _store_responses(study: Study, visits: dict[int, Placed], keep_going: Callable[[], None]) -> None:
    keep_going()
    missing = dict.fromkeys((visit, *row) for visit, each in visits.items() for row in each.rows())
    outdated = []
    for pk, *row in Response.objects.filter(visit__in=visits).values_list("pk", "visit", *ROW_FIELDS):
        if tuple(row) in missing:
            del missing[tuple(row)]
        else:
            outdated.append((pk, row[-1]))
    for stale in pieces(outdated, lambda pair: weight_of(pair[1])):
        keep_going()
        with short_transaction():
            Response.objects.filter(pk__in=[pk for pk, _ in stale]).delete()
    like = Response(replays=0, focus_lost=0, answered_at=timezone.now())
    for piece in pieces(missing, lambda row: weight_of(row[-1])):
        keep_going()
        with short_transaction():
            study.locked()
            here = set(Visit.objects.filter(pk__in={row[0] for row in piece}).values_list("pk", flat=True))
            insert_rows(like, ["visit", *ROW_FIELDS], [row for row in piece if row[0] in here])
