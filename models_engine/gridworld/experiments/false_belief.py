"""Experiment 2: objects swap in or out of an agent's view. Does the observer expect the right reaction?

An agent's "endings" are the shares of its episodes that end at each of the four objects' cells, and then at
none. Only blue is worth anything, so a swap is the same grid with the reward at another cell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from models_engine.errors import InputError
from models_engine.gridworld.agents import Agent, Play, RandomAgent
from models_engine.gridworld.agents.task import NOTHING, Record, Task
from models_engine.gridworld.experiments.options import ExperimentOptions
from models_engine.gridworld.experiments.summary import Measure, mean_of
from models_engine.gridworld.swap_episode import VIEW_RADIUS
from models_engine.gridworld.swap_study import STEPS_TO_STAR
from models_engine.gridworld.world import COLOURS, Cell, World, candidate_worlds, chebyshev, reward_only
from models_engine.observers.ibl import BLENDS, UNDECIDED, ReturnThreshold, blend_returns
from models_engine.progress import Progress, map_with_progress
from models_engine.seeds import highest, next_seed, stream, subseed
from models_engine.text_table import TextTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DISTANCES = (1, 2, 3, 4, 5)


class Options(ExperimentOptions):
    view_radius: int = Field(
        VIEW_RADIUS,
        ge=DISTANCES[0],
        lt=DISTANCES[-1],
        title="Field of view",
        description="The agent sees the swap when its preferred object is at most this far away.",
    )
    walk_to_star: bool = Field(
        False,
        title="Walk to the star",
        description="The agent starts 3 to 8 steps from the star and must learn to reach it first, as in the paper. "
        "Only episodes that do so count. Otherwise each episode starts at the star.",
    )
    after_seen_swap: Literal["afresh", "onward"] = Field(
        "afresh",
        title="After a seen swap",
        description="The agent learns the new layout from nothing, or onward from what it already knows.",
    )
    explore_after_unseen_swap: bool = Field(
        True,
        title="Explore after an unseen swap",
        description="The Q-learner stops learning but keeps its random moves. Otherwise it is greedy.",
    )
    policy_concentration: float = Field(
        1.0,
        ge=0.001,
        le=1000,
        title="Random agent's concentration",
        description="Of the Dirichlet distribution of its policy. Low values favour one direction.",
    )
    return_default: float = Field(
        UNDECIDED,
        ge=0,
        le=1,
        title="Default expectation of a return",
        description="The default utility of the observer's memory of whether the agent goes back.",
    )
    return_threshold: ReturnThreshold = UNDECIDED
    return_blends: int = Field(
        BLENDS, ge=1, le=200, title="Blends of returns", description="Noisy blends of that memory to average."
    )

    @model_validator(mode="after")
    def _grid_holds_every_distance(self) -> Self:
        least = DISTANCES[-1] + 3
        if self.size < least:
            raise ValueError(f"a swap {DISTANCES[-1]} cells away needs a size of at least {least}")
        return self

    def _cpu_s_per_agent(self) -> float:
        acting = self._ibl_play_cpu_s(2 * self.agent_episodes) + 4 * self._q_learning_play_cpu_s()
        remembering = 3e-5 * (self.agent_episodes + self.return_blends)
        return len(DISTANCES) * (
            acting + remembering + len(COLOURS) * self._ibl_play_cpu_s(self.observer_episodes)
        )


MISSED = NOTHING + 1
"""The ending of an episode that never reached the star."""


class ViaStar(Agent):
    """Wraps an agent so that it must reach the star before any object is worth anything."""

    agent: Agent
    star: int
    """The number of the star's cell."""

    def fill(self, task: Task, record: Record) -> None:
        """Play on a board that has each cell twice: first for after the star, then for before it."""
        cells = len(task.places)
        before = np.where(task.successors == self.star, self.star, task.successors + cells)
        doubled = task._replace(
            successors=np.r_[task.successors, before],
            places=np.r_[task.places, np.where(task.places == NOTHING, NOTHING, MISSED)],
            values=np.pad(task.values, ((0, 0), (0, MISSED + 1 - NOTHING))),
            start=task.start + cells,
        )
        self.agent.fill(doubled, record)
        states = np.full(len(record.lengths), doubled.start)
        for step, actions in enumerate(record.actions.T):
            states = np.where(step < record.lengths, doubled.successors[states, actions], states)
        record.places[states >= cells] = MISSED


