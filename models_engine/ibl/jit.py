"""The decorator that compiles numerical kernels with numba, cached on disk and free of the GIL."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.dispatcher import Dispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    # A call would otherwise copy the description of each array in a Store, and count references to it.
    "forceinline": True,
    "_nrt": False,
}


def compiled(function: Function) -> Function:
    """Compile a function with numba. It may not allocate, and its caller must check its arguments."""
    # Numba drops a cached function only when its own file changes, and would go on running old
    # copies of its callees. The cache is keyed by name, so the name includes a hash of the callees' source.
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    callees = [callee.py_func.__qualname__ for callee in named if isinstance(callee, Dispatcher)]
    source = Path(inspect.getfile(function)).read_bytes() + " ".join(callees).encode()
    function.__qualname__ += f"_{zlib.crc32(source):08x}"
    return numba.njit(**_OPTIONS)(function)
