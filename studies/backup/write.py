"""Writing a backup while the site is live.

A backup is a zip of backup.json, tables/TABLE.jsonl with a JSON list for each row, and files/.
"""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import BinaryField, Model
from django.utils import timezone
from django.utils.crypto import salted_hmac

from models_engine.errors import InputError
from models_engine.questions import Value
from studies.jobs import Progress

MANIFEST = "backup.json"
FOLDERS = ("media", "models")
SECRET_KEY_FILE = "secret-key"
# Logins under way and failed ones are of no use later.
LEFT_OUT_APPS = ("sessions", "axes")
ROWS_AT_ONCE = 2000


class Manifest(Value):
    format_version: Literal[1] = 1
    written_by: str
    written_at: datetime
    migrations: tuple[tuple[str, str], ...]
    """The migrations that had been applied. The rows have that shape, and are migrated once restored."""
    columns: dict[str, tuple[str, ...]]
    rows: int
    key_check: str
    """A hash that tells whether a site has the secret key with which participants were recognised."""


def key_check(secret: str | None = None) -> str:
    return salted_hmac(
        "onlooker.backup", "", secret=secret or settings.SECRET_KEY, algorithm="sha256"
    ).hexdigest()


def models_after(migrations: Any) -> dict[str, type[Model]]:
    """Return the models by table, as they were when just these migrations had been applied."""
    state = MigrationLoader(connection).project_state([tuple(key) for key in migrations])
    models = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.app_label not in LEFT_OUT_APPS}


def as_json(value: object) -> str:
    """Return bytes, a time or a decimal as text, which the model field's `to_python` reads back."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime | Decimal):
        return str(value)
    raise TypeError(f"a backup cannot hold a {type(value).__name__}")


def write_backup(path: Path, progress: Progress) -> Manifest:
    """Write a backup to `path`. The file appears only once it is whole, and only its owner can read it."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name, or remove it.")
    partial = path.with_name(f"{path.name}.part")
    try:
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                with _one_moment():
                    manifest = _write_tables(archive, progress)
                # The files come after the rows, so that every file that a row names is there by now.
                _write_files(archive, progress)
                archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return manifest


@contextmanager
def _one_moment() -> Iterator[None]:
    """Read from one snapshot of the database during the block. `atomic` would take SQLite's write lock."""
    begin = (
        "BEGIN DEFERRED"
        if connection.vendor == "sqlite"
        else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    )
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write_tables(archive: ZipFile, progress: Progress) -> Manifest:
    migrations = sorted(
        key for key in MigrationRecorder(connection).applied_migrations() if key[0] not in LEFT_OUT_APPS
    )
    models = models_after(migrations)
    columns = {table: tuple(field.attname for field in model._meta.fields) for table, model in models.items()}
    done, total = 0, sum(model._default_manager.count() for model in models.values())
    for table, model in models.items():
        with archive.open(f"tables/{table}.jsonl", "w", force_zip64=True) as lines:
            for rows in _batches(model, columns[table]):
                lines.write("".join(json.dumps(row, default=as_json) + "\n" for row in rows).encode())
                done += len(rows)
                progress(done, total)
    return Manifest(
        written_by=version("onlooker"),
        written_at=timezone.now(),
        migrations=tuple(migrations),
        columns=columns,
        rows=done,
        key_check=key_check(),
    )


def _batches(model: type[Model], columns: tuple[str, ...]) -> Iterator[list[Any]]:
    has_large_rows = any(
        isinstance(field, BinaryField) or field.name == "document" for field in model._meta.fields
    )
    size, key = 10 if has_large_rows else ROWS_AT_ONCE, columns.index(model._meta.pk.attname)
    everything = rest = model._default_manager.order_by("pk").values_list(*columns)
    while rows := list(rest[:size]):
        yield rows
        rest = everything.filter(pk__gt=rows[-1][key])


def _write_files(archive: ZipFile, progress: Progress) -> None:
    home = settings.ONLOOKER_HOME
    paths = [
        path
        for folder in FOLDERS
        for path in (home / folder).rglob("*")
        if path.is_file() and path.suffix != ".part"
    ]
    key = home / SECRET_KEY_FILE
    if key.is_file() and key.read_text() == settings.SECRET_KEY:
        paths.append(key)
    for done, path in enumerate(paths):
        progress(done, len(paths))
        # A worker may clear away a clip that no study uses.
        with suppress(FileNotFoundError):
            archive.write(path, f"files/{path.relative_to(home).as_posix()}", ZIP_STORED)