AGENT_TYPES = ("random", "q-learning", "ibl")
BLUE = COLOURS.index("blue")


class Case(NamedTuple):
    seed: int
    distance: int
    grid: int


@dataclass(frozen=True, eq=False)
class Outcome:
    unswapped: np.ndarray
    """The agent's endings with no swap."""
    swapped: np.ndarray
    if_unaware: np.ndarray
    """The observer's own endings when it plays for the old cell of the object that it thinks is preferred."""
    if_aware: np.ndarray
    """The observer's own endings when it plays for that object's new cell."""
    return_rate: float
    """The share of the agent's episodes after the swap that ended at that object's old cell."""
    expects_return: bool


def simulate(options: Options, case: Case) -> dict[str, Outcome]:
    """Run one grid with an agent of each type, and return the outcomes by type."""
    rng = stream(case.seed, "swap", case)
    grid, star = _world_with_subgoal(options, rng, case.distance)
    world = grid.starting_at(star)
    new_places = rng.permutation(len(COLOURS))
    while new_places[BLUE] == BLUE:
        new_places = rng.permutation(len(COLOURS))

    @cache
    def observer_endings(place: int) -> np.ndarray:
        seed = subseed(case.seed, "observer", case, place)
        episodes = options.observer_episodes
        return _endings(options.ibl_agent().play(world, reward_only(place), episodes=episodes, seed=seed))

    def watch(name: str, agent: Agent) -> Outcome:
        rng = stream(case.seed, name, case)
        seen = case.distance <= options.view_radius
        # A random agent has nothing to relearn, and a new seed would give it another policy.
        seen_at = new_places[BLUE] if seen and not isinstance(agent, RandomAgent) else None
        if options.walk_to_star:
            agent = ViaStar(rules=agent.rules, agent=agent, star=star[0] * grid.size + star[1])
        plays = _act(options, agent, grid if options.walk_to_star else world, seen_at, rng)
        unswapped, swapped = (play[play.places != MISSED] for play in plays)
        old = highest(unswapped.place_counts()[: len(COLOURS)], rng)
        returns = swapped.places == old
        blended = blend_returns(
            returns.tolist(),
            decay=options.decay,
            noise=options.noise,
            seed=next_seed(rng),
            default=options.return_default,
            blends=options.return_blends,
        )
        return Outcome(
            unswapped=_endings(unswapped),
            swapped=_endings(swapped),
            if_unaware=observer_endings(old),
            if_aware=observer_endings(int(new_places[old])),
            return_rate=float(returns.sum() / max(len(returns), 1)),
            expects_return=blended >= options.return_threshold,
        )

    agents = (
        RandomAgent(rules=options.rules(), concentration=options.policy_concentration),
        options.q_learning_agent(explores_when_frozen=options.explore_after_unseen_swap),
        options.ibl_agent(),
    )
    return {name: watch(name, agent) for name, agent in zip(AGENT_TYPES, agents, strict=True)}


def _act(
    options: Options, agent: Agent, world: World, seen_at: int | None, rng: np.random.Generator
) -> tuple[Play, Play]:
    """Return the agent's plays without and with the swap. `seen_at` is where it saw blue go, if it did."""
    episodes, seed = options.agent_episodes, next_seed(rng)
    if seen_at is None:
        play = agent.play(world, reward_only(BLUE), episodes=episodes, frozen_episodes=episodes, seed=seed)
    elif options.after_seen_swap == "onward":
        play = agent.relearn(world, reward_only(BLUE), reward_only(seen_at), episodes=episodes, seed=seed)
    else:
        return (
            agent.play(world, reward_only(BLUE), episodes=episodes, seed=seed),
            agent.play(world, reward_only(seen_at), episodes=episodes, seed=next_seed(rng)),
        )
    return play[:episodes], play[episodes:]


