"""The presets `gridworld`, `false-belief` and `food-trucks`.

The first is the human-observer study of Nguyen & Gonzalez (2021), and the second puts their Sally-Anne gridworld
before people. Both have instructions, training with reveals, and then a test. The third is after Baker,
Jara-Ettinger, Saxe & Tenenbaum (2017).
"""

import math
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from models_engine import catalog
from models_engine.gridworld.grid_selection import ChoiceParameters, selection_note, study_trials
from models_engine.gridworld.study import StudyTrials
from models_engine.gridworld.swap_study import FalseBeliefStudyParameters, false_belief_trials
from models_engine.mazes.food_trucks import ROUTES, TRUCKS, food_truck_trials
from models_engine.questions import Trial
from studies.design.durations import estimated_minutes
from studies.design.parts import changed
from studies.design.presets import Preset
from studies.design.presets.frame import (
    DEBRIEF,
    FrameParameters,
    choice,
    framed,
    pages,
    questionnaire_minutes,
    quiz_block,
    reworded,
    task_block,
)
from studies.document import Block, Design, Step
from studies.jobs import Progress

SECONDS_PER_TRIAL = 18
READING_MINUTES = 3
HALF_WAY_NOTE = (
    "The training walks pause at half their length, so counting the steps so far gives away where most of them "
    "end. A right answer there need not show a theory of mind. Test trials have no such cue."
)


def _check_model_names(names: str) -> str:
    listed = names.replace(",", " ").casefold().split()
    if unknown := set(listed) - set(catalog.OBSERVERS):
        raise ValueError(f"there is no built-in model {min(unknown)}")
    if remote := [name for name in listed if catalog.observer_class(name).is_remote]:
        raise ValueError(f"add {remote[0]} once the study is made, which first shows what it would send")
    return " ".join(listed)


MoreModels = Annotated[
    str,
    AfterValidator(_check_model_names),
    Field(
        title="More models",
        description="Run beside ibl, bayesian and the baselines. ibl-paper is the paper's own observer, and ibl our "
        "variant of it. tomnet is left out without the extra neural.",
    ),
]


def observation_design(
    parameters: FrameParameters,
    trials: StudyTrials,
    instructions: Sequence[Step],
    before_test: Step,
    notes: tuple[str, ...] = (),
) -> Design:
    def task(key: str, title: str, of: Sequence[Trial], condition: str | None = None) -> Block:
        return task_block(key, title, of, condition or key, condition=condition, shuffle=parameters.shuffle)

    training = {f"set{number}": shown for number, shown in enumerate(trials.training, 1)}
    blocks = [
        pages("instructions", "Instructions", *instructions),
        *(
            task("training", "Watch and predict", shown, condition)
            for condition, shown in training.items()
            if shown
        ),
        pages("test-instructions", "Instructions", before_test),
        task("test", "Predict", trials.test),
    ]
    task_minutes = math.ceil((len(trials.training[0]) + len(trials.test)) * SECONDS_PER_TRIAL / 60)
    return Design(
        title=parameters.title,
        minutes=READING_MINUTES + task_minutes + questionnaire_minutes(parameters),
        conditions=tuple(training),
        blocks=framed(blocks, parameters),
        notes=notes,
    )


GRIDWORLD_SUMMARY = "People watch an agent in a gridworld, and predict its next move and its goal."


class GridworldParameters(ChoiceParameters, FrameParameters):
    more_models: MoreModels = "ibl-paper tomnet halfway"


def build_gridworld(parameters: GridworldParameters, seed: int, progress: Progress) -> Design:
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


FALSE_BELIEF_SUMMARY = (
    "Objects swap places in or out of an agent’s sight, and people predict where it will go."
)


class FalseBeliefParameters(FalseBeliefStudyParameters, FrameParameters):
    more_models: MoreModels = "ibl-paper tomnet"


def build_false_belief(parameters: FalseBeliefParameters, seed: int, progress: Progress) -> Design:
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


FOOD_TRUCKS_SUMMARY = (
    "An agent looks for lunch among food trucks, and people rate what it likes and what it believed."
)


class FoodTrucksParameters(FrameParameters):
    title: str = reworded("title", "What is for lunch?")
    debrief_text: str = reworded(
        "debrief_text", DEBRIEF.replace("that had learnt by trial and error", "that took set routes")
    )
    shuffle: bool = reworded("shuffle", True)
    questionnaires: bool = reworded("questionnaires", False)
    scenarios: int = Field(
        18,
        ge=len(ROUTES),
        le=120,
        title="Scenarios",
        description=f"Each asks for six ratings. A multiple of {len(ROUTES)} gives each route equally often.",
    )


def build_food_trucks(parameters: FoodTrucksParameters, seed: int, progress: Progress) -> Design:
    trials, example = food_truck_trials(parameters.scenarios, seed)
    instructions = pages(
        "instructions",
        "Instructions",
        Step(
            key="the-street",
            title="Out for lunch",
            stimulus=example,
            text=f"Three food trucks serve this street: **{TRUCKS[0]}**, **{TRUCKS[1]}** and **{TRUCKS[2]}**. "
            "There are only two parking spots.\n\nThe agent knows which truck is in the near spot. "
            "The far one, the **hidden place**, may hold either of the other two, or nothing.\n\n"
            "The agent cannot see through the dark building. The **grey squares** are out of its sight. "
            "You can see everything.",
        ),
        Step(
            key="the-task",
            title="Your task",
            text=f"You will watch {len(trials)} walks, each by **a different agent**. Walking is an effort, so "
            "an agent goes out of its way only for a reason. Some walks stop before it has chosen.\n\n"
            "After each walk you rate:\n\n1. How much that agent **likes** each of the three foods.\n"
            "2. What it **thought** was in the hidden place **at the start**, before it could see.\n\n"
            "If you are not sure, give your best guess. An answer cannot be changed once you have confirmed it.",
        ),
    )
    sight = choice(
        "sight",
        "What are the grey squares?",
        closed="Closed to the agent",
        unseen="Out of the agent’s sight",
        walked="Where it has walked",
    )
    knows = choice(
        "knows", "At the start, does the agent know what is in the hidden place?", yes="Yes", no="No"
    )
    agents = choice("agents", "Is it the same agent in every walk?", yes="Yes", no="No")
    blocks = [
        instructions,
        quiz_block((sight, "unseen"), (knows, "no"), (agents, "no")),
        task_block("task", "Watch and rate", trials, "walk", shuffle=parameters.shuffle),
    ]
    design = Design(title=parameters.title, minutes=1, conditions=("all",), blocks=framed(blocks, parameters))
    return changed(design, minutes=estimated_minutes(design, "all"))


GRIDWORLD = Preset(GRIDWORLD_SUMMARY, GridworldParameters, build_gridworld)
FALSE_BELIEF = Preset(FALSE_BELIEF_SUMMARY, FalseBeliefParameters, build_false_belief)
FOOD_TRUCKS = Preset(FOOD_TRUCKS_SUMMARY, FoodTrucksParameters, build_food_trucks)
