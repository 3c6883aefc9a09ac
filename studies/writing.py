"""Writing many rows while participants go on answering.

On SQLite each of them waits for any writer. So long work is prepared outside any transaction, and stored in pieces.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import Model, QuerySet

ROWS = 1000
"""How many small rows one transaction writes. Larger or slower ones are weighed as several."""
CHARACTERS_PER_ROW = 250
MOST_PARAMETERS = 999
SHORTEST_GAP_S, LONGEST_GAP_S = 0.005, 0.15

Item = TypeVar("Item")


@contextmanager
def short_transaction() -> Iterator[None]:
    """Run the block as one transaction, and then leave the database to those who waited for it."""
    commits = not connection.in_atomic_block
    with transaction.atomic():
        began_s = time.monotonic()
        yield
    if not (commits and connection.vendor == "sqlite"):
        return
    held_s = time.monotonic() - began_s
    with connection.cursor() as cursor:
        # Otherwise the log would fill up, and some participant's commit would have to copy all of it.
        cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
    # SQLite keeps no queue. A waiter tries again after about as long as it has waited, and at most after 0.1 s.
    time.sleep(min(max(2 * held_s, SHORTEST_GAP_S), LONGEST_GAP_S))


def pieces(items: Iterable[Item], weight: Callable[[Item], int] = lambda item: 1) -> Iterator[list[Item]]:
    """Yield the items in lists that each fill one transaction. `weight` says as how many rows an item counts."""
    piece: list[Item] = []
    total = 0
    for item in items:
        piece.append(item)
        total += weight(item)
        if total >= ROWS:
            yield piece
            piece, total = [], 0
    if piece:
        yield piece


def weight_of(text: str) -> int:
    """Return the weight of a row that holds this text."""
    return 1 + len(text) // CHARACTERS_PER_ROW


def insert_rows(like: Model, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert copies of an unsaved row, each with its own values for the named fields.

    The values are as the database takes them, so JSON is text. `bulk_create` takes ten times as long, most of it
    in Python while the lock is held.
    """
    own: list[Any] = [like._meta.get_field(name) for name in names]
    shared: list[Any] = [
        field
        for field in like._meta.concrete_fields
        if not (field in own or field.primary_key or field.has_db_default())
    ]
    values = tuple(field.get_db_prep_save(field.pre_save(like, True), connection) for field in shared)
    columns = [connection.ops.quote_name(field.column) for field in (*own, *shared)]
    insert = f"INSERT INTO {connection.ops.quote_name(like._meta.db_table)} ({', '.join(columns)}) VALUES "
    marks, at_once = f"({', '.join(['%s'] * len(columns))})", MOST_PARAMETERS // len(columns)
    with connection.cursor() as cursor:
        for start in range(0, len(rows), at_once):
            some = rows[start : start + at_once]
            parameters = list(chain.from_iterable((*row, *values) for row in some))
            cursor.execute(insert + ", ".join([marks] * len(some)), parameters)


def update_rows(model: type[Model], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Set the named fields of the rows that still exist. Each row's values are followed by its `pk`."""
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    changes = ", ".join(f"{connection.ops.quote_name(field.column)} = %s" for field in fields)
    with connection.cursor() as cursor:
        table = connection.ops.quote_name(model._meta.db_table)
        cursor.executemany(f"UPDATE {table} SET {changes} WHERE id = %s", rows)


def delete_in_pieces(rows: QuerySet[Any], weight: int = 1) -> None:
    """Delete the rows in short transactions. They are found beforehand, since that may take long."""
    for ids in pieces(list(rows.order_by().values_list("pk", flat=True)), lambda pk: weight):
        with short_transaction():
            QuerySet(rows.model).filter(pk__in=ids).only("pk").delete()
