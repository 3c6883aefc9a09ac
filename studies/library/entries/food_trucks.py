"""Baker et al. (2017), from their MATLAB files."""

import json
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from scipy.io import loadmat

from studies.library.entry import NO_LICENCE, Entry, Files, QuizQuestion, as_csv, hashes_in, quiz_rows

WIDTH, HEIGHT = 15, 5
MOVES = {WIDTH: "up", -WIDTH: "down", 1: "right", -1: "left", 0: "wait"}
FAR_SPOT = ["Lebanese", "Mexican", "nothing"]
SUBJECTS = {"desire": ["Korean", "Lebanese", "Mexican"], "belief": FAR_SPOT}
ENDS = {"desire": "Not at all|Very much", "belief": "Surely not|Surely"}
MODELS = {
    "btom-2017": ("btom", 4),
    "true-belief-2017": ("truebelief", 17),
    "no-cost-2017": ("nocost", 4),
    "motion-2017": ("motionheuristic", None),
}
"""Each model's file, and the index of the value of its softmax parameter that is scored."""
QUIZ = (
    QuizQuestion("Can the agent see through the building?", "No", ("Yes",)),
    QuizQuestion(
        "When you rate what the agent thought, which moment is meant?",
        "The start of the walk",
        ("The end of the walk", "The moment of seeing the far spot"),
    ),
)


def folder(top: Path) -> Files:
    def read(name: str, *variables: str) -> dict[str, Any]:
        path = top / "BeliefDesireInference/data" / f"{name}.mat"
        return loadmat(path, simplify_cells=True, variable_names=variables)

    people = read("human_data", "des_inf", "bel_inf")
    ratings = {"desire": people["des_inf"], "belief": people["bel_inf"]}
    models = {
        model: read(f"{name}_results_complete", "desire_model", "belief_model")
        for model, (name, _) in MODELS.items()
    }
    files: Files = {}
    trials, responses, predictions = [], [], []
    for index, scenario in enumerate(read("stimuli", "scenario")["scenario"]):
        if scenario["irrational"]:
            continue
        trial = f"s{index + 1}"
        files[f"mazes/{trial}.json"] = json.dumps(_maze(scenario))
        shown = {"trial": trial, "stimulus": f"mazes/{trial}.json"}
        walk = "complete" if scenario["finished"] else "partial"
        for question, place in product(SUBJECTS, range(3)):
            subject = SUBJECTS[question][place]
            item = f"{trial}/{question}:{subject}"
            asked = {"question": question, "subject": subject, "prompt": _prompt(question, subject)}
            scale = {"type": "likert", "minimum": 1, "maximum": 7, "options": ENDS[question]}
            trials.append(shown | asked | scale | {"walk": walk})
            # A rating of 0 is one that was not given.
            responses += [
                {"participant": f"p{person}", "item": item, "answer": rating}
                for person, rating in enumerate(ratings[question][place, index], 1)
                if rating
            ]
            for model, (_, scored) in MODELS.items():
                values = models[model][f"{question}_model"][place, index]
                answer = values if scored is None else values[scored]
                predictions.append({"model": model, "item": item, "answer": round(float(answer), 6)})
    tables = {
        "trials.csv": [*quiz_rows(*QUIZ), *trials],
        "responses.csv": responses,
        "predictions.csv": predictions,
    }
    return files | {name: as_csv(rows) for name, rows in tables.items()}


def _prompt(question: str, subject: str) -> str:
    if question == "desire":
        return f"How much does the agent like {subject} food?"
    held = subject if subject == "nothing" else f"the {subject} truck"
    return f"At the start, did the agent think that the far spot held {held}?"


def _maze(scenario: dict[str, Any]) -> dict[str, Any]:
    """Return a scenario as a maze. The authors number the cells from 1, by rows from the bottom left."""
    world = scenario["world"][scenario["world_ind"] - 1]
    (left, height), length = world["obst_pose"].tolist(), int(world["obst_sz"][0])
    floor = ["." * WIDTH] * HEIGHT
    floor[HEIGHT - height] = ("." * (left - 1) + "#" * length).ljust(WIDTH, ".")
    # A finished walk ends in a state beyond the cells.
    cells = [cell - 1 for cell in scenario["path"].tolist() if cell <= WIDTH * HEIGHT]
    actions = [MOVES[after - before] for before, after in pairwise(cells)]
    holds = FAR_SPOT[scenario["world_ind"] - 1]
    return {
        "kind": "maze",
        "floor": floor,
        "start": [HEIGHT - 1 - cells[0] // WIDTH, cells[0] % WIDTH],
        "goals": {"Korean": [HEIGHT - 1, 0]},
        "hidden": [{"at": [0, WIDTH - 1], "could_hold": FAR_SPOT, "holds": holds}],
        "actions": [*actions, "finish"] if scenario["finished"] else actions,
    }


ENTRY = Entry(
    summary="What does someone who looks for lunch like, and what did they expect to find?",
    citation="Baker, Jara-Ettinger, Saxe & Tenenbaum (2017). Rational quantitative attribution of beliefs, "
    "desires and percepts in human mentalizing.",
    repository="clbaker/BToM/e9ab9c14a23cf2a2e49209ca6b83053be7dc5595",
    licence=NO_LICENCE,
    hashes=hashes_in("food_trucks"),
    megabytes=0.5,
    people="16",
    folder=folder,
    title="Out for lunch",
    instructions="""\
You will watch hungry agents look for lunch. Each walk is a different agent's.

There are three food trucks, Korean (K), Lebanese (L) and Mexican (M), but only two parking spots. The Korean
truck is in the spot at the bottom left. The far spot, at the top right, holds the Lebanese truck, the Mexican truck,
or nothing.

A building stands between the spots, and the agent cannot see through it. Whatever the agent cannot see is shaded.
You can always see both spots. Some walks stop before the agent has chosen.

After each walk, rate how much the agent likes each kind of food, from 1 (not at all) to 7 (very much). Then rate
what the agent thought was in the far spot **before setting out**, from 1 (surely not) to 7 (surely).""",
    differences="Onlooker draws the walks, and the wording is ours. The original gave each agent a name and a "
    "colour, mirrored scenes and exchanged trucks at random, and began with familiarisation. The five walks that "
    "its authors mark as irrational are left out. Beliefs are compared as raw means, which the authors normalise.",
    tuned_here=("btom",),
)
