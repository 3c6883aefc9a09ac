"""The IBL observer's predictions at any decay, noise and default utility.

Playing the grids is nearly all the cost. It is done once, on a coarse grid of parameters, and smoothed by
regression. Preferences are cheap and bend more, so they get a finer grid.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from models_engine.fitting.cells import OPTIONS, Cells
from models_engine.fitting.intentions import Intentions
from models_engine.fitting.smoothing import shared_patterns
from models_engine.fitting.surface import Axis, Polynomial, Surface, grid, values_at
from models_engine.gridworld.agents import IBLAgent
from models_engine.gridworld.world import World, reward_only
from models_engine.observers.ibl import IBLObserver, IBLParameters
from models_engine.progress import Progress, map_with_progress, stages
from models_engine.seeds import stream, subseed

DECAY = Axis("decay", 0.0, 1.2, is_log=False)
NOISE = Axis("noise", 0.05, 1.0)
AXES = (DECAY, NOISE, Axis("default_utility", 0.25, 4.0))
EPISODES = IBLParameters().episodes
_RATHER_UNSURE = np.array([0.3, 0.3, 0.0])


@dataclass(frozen=True)
class Regime:
    """The model jumps where the default utility passes the reward, 1, so each side has its own surface.

    Below 1, a play keeps to the first route that pays. Above it, every untried move looks better.
    """

    utility: Axis
    coarse_nodes: int
    fine_nodes: int

    @property
    def axes(self) -> tuple[Axis, ...]:
        return DECAY, NOISE, self.utility

    @property
    def coarse(self) -> np.ndarray:
        return grid((3, 6, self.coarse_nodes), even=True)


REGIMES = (
    Regime(Axis("default_utility", 0.25, 0.99), coarse_nodes=2, fine_nodes=3),
    Regime(Axis("default_utility", 1.0, 1.0), coarse_nodes=1, fine_nodes=1),
    Regime(Axis("default_utility", 1.01, 4.0), coarse_nodes=3, fine_nodes=5),
)


def ibl_surfaces(cells: Cells, plays: int, seed: int, progress: Progress, threads: int = 0) -> list[Surface]:
    """`plays` is about how many each grid gets in each regime."""
    numbers: dict[World, int] = {}
    starts = (
        evidence.world.model_copy(update={"start": evidence.position})
        for _, evidence in cells.situations(IBLObserver())
    )
    world_of = np.array([numbers.setdefault(world, len(numbers)) for world in starts])
    intentions = [Intentions(cells, stream(seed, "intentions", half)) for half in range(2)]
    steps, surfaces = iter(stages(progress, *[1] * len(REGIMES))), []
    for regime in REGIMES:
        # Plays go where the predictions need them: mostly to the object that the agent prefers.
        sought = intentions[0].at(**values_at(regime.axes, _RATHER_UNSURE))
        needs = np.array([sought[world_of == number].mean(0) for number in numbers.values()])
        pairs = np.maximum(needs * plays / len(regime.coarse) / 2, 1).round().astype(int)
        work = list(zip(numbers, pairs, strict=True))
        played = map_with_progress(partial(_play, regime, seed), work, next(steps), threads)
        surfaces.append(_surface(regime, cells, intentions, np.stack(played, 2), pairs, world_of))
    return surfaces


def _play(regime: Regime, seed: int, work: tuple[World, np.ndarray]) -> np.ndarray:
    """[node, half of the plays, place sought, 4 first actions then 4 places]: shares of episodes.

    Seeds are common along the default utility, where plays stay alike and their noise cancels. With another
    decay or noise a play soon goes its own way, so fresh seeds there give the regression more to average.
    """
    world, pairs = work
    own_seed = subseed(seed, "fit", world.essence())
    shares = np.empty((len(regime.coarse), 2, OPTIONS, 2 * OPTIONS))
    for number, node in enumerate(regime.coarse):
        agent = IBLAgent(**values_at(regime.axes, node))
        for place, pair in enumerate(pairs.tolist()):
            first = subseed(own_seed, place, *node[:2])
            counts = agent.tally(world, reward_only(place), plays=2 * pair, episodes=EPISODES, seed=first)
            shares[number, :, place] = counts.reshape(2, pair, -1).mean(1) / EPISODES
    return shares


def _surface(
    regime: Regime,
    cells: Cells,
    intentions: list[Intentions],
    played: np.ndarray,
    pairs: np.ndarray,
    world_of: np.ndarray,
) -> Surface:
    """`played` is [coarse node, half, world, place, 8], and `pairs` [world, place] the plays in a half."""
    smooth = Polynomial((2, 4, regime.coarse_nodes - 1), total=4)
    conduct = shared_patterns(np.tensordot(smooth.least_squares(regime.coarse), played, 1), pairs)
    polynomial, nodes = Polynomial((4, 6, regime.fine_nodes - 1), total=6), grid((5, 8, regime.fine_nodes))
    predicted, halves = np.empty((len(nodes), len(cells), OPTIONS), np.float32), []
    for half, drawn in enumerate(intentions):
        for number, node in enumerate(nodes):
            shares = np.tensordot(smooth.terms(node), conduct[:, half], 1)[world_of]
            predicted[number] = cells.probabilities(drawn.at(**values_at(regime.axes, node)), shares)
        halves.append(np.tensordot(polynomial.least_squares(nodes), predicted, 1))
    first, second = halves
    return Surface(regime.axes, polynomial, np.stack([first + second, first - second], axis=1) / 2)
