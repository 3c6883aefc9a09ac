"""Stored results: fits, power plans, reports, comparisons and replications."""

from typing import Any

from django.conf import settings
from django.db import models

from studies.models.visit import Identity, InUseManager, Pool


class StoredFit(models.Model):
    """The latest fit to one pool of a study's visits."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="fits")
    pool = models.CharField(max_length=20, choices=Pool)
    key = models.CharField(
        max_length=64, help_text="A fingerprint of the participants that it was fitted to."
    )
    code_version = models.CharField(max_length=100)
    # Text, as PostgreSQL's JSON type would reorder keys.
    document = models.TextField()
    made_at = models.DateTimeField(auto_now_add=True)

    objects = models.Manager()
    in_use = InUseManager("passes__visit")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "pool"], name="one_fit_for_each_pool")]

    def __str__(self) -> str:
        return f"fit {self.pk}"


class HeldOutPass(models.Model):
    """The fitted models' predictions for one visit, each made without that visit and without its trial."""

    fit = models.ForeignKey(StoredFit, models.CASCADE, related_name="passes")
    visit = models.OneToOneField("Visit", models.CASCADE, related_name="+")
    document = models.TextField(help_text="JSON: `format_version`, and `predictions` by model and item.")

    def __str__(self) -> str:
        return f"held-out pass {self.pk}"


class PowerPlan(models.Model):
    """One power analysis of one design. If its noise came from a pilot, its settings list `pilot_visits`."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="power_plans")
    content = models.ForeignKey("Content", models.PROTECT, related_name="+")
    settings = models.JSONField(help_text="`format_version`, the two `models`, and the `options`.")
    job = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="+")
    document = models.TextField(blank=True, help_text="Empty until the job is done.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        if effect := self.settings.get("effect"):
            return f"the effect of {effect['factor']}"
        return " against ".join(model["label"] for model in self.settings["models"])


class CachedReport(models.Model):
    """A study's report, which can always be made again. One that was shown outlives its successor for a while."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="reports")
    pool = models.CharField(max_length=20, choices=Pool)
    key = models.CharField(max_length=64, help_text="A fingerprint of all that the report depends on.")
    # Text, as PostgreSQL's JSON type would reorder keys.
    document = models.TextField()
    made_at = models.DateTimeField(auto_now=True)
    shown_at = models.DateTimeField(null=True, help_text="When a page last showed it.")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"report {self.pk}"


class Comparison(models.Model):
    """A report on responses and predictions that were collected elsewhere."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    responses_name = models.CharField("responses", max_length=255)
    responses = models.BinaryField()
    predictions_name = models.CharField("predictions", max_length=255)
    predictions = models.BinaryField()
    settings = models.JSONField(help_text="`format_version`, the column names and the margin.")
    sources: "models.ManyToManyField[Identity, Any]" = models.ManyToManyField(
        "Identity", related_name="+", help_text="Whose pseudonyms its files hold."
    )
    document = models.TextField(blank=True, help_text="The report, once it is made.")
    job = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = models.Manager()
    in_use = InUseManager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return " against ".join(filter(None, [self.responses_name, self.predictions_name]))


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
