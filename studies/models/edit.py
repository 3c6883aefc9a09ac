from django.db import models

from studies.models.frozen import Frozen


class Edit(Frozen):
    """A change to a study's draft, kept so that it can be undone."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="edits")
    summary = models.CharField(max_length=200)
    before = models.ForeignKey("Content", models.PROTECT, related_name="+")
    recipe = models.JSONField(help_text="The study's, as it was before.")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.summary
