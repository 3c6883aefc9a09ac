"""What the numbers on markers can mean."""

from dataclasses import dataclass
from typing import Literal

from models_engine.usar.mission import MARKERS, Legend

Meaning = Literal["none", "regular", "critical", "rubble"]


@dataclass(frozen=True)
class Code:
    legend: Legend
    meanings: tuple[Meaning, Meaning, Meaning]
    """Of markers 1, 2 and 3."""

    def meaning(self, marker: str) -> Meaning:
        return self.meanings[MARKERS.index(marker)]

    def marker(self, meaning: Meaning) -> str | None:
        return MARKERS[self.meanings.index(meaning)] if meaning in self.meanings else None


A = Code("A", ("none", "regular", "critical"))
B = Code("B", ("regular", "none", "critical"))
INVENTED = (
    Code("other", ("regular", "rubble", "none")),
    Code("other", ("regular", "critical", "none")),
    Code("other", ("critical", "regular", "none")),
    Code("other", ("none", "critical", "regular")),
)
