"""The preset `food-trucks`, after Baker, Jara-Ettinger, Saxe & Tenenbaum (2017)."""

from pydantic import Field

from models_engine.mazes.food_trucks import ROUTES, TRUCKS, food_truck_trials
from studies.design.durations import estimated_minutes
from studies.design.parts import changed
from studies.design.presets.frame import DEBRIEF, FrameParameters, choice, framed, pages, reworded
from studies.document import Block, Design, Role, Step
from studies.jobs import Progress

SUMMARY = "An agent looks for lunch among food trucks, and people rate what it likes and what it believed."


class Parameters(FrameParameters):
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


def build(parameters: Parameters, seed: int, progress: Progress) -> Design:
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
    quiz = Step(
        key="quiz",
        title="Check your understanding",
        questions=(
            choice(
                "sight",
                "What are the grey squares?",
                closed="Closed to the agent",
                unseen="Out of the agent’s sight",
                walked="Where it has walked",
            ),
            choice(
                "knows", "At the start, does the agent know what is in the hidden place?", yes="Yes", no="No"
            ),
            choice("agents", "Is it the same agent in every walk?", yes="Yes", no="No"),
        ),
        truths={"sight": "unseen", "knows": "no", "agents": "no"},
    )
    steps = tuple(
        Step.of(trial, key=f"walk-{number}", title="Watch and rate") for number, trial in enumerate(trials, 1)
    )
    blocks = [
        instructions,
        Block(key="quiz", title="Quiz", role=Role.QUIZ, steps=(quiz,)),
        Block(key="task", title="Watch and rate", role=Role.TASK, steps=steps, shuffle=parameters.shuffle),
    ]
    design = Design(
        title=parameters.title,
        minutes=1,
        conditions=("all",),
        blocks=framed(blocks, parameters),
        whole_script=True,
    )
    return changed(design, minutes=estimated_minutes(design, "all"))
