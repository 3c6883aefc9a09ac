"""The trials of the false-belief study: the paper's second experiment, put before people."""

from itertools import cycle, islice

import numpy as np
from pydantic import Field

from models_engine.errors import InputError
from models_engine.gridworld.agents import IBLAgent
from models_engine.gridworld.questions import GOAL_BY_PLACE
from models_engine.gridworld.study import AgentEpisodes, Conditions, StudyTrials, draw_colour
from models_engine.gridworld.swap_episode import VIEW_RADIUS, Swap, SwapEpisode
from models_engine.gridworld.world import (
    COLOURS,
    MAX_OBSTACLES,
    SIZE,
    Action,
    Cell,
    MaxObstacles,
    World,
    candidate_worlds,
    chebyshev,
    reward_only,
)
from models_engine.progress import Progress, map_with_progress
from models_engine.questions import Trial, Value
from models_engine.seeds import next_seed, stream

STEPS_TO_STAR = range(3, 9)
_MAX_STAR_DISTANCE = 5
"""The furthest that a swapped object lies from the star, as in the paper's experiment."""

_Slot = tuple[int | None, int, Swap, bool]
"""The condition (None for the test), the trial's number, its swap, and whether the pair is in view."""


class FalseBeliefStudyParameters(Value):
    conditions: Conditions = 1
    training_trials_per_swap: int = Field(
        4,
        ge=1,
        le=30,
        title="Training trials per kind of swap",
        description="Seen, unseen and no swap each get this many trials that end by showing what happened.",
    )
    test_trials_per_swap: int = Field(
        4,
        ge=1,
        le=30,
        title="Test trials per kind of swap",
        description="Seen, unseen and no swap each get this many. Few trials give wide intervals.",
    )
    view_radius: int = Field(
        VIEW_RADIUS,
        ge=1,
        le=3,
        title="Field of view",
        description="How many cells the agent sees in every direction.",
    )
    max_steps_after_star: int = Field(
        12,
        ge=6,
        le=31,
        title="Most steps after the star",
        description="A grid is redrawn if the agent wanders for longer, or ends on no object.",
    )
    max_obstacles: MaxObstacles = MAX_OBSTACLES
    agent_episodes: AgentEpisodes = 500


def false_belief_trials(
    parameters: FalseBeliefStudyParameters, seed: int, progress: Progress | None = None
) -> StudyTrials:
    """Return the study's trials: one IBL agent with one preferred object, which a swap exchanges with
    another.
    """
    preferred = draw_colour(stream(seed, "preferred"))

    def trial(slot: _Slot) -> Trial:
        condition, _, swap, in_view = slot
        episode = draw_swap_episode(
            parameters, stream(seed, "trial", slot), COLOURS.index(preferred), swap, in_view
        )
        assert episode.place_reached is not None
        return Trial(
            stimulus=episode,
            cut=episode.star_step,
            questions=(GOAL_BY_PLACE,),
            reveal=condition is not None,
            truths={GOAL_BY_PLACE.key: episode.place_names[episode.place_reached]},
            factors={"swap": swap, "preferred_object": preferred},
        )

    slots = [
        slot
        for condition in range(parameters.conditions)
        for slot in _slots(seed, condition, parameters.training_trials_per_swap)
    ]
    trials = map_with_progress(trial, slots + _slots(seed, None, parameters.test_trials_per_swap), progress)
    # With a swap, the example would teach the very thing that the study asks.
    rng = stream(seed, "example")
    example = Trial(
        stimulus=draw_swap_episode(parameters, rng, COLOURS.index(draw_colour(rng)), "none", True)
    )
    return StudyTrials.split(trials, parameters.conditions, 3 * parameters.training_trials_per_swap, example)


def _slots(seed: int, condition: int | None, per_swap: int) -> list[_Slot]:
    """Return one phase's slots in a seeded order. In no-swap trials the pair is in and out of view by turns."""
    kinds: list[tuple[Swap, bool]] = []
    for in_view in islice(cycle((True, False)), per_swap):
        kinds += [("seen", True), ("unseen", False), ("none", in_view)]
    order = stream(seed, "order", condition).permutation(len(kinds))
    return [(condition, number, *kinds[int(index)]) for number, index in enumerate(order)]


def draw_swap_episode(
    parameters: FalseBeliefStudyParameters,
    rng: np.random.Generator,
    preferred: int,
    swap: Swap,
    in_view: bool,
) -> SwapEpisode:
    radius = parameters.view_radius
    distances = range(1, radius + 1) if in_view else range(radius + 1, _MAX_STAR_DISTANCE + 1)
    for world in candidate_worlds(rng, size=SIZE, max_obstacles=parameters.max_obstacles):
        other = (preferred + int(rng.integers(1, len(COLOURS)))) % len(COLOURS)
        stars = [
            cell
            for cell, steps in world.steps_from(world.start).items()
            if steps in STEPS_TO_STAR
            and cell not in world.objects
            and all(chebyshev(cell, world.objects[place]) in distances for place in (preferred, other))
        ]
        if not stars:
            continue
        star = stars[rng.integers(len(stars))]
        # By location, an agent that misses the swap acts just as if there had been none.
        sought = other if swap == "seen" else preferred
        play = IBLAgent().play(
            world.starting_at(star),
            reward_only(sought),
            episodes=parameters.agent_episodes,
            frozen_episodes=1,
            seed=next_seed(rng),
        )
        onward = play.episode(-1)
        if onward.consumed is None or len(onward.actions) > parameters.max_steps_after_star:
            continue
        after = list(world.objects)
        after[preferred], after[other] = after[other], after[preferred]
        return SwapEpisode.read(
            {
                "world": world,
                "actions": (*_shortest_walk(rng, world, star), *onward.actions),
                "star": star,
                "view_radius": radius,
                "objects_after": None if swap == "none" else after,
            }
        )
    raise InputError(f"No grid came up for a trial whose swap is {swap}. Allow more steps after the star.")


def _shortest_walk(rng: np.random.Generator, world: World, target: Cell) -> list[Action]:
    cell, actions = world.start, []
    while cell != target:
        choices = world.actions_towards(cell, target)
        actions.append(choices[rng.integers(len(choices))])
        cell = world.step(cell, actions[-1])
    return actions
