"""Holding out whole teams."""

from collections.abc import Iterable

import numpy as np


def shuffled_teams(teams: Iterable[str], seed: int) -> list[str]:
    """Each team once, in an order that does not depend on the order of the data."""
    names = sorted(set(teams))
    return [names[index] for index in np.random.default_rng(seed).permutation(len(names))]


def held_out(teams: Iterable[str], test_share: float, seed: int) -> set[str]:
    """The test teams. Given two teams and a share above 0, each side gets at least one."""
    names = shuffled_teams(teams, seed)
    return set(names[: min(max(round(test_share * len(names)), test_share > 0), len(names) - 1)])
