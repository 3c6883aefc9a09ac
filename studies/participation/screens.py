"""All that the browser is ever sent about a visit. Truths, factors, ids and conditions are never in it."""

import hashlib
from typing import Any

from models_engine.questions import Question
from models_engine.questions.formats.options import Options
from studies.catalog import preloaded_names
from studies.design.markdown import as_html
from studies.document import QUIZ_TRIES, Role
from studies.models import Outcome, Visit
from studies.participation.endings import ending_of
from studies.participation.passes import media_key
from studies.participation.scenarios import feedback_after, may_load_ahead, plays_from


def current_screen(visit: Visit) -> dict[str, Any]:
    return screen_after(visit, visit.steps_done, failed_tries=visit.failed_tries)


def screen_after(visit: Visit, steps_done: int, *, failed_tries: int = 0) -> dict[str, Any]:
    """Return the screen after the first `steps_done` steps, which must be stored: any reveal, then the next step.

    The reveal comes with every reply until the next step is done, so a reload cannot make a person miss what the
    models are shown.
    """
    if steps_done > visit.steps_done:
        raise ValueError("a screen cannot run ahead of the stored answers")
    has_ended = visit.outcome != Outcome.UNDER_WAY and steps_done == visit.steps_done
    return {
        "title": visit.version.design.title,
        "pool": visit.pool,
        "steps_done": steps_done,
        "steps_total": len(visit.plan),
        "reveal": None if visit.withdrawn_at else _reveal(visit, steps_done),
        "feedback": None if visit.withdrawn_at else feedback_after(visit, steps_done),
        "step": None if has_ended else _step(visit, steps_done + 1, failed_tries + 1),
        "end": ending_of(visit) if has_ended else None,
    }


def option_order(visit: Visit, position: int, question: Question) -> list[str] | None:
    """Return this visit's order of the options, or None if they are not shuffled. A hash decides, so none is stored."""
    if not (isinstance(question.format, Options) and question.format.shuffle):
        return None
    where = f"{visit.pseudonym}:{position}:{question.name}:"
    return sorted(question.format.values, key=lambda value: hashlib.sha256((where + value).encode()).digest())


def _step(visit: Visit, position: int, attempt: int) -> dict[str, Any]:
    block, step = visit.step_at(position)
    quiz = None
    if block.role is Role.QUIZ and step.truths:
        earlier = (before for before in range(1, position) if visit.step_at(before)[0].role is Role.PAGES)
        quiz = {"tries": QUIZ_TRIES, "instructions": [_page(visit, before) for before in earlier]}
    return {
        **_page(visit, position),
        "questions": [_question(visit, position, question) for question in step.questions],
        "attempt": attempt,
        "quiz": quiz,
        "from": plays_from(visit, position),
        "ahead": _ahead(visit, position),
    }


def _ahead(visit: Visit, position: int) -> list[str]:
    """Return the addresses of the next step's files, if they may be loaded ahead."""
    names = preloaded_names(visit.step_at(position + 1)[1]) if may_load_ahead(visit, position) else ()
    return [f"/api/v1/media/{media_key(visit, position + 1)}/{name}" for name in names]


def _page(visit: Visit, position: int) -> dict[str, Any]:
    step = visit.step_at(position)[1]
    heading = _heading(visit, position)
    return {
        **heading,
        "html": as_html(step.text, f"/api/v1/media/{heading['media_key']}/pictures/"),
        "stimulus": step.showing().evidence.for_player() if step.stimulus else None,
    }


def _question(visit: Visit, position: int, question: Question) -> dict[str, Any]:
    shown = question.model_dump(mode="json", include={"key", "prompt", "format", "required"})
    if order := option_order(visit, position, question):
        shown["format"]["options"].sort(key=lambda option: order.index(option["value"]))
    return shown


def _reveal(visit: Visit, position: int) -> dict[str, Any] | None:
    if position == 0:
        return None
    step = visit.step_at(position)[1]
    whole = step.showing().reveal if step.reveal else None
    if whole is None:
        return None
    return {**_heading(visit, position), "stimulus": whole.for_player(), "from": step.cut or 0}


def _heading(visit: Visit, position: int) -> dict[str, Any]:
    block, step = visit.step_at(position)
    heading = {
        "position": position,
        "title": step.title,
        "section": block.title,
        "media_key": media_key(visit, position),
        "round": None,
    }
    if block.role is Role.TASK and step.questions:
        block_index = visit.plan[position - 1][0]
        is_round = [index == block_index and bool(block.steps[at].questions) for index, at in visit.plan]
        heading["round"] = {"number": sum(is_round[:position]), "of": sum(is_round)}
    return heading
