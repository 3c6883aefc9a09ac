"""What stops a design from being published, such as a repeated item, or a step whose outcome was shown earlier."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from models_engine.questions import Choice
from models_engine.questions.trial import Span, Stimulus
from models_engine.tables.header import column_name
from studies.catalog import domains
from studies.design.across_versions import AMENDABLE
from studies.design.builds import is_building
from studies.design.markdown import pictures_of
from studies.design.parts import changed, with_part
from studies.design.presentation import presentation_faults
from studies.document import Block, Design, Place, Role, Step
from studies.models import Study


def clashes(design: Design) -> Iterator[tuple[Place, Step, str]]:
    """Yield the place of each step that has the same item as an earlier step, with that earlier step and a message."""
    askers: dict[str, list[tuple[Block, Step, str | None]]] = defaultdict(list)
    for block_index, block in enumerate(design.blocks):
        for index, step in enumerate(block.steps):
            for item, question in step.items():
                truth = step.truths.get(question.name)
                for other, earlier, its_truth in askers[item]:
                    if None in (block.condition, other.condition) or block.condition == other.condition:
                        fault = (
                            f"“{step.title}” repeats “{question.prompt}”, with the same title, text and stimulus "
                            f"as before. Change one of those, or delete the step ({step.name or step.key})."
                        )
                    elif truth != its_truth and block.role in AMENDABLE and other.role in AMENDABLE:
                        fault = (
                            f"“{question.prompt}” in “{step.title}” has another right answer in another block: "
                            f"{other.condition} and {block.condition} see {step.name or step.key} alike. "
                            "If both are meant, give one of the steps another title."
                        )
                    else:
                        continue
                    yield (block_index, index), earlier, fault
                    break
                askers[item].append((block, step, truth))


def with_names_in_ids(design: Design) -> Design:
    """Put the trial's name into the ids of all trials that ask the same, so that no id depends on their order."""
    names = defaultdict(set)
    for _, step in design.steps():
        for item in step.item_ids:
            names[item].add(step.name)

    def marked(step: Step) -> Step:
        return (
            changed(step, name_counts=True) if any(len(names[item]) > 1 for item in step.item_ids) else step
        )

    return changed(
        design, blocks=[changed(block, steps=tuple(map(marked, block.steps))) for block in design.blocks]
    )


def with_distinct_item_ids(design: Design) -> Design:
    """Return the design with a step's title or name in its items' ids, where nothing else tells two steps apart."""
    for place, earlier, _ in list(clashes(design)):
        step = design.at(place)[1]
        if not step.title_counts and step.title != earlier.title:
            design = with_part(design, place, lambda step: changed(step, title_counts=True))
        elif not step.name_counts and step.name != earlier.name:
            design = with_part(design, place, lambda step: changed(step, name_counts=True))
    return design


class Spoiler(NamedTuple):
    """A step that someone would be asked about after they have seen what follows its cut."""

    stimulus: Stimulus
    message: str


def spoilers(design: Design) -> list[Spoiler]:
    found = [spoiler for block in design.blocks if block.shuffle for spoiler in _if_shuffled(block)]
    for condition in design.conditions:
        found += _by_feedback(design, condition)
        shown: dict[str, list[Span]] = defaultdict(list)
        for step, span in (pair for _, block in design.blocks_of(condition) for pair in _spans(block)):
            earlier = shown[span.timeline]
            if step.stimulus and step.questions and any(other.gives_away(span) for other in earlier):
                cut, end = map(step.stimulus.format_cut, (span.cut, max(other.end for other in earlier)))
                is_in_order = all(other.cut <= span.cut for other in earlier)
                cure = (
                    "Do not show the rest after the earlier answer"
                    if is_in_order
                    else "Put them back in time order"
                )
                message = (
                    f"In condition {condition}, the {step.stimulus.noun} that stops at {cut} comes after one that runs "
                    f"to {end}, which gives its outcome away. {cure}: "
                    f"it is “{step.title}” ({step.key})."
                )
                found.append(Spoiler(step.stimulus, message))
            earlier.append(span)
    return found


def _spans(block: Block) -> Iterator[tuple[Step, Span]]:
    for step in (block.steps[index] for scenario in block.scenarios for index in scenario):
        if step.stimulus and (span := step.stimulus.span(step.cut, step.reveal)):
            yield step, span


def _by_feedback(design: Design, condition: str) -> Iterator[Spoiler]:
    """Yield the steps that follow feedback on an earlier pause of their stimulus, which may give them away."""
    with_feedback: dict[str, list[tuple[Block, Step, Span]]] = defaultdict(list)
    for _, block in design.blocks_of(condition):
        for step, span in _spans(block):
            for earlier_block, earlier, part in with_feedback[span.timeline]:
                is_apart = earlier_block is not block or _are_apart(step, earlier)
                if step.stimulus and step.questions and part.cut < span.cut and is_apart:
                    first, second = (each.name or each.key for each in (earlier, step))
                    message = f"The feedback on {first} comes before {second}, which shows more of the same."
                    yield Spoiler(step.stimulus, f"{message} Give them one scenario.")
                    break
            if block.feedback and step.truths:
                with_feedback[span.timeline].append((block, step, span))


