"""Studies that start from nothing, and what a new block starts with."""

from typing import NamedTuple

from django.db import transaction

from studies.design.generation import new_recipe, save_new
from studies.design.presets.frame import FrameParameters, framed
from studies.document import Block, Design, Role
from studies.models import Content, Study, User

PORTABLE_SETTINGS = (
    *("rules_document", "quotas", "place_held_minutes", "min_screen_width", "min_screen_height"),
    *("currency", "base_pay", "bonus_per_correct", "bonus_cap", "equivalence_margin", "language", "phrases"),
    "notes",
)
"""The settings that a copy or an archive takes along. Codes and exits grant pay, so they stay behind."""

CONSENT_TO_REPLACE = "Replace this with the consent text that your ethics board approved."


class BlockKind(NamedTuple):
    role: Role
    title: str
    summary: str
    ready_made: str = ""
    """The key of the presets' block that it starts as."""


BLOCK_KINDS = {
    "consent": BlockKind(Role.CONSENT, "Consent", "Your consent text, with a way to decline.", "consent"),
    "pages": BlockKind(Role.PAGES, "Instructions", "Instructions or a debrief, in Markdown with pictures."),
    "quiz": BlockKind(Role.QUIZ, "Quiz", "Questions on the instructions. A wrong try leads back to them."),
    "practice": BlockKind(
        Role.PRACTICE, "Practice", "Trials that models are shown too, and that are never scored."
    ),
    "task": BlockKind(Role.TASK, "Task", "Trials that are scored, and put to the models too."),
    "attention checks": BlockKind(
        Role.ATTENTION, "A quick question", "Each falls at a random place among the trials.", "attention"
    ),
    "questionnaire": BlockKind(Role.SURVEY, "Questions", "Questions with no right answer, each a column."),
    "scored questionnaire": BlockKind(Role.SCALE, "Questions", "Its score is the number of right answers."),
    "demographics": BlockKind(Role.SURVEY, "About you", "Age, gender and education.", "demographics"),
}
TOM_SCALES = ("recursive_thinking", "false_belief", "perspective_taking")
BLOCK_KINDS |= {
    key.replace("_", " "): BlockKind(
        Role.SCALE,
        key.replace("_", " ").capitalize(),
        "Our theory-of-mind items, which are not validated.",
        key,
    )
    for key in TOM_SCALES
}


def ready_made(kind: BlockKind) -> Block | None:
    blocks = framed([], FrameParameters(consent_text=CONSENT_TO_REPLACE))
    return next((block for block in blocks if block.key == kind.ready_made), None)


@transaction.atomic
def blank_study(slug: str, owner: User, title: str) -> Study:
    draft = Content.store(Design(title=title, minutes=5, conditions=("all",)))
    return save_new(Study(slug=slug, owner=owner, recipe=new_recipe(0, {}), draft=draft))
