from collections.abc import Iterator

from models_engine.gridworld.episode import Episode
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from studies.catalog import Domain
from studies.document import Design, Step
from studies.models import Study

HALF_WAY_NOTE = (
    "The training walks pause at half their length, so counting the steps so far gives away where most of them "
    "end. A right answer there need not show a theory of mind. Test trials have no such cue."
)
HALF_WAY_ADVICE = (
    "The walks pause at half their length, so counting the steps so far gives away where most of them end. "
    "Unless you are repeating the paper's design, generate them with a varied pause."
)
# A shorter walk has so few places to pause that it often pauses at its half by chance.
TELLING_STEPS = 4
TELLING_WALKS = 6


class Gridworlds(Domain):
    def advice(self, study: Study, design: Design) -> list[str]:
        walks = [(step, step.stimulus) for _, step in design.steps() if isinstance(step.stimulus, Episode)]
        advice = [line for step, episode in walks for line in _on_truths(step, episode)]
        if HALF_WAY_NOTE in design.notes or _pause_half_way(walks):
            advice.append(HALF_WAY_ADVICE)
        return advice


def _pause_half_way(walks: list[tuple[Step, Episode]]) -> bool:
    """Whether nearly all do. Walks from the editor, and those of a stored design, may come with no note."""
    at_half = [
        step.cut == len(episode.actions) // 2
        for step, episode in walks
        if step.cut and len(episode.actions) >= TELLING_STEPS
    ]
    return sum(at_half) >= max(TELLING_WALKS, 0.9 * len(at_half))


def _on_truths(step: Step, episode: Episode) -> Iterator[str]:
    # Here, so that a process that only serves participants does not load the agents.
    from models_engine.gridworld.custom import truths_of

    where, walked = f"“{step.title}” ({step.key})", truths_of(episode, step.cut)
    if step.cut is not None and not step.questions:
        yield f"{where} pauses its walk, but asks nothing. Add a question, or empty the pause."
    for name in (
        question.name for question in step.questions if question.name in (NEXT_ACTION.key, GOAL.key)
    ):
        if name not in step.truths:
            yield f"{where} has no right answer for {name}."
        elif step.truths[name] != walked.get(name):
            yield f"The right answer for {name} in {where} is not what the agent does."
