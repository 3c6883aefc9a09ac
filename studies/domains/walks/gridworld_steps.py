"""Adding gridworld trials to a block. Generating them trains agents, so it is a job."""

from collections.abc import Sequence
from typing import Any

from models_engine.errors import InputError
from models_engine.gridworld.editor_trials import GenerationOptions, generate_trials, truths_of
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.gridworld.world import COLOURS, COMPLEX_DELTA, SIMPLE_DELTA, delta
from studies import jobs
from studies.design.drafts import change_draft
from studies.design.parts import appended, changed, with_questions
from studies.document import Block, Design, Step
from studies.models import Job, Study

TITLE = "Watch and predict"


def queue_generation(study: Study, block: Block, options: dict[str, Any], seed: int) -> Job:
    where: dict[str, Any] = {"study_id": study.pk, "block_key": block.key, "condition": block.condition}
    title = f"Generate gridworlds for “{block.title}”"
    had = [step.item_ids for step in block.steps]
    return jobs.enqueue("add_gridworlds", title, study=study, options=options, seed=seed, had=had, **where)


def add_generated(
    progress: jobs.Progress,
    study_id: int,
    block_key: str,
    condition: str | None,
    options: dict[str, Any],
    seed: int,
    had: Sequence[Sequence[str]] = (),
) -> None:
    """Generate the trials and add them. `had` lists the items of the block's steps when the job was queued."""
    trials = generate_trials(GenerationOptions.read(options), seed, progress)
    steps = [Step.of(trial, key="grid_1", title=TITLE) for trial in trials]
    if known := sum(list(step.item_ids) in had for step in steps):
        raise jobs.FinalError(
            f"The block already has {known} of the {len(steps)} walks of seed {seed}, so none was added. "
            "Generate again with another seed."
        )

    def add(design: Design) -> Design:
        for index, block in enumerate(design.blocks):
            if (block.key, block.condition) == (block_key, condition):
                # A job that is run twice must add them once.
                present = {step.item_ids for step in block.steps}
                return appended(design, index, [step for step in steps if step.item_ids not in present])
        raise InputError(f"The block {block_key} was deleted or renamed meanwhile.")

    change_draft(Study.objects.get(pk=study_id), f"Generate {len(steps)} gridworlds", add)


def drawn_gridworld_step(step: Step | None, episode: Episode, cut: int | None, reveal: bool) -> Step:
    """Return the step with a drawn walk.

    The truths are worked out anew, so that none is left from the old walk. The questions about the next move and
    the goal come with a pause, and go with it.
    """
    if cut is not None and cut >= len(episode.actions) and reveal:
        raise InputError("Nothing is left to show after the answer. Pause earlier, or draw a longer walk.")
    step = step or Step(key="grid_1", title=TITLE)
    if (episode, cut) == (step.stimulus, step.cut):
        return changed(step, reveal=reveal and cut is not None)
    of_the_walk = (NEXT_ACTION.key, GOAL.key)
    if (cut is None) != (step.cut is None):
        others = [asked for asked in step.questions if asked.subject or asked.plain_key not in of_the_walk]
        step = with_questions(step, others if cut is None else [NEXT_ACTION, GOAL, *others])
    reveal = reveal and cut is not None
    asked = {
        each.plain_key: each.name
        for each in step.questions
        if each.plain_key in of_the_walk and not each.subject
    }
    truths = {name: truth for name, truth in step.truths.items() if name not in asked.values()}
    truths |= {asked[key]: truth for key, truth in truths_of(episode, cut).items() if key in asked}
    if GOAL.key in asked and episode.consumed and (cut is None or cut >= len(episode.actions)):
        raise InputError("The walk would reach its object before the question about it. Pause earlier.")
    return changed(
        step, stimulus=episode, cut=cut, reveal=reveal, truths=truths, factors=_factors(step, episode)
    )


def _factors(step: Step, episode: Episode) -> dict[str, str]:
    """Return the step's factors, less the agent if the walk was redrawn, and a complexity that is now untrue."""
    is_redrawn = step.stimulus not in (None, episode)
    factors = {name: level for name, level in step.factors.items() if not (is_redrawn and name == "agent")}
    preferred = factors.get("preferred_object")
    if preferred not in COLOURS:
        return factors
    gap = delta(episode.world, preferred)
    is_true = {"simple": gap <= SIMPLE_DELTA, "complex": gap >= COMPLEX_DELTA}
    return {
        name: level for name, level in factors.items() if name != "complexity" or is_true.get(level, True)
    }
