"""How a study's real participants are getting on."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median

from django.db.models import Count

from studies.document import Role
from studies.models import Outcome, Pool, Study, Visit
from studies.participation.assignment import held_since
from studies.participation.quality import flags_of
from studies.recruiting import EXITS

MOST_EXITS_SHOWN = 10
TURNED_AWAY = EXITS | {"not_open": "Study closed", "paused": "Study paused"}


@dataclass
class Fill:
    quota: int | None
    finished: int = 0
    active: int = 0
    lapsed: int = 0
    excluded: int = 0

    @property
    def taken(self) -> int:
        return self.finished + self.active

    @property
    def free(self) -> int | None:
        return None if self.quota is None else max(self.quota - self.taken, 0)


@dataclass
class Monitor:
    funnel: list[tuple[str, int]] = field(default_factory=list)
    turned_away: list[tuple[str, int]] = field(default_factory=list)
    stopped: list[tuple[tuple[str, str], int]] = field(default_factory=list)
    """Where, and how; commonest first."""
    fill: list[tuple[str, Fill]] = field(default_factory=list)
    flags: list[tuple[str, int]] = field(default_factory=list)
    median_minutes: float | None = None
    withdrawn: int = 0
    erased: int = 0


def monitor(study: Study) -> Monitor:
    visits = list(study.visits.filter(pool=Pool.REAL).select_related("version").defer("version__recipe"))
    absent = study.identities.filter(visit=None)
    reasons = dict(absent.filter(erased=False).values_list("turned_away").annotate(Count("pk")))
    cutoff = held_since(study)
    fill = {key: Fill(study.quotas.get(key)) for key in (study.live.design.conditions if study.live else ())}
    stopped: Counter[tuple[str, str]] = Counter()
    for visit in visits:
        of_condition = fill.setdefault(visit.condition, Fill(None))
        is_under_way = visit.outcome == Outcome.UNDER_WAY
        is_active = is_under_way and visit.last_active_at > cutoff
        if not (visit.finished or is_active):
            stopped[_last_seen(visit), "Went quiet" if is_under_way else Outcome(visit.outcome).label] += 1
        if visit.excluded:
            of_condition.excluded += 1
        elif visit.withdrawn_at is None:
            of_condition.finished += visit.finished
            of_condition.active += is_active
            of_condition.lapsed += is_under_way and not is_active
    kept = [visit for visit in visits if visit.withdrawn_at is None]
    durations_s = [visit.duration_s or 0 for visit in visits if visit.finished]
    flags = Counter(flag for visit in kept for flag in flags_of(visit, visit.version.design.minutes))
    return Monitor(
        funnel=_funnel(visits, sum(reasons.values())),
        turned_away=[
            (TURNED_AWAY.get(reason, "Did not press Begin"), count) for reason, count in reasons.items()
        ],
        stopped=stopped.most_common(MOST_EXITS_SHOWN),
        fill=list(fill.items()),
        flags=flags.most_common(),
        median_minutes=median(durations_s) / 60 if durations_s else None,
        withdrawn=len(visits) - len(kept),
        erased=absent.filter(erased=True).count(),
    )


def _funnel(visits: list[Visit], without_a_visit: int) -> list[tuple[str, int]]:
    """A stage is shown if any visit has a block for it."""
    stages = {"Consented": Role.CONSENT, "Passed the quiz": Role.QUIZ, "Finished the task": Role.TASK}
    passed: Counter[str] = Counter()
    for visit in visits:
        blocks = visit.version.design.blocks
        roles = [blocks[index].role for index, _ in visit.plan]
        failed_last = visit.outcome in (Outcome.NO_CONSENT, Outcome.FAILED_QUIZ)
        ahead = set(roles[visit.steps_done - failed_last :])
        for stage, role in stages.items():
            if role in roles:
                passed[stage] += role not in ahead
    finished = sum(visit.finished for visit in visits)
    middle = sorted(passed.items(), key=lambda stage: -stage[1])
    return [
        ("Arrived", len(visits) + without_a_visit),
        ("Began", len(visits)),
        *middle,
        ("Finished", finished),
    ]


def _last_seen(visit: Visit) -> str:
    was_sent_away = visit.outcome not in (Outcome.UNDER_WAY, Outcome.WITHDRAWN)
    position = visit.steps_done if was_sent_away else visit.steps_done + 1
    block, step = visit.step_at(position)
    return f"{block.title}: {step.title} ({step.key})"
