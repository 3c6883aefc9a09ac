"""The Sally-Anne gridworld of Nguyen & Gonzalez's second experiment, put before people."""

from models_engine.gridworld.swap_study import FalseBeliefStudyParameters, false_belief_trials
from studies.design.presets.frame import FrameParameters
from studies.document import Design, Step
from studies.domains.walks.preset_blocks import MoreModels, observation_design
from studies.jobs import Progress

SUMMARY = "Objects swap places in or out of an agent’s sight, and people predict where it will go."


class Parameters(FalseBeliefStudyParameters, FrameParameters):
    more_models: MoreModels = "ibl-paper tomnet"


def build(parameters: Parameters, seed: int, progress: Progress) -> Design:
    trials = false_belief_trials(parameters, seed, progress)
    instructions = [
        Step(
            key="the-agent",
            title="Meet the agent",
            stimulus=trials.example.stimulus,
            text="An agent moves around a grid that holds four objects, at places **A** to **D**. It knows "
            "where they are when it sets out.\n\nIt always walks to the **star** first, and then on to an "
            "object.\n\nOn the way it can see only the **bright squares** around it. You can see everything.",
        ),
        Step(
            key="the-task",
            title="Your task",
            text=f"You will watch **the same agent** in {len(trials.training[0])} different grids. It likes "
            "one of the objects best.\n\n"
            "1. The agent walks to the star. Then, in some rounds, **objects swap places**.\n"
            "2. You predict **which place** the agent will go to.\n"
            "3. You then see what it did.\n\n"
            "If you are not sure, give your best guess. An answer cannot be changed once you have confirmed it.",
        ),
    ]
    before_test = Step(
        key="the-test",
        title="Now without the ending",
        text=f"You will see the same agent in {len(trials.test)} new grids.\n\n"
        "Predict which place it will go to, as before. This time you will not see what it did.",
    )
    return observation_design(parameters, trials, instructions, before_test)
