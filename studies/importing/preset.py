"""The preset `folder`: a lab's own trials, in the usual frame."""

from pydantic import Field

from models_engine.errors import InputError
from studies.design.durations import estimated_minutes
from studies.design.parts import changed
from studies.design.presets import Preset
from studies.design.presets.frame import CONSENT, FrameParameters, framed, pages, reworded
from studies.document import MAX_TRIALS, Block, Design, Role, Step
from studies.importing.folder_tables import Decision, store_folder_tables, waiting_tables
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
    source: str = Field(
        "",
        max_length=200,
        title="Source of the earlier answers",
        description="Their label in every report and export.",
    )
    from_files: str = picks("nothing", "")
    """The names of the parameters that the folder set."""
    trials: str = picks("nothing", "")
    predictions: str = picks("nothing", "")
    """These two are what was read from the folder, kept as tables are."""
    responses: str = picks("nothing", "")
    """The key of the study's `FolderAnswers`."""
    outdated: dict[str, dict[str, Decision]] = picks("nothing", {})
    """What becomes of the rows that are older than their item, by "responses" or "predictions" and the item's id."""
    has_short_names: bool = picks("nothing", False)
    """Whether the study's exports have short forms of the folder's names, which it then keeps."""


def build(parameters: Parameters, seed: int, progress: Progress, study: Study) -> Design:
    if not parameters.trials:
        raise InputError("This preset needs a folder, or a zip of one. Give it with --files.")
    return framed_task(
        Design.model_validate_json(kept_table(study.owner_id, parameters.trials).read()), parameters
    )


def framed_task(task: Design, parameters: Parameters) -> Design:
    options = {name: getattr(parameters, name) for name in ("shuffle", "per_person", "feedback")}
    blocks = [changed(block, **options) if block.role is Role.TASK else block for block in task.blocks]
    if parameters.instructions:
        page = Step(key="the-task", title="Your task", text=parameters.instructions)
        blocks.insert(0, pages("instructions", "Instructions", page))
    blocks = [_with_files_as_commonmark(block, parameters) for block in framed(blocks, parameters)]
    design = changed(task, title=parameters.title, blocks=blocks)
    return changed(
        design, minutes=max(estimated_minutes(design, condition) for condition in design.conditions)
    )


def _with_files_as_commonmark(block: Block, parameters: Parameters) -> Block:
    """Return the block with the texts of .md files marked, since such a file's lines are often wrapped by hand."""
    if block.role not in (Role.CONSENT, Role.PAGES):
        return block
    names = {"instructions", "consent_text", "debrief_text"}.intersection(parameters.from_files.split(","))
    # The frame may add the contact to a text.
    texts = tuple(filter(None, (getattr(parameters, name) for name in names)))
    return changed(
        block,
        steps=[
            changed(step, is_commonmark=True) if step.text.startswith(texts) else step for step in block.steps
        ],
    )


FOLDER = Preset(
    SUMMARY, Parameters, build, uses_files=True, after_publishing=store_folder_tables, waiting=waiting_tables
)
