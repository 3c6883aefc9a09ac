"""All that the browser is ever sent about a visit. Truths, factors, ids and conditions are never in it."""

from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt

from studies.document import Role
from studies.models import Outcome, Visit

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def screen_after(visit: Visit, steps_done: int) -> dict[str, Any]:
    """What follows the first `steps_done` steps, which must be stored: the last one's reveal, then the next.

    The reveal comes with every reply until the next step is done, so a reload cannot make a person miss
    what the models are shown.
    """
    if steps_done > visit.steps_done:
        raise ValueError("a screen cannot run ahead of the stored answers")
    has_ended = visit.outcome != Outcome.UNDER_WAY and steps_done == visit.steps_done
    return {
        "pool": visit.pool,
        "steps_done": steps_done,
        "steps_total": len(visit.plan),
        "reveal": _reveal(visit, steps_done),
        "step": None if has_ended else _step(visit, steps_done + 1),
        "end": {"outcome": visit.outcome, "completion_code": visit.completion_code} if has_ended else None,
    }


def _step(visit: Visit, position: int) -> dict[str, Any]:
    block, step = visit.step_at(position)
    return {
        "position": position,
        **_heading(visit, position),
        "html": _html(step.text),
        "stimulus": step.showing().evidence.for_player() if step.stimulus else None,
        "questions": [
            question.model_dump(mode="json", include={"key", "prompt", "format", "required"})
            for question in step.questions
        ],
        "section": block.title,
    }


def _reveal(visit: Visit, position: int) -> dict[str, Any] | None:
    if position == 0:
        return None
    block, step = visit.step_at(position)
    whole = step.showing().reveal if step.reveal else None
    if whole is None:
        return None
    return {
        "position": position,
        **_heading(visit, position),
        "stimulus": whole.for_player(),
        "from": step.cut or 0,
        "section": block.title,
    }


def _heading(visit: Visit, position: int) -> dict[str, Any]:
    block, step = visit.step_at(position)
    if block.role is not Role.TASK:
        return {"title": step.title, "round": None}
    block_index = visit.plan[position - 1][0]
    number = sum(place[0] == block_index for place in visit.plan[:position])
    return {"title": step.title, "round": {"number": number, "of": len(block.steps)}}


@lru_cache(maxsize=256)
def _html(text: str) -> str:
    return _MARKDOWN.render(text)
