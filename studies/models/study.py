from decimal import Decimal
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse

from studies.languages import LANGUAGE_CODE, Wording
from studies.recruiting import Recruiting
from studies.rules import StoredRules

if TYPE_CHECKING:
    from studies.models.design import Version


def _money(name: str, help_text: str) -> "models.DecimalField[Decimal, Decimal]":
    return models.DecimalField(
        name,
        max_digits=9,
        decimal_places=2,
        default=Decimal(0),
        validators=[MinValueValidator(0)],
        help_text=help_text,
    )


def new_document() -> dict[str, Any]:
    return {"format_version": 1}


class Intake(models.TextChoices):
    OPEN = "open"
    PAUSED = "paused"
    CLOSED = "closed"


class Study(models.Model):
    """What stays the same from version to version, and the draft of the next one."""

    slug = models.SlugField(
        "name", unique=True, help_text="Letters, digits and hyphens. Participants see it in the link."
    )
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="studies")
    preset = models.SlugField(blank=True, help_text="Empty if it was built by hand.")
    recipe = models.JSONField(help_text="The preset's seed and parameters, and the models to run.")
    draft = models.ForeignKey("Content", models.PROTECT, null=True, related_name="+")
    live = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    intake = models.CharField(max_length=10, choices=Intake, default=Intake.CLOSED)

    recruiting_document = models.JSONField(default=new_document)
    rules_document = models.JSONField(default=new_document)
    quotas = models.JSONField(default=dict, help_text="Places by condition. One that is absent has no limit.")
    place_held_minutes = models.PositiveIntegerField(
        "minutes that a place is held",
        default=30,
        validators=[MinValueValidator(1), MaxValueValidator(10_080)],
        help_text="Since the person’s last step. The place is then given out again, though they may still finish.",
    )
    barred_studies = models.ManyToManyField(
        "self",
        symmetrical=False,
        blank=True,
        related_name="+",
        verbose_name="bar people who took",
        help_text="Anyone who got past the consent of one of these is turned away.",
    )
    min_screen_width = models.PositiveSmallIntegerField(
        "smallest screen width", default=0, help_text="In CSS pixels. 1000 turns away phones, and 0 nobody."
    )
    min_screen_height = models.PositiveSmallIntegerField("smallest screen height", default=0)

    currency = models.CharField(
        max_length=3,
        default="GBP",
        validators=[RegexValidator("^[A-Z]{3}$", "Write three capital letters.")],
        help_text="Such as GBP, USD or EUR.",
    )
    base_pay = _money("base pay", "For each person who finishes.")
    bonus_per_correct = _money("bonus for each right answer", "Counted in the task’s blocks.")
    bonus_cap = _money("largest bonus", "Nobody’s bonus is more than this.")

    # These are the draft's. Publishing copies the language and its phrases into the version.
    language = models.CharField(max_length=12, default="en", validators=[RegexValidator(LANGUAGE_CODE)])
    phrases = models.JSONField(
        default=dict, blank=True, help_text="The lab's own for the player, by language and by their English."
    )
    text_languages = models.JSONField(
        default=dict, blank=True, help_text="The language in which each text was written, by its fingerprint."
    )

    equivalence_margin = models.FloatField(
        default=0.1,
        help_text="A model is called as accurate as people only if it is surely within this of their accuracy.",
    )
    imported = models.JSONField(
        default=dict, blank=True, help_text="What its imported pool is, if it has one."
    )
    notes = models.JSONField(
        default=list,
        blank=True,
        help_text="Doubts about its data, shown until a researcher has checked them.",
    )
    ledger_gap_at = models.DateTimeField(
        null=True,
        blank=True,
        help_text="When a restore last lost sight of what had been paid since its backup.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "studies"
        ordering = ["-created_at"]
        constraints = [
            models.CheckConstraint(
                name="margin_is_a_share",
                condition=models.Q(equivalence_margin__gt=0, equivalence_margin__lt=1),
                violation_error_message="The equivalence margin must be above 0 and below 1.",
            )
        ]

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("player", args=[self.slug])

    @property
    def is_open(self) -> bool:
        return self.intake == Intake.OPEN

    @property
    def is_draft(self) -> bool:
        """Whether it has never been published. It may have a version all the same, made to score imported answers."""
        return self.live_id is None or bool(self.imported.get("is_unpublished"))

    @property
    def is_taking_in_answers(self) -> bool:
        """Whether its imported pool is only partly stored, or its first is still to come."""
        first_is_due = not self.imported.get("source") and self.imported.get("due", {}).get("has_answers")
        return bool(self.imported.get("is_half_stored") or first_is_due)

    @property
    def state(self) -> str:
        return "Draft" if self.is_draft else self.get_intake_display()

    @property
    def recruiting(self) -> Recruiting:
        return Recruiting.model_validate(self.recruiting_document)

    @property
    def wording(self) -> Wording:
        """The draft's wording. Participants get their version's."""
        return Wording(self.language, self.phrases.get(self.language, {}))

    @property
    def live_wording(self) -> Wording:
        """The wording for someone who has no visit yet."""
        return self.live.wording if self.live else self.wording

    @property
    def rules(self) -> StoredRules:
        return StoredRules.model_validate(self.rules_document)

    @property
    def has_unpublished_draft(self) -> bool:
        return self.draft_id is not None and (self.live is None or not self.is_the_draft(self.live))

    def is_the_draft(self, version: "Version") -> bool:
        """Return whether the version has the draft's design, language and phrases."""
        return version.content_id == self.draft_id and version.wording == self.wording

    def hash_of(self, content_id: str) -> str:
        """Return the hash by which one of its designs is cited: the one that it was first published under."""
        version = self.versions.filter(content=content_id).order_by("pk").first()
        return version.hash if version else self.recipe["published_as"].get(content_id, content_id)

    def locked(self) -> "Study":
        """Read the study again, and lock its row until this transaction ends."""
        return Study.objects.select_for_update(no_key=True).get(pk=self.pk)

    def published_versions(self) -> "models.QuerySet[Version]":
        return self.versions.filter(number__isnull=False).order_by("number")
