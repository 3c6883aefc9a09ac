from collections.abc import Iterator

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
from studies.catalog import Domain
from studies.document import Design, Role, Step
from studies.models import Study


class Mazes(Domain):
    def advice(self, study: Study, design: Design) -> list[str]:
        """Each piece once, with the first step that it is about."""
        found: dict[str, str] = {}
        for block, step in design.steps():
            if block.role is Role.TASK and isinstance(step.stimulus, Maze):
                for advice in _advice_on_maze(step, step.stimulus):
                    found.setdefault(advice, step.name or step.key)
        return [f"In {where}, {advice}" for advice, where in found.items()]


def _advice_on_maze(step: Step, maze: Maze) -> Iterator[str]:
    for question in step.questions:
        names, truth = names_of_options(maze, question), step.truths.get(question.name)
        if question.key in (GOAL, NEXT_ACTION) and names is None:
            known = (
                ", ".join(maze.things) if question.key == GOAL else "actions such as up, take or unlock-left"
            )
            yield f"no model of mazes can answer {question.name}. It must be a choice or weights among {known}."
        elif question.key in (DESIRE, BELIEF) and not thing_rated(maze, question):
            known = (
                ", ".join(maze.things if question.key == DESIRE else sorted(contents_of(maze)))
                or "hidden things"
            )
            yield f"btom cannot answer {question.name}. It must be a rating whose subject is one of {known}."
        elif question.key == DESIRE and maze.weighed > MAX_WEIGHED:
            yield "btom will not rate desires, as the maze has too many goals and states to weigh them all."
        elif truth and truth != right_answers(maze, step.cut, [question]).get(question.name, truth):
            yield f"the right answer for {question.name} is not what the agent does."
