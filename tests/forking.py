"""A command in a process of its own, forked from one that has the libraries loaded.

Loading them is most of a short command's time. Servers and workers are started in the ordinary way.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_forks = multiprocessing.get_context("forkserver")
# None of these reads the settings.
_forks.set_forkserver_preload(
    [
        *("celery.app.base", "django.db.models", "django.forms", "markdown_it", "rich.progress"),
        *("models_engine.gridworld", "models_engine.planning", "models_engine.scoring"),
        *("models_engine.usar", "models_engine.media.video"),
    ]
)


def _run(arguments, environment, streams):
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    sys.argv = ["onlooker", *arguments]

    from observer_site.cli import main

    main()


def run_command(arguments, environment, timeout_s):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _forks.Process(target=_run, args=(arguments, environment, streams))
        process.start()
        process.join(timeout_s)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, timeout_s)
        output = (path.read_text(encoding="utf-8") for path in streams)
        return subprocess.CompletedProcess(arguments, process.exitcode, *output)
