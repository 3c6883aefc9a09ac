"""Equations 1 to 3 of Nguyen & Gonzalez (2021) and the choice rule, compiled.

For instance i of an option, with outcome x_i and time stamps T_i, at time t:

    activation   A_i = ln sum_{t' in T_i} (t - t')^-d + noise * ln((1 - u_i) / u_i),   u_i ~ U(0, 1)
    retrieval    p_i = exp(A_i / temperature) / sum_j exp(A_j / temperature)
    blending     V   = sum_i p_i x_i

The caller must ensure that the store has room, that each option has an instance, and that t > t'.
"""

import math

import numpy as np

from models_engine.ibl.draws import subkey, uniform
from models_engine.ibl.jit import compiled
from models_engine.ibl.store import BLOCK, END, FEWEST_STAMPS, FIRST_BLOCK, YOUNGEST, Store

_COLDEST = 0.1
"""Below this temperature, the shortcut `_falls_short` costs more than it saves."""
_ROUNDING = 1e-9
"""A safe upper bound on the rounding error of a blend, relative to its outcomes."""


@compiled
def add(store: Store, option: int, outcome: float, time: int) -> None:
    used = store.used[0]
    instance = store.instances[_instance_of(store, option, outcome)]
    if instance.count == instance.room:
        for offset in range(instance.count):
            store.stamps[used.stamps + offset] = store.stamps[instance.start + offset]
        instance.start = used.stamps
        instance.room = max(FIRST_BLOCK, 2 * instance.room)
        used.stamps += instance.room
    store.stamps[instance.start + instance.count] = time
    instance.count += 1
    store.options[option].additions += 1


@compiled
def revise(store: Store, option: int, time: int, provisional: float, outcome: float) -> None:
    """Apply delayed feedback: move the time stamp from the option's provisional outcome to its final one."""
    instance = store.instances[_instance_of(store, option, provisional)]
    last = instance.start + instance.count - 1
    place = last
    while store.stamps[place] != time:
        place -= 1
    store.stamps[place] = store.stamps[last]
    instance.count -= 1
    add(store, option, outcome, time)


@compiled
def _instance_of(store: Store, option: int, outcome: float) -> int:
    """Return the index of the instance (option, outcome), creating it if it is new."""
    head = store.options[option]
    previous, index = END, head.first
    while index != END:
        if store.instances[index].outcome == outcome:
            return index
        previous, index = index, store.instances[index].next
    index = store.used[0].instances
    store.used[0].instances += 1
    created = store.instances[index]
    created.outcome, created.next = outcome, END
    created.start = created.count = created.room = 0
    created.folded = created.folded_at = 0
    if previous == END:
        head.first = index
    else:
        store.instances[previous].next = index
    head.highest_outcome = max(head.highest_outcome, outcome)
    return index


