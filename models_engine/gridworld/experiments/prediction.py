"""Experiment 1: after watching a Q-learner in past grids, predict its first action and goal in a new one."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from models_engine.gridworld.agents import Play
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.experiments.options import ExperimentOptions
from models_engine.gridworld.experiments.summary import Measure, format_score, mean_of
from models_engine.gridworld.walk import Forecast
from models_engine.gridworld.world import (
    ACTIONS,
    COLOURS,
    LEVELS,
    MOVES,
    Colour,
    Level,
    World,
    delta,
    draw_rewards,
    generate_world,
    reward_only,
)
from models_engine.networks import NEURAL_MISSING, neural_installed
from models_engine.observers.bayesian import BayesianParameters, Beta, DistanceWeight, infer_goal
from models_engine.observers.nearest import NearestObserver
from models_engine.observers.tomnet import TomnetObserver
from models_engine.progress import Progress, map_with_progress
from models_engine.seeds import highest, next_seed, stream, subseed
from models_engine.text_table import TextTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Options(ExperimentOptions):
    past_level: Literal["random", "same"] = Field(
        "random",
        title="Level of the past grids",
        description="The observer first watches grids of random complexity, or of the test grid's level.",
    )
    max_past_grids: int = Field(
        10,
        ge=1,
        le=50,
        title="Most past grids",
        description="Partial information is scored after every number of past grids from 0 to this.",
    )
    partial_reading: Literal["wedge", "quadrant"] = Field(
        "wedge",
        title="Partial information",
        description="Objects get a vote if they lie in the wedge that the commonest first action points "
        "into, or in the quadrant that the agent visited most.",
    )
    reward_concentration: float = Field(
        0.01,
        ge=0.001,
        le=1000,
        title="Reward concentration",
        description="Of the Dirichlet distribution of rewards. Low values give one object nearly all.",
    )
    tomnet: bool = Field(
        True,
        title="ToMnet",
        description="Also score the shipped ToMnet, where the extra neural is installed.",
    )
    beta: Beta = 2.0
    distance_weight: DistanceWeight = 0.5

    @property
    def observers(self) -> tuple[str, ...]:
        always = ("ibl", "bayesian", "nearest")
        return (*always, "tomnet") if self.tomnet and neural_installed() else always

    def _cpu_s_per_agent(self) -> float:
        watching = (self.max_past_grids + 1) * self._q_learning_play_cpu_s()
        return len(LEVELS) * (watching + len(COLOURS) * self._ibl_play_cpu_s(self.observer_episodes))


class Case(NamedTuple):
    seed: int
    level: Level
    agent: int


class Score(NamedTuple):
    """The probability that an observer gave to what the agent did."""

    observer: str
    information: str
    past_grids: int
    goal: float
    next_action: float


@dataclass(frozen=True)
class Outcome:
    preferred: Colour
    truth: Episode
    scores: tuple[Score, ...]
    ibl_forecast: Forecast
    """The IBL observer's forecast with full information."""
    ibl_last_episode: Episode


def simulate(options: Options, case: Case) -> Outcome:
    """Run one agent through its past grids and its test grid, and score each observer's predictions."""
    rewards = draw_rewards(stream(case.seed, "rewards", case), options.reward_concentration)
    preferred = COLOURS[rewards.argmax()]
    agent = options.q_learning_agent()

    def new_world(rng: np.random.Generator, level: Level) -> World:
        return generate_world(rng, level, preferred, size=options.size, max_obstacles=options.max_obstacles)

    past, votes = [], [np.zeros(len(COLOURS))]
    for number in range(options.max_past_grids):
        rng = stream(case.seed, "past", case, number)
        world = new_world(rng, case.level if options.past_level == "same" else "random")
        past.append(agent.play(world, rewards, episodes=options.agent_episodes, seed=next_seed(rng)))
        votes.append(votes[-1] + READINGS[options.partial_reading](past[-1], rng))
    # What an observer is told in favour of each colour, by information and number of past grids.
    clues = {("full", 1): past[0].place_counts()[: len(COLOURS)]}
    clues |= {("partial", grids): counts for grids, counts in enumerate(votes)}

    rng = stream(case.seed, "test", case)
    world = new_world(rng, case.level)
    truth = agent.demonstrate(world, rewards, episodes=options.agent_episodes, seed=next_seed(rng))

    @cache
    def ibl_play(place: int) -> Play:
        seed = subseed(case.seed, "observer", case, place)
        return options.ibl_agent().play(
            world, reward_only(place), episodes=options.observer_episodes, seed=seed
        )

    inferred = {key: highest(counts, rng) for key, counts in clues.items()}
    bayesian = BayesianParameters(beta=options.beta, distance_weight=options.distance_weight)
    nearest = NearestObserver().forecast(truth.until(0))
    action, place = ACTIONS.index(truth.actions[0]), truth.place_reached
    scores = []
    networks = _by_tomnet(past, truth.until(0)) if "tomnet" in options.observers else {}
    for key, counts in clues.items():
        forecasts = [_shares(ibl_play(inferred[key])), infer_goal(world, (), counts, bayesian), nearest]
        for observer, forecast in zip(options.observers, forecasts + networks.get(key, []), strict=True):
            # An agent that reaches no object has no goal to name, so every observer is wrong about it.
            goal = 0.0 if place is None else float(forecast.places[place])
            scores.append(Score(observer, *key, goal, float(forecast.actions[action])))
    informed = ibl_play(inferred["full", 1])
    return Outcome(preferred, truth, tuple(scores), _shares(informed), informed.episode(-1))


