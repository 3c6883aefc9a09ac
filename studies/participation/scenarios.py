"""What a step owes to its neighbours: where it plays on from, what may load ahead, and the feedback."""

from typing import Any

from studies.catalog import preloaded_names
from studies.document import Role
from studies.models import Visit

POINTS = 10
"""The points that a right answer earns in feedback."""


def plays_from(visit: Visit, position: int) -> float:
    """Return where playback starts: where the step before stopped the same scenario's stimulus, or else 0."""
    step = visit.step_at(position)[1]
    if position == 1 or not step.scenario:
        return 0
    before = visit.step_at(position - 1)[1]
    is_the_same = (before.scenario, before.stimulus) == (step.scenario, step.stimulus)
    if not is_the_same or before.cut is None or before.reveal:
        return 0
    stop = step.stimulus and step.stimulus.span(step.cut, reveal=False)
    return before.cut if stop and before.cut < stop.cut else 0


def may_load_ahead(visit: Visit, position: int) -> bool:
    """Return whether the next step's media can reach the browser while this one is open, and give nothing away.

    That holds after a step that asks nothing, and between shuffled scenarios, which may come in any order.
    """
    if not 1 <= position < len(visit.plan):
        return False
    (block_index, index), (next_block, next_index) = visit.plan[position - 1 : position + 1]
    block, step = visit.step_at(position)
    is_unrelated = block.shuffle and block_index == next_block and next_index not in block.scenario_of[index]
    is_safe = not step.questions or (is_unrelated and block.role is Role.TASK)
    return is_safe and bool(preloaded_names(visit.step_at(position + 1)[1]))


def feedback_after(visit: Visit, position: int) -> dict[str, Any] | None:
    if position == 0:
        return None
    block_index, step_index = visit.plan[position - 1]
    due = visit.step_at(position)[0].feedback_after(step_index)
    if not due:
        return None
    lines, total = [], 0
    stored = visit.responses.filter(position__lte=position, attempt=1).order_by("position", "slot")
    for at, slot, answer in stored.values_list("position", "slot", "answer"):
        block, step = visit.step_at(at)
        question = step.questions[slot]
        truth = step.truths.get(question.name)
        if not (block.feedback and truth):
            continue
        points = round(POINTS * question.format.credit(answer, truth)) if answer else 0
        total += points
        if visit.plan[at - 1][0] == block_index and (visit.plan[at - 1][1], slot) in due:
            given, right = map(question.format.in_words, (answer, truth))
            lines.append({"prompt": question.prompt, "answer": given, "truth": right, "points": points})
    return {"position": position, "lines": lines, "most": POINTS, "total": total}
