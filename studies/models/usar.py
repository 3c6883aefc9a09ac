"""Search-and-rescue data: missions, labelled speech, and what the models make of a mission."""

from typing import Any

from django.conf import settings
from django.db import models

from studies.models.visit import Identity, InUseManager


class Mission(models.Model):
    """One team's search-and-rescue mission, as read from its files. The files themselves are not kept."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    trial = models.TextField()
    team = models.TextField()
    simulated = models.BooleanField()
    fingerprint = models.CharField(max_length=64, help_text="Of its events, so that none is added twice.")
    data = models.BinaryField(help_text="The engine's stored form, which has its own format version.")
    summary = models.JSONField(help_text="What `mission inspect` prints, with its `format_version`.")
    beliefs = models.JSONField(null=True, help_text="`format_version` and `rows`, once they are known.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["owner", "fingerprint"], name="one_row_per_mission")]

    def __str__(self) -> str:
        name = self.trial or f"Unnamed mission {self.pk}"
        return f"{name} (simulated)" if self.simulated else name


class LabelTable(models.Model):
    """Utterances with labels of 1 and 0, as the researcher uploaded them or a study's answers made them."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.CharField(max_length=255)
    data = models.BinaryField()
    document = models.JSONField(help_text="`format_version`, the column names, and a `summary`.")
    sources: "models.ManyToManyField[Identity, Any]" = models.ManyToManyField(
        "Identity", related_name="+", help_text="Whose answers it counts, if a study made it."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = models.Manager()
    in_use = InUseManager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.name} (simulated)" if self.document["summary"]["simulated"] else self.name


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
