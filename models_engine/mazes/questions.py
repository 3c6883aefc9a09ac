"""The questions that are asked of a maze, and how a model's shares become answers to them."""

from collections.abc import Iterable, Mapping

from models_engine.mazes.layout import ACTIONS, FINISH, HEADINGS
from models_engine.mazes.maze import NOTHING, Maze, plain_name
from models_engine.mazes.states import ILLEGAL, anchored, state_graph
from models_engine.questions import Choice, Option, Prediction, Question
from models_engine.questions.formats.slider import Slider
from models_engine.questions.formats.weights import Weights

GOAL, NEXT_ACTION, DESIRE, BELIEF = "goal", "next_action", "desire", "belief"


def goal_question(maze: Maze) -> Question:
    options = tuple(Option(value=name, label=name) for name in maze.places)
    return Question(key=GOAL, prompt="Which goal is the agent after?", format=Choice(options=options))


def next_action_question(maze: Maze) -> Question:
    """Return the next-action question. It offers all that the maze ever allows, so it gives no hint."""
    is_used = (state_graph(anchored(maze.layout)).successors != ILLEGAL).any(axis=1)
    actions = [action for action, used in zip(ACTIONS, is_used, strict=False) if used or action in HEADINGS]
    options = tuple(
        Option(value=action, label=_in_words(action), symbol=f"arrow-{action}" if action in HEADINGS else "")
        for action in (*actions, ACTIONS[FINISH])
    )
    return Question(key=NEXT_ACTION, prompt="What will the agent do next?", format=Choice(options=options))


def desire_questions(maze: Maze) -> list[Question]:
    scale = _seven_points("Not at all", "Very much")
    return [
        Question(key=DESIRE, subject=thing, prompt=f"How much does the agent like {thing}?", format=scale)
        for thing in sorted(maze.things)
    ]


def belief_questions(maze: Maze) -> list[Question]:
    is_single = len(maze.hidden) == 1
    place = "the hidden place" if is_single else "a hidden place"
    empty = "the hidden place was empty" if is_single else "all the hidden places were empty"
    scale = _seven_points("Surely not", "Surely")
    questions = []
    for thing in sorted(contents_of(maze), key=lambda thing: (thing == NOTHING, thing)):
        claim = empty if thing == NOTHING else f"{thing} was in {place}"
        prompt = f"At the start, did the agent think that {claim}?"
        questions.append(Question(key=BELIEF, subject=thing, prompt=prompt, format=scale))
    return questions


def right_answers(maze: Maze, cut: float | None, questions: Iterable[Question]) -> dict[str, str]:
    """Return the right answers that the rest of the walk gives, keyed by the question's name."""
    rest = () if cut is None else maze.actions[int(cut) :]
    walked = {NEXT_ACTION: rest[0], GOAL: maze.goal_taken} if rest else {}
    return {
        question.name: question.format.clean(value)
        for question in questions
        for value, name in (names_of_options(maze, question) or {}).items()
        if name == walked.get(question.plain_key)
    }


def contents_of(maze: Maze) -> set[str]:
    return {thing for place in maze.hidden for thing in place.could_hold}


def names_of_options(maze: Maze, question: Question) -> dict[str, str] | None:
    """Map each option's value to the goal or action that it names. Return None unless all name different
    ones.
    """
    known = {GOAL: maze.things, NEXT_ACTION: ACTIONS}.get(question.plain_key)
    if not (
        known and isinstance(question.format, Choice | Weights) and question.format.scored_as != "rating"
    ):
        return None
    names = {
        option.value: _named(option.value, known) or _named(option.label, known)
        for option in question.format.options
    }
    return names if all(names.values()) and len(set(names.values())) == len(names) else None


def among_options(maze: Maze, question: Question, shares: Mapping[str, float]) -> Prediction | None:
    """Return the shares, renormalised over the question's options, or None if those have no chance."""
    offered = {
        value: shares.get(name, 0.0) for value, name in (names_of_options(maze, question) or {}).items()
    }
    total = sum(offered.values())
    return {value: share / total for value, share in offered.items()} if total else None


def thing_rated(maze: Maze, question: Question) -> str:
    """Return the thing that a rating of desire or belief is about, or "" for any other question."""
    known = {DESIRE: maze.things, BELIEF: contents_of(maze)}.get(question.plain_key, ())
    return _named(question.subject, known) if question.format.scored_as == "rating" else ""


def on_scale(question: Question, share: float) -> float:
    """Return the rating that lies `share` of the way from the scale's low end to its high end."""
    if isinstance(question.format, Slider):
        ends = [question.format.minimum, question.format.maximum]
    else:
        assert isinstance(question.format, Choice)
        ends = list(question.format.points.values())
    return min(ends) + share * (max(ends) - min(ends))


def _named(typed: str, names: Iterable[str]) -> str:
    return next((name for name in names if plain_name(name) == plain_name(typed)), "")


def _in_words(action: str) -> str:
    verb, _, heading = action.partition("-")
    sides = {"up": " above", "down": " below", "left": " on the left", "right": " on the right", "": " here"}
    side = sides[heading]
    whole = {
        "take": f"Take the key{side}",
        "unlock": f"Unlock the door{side}",
        "finish": "Take the goal here",
    }
    return whole.get(verb, verb.capitalize())


def _seven_points(low: str, high: str) -> Choice:
    labels = [f"1 {low}", *"23456", f"7 {high}"]
    return Choice(options=tuple(Option(value=label[0], label=label) for label in labels), scale=True)
