"""A small study with a block of every role, and no gridworld to generate."""

from models_engine.questions import Choice, Option, Question, Text
from studies.design.blank_study import blank_study
from studies.design.publishing import publish
from studies.document import Block, Design, Role, Step
from tests.studies.building import set_draft
from tests.studies.taking import Taker


def choice(key, *values, **settings):
    options = tuple(Option(value=value, label=value.title()) for value in values)
    return Question(key=key, prompt=f"{key}?", format=Choice(options=options, **settings))


def block(role, *steps, **settings):
    return Block(key=role.value, title=role.value.title(), role=role, steps=steps, **settings)


def asks(key, question, right=None, **settings):
    truths = {question.name: right} if right else {}
    return Step(key=key, title=key.title(), text=key, questions=(question,), truths=truths, **settings)


CONSENT = block(Role.CONSENT, asks("consent", choice("consent", "yes", "no"), declines={"consent": "no"}))
PAGES = block(Role.PAGES, Step(key="read", title="Read this", text="Pick **cats**."))
QUIZ = block(Role.QUIZ, asks("quiz", choice("pet", "cats", "dogs"), "cats"))
TASK = block(Role.TASK, *(asks(f"trial{n}", choice("side", "left", "right"), "left") for n in (1, 2, 3)))
CHECK = block(Role.ATTENTION, asks("check", choice("attention", "sometimes", "never"), "sometimes"))
SURVEY = block(Role.SURVEY, asks("last", Question(key="comment", prompt="Anything else?", format=Text())))


def design_with(*blocks, conditions=("all",)):
    return Design(title="By hand", minutes=1, conditions=conditions, blocks=blocks)


def open_study(owner, *blocks, slug="hand", conditions=("all",), **settings):
    study = blank_study(slug, owner, "By hand")
    for name, value in settings.items():
        setattr(study, name, value)
    study.save()
    set_draft(study, design_with(*blocks or (CONSENT, TASK), conditions=conditions))
    publish(study)
    return study


def answer(taker, *values, **extra):
    """One value for each step from the next on. Returns the last screen."""
    screen = taker.look().json()
    for value in values:
        step = screen["step"]
        reply = taker.send(step["position"], *([value] if value else []), attempt=step["attempt"], **extra)
        assert reply.status_code == 200, reply.json()
        screen = reply.json()
    return screen


PROLIFIC = {
    "recruiter": "prolific",
    "exit_url": "http://127.0.0.1:9/back?cc={code}",
    "exits": {outcome: {"code": outcome.upper()} for outcome in ("complete", "study_full", "failed_quiz")},
}


def from_prolific(study, pid):
    return Taker(
        study, parameters={"PROLIFIC_PID": pid, "STUDY_ID": "s1", "SESSION_ID": f"session-{pid.strip()}"}
    )
