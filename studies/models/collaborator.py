from django.conf import settings
from django.db import models


class Collaborator(models.Model):
    study = models.ForeignKey("Study", models.CASCADE, related_name="collaborators")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    can_edit = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_role_per_person")]

    def __str__(self) -> str:
        return str(self.user)
