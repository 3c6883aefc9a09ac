"""Sentences, as a speech recogniser would write them down."""

import tomllib
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

from models_engine.usar.simulator.legends import Meaning
from models_engine.usar.simulator.options import Phrasings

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
