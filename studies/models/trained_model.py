from pathlib import Path

from django.conf import settings
from django.db import models


class TrainedModel(models.Model):
    """A network that a job trains. Its weights are in the data folder."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.SlugField(help_text="Letters, digits and hyphens.")
    kind = models.SlugField(db_index=False)
    settings = models.JSONField(help_text="`format_version`, the `options`, and the ids of the `inputs`.")
    card = models.JSONField(null=True, help_text="A copy of the folder's card, once it is trained.")
    folder = models.CharField(max_length=100, blank=True, help_text="Within the data folder.")
    digest = models.CharField(
        max_length=64, blank=True, default="", help_text="Of its files. Runs name it by this."
    )
    job = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_trained_model_per_name")]

    def __str__(self) -> str:
        return f"{self.name} (simulated data)" if self.card and self.card["simulated"] else self.name

    @property
    def path(self) -> Path:
        if not self.folder:
            raise ValueError(f"{self} has not been trained")
        return settings.ONLOOKER_HOME / self.folder
