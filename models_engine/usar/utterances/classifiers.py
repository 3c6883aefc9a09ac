"""Loads a talk classifier, and applies it to a table of utterances."""

from pathlib import Path

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.networks import require_neural
from models_engine.networks.model_cards import read_card
from models_engine.progress import Progress, unwatched
from models_engine.tables.upload import Upload
from models_engine.usar.reading.columns import read_frame, with_columns
from models_engine.usar.utterances.keywords import Keywords, TalkClassifier, Topic
from models_engine.usar.utterances.options import UtteranceOptions


def load_classifier(model: Path | str, topic: Topic | None = None) -> TalkClassifier:
    """Return the classifier in a folder, or the keyword baseline if `model` is "keywords".

    If `topic` is given, a trained classifier must be for that topic.
    """
    if model == Keywords.name:
        return Keywords(topic or "marker")
    card = read_card(model, "utterances")
    options = UtteranceOptions.read(card.parameters | {"seed": card.seed})
    if topic and topic != options.chosen_topic:
        raise InputError(f"{model} finds {options.chosen_topic} talk, and {topic} talk is needed here.")
    require_neural()
    from models_engine.usar.utterances.network import load

    network = load(Path(model), options)
    network.simulated = card.simulated
    network.teams = frozenset(map(str.upper, card.split.train_teams))
    return network


def classify_table(classifier: TalkClassifier, table: Upload, progress: Progress = unwatched) -> pd.DataFrame:
    """Return the table with two more columns, `probability` and `predicted`. A row with no text gets 0."""
    frame = read_frame(table, ["text", "callsign", "team"])
    texts = with_columns(frame, ["text"])["text"]
    if taken := [name for name in ("probability", "predicted") if name in frame]:
        raise InputError(
            f"{table.name} already has a column {taken[0]!r}. Rename it, so that it is not lost."
        )
    probabilities = np.where(texts == "", 0.0, classifier.probabilities(texts.tolist(), progress))
    return frame.assign(
        probability=probabilities.round(6), predicted=(probabilities >= classifier.threshold).astype(int)
    )
