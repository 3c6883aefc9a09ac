from django.db import models

from studies.models.frozen import Frozen


class Response(Frozen):
    """A person's final answer to one question."""

    visit = models.ForeignKey("Visit", models.CASCADE, related_name="responses", db_index=False)
    position = models.PositiveIntegerField(help_text="The step of the visit, from 1.")
    slot = models.PositiveSmallIntegerField(help_text="The question of the step, from 0.")
    attempt = models.PositiveSmallIntegerField(default=1)
    item = models.CharField(max_length=16)
    answer = models.TextField(blank=True, help_text="Empty if an optional question was skipped.")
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