def _by_tomnet(past: list[Play], start: Episode) -> dict[tuple[str, int], list[Forecast]]:
    """Return ToMnet's forecast for each pair of (information, number of past grids).

    With full information it sees the last episode of one past grid. With partial information it sees only
    each grid's commonest first action.
    """
    tomnet = TomnetObserver()
    found = {("partial", 0): [tomnet.forecast(start)]}
    for grids, play in enumerate(past, 1):
        tomnet.observe(Episode(world=play.world, actions=(ACTIONS[play.first_action_counts().argmax()],)))
        found["partial", grids] = [tomnet.forecast(start)]
    tomnet.reset()
    tomnet.observe(past[0].episode(-1))
    return found | {("full", 1): [tomnet.forecast(start)]}


def _shares(play: Play) -> Forecast:
    """Return a forecast from the shares of all episodes. One that reached no object counts against it."""
    episodes = len(play.lengths)
    return Forecast(play.first_action_counts() / episodes, play.place_counts()[: len(COLOURS)] / episodes)


def wedge_votes(play: Play, rng: np.random.Generator) -> np.ndarray:
    """Return whether each object lies within 45 degrees of the commonest first action, diagonals included."""
    down, right = MOVES[ACTIONS[highest(play.first_action_counts(), rng)]]
    offsets = np.array(play.world.objects) - play.world.start
    return offsets @ (down, right) >= np.abs(offsets @ (right, down))


def quadrant_votes(play: Play, rng: np.random.Generator) -> np.ndarray:
    """Return whether each object lies in the most visited quadrant around the start.

    The start's own row and column belong to the quadrants on both sides.
    """
    rows, columns = np.indices((play.world.size,) * 2) - np.reshape(play.world.start, (2, 1, 1))
    quadrants = np.array(
        [(down * rows >= 0) & (right * columns >= 0) for down in (-1, 1) for right in (-1, 1)]
    )
    visited_most = quadrants[highest((quadrants * play.visit_counts()).sum(axis=(1, 2)), rng)]
    return np.array([visited_most[cell] for cell in play.world.objects])


READINGS = {"wedge": wedge_votes, "quadrant": quadrant_votes}

QUESTIONS = {"goal": "Goal", "next_action": "Next action"}

PAPER = {
    "simple": {"goal": (0.60, 0.09), "next_action": (0.55, 0.08)},
    "random": {"goal": (0.53, 0.09), "next_action": (0.45, 0.09)},
    "complex": {"goal": (0.35, 0.09), "next_action": (0.34, 0.09)},
}
"""The IBL observer's accuracy with full information, and its 95% margin (the paper's section 3.1)."""

_CELL = ["observer", "information", "past_grids", "level"]


def run(options: Options, progress: Progress | None = None) -> "Result":
    cases = [
        Case(seed, level, agent)
        for seed, agent, level in product(options.seed_range, range(options.agents), LEVELS)
    ]

    def rows(case: Case) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        outcome = simulate(options, case)
        return _agent_row(case, outcome), [case._asdict() | score._asdict() for score in outcome.scores]

    agents, scores = zip(*map_with_progress(rows, cases, progress, options.threads), strict=True)
    predictions = pd.DataFrame([row for rows in scores for row in rows])
    return Result(options, pd.DataFrame(agents), predictions, example=simulate(options, cases[0]))


def _agent_row(case: Case, outcome: Outcome) -> dict[str, Any]:
    world = outcome.truth.world
    best_actions = world.actions_towards(world.start, world.objects[COLOURS.index(outcome.preferred)])
    return case._asdict() | {
        "delta": delta(world, outcome.preferred),
        "preferred": outcome.preferred,
        "consumed": outcome.truth.consumed,
        "first_action": outcome.truth.actions[0],
        "reached_preferred": int(outcome.truth.consumed == outcome.preferred),
        "set_off_for_preferred": int(outcome.truth.actions[0] in best_actions),
    }


