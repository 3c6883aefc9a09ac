"""An IBL memory for any task: options of any hashable kind, outcomes, and whole-number times."""

import math
from collections.abc import Hashable, Iterable, Sequence
from numbers import Real

import numpy as np

from models_engine.errors import InputError
from models_engine.ibl import kernels
from models_engine.ibl.draws import subkey
from models_engine.ibl.jit import compiled
from models_engine.ibl.kernels import choose
from models_engine.ibl.settings import MAX_OUTCOME, MAX_TIME, Settings
from models_engine.ibl.store import Store, copy_into, new_store
from models_engine.ibl.trace import Decision, InstanceTrace, OptionTrace

_FIRST_ROOM = 128
_TABULATED_LAGS = 2**16


class Memory:
    """A memory of instances (option, outcome), each with the times at which it was met.

    The temperature is noise x sqrt(2) unless given. A default utility is a permanent instance of every option
    at time 0. Each call of `blend`, `choose` or `trace` draws fresh noise, and the same seed and calls give
    the same results.
    """

    def __init__(
        self,
        decay: float = 0.5,
        noise: float = 0.25,
        temperature: float | None = None,
        default_utility: float | None = None,
        seed: int = 0,
    ) -> None:
        self._settings = Settings.read(
            {
                "decay": decay,
                "noise": noise,
                "temperature": temperature,
                "default_utility": default_utility,
                "seed": seed,
            }
        )
        self._indices: dict[Hashable, int] = {}
        self._latest: dict[Hashable, int] = {}
        self._outcomes: dict[tuple[Hashable, int], float] = {}
        self._additions = self._evaluations = 0
        self._store = self._empty_store(_FIRST_ROOM)

    def add(self, option: Hashable, outcome: float, time: int) -> None:
        """Record that the option gave the outcome at the time."""
        outcome, time = _checked_outcome(outcome), _checked_time(time)
        index = self._index(option)
        kernels.add(self._store_with_room(), index, outcome, time)
        self._outcomes[option, time] = outcome
        self._latest[option] = max(time, self._latest.get(option, 0))

    def update(self, option: Hashable, outcome: float, time: int) -> None:
        """Delayed feedback: replace the outcome last added for this option at this time."""
        outcome, time = _checked_outcome(outcome), _checked_time(time)
        if (option, time) not in self._outcomes:
            raise InputError(f"Nothing was added for {option!r} at time {time}, so it cannot be updated.")
        provisional = self._outcomes[option, time]
        kernels.revise(self._store_with_room(), self._indices[option], time, provisional, outcome)
        self._outcomes[option, time] = outcome

    def blend(self, option: Hashable, time: int) -> float:
        """Return the mean of the option's outcomes, weighted by their retrieval probabilities at the time."""
        time = _checked_time(time)
        index = int(self._offer([option], time)[0])
        return kernels.blend(self._store, index, time, subkey(self._next_key(), 0), -np.inf)

    def choose(self, options: Iterable[Hashable], time: int) -> Hashable:
        """Return the option with the highest blended value. Ties are broken at random."""
        names, time = list(options), _checked_time(time)
        offered = self._offer(names, time)
        return names[choose(self._store, offered, time, self._next_key())]

    def tally(self, options: Iterable[Hashable], time: int, choices: int) -> list[int]:
        """Return how often each option would be chosen in this many calls of `choose`, which takes far longer."""
        if choices < 1:
            raise InputError(f"A tally needs at least one choice, not {choices}.")
        time = _checked_time(time)
        offered = self._offer(list(options), time)
        counts = np.zeros(len(offered), np.int64)
        _tally(self._store, offered, time, self._settings.seed, self._evaluations, choices, counts)
        self._evaluations += choices
        return counts.tolist()

    def trace(self, options: Iterable[Hashable], time: int) -> Decision:
        """Make the choice that `choose` would make, and return it with every activation and blended value."""
        names, time = list(options), _checked_time(time)
        offered = self._offer(names, time)
        return trace_decision(self._store, names, offered, time, self._next_key())

    def _offer(self, options: Sequence[Hashable], time: int) -> np.ndarray:
        if not options or len(set(options)) < len(options):
            raise InputError("A choice needs at least one option, and no option twice.")
        for option in options:
            if option not in self._indices and self._settings.default_utility is None:
                raise InputError(f"Nothing is known of {option!r}: add an outcome, or set a default utility.")
            latest = self._latest.get(option, 0)
            if time <= latest:
                raise InputError(f"The time must be after {latest}, the latest of {option!r}, not {time}.")
        return np.array([self._index(option) for option in options], np.int64)

    def _index(self, option: Hashable) -> int:
        if option not in self._indices:
            self._indices[option] = len(self._indices)
            if self._settings.default_utility is not None:
                kernels.add(self._store_with_room(), self._indices[option], self._settings.default_utility, 0)
        return self._indices[option]

    def _next_key(self) -> int:
        self._evaluations += 1
        return subkey(self._settings.seed, self._evaluations - 1)

    def _store_with_room(self) -> Store:
        """Return the store, enlarged if need be to take one more option, instance and time stamp."""
        self._additions += 1
        if self._additions > len(self._store.instances):
            larger = self._empty_store(2 * self._additions)
            copy_into(larger, self._store)
            self._store = larger
        return self._store

    def _empty_store(self, room: int) -> Store:
        return new_store(self._settings, options=room, instances=room, additions=room, lags=_TABULATED_LAGS)


@compiled
def _tally(
    store: Store, offered: np.ndarray, time: int, seed: int, first: int, choices: int, counts: np.ndarray
) -> None:
    for evaluation in range(first, first + choices):
        counts[choose(store, offered, time, subkey(seed, evaluation))] += 1


def _checked_outcome(outcome: float) -> float:
    if not isinstance(outcome, Real | np.bool_) or not abs(outcome) <= MAX_OUTCOME:
        raise InputError(f"An outcome must be a number within {MAX_OUTCOME:g} of 0, not {outcome!r}.")
    return float(outcome)


def _checked_time(time: int) -> int:
    if not isinstance(time, Real) or not 0 <= time <= MAX_TIME or time != int(time):
        raise InputError(f"A time must be a whole number from 0 to {MAX_TIME:,}, not {time!r}.")
    return int(time)


def trace_decision(
    store: Store, names: Sequence[Hashable], offered: np.ndarray, time: int, key: int
) -> Decision:
    """Return the decision that `kernels.choose` makes with this key, traced with the same noise."""
    options = {
        name: _trace_option(store, int(offered[position]), time, subkey(key, position))
        for position, name in enumerate(names)
    }
    return Decision(time, options, choice=names[choose(store, offered, time, key)])


def _trace_option(store: Store, option: int, time: int, key: int) -> OptionTrace:
    rows = store.retrieved[: kernels.retrieve(store, option, time, key)]
    probabilities = rows["weight"] / rows["weight"].sum()
    instances = [
        InstanceTrace(
            outcome=float(instance["outcome"]),
            times=tuple(sorted(store.stamps[instance["start"] :][: instance["count"]].tolist())),
            base_level=math.log(row["strength"]),
            activation=float(row["activation"]),
            retrieval_probability=float(probability),
        )
        for row, instance, probability in zip(
            rows, store.instances[rows["instance"]], probabilities, strict=True
        )
    ]
    instances.sort(key=lambda instance: instance.outcome)
    return OptionTrace(tuple(instances), kernels.blend(store, option, time, key, -math.inf))
