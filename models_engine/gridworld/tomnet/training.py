"""Trains ToMnet on simulated agents, scores it on held-out walks, and writes its card.

The agents' random streams are separate from every preset's. Agents of a kind differ only in the colour that
they want, and the net knows no colour by name. So all are simulated as wanting the first colour, and any
walks of one kind can be dealt to one agent.
"""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from models_engine.gridworld.episode import Episode, GridWalk
from models_engine.gridworld.study import GridworldStudyParameters, draw_episode
from models_engine.gridworld.swap_episode import Swap, SwapEpisode
from models_engine.gridworld.swap_study import FalseBeliefStudyParameters, draw_swap_episode
from models_engine.gridworld.tomnet.features import Example
from models_engine.gridworld.tomnet.options import TomnetOptions
from models_engine.gridworld.world import ACTIONS, COLOURS, LEVELS, generate_world
from models_engine.networks import require_neural
from models_engine.networks.model_cards import Card, Scores, Source, Split, model_folder, write_card
from models_engine.observers.base import WalkObserver
from models_engine.observers.bayesian import BayesianObserver
from models_engine.observers.nearest import NearestObserver
from models_engine.observers.tomnet import TomnetObserver
from models_engine.progress import Progress, map_with_progress, stages, unwatched
from models_engine.questions import fingerprint
from models_engine.scoring.results import Measure
from models_engine.seeds import stream

if TYPE_CHECKING:
    from models_engine.gridworld.tomnet.network import Tomnet

MOST_PAST_WALKS, MOST_MOVES_SEEN = 23, 10
GLIMPSED_SHARE = 0.3
"""The share of the ANY_WALKS agents whose past walks are seen for one move only."""
AGENTS_A_BATCH = {"gridworld": 6, "random": 48}
TEST_AGENTS = 2000
WALKS_A_TEST_AGENT = 20

# The kinds of agent. Each name also seeds that kind's random stream.
LONG_WALKS = "Q-learners with long walks"
ANY_WALKS = "Q-learners as they come"
LIMITED_VIEW = "agents with a limited view"
RANDOM = "random agents"


def _q_learner(parameters: GridworldStudyParameters) -> Callable[[np.random.Generator], GridWalk]:
    # The presets and Experiment 1 show grids of random complexity, and test on all three.
    return lambda rng: draw_episode(parameters, rng, LEVELS[rng.choice(3, p=(0.1, 0.8, 0.1))], COLOURS[0])


def _limited_view(rng: np.random.Generator) -> GridWalk:
    swaps: tuple[Swap, ...] = ("seen", "unseen", "none")
    swap = swaps[rng.integers(len(swaps))]
    parameters = FalseBeliefStudyParameters(view_radius=int(rng.choice((1, 2, 2, 3))))
    in_view = swap == "seen" or (swap == "none" and rng.random() < 0.5)
    return draw_swap_episode(parameters, rng, 0, swap, in_view)


KINDS = {
    LONG_WALKS: _q_learner(GridworldStudyParameters()),
    ANY_WALKS: _q_learner(GridworldStudyParameters(walks="any")),
    LIMITED_VIEW: _limited_view,
}


def deal(kind: str, walks: Sequence[Example], agents: int, rng: np.random.Generator) -> list[list[Example]]:
    """Return a list of walks for each of `agents` agents, drawn at random from `walks`."""
    dealt = [
        [walks[each] for each in row] for row in rng.integers(len(walks), size=(agents, MOST_PAST_WALKS + 1))
    ]
    glimpsed = rng.random(agents) < (GLIMPSED_SHARE if kind == ANY_WALKS else 0)
    return [
        list(map(Example.glimpsed, own)) if only else own for own, only in zip(dealt, glimpsed, strict=True)
    ]


def single_moves(rng: np.random.Generator) -> list[Example]:
    """Return four one-move walks in a new grid, one for each action."""
    world = generate_world(rng)
    return [Example.of(Episode(world=world, actions=(action,))) for action in ACTIONS]


def random_agents(
    grids: Sequence[Sequence[Example]], alpha: float, agents: int, rng: np.random.Generator
) -> list[list[Example]]:
    """Return the moves of agents that each draw a policy from Dirichlet(alpha).

    An agent makes one move in each of several `grids`, which are results of `single_moves`.
    """
    policies = rng.dirichlet(np.full(len(ACTIONS), alpha), agents).cumsum(axis=1)
    actions = (rng.random((agents, MOST_MOVES_SEEN + 1, 1)) > policies[:, None, :-1]).sum(axis=-1)
    places = rng.integers(len(grids), size=actions.shape)
    return [
        [grids[grid][action] for grid, action in zip(*row, strict=True)]
        for row in zip(places, actions, strict=True)
    ]


def best_possible(agents: Sequence[Sequence[Example]], alpha: float) -> np.ndarray:
    """Return the Bayes-optimal prediction of random agents' moves, as [agent, moves seen, action].

    After n moves, of which n_a were action a, that is (alpha + n_a) / (4 alpha + n).
    """
    taken = np.eye(len(ACTIONS))[[[example.actions[0] for example in moves] for moves in agents]]
    counts = taken.cumsum(axis=1) - taken + alpha
    return counts / counts.sum(axis=-1, keepdims=True)


