from django.db import models

from studies.models.frozen import Frozen


class Picture(Frozen):
    """An image that a study's Markdown shows, as `![words](picture:HASH)`."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="pictures")
    hash = models.CharField(max_length=16)
    media_type = models.CharField(max_length=20)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "hash"], name="one_picture_per_hash")]

    def __str__(self) -> str:
        return self.hash
