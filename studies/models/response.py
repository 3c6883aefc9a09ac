"""What happened in a visit: its answers, and its other events."""

from django.conf import settings
from django.db import models

from studies.models.frozen import Frozen


class CutShort(models.TextChoices):
    """Why a screen ended before all its questions were answered."""

    TIMED_OUT = "timed_out"
    PAGE_FAILED = "page_failed"


class Response(Frozen):
    """A person's final answer to one question."""

    visit = models.ForeignKey("Visit", models.CASCADE, related_name="responses", db_index=False)
    position = models.PositiveIntegerField(help_text="The step of the visit, from 1.")
    slot = models.PositiveSmallIntegerField(help_text="The question of the step, from 0.")
    attempt = models.PositiveSmallIntegerField(default=1)
    item = models.CharField(max_length=16)
    answer = models.TextField(blank=True, help_text="Empty if it was skipped, or cut short.")
    cut_short = models.CharField(max_length=12, choices=CutShort, blank=True, db_default="")
    raw_answer = models.TextField(
        blank=True, db_default="", help_text="What was given, where `answer` loses it."
    )
    rt_ms = models.PositiveIntegerField(null=True)
    submit_ms = models.PositiveIntegerField(null=True)
    replays = models.PositiveIntegerField()
    focus_lost = models.PositiveIntegerField()
    stalls = models.PositiveIntegerField(default=0)
    answered_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["visit", "position", "slot", "attempt"], name="one_answer_each")
        ]

    def __str__(self) -> str:
        return f"answer {self.position}.{self.slot + 1}"


class Event(Frozen):
    """Something that happened to a visit, other than an answer."""

    visit = models.ForeignKey("Visit", models.CASCADE, related_name="events")
    kind = models.SlugField(db_index=False)
    position = models.PositiveIntegerField(null=True)
    detail = models.TextField(blank=True)
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    settlement = models.ForeignKey("Settlement", models.CASCADE, null=True, related_name="events")
    at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.kind
