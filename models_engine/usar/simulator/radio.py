"""The team's one radio channel."""

from collections import deque
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from models_engine.usar.mission import Utterance
from models_engine.usar.simulator.options import Phrasings
from models_engine.usar.simulator.speech import phrasebook, sentence
from models_engine.usar.simulator.world import World

SECONDS_A_WORD = 0.33
MAX_WAIT_S = 3.0


class Said(NamedTuple):
    utterance: Utterance
    topic: str
    """legend, marker, map or empty."""

    @property
    def marker_related(self) -> bool:
        return self.topic in ("legend", "marker")


class Radio:
    def __init__(self, world: World, phrasings: Phrasings, rng: Random) -> None:
        self._world, self._phrasings, self._rng = world, phrasings, rng
        self._waiting: deque[tuple[Said, Callable[[], object] | None]] = deque()
        self.heard: list[Said] = []

    def say(self, callsign: str, intent: str, then: Callable[[], object] | None = None, **slots: str) -> None:
        """Speaks once the channel is free. `then` is the effect on listeners, when the last word is out."""
        text = sentence(intent, self._phrasings, self._rng, **slots)
        start_s = round(self._free_s() + self._rng.uniform(0.3, 1.8), 3)
        end_s = round(start_s + SECONDS_A_WORD * (1 + len(text.split())), 3)
        said = Said(Utterance(start_s, end_s, callsign, text), phrasebook()[intent].get("topic", ""))
        self._waiting.append((said, then))

    def remark(
        self,
        chance: float,
        callsign: str,
        intent: str,
        then: Callable[[], object] | None = None,
        **slots: str,
    ) -> bool:
        """Speaks by chance, and not over a busy channel."""
        speaks = self._rng.random() < chance and self._free_s() - self._world.now_s < MAX_WAIT_S
        if speaks:
            self.say(callsign, intent, then, **slots)
        return speaks

    def deliver(self) -> None:
        while self._waiting and self._waiting[0][0].utterance.end_s <= self._world.now_s:
            said, then = self._waiting.popleft()
            self.heard.append(said)
            if then:
                then()

    def _free_s(self) -> float:
        return self._waiting[-1][0].utterance.end_s if self._waiting else self._world.now_s
