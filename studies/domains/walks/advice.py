"""The checklist's advice on gridworlds and mazes."""

from collections.abc import Iterator
from typing import Any

from models_engine.gridworld.editor_trials import truths_of
from models_engine.gridworld.episode import Episode
from models_engine.mazes.maze import MAX_WEIGHED, Maze
from models_engine.mazes.questions import (
    BELIEF,
    DESIRE,
    GOAL,
    NEXT_ACTION,
    contents_of,
    names_of_options,
    right_answers,
    thing_rated,
)
from studies.document import Design, Role, Step

HALF_WAY_ADVICE = (
    "The walks pause at half their length, so counting the steps so far gives away where most of them end. "
    "Unless you are repeating the paper's design, generate them with a varied pause."
)
# A shorter walk has so few places to pause that it often pauses at its half by chance.
FEWEST_MOVES = 4
FEWEST_WALKS = 6


def gridworld_advice(design: Design, recipe: dict[str, Any]) -> list[str]:
    walks = [(step, step.stimulus) for _, step in design.steps() if isinstance(step.stimulus, Episode)]
    advice = [line for step, episode in walks for line in _advice_on_truths(step, episode)]
    if recipe["parameters"].get("pause") == "half" or _pause_half_way(walks):
        advice.append(HALF_WAY_ADVICE)
    return advice


def _pause_half_way(walks: list[tuple[Step, Episode]]) -> bool:
    """Return whether nearly all walks pause at half their length. Those from the editor have no recipe."""
    at_half = [
        step.cut == len(episode.actions) // 2
        for step, episode in walks
        if step.cut and len(episode.actions) >= FEWEST_MOVES
    ]
    return sum(at_half) >= max(FEWEST_WALKS, 0.9 * len(at_half))


def _advice_on_truths(step: Step, episode: Episode) -> Iterator[str]:
    where, walked = f"“{step.title}” ({step.key})", truths_of(episode, step.cut)
    if step.cut is not None and not step.questions:
        yield f"{where} pauses its walk, but asks nothing. Add a question, or empty the pause."
    for name in (question.name for question in step.questions if question.name in (NEXT_ACTION, GOAL)):
        if name not in step.truths:
            yield f"{where} has no right answer for {name}."
        elif step.truths[name] != walked.get(name):
            yield f"The right answer for {name} in {where} is not what the agent does."


def maze_advice(design: Design) -> list[str]:
    """Return each piece of advice once, with the first step that it is about."""
    first_step: dict[str, str] = {}
    for block, step in design.steps():
        if block.role is Role.TASK and isinstance(step.stimulus, Maze):
            for advice in _advice_on_maze(step, step.stimulus):
                first_step.setdefault(advice, step.name or step.key)
    return [f"In {where}, {advice}" for advice, where in first_step.items()]


def _advice_on_maze(step: Step, maze: Maze) -> Iterator[str]:
    for question in step.questions:
        names, truth = names_of_options(maze, question), step.truths.get(question.name)
        if question.plain_key in (GOAL, NEXT_ACTION) and names is None:
            known = (
                ", ".join(maze.things)
                if question.plain_key == GOAL
                else "actions such as up, take or unlock-left"
            )
            yield f"no model of mazes can answer {question.name}. It must be a choice or weights among {known}."
        elif question.plain_key in (DESIRE, BELIEF) and not thing_rated(maze, question):
            known = (
                ", ".join(maze.things if question.plain_key == DESIRE else sorted(contents_of(maze)))
                or "hidden things"
            )
            yield f"btom cannot answer {question.name}. It must be a rating whose subject is one of {known}."
        elif question.plain_key in (DESIRE, BELIEF) and maze.weighed > MAX_WEIGHED:
            yield f"btom will not rate {question.plain_key}s: the maze has too many goals and states to weigh."
        elif truth and truth != right_answers(maze, step.cut, [question]).get(question.name, truth):
            yield f"the right answer for {question.name} is not what the agent does."
        if question.plain_key == NEXT_ACTION and maze.hides_too_much:
            yield "btom will not predict the next action, as the maze has too many goals and states to weigh them all."
