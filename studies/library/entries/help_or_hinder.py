"""Wu, Sridhar & Gerstenberg (2023), Experiment 1. Each of four groups answers one question."""

from pathlib import Path

import pandas as pd

from studies.library.entry import Entry, Files, QuizQuestion, as_csv, hashes_in

QUESTIONS = {
    "counterfactual": (
        "Would Red have reached the star in time if Blue had not been there?",
        "Surely not|Surely",
    ),
    "intention": ("What was Blue trying to do?", "Surely to hinder Red|Surely to help Red"),
    "effort": ("How much effort did Blue make?", "Very little|Very much"),
    "responsibility": ("How responsible was Blue for Red’s {outcome}?", "Not at all|Very much"),
}
PREDICTED_IN = {
    "counterfactual": "cf_success_rate",
    "intention": "numerical_intention",
    "effort": "blue_effort",
}
OUTCOMES = {"success": "success", "fail": "failure"}


def folder(top: Path) -> Files:
    model = pd.read_csv(top / "model/experiments/experiment1/models.csv", index_col="trial")
    clips = top / "docs/experiment1/responsibility/trials"
    files: Files = {f"clips/t{trial}.gif": clips / f"{trial}/full.gif" for trial in model.index}
    trials, responses, predictions = [], [], []
    for question, (prompt, ends) in QUESTIONS.items():
        for trial, row in model.iterrows():
            shown = {"trial": f"t{trial}", "condition": question, "stimulus": f"clips/t{trial}.gif"}
            asked = {"question": question, "prompt": prompt.format(outcome=OUTCOMES[row["outcome"]])}
            trials.append(shown | asked | {"type": "slider", "options": ends, "minimum": 0, "maximum": 100})
            if question in PREDICTED_IN:
                answer = row[PREDICTED_IN[question]]
                predictions.append({"model": "simulation", "item": f"t{trial}/{question}", "answer": answer})
        # A row with no trial answers an example.
        answers = pd.read_csv(top / f"data/experiment1/{question}/trials.csv").dropna(subset="trial")
        responses += [
            {"participant": f"{question}-{person}", "item": f"t{trial:.0f}/{question}", "answer": answer}
            for person, answer, trial in answers.itertuples(index=False)
        ]
    tables = {"trials.csv": trials, "responses.csv": responses, "predictions.csv": predictions}
    return files | {name: as_csv(rows) for name, rows in tables.items()}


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

After each clip, you will answer one question with a slider.""",
    quiz=(
        QuizQuestion("Who tries to reach the star?", "Red", ("Blue", "Both")),
        QuizQuestion("Who can move a box?", "Blue", ("Both", "Red")),
    ),
    differences="The animations are the authors', and the wording is ours. In the original, people first answered an "
    "example, and stepped through each trial at their own pace before they saw it played.",
)