def _are_apart(step: Step, other: Step) -> bool:
    return other is not step and not (step.scenario and step.scenario == other.scenario)


def _if_shuffled(block: Block) -> Iterator[Spoiler]:
    by_timeline: dict[str, list[tuple[Step, Span]]] = defaultdict(list)
    for step, span in _spans(block):
        by_timeline[span.timeline].append((step, span))
    for parts in by_timeline.values():
        for step, span in parts:
            is_given_away = any(_are_apart(step, other) and part.gives_away(span) for other, part in parts)
            if step.stimulus and step.questions and is_given_away:
                noun = step.stimulus.noun
                yield Spoiler(
                    step.stimulus,
                    f"“{block.title}” is shuffled, but its {noun}s must stay in time order: "
                    f"one shows how another ends. Give {step.name or step.key} and the others one scenario.",
                )


MAX_SCORED_QUESTIONS = 200
"""The scorer's limit, which is not imported since that would load all its libraries."""


def faults_of(study: Study, design: Design) -> list[str]:
    """Return the reasons why the design cannot be published in this study."""
    stored = set(study.pictures.values_list("hash", flat=True))
    faults = []
    if is_building(study):
        faults.append("The draft is being generated anew. Wait for that, or cancel it on the overview.")
    faults += [
        f"“{step.title}” in “{block.title}” shows a picture that this study does not have."
        for block, step in design.steps()
        if pictures_of(step) - stored
    ]
    faults += faults_in(design)
    faults += [fault for domain in domains() for fault in domain.faults(study, design)]
    return list(dict.fromkeys(faults))


def faults_in(design: Design) -> list[str]:
    """Return the faults that the design would have in any study."""
    faults = [f"The block “{block.title}” has no steps." for block in design.blocks if not block.steps]
    for block, step in design.steps():
        faults += [f"“{step.title}” in “{block.title}” {fault}." for fault in _of_step(block, step)]
    for block in design.blocks:
        if block.steps and block.role is Role.CONSENT and not any(step.declines for step in block.steps):
            faults.append(f"The consent block “{block.title}” gives no way to decline.")
        is_marked = block.role in (Role.QUIZ, Role.ATTENTION, Role.SCALE)
        if block.steps and is_marked and not any(step.truths for step in block.steps):
            faults.append(
                f"No question of “{block.title}” has a right answer, so nobody can fail it or score on it."
            )
    for condition in design.conditions:
        faults += _of_condition(design, condition)
    faults += _too_many_names(design)
    faults += _of_condition_factors(design)
    faults += [fault for _, _, fault in clashes(design)]
    faults += [spoiler.message for spoiler in spoilers(design)]
    return faults


def _of_step(block: Block, step: Step) -> Iterator[str]:
    if not (step.whole_text.strip() or step.stimulus or step.questions):
        yield "is empty"
    for asked in step.questions:
        if asked.name in step.declines and not (asked.required and isinstance(asked.format, Choice)):
            yield "asks for consent, so that question must be a single choice, and required"
    if step.reveal and block.role is Role.QUIZ:
        yield "cannot reveal its ending in a quiz"
    yield from presentation_faults(block, step)


def _of_condition(design: Design, condition: str) -> Iterator[str]:
    blocks = [block for _, block in design.blocks_of(condition)]
    if not blocks:
        yield f"Condition {condition} has no block."
    surveyed = (step for block in blocks if block.role is Role.SURVEY for step in block.steps)
    for name, count in Counter(asked.name for step in surveyed for asked in step.questions).items():
        if count > 1:
            yield f"Two survey questions are named {name}, and would share a column. Change a Name in the data."


def _of_condition_factors(design: Design) -> Iterator[str]:
    between = {column_name(name): name for levels in design.condition_factors.values() for name in levels}
    of_trials = {column_name(name) for _, step in design.steps() for name in step.factors}
    for column in sorted(between.keys() & of_trials):
        yield f"{between[column]} is a factor both of the conditions and of the trials. Rename one."


def _too_many_names(design: Design) -> Iterator[str]:
    scored = {(block.key, asked.key) for block, step in design.steps(Role.TASK) for asked in step.questions}
    if len(scored) > MAX_SCORED_QUESTIONS:
        yield (
            f"The task has {len(scored)} differently named questions, and the report takes {MAX_SCORED_QUESTIONS}. "
            "Give those that are to be scored together the same name."
        )
