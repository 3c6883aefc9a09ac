from django.conf import settings
from django.db import models

from studies.models.frozen import Frozen


class Event(Frozen):
    """Something that happened to a visit, other than an answer."""

    visit = models.ForeignKey("Visit", models.CASCADE, related_name="events")
    kind = models.SlugField(db_index=False)
    position = models.PositiveIntegerField(null=True)
    detail = models.TextField(blank=True)
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.kind
