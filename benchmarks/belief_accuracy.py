"""The belief models on simulated teams that they were not trained on.

    python benchmarks/belief_accuracy.py [--talk DIR] [--test-teams N] [--out DIR]

Trains on 12 simulated missions, then again with shuffled labels. --talk is a model from `train utterances`.
It exits with 1 unless the GRU beats the majority class by 15 points, stays under 95%, and with shuffled labels
comes within 5 points of the better of the majority class and one in three, or falls below it.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from models_engine import usar
from models_engine.networks.model_cards import format_score
from models_engine.usar.beliefs.training import simulated_missions

TRAINING_TEAMS = 12


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--talk", default="keywords")
    parser.add_argument("--test-teams", type=int, default=20)
    parser.add_argument("--out", type=Path, help="keep the models here")
    arguments = parser.parse_args()
    teams = TRAINING_TEAMS + arguments.test_teams
    options = usar.BeliefOptions(simulated_teams=teams, test_share=arguments.test_teams / teams)
    missions, talk = simulated_missions(options), usar.load_classifier(arguments.talk, "marker")
    accuracy = {}
    with tempfile.TemporaryDirectory() as scratch:
        for labels in ("true", "shuffled"):
            settings = options.model_copy(update={"shuffle_labels": labels == "shuffled"})
            card = usar.train_beliefs(missions, Path(arguments.out or scratch, labels), settings, talk=talk)
            print(
                f"Simulated teams, {labels} labels, {card.split.test_size} test intervals, talk by {talk.name}"
            )
            for model, measures in card.scores.items():
                print(
                    f"  {model}:",
                    ", ".join(f"{name} {format_score(each)}" for name, each in measures.items()),
                    flush=True,
                )
                accuracy[labels, model] = measures["accuracy"].value or 0.0
    gru, majority = accuracy["true", "gru"], accuracy["true", "majority"]
    print(f"The GRU leads the majority class by {100 * (gru - majority):.1f} points.")
    return int(
        not (majority + 0.15 <= gru < 0.95 and accuracy["shuffled", "gru"] <= max(majority, 1 / 3) + 0.05)
    )


if __name__ == "__main__":
    sys.exit(main())
