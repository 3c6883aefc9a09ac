"""Bringing a backup back, on either database engine."""

import json
import shutil
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DatabaseError, DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.test.utils import override_settings
from django.utils import timezone

from models_engine.errors import InputError
from models_engine.tables.zips import open_zip
from studies import upgrades
from studies.backup.carry_over import Records, carry_over, read_records
from studies.backup.site_lock import running_processes
from studies.backup.write import (
    FOLDERS,
    MANIFEST,
    SECRET_KEY_FILE,
    Manifest,
    key_check,
    models_after,
    write_backup,
)
from studies.jobs import Progress
from studies.models import User
from studies.participation.payments import UNFINISHED_RESTORE
from studies.scratch import ScratchFolder

ROWS_AT_ONCE = 500
BYTES_AT_ONCE = 2**22
OTHER_KEY = (
    "This site's secret key is not the one that the backup was made with. Until ONLOOKER_SECRET_KEY is set to "
    "that one, people who took part before will not be recognised, and could take part again."
)


def restore_backup(path: Path, progress: Progress, *, overwrite: bool = False) -> tuple[Manifest, list[str]]:
    """Restore a backup, and return its manifest and any warnings. A bad backup changes nothing."""
    home = settings.ONLOOKER_HOME
    unfinished = home / UNFINISHED_RESTORE
    is_resumed = unfinished.exists()
    try:
        with (
            open_zip(path, str(path), any_size=True) as archive,
            ScratchFolder() as scratch,
        ):
            manifest = _manifest(archive, path)
            if running := running_processes():
                raise InputError(f"The site is running (process {running[0]}). Stop it first.")
            has_data = _has_data()
            if has_data and not overwrite:
                raise InputError(
                    f"This site already has data, in {home} or its database. --overwrite replaces it all."
                )
            # The reader keeps every name inside the folder, and checks each file against its checksum.
            archive.extractall(scratch, [name for name in archive.namelist() if name.startswith("files/")])
            notes, records = _set_aside(home, progress) if has_data else ([], Records())
            # The records are kept on disk, since the data that they come from are gone if this is cut short.
            if is_resumed:
                records = Records.model_validate(
                    upgrades.restore_records(json.loads(unfinished.read_bytes()))
                )
            with ExitStack() as undo:
                if not is_resumed:
                    undo.callback(unfinished.unlink, missing_ok=True)
                    Path(scratch, "records").write_text(records.model_dump_json(), encoding="utf-8")
                    Path(scratch, "records").replace(unfinished)
                _replace_database(archive, manifest, progress)
                undo.pop_all()
            _replace_files(Path(scratch) / "files", home)
    except InputError:
        raise
    except (KeyError, ValueError, ValidationError, DataError, IntegrityError) as error:
        raise InputError(f"{path} is damaged, or is no backup. Nothing was changed.") from error
    secret = settings.SECRET_KEY if settings.SECRET_KEY_IS_GIVEN else (home / SECRET_KEY_FILE).read_text()
    # A migration may make keyed hashes, which must be those that the restored site will make.
    with override_settings(SECRET_KEY=secret):
        call_command("migrate", verbosity=0, interactive=False)
    notes += carry_over(records, is_whole=not is_resumed)
    unfinished.unlink()
    return manifest, notes if key_check(secret) == manifest.key_check else [*notes, OTHER_KEY]


def _manifest(archive: ZipFile, path: Path) -> Manifest:
    if MANIFEST not in archive.namelist():
        raise InputError(f"{path} is no backup. If it is a study's archive, use `study import`.")
    stated = json.loads(archive.read(MANIFEST))
    known = MigrationLoader(connection).graph.nodes
    if stated["format_version"] != 1 or any(tuple(key) not in known for key in stated["migrations"]):
        raise InputError(
            f"{path} was written by a later Onlooker ({stated['written_by']}). Upgrade this one."
        )
    return Manifest.model_validate(stated)


def _set_aside(home: Path, progress: Progress) -> tuple[list[str], Records]:
    """Back up what is about to be replaced, and read its ledger. It may hold answers that the backup does not."""
    path = home / f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}.zip"
    try:
        write_backup(path, progress)
    except DatabaseError as error:
        return [f"What was here could not be read, so no copy of it was kept: {error}"], Records()
    kept = f"What was here is kept in {path}. Delete that when you are sure."
    try:
        call_command("migrate", verbosity=0, interactive=False)
        return [kept], read_records()
    except (DatabaseError, LookupError, ValueError) as error:
        return [kept, f"Its ledger could not be read: {error}"], Records()


def _has_data() -> bool:
    """Return whether the site has any user or stored file. All that a researcher stores has an owner."""
    has_users = User._meta.db_table in connection.introspection.table_names() and User.objects.exists()
    return has_users or any(
        path.is_file() for folder in FOLDERS for path in (settings.ONLOOKER_HOME / folder).rglob("*")
    )


def _replace_database(archive: ZipFile, manifest: Manifest, progress: Progress) -> None:
    ours = {*connection.introspection.django_table_names(), "django_migrations"}
    present = [
        name for name in connection.introspection.table_names() if name in ours or name.startswith("studies_")
    ]
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as cursor:
        for table in present:
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(table)}{cascade}")
        _migrate_to(set(manifest.migrations))
        if connection.vendor == "postgresql":
            # A migration may have made some immediate, and the tables come in any order.
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")
        models, done = models_after(manifest.migrations), 0
        for table, model in models.items():
            with archive.open(f"tables/{table}.jsonl") as lines:
                while batch := lines.readlines(BYTES_AT_ONCE):
                    rows = map(json.loads, batch)
                    while some := list(islice(rows, ROWS_AT_ONCE)):
                        _insert(cursor, model, manifest.columns[table], some)
                    done += len(batch)
                    progress(done, manifest.rows)
        if done != manifest.rows:
            raise ValueError("rows are missing")
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _migrate_to(applied: set[tuple[str, str]]) -> None:
    executor = MigrationExecutor(connection)
    # Only each app's last is named, since a target that is already applied would be migrated back to.
    nodes = executor.loader.graph.node_map
    earlier = {parent.key for key in applied for parent in nodes[key].parents if parent.key[0] == key[0]}
    executor.migrate(list(applied - earlier))


def _insert(cursor: Any, model: type[Model], columns: tuple[str, ...], rows: list[list[Any]]) -> None:
    """Insert the rows with plain SQL, since `bulk_create` would stamp each with the present time."""
    by_name = {field.attname: field for field in model._meta.fields}
    fields, quote = [by_name[column] for column in columns], connection.ops.quote_name
    values = [
        None if value is None else field.get_db_prep_save(field.to_python(value), connection)
        for row in rows
        for field, value in zip(fields, row, strict=True)
    ]
    names = ", ".join(quote(str(field.column)) for field in fields)
    slots = f"({', '.join(['%s'] * len(fields))})"
    cursor.execute(
        f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES {', '.join([slots] * len(rows))}", values
    )


def _replace_files(unpacked: Path, home: Path) -> None:
    for folder in FOLDERS:
        shutil.rmtree(home / folder, ignore_errors=True)
        if (unpacked / folder).is_dir():
            (unpacked / folder).replace(home / folder)
    if (key := unpacked / SECRET_KEY_FILE).is_file():
        key.chmod(0o600)
        key.replace(home / SECRET_KEY_FILE)
