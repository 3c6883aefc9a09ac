"""Fits and power plans."""

from django.db import models


class StoredFit(models.Model):
    """The latest fit to one pool of a study's visits."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="fits")
    simulated = models.BooleanField()
    key = models.CharField(
        max_length=64, help_text="A fingerprint of the participants that it was fitted to."
    )
    code_version = models.CharField(max_length=100)
    # Text, as PostgreSQL's JSON type would reorder keys.
    document = models.TextField()
    made_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "simulated"], name="one_fit_per_pool")]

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
    """One power analysis of one design. It holds nothing about any participant."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="power_plans")
    content = models.ForeignKey("Content", models.PROTECT, related_name="+")
    settings = models.JSONField(help_text="`format_version`, the two `models`, and the `options`.")
    job = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="+")
    document = models.TextField(blank=True, help_text="Empty until the job is done.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return " against ".join(model["label"] for model in self.settings["models"])
