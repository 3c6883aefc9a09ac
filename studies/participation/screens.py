"""All that the browser is sent about a visit: its steps, reveals, feedback, keys to media, and last screen.

Factors, ids and conditions are never in it, and right answers only as feedback.
"""

from functools import lru_cache
from typing import Any

from django.core import signing
from django.http import Http404

from models_engine.questions import Question
from models_engine.questions.sides import follows_the_places
from studies.access import is_revoked_preview
from studies.catalog import preloaded_names
from studies.design.arrangements import arrangement_of, option_order
from studies.design.markdown import as_html
from studies.document import MAX_TRIES, Place, Role
from studies.models import Outcome, Pool, Version, Visit
from studies.models.design import load_design
from studies.models.visit import new_completion_code

POINTS = 10
"""The points that a right answer earns in feedback."""
_MEDIA_SALT = "onlooker.media"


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


def _step(visit: Visit, position: int, attempt: int) -> dict[str, Any]:
    block, step = visit.step_at(position)
    arrangement, page = arrangement_of(visit, position), _page(visit, position)
    asked = (step.questions[arrangement.shown_slot(step, slot)] for slot in arrangement.slots)
    return {
        **page,
        "questions": [_question(visit, position, question, page["media_key"]) for question in asked],
        "attempt": attempt,
        "quiz": _quiz(visit, position) if block.role is Role.QUIZ and step.truths else None,
        "from": plays_from(visit, position),
        "ahead": _ahead(visit, position),
    }


def _quiz(visit: Visit, position: int) -> dict[str, Any]:
    """Return a quiz's tries, and the instructions so far. A wrong try leads back to those of this part of the study."""
    pages: list[dict[str, Any]] = []
    back_to, is_new_part = 0, False
    for before in range(1, position):
        role = visit.step_at(before)[0].role
        if role is Role.PAGES:
            if is_new_part:
                back_to, is_new_part = len(pages), False
            pages.append(_page(visit, before))
        elif role in (Role.CONSENT, Role.QUIZ, Role.TASK):
            is_new_part = True
    tries = visit.step_at(position)[0].tries
    return {"tries": None if tries == MAX_TRIES else tries, "instructions": pages, "back_to": back_to}


def _ahead(visit: Visit, position: int) -> list[str]:
    """Return the addresses of the next step's files, if they may be loaded ahead."""
    names = preloaded_names(visit.step_at(position + 1)[1]) if may_load_ahead(visit, position) else ()
    return [f"/api/v1/media/{media_key(visit, position + 1)}/{name}" for name in names]


def _page(visit: Visit, position: int) -> dict[str, Any]:
    step = visit.step_at(position)[1]
    heading = _heading(visit, position)
    pictures_url = _pictures_url(heading["media_key"])
    return {
        **heading,
        "html_above": as_html(step, pictures_url, step.text_above),
        "html": as_html(step, pictures_url),
        "stimulus": _presented(visit, position, is_reveal=False),
        "plays": step.plays,
        "playback": step.playback,
        "time_limit_s": step.time_limit_s,
    }


def _pictures_url(key: str) -> str:
    return f"/api/v1/media/{key}/pictures/"


def _presented(visit: Visit, position: int, *, is_reveal: bool) -> dict[str, Any] | None:
    swapped = arrangement_of(visit, position).swapped
    return _stimulus_at(visit.version.content_id, tuple(visit.plan[position - 1]), swapped, is_reveal)


@lru_cache(maxsize=2048)
def _stimulus_at(content_hash: str, place: Place, swapped: bool, is_reveal: bool) -> dict[str, Any] | None:
    """Return a step's evidence or its reveal, as the player gets it. It is the same for many people."""
    step = load_design(content_hash).at(place)[1]
    if step.stimulus is None:
        return None
    shown = step.showing().reveal if is_reveal else step.showing().evidence
    stepped = step.playback == "step" and not is_reveal
    return shown.as_presented(step.labels, swapped=swapped, stepped=stepped) if shown else None


def _question(visit: Visit, position: int, question: Question, key: str) -> dict[str, Any]:
    step = visit.step_at(position)[1]
    shown = question.model_dump(mode="json", include={"key", "prompt", "format", "required"})
    shown["html_above"] = as_html(step, _pictures_url(key), question.text_above)
    if step.stimulus and step.stimulus.count_places() == 2:
        shown["follows_the_places"] = follows_the_places(question, step.labels)
    if step.stimulus and step.stimulus.gives_answers:
        shown["name"] = question.name
    if order := option_order(visit, position, question):
        shown["format"]["options"].sort(key=lambda option: order.index(option["value"]))
    return shown


def _reveal(visit: Visit, position: int) -> dict[str, Any] | None:
    if position == 0:
        return None
    step = visit.step_at(position)[1]
    if not step.reveal:
        return None
    stimulus = _presented(visit, position, is_reveal=True)
    return {**_heading(visit, position), "stimulus": stimulus, "from": step.cut or 0}


