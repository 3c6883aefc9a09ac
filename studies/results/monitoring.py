"""How a study's real participants are getting on."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median
from typing import Any, NamedTuple

from django.db.models import Count, Min, Q, QuerySet

from studies.document import Design, Role
from studies.models import Outcome, PlatformStatus, Pool, Standing, Study, Visit
from studies.models.standing import EXCLUSIONS, GONE, SENT_AWAY, STANDING, WITHDRAWALS, WITHDRAWN
from studies.participation.assignment import held_since
from studies.participation.quality import count_flags
from studies.recruiting import EXITS

MOST_EXITS_SHOWN = 10
TURNED_AWAY = EXITS | {"not_open": "Study closed", "paused": "Study paused"}


@dataclass
class Fill:
    """A condition's visits. Each is in one of the counts from `finished` to `sent_away`."""

    quota: int | None
    finished: int = 0
    active: int = 0
    lapsed: int = 0
    excluded: int = 0
    withdrew: int = 0
    sent_away: int = 0
    replaced: int = 0
    """Those of `finished` whose place the platform has given to someone else."""

    def add(self, group: "VisitGroup") -> None:
        if group.its_standing in WITHDRAWALS:
            self.withdrew += group.size
        elif group.its_standing in SENT_AWAY:
            self.sent_away += group.size
        elif group.its_standing in EXCLUSIONS:
            self.excluded += group.size
        elif group.its_standing == Standing.COUNTED:
            self.finished += group.size
            if group.platform_status in GONE:
                self.replaced += group.size
        elif group.is_active:
            self.active += group.size
        else:
            self.lapsed += group.size

    @property
    def taken(self) -> int:
        return self.finished - self.replaced + self.active

    @property
    def free(self) -> int | None:
        return None if self.quota is None else max(self.quota - self.taken, 0)


@dataclass
class Monitor:
    funnel: list[tuple[str, int]] = field(default_factory=list)
    turned_away: list[tuple[str, int]] = field(default_factory=list)
    stopped: list[tuple[tuple[str, str], int]] = field(default_factory=list)
    """How many visits stopped at each step and in each way, the commonest first."""
    fill: list[tuple[str, Fill]] = field(default_factory=list)
    flags: list[tuple[str, int]] = field(default_factory=list)
    median_minutes: float | None = None
    withdrawn: int = 0
    erased: int = 0


class VisitGroup(NamedTuple):
    """Visits that are in the same state at the same step, counted together."""

    version: int
    condition: str
    outcome: str
    steps_done: int
    its_standing: str
    is_active: bool
    platform_status: str
    size: int
    one_of_them: int


def monitor(study: Study) -> Monitor:
    """Return the study's progress. The database does the counting, so that it is quick for thousands of visits."""
    visits = study.visits.filter(pool=Pool.REAL)
    is_active = Q(outcome=Outcome.UNDER_WAY, last_active_at__gt=held_since(study)) & ~Q(
        platform_status__in=GONE
    )
    standing = visits.annotate(its_standing=STANDING, is_active=is_active)
    groups = [
        VisitGroup(*row)
        for row in standing.values_list(*VisitGroup._fields[:-2]).annotate(Count("pk"), Min("pk"))
    ]
    designs = {version.pk: version.design for version in study.published_versions()}
    absent = study.identities.filter(visit=None, is_imported=False)
    reasons = dict(absent.filter(erased=False).values_list("turned_away").annotate(Count("pk")))
    fill = {key: Fill(study.quotas.get(key)) for key in (study.live.design.conditions if study.live else ())}
    for group in groups:
        fill.setdefault(group.condition, Fill(None)).add(group)
    flags: Counter[str] = Counter()
    for version, design in designs.items():
        flags += count_flags(visits.filter(~WITHDRAWN, version=version), design.minutes)
    durations_s = visits.filter(outcome=Outcome.COMPLETE).values_list("duration_s", flat=True)
    known_s = [seconds for seconds in durations_s if seconds is not None]
    return Monitor(
        funnel=_funnel(groups, designs, sum(reasons.values())),
        turned_away=[
            (TURNED_AWAY.get(reason, "Did not press Begin"), count) for reason, count in reasons.items()
        ],
        stopped=_stopped(standing.filter(is_active=False).exclude(outcome=Outcome.COMPLETE), designs),
        fill=list(fill.items()),
        flags=flags.most_common(),
        median_minutes=median(known_s) / 60 if known_s else None,
        withdrawn=sum(group.size for group in groups if group.its_standing in WITHDRAWALS),
        erased=absent.filter(erased=True, turned_away="").count(),
    )


def _funnel(
    groups: list[VisitGroup], designs: dict[int, Design], without_a_visit: int
) -> list[tuple[str, int]]:
    """Return how many people reached each stage. Shuffling moves no stage's end, so one plan serves a whole group."""
    stages = {"Consented": Role.CONSENT, "Passed the quiz": Role.QUIZ, "Finished the task": Role.TASK}
    examples = {(group.version, group.condition): group.one_of_them for group in groups}
    plans = Visit.objects.filter(pk__in=examples.values()).values_list("version", "condition", "plan")
    roles_of = {
        (version, condition): [designs[version].blocks[index].role for index, _ in plan]
        for version, condition, plan in plans
    }
    passed: Counter[str] = Counter()
    for group in groups:
        roles = roles_of.get((group.version, group.condition), [])
        failed_last = group.outcome in (Outcome.NO_CONSENT, Outcome.FAILED_QUIZ)
        steps_passed = group.steps_done - 1 if failed_last else group.steps_done
        ahead = set(roles[steps_passed:])
        for stage, role in stages.items():
            if role in roles:
                passed[stage] += 0 if role in ahead else group.size
    began = sum(group.size for group in groups)
    return [
        ("Arrived", began + without_a_visit),
        ("Began", began),
        *sorted(passed.items(), key=lambda stage: -stage[1]),
        ("Finished", sum(group.size for group in groups if group.outcome == Outcome.COMPLETE)),
    ]


def _stopped(visits: QuerySet[Any], designs: dict[int, Design]) -> list[tuple[tuple[str, str], int]]:
    stopped: Counter[tuple[str, str]] = Counter()
    fields = ("version", "outcome", "platform_status", "steps_done", "plan")
    for version, outcome, status, steps_done, plan in visits.values_list(*fields):
        was_sent_away = outcome not in (Outcome.UNDER_WAY, Outcome.WITHDRAWN)
        block, step = designs[version].at(plan[steps_done - 1 if was_sent_away else steps_done])
        if outcome != Outcome.UNDER_WAY:
            how = Outcome(outcome).label
        elif status in GONE:
            how = f"{PlatformStatus(status).label} on the platform"
        else:
            how = "Went quiet"
        stopped[f"{block.title}: {step.title} ({step.key})", how] += 1
    return stopped.most_common(MOST_EXITS_SHOWN)
