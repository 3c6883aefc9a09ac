"""Ying et al. (2025) on statements about beliefs, which is a folder in EML already."""

import json
from pathlib import Path

from studies.library.entry import NO_LICENCE, Entry, Files, QuizQuestion, hashes_in

EXPERIMENT = "ying2025understanding/exp1/"
QUIZ = (
    QuizQuestion("How many gems does the player want?", "One", ("All four", "Two")),
    QuizQuestion("Does the player know what the boxes hold?", "Perhaps", ("Always", "Never")),
)


def folder(top: Path) -> Files:
    files: Files = {path.removeprefix(EXPERIMENT): top / path for path in ENTRY.files}
    config = json.loads((top / EXPERIMENT / "config.json").read_text(encoding="utf-8"))
    # The first block is the authors' instructions.
    del config["experimentFlow"][0]["blocks"][0]
    queries = [
        {"tag": f"quiz_{number}", "prompt": asked.prompt, "option": asked.options, "answer": asked.right}
        for number, asked in enumerate(QUIZ, 1)
    ]
    quiz = {"id": "quiz", "type": "comprehension_quiz", "queries": queries}
    return files | {"config.json": json.dumps(config), "instruction.jsonl": json.dumps(quiz)}


ENTRY = Entry(
    summary="How well do sentences describe what a player believed about keys that are hidden in boxes?",
    citation="Ying, Zhi-Xuan, Wong, Mansinghka & Tenenbaum (2025). Understanding epistemic language with a "
    "language-augmented Bayesian theory of mind.",
    repository="lance-ying/example_coggym/a265aaa2c73b617f3decbf582bfc65d93f1db62a",
    licence=NO_LICENCE,
    hashes=hashes_in("belief_statements"),
    megabytes=6.2,
    people="104, who cannot be told apart",
    folder=folder,
    title="What did the player believe?",
    instructions="""\
You will watch a player in a maze like this one. The player wants exactly one of the four gems.

![A maze with a player, four gems, locked doors and numbered boxes](assets/stimuli/demo_1.png)

- The player sees the whole maze, and walks on the white squares.
- A key opens one door of its own colour, and is then used up.
- A box holds one key or none, and the boxes hold two keys at most. You cannot see into them. The player cannot
  either, but may or may not know what they hold.
- The player knows that there are enough keys to reach any gem.

Each walk comes in several clips. After some, you will tick the gems that the player is likely to be after, and rate
sentences about what the player believed **at the start**.""",
    differences="The animations and questions are the authors', and the instructions and quiz are ours. As in the "
    "original, each person rates two of a pause's five sentences. There is no practice, and the quiz is shorter.",
)