def _heading(visit: Visit, position: int) -> dict[str, Any]:
    block, step = visit.step_at(position)
    heading = {
        "position": position,
        "title": step.title,
        "section": block.title,
        "media_key": media_key(visit, position),
        "round": None,
        "has_study_direction": step.has_study_direction,
    }
    if block.role in (Role.PRACTICE, Role.TASK) and step.questions:
        block_index = visit.plan[position - 1][0]
        is_round = [index == block_index and bool(block.steps[at].questions) for index, at in visit.plan]
        heading["round"] = {"number": sum(is_round[:position]), "of": sum(is_round)}
    return heading


def media_key(visit: Visit, position: int) -> str:
    """Return a key to a step's files, for URLs, since an image cannot send the token. The key cannot submit answers."""
    return signing.Signer(salt=_MEDIA_SALT, sep=".").sign(f"{visit.pseudonym}-{position}")


def visit_for_media_key(key: str) -> tuple[Visit, int]:
    """Return the key's visit and position. Raise Http404 for a step that the visit may not load yet."""
    try:
        pseudonym, position = signing.Signer(salt=_MEDIA_SALT, sep=".").unsign(key).split("-")
        visit = Visit.objects.select_related("version").get(pseudonym=pseudonym, withdrawn_at=None)
    except (signing.BadSignature, Visit.DoesNotExist) as error:
        raise Http404 from error
    reached = min(visit.steps_done + 1, len(visit.plan))
    last_allowed = reached + 1 if may_load_ahead(visit, reached) else reached
    if not 1 <= int(position) <= last_allowed or is_revoked_preview(visit):
        raise Http404
    return visit, int(position)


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
    block = visit.step_at(position)[0]
    # Points from practice are not carried into the task.
    role = block.role
    due = block.feedback_after(step_index)
    if not due:
        return None
    lines, total = [], 0
    has_several_screens = (
        sum(bool(block.steps[index].questions) for index in block.scenario_of[step_index]) > 1
    )
    stored = visit.responses.filter(position__lte=position, attempt=1).order_by("position", "slot")
    for at, slot, answer in stored.values_list("position", "slot", "answer"):
        block, step = visit.step_at(at)
        question = step.questions[slot]
        truth = step.truths.get(question.name)
        if not (block.feedback and truth and block.role is role):
            continue
        points = round(POINTS * question.format.credit(answer, truth)) if answer else 0
        total += points
        if visit.plan[at - 1][0] == block_index and (visit.plan[at - 1][1], slot) in due:
            arrangement = arrangement_of(visit, at)
            given, right = (
                question.format.in_words(arrangement.turned(step, slot, each)) for each in (answer, truth)
            )
            prompt = step.questions[arrangement.shown_slot(step, slot)].prompt
            line = {"prompt": prompt, "answer": given, "truth": right, "points": points}
            lines.append(line | {"screen": _screen_named(visit, at) if has_several_screens else None})
    return {"position": position, "lines": lines, "most": POINTS, "total": total}


def _screen_named(visit: Visit, position: int) -> dict[str, Any]:
    """Return what tells a screen from the others of its scenario: its round, and where its film or sound stopped."""
    step, stopped = visit.step_at(position)[1], ""
    if step.stimulus and step.stimulus.media() and (span := step.stimulus.span(step.cut, reveal=False)):
        stopped = step.stimulus.format_cut(span.cut)
    return {"position": position, "round": _heading(visit, position)["round"], "stopped": stopped}


def give_code(visit: Visit) -> None:
    # A preview never gets the real code, since its link is often passed around.
    visit.completion_code = visit.study.recruiting.code_for(visit.outcome) if visit.pool == Pool.REAL else ""
    if visit.outcome == Outcome.COMPLETE and not visit.completion_code:
        visit.completion_code = new_completion_code() if visit.pool == Pool.REAL else visit.pool.upper()
        visit.has_own_code = True


def ending_of(visit: Visit) -> dict[str, Any]:
    way_back = None
    if visit.pool == Pool.REAL:
        platform_id, fields = visit.identity.platform_id, visit.identity.platform_fields
        way_back = visit.study.recruiting.way_back(visit.outcome, visit.completion_code, platform_id, fields)
    end = ending(visit.version, visit.outcome, visit.completion_code, way_back)
    return end | {"withdrawn": visit.withdrawn_at is not None}


def ending(version: Version, outcome: str, code: str, way_back: dict[str, Any] | None) -> dict[str, Any]:
    """Return the last screen, for someone whose visit has ended or who is turned away."""
    return {
        "outcome": outcome,
        "completion_code": code,
        "exit": way_back,
        "withdrawn": False,
        "contact": version.design.contact,
    }
