from django.db import models

from studies.document import Design
from studies.models.content import load_design
from studies.models.frozen import Frozen


class Version(Frozen):
    """A study's content as it was published. One with no number is a draft, frozen for a preview."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField(null=True)
    content = models.ForeignKey("Content", models.PROTECT, related_name="+")
    recipe = models.JSONField(help_text="The preset's seed and parameters, as they were.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"version {self.number}" if self.number else "draft"

    @property
    def design(self) -> Design:
        return load_design(self.content_id)
