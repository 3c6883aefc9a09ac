"""Plays one gridworld task with SpeedyIBL or PyIBL, for ibl_speed.py.

It runs in the peers' own environment, so it imports nothing of Onlooker. The task comes as JSON on
standard input, and the counts and CPU time go to standard output.
"""

import json
import random
import sys
import time
from collections.abc import Callable
from typing import Any

Learner = tuple[Callable[[list[int]], int], Callable[[int, float], Any], Callable[[list[Any], float], None]]
"""choose(options), respond(option, outcome) -> receipt, revise(receipts, outcome)"""


def speedyibl_learner(**parameters: float) -> Learner:
    import speedyibl

    agent = speedyibl.Agent(**parameters)

    def respond(option: int, outcome: float) -> Any:
        agent.respond(outcome)
        return (*divmod(option, 4), outcome, agent.t)

    def choose(options: list[int]) -> int:
        cell, action = agent.choose([divmod(option, 4) for option in options])
        return 4 * cell + action

    return choose, respond, lambda receipts, outcome: agent.equal_delay_feedback(outcome, receipts)


def pyibl_learner(**parameters: float) -> Learner:
    import pyibl

    agent = pyibl.Agent(**parameters)

    def respond(option: int, outcome: float) -> Any:
        receipt = agent.respond()
        receipt.update(outcome)
        return receipt

    def revise(receipts: list[Any], outcome: float) -> None:
        for receipt in receipts:
            receipt.update(outcome)

    return agent.choose, respond, revise


def play(task: dict[str, Any]) -> dict[str, float]:
    random.seed(task["seed"])
    learner = {"speedyibl": speedyibl_learner, "pyibl": pyibl_learner}[task["peer"]]
    choose, respond, revise = learner(**task["parameters"])
    successors, values = task["successors"], dict(task["values"])
    offers = [list(range(4 * cell, 4 * cell + 4)) for cell in range(len(successors))]
    decisions = successes = 0
    began = time.process_time()
    for _ in range(task["episodes"]):
        cell, receipts, steps = task["start"], [], 0
        while cell not in values and steps < task["max_steps"]:
            option = choose(offers[cell])
            before, cell, steps = cell, successors[cell][option % 4], steps + 1
            if cell == before:
                respond(option, -task["bump_cost"])
            else:
                receipts.append(respond(option, -task["move_cost"]))
        if cell in values:
            revise(receipts, values[cell])
            successes += values[cell] == 1
        decisions += steps
    return {
        "decisions": decisions,
        "episodes": task["episodes"],
        "successes": successes,
        "cpu_s": time.process_time() - began,
    }


if __name__ == "__main__":
    json.dump(play(json.load(sys.stdin)), sys.stdout)
