"""Alanqary et al. (2021), from their PDDL problems and lists of actions."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from studies.library.entry import NO_LICENCE, Entry, Files, QuizQuestion, as_csv, hashes_in, quiz_rows

GEMS = ("gem1", "gem2", "gem3")
PROMPT = "Which gem is the agent after?"
RUNS = "results_entire_dataset/ap/search_results_multi_trials/parameter_set_2"
PAUSES = {
    "1_1": (0, 6, 16, 22), "1_2": (0, 8, 13, 16), "1_3": (0, 8, 16, 23), "1_4": (0, 6, 13, 22, 31),
    "2_1": (0, 5, 10, 23), "2_2": (0, 3, 5, 10), "2_3": (0, 4, 7, 12), "2_4": (0, 8, 11, 30, 43),
    "3_1": (0, 6, 21, 36, 49), "3_2": (0, 13, 23, 28, 39, 53), "3_3": (0, 6, 12, 19, 25),
    "3_4": (0, 5, 10, 25, 35, 48),
    "4_1": (0, 7, 13, 19), "4_2": (0, 3, 6, 9), "4_3": (0, 4, 7, 9), "4_4": (0, 6, 11, 17),
}  # fmt: skip
"""After how many actions people were asked. The times in the authors' stimuli.json do not fit their means."""
QUIZ = (
    QuizQuestion("How many gems does the agent want?", "One", ("Two", "All three")),
    QuizQuestion("How many doors can one key open?", "One", ("Any number", "Two")),
)


def folder(top: Path) -> Files:
    top = top / "domains/doors-keys-gems"
    files: Files = {}
    trials, responses, predictions = [], [], []
    for walk, cuts in PAUSES.items():
        problem = (top / f"new-scenarios/scenario-{walk.replace('_', '-')}.pddl").read_text(encoding="utf-8")
        plan = (top / f"new-scenarios/actions/{walk}.dat").read_text(encoding="utf-8")
        files[f"mazes/s{walk}.json"] = json.dumps(_maze(problem, plan))
        means = np.loadtxt(top / f"average_human_results_arrays/{walk}.csv").reshape(len(cuts), len(GEMS))
        runs = [pd.read_csv(top / RUNS / walk / f"{run}.csv")["Probs"] for run in range(1, 6)]
        for cut, of_people in zip(cuts, means, strict=True):
            trial = f"s{walk}-{cut}"
            shown = {"trial": trial, "scenario": f"s{walk}", "stimulus": f"mazes/s{walk}.json", "cut": cut}
            asked = {"question": "goal", "prompt": PROMPT, "type": "weights", "options": "|".join(GEMS)}
            trials.append(shown | asked)
            of_model = np.mean([json.loads(run[cut]) for run in runs], axis=0)
            for gem, mean, probability in zip(GEMS, of_people.round(6), of_model.round(6), strict=True):
                item = {"item": f"{trial}/goal"}
                responses.append(item | {"option": gem, "mean": mean})
                predictions.append(
                    item | {"model": "bounded-2021", "answer": gem, "probability": probability}
                )
    tables = {
        "trials.csv": [*quiz_rows(*QUIZ), *trials],
        "responses.csv": responses,
        "predictions.csv": predictions,
    }
    return files | {name: as_csv(rows) for name, rows in tables.items()}


def _maze(problem: str, plan: str) -> dict[str, Any]:
    """Return a PDDL problem and its plan as a maze. The authors count x and y from 1, at the bottom left."""
    numbers = {name: int(value) for name, value in re.findall(r"\(= \(?(\w+)\)? (\d+)\)", problem)}
    height = numbers["height"]

    def cells(fact: str) -> list[list[int]]:
        return [[height - int(y), int(x) - 1] for x, y in re.findall(rf"\({fact} (\d+) (\d+)\)", problem)]

    walls = cells("wall")
    floor = [
        "".join("#" if [row, column] in walls else "." for column in range(numbers["width"]))
        for row in range(height)
    ]
    return {
        "kind": "maze",
        "floor": floor,
        "start": [height - numbers["ypos"], numbers["xpos"] - 1],
        "goals": {gem: cells(f"at {gem}")[0] for gem in GEMS},
        "keys": [{"at": cell, "colour": "yellow"} for cell in cells(r"at key\d+")],
        "doors": [{"at": cell, "colour": "yellow"} for cell in cells("door")],
        "actions": [_action(*step.split()) for step in re.findall(r"\((.+?)\)", plan)],
    }


def _action(verb: str, thing: str = "", heading: str = "") -> str:
    if verb == "pickup":
        return "finish" if thing in GEMS else "take"
    return f"unlock-{heading}" if verb == "unlock" else verb


ENTRY = Entry(
    summary="Which gem is an agent after, when it may make mistakes on the way?",
    citation="Alanqary, Lin, Le, Zhi-Xuan, Mansinghka & Tenenbaum (2021). Modeling the mistakes of boundedly "
    "rational agents within a Bayesian theory of mind.",
    repository="ztangent/Plinf.jl/6974ff2a7a1254556cffa531b30b878356b04a2b",
    licence=NO_LICENCE,
    hashes=hashes_in("doors_keys_gems"),
    megabytes=0.2,
    people="Means only",
    folder=folder,
    title="Doors, keys and gems",
    instructions="""\
You will watch an agent in a maze with three gems, numbered 1, 2 and 3. It wants exactly one of them.

The agent can see the whole maze, and cannot pass through walls or locked doors. Any key opens any door, but is
then used up. The agent may make mistakes, and may even waste a key that it needs.

Each walk pauses several times, first before the agent has moved. At each pause, tick every gem that you think it
is likely to be after.""",
    differences="Onlooker draws the walks, with numbered gems, and the wording is ours. There is no practice and no "
    "bonus. The authors' files hold only people's means, and their model is the mean of its five runs.",
    tuned_here=("btom", "ibl"),
)
