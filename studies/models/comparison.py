from django.conf import settings
from django.db import models


class Comparison(models.Model):
    """A report on responses and predictions that were collected elsewhere."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    responses_name = models.CharField("responses", max_length=255)
    responses = models.BinaryField()
    predictions_name = models.CharField("predictions", max_length=255)
    predictions = models.BinaryField()
    settings = models.JSONField(help_text="`format_version`, the column names and the margin.")
    document = models.TextField(blank=True, help_text="The report, once it is made.")
    job = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return " against ".join(filter(None, [self.responses_name, self.predictions_name]))
