"""The preset `folder`: a lab's own trials, in the usual frame."""

from collections.abc import Sequence
from itertools import takewhile

from pydantic import Field, field_validator

from models_engine.errors import InputError
from models_engine.questions.formats.choice import AGREEMENT
from studies.design.drafts import draft_of
from studies.design.durations import estimated_minutes
from studies.design.parts import changed
from studies.design.presets import Preset
from studies.design.presets.frame import (
    CONSENT,
    FrameParameters,
    attention_block,
    consent_block,
    debrief_block,
    demographics_block,
    pages,
    questionnaire_blocks,
    reworded,
)
from studies.document import MAX_TRIALS, MAX_TRIES, Block, Design, Role, Step
from studies.importing.folder_tables import Decision, queue_folder_tables, waiting_tables
from studies.importing.language import language_code, use_language
from studies.importing.materials import title_for
from studies.jobs import Progress
from studies.modelling.media import kept_table
from studies.modelling.parameter_choices import picks
from studies.models import Study

SUMMARY = (
    "Your own study: a folder with a table of trials, their pictures, films or sounds, and any old answers."
)
INSTRUCTIONS = """\
You will be shown some short examples, and asked about each.

If you are not sure, give your best guess. An answer cannot be changed once you have confirmed it."""
OWN_CONSENT = (
    CONSENT.replace("predict what others will do", "understand what others do")
    .replace("watch short animations", "be shown short examples")
    .replace("an animation", "something")
)
DEBRIEF = """\
This study is about how people understand what others do and think.

Please do not describe it to others who might take part."""

STEP_TITLES = {
    Role.CONSENT: "Before you begin",
    Role.PAGES: "Instructions",
    Role.QUIZ: "Check your understanding",
    Role.PRACTICE: "Practice",
    Role.ATTENTION: "A quick question",
    Role.SURVEY: "A few questions",
}
"""The heading of a trial that has none, outside the task."""
BLOCK_TITLES = {
    Role.TASK: "Task",
    Role.PAGES: "Instructions",
    Role.QUIZ: "Quiz",
    Role.PRACTICE: "Practice",
    Role.ATTENTION: "A quick question",
    Role.SURVEY: "Questions",
    Role.SCALE: "Questions",
    Role.CONSENT: "Consent",
}
MAX_MINUTES = 10_000
UNLIMITED = ("unlimited", "infinite", "inf", "∞")
FOR_ALL_BLOCKS = {
    "shuffle": (Role.TASK, "shuffle"),
    "per_person": (Role.TASK, "per_person"),
    "feedback": (Role.TASK, "feedback"),
    "quiz_tries": (Role.QUIZ, "tries"),
}
"""By parameter, the role of the blocks that it suits, and their field."""


class Parameters(FrameParameters):
    title: str = reworded("title", "What do you think?")
    consent_text: str = reworded("consent_text", OWN_CONSENT)
    debrief_text: str = reworded("debrief_text", DEBRIEF)
    questionnaires: bool = reworded("questionnaires", False)
    instructions: str = Field(INSTRUCTIONS, max_length=20_000, title="Instructions", description="Markdown.")
    per_person: int | None = Field(
        None,
        ge=1,
        le=MAX_TRIALS,
        title="Scenarios for each person",
        description="Of each block. Each newcomer gets those that the fewest people hold, which makes up for "
        "drop-outs. Empty gives everyone all of them.",
    )
    feedback: bool = Field(
        False,
        title="Feedback with points",
        description="After each scenario, people are told its right answers.",
    )
    quiz_tries: int = Field(
        2,
        ge=1,
        le=MAX_TRIES,
        title="Tries at a quiz",
        description=f"A wrong answer leads back to the instructions. {MAX_TRIES} stands for unlimited.",
    )
    language: str = Field(
        "", title="Language", description="A code such as de or es-mx. Empty leaves the study's as it is."
    )
    minutes: int | None = Field(
        None, ge=1, le=MAX_MINUTES, title="Minutes", description="How long it takes. Empty gives an estimate."
    )
    attention_checks: int = Field(
        1,
        ge=0,
        le=2,
        title="Attention checks",
        description="A folder with its own gets no others. Prolific lets a study of over five minutes reject "
        "someone only for failing two.",
    )
    consent: bool = Field(True, title="Consent page", description="A folder with its own gets no other.")
    demographics: bool = Field(
        True, title="Demographic questions", description="A folder with a questionnaire of its own gets none."
    )
    debrief: bool = Field(True, title="Debrief")
    source: str = Field(
        "",
        max_length=200,
        title="Source of the earlier answers",
        description="Their label in every report and export.",
    )
    from_files: str = picks("nothing", "")
    """The names of the parameters that the folder set."""
    from_command: str = picks("nothing", "")
    """The names of those that were given beside it."""
    of_blocks: dict[str, list[int]] = picks("nothing", {})
    """By parameter, the indices of the folder's blocks that state it for themselves."""
    phrases: dict[str, str] = picks("nothing", {})
    """The lab's own for the player, by their English."""
    trials: str = picks("nothing", "")
    predictions: str = picks("nothing", "")
    """These two are what was read from the folder, kept as tables are."""
    responses: str = picks("nothing", "")
    """The key of the study's `FolderAnswers`."""
    outdated: dict[str, dict[str, Decision]] = picks("nothing", {})
    """What becomes of the rows that are older than their item, by "responses" or "predictions" and the item's id."""
    has_short_names: bool = picks("nothing", False)
    """Whether the study's exports have short forms of the folder's names, which it then keeps."""

    @field_validator("quiz_tries", mode="before")
    @classmethod
    def _unlimited_is_the_most(cls, tries: object) -> object:
        return MAX_TRIES if str(tries).casefold() in UNLIMITED else tries

    @field_validator("language")
    @classmethod
    def _language_as_code(cls, language: str) -> str:
        return language_code(language)

    def is_stated(self, name: str) -> bool:
        """Return whether someone chose the parameter's value, which may still be its default."""
        chosen = (*self.from_files.split(","), *self.from_command.split(","))
        return name in chosen or getattr(self, name) != Parameters.model_fields[name].default


