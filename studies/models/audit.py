from django.conf import settings
from django.db import models

from studies.models.frozen import Frozen


class AuditEntry(Frozen):
    """Something that a researcher did which an ethics board may ask about. It names no participant."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="audit")
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="Empty for a command.",
    )
    action = models.TextField()
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.action
