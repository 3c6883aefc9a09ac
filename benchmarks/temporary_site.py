"""A site for a benchmark to measure, and the machine that it runs on."""

import os
import platform
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.site import Site, new_site


def print_machine() -> None:
    database = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
    print(f"{platform.platform()}, {os.cpu_count()} cores, {database}", flush=True)


def add_release(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--release", type=Path, metavar="DIR", help="another checkout, to measure beside this one"
    )


def checkouts(release: Path | None) -> dict[str, Path | None]:
    """Return what `temporary_site` takes for each contender, by name."""
    return {"This checkout": None} | ({"The release": release.resolve()} if release else {})


def memory_mb(site: Site) -> tuple[float, int]:
    """Return the running site's memory and its number of processes. A page that several share counts once."""
    server, sizes = psutil.Process(site.server.pid), []
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.Error):
            sizes.append(process.memory_full_info().pss)
    return sum(sizes) / 2**20, len(sizes)


def usage_of(site: Site, *arguments: str) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes that a command takes."""
    with subprocess.Popen(
        arguments, env=site.environment, cwd=site.home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@contextmanager
def temporary_site(release: Path | None = None) -> Iterator[Site]:
    """Yield an empty site whose commands each start Python afresh, as a user's do. The tests' commands fork.

    It runs the code of the checkout `release`, if one is given, with this one's libraries. Any that only it
    needs can be installed into its folder, with `pip install --target`.
    """
    with tempfile.TemporaryDirectory() as home, new_site(home) as site:
        if release:
            site.program = (sys.executable, str(release / "manage.py"))
            site.environment["PYTHONPATH"] = str(release)
        site.attempt = lambda *arguments: subprocess.run(
            [*site.program, *map(str, arguments)],
            env=site.environment,
            cwd=home,
            capture_output=True,
            text=True,
            check=False,
        )
        yield site
