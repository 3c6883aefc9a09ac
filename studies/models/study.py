from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.urls import reverse

if TYPE_CHECKING:
    from studies.models.version import Version


class Study(models.Model):
    """What stays the same from version to version, and the draft of the next one."""

    slug = models.SlugField(
        "name", unique=True, help_text="Letters, digits and hyphens. Participants see it in the link."
    )
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="studies")
    preset = models.SlugField()
    recipe = models.JSONField(help_text="The preset's seed and parameters.")
    draft = models.ForeignKey("Content", models.PROTECT, null=True, related_name="+")
    live = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    is_open = models.BooleanField(
        "open to new participants", default=False, help_text="People who have begun can always finish."
    )
    completion_code = models.SlugField(
        blank=True,
        help_text="One code for everyone, if your platform wants that. Left empty, each person gets their own.",
    )
    equivalence_margin = models.FloatField(
        default=0.1,
        help_text="A model is called as accurate as people only if it is surely within this of their accuracy.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "studies"
        ordering = ["-created_at"]
        constraints = [
            models.CheckConstraint(
                name="margin_is_a_share",
                condition=models.Q(equivalence_margin__gt=0, equivalence_margin__lt=1),
                violation_error_message="The equivalence margin must be above 0 and below 1.",
            )
        ]

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("player", args=[self.slug])

    @property
    def has_unpublished_draft(self) -> bool:
        return self.draft_id is not None and (self.live is None or self.live.content_id != self.draft_id)

    def published_versions(self) -> "models.QuerySet[Version]":
        return self.versions.filter(number__isnull=False).order_by("number")
