from django.conf import settings
from django.db import models


class Mission(models.Model):
    """One team's search-and-rescue mission, as read from its files. The files themselves are not kept."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    trial = models.TextField()
    team = models.TextField()
    simulated = models.BooleanField()
    fingerprint = models.CharField(max_length=64, help_text="Of its events, so that none is added twice.")
    data = models.BinaryField(help_text="The engine's stored form, which has its own format version.")
    document = models.JSONField(help_text="`format_version`, and the `tables` that sum it up.")
    beliefs = models.JSONField(null=True, help_text="`format_version` and `rows`, once they are known.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["owner", "fingerprint"], name="one_row_per_mission")]

    def __str__(self) -> str:
        return f"{self.trial} (simulated)" if self.simulated else self.trial
