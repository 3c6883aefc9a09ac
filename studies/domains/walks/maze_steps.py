"""A drawn maze as a step."""

from collections.abc import Collection

from models_engine.errors import InputError
from models_engine.mazes.maze import Maze, plain_name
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
    """Return the step with a drawn maze.

    Its questions keep their wording and order while they suit the maze. A new walk or pause brings new truths.
    """
    _check(maze, cut, reveal, asked)
    step = step or Step(key="maze_1", title="Watch and answer")
    questions = [
        question for question in step.questions if question.plain_key not in set(MAZE_QUESTIONS) - set(asked)
    ]
    for key in MAZE_QUESTIONS:
        if key in asked:
            questions = _with_kind(questions, key, step, maze)
    truths = right_answers(maze, cut, questions)
    if (maze, cut) == (step.stimulus, step.cut):
        had = {question.name for question in step.questions}
        truths = {name: truth for name, truth in truths.items() if name not in had} | step.truths
    else:
        of_the_walk = {
            question.name for question in step.questions if question.plain_key in (GOAL, NEXT_ACTION)
        }
        truths = {name: truth for name, truth in step.truths.items() if name not in of_the_walk} | truths
    return changed(with_questions(step, questions, truths=truths), stimulus=maze, cut=cut, reveal=reveal)


def _with_kind(questions: list[Question], key: str, step: Step, maze: Maze) -> list[Question]:
    """Return the questions, with those of one kind brought in line with the maze.

    One is added or dropped only if what it asks about is new to the maze, or has left it.
    """
    usual = _by_subject(maze, key)
    was_asked = any(question.plain_key == key for question in questions)
    before = _by_subject(step.stimulus, key) if was_asked and isinstance(step.stimulus, Maze) else {}
    kept = []
    for question in questions:
        subject = plain_name(question.subject)
        if question.plain_key == key and subject in usual:
            kept.append(_updated_question(question, usual[subject], step, maze))
        elif question.plain_key != key or subject not in before:
            kept.append(question)
    present = {plain_name(question.subject) for question in kept if question.plain_key == key}
    added = [question for subject, question in usual.items() if subject not in {*before, *present}]
    ends = (index + 1 for index, question in enumerate(kept) if question.plain_key == key)
    place = max(ends, default=len(kept))
    return [*kept[:place], *added, *kept[place:]]


def _by_subject(maze: Maze, key: str) -> dict[tuple[str, ...], Question]:
    return {plain_name(question.subject): question for question in _questions(maze, key)}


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


def _updated_question(old: Question, new: Question, step: Step, maze: Maze) -> Question:
    """Return the old question in its own words, with new options if the maze has other goals or actions."""
    if old.plain_key in (DESIRE, BELIEF) or (
        isinstance(step.stimulus, Maze)
        and _options_offered(step.stimulus, old.plain_key) == _options_offered(maze, old.plain_key)
    ):
        return old
    if isinstance(old.format, Options) and isinstance(new.format, Options):
        return changed(old, format=changed(old.format, options=new.format.options))
    return changed(new, key=old.key, prompt=old.prompt)


def _options_offered(maze: Maze, key: str) -> object:
    return list(maze.places) if key == GOAL else next_action_question(maze)
