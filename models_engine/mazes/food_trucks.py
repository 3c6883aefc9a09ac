"""Scenarios in the manner of Baker et al. (2017): one truck in view, and a second spot behind a building.

The walks are shortest ways, and come from no model of the agent.
"""

from itertools import cycle, islice

import numpy as np

from models_engine.gridworld.world import Cell
from models_engine.mazes.goals import outlook
from models_engine.mazes.layout import ACTIONS, FLOOR, WALL, Action, visible_from
from models_engine.mazes.maze import NOTHING, Hidden, Maze
from models_engine.mazes.questions import belief_questions, desire_questions
from models_engine.questions import Trial
from models_engine.seeds import stream

TRUCKS = ("Curry", "Noodles", "Tacos")
ROUTES = (
    ("straight", "truck"),
    ("turns back", "truck"),
    ("goes on", "truck"),
    ("turns back", "empty"),
    ("straight", "empty"),
    ("stops to look", "empty"),
)
"""Pairs of a route and what the far spot holds."""
STREETS = 3
ROWS = 5


def food_truck_trials(count: int, seed: int) -> tuple[list[Trial], Maze]:
    """Return `count` distinct trials, and one more walk for the instructions.

    The trials share the routes evenly, and come in a random order.
    """
    rng = stream(seed, "food trucks")
    streets = [_street(rng, gaps) for gaps in islice(cycle(("right", "both", "left")), STREETS)]
    trials: dict[str, Trial] = {}
    for route, far in islice(cycle(ROUTES), count):
        while True:
            maze = _scenario(streets[rng.integers(STREETS)], route, far, rng)
            if maze.parent_cluster() not in trials:
                break
        questions = (*desire_questions(maze), *belief_questions(maze))
        factors = {"route": route, "far_spot": far}
        trials[maze.parent_cluster()] = Trial(stimulus=maze, questions=questions, factors=factors)
    drawn = list(trials.values())
    example = _scenario(_street(rng, "right", width=9), "goes on", "truck", rng)
    return [drawn[place] for place in rng.permutation(count)], example


def _street(rng: np.random.Generator, gaps: str, width: int = 0) -> tuple[str, ...]:
    width = width or int(rng.integers(10, 14))
    building = (WALL if gaps == "right" else FLOOR) + WALL * (width - 2) + (WALL if gaps == "left" else FLOOR)
    return tuple(building if row == ROWS // 2 else FLOOR * width for row in range(ROWS))


def _scenario(floor: tuple[str, ...], route: str, far: str, rng: np.random.Generator) -> Maze:
    near, *others = (TRUCKS[place] for place in rng.permutation(len(TRUCKS)))
    width = len(floor[0])
    near_spot, far_spot, start = (ROWS - 1, 0), (0, width - 1), (ROWS - 2, int(rng.integers(2, width - 2)))
    place = Hidden(
        at=far_spot, could_hold=(*sorted(others), NOTHING), holds=others[0] if far == "truck" else NOTHING
    )
    actions: list[Action] = []
    if route != "straight":
        way = Maze(floor=floor, start=start, goals={"far": far_spot}, actions=_way(floor, start, far_spot))
        step = next(step for step, cell in enumerate(way.path) if visible_from(floor, far_spot)[cell])
        actions, here = [*way.actions[:step], "wait"], way.path[step]
    else:
        here = start
    if route != "stops to look":
        actions += [*_way(floor, here, far_spot if route == "goes on" else near_spot), "finish"]
    return Maze(floor=floor, start=start, goals={near: near_spot}, hidden=(place,), actions=tuple(actions))


def _way(floor: tuple[str, ...], start: Cell, end: Cell) -> tuple[Action, ...]:
    maze = Maze(floor=floor, start=start, goals={"end": end})
    while (action := ACTIONS[outlook(maze).far[-1, 0].argmin()]) != "finish":
        maze = maze.model_copy(update={"actions": (*maze.actions, action)})
    return maze.actions
