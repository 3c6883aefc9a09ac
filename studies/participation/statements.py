"""The three statements that store a step. They are plain SQL, since composing them was half of a request's work."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from django.db import connection, connections
from django.db.models import Field, Model

from studies.models import Response, Version, Visit

_VISIT_FIELDS = Visit._meta.fields
_VISIT_COLUMNS = [field.attname for field in _VISIT_FIELDS]
_VERSION_COLUMNS = ["id", "number", "content_id"]


def select_visit(token: str, *, lock: bool) -> Visit | None:
    """With enough of its version to reach the design."""
    sql, converters = _selection(lock)
    database = connections["default"]
    with database.cursor() as cursor:
        cursor.execute(sql, [token])
        found = cursor.fetchone()
    if found is None:
        return None
    row = list(found)
    for index, convert, column in converters:
        row[index] = convert(row[index], column, database)
    visit = Visit.from_db("default", _VISIT_COLUMNS, row[: len(_VISIT_COLUMNS)])
    visit.version = Version.from_db("default", _VERSION_COLUMNS, row[len(_VISIT_COLUMNS) :])
    return visit


def insert_responses(rows: Sequence[Mapping[str, Any]]) -> None:
    """Every row names the same columns, which are all but the id."""
    if rows:
        slots = f"({', '.join(['%s'] * len(rows[0]))})"
        columns = ", ".join(f'"{name}"' for name in rows[0])
        _execute(
            f"INSERT INTO studies_response ({columns}) VALUES {', '.join([slots] * len(rows))}",
            Response,
            rows,
        )


def update_visit(pk: int, changes: Mapping[str, Any]) -> None:
    assignments = ", ".join(f'"{name}" = %s' for name in changes)
    _execute(f"UPDATE studies_visit SET {assignments} WHERE id = %s", Visit, [changes, {"id": pk}])


def _execute(sql: str, model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    database, fields = connections["default"], _fields(model)
    values = [fields[name].get_db_prep_save(value, database) for row in rows for name, value in row.items()]
    with database.cursor() as cursor:
        cursor.execute(sql, values)


@cache
def _fields(model: type[Model]) -> dict[str, Field]:
    return {field.attname: field for field in model._meta.fields}


@cache
def _selection(lock: bool) -> tuple[str, list[tuple[int, Callable[..., Any], Any]]]:
    """The SQL, and what the ORM would do to each column that it returns."""
    names = [f'visit."{name}"' for name in _VISIT_COLUMNS] + [
        f'version."{name}"' for name in _VERSION_COLUMNS
    ]
    sql = (
        f"SELECT {', '.join(names)} FROM studies_visit visit "
        "JOIN studies_version version ON version.id = visit.version_id WHERE visit.token = %s"
    )
    # SQLite has no row locks. There, a transaction holds the one write lock from its start.
    if lock and connection.features.has_select_for_update:
        sql += " FOR NO KEY UPDATE OF visit"
    columns: list[Any] = [field.get_col(Visit._meta.db_table) for field in _VISIT_FIELDS]
    converters = [
        (index, convert, column)
        for index, column in enumerate(columns)
        for convert in (*connection.ops.get_db_converters(column), *column.get_db_converters(connection))
    ]
    return sql, converters
