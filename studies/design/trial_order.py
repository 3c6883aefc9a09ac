"""The order in which a visit meets a design's steps."""

import random

from models_engine.questions import fingerprint
from studies.document import Design, Place, Role
from studies.models import Script, Version


def written_plan(design: Design, condition: str) -> list[Place]:
    return [(index, step) for index, block in design.blocks_of(condition) for step in range(len(block.steps))]


def draw_plan(design: Design, condition: str, rng: random.Random, first_block: int = 0) -> list[Place]:
    """Shuffles the blocks that ask for it, and puts each attention check before a random trial.

    With fewer than two trials, the checks stay where they were written.
    """
    plan: list[Place] = []
    checks: list[list[Place]] = []
    of_condition = (block for index, block in design.blocks_of(condition) if index >= first_block)
    trial_count = sum(
        bool(step.questions) for block in of_condition if block.role is Role.TASK for step in block.steps
    )
    for index, block in design.blocks_of(condition):
        if index < first_block:
            continue
        order = list(range(len(block.steps)))
        if block.shuffle:
            trials = [step for step in order if block.steps[step].questions]
            for slot, step in zip(trials, rng.sample(trials, len(trials)), strict=True):
                order[slot] = step
        is_scattered = block.role is Role.ATTENTION and trial_count > 1 and not index == first_block > 0
        places = [(index, step) for step in order]
        if not is_scattered:
            plan += places
        for place in places if is_scattered else ():
            # A page goes with the question that follows it.
            if not checks or design.at(checks[-1][-1])[1].questions:
                checks.append([])
            checks[-1].append(place)
    for check in checks:
        # Never before the first trial, when nobody has had time to tire.
        slots = [slot for slot, place in enumerate(plan) if _is_a_trial(design, place)][1:]
        slot = rng.choice(slots)
        plan[slot:slot] = check
    return plan


def _is_a_trial(design: Design, place: Place) -> bool:
    block, step = design.at(place)
    return block.role is Role.TASK and bool(step.questions)


def script_for(version: Version, plan: list[Place]) -> tuple[Script, bool]:
    """The plan's script, and whether it is new."""
    places = version.design.script_in(plan)
    name = "s" + fingerprint([version.number, version.content_id, places])[:15]
    return Script.objects.get_or_create(version=version, name=name, defaults={"places": places})
