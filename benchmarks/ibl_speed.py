"""Onlooker's IBL agent against SpeedyIBL and PyIBL, on the same grids in the same run.

    python benchmarks/ibl_speed.py

The task is the paper's, with 11 x 11 cells to walk on: one object is worth 1, decay is 0.5, noise 0.25.
The peers, which are free for research only, are installed in an environment of their own.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
import venv
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

import numpy as np
from platformdirs import user_cache_path

from models_engine.gridworld import IBLAgent, World, generate_world
from models_engine.gridworld.agents.task import board
from models_engine.progress import map_with_progress

PEERS = {"speedyibl": "0.2.3", "pyibl": "5.2.2"}
REWARDS = (1.0, 0.0, 0.0, 0.0)
EPISODES = 500
PLAYS_PER_GRID = 20
"""Ours takes milliseconds a play, which is too short to time once."""

FIRST_PLAY = """
import numpy as np
from models_engine.gridworld import IBLAgent, generate_world
IBLAgent().play(generate_world(np.random.default_rng(0)), (1, 0, 0, 0))
"""

Tally = dict[str, float]


def install_peers(folder: Path) -> Path:
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    pins = [f"{name}=={version}" for name, version in PEERS.items()]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *pins], check=True, stdout=sys.stderr)
    return python


def peer_tally(python: Path, peer: str, agent: IBLAgent, world: World, seed: int) -> Tally:
    cells = [row * world.size + column for row, column in (world.start, *world.objects)]
    task = {
        "peer": peer,
        "parameters": agent.model_dump(exclude={"rules"}),
        **agent.rules.model_dump(),
        "successors": board(world)[0].tolist(),
        "start": cells[0],
        "values": list(zip(cells[1:], REWARDS, strict=True)),
        "episodes": EPISODES,
        "seed": seed,
    }
    driver = Path(__file__).with_name("ibl_peer.py")
    return json.loads(subprocess.check_output([python, driver], input=json.dumps(task), text=True))


def our_tally(agent: IBLAgent, world: World, episodes: int = EPISODES, plays: int = PLAYS_PER_GRID) -> Tally:
    """Through the public interface, so that checking arguments and allocating memory are timed too."""
    began = time.process_time()
    played = [agent.play(world, REWARDS, episodes=episodes, seed=seed) for seed in range(plays)]
    return {
        "cpu_s": time.process_time() - began,
        "decisions": sum(int(play.lengths.sum()) for play in played),
        "episodes": episodes * plays,
        "successes": sum(int(play.place_counts()[0]) for play in played),
    }


def ratio(tallies: Iterable[Tally], above: str, below: str) -> float:
    above_total, below_total = np.sum([(tally[above], tally[below]) for tally in tallies], axis=0)
    return float(above_total / below_total)


def compare(python: Path, peer: str, agent: IBLAgent, worlds: Sequence[World]) -> None:
    # Taking turns grid by grid spreads any other load on the machine over both.
    turns = [
        (peer_tally(python, peer, agent, world, seed), our_tally(agent, world))
        for seed, world in enumerate(worlds)
    ]
    sides = list(zip(*turns, strict=True))
    theirs, ours = (ratio(side, "decisions", "cpu_s") for side in sides)
    their_success, our_success = (ratio(side, "successes", "episodes") for side in sides)
    print(
        f"  {peer} {PEERS[peer]}, default utility {agent.default_utility}, {len(worlds)} grids: "
        f"{theirs:,.0f} against our {ours:,.0f}, {ours / theirs:,.0f} times "
        f"(best object reached in {their_success:.2f} and {our_success:.2f} of episodes)",
        flush=True,
    )


def growth(agent: IBLAgent, worlds: Sequence[World]) -> None:
    for episodes in (EPISODES, 10 * EPISODES):
        tracemalloc.start()
        agent.play(worlds[0], REWARDS, episodes=episodes)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        tallies = [our_tally(agent, world, episodes, plays=3) for world in worlds]
        play_ms = 1e3 * episodes * ratio(tallies, "cpu_s", "episodes")
        print(
            f"  {episodes:,} episodes: {play_ms:,.1f} ms a play, "
            f"{1e9 * ratio(tallies, 'cpu_s', 'decisions'):,.0f} ns a decision, "
            f"{peak_bytes / 2**20:.1f} MiB allocated at the peak",
            flush=True,
        )


def two_threads(agent: IBLAgent, worlds: Sequence[World]) -> None:
    def timed(threads: int) -> tuple[float, list[bytes]]:
        def play(seed: int) -> bytes:
            return agent.play(worlds[seed % len(worlds)], REWARDS, seed=seed).actions.tobytes()

        began = time.perf_counter()
        actions = map_with_progress(play, range(300), None, threads)
        return time.perf_counter() - began, actions

    speed_ups = []
    for _ in range(5):
        (one_s, alone), (two_s, together) = timed(1), timed(2)
        if alone != together:
            sys.exit("Two threads gave other actions than one.")
        speed_ups.append(one_s / two_s)
    print(
        f"  {median(speed_ups):.2f} times as fast as one, with the same actions "
        f"(median of {len(speed_ups)}; {min(speed_ups):.2f} to {max(speed_ups):.2f})"
    )


def start_up() -> None:
    with tempfile.TemporaryDirectory() as cache:
        for name in ("cold, compiling", "cached"):
            began = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", FIRST_PLAY], env=environment, check=True)
            print(f"  {name}: {time.perf_counter() - began:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--grids", type=int, default=10, help="PyIBL, being slow, plays a fifth of them")
    parser.add_argument("--environment", type=Path, default=user_cache_path("onlooker") / "ibl-peers")
    arguments = parser.parse_args()
    if not 1 <= arguments.grids <= 100:
        parser.error("--grids must be from 1 to 100")
    python = install_peers(arguments.environment)
    rng = np.random.default_rng(0)
    worlds = [generate_world(rng, size=13) for _ in range(arguments.grids)]
    # 0.1 is SpeedyIBL's default. At our 1.0 no option can be ruled out unblended, so ours is slower.
    cautious, curious = IBLAgent(default_utility=0.1), IBLAgent(default_utility=1.0)
    cautious.play(worlds[0], REWARDS, episodes=1)

    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print("Growth, at default utility 0.1")
    growth(cautious, worlds)
    print("Decisions per CPU second")
    compare(python, "speedyibl", cautious, worlds)
    compare(python, "speedyibl", curious, worlds)
    compare(python, "pyibl", cautious, worlds[::5])
    print("300 independent agents on two threads")
    two_threads(cautious, worlds)
    print("From starting Python to the end of a first play")
    start_up()


if __name__ == "__main__":
    main()
