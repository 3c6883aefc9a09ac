"""A simulated team's one radio channel, and its sentences as a speech recogniser would write them down."""

import tomllib
from collections import deque
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any, NamedTuple

from models_engine.usar.mission import Utterance
from models_engine.usar.simulator.options import Meaning, Phrasings
from models_engine.usar.simulator.world import World

NUMBERS = {"1": "one", "2": "two", "3": "three", "4": "four"}
MEANINGS: dict[Meaning, tuple[str, ...]] = {
    "none": ("no victim", "no victims", "empty", "an empty room", "nobody", "clear"),
    "regular": ("regular victim", "a regular victim", "regular", "a victim", "normal victim", "green victim"),
    "critical": ("critical", "a critical victim", "critical victim", "yellow victim"),
    "rubble": ("rubble", "blocked", "debris"),
}
AREAS = ("north west", "south west", "top middle", "bottom middle", "north east", "south east")
MISHEARD = {
    "one": ("1", "won"),
    "two": ("to", "too", "2"),
    "three": ("3", "tree", "free"),
    "for": ("four", "4"),
    "marker": ("market", "Parker"),
    "marked": ("Mark", "March"),
    "victim": ("victims", "Vic Tim"),
    "rubble": ("rebel", "trouble"),
    "medic": ("Medics", "medical"),
    "map": ("math", "nap"),
}
MISHEARD_SHARE, DROPPED_SHARE, FILLER_SHARE = 0.22, 0.03, 0.3
FILLERS = ("um", "uh", "okay", "so", "hey", "oh", "guys", "yeah", "like")


@cache
def phrasebook() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8"))


def sentence(intent: str, phrasings: Phrasings, rng: Random, **slots: str) -> str:
    spoken = {
        name: rng.choice(MEANINGS[value])
        if value in MEANINGS and name != "room"
        else NUMBERS.get(value, value)
        for name, value in slots.items()
    }
    words = rng.choice(phrasebook()[intent][phrasings]).format(**spoken).split()
    heard = [
        rng.choice(MISHEARD[word]) if word in MISHEARD and rng.random() < MISHEARD_SHARE else word
        for word in words
        if len(words) < 5 or rng.random() > DROPPED_SHARE
    ]
    filler = rng.choice(FILLERS)
    return " ".join([filler, *heard] if rng.random() < FILLER_SHARE else heard)


SECONDS_A_WORD = 0.33
MAX_WAIT_S = 3.0


class Transmission(NamedTuple):
    utterance: Utterance
    topic: str
    """What it is about: "legend", "marker", "map", or "" for anything else."""

    @property
    def marker_related(self) -> bool:
        return self.topic in ("legend", "marker")


class Radio:
    def __init__(self, world: World, phrasings: Phrasings, rng: Random) -> None:
        self._world, self._phrasings, self._rng = world, phrasings, rng
        self._waiting: deque[tuple[Transmission, Callable[[], object] | None]] = deque()
        self.heard: list[Transmission] = []

    def say(self, callsign: str, intent: str, then: Callable[[], object] | None = None, **slots: str) -> None:
        """Queue a sentence for when the channel is free. `then` is called once its last word is out."""
        text = sentence(intent, self._phrasings, self._rng, **slots)
        start_s = round(self._free_s() + self._rng.uniform(0.3, 1.8), 3)
        end_s = round(start_s + SECONDS_A_WORD * (1 + len(text.split())), 3)
        said = Transmission(Utterance(start_s, end_s, callsign, text), phrasebook()[intent].get("topic", ""))
        self._waiting.append((said, then))

    def remark(
        self,
        chance: float,
        callsign: str,
        intent: str,
        then: Callable[[], object] | None = None,
        **slots: str,
    ) -> bool:
        """Say a sentence with probability `chance`, unless the channel is busy. Return whether it was said."""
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