@dataclass(frozen=True, eq=False)
class Result:
    options: Options
    agents: pd.DataFrame
    """What each agent did in its test grid."""
    predictions: pd.DataFrame
    """The probability that each observer gave to what the agent did, by information and past grids."""
    example: Outcome
    """The first agent of the first seed, in a simple grid."""

    def accuracy(
        self, observer: str, information: str, level: str, question: str, past_grids: int = 1
    ) -> Measure:
        return self._accuracies[observer, information, past_grids, level][question]

    def agent_success(self, level: str, question: str) -> Measure:
        """Return how often the agent reached its preferred object, or set off on a shortest way to it."""
        column = "reached_preferred" if question == "goal" else "set_off_for_preferred"
        return mean_of(self.agents.loc[self.agents["level"] == level, column])

    def to_json(self) -> dict[str, Any]:
        def by_level(measure: Any) -> dict[str, Any]:
            return {level: {question: measure(level, question) for question in QUESTIONS} for level in LEVELS}

        return {
            "options": self.options.model_dump(exclude={"threads"}),
            "observers": {
                observer: {
                    information: by_level(partial(self.accuracy, observer, information))
                    for information in ("full", "partial")
                }
                for observer in self.options.observers
            },
            "partial_by_past_grids": {
                observer: [
                    by_level(partial(self.accuracy, observer, "partial", past_grids=grids))
                    for grids in range(self.options.max_past_grids + 1)
                ]
                for observer in self.options.observers
            },
            "agent": by_level(self.agent_success),
            "paper": by_level(_paper),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        accuracy = [
            dict(zip(_CELL, cell, strict=True)) | {"question": question, **measure}
            for cell, measures in self._accuracies.items()
            for question, measure in measures.items()
        ]
        by_seed = self.predictions.groupby(["seed", *_CELL], sort=False)[list(QUESTIONS)].mean()
        return {
            "accuracy": pd.DataFrame(accuracy),
            "accuracy-by-seed": by_seed.reset_index(),
            "agents": self.agents,
            "predictions": self.predictions,
        }

    def figures(self) -> dict[str, "Figure"]:
        from models_engine.gridworld.experiments import figures

        document, first = self.to_json(), self.example
        return {
            "example": figures.example(
                first.preferred, first.truth, first.ibl_last_episode, first.ibl_forecast
            ),
            "accuracy": figures.accuracy(document, QUESTIONS),
            "past-grids": figures.past_grids(document, QUESTIONS),
        }

    def summary(self) -> list[TextTable]:
        full, limited = [], []
        most = self.options.max_past_grids
        learners = [name for name in self.options.observers if name != "nearest"]
        for (question, label), level in product(QUESTIONS.items(), LEVELS):
            ours = [self.accuracy(observer, "full", level, question) for observer in self.options.observers]
            paper = _paper(level, question)
            inside = "yes" if paper["low"] <= ours[0]["value"] <= paper["high"] else "no"
            ibl, *others = map(format_score, ours)
            full.append((label, level, format_score(paper), ibl, inside, *others))
            partly = [
                format_score(self.accuracy(observer, "partial", level, question, grids))
                for observer, grids in product(learners, sorted({1, most}))
            ]
            limited.append((label, level, *partly))
        after = [f"{name}, {grids} past" for name, grids in product(learners, sorted({1, most}))]
        reached = ", ".join(f"{self.agent_success(level, 'goal')['value']:.2f}" for level in LEVELS)
        note = (
            f"Simulated: means over {self.options.pooled_agents:,} agents a level, with 95% intervals. "
            "A calibrated reading, not an independent replication: our defaults for the past grid's "
            "level and the default utility were chosen to fit the paper. The agent itself reached its "
            f"preferred object in {reached} of simple, random and complex grids."
        )
        header = [
            "Question",
            "Level",
            "Paper",
            "ibl",
            "In paper's interval",
            "bayesian",
            "nearest (baseline)",
        ]
        if "tomnet" in learners:
            header.append("tomnet")
        elif self.options.tomnet:
            note += f" tomnet is left out. {NEURAL_MISSING}"
        return [
            TextTable("Experiment 1: accuracy with full information", tuple(header), tuple(full), note),
            TextTable(
                "Experiment 1: accuracy with partial information, by number of past grids",
                ("Question", "Level", *after),
                tuple(limited),
                "The paper gives no figures here. It reports lower accuracy than with full information, and "
                "little difference between levels. The baseline uses no past grid, so it is as above.",
            ),
        ]

    @cached_property
    def _accuracies(self) -> dict[Any, dict[str, Measure]]:
        return {
            cell: {question: mean_of(rows[question]) for question in QUESTIONS}
            for cell, rows in self.predictions.groupby(_CELL, sort=False)
        }


def _paper(level: str, question: str) -> Measure:
    value, margin = PAPER[level][question]
    return {"value": value, "low": round(value - margin, 2), "high": round(value + margin, 2)}
