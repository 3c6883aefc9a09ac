from django.db import models

from studies.document import Step
from studies.models.frozen import Frozen


class Script(Frozen):
    """The task's trials in the order shown, shared by every visit that has this order."""

    version = models.ForeignKey("Version", models.CASCADE, related_name="scripts")
    name = models.CharField(max_length=16, help_text="A fingerprint of the version and the order.")
    places = models.JSONField(help_text="Indices into the version's design.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "name"], name="one_script_per_order")]

    def __str__(self) -> str:
        return self.name

    def steps(self) -> list[Step]:
        design = self.version.design
        return [design.at(place)[1] for place in self.places]
