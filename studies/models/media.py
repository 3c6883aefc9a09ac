"""Recordings, and the trajectories that a study is cut from."""

from django.conf import settings
from django.db import models


class Recording(models.Model):
    """An uploaded video. The file is in its owner's media folder, under its hash."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.CharField(max_length=255)
    digest = models.CharField(max_length=64, help_text="The file's SHA-256, by which a design names it.")
    size = models.PositiveBigIntegerField()
    probe = models.JSONField(help_text="Its length, picture and sound, with a `format_version`.")
    mission = models.ForeignKey("Mission", models.SET_NULL, null=True, related_name="recordings")
    callsign = models.TextField(
        "screen of", blank=True, help_text="Empty if it shows more than one rescuer saw."
    )
    offset_s = models.FloatField(default=0, help_text="Its own time at the mission's start.")
    is_lined_up = models.BooleanField(default=False, help_text="Whether someone has given `offset_s`.")
    masks = models.JSONField(default=list, help_text="Left, top, width and height of each, in per cent.")
    nothing_to_hide = models.BooleanField(
        default=False, help_text="Its owner has looked, and it shows no answer, so it needs no mask."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["owner", "digest"], name="one_row_per_recording")]

    def __str__(self) -> str:
        return self.name


class Proposal(models.Model):
    """The decision points that were proposed when a study was last generated. Generating it remakes this."""

    study = models.OneToOneField("Study", models.CASCADE, related_name="+")
    document = models.JSONField(help_text="`format_version`, and `proposals`, the newest first.")

    def __str__(self) -> str:
        return f"proposal {self.pk}"
