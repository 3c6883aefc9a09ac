"""How a step is presented, in words, and what does not fit together in that."""

from collections import Counter
from collections.abc import Iterator

from models_engine.errors import InputError
from studies.document import Block, Role, Step


def in_words(step: Step) -> list[str]:
    """Return a short phrase for each way in which the step is not presented as usual."""
    phrases = {
        f"played {step.plays} times": step.plays > 1,
        "stepped through": step.playback == "step",
        f"time limit {step.time_limit_s or 0:g} s": step.time_limit_s,
        f"places: {', '.join(step.labels)}": step.labels,
        "random sides": step.sides == "random",
        f"asks {step.ask} of a name": step.ask,
    }
    return [phrase for phrase, holds in phrases.items() if holds]


def presentation_faults(block: Block, step: Step) -> Iterator[str]:
    """Yield each fault, as the rest of a sentence that begins with the step's name."""
    yield from _of_playing(step)
    yield from _of_places(step)
    if step.ask:
        yield from _of_sampling(block, step)
    if step.time_limit_s and block.role is Role.CONSENT:
        yield "asks for consent, which cannot have a time limit"
    can_be_failed = block.role in (Role.CONSENT, Role.QUIZ, Role.ATTENTION, Role.SCALE)
    if step.stimulus and step.stimulus.gives_answers and can_be_failed:
        yield "is a page of your own, and people would fail this block if it broke. Use ordinary questions here"


def _of_playing(step: Step) -> Iterator[str]:
    if step.reveal and step.stimulus and not step.stimulus.can_be_revealed:
        yield "cannot reveal the rest of your own file. Show that on a later screen of the same scenario"
    if step.plays > 1 and not (step.stimulus and step.stimulus.span(step.cut, reveal=False)):
        yield f"is to be played {step.plays} times, but has no walk, film or sound"
    if step.playback != "step":
        return
    if not (step.stimulus and step.stimulus.can_be_stepped()):
        yield (
            "cannot be stepped through. That takes a walk, several pictures, or one animation such as a GIF. "
            "If it has an animation of up to 500 frames, give it that file again"
        )
    if step.plays > 1:
        yield "is stepped through, so it has no number of plays"
    if step.labels or step.sides == "random":
        yield "is stepped through, so it has one place, with no labels or sides"


def _of_places(step: Step) -> Iterator[str]:
    places = step.stimulus.count_places() if step.stimulus else 0
    if step.labels and len(step.labels) != places:
        yield f"needs a label for each of its stimulus’s files. It has {len(step.labels)} for {places}"
    elif len({label.casefold() for label in step.labels}) < len(step.labels):
        yield "has the same label twice"
    elif step.sides == "random" and places != 2:
        yield f"has random sides, which takes two files as its stimulus, not {places}"
    elif step.sides == "random":
        try:
            _ = step.counterparts
        except InputError as error:
            yield f"has random sides, but {error}"


def _of_sampling(block: Block, step: Step) -> Iterator[str]:
    if max(Counter(question.key for question in step.questions).values(), default=0) < 2:
        yield f"is to ask {step.ask} of the questions that share a name, but none do. Give them one, and each a subject"
    if block.role in (Role.CONSENT, Role.SCALE):
        yield "must ask everyone all its questions"
    if block.feedback and step.truths:
        yield "cannot both sample its questions and give feedback, as models would be told more than people"
    if step.stimulus and step.stimulus.gives_answers:
        yield "is a page of your own, whose questions cannot be sampled"
