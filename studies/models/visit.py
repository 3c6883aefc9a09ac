import secrets
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.crypto import get_random_string

from studies.document import Block, Step
from studies.models.standing import (
    EXCLUSIONS,
    GONE,
    PLATFORM_HOLD,
    REASONS,
    WITHDRAWALS,
    WITHDRAWN,
    Outcome,
    PlatformStatus,
    Standing,
    matches,
)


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
    is_imported = models.BooleanField(
        default=False, help_text="They came in a lab's file, and `platform_id` is their name there."
    )
    answers_hash = models.CharField(
        max_length=64, blank=True, default="", help_text="Of an imported person's name and answers."
    )
    arrived_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["study", "arrived_at"])]
        constraints = [models.UniqueConstraint(fields=["study", "keyed_hash"], name="one_visit_per_person")]

    def __str__(self) -> str:
        return f"identity {self.pk}"


class FolderAnswers(models.Model):
    """One part of the answers that came in a study's folder, from which its imported pool is made."""

    class Part(models.TextChoices):
        OUTLINE = "outline"
        """All but the rows. It is stored last, so the other parts are whole if it is there."""
        PEOPLE = "people"
        PREDICTIONS = "predictions"

    study = models.ForeignKey("Study", models.CASCADE, related_name="folder_answers")
    key = models.CharField(max_length=64, help_text="What a recipe calls them.")
    part = models.CharField(max_length=12, choices=Part, default=Part.OUTLINE)
    document = models.TextField(help_text="JSON, in which people are named by their keyed hashes.")

    class Meta:
        # With it, finding a part reads none of the documents.
        indexes = [models.Index(fields=["study", "key", "part"], name="parts_of_folder_answers")]

    def __str__(self) -> str:
        return f"folder answers {self.pk}"


# Without the characters that people misread when they copy a code by hand.
_READABLE = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"


def new_pseudonym() -> str:
    return "p" + get_random_string(11, _READABLE.lower())


def new_token() -> str:
    return secrets.token_urlsafe(24)


def new_completion_code() -> str:
    return "C" + get_random_string(7, _READABLE)


class Pool(models.TextChoices):
    REAL = "real"
    PREVIEW = "preview"
    SIMULATED = "simulated"
    IMPORTED = "imported"


class Visit(models.Model):
    """One participant's pass through one version."""

    pseudonym = models.CharField("participant", max_length=12, unique=True, default=new_pseudonym)
    token = models.CharField(max_length=32, unique=True, default=new_token)
    study = models.ForeignKey("Study", models.PROTECT, related_name="visits")
    version = models.ForeignKey("Version", models.PROTECT, related_name="visits")
    script = models.ForeignKey("Script", models.PROTECT, related_name="visits")
    pool = models.CharField(max_length=20, choices=Pool)
    condition = models.CharField(max_length=200)
    plan = models.JSONField(help_text="Every step, in order, as indices into the version's design.")
    arrangements = models.JSONField(
        default=dict, help_text="By position, any swapped sides and sampled questions."
    )
    steps_done = models.PositiveIntegerField(default=0)
    failed_tries = models.PositiveSmallIntegerField(default=0, help_text="At the quiz step that is next.")
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.UNDER_WAY)
    completion_code = models.CharField(max_length=50, blank=True)
    has_own_code = models.BooleanField(
        default=False, help_text="If not, the code is the study's, and a secret."
    )
    failed_checks = models.PositiveIntegerField("failed attention checks", default=0)
    focus_lost = models.PositiveIntegerField(default=0)
    replays = models.PositiveIntegerField(default=0)
    stalls = models.PositiveIntegerField(default=0)
    pastes = models.PositiveIntegerField(default=0)
    median_rt_ms = models.PositiveIntegerField(null=True, help_text="Of the task, once it is finished.")
    automated = models.BooleanField(default=False, help_text="By the browser's own word.")
    translated = models.BooleanField(
        default=False, help_text="The browser changed the words of a screen, as a translator does."
    )
    over_quota = models.BooleanField(
        default=False, help_text="It went on after its place had been given out."
    )
    excluded = models.BooleanField(
        default=False, help_text="By a rule or by hand. See `standing` for the rest."
    )
    judged_by_hand = models.BooleanField(default=False, help_text="Rules then leave `excluded` alone.")
    platform = models.SlugField(
        blank=True,
        default="",
        db_index=False,
        help_text="The recruiter by which a real visit came, if that is known.",
    )
    platform_status = models.CharField(max_length=20, choices=PlatformStatus, blank=True, default="")
    included_despite = models.CharField(
        max_length=20,
        blank=True,
        default="",
        help_text="The platform's status when a researcher included it.",
    )
    pay_withheld = models.BooleanField(default=False, help_text="By a researcher.")
    paid_despite = models.CharField(
        max_length=20,
        blank=True,
        default="",
        help_text="The platform's status when a researcher released the pay.",
    )
    consent_version = models.CharField(max_length=12, blank=True)
    consented_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(auto_now_add=True)
    last_active_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    duration_s = models.PositiveIntegerField(
        null=True, help_text="Once it has ended, unless the clock slipped."
    )
    clock_slipped = models.BooleanField(default=False, help_text="The server's was set back during it.")
    right_answers = models.PositiveIntegerField(
        default=0, help_text="In the task, by the truths of `scored_by`."
    )
    previewed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="A preview goes on only while they may see the study.",
    )
    scored_by = models.CharField(max_length=16, blank=True, default="")

    class Meta:
        indexes = [models.Index(fields=["study", "pool", "outcome"])]

    def __str__(self) -> str:
        return self.pseudonym

    @property
    def finished(self) -> bool:
        return self.outcome == Outcome.COMPLETE

    @property
    def standing(self) -> Standing:
        return next(
            (reason for reason, lookups in REASONS.items() if matches(self, lookups)), Standing.COUNTED
        )

    @property
    def counts(self) -> bool:
        return self.standing is Standing.COUNTED

    @property
    def has_withdrawn(self) -> bool:
        """Whether they withdrew here, or by returning the study on the platform."""
        return any(matches(self, REASONS[reason]) for reason in WITHDRAWALS)

    @property
    def is_excluded(self) -> bool:
        """Whether a rule, a researcher or the platform has excluded it."""
        return any(matches(self, REASONS[reason]) for reason in EXCLUSIONS)

    @property
    def place_freed(self) -> bool:
        return self.platform_status in GONE

    @property
    def pay_is_held(self) -> bool:
        return self.pay_withheld or matches(self, PLATFORM_HOLD)

    @property
    def own_code(self) -> str:
        return self.completion_code if self.has_own_code else ""

    def end(self, outcome: str, now: datetime) -> None:
        self.outcome, self.ended_at = outcome, now
        if not (self.clock_slipped or now < self.last_active_at):
            self.duration_s = round((now - self.started_at).total_seconds())

    def step_at(self, position: int) -> tuple[Block, Step]:
        """Return the block and the step at a position of the visit's plan, counted from 1."""
        return self.version.design.at(self.plan[position - 1])


class InUseManager(models.Manager):
    """Leaves out the rows that were made from the answers of someone who has withdrawn, as by a return."""

    def __init__(self, path_to_visits: str = "sources__visit") -> None:
        super().__init__()
        self.path_to_visits = path_to_visits

    def get_queryset(self) -> Any:
        withdrawn = Visit.objects.filter(WITHDRAWN)
        set_aside = super().get_queryset().filter(**{f"{self.path_to_visits}__in": withdrawn})
        return super().get_queryset().exclude(pk__in=set_aside.values("pk"))
