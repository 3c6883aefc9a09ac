"""Wu, Sridhar & Gerstenberg (2023), Experiment 1. Each of four groups answers one question."""

from pathlib import Path
from typing import Any

import pandas as pd

from studies.library.entries.help_or_hinder_example import example_gif
from studies.library.entry import Entry, Files, QuizQuestion, as_csv, hashes_in, quiz_rows

QUESTIONS = {
    "counterfactual": (
        "Would Red have reached the star in time if Blue had not been there?",
        "Surely not|Surely",
    ),
    "intention": ("What was Blue trying to do?", "Surely to hinder Red|Surely to help Red"),
    "effort": ("How much effort did Blue make?", "Very little|Very much"),
    "responsibility": ("How responsible was Blue for Red’s {outcome}?", "Not at all|Very much"),
}
TASKS = {
    "counterfactual": "You will judge whether Red **would have reached the star if Blue had not been there**.",
    "intention": "You will judge **what Blue was trying to do**: to help Red, or to hinder Red.",
    "effort": "You will judge **how much effort Blue made**.",
    "responsibility": "You will judge **how responsible Blue was** for Red’s success or failure.",
}
NEXT = "Next come scenes like that example. In some Red reaches the star in time, and in others it does not."
EXAMPLE = "Here is an example. Go through it one step at a time, and watch what Blue does with the box."
PREDICTED_IN = {
    "counterfactual": "cf_success_rate",
    "intention": "numerical_intention",
    "effort": "blue_effort",
}
OUTCOMES = {"success": "success", "fail": "failure"}
QUIZ = (
    QuizQuestion("Who tries to reach the star?", "Red", ("Blue", "Both")),
    QuizQuestion("Who can move a box?", "Blue", ("Both", "Red")),
    QuizQuestion("What can moving a box do to Red?", "Help or hinder it", ("Only help it", "Only hinder it")),
)


def folder(top: Path) -> Files:
    model = pd.read_csv(top / "model/experiments/experiment1/models.csv", index_col="trial")
    clips = top / "docs/experiment1/responsibility/trials"
    files: Files = {f"clips/t{trial}.gif": clips / f"{trial}/full.gif" for trial in model.index}
    files["clips/example.gif"] = example_gif()
    examples, pages, trials, responses, predictions = [], [], [], [], []
    for question in QUESTIONS:
        example = _trial("example", question, "success")
        examples.append(example | {"role": "practice", "text_above": EXAMPLE})
        page = {
            "trial": "your question",
            "role": "instructions",
            "condition": question,
            "title": "Your question",
        }
        pages.append(page | {"text": f"{NEXT}\n\n{TASKS[question]}"})
        for trial, row in model.iterrows():
            trials.append(_trial(f"t{trial}", question, OUTCOMES[row["outcome"]]))
            if question in PREDICTED_IN:
                answer = row[PREDICTED_IN[question]]
                predictions.append({"model": "simulation", "item": f"t{trial}/{question}", "answer": answer})
        # A row with no trial answers an example.
        answers = pd.read_csv(top / f"data/experiment1/{question}/trials.csv").dropna(subset="trial")
        responses += [
            {"participant": f"{question}-{person}", "item": f"t{trial:.0f}/{question}", "answer": answer}
            for person, answer, trial in answers.itertuples(index=False)
        ]
    tables = {
        "trials.csv": [*examples, *pages, *quiz_rows(*QUIZ), *trials],
        "responses.csv": responses,
        "predictions.csv": predictions,
    }
    return files | {name: as_csv(rows) for name, rows in tables.items()}


def _trial(name: str, question: str, outcome: str) -> dict[str, Any]:
    prompt, ends = QUESTIONS[question]
    shown = {"trial": name, "condition": question, "stimulus": f"clips/{name}.gif", "playback": "step"}
    asked = {"question": question, "prompt": prompt.format(outcome=outcome), "type": "slider"}
    return shown | asked | {"options": ends, "minimum": 0, "maximum": 100}


ENTRY = Entry(
    summary="Did one agent mean to help another, did it make a difference, and was it responsible?",
    citation="Wu, Sridhar & Gerstenberg (2023). A computational model of responsibility judgments from "
    "counterfactual simulations and intention inferences.",
    repository="cicl-stanford/counterfactual_agents/daa05ff7f12902a6518f419797257d0787f74cbb",
    licence="MIT",
    hashes=hashes_in("help_or_hinder"),
    megabytes=21.8,
    people="200, in four groups",
    folder=folder,
    title="Red and Blue",
    instructions="""\
You will watch two players, Red and Blue, on a grid. Red tries to reach the star before the time is up. The time
that is left is shown beside the grid.

At each step, a player moves to a neighbouring square or stays put. Neither can pass through the thick walls, or
through the black boxes.

Only Blue can move a box, by pushing or pulling it. That may clear Red's way, or block it.

You will go through each scene step by step, back and forth as you like. Then you will answer one question with a
slider.""",
    differences="The trials' animations are the authors', and the wording and the example are ours. As in the "
    "original, people step through each trial, and repeat the quiz until they pass it. The original also showed the "
    "rules in animations, and played each trial beside its question.",
    quiz_tries="unlimited",
)
