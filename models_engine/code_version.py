"""The version of the code, which is recorded with every prediction and report."""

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
    """Return the package's version plus a hash of the engine's source, which tells checkouts apart."""
    return f"{version('onlooker')}+{source_digest(Path(__file__).parent)}"
