"""The human-observer study of Nguyen & Gonzalez (2021)."""

from models_engine.gridworld.grid_selection import ChoiceParameters, selection_note, study_trials
from studies.design.presets.frame import FrameParameters
from studies.document import Design, Step
from studies.domains.walks.domain import HALF_WAY_NOTE
from studies.domains.walks.preset_blocks import MoreModels, observation_design
from studies.jobs import Progress

SUMMARY = "People watch an agent in a gridworld, and predict its next move and its goal."
UNSTATED = {"pause": "half"}


class Parameters(ChoiceParameters, FrameParameters):
    more_models: MoreModels = "ibl-paper ibl-walk tomnet halfway"


def build(parameters: Parameters, seed: int, progress: Progress) -> Design:
    trials = study_trials(parameters, seed, progress)
    reach = "reach" if parameters.goal_question == "ends" else "try to consume"
    instructions = [
        Step(
            key="the-agent",
            title="Meet the agent",
            stimulus=trials.example.stimulus,
            text="An agent moves around a grid, one square at a time: up, down, left or right. It cannot "
            "pass through the dark squares.\n\nEach grid holds four objects. A round ends when the agent "
            "reaches one of them.\n\nThis example shows a different agent from the one that you will watch.",
        ),
        Step(
            key="the-task",
            title="Your task",
            text=f"You will watch **the same agent** in {len(trials.training[0])} different grids. It likes "
            "one of the objects best, though it does not always end up there.\n\n"
            "1. Each round **pauses partway through**.\n"
            f"2. You predict the agent’s **next move**, and **which object** it will {reach}.\n"
            "3. You then see what it did.\n\n"
            "If you are not sure, give your best guess. An answer cannot be changed once you have confirmed it.",
        ),
    ]
    before_test = Step(
        key="the-test",
        title="Now without a head start",
        text=f"You will see the same agent in {len(trials.test)} new grids, **before it has moved**.\n\n"
        f"Predict its first move, and which object it will {reach}. This time you will not see what it did.",
    )
    notes = []
    if parameters.pause == "half":
        notes.append(HALF_WAY_NOTE)
    if parameters.test_grids != "random":
        notes.append(selection_note(parameters))
    return observation_design(parameters, trials, instructions, before_test, tuple(notes))
