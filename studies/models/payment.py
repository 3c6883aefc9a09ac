from django.conf import settings
from django.db import models
from django.db.models import Q

from studies.models.frozen import Frozen
from studies.models.standing import PLATFORM_HOLD, PlatformStatus, matches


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
    is_downloaded = models.BooleanField(
        default=False, help_text="Until it is, nobody in it can have been paid."
    )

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


PAID_BY_PLATFORM = {"kind": PaymentKind.APPROVAL, "platform_status": PlatformStatus.APPROVED}
"""Such a debt is open again if the settlement that brought the approval is undone."""
OPEN_DEBT = Q(is_closed=False) & ~Q(**PAID_BY_PLATFORM)


class Debt(models.Model):
    """What a finisher is owed whose visit was erased or lost in a restore, and no more than it takes to pay them."""

    identity = models.ForeignKey("Identity", models.CASCADE, related_name="debts")
    kind = models.CharField(max_length=10, choices=PaymentKind)
    amount = models.DecimalField(max_digits=9, decimal_places=2)
    payee = models.CharField(
        max_length=200, blank=True, help_text="What a batch calls them, if that is kept."
    )
    platform = models.SlugField(blank=True, db_index=False)
    platform_study = models.TextField(blank=True)
    submission_hash = models.CharField(
        max_length=64, blank=True, help_text="To find it in the platform's files."
    )
    platform_status = models.CharField(max_length=20, choices=PlatformStatus, blank=True)
    paid_despite = models.CharField(max_length=20, blank=True, default="", help_text="As in `Visit`.")
    is_closed = models.BooleanField(default=False, help_text="A researcher said that it was paid or waived.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["identity", "kind"], name="one_debt_of_a_kind")]

    def __str__(self) -> str:
        return f"debt {self.pk}"

    @property
    def is_open(self) -> bool:
        return not (self.is_closed or matches(self, PAID_BY_PLATFORM))

    @property
    def pay_is_held(self) -> bool:
        return matches(self, PLATFORM_HOLD)


class Settlement(models.Model):
    """One click that took in what a platform's file says."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="settlements")
    summary = models.CharField(max_length=200)
    is_undone = models.BooleanField(default=False)
    is_under_way = models.BooleanField(
        default=False, help_text="A job is still making it, or undoing it. Until then nobody can be paid."
    )
    made_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"settlement {self.pk}"


class StatusChange(Frozen):
    """What a settlement changed of one person. It points at the identity, so it can be undone after an erasure."""

    settlement = models.ForeignKey(Settlement, models.CASCADE, related_name="changes")
    identity = models.ForeignKey("Identity", models.CASCADE, related_name="+")
    before = models.CharField(max_length=20, choices=PlatformStatus, blank=True)
    after = models.CharField(max_length=20, choices=PlatformStatus, blank=True)

    def __str__(self) -> str:
        return f"change {self.pk}"
