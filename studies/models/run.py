from django.db import models

from studies.models.frozen import Frozen


class Run(models.Model):
    """One model, with fixed parameters and seed, over the scripts of one version."""

    version = models.ForeignKey("Version", models.CASCADE, related_name="runs")
    label = models.CharField(max_length=100)
    model = models.CharField(max_length=100, blank=True, help_text="Empty if the predictions were uploaded.")
    parameters = models.JSONField(default=dict)
    seed = models.PositiveIntegerField(null=True)
    code_version = models.CharField(max_length=100, blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "label"], name="one_run_per_label")]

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
        max_length=50,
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
    request = models.CharField(max_length=64, help_text="The request's hash.")
    label = models.CharField(max_length=100, help_text="Of the run that first asked.")
    item = models.CharField(max_length=16)
    question = models.TextField(
        help_text="JSON: `format_version`, the request's `settings` and its `prompt`."
    )
    document = models.TextField(help_text="JSON: the reply.")
    answered_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "request"], name="one_reply_per_request")]

    def __str__(self) -> str:
        return f"reply {self.pk}"
