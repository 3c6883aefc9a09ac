"""A maze's states and the distances to its goals, against a plain networkx search of the same states.

pip install networkx; python -m benchmarks.maze_speed
"""

import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import networkx as nx
import numpy as np

from models_engine.mazes import goals, states
from models_engine.mazes.layout import HEADINGS, Coloured
from models_engine.mazes.maze import Maze
from models_engine.mazes.questions import goal_question
from models_engine.observers.btom import BTomObserver

ROUNDS = 3
FLOOR = (
    "...#...#...",
    "...........",
    "...#...#...",
    "#.###.###.#",
    "...#...#...",
    "...........",
    "...#...#...",
    "#.###.###.#",
    "...#...#...",
    "...........",
    "...#...#...",
)
KEYS = ((4, 4), (6, 6), (4, 0), (6, 10), (0, 4), (10, 6), (2, 2), (8, 8))
DOORS = ((5, 3), (5, 7), (3, 5), (7, 5), (3, 1), (7, 9), (1, 3), (9, 7))


def maze_of(keys: int, doors: int) -> Maze:
    def coloured(cells: tuple[tuple[int, int], ...]) -> tuple[Coloured, ...]:
        return tuple(
            Coloured(at=at, colour=("red", "blue", "green")[place % 3]) for place, at in enumerate(cells)
        )

    return Maze(
        floor=FLOOR,
        start=(5, 5),
        goals={"A": (0, 0), "B": (0, 10), "C": (10, 0), "D": (10, 10)},
        keys=coloured(KEYS[:keys]),
        doors=coloured(DOORS[:doors]),
        reach=1,
        actions=("up", "take-left", "down", "left", "unlock-left", "left", "left"),
    )


def with_networkx(maze: Maze) -> tuple[int, list[int]]:
    """The number of states, and the fewest actions from the start to each goal."""
    keys, doors = ({part.at: part.colour for part in parts} for parts in (maze.keys, maze.doors))
    free = {
        (row, column)
        for row, marks in enumerate(maze.floor)
        for column, mark in enumerate(marks)
        if mark == "."
    }
    start: Any = (maze.start, frozenset(), frozenset())
    graph, queue = nx.DiGraph(), [start]
    graph.add_node(start)
    for state in queue:
        cell, taken, opened = state
        following = [(cell, taken | {cell}, opened)] if cell in keys and cell not in taken else []
        for down, across in HEADINGS.values():
            near = cell[0] + down, cell[1] + across
            if near in doors and near not in opened:
                colour = doors[near]
                if sum(keys[at] == colour for at in taken) > sum(doors[at] == colour for at in opened):
                    following.append((cell, taken, opened | {near}))
            elif near in free:
                following.append((near, taken, opened))
                if maze.reach and near in keys and near not in taken:
                    following.append((cell, taken | {near}, opened))
        for after in following:
            if after not in graph:
                queue.append(after)
            graph.add_edge(state, after)
    for name, at in maze.places.items():
        graph.add_edges_from((state, name) for state in queue if state[0] == at)
    return len(queue), [nx.single_target_shortest_path_length(graph, name)[start] - 1 for name in maze.places]


def with_onlooker(maze: Maze) -> tuple[int, list[int]]:
    """The same, and a whole prediction too, with nothing remembered."""
    for cached in (states.region, states.stages, states.state_graph, goals._searched, goals._outlook):
        cached.cache_clear()
    BTomObserver().predict(maze, goal_question(maze))
    return states.stages(states.anchored(maze.layout)).states, goals.outlook(maze).far[0].min(axis=1).tolist()


def timed(work: Callable[[], Any], rounds: int = ROUNDS) -> tuple[float, Any]:
    times = []
    for _ in range(rounds):
        began = time.process_time()
        result = work()
        times.append(time.process_time() - began)
    return median(times), result


def main() -> None:
    mazes = [maze_of(3, 4), maze_of(7, 7), maze_of(8, 8)]
    for maze in mazes:
        with_onlooker(maze)
    # Before networkx, which takes far more.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Peak memory of the whole process, with the largest maze: {peak:.0f} MB")
    print("States   networkx s   First prediction s   Ratio   Another setting s")
    for maze in mazes:
        ours, found = timed(partial(with_onlooker, maze), 9)
        again, _ = timed(partial(BTomObserver(beta=1).predict, maze, goal_question(maze)), 9)
        theirs, expected = timed(partial(with_networkx, maze))
        assert found[0] == expected[0]
        assert np.array_equal(found[1], expected[1])
        print(f"{found[0]:>7,} {theirs:>11.3f} {ours:>20.4f} {theirs / ours:>7.0f} {again:>19.5f}")


if __name__ == "__main__":
    main()
