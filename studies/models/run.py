from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models

from studies.models.frozen import Frozen
from studies.models.visit import Identity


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
    sources: "models.ManyToManyField[Identity, Any]" = models.ManyToManyField(
        "Identity", related_name="+", help_text="Whose labels it learnt from."
    )
    has_erased_labels = models.BooleanField(default=False, help_text="One of those people has been erased.")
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


class RunsInUse(models.Manager["Run"]):
    def get_queryset(self) -> "models.QuerySet[Run]":
        return super().get_queryset().filter(is_in_use=True)


class Run(models.Model):
    """One model, with fixed parameters and seed, over the scripts of one version."""

    version = models.ForeignKey("Version", models.CASCADE, related_name="runs")
    label = models.CharField(max_length=100)
    model = models.CharField(max_length=100, blank=True, help_text="Empty if the predictions were uploaded.")
    parameters = models.JSONField(default=dict)
    held = models.JSONField(
        default=list, help_text="The parameters that were set, which a fit leaves as they are."
    )
    seed = models.PositiveIntegerField(null=True)
    code_version = models.CharField(max_length=100, blank=True)
    error = models.TextField(blank=True)
    is_in_use = models.BooleanField(
        default=True, help_text="Uploaded predictions are not, while they are being stored or deleted."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = RunsInUse()
    with_unused = models.Manager()  # noqa: DJ012

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "label"], condition=models.Q(is_in_use=True), name="one_run_per_label"
            )
        ]

    def __str__(self) -> str:
        return self.label


class ScriptPass(Frozen):
    """A run's predictions for one script, stored together so that a pass is whole or absent."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="passes")
    script = models.ForeignKey(
        "Script",
        models.CASCADE,
        null=True,
        related_name="passes",
        help_text="Empty for uploaded predictions that hold for every script.",
    )
    condition = models.CharField(
        max_length=200,
        blank=True,
        default="",
        help_text="For uploaded predictions that hold in one condition.",
    )
    document = models.JSONField(help_text="`format_version`, and `predictions` by item.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["run", "script", "condition"], name="one_pass_per_script_and_condition"
            )
        ]

    def __str__(self) -> str:
        return f"pass {self.pk}"

    @property
    def predictions(self) -> dict[str, dict[str, float] | float]:
        return self.document["predictions"]


class ModelReply(Frozen):
    """A language model's reply to one request. It outlives its run, so that nothing is paid for twice."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="replies")
    source = models.CharField(max_length=64, help_text="A hash of the server and its weights.")
    request = models.CharField(
        max_length=64, help_text="A hash of the model's name, the seed and the prompt."
    )
    number = models.PositiveSmallIntegerField(
        help_text="0 asked for token probabilities, and others for samples."
    )
    label = models.CharField(max_length=100, help_text="Of the run that first asked.")
    item = models.CharField(max_length=16)
    question = models.TextField(
        help_text="JSON: `format_version`, the `server`, the request's `settings` and its `prompt`."
    )
    document = models.TextField(help_text="JSON: the reply.")
    answered_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "source", "request", "number"], name="one_reply_per_request"
            )
        ]

    def __str__(self) -> str:
        return f"reply {self.pk}"


class RequestBudget(models.Model):
    """The requests that a researcher has accepted for one language model, over all versions, and those used."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="budgets")
    label = models.CharField(max_length=100)
    accepted = models.IntegerField(default=0)
    requests = models.IntegerField(default=0, help_text="Sent, and not turned away by the server.")
    failures = models.IntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    is_short = models.BooleanField(default=False, help_text="A run has stopped until more are accepted.")
    source = models.CharField(max_length=64, blank=True, help_text="Of the replies that it uses and adds to.")
    identity = models.CharField(
        max_length=64,
        blank=True,
        help_text="A hash of the server and weights that alone may answer, once known.",
    )
    dialect = models.JSONField(
        null=True, help_text="What the server takes, once a trial request has shown it."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "label"], name="one_budget_per_label")]

    def __str__(self) -> str:
        return self.label

    @property
    def most_to_accept(self) -> int:
        """The requests that the site's limit for a run still allows."""
        return max(settings.LLM_MAX_REQUESTS - self.requests, 0)

    @property
    def left(self) -> int:
        return min(max(self.accepted - self.requests, 0), self.most_to_accept)
