"""How a visit's screens are arranged: their sides, which of their questions are asked, and the order of options."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from models_engine.questions import Question
from models_engine.questions.formats.options import Options
from studies.design.trial_order import Held
from studies.document import Design, Place, Step
from studies.models import Visit

Arrangements = dict[str, dict[str, Any]]
"""As a visit stores them: the fields of an `Arrangement` by position, for the steps that vary."""


class Arrangement(NamedTuple):
    swapped: bool
    slots: Sequence[int]
    """The slot under which each answer on the screen is stored, from top to bottom."""

    def shown_slot(self, step: Step, slot: int) -> int:
        """Return the slot of the question that this person read, for an answer that is stored under `slot`."""
        return step.counterparts[slot].slot if self.swapped else slot

    def turned(self, step: Step, slot: int, answer: str) -> str:
        """Return a given answer as it is stored, or a stored one as it was given."""
        return step.counterparts[slot].answer(answer) if self.swapped else answer


def arrangement_of(visit: Visit, position: int) -> Arrangement:
    if stored := visit.arrangements.get(str(position)):
        return Arrangement(**stored)
    return Arrangement(False, range(len(visit.step_at(position)[1].questions)))


def option_order(visit: Visit, position: int, question: Question) -> list[str] | None:
    """Return this visit's order of the options, or None if they are not shuffled. A hash decides, so none is stored."""
    if not (isinstance(question.format, Options) and question.format.shuffle):
        return None
    where = f"{visit.pseudonym}:{position}:{question.name}:"
    return sorted(question.format.values, key=lambda value: hashlib.sha256((where + value).encode()).digest())


def draw_arrangements(
    design: Design, plan: Sequence[Place], rng: random.Random, held: Mapping[str, Held]
) -> Arrangements:
    """Deal the sides and the questions that the fewest people hold. `held` is keyed by `arrangement_ids`."""
    arrangements: Arrangements = {}
    swaps: dict[tuple[int, tuple[int, ...]], bool] = {}
    for position, (block_index, index) in enumerate(plan, 1):
        block, step = design.at((block_index, index))
        if not step.varies:
            continue
        swapped = False
        if step.sides == "random":
            sides = sorted(
                rng.sample([False, True], 2), key=lambda own: held.get(_side_id(step, own), Held())
            )
            # A scenario goes on showing the same two things, so they keep their sides.
            swapped = swaps.setdefault((block_index, block.scenario_of[index]), sides[0])
        as_read = [each.slot for each in step.counterparts] if swapped else range(len(step.questions))
        arrangements[str(position)] = {"swapped": swapped, "slots": _sampled(step, as_read, rng, held)}
    return arrangements


def _sampled(step: Step, slots: Sequence[int], rng: random.Random, held: Mapping[str, Held]) -> list[int]:
    """Return the slots to ask. Those that share a name are sampled and shuffled, and stand where the first stood."""
    if step.ask is None:
        return list(slots)
    by_name = defaultdict(list)
    for slot in slots:
        by_name[step.questions[slot].key].append(slot)
    asked = []
    for group in by_name.values():
        pack = sorted(rng.sample(group, len(group)), key=lambda slot: held.get(_asked_id(step, slot), Held()))
        hand = pack[: step.ask]
        asked += rng.sample(hand, len(hand))
    return asked


def arrangement_ids(design: Design, plan: Sequence[Place], arrangements: Arrangements) -> Iterator[str]:
    """Yield an id for each side and each sampled question that a visit was dealt. They hold across versions."""
    for position, stored in arrangements.items():
        step = design.at(plan[int(position) - 1])[1]
        if step.sides == "random":
            yield _side_id(step, stored["swapped"])
        if step.ask:
            yield from (_asked_id(step, slot) for slot in stored["slots"])


def _side_id(step: Step, swapped: bool) -> str:
    return f"{step.item_ids[0] if step.questions else step.key} {'swapped' if swapped else 'as written'}"


def _asked_id(step: Step, slot: int) -> str:
    return f"{step.item_ids[slot]} asked"
