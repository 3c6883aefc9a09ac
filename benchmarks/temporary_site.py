"""A site for a benchmark to measure, and the machine that it runs on."""

import os
import platform
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from tests.site import Site, new_site


def print_machine() -> None:
    database = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
    print(f"{platform.platform()}, {os.cpu_count()} cores, {database}", flush=True)


@contextmanager
def temporary_site() -> Iterator[Site]:
    """Yield an empty site whose commands each start Python afresh, as a user's do. The tests' commands fork."""
    with tempfile.TemporaryDirectory() as home, new_site(home) as site:
        site.attempt = lambda *arguments: subprocess.run(
            [*site.program, *map(str, arguments)],
            env=site.environment,
            cwd=home,
            capture_output=True,
            text=True,
            check=False,
        )
        yield site
