"""A study's stored designs: the draft's history, the published versions, and their scripts."""

import json
from functools import lru_cache

from django.db import models

from models_engine.questions import fingerprint
from studies.document import Design, Role, Step
from studies.languages import Wording
from studies.models.frozen import Frozen


class Content(Frozen):
    """A design, stored under its hash. Editing stores another, so nothing that points here can change."""

    hash = models.CharField(primary_key=True, max_length=64)
    # Text, as PostgreSQL's JSON type would reorder keys.
    document = models.TextField()

    def __str__(self) -> str:
        return self.hash[:12]

    @classmethod
    def made_from(cls, design: Design | str) -> "Content":
        """Return an unsaved row. JSON text is hashed as it was written, so an archive's design keeps its hash."""
        document = design if isinstance(design, str) else design.model_dump_json()
        return cls(hash=fingerprint(json.loads(document)), document=document)

    @classmethod
    def store(cls, design: Design | str) -> "Content":
        return cls.made_from(design).stored()

    def stored(self) -> "Content":
        Content.objects.bulk_create([self], ignore_conflicts=True)
        return self


@lru_cache(maxsize=32)
def load_design(content_hash: str) -> Design:
    return Design.model_validate_json(Content.objects.get(hash=content_hash).document)


class Edit(Frozen):
    """A change to a study's draft, kept so that it can be undone."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="edits")
    summary = models.CharField(max_length=200)
    before = models.ForeignKey("Content", models.PROTECT, related_name="+")
    recipe = models.JSONField(help_text="The study's recipe before the change.")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.summary


class Picture(Frozen):
    """An image that a study's Markdown shows, as `![words](picture:HASH)`."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="pictures")
    hash = models.CharField(max_length=16)
    media_type = models.CharField(max_length=20)
    data = models.BinaryField()
    copy = models.BinaryField(default=b"", help_text="What observers get. If it is empty, they get `data`.")
    copy_type = models.CharField(max_length=20, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "hash"], name="one_picture_per_hash")]

    def __str__(self) -> str:
        return self.hash

    @property
    def as_shown(self) -> tuple[bytes, str]:
        """The file that observers get, and its media type."""
        return (bytes(self.copy), self.copy_type) if self.copy else (bytes(self.data), self.media_type)


class Version(Frozen):
    """A study's content as it was published. One with no number is a draft, frozen for a preview."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField(null=True)
    content = models.ForeignKey("Content", models.PROTECT, related_name="+")
    hash = models.CharField(
        max_length=64, help_text="The design's hash when it was published, which a paper may cite."
    )
    recipe = models.JSONField(help_text="The preset's seed and parameters, as they were.")
    language = models.CharField(max_length=12, default="en")
    phrases = models.JSONField(default=dict, help_text="The lab's own for the player, by their English.")
    untranslated_texts = models.PositiveIntegerField(
        default=0, help_text="How many of its texts were still in the language that they were written in."
    )
    is_language_known = models.BooleanField(
        default=True, help_text="If not, the player speaks `language`, but people may have read another."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"version {self.number}" if self.number else "draft"

    @property
    def design(self) -> Design:
        return load_design(self.content_id)

    @property
    def wording(self) -> Wording:
        return Wording(self.language, self.phrases)

    @property
    def known_language(self) -> str:
        """The code of the language that its participants read, or "" if that was not recorded."""
        return self.language if self.is_language_known else ""


class Script(Frozen):
    """The instructions and the task's trials in the order shown, shared by every visit that has this order."""

    version = models.ForeignKey("Version", models.CASCADE, related_name="scripts")
    name = models.CharField(max_length=16, help_text="What exports and uploaded predictions call it.")
    order = models.CharField(max_length=64, help_text="A fingerprint of `places`, by which it is found.")
    places = models.JSONField(help_text="Indices into the version's design.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "order"], name="one_script_per_order")]

    def __str__(self) -> str:
        return self.name

    def steps(self) -> list[Step]:
        """Return the task's steps, without the instructions."""
        return [step for block, step in map(self.version.design.at, self.places) if block.role is Role.TASK]
