from django.db import models


class CachedReport(models.Model):
    """A study's latest report. It can always be made again from responses, predictions and truths."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="reports")
    simulated = models.BooleanField()
    key = models.CharField(max_length=64, help_text="A fingerprint of all that the report depends on.")
    # Text, as PostgreSQL's JSON type would reorder keys.
    document = models.TextField()
    made_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "simulated"], name="one_report_per_pool")]

    def __str__(self) -> str:
        return f"report {self.pk}"
