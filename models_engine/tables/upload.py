"""A user's file, on its way to a reader."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self

from models_engine.tables.limits import MAX_BYTES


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
