"""How long a design takes."""

import math
from collections import Counter

from studies.document import Block, Design, Step

WORDS_PER_MINUTE = 220
SECONDS_PER_STEP = 2


def estimated_minutes(design: Design, condition: str) -> int:
    seconds = sum(
        _share_seen(block) * sum(map(_seconds, block.steps)) for _, block in design.blocks_of(condition)
    )
    return max(math.ceil(seconds / 60), 1)


def _share_seen(block: Block) -> float:
    return min(block.per_person / len(block.trials), 1) if block.per_person and block.trials else 1


def _seconds(step: Step) -> float:
    namesakes = Counter(question.key for question in step.questions)
    answering_s = 0.0
    for question in step.questions:
        share_asked = min(step.ask / namesakes[question.key], 1) if step.ask else 1
        reading_s = _reading_s(f"{question.text_above} {question.prompt}")
        answering_s += share_asked * (reading_s + question.format.seconds_to_answer)
    answering_s += _reading_s(step.whole_text)
    if step.time_limit_s:
        answering_s = min(answering_s, step.time_limit_s) if step.questions else step.time_limit_s
    seconds = SECONDS_PER_STEP + answering_s
    if step.stimulus:
        seconds += _reading_s(step.stimulus.as_text()) + step.stimulus.viewing_s(step.reveal)
        seconds += (step.plays - 1) * step.stimulus.until(step.cut, step.view).viewing_s(False)
    return seconds


def _reading_s(text: str) -> float:
    return 60 * len(text.split()) / WORDS_PER_MINUTE
