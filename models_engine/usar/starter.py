"""The pair of models to use until a lab has trained its own. Both learn from simulated missions only."""

from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from models_engine.usar.beliefs.training import train_beliefs
from models_engine.usar.card import CARD
from models_engine.usar.neural import require_neural
from models_engine.usar.progress import Progress, stages, unwatched
from models_engine.usar.utterances.classifying import load_classifier
from models_engine.usar.utterances.options import SMALL_ENCODER, UtteranceOptions
from models_engine.usar.utterances.training import train_utterances

# Simulated teams talk about markers far more often than the paper's did, so positives need fewer repeats.
STARTER_TALK = UtteranceOptions(encoder=SMALL_ENCODER, simulated_teams=24, repeats=4)


class Starter(NamedTuple):
    talk: Path
    beliefs: Path


def starter_models(home: Path, progress: Progress = unwatched) -> Starter:
    """Their folders under `home`. Whichever is not there yet is trained, by one process at a time."""
    require_neural()
    home.mkdir(parents=True, exist_ok=True)
    starter = Starter(home / "starter-talk", home / "starter-beliefs")
    talking, believing = stages(progress, 2, 1)
    with FileLock(home / "starter.lock"):
        if not (starter.talk / CARD).exists():
            train_utterances([], starter.talk, STARTER_TALK, talking)
        if not (starter.beliefs / CARD).exists():
            train_beliefs([], starter.beliefs, None, believing, talk=load_classifier(starter.talk))
    return starter
