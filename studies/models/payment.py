from django.conf import settings
from django.db import models

from studies.models.frozen import Frozen


class PaymentKind(models.TextChoices):
    APPROVAL = "approval"
    BONUS = "bonus"


class PaymentBatch(Frozen):
    """One file that was made to hand to a platform."""

    study = models.ForeignKey("Study", models.PROTECT, related_name="batches")
    kind = models.CharField(max_length=10, choices=PaymentKind)
    currency = models.CharField(max_length=3)
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    made_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.kind}-{self.pk}"


class VoidedBatch(Frozen):
    """The record of a batch that was voided and deleted, so that a restore does not bring it back."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="voided_batches")
    kind = models.CharField(max_length=10, choices=PaymentKind)
    number = models.PositiveBigIntegerField()
    made_at = models.DateTimeField(null=True, help_text="When the batch was made, if that is known.")

    def __str__(self) -> str:
        return f"{self.kind}-{self.number}"


class Payment(Frozen):
    """What one person is paid in a batch. It points at the identity, which outlives an erased visit."""

    batch = models.ForeignKey(PaymentBatch, models.CASCADE, related_name="payments")
    identity = models.ForeignKey("Identity", models.PROTECT, related_name="payments")
    kind = models.CharField(max_length=10, choices=PaymentKind)
    amount = models.DecimalField(max_digits=9, decimal_places=2)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["identity", "kind"], name="nobody_is_paid_twice")]

    def __str__(self) -> str:
        return f"payment {self.pk}"


class Settlement(models.Model):
    """One click that brought places and pay into line with a platform's file. Its events say what it did."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="settlements")
    summary = models.CharField(max_length=200)
    is_undone = models.BooleanField(default=False)
    made_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"settlement {self.pk}"
