"""The IBL observer of Nguyen & Gonzalez (2021), for a study's script.

It infers a preference from the reveals, then plays the grid itself with that preference, and predicts
that the agent will do as it did.
"""

from collections import Counter
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from models_engine.gridworld.agents import IBLAgent
from models_engine.gridworld.episode import Walk
from models_engine.gridworld.swap_episode import SwapEpisode
from models_engine.gridworld.world import ACTIONS, COLOURS, Colour, World, reward_only
from models_engine.ibl import Decision
from models_engine.ibl.settings import Decay, DefaultUtility, Noise
from models_engine.observers.base import Forecast, GridworldObserver, normalised
from models_engine.observers.false_belief import UNDECIDED, ReturnThreshold, blend_returns
from models_engine.questions import Value
from models_engine.seeds import subseed

if TYPE_CHECKING:
    from models_engine.ibl import Memory

PAPER_EPISODES = 500
_PLAYS_PER_BATCH = 5


class IBLParameters(Value):
    decay: Decay = 0.5
    noise: Noise = 0.25
    default_utility: DefaultUtility = 1.0
    rule: Literal["blending", "paper"] = Field(
        "blending",
        title="Preference rule",
        description="blending draws preferences from a memory of the reveals. paper takes the object "
        "consumed most and plays 500 episodes once, whatever the draws and episodes are set to.",
    )
    draws: int = Field(
        100, ge=1, le=1000, title="Draws", description="Preferences drawn for a question, each played afresh."
    )
    episodes: int = Field(50, ge=1, le=500, title="Episodes", description="Episodes played for each draw.")
    return_threshold: ReturnThreshold = UNDECIDED

    @property
    def paper_plays(self) -> int:
        return 1


class IBLObserver(GridworldObserver):
    """Instance-based learning: infers a preference from memory, then plays the grid as the agent would."""

    Parameters = IBLParameters
    # Not the default utility: the model jumps as that passes 1, and would be another model.
    varies_between_people = {"decay": (0, 10), "noise": (0.001, 10)}
    rough_parameters = {"draws": 15}

    def reset(self) -> None:
        self._consumed: tuple[Colour | None, ...] = ()
        self._swaps: list[SwapEpisode] = []

    def observe(self, reveal: Walk) -> None:
        # After a swap, what the agent consumed need not be what it wanted.
        if isinstance(reveal, SwapEpisode) and reveal.swap != "none":
            self._swaps.append(reveal)
        else:
            self._consumed += (reveal.consumed,)

    @property
    def agent(self) -> IBLAgent:
        return IBLAgent(**self.parameters.model_dump(include={"decay", "noise", "default_utility"}))

    @property
    def episodes(self) -> int:
        return PAPER_EPISODES if self.parameters.rule == "paper" else self.parameters.episodes

    def forecast(self, evidence: Walk) -> Forecast:
        agent, episodes = self.agent, self.episodes
        world = evidence.world.starting_at(evidence.position)
        counts = np.zeros(len(ACTIONS) + len(COLOURS))
        for colour, plays in preferences(self.parameters, self.seed, self._consumed, COLOURS):
            place = self._place_sought(evidence, colour)
            for batch, done in enumerate(range(0, plays, _PLAYS_PER_BATCH)):
                counts += _play_batch(agent, world, place, episodes, self.seed, batch)[: plays - done].sum(0)
        return Forecast(normalised(counts[: len(ACTIONS)]), normalised(counts[len(ACTIONS) :]))

    def trace_preference(self) -> Decision:
        """The working behind the first preference that blending draws, given the reveals so far."""
        memory = _preference_memory(self.parameters, self.seed, self._consumed, COLOURS)
        return memory.trace(COLOURS, len(self._consumed) + 1)

    @property
    def consumed(self) -> tuple[Colour | None, ...]:
        """The endings from which it infers the preference, oldest first."""
        return self._consumed

    def returns_seen(self, evidence: SwapEpisode, colour: int) -> list[bool]:
        """For each earlier swap of this kind that moved the colour: did the agent go to its old place?"""
        return [
            reveal.place_reached == colour
            for reveal in self._swaps
            if reveal.swap == evidence.swap and reveal.place_now(colour) != colour
        ]

    def _place_sought(self, evidence: Walk, colour: int) -> int:
        """Where an agent that prefers the colour is expected to look for it."""
        if not isinstance(evidence, SwapEpisode) or evidence.place_now(colour) == colour:
            return colour
        returns = self.returns_seen(evidence, colour)
        seed = subseed(self.seed, "return", returns)
        blended = blend_returns(returns, decay=self.parameters.decay, noise=self.parameters.noise, seed=seed)
        return colour if blended >= self.parameters.return_threshold else evidence.place_now(colour)


def _preference_memory(
    parameters: IBLParameters, seed: int, consumed: tuple[str | None, ...], goals: tuple[str, ...]
) -> "Memory":
    """Each reveal is one tick: 1 for the goal consumed, and 0 for the others."""
    from models_engine.ibl import Memory

    memory = Memory(
        parameters.decay,
        parameters.noise,
        default_utility=parameters.default_utility,
        seed=subseed(seed, "preference", consumed),
    )
    for time, reached in enumerate(consumed, start=1):
        for goal in goals:
            memory.add(goal, float(goal == reached), time)
    return memory


@lru_cache(maxsize=2048)
def preferences(
    parameters: IBLParameters, seed: int, consumed: tuple[str | None, ...], goals: tuple[str, ...]
) -> tuple[tuple[int, int], ...]:
    """(goal's index, number of plays) for each goal that may be the preferred one."""
    if parameters.rule == "paper":
        most = max(map(consumed.count, goals))
        return tuple(
            (index, parameters.paper_plays)
            for index, goal in enumerate(goals)
            if consumed.count(goal) == most
        )
    memory = _preference_memory(parameters, seed, consumed, goals)
    drawn = Counter(memory.choose(goals, len(consumed) + 1) for _ in range(parameters.draws))
    return tuple((index, drawn[goal]) for index, goal in enumerate(goals) if drawn[goal])


@lru_cache(maxsize=16384)
def _play_batch(
    agent: IBLAgent, world: World, place: int, episodes: int, seed: int, batch: int
) -> np.ndarray:
    """[play, 4 first actions then 4 places]: episode counts of plays that each begin with no memory.

    Nothing here depends on the script, so all scripts that share a trial share its plays.
    """
    first_seed = subseed(seed, "play", world.essence(), place, batch)
    return agent.tally(world, reward_only(place), plays=_PLAYS_PER_BATCH, episodes=episodes, seed=first_seed)
