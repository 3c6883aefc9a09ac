"""From `make run` in a new checkout to the first study's page.

    python -m benchmarks.first_start

It checks out HEAD, with an empty data folder and no cache of pip's. The packages come from wherever pip
is set to look.
"""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from tests.faults.cluster import free_port, is_healthy
from tests.site import wait_for


def seconds_to_the_first_study() -> float:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["tar", "-x", "-C", folder], input=subprocess.check_output(["git", "archive", "HEAD"]), check=True
        )
        environment = os.environ | {
            "ONLOOKER_HOME": str(Path(folder, "home")),
            "PIP_NO_CACHE_DIR": "1",
            "PIP_QUIET": "1",
        }
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        port, began = free_port(), time.perf_counter()
        with subprocess.Popen(
            ["make", "run", f"PORT={port}"], cwd=folder, env=environment, start_new_session=True
        ) as make:
            try:
                wait_for(
                    lambda: make.poll() is not None or is_healthy(port, "s/gridworld-demo/"), within_s=1800
                )
                assert make.poll() is None, "make run ended"
                return time.perf_counter() - began
            finally:
                os.killpg(make.pid, signal.SIGINT)


if __name__ == "__main__":
    print(f"{seconds_to_the_first_study():.0f} s")
