"""Perspective taking: stand at one icon of a ring, face a second, and point to a third."""

import math
from typing import Literal

from models_engine.questions import Angle, Question, Stimulus, Trial
from models_engine.questions.trial import PictureAccess, PromptParts

Point = tuple[float, float]


class Ring(Stimulus):
    kind: Literal["ring"] = "ring"
    icons: tuple[str, ...]
    """The icons, evenly spaced and clockwise from the top."""

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        return [
            f"Seen from above, these stand evenly round a circle, clockwise from the top: {', '.join(self.icons)}."
        ]

    def place(self, icon: str) -> Point:
        """Return the icon's point on the unit circle, with x to the right and y upwards."""
        turn = math.tau * self.icons.index(icon) / len(self.icons)
        return math.sin(turn), math.cos(turn)

    @property
    def spacing_deg(self) -> float:
        """The angle between two neighbouring icons, as seen from any other icon."""
        return 180 / len(self.icons)


RING = Ring(icons=("house", "tree", "boat", "flag", "bell", "moon", "key", "umbrella"))

# Stand, face, point. Every heading is more than 90 degrees from "up", so that the picture must be
# turned in the mind, and two targets lie on each side.
POINTINGS = (
    ("house", "flag", "key"),
    ("umbrella", "moon", "tree"),
    ("tree", "key", "bell"),
    ("boat", "flag", "umbrella"),
)


def bearing_deg(stand: Point, face: Point, target: Point) -> float:
    """Return the degrees clockwise from the direction faced to the direction of the target."""

    def heading(point: Point) -> float:
        return math.degrees(math.atan2(point[0] - stand[0], point[1] - stand[1]))

    return round(heading(target) - heading(face), 6) % 360


def pointing_trial(stand: str, face: str, target: str) -> Trial:
    """Return a pointing trial. An answer is right if it is nearer to the target than to either neighbour."""
    dial = Angle(centre_label=stand, ahead_label=face, tolerance_deg=RING.spacing_deg / 2)
    question = Question(
        key="pointing",
        prompt=f"Imagine standing at the {stand}, facing the {face}. Point to the {target}.",
        format=dial,
    )
    truth = bearing_deg(RING.place(stand), RING.place(face), RING.place(target))
    return Trial(stimulus=RING, questions=(question,), truths={question.key: dial.clean(str(truth))})
