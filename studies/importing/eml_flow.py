"""EML's flow as conditions and blocks. Each sequence is a condition, so that people are spread evenly over them."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, permutations
from typing import Any, NamedTuple

from models_engine.errors import InputError
from models_engine.questions.names import MAX_NAME, typed_name
from studies.design.parts import changed, free_key
from studies.document import MAX_BLOCKS, MAX_CONDITIONS, MAX_STEPS, MAX_TRIES, Block, Role, Step
from studies.importing.eml_files import Config
from studies.importing.eml_text import Text
from studies.importing.files import EML_CONFIG
from studies.importing.preset import BLOCK_TITLES
from studies.importing.trials import with_own_keys

# With fewer, a block is a part of the session, and no story whose screens belong together.
FEWEST_SCENARIOS = 5
# Consent, the attention checks, the questionnaires and the debrief need room too.
ROOM_FOR_BLOCKS, ROOM_FOR_STEPS = MAX_BLOCKS - 10, MAX_STEPS - 100
MAX_IN_A_FLOW = 100_000

Screens = dict[str, list[tuple[Role, Step]]]
"""The steps of each id in a flow. A practice trial has a second step if it has feedback."""


class Order(NamedTuple):
    """One sequence of one of EML's conditions."""

    condition: str
    name: str
    blocks: list[list[str]]
    shuffles_blocks: bool
    shuffles_trials: bool

    @property
    def ids(self) -> set[str]:
        return {name for block in self.blocks for name in block}


class Placed(NamedTuple):
    role: Role
    step: Step
    shuffled_in: int | None = None
    """A number shared by the steps that are shuffled together, or None if the step keeps its place."""


class Plan(NamedTuple):
    order: Order
    runs: list[list[Placed]]
    """The steps of each block that follows the opening which all sequences share."""


def orders_in(config: Config) -> list[list[Order]]:
    """Return the sequences of each condition. A sequence's own randomisation comes before its condition's."""
    if len(config.flow) > MAX_CONDITIONS:
        raise InputError(f"{EML_CONFIG} has {len(config.flow):,} conditions. The limit is {MAX_CONDITIONS}.")
    return [
        [
            Order(
                condition.name,
                f"{condition.name} {sequence.seq_id}".strip(),
                [block for block in sequence.blocks if block],
                _first_stated(sequence.block_randomization, condition.block_randomization),
                _first_stated(sequence.stimuli_randomization, condition.stimuli_randomization),
            )
            for sequence in condition.sequences or [condition]
        ]
        for condition in config.flow
    ]


def _first_stated(*flags: bool | None) -> bool:
    return next((flag for flag in flags if flag is not None), False)


def arranged(orders: list[list[Order]], screens: Screens, text: Text) -> dict[str, Any]:
    """Return a design's conditions, their factors and its blocks, with as many sequences as a study can hold."""
    trials = {name for name, steps in screens.items() if steps[0][0] is Role.TASK}
    groups = [[each for order in group for each in _block_orders(order, trials)] for group in orders]
    every = [order for group in groups for order in group]
    if sum(1 + sum(map(len, order.blocks)) for order in every) > MAX_IN_A_FLOW:
        raise InputError(f"{EML_CONFIG}: its sequences may show {MAX_IN_A_FLOW:,} screens in all.")
    stories = _stories(every, trials)
    placed = [[(order, _placed(order, screens, stories, text)) for order in group] for group in groups]
    opening = _shared_opening([steps for group in placed for _, steps in group])
    plans = [[Plan(order, _runs(steps[len(opening) :])) for order, steps in group] for group in placed]
    kept = _those_that_fit(plans, _runs(opening), text)
    if len({len(group) for group in kept}) > 1:
        for group in kept:
            count = f"{group[0].order.condition or 'unnamed'} ({len(group)})"
            text.lose(
                "People are spread evenly over sequences, and the conditions have unequal numbers", count
            )

    by_key: dict[str, Plan] = {}
    for plan in (plan for group in kept for plan in group):
        by_key[free_key(typed_name(plan.order.name[:MAX_NAME]) or "all", by_key)] = plan
    blocks = [_block(run, None) for run in _runs(opening)]
    for key, plan in by_key.items():
        blocks += [_block(run, key if len(by_key) > 1 else None) for run in plan.runs]
    named = {key: typed_name(plan.order.condition) for key, plan in by_key.items()}
    is_a_factor = all(named.values()) and 1 < len(set(named.values())) < len(named)
    factors = {key: {"experimental_condition": name} for key, name in named.items()} if is_a_factor else {}
    return {"conditions": tuple(by_key), "condition_factors": factors, "blocks": blocks}


def _with_trials(order: Order, trials: set[str]) -> list[int]:
    """Return the indices of the blocks that hold a trial. Only these change places."""
    return [index for index, block in enumerate(order.blocks) if not trials.isdisjoint(block)]


def _block_orders(order: Order, trials: set[str]) -> Iterator[Order]:
    """Yield a sequence for each order of a few shuffled blocks. More blocks are shuffled for each visit instead."""
    slots = _with_trials(order, trials)
    if not order.shuffles_blocks or len(slots) >= FEWEST_SCENARIOS:
        yield order
    elif len(slots) < 2:
        yield order._replace(shuffles_blocks=False)
    elif all(len(order.blocks[slot]) == 1 for slot in slots):
        yield order
    else:
        for ranks in permutations(range(len(slots))):
            moved = {slot: slots[rank] for slot, rank in zip(slots, ranks, strict=True)}
            blocks = [order.blocks[moved.get(index, index)] for index in range(len(order.blocks))]
            name = f"{order.name} blocks {'-'.join(str(rank + 1) for rank in ranks)}".strip()
            yield order._replace(name=name, blocks=blocks, shuffles_blocks=False)


