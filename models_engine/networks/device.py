"""Where the networks run, and how they are seeded."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def best_device() -> torch.device:
    """A GPU (CUDA, ROCm or Apple's) where there is one."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Dropout and initial weights draw on torch's global generator. The caller gets its state back."""
    device = best_device()
    with torch.random.fork_rng(devices=[] if device.type == "cpu" else None):
        torch.manual_seed(seed)
        yield
