"""Instance-based learning: activation, retrieval and blending (Gonzalez, Lerch & Lebiere 2003)."""

from typing import TYPE_CHECKING

from models_engine.ibl.trace import Decision, InstanceTrace, OptionTrace

if TYPE_CHECKING:
    from models_engine.ibl.memory import Memory

__all__ = ["Decision", "InstanceTrace", "Memory", "OptionTrace"]


def __getattr__(name: str) -> type:
    # Memory loads numba, which a web process that only reads parameters should not pay for.
    if name == "Memory":
        from models_engine.ibl.memory import Memory

        return Memory
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
