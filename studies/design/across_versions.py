"""What holds across a study's versions: each item's right answer and block, and how the task was introduced.

New instructions leave an item's id as it was, but "rate blame" and "rate praise" ask different things. So each way
of introducing the task is a level of a factor, and the report scores an item apart wherever that matters.
Another language is another introduction, even where no item has been reworded.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from models_engine.questions import Question, fingerprint
from studies.design.trial_order import written_plan
from studies.document import Block, Design, Role, Step
from studies.languages import language_name
from studies.models import Study, Version
from studies.models.design import load_design

AMENDABLE = (Role.TASK, Role.SCALE)
"""The roles whose right answers can be corrected afterwards. Quizzes and checks had their effect at the time."""


class Truths:
    """Each item's right answer, by the latest version that has the item, so that a slip can be put right afterwards."""

    def __init__(self, designs: Iterable[Design]) -> None:
        self._latest: dict[str, str] = {}
        self._blocks: dict[str, list[str]] = {}
        for design in designs:
            blocks = defaultdict(list)
            for block, step in design.steps():
                for item, question in step.items():
                    if block.role in AMENDABLE:
                        self._latest[item] = step.truths.get(question.name, "")
                    if block.role is Role.TASK:
                        blocks[item].append(block.key)
            self._blocks |= blocks
        self.name = fingerprint({item: truth for item, truth in self._latest.items() if truth})[:16]

    def block_key(self, block: Block, item: str) -> str:
        """Return the key of the item's block in the latest version, so that a moved item is still pooled."""
        latest = self._blocks.get(item, []) if block.role is Role.TASK else []
        return latest[0] if latest and block.key not in latest else block.key

    def of(self, block: Block, step: Step, slot: int) -> str:
        """Return the right answer to one of the step's questions, or "" if it has none."""
        truth = step.truths.get(step.questions[slot].name, "")
        return self._latest.get(step.item_ids[slot], truth) if block.role in AMENDABLE else truth


def published_steps(study: Study) -> Iterator[Step]:
    return (step for version in study.published_versions() for _, step in version.design.steps())


def truths_of(study: Study) -> Truths:
    return _truths_in(tuple(study.published_versions().values_list("content_id", flat=True)))


@lru_cache(maxsize=32)
def _truths_in(contents: tuple[str, ...]) -> Truths:
    return Truths(map(load_design, contents))


def is_correct(question: Question, answer: str, truth: str) -> bool | None:
    """Return whether the answer is right, or None if there is no right answer. A skipped question is wrong."""
    if not truth:
        return None
    return bool(answer) and question.format.is_correct(answer, truth)


def introduction(design: Design, language: str, condition: str) -> str:
    """Return a fingerprint of what the condition is told up to its last trial, apart from the items themselves."""
    plan = [design.at(place) for place in written_plan(design, condition)]
    trials = [place for place, (block, step) in enumerate(plan) if block.role is Role.TASK and step.questions]
    pages = [
        (step.title, step.whole_text, step.stimulus and step.stimulus.non_default_fields())
        for block, step in plan[: max(trials, default=0)]
        if block.role is Role.PRACTICE or (block.role in (Role.PAGES, Role.TASK) and not step.questions)
    ]
    # A heading that several trials share, such as "Rate the blame", instructs too.
    titles = Counter(plan[place][1].title for place in trials)
    shared_titles = sorted(title for title, times in titles.items() if times > 1)
    return fingerprint([language, pages, shared_titles, presentation(design)])


def presentation(design: Design) -> list[object]:
    """Return the ways of showing the task that can change while its items stay the same."""
    steps = [step for _, step in design.steps(Role.TASK)]
    return [
        any(step.is_commonmark for step in steps),
        any(step.has_study_direction for step in steps),
        any(step.stimulus and step.stimulus.has_inexact_copy() for step in steps),
        sorted({(step.plays, step.playback, step.time_limit_s or 0) for step in steps}),
    ]


def introductions_of(study: Study) -> dict[tuple[int, str], str]:
    """Return, by version id and condition, the first version that introduced the task alike, as "version 1"."""
    first: dict[tuple[str, str], str] = {}
    return {
        (version.pk, condition): first.setdefault(
            (condition, introduction(version.design, version.known_language, condition)), str(version)
        )
        for version in study.published_versions()
        for condition in version.design.conditions
    }


def is_introduced_anew(design: Design, language: str, earlier: Iterable[Version]) -> bool:
    """Return whether a condition of the earlier versions is now introduced in words that none of them had."""
    before = {
        (condition, introduction(version.design, version.known_language, condition))
        for version in earlier
        for condition in version.design.conditions
    }
    kept = {condition for condition, _ in before}.intersection(design.conditions)
    return any((condition, introduction(design, language, condition)) not in before for condition in kept)


def notes_on_languages(versions: Iterable[Version]) -> list[str]:
    """Return a note for the report if these versions, which its participants took, differ in language."""
    # Here, so that a process that serves participants does not load the scorer.
    from models_engine.scoring.presentation.wording import listed

    codes = sorted({version.known_language for version in versions}, reverse=True)
    if len(codes) < 2:
        return []
    names = [language_name(code) if code else "a language that was not recorded" for code in codes]
    return [
        f"Participants read the study in {listed(names)}. The report compares the languages under the factor "
        "introduction. An item that was in several is pooled over them unless the answers differ."
    ]
