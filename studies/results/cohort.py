"""The visits that a table or a report is about."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from studies.models import Pool, Response, Study, Visit

BATCH = 200


@dataclass(frozen=True)
class Cohort:
    """A study's real visits or its simulated ones: never both, never previews, and nobody who withdrew."""

    study: Study
    simulated: bool

    def visits(self) -> QuerySet[Visit]:
        pool = Pool.SIMULATED if self.simulated else Pool.REAL
        return self.study.visits.filter(pool=pool, withdrawn_at=None).order_by("pk")

    def batches(self) -> Iterator[list[Visit]]:
        """Memory stays flat, and no cursor is held open while a slow download goes on."""
        last = 0
        while batch := list(self.visits().filter(pk__gt=last).select_related("version", "script")[:BATCH]):
            yield batch
            last = batch[-1].pk

    def with_responses(self) -> Iterator[tuple[Visit, list[Any]]]:
        """A visit is read before its answers, so one that reads as finished has them all."""
        for batch in self.batches():
            stored = Response.objects.filter(visit__in=batch).order_by("visit", "position", "slot", "attempt")
            by_visit = defaultdict(list)
            for response in stored.values_list(named=True):
                by_visit[response.visit_id].append(response)
            for visit in batch:
                yield visit, by_visit[visit.pk]
