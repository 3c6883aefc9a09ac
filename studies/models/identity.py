from django.db import models


class Identity(models.Model):
    """What recognises a returning participant. It is kept apart from their answers."""

    visit = models.OneToOneField("Visit", models.CASCADE, related_name="identity")
    study = models.ForeignKey("Study", models.CASCADE, related_name="+")
    keyed_hash = models.CharField(max_length=64, help_text="Of the pool and the key that they entered with.")
    platform_id = models.CharField(max_length=200, blank=True, help_text="Empty for an open link.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "keyed_hash"], name="one_visit_per_person")]

    def __str__(self) -> str:
        return f"identity {self.pk}"