def train_tomnet(
    out: Path | str, options: TomnetOptions | None = None, progress: Progress = unwatched
) -> Card:
    options = options or TomnetOptions()
    require_neural()
    with model_folder(Path(out), "tomnet") as folder:
        from models_engine.gridworld.tomnet.network import fit, save

        is_random = options.population == "random"
        kinds: dict[str, Any] = {RANDOM: single_moves} if is_random else KINDS
        *simulating, fitting = stages(progress, *[options.walks] * len(kinds), 10 * options.steps)
        walks = {
            kind: map_with_progress(
                partial(_simulate, draw, options.seed, kind), range(options.walks), report
            )
            for (kind, draw), report in zip(kinds.items(), simulating, strict=True)
        }
        held_out = options.walks // 10
        testing = {kind: own[:held_out] for kind, own in walks.items()}
        training = {kind: own[held_out:] for kind, own in walks.items()}

        def draw_agents(rng: np.random.Generator) -> list[list[Example]]:
            kind, agents = list(kinds)[rng.integers(len(kinds))], AGENTS_A_BATCH[options.population]
            if is_random:
                return random_agents(training[kind], options.alpha, agents, rng)
            return deal(kind, training[kind], agents, rng)

        network = fit(draw_agents, options, fitting)
        save(network, folder)
        if is_random:
            scores = _on_random_agents(network, testing[RANDOM], options)
            note = "Log loss is in nats, after 1 to 10 moves. No predictor can beat best-possible."
        else:
            scores = _on_walks(network, testing)
            note = (
                "Each figure is the share of goals named, half-way through a walk or at the star, after up to "
                f"{WALKS_A_TEST_AGENT - 1} earlier walks."
            )
        sizes = {"train_size": len(kinds) * (options.walks - held_out), "test_size": len(kinds) * held_out}
        card = Card(
            kind="tomnet",
            model="tomnet",
            simulated=True,
            data=tuple(
                Source(
                    name=kind,
                    fingerprint=fingerprint([kind, options.seed]),
                    size=options.walks,
                    simulated=True,
                    use="train and test",
                )
                for kind in kinds
            ),
            split=Split(unit="walks", train_teams=(), test_teams=(), **sizes),
            parameters=options.model_dump(exclude={"seed"} if is_random else {"seed", "alpha"}),
            seed=options.seed,
            scores=scores,
            device=network.device.type,
            versions={package: version(package) for package in ("onlooker", "torch")},
            notes=(note,),
        )
        write_card(card, folder)
    return card


def _simulate(draw: Callable[[np.random.Generator], Any], seed: int, kind: str, number: int) -> Any:
    drawn = draw(stream(seed, "tomnet", kind, number))
    return drawn if isinstance(drawn, list) else Example.of(drawn)


def excess_losses(network: "Tomnet", agents: list[list[Example]], alpha: float) -> np.ndarray:
    """Return how far the net's expected log loss is above the optimum, in nats, after 1 to 10 moves."""
    ours, best = _predictions(network, agents, alpha).values()
    return (best * np.log(best / ours)).sum(axis=-1).mean(axis=0)


def _predictions(network: "Tomnet", agents: list[list[Example]], alpha: float) -> dict[str, np.ndarray]:
    """Return the net's predictions and the optimal ones, each as [agent, 1 to 10 moves seen, action]."""
    import torch

    with torch.inference_mode():
        ours = network.in_turn(agents).actions.softmax(-1).unflatten(0, (len(agents), -1)).cpu().numpy()
    return {"tomnet": ours[:, 1:], "best-possible": best_possible(agents, alpha)[:, 1:]}


def _on_random_agents(network: "Tomnet", grids: Sequence[Any], options: TomnetOptions) -> Scores:
    agents = random_agents(grids, options.alpha, TEST_AGENTS, stream(options.seed, "tomnet test"))
    taken = np.array([[example.actions for example in moves[1:]] for moves in agents])
    return {
        name: {"log_loss": _mean(-np.log(np.take_along_axis(shares, taken, -1)).mean(axis=(1, 2)))}
        for name, shares in _predictions(network, agents, options.alpha).items()
    }


def _on_walks(network: "Tomnet", testing: dict[str, list[Example]]) -> Scores:
    tomnet = TomnetObserver()
    tomnet.network = network
    observers = {"tomnet": tomnet, "bayesian": BayesianObserver(), "nearest": NearestObserver()}
    return {name: _accuracies(observer, testing) for name, observer in observers.items()}


def _accuracies(observer: WalkObserver, testing: dict[str, list[Example]]) -> dict[str, Measure]:
    hits: dict[str, list[float]] = {}
    for kind in (LONG_WALKS, LIMITED_VIEW):
        for number, walk in enumerate(example.walk for example in testing[kind]):
            if number % WALKS_A_TEST_AGENT == 0:
                observer.reset()
            if isinstance(walk, SwapEpisode):
                name, cut = f"swap_{walk.swap}", walk.star_step
            else:
                name, cut = "accuracy", len(walk.actions) // 2
            places = observer.forecast(walk.until(cut)).places
            is_best = places == places.max()
            hits.setdefault(name, []).append(is_best[walk.place_reached] / is_best.sum())
            observer.observe(walk)
    return {name: _mean(np.array(own), most=1) for name, own in sorted(hits.items())}


def _mean(values: np.ndarray, most: float = np.inf) -> Measure:
    mean, margin = float(values.mean()), 1.96 * float(values.std() / np.sqrt(len(values)))
    return Measure(
        value=mean, low=max(mean - margin, 0), high=min(mean + margin, most), responses=len(values)
    )
