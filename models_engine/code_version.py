"""Which code made a prediction or a report."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path


def source_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:8]


@cache
def code_version() -> str:
    """The release and a hash of the engine's source, since a checkout changes between releases."""
    return f"{version('onlooker')}+{source_digest(Path(__file__).parent)}"
