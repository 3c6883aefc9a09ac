"""Equations 1 to 3 of Nguyen & Gonzalez (2021) and the choice rule, compiled.

For instance i of an option, with outcome x_i and time stamps T_i, at time t:

    activation   A_i = ln sum_{t' in T_i} (t - t')^-d + noise * ln((1 - u_i) / u_i),   u_i ~ U(0, 1)
    retrieval    p_i = exp(A_i / temperature) / sum_j exp(A_j / temperature)
    blending     V   = sum_i p_i x_i

The caller sees to it that the store has room, that an option has an instance, and that t > t'.
"""

import math

import numpy as np

from models_engine.ibl.draws import subkey, uniform
from models_engine.ibl.jit import compiled
from models_engine.ibl.store import END, FIRST_BLOCK, Store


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


@compiled
def revise(store: Store, option: int, time: int, provisional: float, outcome: float) -> None:
    """Delayed feedback: a stamp passes, unchanged, from one of the option's outcomes to another."""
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
    """Its index, after creating it if need be."""
    head = store.options[option]
    previous, index = END, head.first
    while index != END:
        if store.instances[index].outcome == outcome:
            return index
        previous, index = index, store.instances[index].next
    index = store.used[0].instances
    store.used[0].instances += 1
    created = store.instances[index]
    created.outcome, created.start, created.count, created.room, created.next = outcome, 0, 0, 0, END
    if previous == END:
        head.first = index
    else:
        store.instances[previous].next = index
    head.highest_outcome = max(head.highest_outcome, outcome)
    return index


@compiled
def _strength(stamps: np.ndarray, lag_weights: np.ndarray, decay: float, time: int) -> float:
    """sum (t - t')^-d over a block of stamps: where a long run spends its time."""
    a = b = c = d = 0.0
    if time > len(lag_weights):
        for stamp in stamps:
            a += float(time - stamp) ** -decay
        return a
    by_stamp = lag_weights[len(lag_weights) - time :]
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
def retrieve(store: Store, option: int, time: int, key: int) -> int:
    """Equations 1 and 2, but for the division. Fills `store.retrieved`, and returns how many rows."""
    rows, largest = 0, -math.inf
    index = store.options[option].first
    while index != END:
        instance = store.instances[index]
        if instance.count > 0:
            row = store.retrieved[rows]
            u = uniform(key, rows)
            row.instance = index
            stamps = store.stamps[instance.start : instance.start + instance.count]
            row.base_level = math.log(_strength(stamps, store.lag_weights, store.decay, time))
            row.activation = row.base_level + store.noise * math.log((1 - u) / u)
            largest = max(largest, row.activation)
            rows += 1
        index = instance.next
    for place in range(rows):
        row = store.retrieved[place]
        # Taking the largest activation from each leaves the ratios alone, and cannot overflow.
        row.weight = math.exp((row.activation - largest) / store.temperature)
    return rows


@compiled
def blend(store: Store, option: int, time: int, key: int) -> float:
    """Equation 3."""
    head = store.options[option]
    if store.instances[head.first].next == END:
        return head.highest_outcome
    total = weighted = 0.0
    for place in range(retrieve(store, option, time, key)):
        row = store.retrieved[place]
        total += row.weight
        weighted += row.weight * store.instances[row.instance].outcome
    # Rounding must not lift a mean above its largest term, as `choose` counts on that bound.
    return min(weighted / total, head.highest_outcome)


@compiled
def choose(store: Store, offered: np.ndarray, time: int, key: int) -> int:
    """The position in `offered` of the highest blended value, with ties broken at random.

    An option whose best outcome is below the leader's blended value cannot win, so it is not blended.
    Each option has its own stream of noise, so this changes no choice.
    """
    leader = 0
    for position in range(1, len(offered)):
        if store.options[offered[position]].highest_outcome > store.options[offered[leader]].highest_outcome:
            leader = position
    first, best = leader, blend(store, offered[leader], time, subkey(key, leader))
    for position in range(len(offered)):
        if position == first or store.options[offered[position]].highest_outcome < best:
            continue
        value = blend(store, offered[position], time, subkey(key, position))
        if value > best or (value == best and subkey(key, position) > subkey(key, leader)):
            leader, best = position, value
    return leader
