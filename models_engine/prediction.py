"""Runs one model on one script. As a child process, it answers pickled requests until its input ends."""

import logging
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Iterable
from typing import Any, BinaryIO

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.model_files import ModelFile
from models_engine.questions import Prediction, Showing, walk

logger = logging.getLogger(__name__)


def predict(
    model: str | ModelFile, seed: int, parameters: dict[str, Any], script: Iterable[Showing]
) -> list[list[Prediction | None]]:
    return walk(catalog.observer_class(model)(seed=seed, **parameters), script)


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _read(requests: BinaryIO, waiting: "queue.Queue[bytes]") -> None:
    """Queue the parent's requests, and exit when the parent does. As a thread, it exits even if a model
    hangs.
    """
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os._exit(0)


def _serve() -> None:
    # What a model prints or reads must not mix with the requests and replies. Ctrl-C is for the parent.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    waiting: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_read, args=(requests, waiting), daemon=True).start()
    while request := waiting.get():
        try:
            pickle.dump((predict(*pickle.loads(request)), ""), replies)
        except Exception as error:  # A lab's own model can raise anything.
            if not isinstance(error, InputError):
                logger.exception("The model failed")
            pickle.dump((None, cause_of(error)), replies)
        sys.stdout.flush()
        replies.flush()


if __name__ == "__main__":
    _serve()