def _stories(orders: list[Order], trials: set[str]) -> set[str]:
    """Return the trials whose block is the same, and in the same order, in every sequence that has them."""
    blocks = {tuple(name for name in block if name in trials) for order in orders for block in order.blocks}
    counts = Counter(name for block in blocks for name in set(block))
    return {name for block in blocks if all(counts[name] == 1 for name in block) for name in block}


def _placed(order: Order, screens: Screens, stories: set[str], text: Text) -> list[Placed]:
    """Return a sequence's steps, each with its role, its scenario and the steps with which it is shuffled."""
    slots = [
        index
        for index, block in enumerate(order.blocks)
        if any(role is Role.TASK for name in block for role, _ in screens.get(name, ()))
    ]
    placed: list[Placed] = []
    for index, block in enumerate(order.blocks):
        steps = [pair for name in block for pair in screens.get(name, ())]
        names = [step.name for role, step in steps if role is Role.TASK]
        is_shuffled = order.shuffles_trials and len(names) > 1
        if order.shuffles_blocks and slots[0] <= index <= slots[-1]:
            if is_shuffled:
                text.lose("These blocks are shuffled, but the trials within each keep their order", names[0])
            placed += _moving_as_one(steps, names[0] if names else "", text)
            continue
        is_story = len(slots) >= FEWEST_SCENARIOS and not is_shuffled and stories.issuperset(names)
        for role, step in steps:
            if role is not Role.TASK:
                placed.append(Placed(role, step))
            elif is_story:
                placed.append(Placed(role, changed(step, scenario=names[0])))
            else:
                placed.append(Placed(role, step, index if is_shuffled else None))
    return _with_repeats_named(placed, text)


def _moving_as_one(steps: list[tuple[Role, Step]], scenario: str, text: Text) -> Iterator[Placed]:
    """Yield a shuffled block's steps as one scenario. Its pages join the task, so that they move with it."""
    for role, step in steps:
        if role is Role.TASK or (role is Role.PAGES and not step.questions):
            yield Placed(Role.TASK, changed(step, scenario=scenario), shuffled_in=-1)
        else:
            text.lose("No shuffled block moves past these screens", step.name)
            yield Placed(role, step)


def _with_repeats_named(placed: list[Placed], text: Text) -> list[Placed]:
    """Return the steps with a name of its own for each later showing of a screen that asks something."""
    seen: Counter[str] = Counter()
    named = []
    for each in placed:
        name = each.step.name
        seen[name] += 1
        if seen[name] > 1 and each.step.questions:
            text.lose("These screens are shown again, and any earlier answers go to the first showing", name)
            again = changed(each.step, name=f"{name[: MAX_NAME - 8]} ({seen[name]})", name_counts=True)
            named.append(each._replace(step=again))
        else:
            named.append(each)
    return named


def _shared_opening(sequences: list[list[Placed]]) -> list[Placed]:
    """Return the instructions, practice and quizzes with which all the sequences begin."""
    opening = []
    for first, *others in zip(*sequences, strict=False):
        if first.role is Role.TASK or any(other.step is not first.step for other in others):
            break
        opening.append(first)
    return opening


def _runs(placed: list[Placed]) -> list[list[Placed]]:
    return [list(run) for _, run in groupby(placed, key=lambda each: (each.role, each.shuffled_in))]


def _block(run: list[Placed], condition: str | None) -> Block:
    role = run[0].role
    fields = {
        "key": BLOCK_TITLES[role].lower(),
        "title": BLOCK_TITLES[role],
        "role": role,
        "condition": condition,
    }
    # EML sets no limit on a quiz's tries.
    options = {"tries": MAX_TRIES} if role is Role.QUIZ else {"shuffle": run[0].shuffled_in is not None}
    return Block.read(fields | options | {"steps": with_own_keys([each.step for each in run])})


def _those_that_fit(groups: list[list[Plan]], opening: list[list[Placed]], text: Text) -> list[list[Plan]]:
    """Return all the sequences if a study can hold them, and otherwise as many of each condition as it can."""

    def fit(chosen: list[list[Plan]]) -> bool:
        plans = [plan for group in chosen for plan in group]
        runs = [*opening, *(run for plan in plans for run in plan.runs)]
        steps = sum(map(len, runs))
        return len(plans) <= MAX_CONDITIONS and len(runs) <= ROOM_FOR_BLOCKS and steps <= ROOM_FOR_STEPS

    if fit(groups):
        return groups
    ranked = [_with_new_trials_first(group) for group in groups]
    count = next((n for n in range(MAX_CONDITIONS, 1, -1) if fit([group[:n] for group in ranked])), 1)
    shown = {name for group in ranked for plan in group[:count] for name in plan.order.ids}
    for plan in (plan for group in ranked for plan in group[count:]):
        text.lose("A study cannot hold all the sequences, and these are left out", plan.order.name)
        for name in sorted(plan.order.ids - shown):
            text.lose("These screens are only in sequences that are left out", name)
    return [group[:count] for group in ranked]


def _with_new_trials_first(plans: list[Plan]) -> list[Plan]:
    """Return the sequences with those first that show something which no earlier one does."""
    seen: set[str] = set()
    new: list[Plan] = []
    others: list[Plan] = []
    for plan in plans:
        (others if plan.order.ids <= seen else new).append(plan)
        seen |= plan.order.ids
    return new + others