@compiled
def _strength(stamps: np.ndarray, lag_weights: np.ndarray, decay: float, time: int) -> float:
    """Return sum (t - t')^-d over the time stamps t'. A long run spends most of its time here."""
    a = b = c = d = 0.0
    if time > len(lag_weights):
        for stamp in stamps:
            a += float(time - stamp) ** -decay
        return a
    by_stamp = lag_weights[len(lag_weights) - time :]
    if len(stamps) == 1:
        return by_stamp[stamps[0]]
    # Four sums, so that no addition waits for the last. Unsigned indices need no test for a sign.
    for quarter in range(len(stamps) // 4):
        a += by_stamp[stamps[np.uint64(4 * quarter)]]
        b += by_stamp[stamps[np.uint64(4 * quarter + 1)]]
        c += by_stamp[stamps[np.uint64(4 * quarter + 2)]]
        d += by_stamp[stamps[np.uint64(4 * quarter + 3)]]
    for place in range(len(stamps) - len(stamps) % 4, len(stamps)):
        a += by_stamp[stamps[np.uint64(place)]]
    return (a + b) + (c + d)


@compiled
def _folded_strength(store: Store, index: int, time: int) -> float:
    """Return sum (t - t')^-d over an instance's folded stamps, after folding any that are old enough."""
    instance, fold = store.instances[index], store.folds[index]
    rates, weights, faded = store.exponentials
    if time - instance.folded_at >= BLOCK and (instance.folded or instance.count >= FEWEST_STAMPS):
        now = time - time % BLOCK
        gap = now - instance.folded_at
        for term in range(len(fold)):
            fading = faded[gap, term] if gap < len(faded) else math.exp(-rates[term] * gap)
            fold[term] = fold[term] * fading if instance.folded else 0.0
        while instance.folded < instance.count:
            lag = now - np.int64(store.stamps[instance.start + instance.folded])
            if lag < YOUNGEST:
                break
            if lag < len(faded):
                for term in range(len(fold)):
                    fold[term] += weights[term] * faded[lag, term]
            else:
                for term in range(len(fold)):
                    fold[term] += weights[term] * math.exp(-rates[term] * lag)
            instance.folded += 1
        instance.folded_at = now
    a = b = c = d = 0.0
    if instance.folded:
        since = faded[time - instance.folded_at]
        for term in range(0, len(fold), 4):
            a += fold[np.uint64(term)] * since[np.uint64(term)]
            b += fold[np.uint64(term + 1)] * since[np.uint64(term + 1)]
            c += fold[np.uint64(term + 2)] * since[np.uint64(term + 2)]
            d += fold[np.uint64(term + 3)] * since[np.uint64(term + 3)]
    return (a + b) + (c + d)


@compiled
def _recall(store: Store, option: int, time: int, key: int) -> int:
    """Fill `store.retrieved` with the strength and noise of each instance, and return the number of rows."""
    rows, index = 0, store.options[option].first
    while index != END:
        instance = store.instances[index]
        if instance.count > 0:
            row = store.retrieved[rows]
            u = uniform(key, rows)
            row.instance, row.outcome, row.odds = index, instance.outcome, (1 - u) / u
            row.strength = _folded_strength(store, index, time) if len(store.exponentials.rates) else 0.0
            stamps = store.stamps[instance.start + instance.folded : instance.start + instance.count]
            row.strength += _strength(stamps, store.lag_weights, store.decay, time)
            rows += 1
        index = instance.next
    return rows


@compiled
def _weigh(store: Store, rows: int) -> None:
    """Fill in each retrieved row's activation (equation 1) and its unnormalised weight (equation 2)."""
    largest = -math.inf
    for place in range(rows):
        row = store.retrieved[place]
        row.activation = math.log(row.strength) + store.noise * math.log(row.odds)
        largest = max(largest, row.activation)
    for place in range(rows):
        row = store.retrieved[place]
        # Taking the largest activation from each leaves the ratios alone, and cannot overflow.
        row.weight = (
            1.0 if row.activation == largest else math.exp((row.activation - largest) / store.temperature)
        )


@compiled
def retrieve(store: Store, option: int, time: int, key: int) -> int:
    rows = _recall(store, option, time, key)
    _weigh(store, rows)
    return rows


@compiled
def _power_at_least(base: float, exponent: float) -> float:
    """Return a cheap lower bound on base ** exponent, using only multiplications."""
    power = 1.0
    for _ in range(int(exponent)):
        power *= base
    return power * min(base, 1.0)


@compiled
def _falls_short(store: Store, rows: int, target: float) -> bool:
    """Return True if the blended value is surely below the target, without taking a logarithm.

    That is so if only the first outcome reaches the target, and the others pull the mean down by more than
    the first lifts it.
    """
    first, pull = store.retrieved[0], 0.0
    for place in range(1, rows):
        row = store.retrieved[place]
        share = _power_at_least(row.strength / first.strength, 1 / store.temperature)
        share *= _power_at_least(row.odds / first.odds, store.noise / store.temperature)
        shortfall = target - row.outcome - _ROUNDING * (abs(target) + abs(row.outcome))
        if shortfall <= 0:
            return False
        pull += share * shortfall
    return first.outcome - target + _ROUNDING * (abs(target) + abs(first.outcome)) < pull


@compiled
def blend(store: Store, option: int, time: int, key: int, target: float) -> float:
    """Return the option's blended value (equation 3). A value below `target` may come back as -inf."""
    head = store.options[option]
    if store.instances[head.first].next == END:
        return head.highest_outcome
    rows = _recall(store, option, time, key)
    if target > -math.inf and store.temperature > _COLDEST and _falls_short(store, rows, target):
        return -math.inf
    _weigh(store, rows)
    total = weighted = 0.0
    for place in range(rows):
        row = store.retrieved[place]
        total += row.weight
        weighted += row.weight * row.outcome
    # Rounding must not lift a mean above its largest term, as `choose` counts on that bound.
    return min(weighted / total, head.highest_outcome)


@compiled
def choose(store: Store, offered: np.ndarray, time: int, key: int) -> int:
    """Return the position in `offered` of the option with the highest blended value. Ties are random.

    The likeliest winner is blended first, and the others only as far as it takes to see that they lose. Each
    option has its own stream of noise, so this changes no choice.
    """
    leader = 0
    for position in range(1, len(offered)):
        one, other = store.options[offered[position]], store.options[offered[leader]]
        if (one.highest_outcome, one.additions) > (other.highest_outcome, other.additions):
            leader = position
    first, best = leader, blend(store, offered[leader], time, subkey(key, leader), -math.inf)
    for position in range(len(offered)):
        if position == first or store.options[offered[position]].highest_outcome < best:
            continue
        value = blend(store, offered[position], time, subkey(key, position), best)
        if value > best or (value == best and subkey(key, position) > subkey(key, leader)):
            leader, best = position, value
    return leader
