"""Which of a design's steps a visit meets, and in what order."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from models_engine.questions import fingerprint
from studies.document import Block, Design, Place, Role
from studies.models import Script, Version


class Held(NamedTuple):
    """How many people hold a scenario. Scenarios are sorted by these counts, and the least held are dealt first."""

    in_condition: int = 0
    overall: int = 0
    by_finishers: int = 0


def scenario_ids(block: Block) -> dict[tuple[int, ...], str]:
    """Return an id for each of the block's scenarios. It is made of the items, so it holds across versions."""
    ids = {}
    seen: Counter[str] = Counter()
    for scenario in block.trials:
        items = " ".join(sorted(item for index in scenario for item in block.steps[index].item_ids))
        # Scenarios that have the same items are numbered, so that each gets its share.
        seen[items] += 1
        ids[scenario] = f"{items} {seen[items]}"
    return ids


def written_plan(design: Design, condition: str) -> list[Place]:
    blocks = design.blocks_of(condition)
    return [(index, step) for index, block in blocks for scenario in block.scenarios for step in scenario]


def draw_plan(
    design: Design,
    condition: str,
    rng: random.Random,
    first_block: int = 0,
    held: Mapping[str, Held] | None = None,
) -> list[Place]:
    """Return the places of a visit's steps, sampled and shuffled, with each attention check before a random trial.

    `held` is keyed by `scenario_ids`. With fewer than two trials, the checks stay where they were written.
    """
    plan: list[Place] = []
    checks: list[list[Place]] = []
    blocks = [(index, block) for index, block in design.blocks_of(condition) if index >= first_block]
    hands = {index: _dealt(block, held or {}, rng) for index, block in blocks}
    trial_count = sum(len(hands[index]) for index, block in blocks if block.role is Role.TASK)
    for index, block in blocks:
        opens_a_preview = first_block > 0 and index == first_block
        is_scattered = block.role is Role.ATTENTION and trial_count > 1 and not opens_a_preview
        places = [(index, step) for scenario in _order(block, hands[index], rng) for step in scenario]
        if not is_scattered:
            plan += places
            continue
        for place in places:
            # A page goes with the question that follows it.
            if not checks or design.at(checks[-1][-1])[1].questions:
                checks.append([])
            checks[-1].append(place)
    tasks = ((index, block) for index, block in blocks if block.role is Role.TASK)
    openings = {(index, trial[0]) for index, block in tasks for trial in block.trials}
    for check in checks:
        # A check never comes before the first trial, when nobody has had time to tire.
        slot = rng.choice([slot for slot, place in enumerate(plan) if place in openings][1:])
        plan[slot:slot] = check
    return plan


def _order(block: Block, hand: Sequence[tuple[int, ...]], rng: random.Random) -> list[tuple[int, ...]]:
    """Return the block's pages and the dealt scenarios in the order to show them. Pages keep their places."""
    dealt = set(hand)
    left_out = set(block.trials) - dealt
    order = [scenario for scenario in block.scenarios if scenario not in left_out]
    if block.shuffle:
        slots = [slot for slot, scenario in enumerate(order) if scenario in dealt]
        shuffled = rng.sample([order[slot] for slot in slots], len(slots))
        for slot, scenario in zip(slots, shuffled, strict=True):
            order[slot] = scenario
    return order


def _dealt(block: Block, held: Mapping[str, Held], rng: random.Random) -> Sequence[tuple[int, ...]]:
    """Return the least held scenarios, as many as a visit gets. Ties fall at random, so no two always come together."""
    if block.per_person is None or block.per_person >= len(block.trials):
        return block.trials
    ids, pack = scenario_ids(block), rng.sample(block.trials, len(block.trials))
    pack.sort(key=lambda scenario: held.get(ids[scenario], Held()))
    return pack[: block.per_person]


def script_for(version: Version, plan: list[Place]) -> tuple[Script, bool]:
    """Return the plan's script, and whether it is new."""
    new = unsaved_script(version, plan)
    return Script.objects.get_or_create(
        version=version, order=new.order, defaults={"name": new.name, "places": new.places}
    )


def unsaved_script(version: Version, plan: list[Place]) -> Script:
    places = version.design.script_in(plan)
    name = "s" + fingerprint([version.number, version.content_id, places])[:15]
    return Script(version=version, order=fingerprint(places), name=name, places=places)
