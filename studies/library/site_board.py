"""The built-in models' leaderboard for the admin, which a job makes and the data folder keeps."""

import json
import uuid
from contextlib import nullcontext
from itertools import count

from models_engine.code_version import code_version
from models_engine.progress import within
from studies.jobs import Progress
from studies.library import ENTRIES
from studies.library.bench import run_bench
from studies.library.leaderboard import Leaderboard
from studies.library.page import as_svg
from studies.library.sources import cache_folder

NAME = "leaderboard.json"


def make_board(progress: Progress, owner_id: int) -> None:
    """Score the built-in models. `owner_id` only keeps one researcher's job apart from another's."""
    pieces = count()
    board = run_bench(watch=lambda title: nullcontext(within(progress, next(pieces), 2 * len(ENTRIES))))
    kept = {"code_version": board.code_version, "board": board.model_dump(mode="json")}
    scratch = cache_folder() / f"{uuid.uuid4().hex}.part"
    scratch.write_text(json.dumps(kept | {"svg": as_svg(board).decode()}), encoding="utf-8")
    scratch.replace(cache_folder() / NAME)


def kept_board() -> tuple[Leaderboard, bytes] | None:
    """Return the leaderboard and its figure, or None unless today's code has made them."""
    path = cache_folder() / NAME
    kept = json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}
    if kept.get("code_version") != code_version():
        return None
    return Leaderboard.read(kept["board"]), kept["svg"].encode()
