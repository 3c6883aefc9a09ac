"""A user's file on its way to a reader, and the sizes past which a table is refused."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self

from models_engine.errors import InputError

# A predictions export of 2,000 people is a third of these.
MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 50_000_000
# A workbook is unpacked whole, and each of its cells costs far more memory than a CSV's.
MAX_WORKBOOK_BYTES = 200_000_000
MAX_WORKBOOK_CELLS = 5_000_000


def refuse_above(limit: int, size: int, unit: str, name: str) -> None:
    if size > limit:
        raise InputError(f"{name} is too large: the limit is {limit:,} {unit}.")


@dataclass(frozen=True)
class Upload:
    source: Path | bytes
    name: str
    """The name that the user gave it. Messages use it, and an ASIST log's says which trial it is of."""
    columns: dict[str, str] = field(default_factory=dict)
    """For a table, the file's column names by ours."""

    @classmethod
    def at(cls, path: Path | str, columns: dict[str, str] | None = None) -> Self:
        return cls(Path(path), Path(path).name, columns or {})

    def open(self) -> BinaryIO:
        return io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb")

    @property
    def size(self) -> int:
        return len(self.source) if isinstance(self.source, bytes) else self.source.stat().st_size

    def read(self, limit: int = MAX_BYTES) -> bytes:
        """Return the file's bytes up to one past the limit, which is enough for a reader to refuse it."""
        with self.open() as file:
            return file.read(limit + 1)
