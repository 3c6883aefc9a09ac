"""Nobody is paid twice or left out, whatever happens in whatever order. The platform and its ids are invented."""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models_engine.errors import InputError
from studies.backup.carry_over import carry_over, read_records
from studies.models import PaymentKind, Study
from studies.participation.debts import close_debt, debts_to_show
from studies.participation.enrolment import enrol
from studies.participation.payments import batch_file, make_batches, totals_owed, void_batch
from studies.participation.requests import Arrival, RefusalError, Submission
from studies.participation.responses import submit
from studies.participation.screens import current_screen
from studies.participation.settling import (
    last_settlement,
    read_submissions,
    reconcile,
    settle,
    undo_settlement,
)
from studies.results.erasure import erase
from tests.studies.by_hand import TASK, open_study

SITE = "http://127.0.0.1:9"
WORKERS = ("ann", "bob", "cy")


@dataclass
class Assignment:
    worker: str
    status: str = "Active"


class World:
    """A platform like MTurk, its workers, and a researcher. The platform pays whatever it is told to."""

    def __init__(self, study):
        self.study, self.owner = study, study.owner
        self.assignments = {}
        self.bonuses = Counter()
        self.pasted = set()
        self.known_approved = set()
        self.backup_point = transaction.savepoint()

    def held_by(self, worker, *statuses):
        return [
            name for name, own in self.assignments.items() if own.worker == worker and own.status in statuses
        ]

    def begin(self, worker):
        """Open the worker's task, or accept a new one, and return the visit if they are let in."""
        name = next(iter(self.held_by(worker, "Active")), f"a{len(self.assignments)}")
        assignment = self.assignments.setdefault(name, Assignment(worker))
        link = {"workerId": worker, "assignmentId": name, "hitId": "hit", "turkSubmitTo": SITE}
        try:
            return enrol(self.study.slug, Arrival(entry_key="k" * 16, parameters=link))[0]
        except RefusalError:
            assignment.status = "Returned"
            return None

    def finish(self, worker):
        if visit := self.begin(worker):
            screen = current_screen(visit)
            while screen["step"]:
                answers = Submission.model_validate({"answers": [{"value": "left", "rt_ms": 900}]})
                screen = submit(visit.token, screen["step"]["position"], answers)
            self.assignments[screen["end"]["exit"]["form"]["assignmentId"]].status = "Submitted"

    def give_back(self, worker):
        for name in self.held_by(worker, "Active"):
            self.assignments[name].status = "Returned"

    def approve_by_hand(self, worker):
        for name in self.held_by(worker, "Submitted"):
            self.assignments[name].status = "Approved"

    def erase(self, worker):
        for visit in self.study.visits.filter(identity__platform_id=worker):
            erase(visit, by=self.owner)

    def settle(self):
        rows = [f"{own.worker},{name},{own.status}" for name, own in self.assignments.items()]
        data = "\n".join(["WorkerId,AssignmentId,AssignmentStatus", *rows]).encode()
        try:
            settle(
                self.study, reconcile(self.study, read_submissions(data, "batch.csv")).changes, by=self.owner
            )
        except InputError:
            return
        self.known_approved = {name for name, own in self.assignments.items() if own.status == "Approved"}

    def undo(self):
        if last := last_settlement(self.study):
            undo_settlement(self.study, last.pk, by=self.owner)
            self.known_approved = set()

    def batch(self):
        for kind in PaymentKind:
            if totals_owed(self.study, kind)[0]:
                made = make_batches(self.study, kind, by=self.owner)
                # The file is only looked at, so the download is taken back.
                with transaction.atomic():
                    named = {line for batch in made for line in batch_file(batch, by=self.owner).split()}
                    transaction.set_rollback(True)
                assert named.isdisjoint(self.known_approved)

    def unpasted(self):
        return list(self.study.batches.exclude(made_at__in=self.pasted))

    def void(self):
        for batch in self.unpasted():
            void_batch(batch, by=self.owner)

    def pay(self):
        for batch in self.unpasted():
            self.pasted.add(batch.made_at)
            for line in batch_file(batch, by=self.owner).split():
                if batch.kind == PaymentKind.BONUS:
                    self.bonuses[line.removesuffix(",0.30")] += 1
                else:
                    assert self.assignments[line].status in ("Submitted", "Approved")
                    self.assignments[line].status = "Approved"
            for debt in debts_to_show(self.study).filter(batch=batch.pk):
                close_debt(debt, is_paid=True, by=self.owner)

    def back_up(self):
        self.backup_point = transaction.savepoint()

    def restore(self):
        """Go back as a restore does, with a savepoint for the backup's file."""
        records = read_records()
        transaction.savepoint_rollback(self.backup_point)
        carry_over(records.model_validate_json(records.model_dump_json()), is_whole=True)

    def check_nobody_is_paid_twice(self):
        for worker in WORKERS:
            assert len(self.held_by(worker, "Submitted", "Approved")) <= 1
            assert self.bonuses[worker] <= 1


OF_A_WORKER = ("begin", "finish", "finish", "finish", "give_back", "approve_by_hand", "erase")
OF_THE_RESEARCHER = ("settle", "undo", "batch", "void", "pay", "back_up", "restore")
MOVES = st.tuples(st.sampled_from(OF_A_WORKER), st.sampled_from(WORKERS)) | st.tuples(
    st.sampled_from(OF_THE_RESEARCHER)
)


def test_nobody_is_paid_twice_or_left_out(owner):
    recruiting = {"recruiter": "mturk", "origins": [SITE]}
    open_study(owner, TASK, recruiting_document=recruiting, base_pay=2, bonus_per_correct="0.10", bonus_cap=1)

    @settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(MOVES, min_size=15, max_size=30))
    @transaction.atomic
    def play(moves):
        world = World(Study.objects.get())
        for move, *arguments in [*moves, ("settle",), ("batch",), ("pay",)]:
            getattr(world, move)(*arguments)
            world.check_nobody_is_paid_twice()
        for worker in WORKERS:
            assert not world.held_by(worker, "Submitted")
            assert world.bonuses[worker] == len(world.held_by(worker, "Approved"))
        assert not debts_to_show(world.study)
        transaction.set_rollback(True)

    play()
