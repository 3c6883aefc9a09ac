from django.conf import settings
from django.db import models


class Replication(models.Model):
    """One rerun of one of the first paper's experiments."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    experiment = models.SlugField(db_index=False)
    settings = models.JSONField(help_text="`format_version`, and the experiment's `options`.")
    summary = models.JSONField(null=True, help_text="`format_version` and `tables`, once it has run.")
    job = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.experiment} {self.pk}"


class ReplicationFile(models.Model):
    replication = models.ForeignKey(Replication, models.CASCADE, related_name="files")
    name = models.CharField(max_length=100)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["replication", "name"], name="one_file_per_name")]

    def __str__(self) -> str:
        return self.name
