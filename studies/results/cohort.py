"""The visits that a table or a report is about."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from django.db.models import Count, QuerySet

from models_engine.errors import InputError
from studies.modelling.imported_people import require_whole_pool
from studies.models import Outcome, Pool, Response, Standing, Study, Visit
from studies.models.standing import COUNTED, STANDING, WITHDRAWN

BATCH = 200


def in_batches(rows: QuerySet[Any, Any]) -> Iterator[list[Any]]:
    """Yield the rows in lists, by `pk`, so that memory stays flat and no cursor is open during a slow download."""
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:BATCH]):
        yield batch
        last = batch[-1].pk


def finishers_by_pool(studies: Iterable[Study]) -> dict[int, Counter[Pool]]:
    """Return how many people in each pool have finished and not withdrawn, by the study's id."""
    finished = Visit.objects.filter(~WITHDRAWN, study__in=studies, outcome=Outcome.COMPLETE)
    found: dict[int, Counter[Pool]] = defaultdict(Counter)
    for study, pool, people in finished.order_by().values_list("study", "pool").annotate(Count("pk")):
        found[study][Pool(pool)] = people
    return found


def pools_in_order(finishers: Counter[Pool]) -> list[Pool]:
    """Return the pools that have a report, led by the first that has people in it."""
    return sorted((Pool.REAL, Pool.IMPORTED, Pool.SIMULATED), key=lambda pool: not finishers[pool])


class PoolChangedError(InputError):
    """The imported pool was stored anew while it was being read."""


@dataclass(frozen=True)
class Cohort:
    """A study's real, simulated or imported visits: never a mix, never previews, and nobody who withdrew."""

    study: Study
    pool: Pool = Pool.REAL
    revision: int = field(default=0, init=False, compare=False)
    """How often the imported pool had been stored when this was made."""

    def __post_init__(self) -> None:
        if not self.imported:
            return
        self.study.refresh_from_db(fields=["imported"])
        require_whole_pool(self.study)
        object.__setattr__(self, "revision", self.study.imported.get("revision", 0))
        if not self.study.imported.get("source"):
            raise InputError(
                f"{self.study} has no imported answers. Those of a folder come when it is published or scored."
            )

    @classmethod
    def asked_for(cls, study: Study, *, simulated: bool, imported: bool = False) -> Self:
        """Return the cohort that a command's flags or an address's query ask for."""
        if simulated and imported:
            raise InputError("Simulated and imported answers are never mixed. Ask for one of them.")
        if simulated:
            return cls(study, Pool.SIMULATED)
        return cls(study, Pool.IMPORTED if imported else Pool.REAL)

    @property
    def simulated(self) -> bool:
        return self.pool == Pool.SIMULATED

    @property
    def imported(self) -> bool:
        return self.pool == Pool.IMPORTED

    @property
    def label(self) -> str:
        """The pool's word for an address or a file's name. It is empty for the real visits."""
        return "" if self.pool == Pool.REAL else self.pool.value

    def require_unchanged(self) -> None:
        """Raise PoolChangedError if what has been read so far could mix two sets of imported answers."""
        if not self.imported:
            return
        now = Study.objects.values_list("imported", flat=True).get(pk=self.study.pk)
        if now.get("is_half_stored") or now.get("revision", 0) != self.revision:
            raise PoolChangedError(
                f"The earlier answers of {self.study} were being taken in anew while they were read. Ask again."
            )

    def visits(self) -> QuerySet[Visit]:
        return self.study.visits.filter(~WITHDRAWN, pool=self.pool).order_by("pk")

    def counted(self) -> QuerySet[Visit]:
        """Return the visits that are analysed."""
        return self.visits().filter(COUNTED)

    def standings(self) -> Counter[Standing]:
        """Return how many of the pool's visits have each standing, with those who withdrew."""
        visits = self.study.visits.filter(pool=self.pool).annotate(its_standing=STANDING)
        counts = visits.values_list("its_standing").annotate(Count("pk"))
        return Counter({Standing(standing): count for standing, count in counts})

    def batches(self) -> Iterator[list[Visit]]:
        for batch in in_batches(self.visits().select_related("version", "script")):
            self.require_unchanged()
            yield batch
        self.require_unchanged()

    def with_responses(self) -> Iterator[tuple[Visit, list[Any]]]:
        """Yield each visit with its answers. The visit is read first, so one that reads as finished has them all."""
        for batch in self.batches():
            stored = Response.objects.filter(visit__in=batch).order_by("visit", "position", "slot", "attempt")
            by_visit = defaultdict(list)
            for response in stored.values_list(named=True):
                by_visit[response.visit_id].append(response)
            self.require_unchanged()
            for visit in batch:
                yield visit, by_visit[visit.pk]
