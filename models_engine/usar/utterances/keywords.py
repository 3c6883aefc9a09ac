"""The interface of talk classifiers, and the keyword baseline, which needs no training."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from models_engine.progress import Progress, unwatched

Topic = Literal["marker", "map"]
PATTERNS: dict[Topic, str] = {"marker": r"mark|label|sos", "map": r"\bmaps?\b|minimap"}


class TalkClassifier:
    """A model that says whether utterances are about a topic: markers or maps."""

    name: str
    topic: Topic
    threshold = 0.5
    simulated = False
    """Whether it was trained with simulated speech."""
    teams: frozenset[str] = frozenset()
    """The teams whose speech it was trained on, in capitals."""

    def probabilities(self, texts: Sequence[str], progress: Progress = unwatched) -> np.ndarray:
        raise NotImplementedError

    def detect(self, texts: Sequence[str], progress: Progress = unwatched) -> np.ndarray:
        return self.probabilities(texts, progress) >= self.threshold


class Keywords(TalkClassifier):
    name = "keywords"

    def __init__(self, topic: Topic = "marker") -> None:
        self.topic = topic
        self._pattern = re.compile(PATTERNS[topic], re.IGNORECASE)

    def probabilities(self, texts: Sequence[str], progress: Progress = unwatched) -> np.ndarray:
        return np.array([self._pattern.search(text) is not None for text in texts], dtype=float)
