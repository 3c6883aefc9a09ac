"""A user's table, on its way to the reader."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from models_engine.tables.limits import MAX_BYTES


@dataclass(frozen=True)
class TableData:
    data: bytes
    name: str
    columns: dict[str, str] = field(default_factory=dict)
    """The file's column names, by ours."""

    @classmethod
    def at(cls, path: Path | str, columns: dict[str, str] | None = None) -> Self:
        with Path(path).open("rb") as file:
            # One byte past the limit is enough for the reader to refuse it.
            return cls(file.read(MAX_BYTES + 1), Path(path).name, columns or {})
