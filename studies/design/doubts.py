"""Right answers that a stored design may hold wrongly. They are pointed to, and never changed."""

from collections.abc import Iterator

from studies.design.across_versions import truths_of
from studies.document import Design, Step
from studies.models import Study


def doubts_about(design: Design) -> Iterator[str]:
    """For the checklist."""
    return (doubt for _, step in design.steps() for _, doubt in _doubts(step))


def doubts_for_report(study: Study) -> list[str]:
    """About every version, apart from answers that a later one has corrected or confirmed."""
    steps = [pair for version in study.published_versions() for pair in version.design.steps()]
    truths = truths_of(study)
    checked = {
        (item, step.checked_truths.get(asked.name))
        for _, step in steps
        for item, asked in zip(step.item_ids, step.questions, strict=True)
    }
    doubts = (
        doubt
        for block, step in steps
        for slot, doubt in _doubts(step)
        if (truth := step.truths[step.questions[slot].name]) == truths.of(block, step, slot)
        and (step.item_ids[slot], truth) not in checked
    )
    return list(dict.fromkeys(doubts))


def _doubts(step: Step) -> Iterator[tuple[int, str]]:
    for slot, asked in enumerate(step.questions):
        if not (truth := step.truths.get(asked.name)):
            continue
        if step.stimulus and (flaw := step.stimulus.scoring_flaw(asked)):
            yield slot, f"The question {asked.key} in “{step.title}” {flaw}"
        other = asked.format.other_reading(truth)
        if other and step.checked_truths.get(asked.name) != truth:
            yield (
                slot,
                f"The right answer to “{asked.prompt}” in “{step.title}” is “{asked.format.in_words(truth)}”, but "
                f"“{other}” may have been meant. Open the question, check its right answer, save and publish.",
            )