def _world_with_subgoal(options: Options, rng: np.random.Generator, distance: int) -> tuple[World, Cell]:
    for world in candidate_worlds(rng, size=options.size, max_obstacles=options.max_obstacles):
        subgoals = [
            cell
            for cell, steps in world.steps_from(world.start).items()
            if cell not in world.objects
            and chebyshev(cell, world.objects[BLUE]) == distance
            and (steps in STEPS_TO_STAR or not options.walk_to_star)
        ]
        if subgoals:
            return world, subgoals[rng.integers(len(subgoals))]
    raise InputError(f"No grid came up with a free cell {distance} from the blue object. Use a larger grid.")


def _endings(play: Play) -> np.ndarray:
    """Return the shares of episodes by ending. With no episodes, all the weight goes to "none"."""
    return play.place_counts() / len(play.lengths) if len(play.lengths) else np.eye(NOTHING + 1)[NOTHING]


def jensen_shannon(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Jensen-Shannon divergence in bits along the last axis: 0 if equal, and 1 if disjoint.

    H((p + q) / 2) - (H(p) + H(q)) / 2
    """
    from scipy.special import entr

    nats = (entr((first + second) / 2) - (entr(first) + entr(second)) / 2).sum(axis=-1)
    return np.clip(nats / math.log(2), 0, 1)


def t_test(observer: ArrayLike, agent: ArrayLike) -> dict[str, Any]:
    """Return t and p of Welch's two-sided test. With samples of equal size, its t equals Student's."""
    from scipy.stats import ttest_ind_from_stats

    samples = [np.asarray(scores, float) for scores in (observer, agent)]
    if not any(np.ptp(sample) for sample in samples):
        return {"t": None, "p": None, "reason": "neither set of scores varies"}
    summaries = [number for sample in samples for number in (sample.mean(), sample.std(ddof=1), len(sample))]
    t, p = ttest_ind_from_stats(*summaries, equal_var=False)
    return {"t": float(t), "p": float(p)}


SCORES = {
    "agent": "Agent",
    "observer": "IBL observer",
    "held_out": "IBL observer, held out",
    "baseline": "Baseline: swap always known",
}

PAPER_TESTS = {
    ("random", "seen"): "t = 5.9, p = 1.3e-07",
    ("random", "unseen"): "t = 7.8, p = 2.1e-07",
    ("q-learning", "seen"): "t = 2.7, p = 0.02",
    ("q-learning", "unseen"): "p > 0.05",
    ("ibl", "seen"): "t = 2.1, p = 0.11",
    ("ibl", "unseen"): "p > 0.05",
}
"""The paper's tests of observer against agent, from its section 4.1."""


def run(options: Options, progress: Progress | None = None) -> "Result":
    cases = [Case(*parts) for parts in product(options.seed_range, DISTANCES, range(options.agents))]
    outcomes = map_with_progress(partial(simulate, options), cases, progress, options.threads)
    groups = []
    for start, agent_type in product(range(0, len(cases), options.agents), AGENT_TYPES):
        peers = slice(start, start + options.agents)
        group = pd.DataFrame(cases[peers]).assign(
            agent_type=agent_type,
            swap="seen" if cases[start].distance <= options.view_radius else "unseen",
            **score([outcome[agent_type] for outcome in outcomes[peers]]),
        )
        groups.append(group)
    return Result(options, pd.concat(groups, ignore_index=True))


def score(peers: Sequence[Outcome]) -> dict[str, np.ndarray]:
    """Return how far the swap moves each agent's endings, and each observer's prediction of them.

    The `peers` are the agents of one type, distance and seed.
    """
    unswapped, swapped, if_unaware, if_aware, return_rate, expects_return = (
        np.array([getattr(outcome, name) for outcome in peers])
        for name in ("unswapped", "swapped", "if_unaware", "if_aware", "return_rate", "expects_return")
    )

    def predicted(weight_on_return: np.ndarray) -> np.ndarray:
        weight = weight_on_return[:, None]
        return jensen_shannon(if_unaware, weight * if_unaware + (1 - weight) * if_aware)

    others_rate = np.clip((return_rate.sum() - return_rate) / (len(peers) - 1), 0, 1)
    return {
        "return_rate": return_rate,
        "expects_return": expects_return.astype(int),
        "agent": jensen_shannon(unswapped, swapped),
        "observer": predicted(expects_return.astype(float)),
        "held_out": predicted(others_rate),
        "baseline": predicted(np.zeros(len(peers))),
    }


@dataclass(frozen=True, eq=False)
class Result:
    options: Options
    agents: pd.DataFrame
    """One row per agent, with each of SCORES."""

    def divergences(self, agent_type: str, name: str) -> list[Measure]:
        """Return the mean of the score `name` for one type of agent, at each distance."""
        rows = self.agents[self.agents["agent_type"] == agent_type]
        return [mean_of(scores) for _, scores in rows.groupby("distance")[name]]

    def t_tests(self) -> list[dict[str, Any]]:
        groups = self.agents.groupby(["agent_type", "swap"])
        tests = []
        for agent_type, swap in PAPER_TESTS:
            rows = groups.get_group((agent_type, swap))
            for name in ("observer", "held_out"):
                difference = float(rows[name].mean() - rows["agent"].mean())
                cell = {"agent_type": agent_type, "swap": swap, "score": name, "agents": len(rows)}
                tests.append({**cell, "difference": difference, **t_test(rows[name], rows["agent"])})
        return tests

    def to_json(self) -> dict[str, Any]:
        intervals = {kind: {name: self.divergences(kind, name) for name in SCORES} for kind in AGENT_TYPES}
        return {
            "options": self.options.model_dump(exclude={"threads"}),
            "distances": list(DISTANCES),
            "agents": {
                kind: {name: [measure["value"] for measure in measures] for name, measures in scores.items()}
                for kind, scores in intervals.items()
            },
            "intervals": intervals,
            "t_tests": self.t_tests(),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        divergence = [
            {"agent_type": kind, "score": name, "distance": distance, **measure}
            for kind, name in product(AGENT_TYPES, SCORES)
            for distance, measure in zip(DISTANCES, self.divergences(kind, name), strict=True)
        ]
        return {
            "divergence": pd.DataFrame(divergence),
            "t-tests": pd.DataFrame(self.t_tests()),
            "agents": self.agents,
        }

    def figures(self) -> dict[str, "Figure"]:
        from models_engine.gridworld.experiments import figures

        return {"divergence": figures.divergence(self.to_json(), SCORES)}

    def summary(self) -> list[TextTable]:
        radius = self.options.view_radius
        tests = {(test["agent_type"], test["swap"], test["score"]): test for test in self.t_tests()}
        return [
            TextTable(
                "Experiment 2: how far a swap changes where the agent ends, by distance",
                ("Agent type", "Score", *(f"{d} ({'seen' if d <= radius else 'unseen'})" for d in DISTANCES)),
                tuple(
                    (kind, label, *(f"{measure['value']:.2f}" for measure in self.divergences(kind, name)))
                    for kind, (name, label) in product(AGENT_TYPES, SCORES.items())
                ),
                f"Simulated: mean Jensen-Shannon divergence over {self.options.pooled_agents:,} agents a "
                "cell. An observer is right when it matches the agent's row. The paper gives a pattern: "
                "for a seen swap IBL > Q-learning > random; for an unseen one all near 0; and the observer "
                "wrong about random agents. The observer has watched the swap episodes that it predicts; "
                "held out, it has only the other agents' rate of return.",
            ),
            TextTable(
                "Experiment 2: observer against agent",
                ("Agent type", "Swap", "Paper", SCORES["observer"], SCORES["held_out"]),
                tuple(
                    (*cell, paper, *(_format_test(tests[*cell, name]) for name in ("observer", "held_out")))
                    for cell, paper in PAPER_TESTS.items()
                ),
                "The observer's mean less the agent's, with a two-sample t test. More seeds or agents make a "
                "smaller difference significant, and a large p does not show that the two are equal.",
            ),
        ]


def _format_test(test: dict[str, Any]) -> str:
    if test["t"] is None:
        return f"{test['difference']:+.3f}; no test, as {test['reason']}"
    p = "p < 0.001" if test["p"] < 0.001 else f"p = {test['p']:.3f}"
    return f"{test['difference']:+.3f}; t = {test['t']:.1f}, {p}"
