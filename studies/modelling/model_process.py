"""Models run in a process of their own, so that one which hangs, or kills its process, takes nothing else along."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from models_engine.errors import InputError

CHECK_EVERY_S = 1

_turn = threading.Lock()
_child: subprocess.Popen[bytes] | None = None


def predict_apart(request: tuple[Any, ...], timeout_s: float, keep_going: Callable[[], None]) -> Any:
    """Call `models_engine.prediction.predict(*request)` in the child process. `keep_going` raises to stop it."""
    global _child
    with _turn:
        if _child is None or _child.poll() is not None:
            _child = subprocess.Popen(
                [sys.executable, "-m", "models_engine.prediction"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
        try:
            predictions, failure = _reply(_child, pickle.dumps(request), timeout_s, keep_going)
        except BaseException:
            stop_child()
            raise
    if failure:
        raise InputError(failure)
    return predictions


def stop_child() -> None:
    if _child is not None:
        _child.kill()
        _child.wait()


def _reply(
    child: subprocess.Popen[bytes], request: bytes, timeout_s: float, keep_going: Callable[[], None]
) -> Any:
    reply: Future[Any] = Future()

    def exchange() -> None:
        assert child.stdin
        assert child.stdout
        try:
            child.stdin.write(pickle.dumps(request))
            child.stdin.flush()
            reply.set_result(pickle.load(child.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            status = child.wait()
            cause = (
                f"was killed by signal {-status}, as when memory runs out"
                if status < 0
                else f"ended with status {status}"
            )
            reply.set_exception(InputError(f"Its process {cause}."))

    threading.Thread(target=exchange, daemon=True).start()
    for _ in range(max(1, round(timeout_s / CHECK_EVERY_S))):
        with suppress(TimeoutError):
            return reply.result(CHECK_EVERY_S)
        keep_going()
    raise InputError(
        f"It took more than {timeout_s:g} s over one script. ONLOOKER_MODEL_TIMEOUT_S sets that limit."
    )
