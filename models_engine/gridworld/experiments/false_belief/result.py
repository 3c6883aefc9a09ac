"""Running Experiment 2, and its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from models_engine.gridworld.experiments.false_belief.options import DISTANCES, Options
from models_engine.gridworld.experiments.false_belief.protocol import AGENT_TYPES, Case, Outcome, simulate
from models_engine.gridworld.experiments.false_belief.statistics import jensen_shannon, t_test
from models_engine.gridworld.experiments.summary import Measure, mean_of
from models_engine.progress import Progress, map_with_progress
from models_engine.text_table import TextTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
"""Observer against agent, from the paper's section 4.1."""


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
    """For agents of one type, distance and seed: how far the swap moves the endings, or their prediction."""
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
        """By distance."""
        rows = self.agents[self.agents["agent_type"] == agent_type]
        return [mean_of(scores) for _, scores in rows.groupby("distance")[name]]

    def t_tests(self) -> list[dict[str, Any]]:
        groups = self.agents.groupby(["agent_type", "swap"])
        return [
            {"agent_type": agent_type, "swap": swap, "score": name, "agents": len(rows)}
            | {"difference": float(rows[name].mean() - rows["agent"].mean())}
            | t_test(rows[name], rows["agent"])
            for agent_type, swap in PAPER_TESTS
            for rows in [groups.get_group((agent_type, swap))]
            for name in ("observer", "held_out")
        ]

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
        from models_engine.gridworld.experiments.false_belief import figures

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