def build(parameters: Parameters, seed: int, progress: Progress, study: Study) -> Design:
    if not parameters.trials:
        raise InputError("This preset needs a folder, or a zip of one. Give it with --files.")
    return framed_task(
        Design.model_validate_json(kept_table(study.owner_id, parameters.trials).read()), parameters
    )


def framed_task(task: Design, parameters: Parameters) -> Design:
    """Return the whole study: a folder's blocks, and those parts of the frame that it does not have itself."""
    its_own = parts_of_its_own(task.blocks)

    def is_wanted(name: str) -> bool:
        return bool(getattr(parameters, name)) and (parameters.is_stated(name) or name not in its_own)

    before, after = [], []
    if is_wanted("consent"):
        before.append(text_block("consent_text", parameters))
    own = [_with_settings(block, index, parameters) for index, block in enumerate(task.blocks)]
    if is_wanted("instructions"):
        consents = list(takewhile(lambda block: block.role is Role.CONSENT, own))
        own.insert(len(consents), text_block("instructions", parameters))
    if is_wanted("attention_checks"):
        after.append(attention_block(parameters.attention_checks))
    if parameters.questionnaires:
        after += questionnaire_blocks()
    if is_wanted("demographics"):
        after.append(demographics_block())
    if parameters.debrief:
        after.append(text_block("debrief_text", parameters))
    design = changed(task, title=parameters.title, contact=parameters.contact, blocks=[*before, *own, *after])
    return changed(design, minutes=parameters.minutes or longest_minutes(design))


def parts_of_its_own(blocks: Sequence[Block]) -> set[str]:
    """Return the parameters for those parts of the frame that these blocks stand in for."""
    roles = [block.role for block in blocks]
    opening = list(takewhile(lambda role: role is not Role.TASK, roles))
    has = {
        "consent": Role.CONSENT in roles,
        "instructions": Role.PAGES in opening,
        "attention_checks": Role.ATTENTION in roles,
        "demographics": Role.SURVEY in roles or Role.SCALE in roles,
    }
    return {name for name, is_there in has.items() if is_there}


def longest_minutes(design: Design) -> int:
    return max(estimated_minutes(design, condition) for condition in design.conditions)


def _with_settings(block: Block, index: int, parameters: Parameters) -> Block:
    fields = {
        field: getattr(parameters, name)
        for name, (role, field) in FOR_ALL_BLOCKS.items()
        if block.role is role
        and parameters.is_stated(name)
        and index not in parameters.of_blocks.get(name, ())
    }
    return changed(block, **fields) if fields else block


def text_block(name: str, parameters: Parameters) -> Block:
    """Return the block that shows the parameter consent_text, instructions or debrief_text."""
    if name == "instructions":
        page = Step(key="the-task", title="Your task", text=parameters.instructions)
        block = pages("instructions", "Instructions", page)
    else:
        block = consent_block(parameters) if name == "consent_text" else debrief_block(parameters)
    # The lines of an .md file are often wrapped by hand.
    is_file = name in parameters.from_files.split(",")
    return changed(block, steps=[changed(block.steps[0], is_commonmark=is_file)])


def after_building(study: Study, parameters: Parameters) -> None:
    if not parameters.language:
        return
    every_part = Parameters(attention_checks=2, questionnaires=True, contact=parameters.contact)
    ours = framed_task(Design(title="A study", minutes=1, conditions=("all",)), every_part)
    steps = (step for _, step in draft_of(study).steps())
    headings = {title_for(step.stimulus, asks=bool(step.questions)) for step in steps}
    in_english = {*headings, *STEP_TITLES.values(), *BLOCK_TITLES.values(), *AGREEMENT}
    use_language(study, parameters.language, parameters.phrases, ours, in_english)


FOLDER = Preset(
    SUMMARY,
    Parameters,
    build,
    uses_files=True,
    after_building=after_building,
    on_publishing=queue_folder_tables,
    waiting=waiting_tables,
)
