"""`onlooker bench` as one Python function."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import django
from django.apps import apps

from models_engine.questions import Observer


def bench(
    *models: str | type[Observer],
    only: str | Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    seed: int = 0,
    requests: int = 0,
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Score models against the people of the library's experiments, and return what `onlooker bench --json` prints.

    A model is a name, FILE.py:CLASS or a subclass of Observer. The other arguments are the command's flags.
    """
    if not apps.ready:
        django.setup()
    from studies.library.bench import run_bench
    from studies.library.page import write_page

    board = run_bench(
        models,
        only=[only] if isinstance(only, str) else only,
        parameters=parameters,
        seed=seed,
        accept=lambda offered: requests,
    )
    if out:
        write_page(board, Path(out))
    return board.to_json()
