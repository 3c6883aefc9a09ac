"""A backup is a zip of backup.json, tables/TABLE.jsonl with a JSON list for each row, and files/."""

import base64
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.utils.crypto import salted_hmac

from models_engine.questions import Value

MANIFEST = "backup.json"
FOLDERS = ("media", "models")
SECRET_KEY_FILE = "secret-key"
# Logins under way and failed ones are of no use later.
LEFT_OUT_APPS = ("sessions", "axes")


class Manifest(Value):
    format_version: Literal[1] = 1
    written_by: str
    written_at: datetime
    migrations: tuple[tuple[str, str], ...]
    """All that had been applied. The rows have that shape, and are migrated after they are restored."""
    columns: dict[str, tuple[str, ...]]
    rows: int
    key_check: str
    """Tells whether a site has the secret key with which returning participants were recognised."""


def key_check(secret: str | None = None) -> str:
    return salted_hmac(
        "onlooker.backup", "", secret=secret or settings.SECRET_KEY, algorithm="sha256"
    ).hexdigest()


def models_after(migrations: Any) -> dict[str, type[Model]]:
    """By table, as they were when just these migrations had been applied."""
    state = MigrationLoader(connection).project_state([tuple(key) for key in migrations])
    models = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.app_label not in LEFT_OUT_APPS}


def as_json(value: object) -> str:
    """For what JSON has no type for. A model field's `to_python` reads each of these back."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime | Decimal):
        return str(value)
    raise TypeError(f"a backup cannot hold a {type(value).__name__}")
