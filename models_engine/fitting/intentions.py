"""Which place the IBL observer expects the agent to seek, for all situations at once.

As the temperature is noise x sqrt(2), equations 1 and 2 give an instance the retrieval weight

    (sum over its stamps of lag^-decay)^(1 / temperature) * ((1 - u) / u)^(1 / sqrt(2)),   u ~ U(0, 1)

The second factor holds no parameter, so the same draws serve for all: common random numbers.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from models_engine.fitting.cells import Cells
from models_engine.gridworld.swap_episode import SwapEpisode
from models_engine.gridworld.world import COLOURS
from models_engine.observers.ibl import BLENDS, UNDECIDED, IBLObserver

DRAWS_IN_ALL, MIN_DRAWS, MAX_DRAWS = 100_000, 50, 1500
RETURN_DRAWS = 100
_MEMORIES_PER_CHUNK = 32
_INSTANCES = 3
"""The default utility, outcome 0 and outcome 1."""

Outcomes = tuple[bool, ...]
"""What one option gave, tick by tick."""


class Memories:
    """Memories of equally many options, each of which has given 0 or 1 at every tick."""

    def __init__(self, memories: Sequence[Sequence[Outcomes]], draws: int, rng: np.random.Generator) -> None:
        self._shape = (len(memories), len(memories[0]), _INSTANCES)
        rows: list[int] = []
        lags: list[int] = []
        for option, outcomes in enumerate(outcomes for memory in memories for outcomes in memory):
            rows += [_INSTANCES * option, *(_INSTANCES * option + 1 + outcome for outcome in outcomes)]
            lags += range(len(outcomes), -1, -1)
        self._stamps = csr_array((np.ones(len(rows)), (rows, lags)), (np.prod(self._shape), max(lags) + 1))
        self._chunks = range(0, len(memories), _MEMORIES_PER_CHUNK)
        logistic = rng.logistic(size=(len(self._chunks), *self._shape[1:], draws))
        self._noise = np.exp(logistic / np.sqrt(2))

    def blends(self, decay: float, noise: float, default: float) -> np.ndarray:
        """[option, memory, draw]"""
        lags = np.arange(1.0, self._stamps.shape[1] + 1)
        strengths = (self._stamps @ lags**-decay).reshape(self._shape).transpose(1, 0, 2)
        if default == 1:
            # An instance is an option with one outcome, so the default is then one more stamp of outcome 1.
            strengths[..., 2] += strengths[..., 0]
            strengths[..., 0] = 0
        weights = strengths ** (1 / (noise * np.sqrt(2)))
        valued = weights * (default, 0, 1)
        spans = [slice(start, start + _MEMORIES_PER_CHUNK) for start in self._chunks]
        pairs = zip(spans, self._noise, strict=True)
        return np.hstack([(valued[:, span] @ draws) / (weights[:, span] @ draws) for span, draws in pairs])


class Intentions:
    """The observer's `blending` rule, averaged over its seeds."""

    def __init__(self, cells: Cells, rng: np.random.Generator) -> None:
        histories: dict[tuple[str | None, ...], int] = {}
        returns: dict[Outcomes, int] = {(): 0}
        history, moved_to, returned = [], [], []
        colours = range(len(COLOURS))
        for observer, evidence in cells.situations(IBLObserver()):
            history.append(histories.setdefault(observer._consumed, len(histories)))
            places, seen = list(colours), [0] * len(COLOURS)
            if isinstance(evidence, SwapEpisode):
                places = [evidence.place_now(colour) for colour in colours]
                for colour in (colour for colour in colours if places[colour] != colour):
                    returns_seen = tuple(
                        each.place_reached == colour
                        for each in observer._swaps
                        if each.swap == evidence.swap and each.place_now(colour) != colour
                    )
                    seen[colour] = returns.setdefault(returns_seen, len(returns))
            moved_to.append(places)
            returned.append(seen)
        self._history, self._moved_to, self._returned = map(np.array, (history, moved_to, returned))
        draws = min(max(DRAWS_IN_ALL // len(histories), MIN_DRAWS), MAX_DRAWS)
        by_colour = [[tuple(end == colour for end in ends) for colour in COLOURS] for ends in histories]
        self._preferences = Memories(by_colour, draws, rng)
        self._returns = Memories([[history] for history in returns], RETURN_DRAWS * BLENDS, rng)

    def at(self, decay: float, noise: float, default_utility: float) -> np.ndarray:
        """[situation, place]"""
        values = self._preferences.blends(decay, noise, default_utility)
        best = values >= values.max(0) - 1e-12
        preferred = (best / best.sum(0)).mean(-1).T[self._history]
        means = self._returns.blends(decay, noise, UNDECIDED).reshape(-1, RETURN_DRAWS, BLENDS).mean(-1)
        goes_back = (means >= UNDECIDED - 1e-12).mean(-1)[self._returned]
        follows = np.einsum("sc,scp->sp", preferred * (1 - goes_back), np.eye(len(COLOURS))[self._moved_to])
        return preferred * goes_back + follows
