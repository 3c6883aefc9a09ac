"""A script as models get it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from models_engine.questions import Showing
from models_engine.questions.trial import Passage, for_models
from studies.document import Design, Place, Role
from studies.modelling.media import stored_path
from studies.models import Script

Context = tuple[str, tuple[Place, ...]]
"""An item, and the screens before it that a model which does not learn is shown."""


def showings_for_models(script: Script) -> Iterator[Showing]:
    """Return what a model is shown at each of the script's places."""
    showings = bare_showings(script.version.design, script.places)
    return for_models(showings, partial(stored_path, script.version.study.owner_id))


def bare_showings(design: Design, places: Sequence[Place]) -> Iterator[Showing]:
    """Return the showings at these places, before their stimuli are put in the form that models get."""
    return map(partial(_showing, design), places, _scenarios(design, places))


def contexts_in(script: Script) -> list[list[Context]]:
    """Return the context of each question of the script, as a list for each of its places."""
    design, contexts = script.version.design, []
    screens: dict[int | None, tuple[Place, ...]] = {None: ()}
    for (block, step), scenario in zip(script.places, _scenarios(design, script.places), strict=True):
        own = screens.get(scenario, ())
        items = () if scenario is None else design.at((block, step))[1].item_ids
        contexts.append([(item, (*screens[None], *own, (block, step))) for item in items])
        screens[scenario] = (*own, (block, step))
    return contexts


def _scenarios(design: Design, places: Sequence[Place]) -> Iterator[int | None]:
    """Yield the number of each place's scenario, or None for a page or practice. A name might tell something."""
    numbers: dict[str | int, int] = {}
    for position, (block, step) in enumerate(map(design.at, places)):
        is_page = block.role is not Role.TASK or not (step.questions or step.scenario)
        yield None if is_page else numbers.setdefault(step.cluster[0] or position, len(numbers))


def _showing(design: Design, place: Place, scenario: int | None) -> Showing:
    block, step = design.at(place)
    showing = (
        step.showing() if step.stimulus else Showing(Passage(text=step.whole_text), step.questions, None)
    )
    if block.role is not Role.TASK:
        showing = replace(
            showing, questions=(), reveal=showing.reveal if block.role is Role.PRACTICE else None
        )
    due = ((block.steps[index], slot) for index, slot in block.feedback_after(place[1]))
    feedback = tuple((each.questions[slot], each.truths[each.questions[slot].name]) for each, slot in due)
    return replace(
        showing,
        text=step.whole_text,
        description=step.description,
        stand_in=step.stand_in,
        feedback=feedback,
        scenario=scenario,
    )
