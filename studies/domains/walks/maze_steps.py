"""A drawn maze as a step."""

from collections.abc import Collection

from models_engine.errors import InputError
from models_engine.mazes.maze import Maze
from models_engine.mazes.questions import (
    BELIEF,
    DESIRE,
    GOAL,
    NEXT_ACTION,
    belief_questions,
    desire_questions,
    goal_question,
    next_action_question,
    right_answers,
)
from models_engine.questions import Question
from models_engine.questions.formats.options import Options
from studies.design.parts import changed, with_questions
from studies.document import Step

MAZE_QUESTIONS = (GOAL, NEXT_ACTION, DESIRE, BELIEF)


def drawn_maze_step(
    step: Step | None, maze: Maze, cut: int | None, reveal: bool, asked: Collection[str]
) -> Step:
    """Return the step with a drawn maze and new truths. A reworded question stays while it suits the maze."""
    _check(maze, cut, reveal, asked)
    step = step or Step(key="maze_1", title="Watch and answer")
    usual = [question for key in MAZE_QUESTIONS if key in asked for question in _questions(maze, key)]
    before = {question.name: question for question in step.questions}
    questions = [_updated_question(before.get(question.name), question, step, maze) for question in usual]
    questions += [question for question in step.questions if question.key not in MAZE_QUESTIONS]
    truths = {name: truth for name, truth in step.truths.items() if name not in (GOAL, NEXT_ACTION)}
    truths |= right_answers(maze, cut, questions)
    return changed(with_questions(step, questions, truths=truths), stimulus=maze, cut=cut, reveal=reveal)


def _check(maze: Maze, cut: int | None, reveal: bool, asked: Collection[str]) -> None:
    evidence = maze.until(cut)
    if reveal and evidence == maze:
        raise InputError("Nothing is left to show after the answer. Pause earlier, or draw a longer walk.")
    if evidence.is_finished and {GOAL, NEXT_ACTION} & set(asked):
        raise InputError("The walk would finish before the question about where it is going. Pause earlier.")
    if GOAL in asked and len(maze.places) < 2:
        raise InputError("A question about the goal needs two goals to choose from.")
    if BELIEF in asked and not maze.hidden:
        raise InputError("A question about a belief needs a hidden place.")


def _questions(maze: Maze, key: str) -> list[Question]:
    if key in (GOAL, NEXT_ACTION):
        return [goal_question(maze) if key == GOAL else next_action_question(maze)]
    return desire_questions(maze) if key == DESIRE else belief_questions(maze)


def _updated_question(old: Question | None, new: Question, step: Step, maze: Maze) -> Question:
    """Return the old question in its question wording, with new options if the maze has other goals or actions."""
    if old is None:
        return new
    if old.key in (DESIRE, BELIEF) or (
        isinstance(step.stimulus, Maze)
        and _options_offered(step.stimulus, old.key) == _options_offered(maze, old.key)
    ):
        return old
    if isinstance(old.format, Options) and isinstance(new.format, Options):
        return changed(old, format=changed(old.format, options=new.format.options))
    return changed(new, prompt=old.prompt)


def _options_offered(maze: Maze, key: str) -> object:
    return list(maze.places) if key == GOAL else next_action_question(maze)
