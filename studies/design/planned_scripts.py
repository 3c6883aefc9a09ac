"""The visits that a plan of a study's power simulates, dealt as participants' are."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from functools import partial

from models_engine.planning.layout import Script, Shown
from models_engine.questions.trial import for_models
from studies.design.arrangements import Arrangements, arrangement_ids, draw_arrangements
from studies.design.trial_order import Held, draw_plan, scenario_ids, written_plan
from studies.document import Design, Place, Role
from studies.modelling.media import stored_path

SHUFFLED_ORDERS = 12
MOST_HANDS = 120


def scripts_of(design: Design, owner_id: int, seed: int) -> list[Script]:
    """Return each condition's trials as they are written and, if they are shuffled or dealt, in other ways too."""
    scripts: list[Script] = []
    for condition, plan, arrangements in _visits(design, random.Random(seed)):
        script = _script(design, condition, plan, arrangements)
        with_stimulus = (shown.trial.showing() for shown in script if shown.trial.stimulus)
        showings = for_models(with_stimulus, partial(stored_path, owner_id))
        scripts.append(
            [shown._replace(showing=next(showings)) if shown.trial.stimulus else shown for shown in script]
        )
    return scripts


def written_scripts(design: Design) -> list[Script]:
    """Return all of each condition's trials, without what models are shown of them."""
    return [
        _script(design, condition, written_plan(design, condition), {}) for condition in design.conditions
    ]


def _visits(design: Design, rng: random.Random) -> Iterator[tuple[str, list[Place], Arrangements]]:
    """Yield visits' conditions, plans and arrangements, with the conditions in turn."""
    rounds, to_cover = math.ceil(SHUFFLED_ORDERS / len(design.conditions)), _hands_to_cover(design)
    if to_cover == 1:
        yield from ((condition, written_plan(design, condition), {}) for condition in design.conditions)
        if any(block.shuffle for block in design.blocks if block.role is Role.TASK):
            yield from ((own, draw_plan(design, own, rng), {}) for own in design.conditions * (rounds - 1))
        return
    # There are enough hands for everything to be dealt in each condition a few times, the least held first.
    rounds = min(
        to_cover * math.ceil(max(rounds / to_cover, 3)), max(MOST_HANDS // len(design.conditions), 1)
    )
    openings = {
        (index, scenario[0]): name
        for index, block in enumerate(design.blocks)
        for scenario, name in scenario_ids(block).items()
    }
    times: dict[str, Counter[str]] = {condition: Counter() for condition in design.conditions}
    for condition in design.conditions * rounds:
        held = {name: Held(own) for name, own in times[condition].items()}
        plan = draw_plan(design, condition, rng, held=held)
        arrangements = draw_arrangements(design, plan, rng, held)
        times[condition].update(openings[place] for place in plan if place in openings)
        times[condition].update(arrangement_ids(design, plan, arrangements))
        yield condition, plan, arrangements


def _hands_to_cover(design: Design) -> int:
    """Return how many people it takes for each scenario and each sampled question of the task to be dealt."""
    most = 1
    for block in (block for block in design.blocks if block.role is Role.TASK):
        for_scenarios = math.ceil(len(block.trials) / block.per_person) if block.per_person else 1
        for_questions = (
            math.ceil(namesakes / step.ask)
            for step in block.steps
            if step.ask
            for namesakes in Counter(question.key for question in step.questions).values()
        )
        most = max(most, for_scenarios * max(for_questions, default=1))
    return most


def _script(design: Design, condition: str, plan: list[Place], arrangements: Arrangements) -> list[Shown]:
    levels = design.condition_factors.get(condition, {})
    asked = {int(position): stored["slots"] for position, stored in arrangements.items()}
    return [
        Shown(block.key, step, None, condition, step.cluster[0], levels, asked.get(position))
        for position, (block, step) in enumerate(map(design.at, plan), 1)
        if block.role is Role.TASK and (step.stimulus or step.questions)
    ]
