"""Researchers, what they may see, and the log of what they did."""

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.db import models

from studies.models.frozen import Frozen


class User(AbstractUser):
    """A researcher. Participants have no account."""


class ApiToken(models.Model):
    """A secret that lets a script read what its owner can. Only its hash is stored."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100, help_text="What it is for, such as “analysis laptop”.")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "API token"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name


class Collaborator(models.Model):
    study = models.ForeignKey("Study", models.CASCADE, related_name="collaborators")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    can_edit = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_role_per_person")]

    def __str__(self) -> str:
        return str(self.user)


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
