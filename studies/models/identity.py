from django.db import models
from django.utils import timezone


class Identity(models.Model):
    """Someone who arrived at a study, and what recognises them. It is kept apart from their answers."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="identities")
    keyed_hash = models.CharField(
        max_length=64, db_index=True, help_text="Of the pool and the key that they entered with."
    )
    visit = models.OneToOneField("Visit", models.CASCADE, null=True, related_name="identity")
    platform_id = models.CharField(max_length=200, blank=True, help_text="Empty for an open link.")
    platform_fields = models.JSONField(default=dict, help_text="The link's other values, by name.")
    turned_away = models.SlugField(blank=True, db_index=False, help_text="Why, if they have no visit.")
    erased = models.BooleanField(default=False, help_text="The hash stays, so that they cannot enter again.")
    arrived_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["study", "arrived_at"])]
        constraints = [models.UniqueConstraint(fields=["study", "keyed_hash"], name="one_visit_per_person")]

    def __str__(self) -> str:
        return f"identity {self.pk}"
