from .memory import Memory
from .trace import Decision, InstanceTrace, OptionTrace

__all__ = ["Decision", "InstanceTrace", "Memory", "OptionTrace"]
