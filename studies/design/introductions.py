"""Which versions introduce the task in the same words.

New instructions leave an item's id as it was, but "rate blame" and "rate praise" ask different things. So each
way of introducing the task is a level of a factor, and the report scores an item apart wherever that matters.
"""

from collections import Counter
from collections.abc import Iterable

from models_engine.questions import fingerprint
from studies.design.trial_order import written_plan
from studies.document import Design, Role
from studies.models import Study


def introduction(design: Design, condition: str) -> str:
    """A fingerprint of what the condition is told up to its last trial, apart from the items themselves."""
    plan = [design.at(place) for place in written_plan(design, condition)]
    trials = [place for place, (block, step) in enumerate(plan) if block.role is Role.TASK and step.questions]
    pages = [
        (step.title, step.text, step.stimulus and step.stimulus.essence())
        for block, step in plan[: max(trials, default=0)]
        if block.role in (Role.PAGES, Role.TASK) and not step.questions
    ]
    # A heading that several trials share, such as "Rate the blame", instructs too.
    titles = Counter(plan[place][1].title for place in trials)
    return fingerprint([pages, sorted(title for title, times in titles.items() if times > 1)])


def introductions_of(study: Study) -> dict[tuple[int, str], str]:
    """For each version's id and condition, the first version that introduced it in the same way, as "version 1"."""
    first: dict[tuple[str, str], str] = {}
    return {
        (version.pk, condition): first.setdefault(
            (condition, introduction(version.design, condition)), str(version)
        )
        for version in study.published_versions().order_by("number")
        for condition in version.design.conditions
    }


def is_introduced_anew(design: Design, earlier: Iterable[Design]) -> bool:
    """Whether a condition that an earlier version had is now introduced in words that none of them had."""
    before = {(condition, introduction(each, condition)) for each in earlier for condition in each.conditions}
    kept = {condition for condition, _ in before}.intersection(design.conditions)
    return any((condition, introduction(design, condition)) not in before for condition in kept)
