"""The studies that the admin's home page lists."""

from typing import NamedTuple

from django import template

from studies.access import visible_studies
from studies.models import Pool, Study, User
from studies.results.cohort import finishers_by_pool, pools_in_order

register = template.Library()

MOST_LISTED = 20


class Listed(NamedTuple):
    study: Study
    pool: Pool
    """The first pool that has people in it."""
    finishers: int


@register.simple_tag
def newest_studies(user: User) -> list[Listed]:
    visible = Study.objects.all() if user.is_superuser else Study.objects.filter(pk__in=visible_studies(user))
    studies = list(visible.order_by("-created_at")[:MOST_LISTED])
    finishers = finishers_by_pool(studies)
    leading = [pools_in_order(finishers[study.pk])[0] for study in studies]
    return [
        Listed(study, pool, finishers[study.pk][pool]) for study, pool in zip(studies, leading, strict=True)
    ]
