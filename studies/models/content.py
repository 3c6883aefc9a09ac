import json
from functools import lru_cache

from django.db import models

from models_engine.questions import fingerprint
from studies.document import Design
from studies.models.frozen import Frozen


class Content(Frozen):
    """A design, stored under its hash. Editing stores another, so nothing that points here can change."""

    hash = models.CharField(primary_key=True, max_length=64)
    # Text, as PostgreSQL's JSON type would reorder keys.
    document = models.TextField()

    def __str__(self) -> str:
        return self.hash[:12]

    @classmethod
    def store(cls, design: Design) -> "Content":
        return cls.store_text(design.model_dump_json())

    @classmethod
    def store_text(cls, document: str) -> "Content":
        """Hashed as it was written, so that a release which adds a field changes no archive's hash."""
        content_hash = fingerprint(json.loads(document))
        return cls.objects.get_or_create(hash=content_hash, defaults={"document": document})[0]


@lru_cache(maxsize=32)
def load_design(content_hash: str) -> Design:
    return Design.model_validate_json(Content.objects.get(hash=content_hash).document)
