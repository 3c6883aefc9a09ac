"""The questions of the gridworld studies."""

from models_engine.gridworld.swap_episode import LETTERS
from models_engine.gridworld.world import ACTIONS, SHAPES
from models_engine.questions import Choice, Option, Question

NEXT_ACTION = Question(
    key="next_action",
    prompt="Which way will the agent move next?",
    format=Choice(
        options=tuple(
            Option(value=action, label=action.capitalize(), symbol=f"arrow-{action}") for action in ACTIONS
        )
    ),
)

GOAL = Question(
    key="goal",
    prompt="Which object will the agent end up at?",
    format=Choice(
        options=tuple(
            Option(value=colour, label=f"{colour.capitalize()} {shape}", symbol=f"object-{colour}")
            for colour, shape in SHAPES.items()
        )
    ),
)

GOAL_BY_PLACE = Question(
    key="goal",
    prompt="Which place will the agent go to?",
    format=Choice(options=tuple(Option(value=letter, label=f"Place {letter}") for letter in LETTERS)),
)

GOAL_TRIED = GOAL.model_copy(
    update={"subject": "preferred", "prompt": "Which object will the agent try to consume?"}
)
"""The goal question as the paper asks it. The right answer is the preferred object, wherever the walk ends.
"""
