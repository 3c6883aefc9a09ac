from django.db import models


class Timeline(models.Model):
    """What one pair of models makes of the rescuers' beliefs in one mission."""

    mission = models.ForeignKey("Mission", models.CASCADE, related_name="timelines")
    title = models.TextField()
    document = models.JSONField(null=True, help_text="`format_version` and `timeline`, once it is made.")
    job = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title
