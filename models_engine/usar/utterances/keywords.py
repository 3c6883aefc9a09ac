"""The baseline that needs no training, and what it shares with the trained classifier."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from models_engine.progress import Progress, unwatched

Topic = Literal["marker", "map"]
PATTERNS: dict[Topic, str] = {"marker": r"mark|label|sos", "map": r"\bmaps?\b|minimap"}


class TalkClassifier:
    """Says whether utterances are about its topic."""

    name: str
    topic: Topic
    threshold = 0.5
    simulated = False
    """Whether simulated speech went into it."""
    teams: frozenset[str] = frozenset()
    """Those whose speech it learnt from, in capitals."""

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
