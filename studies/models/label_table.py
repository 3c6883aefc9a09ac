from django.conf import settings
from django.db import models


class LabelTable(models.Model):
    """Utterances with labels of 1 and 0, as the researcher uploaded them."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.CharField(max_length=255)
    data = models.BinaryField()
    document = models.JSONField(help_text="`format_version`, the column names, and a `summary`.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.name} (simulated)" if self.document["summary"]["simulated"] else self.name
