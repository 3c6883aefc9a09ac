"""The models' definitions, worked out the slow way and with none of their code."""

# Each function in the loop over agents is used up within its own turn.
# ruff: noqa: B023

import math
from fractions import Fraction
from functools import cache
from itertools import pairwise, product

STEPS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


def moves(maze, state, doors=True):
    """Each legal action but finish, with the state after it."""
    cell, taken, opened, hand = state
    keys = {key.at: key.colour for key in maze.keys if key.at not in taken}
    locked = {door.at: door.colour for door in maze.doors if doors and door.at not in opened}
    found = {"wait": state}
    if cell in keys:
        found["take"] = cell, taken | {cell}, opened, tuple(sorted([*hand, cell]))
    for name, (down, across) in STEPS.items():
        near = row, column = cell[0] + down, cell[1] + across
        if near in locked:
            left = hand_after_unlocking(maze, hand, locked[near])
            if left is not None:
                found[f"unlock-{name}"] = cell, taken, opened | {near}, left
        elif (
            row in range(len(maze.floor))
            and column in range(len(maze.floor[0]))
            and maze.floor[row][column] == "."
        ):
            found[name] = near, taken, opened, hand
            if maze.reach and near in keys:
                found[f"take-{name}"] = cell, taken | {near}, opened, tuple(sorted([*hand, near]))
    return found


def hand_after_unlocking(maze, hand, colour):
    """Return the cells that the keys still in hand came from, or None if the door stays locked."""
    same = [key.at for key in maze.keys if key.at in hand and key.colour == colour]
    others = [key.at for key in maze.keys if key.at in hand and key.colour != colour]
    can_open, spent = {
        "once": (same, same[:1]),
        "reuse": (same, []),
        "two": (same[1:], same[:2]),
        "other": (others, others[:1]),
    }[maze.key_rule]
    return tuple(at for at in hand if at not in spent) if can_open else None


def start_of(maze):
    return maze.start, frozenset(), frozenset(), ()


def reachable(maze, state, doors=True):
    steps, queue = {state: 0}, [state]
    for here in queue:
        for after in moves(maze, here, doors).values():
            if after not in steps:
                steps[after] = steps[here] + 1
                queue.append(after)
    return steps


def softmax(scores):
    top = max(scores.values())
    weights = {action: math.exp(score - top) for action, score in scores.items()}
    return {action: weight / sum(weights.values()) for action, weight in weights.items()}


def goal_policy(maze, state, goal, beta, short_sight, slip):
    def fewest(state, doors):
        return min((n for at, n in reachable(maze, state, doors).items() if at[0] == goal), default=math.inf)

    def planned(doors):
        steps = {action: 1 + fewest(after, doors) for action, after in moves(maze, state).items()}
        if state[0] in maze.places.values():
            steps["finish"] = 0 if state[0] == goal else math.inf
        return softmax({action: -beta * count for action, count in steps.items()})

    far, near = planned(fewest(state, True) < math.inf), planned(False)
    return {
        action: (1 - slip) * ((1 - short_sight) * far[action] + short_sight * near[action]) + slip / len(far)
        for action in far
    }


def goals_and_next_action(maze, beta, short_sight, switch, slip):
    """By a sum over every sequence of goals."""
    states = [start_of(maze)]
    for action in maze.actions:
        states.append(moves(maze, states[-1])[action])
    policies = [
        {name: goal_policy(maze, state, at, beta, short_sight, slip) for name, at in maze.places.items()}
        for state in states
    ]
    goals, following = dict.fromkeys(maze.places, 0), {}
    for sequence in product(maze.places, repeat=len(states) + 1):
        weight = math.prod(
            (1 - switch) * (old == new) + switch / len(goals) for old, new in pairwise(sequence)
        )
        weight *= math.prod(
            policy[goal][action]
            for policy, goal, action in zip(policies, sequence[1:], maze.actions, strict=False)
        )
        goals[sequence[-2]] += weight
        for action, chance in policies[-1][sequence[-1]].items():
            following[action] = following.get(action, 0) + weight * chance
    total = sum(goals.values())
    return [{name: weight / total for name, weight in each.items()} for each in (goals, following)]


@cache
def sees(floor, cell, place):
    """Along two rays, a hair to either side of the line between the centres."""

    def is_clear(aside):
        down, across = place[0] - cell[0], place[1] - cell[1]
        points = (
            (cell[0] + share * down + aside * across, cell[1] + share * across - aside * down)
            for share in (Fraction(step, 240) for step in range(241))
        )
        return all(floor[round(row)][round(column)] == "." for row, column in points)

    return is_clear(Fraction(1, 10**6)) or is_clear(Fraction(-1, 10**6))


def minds(maze, desire_beta, move_cost, discount, optimism, horizon):
    """By a search of every plan, for one agent at a time. Mean desires and beliefs from 0 to 1, and the next action."""
    things, grids = maze.things, []
    for place in maze.hidden:
        size = len(place.could_hold)
        counts = [each for each in product(range(7), repeat=size) if sum(each) == 6]
        grids.append(
            [
                {what: (n + 0.5) / (6 + size / 2) for what, n in zip(place.could_hold, each, strict=True)}
                for each in counts
            ]
        )
    options = cache(lambda state: moves(maze, state))
    desires, beliefs, following, total = {}, {}, {}, 0
    for levels, believed in product(product(range(7), repeat=len(things)), product(*grids)):
        liking = dict(zip(things, levels, strict=True))

        def values(state, known, left):
            found = {
                action: discount * arriving(after, known, left - 1) - move_cost * (action != "wait")
                for action, after in options(state).items()
            }
            here = [name for name, at in maze.goals.items() if at == state[0]]
            here += [seen for place, seen in zip(maze.hidden, known, strict=True) if place.at == state[0]]
            if here and here[0] != "nothing":
                found["finish"] = 20 * liking[here[0]] - 20 - move_cost
            return found

        @cache
        def arriving(state, known, left):
            for number, place in enumerate(maze.hidden):
                if known[number] is None and sees(maze.floor, state[0], place.at):
                    return sum(
                        chance * arriving(state, (*known[:number], what, *known[number + 1 :]), left)
                        for what, chance in believed[number].items()
                    )
            return max(values(state, known, left).values()) if left else 0

        def hope(belief):
            return math.exp(
                optimism * sum(chance * liking.get(what, 0) / 6 for what, chance in belief.items())
            )

        weight = math.prod(
            hope(own) / sum(map(hope, grid)) for own, grid in zip(believed, grids, strict=True)
        )
        state, known = start_of(maze), (None,) * len(grids)
        for action in (*maze.actions, None):
            known = tuple(
                place.holds if sees(maze.floor, state[0], place.at) else seen
                for place, seen in zip(maze.hidden, known, strict=True)
            )
            policy = softmax(
                {name: desire_beta * value for name, value in values(state, known, horizon).items()}
            )
            if action:
                weight, state = weight * policy[action], options(state).get(action, state)
        total += weight
        thought = {
            what: math.prod(own.get(what, 0) for own in believed)
            if what == "nothing"
            else 1 - math.prod(1 - own.get(what, 0) for own in believed)
            for place in maze.hidden
            for what in place.could_hold
        }
        for sums, own in (
            (desires, {name: level / 6 for name, level in liking.items()}),
            (beliefs, thought),
            (following, policy),
        ):
            for name, value in own.items():
                sums[name] = sums.get(name, 0) + weight * value
    return [{name: value / total for name, value in sums.items()} for sums in (desires, beliefs, following)]
