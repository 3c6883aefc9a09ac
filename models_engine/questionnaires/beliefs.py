"""The two scales of nested beliefs: recursive thinking (stories) and false belief (animations).

Each scale has two stimuli, each with a second-order and a third-order question. `belief` works out who
believes what from who saw what, which lets the tests check the answer key.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

from models_engine.questions import Choice, Option, Question, Stimulus, Trial, Value
from models_engine.questions.trial import PictureAccess, PromptParts


@dataclass(frozen=True)
class Event:
    """A fact takes a new value. People who are `present` see each other; the `unnoticed` watch in secret."""

    value: str
    present: tuple[str, ...]
    unnoticed: tuple[str, ...] = ()

    def is_known_along(self, chain: Sequence[str]) -> bool:
        """Return whether the first person knows that the second knows (and so on) of this event."""
        witnessed = not chain or chain[0] in self.present + self.unnoticed
        return witnessed and all(inner in self.present for _, inner in pairwise(chain))


def belief(events: Sequence[Event], chain: Sequence[str]) -> str:
    """Return the VALUE in "A thinks that B thinks that ... it is VALUE". An empty chain gives reality."""
    return next(event.value for event in reversed(events) if event.is_known_along(chain))


@dataclass(frozen=True)
class Probe:
    """A choice between a true statement about nested beliefs and a foil that differs in one word."""

    chain: tuple[str, ...]
    values: tuple[str, str]
    """The two statements' values, in the order shown."""
    key: str

    @property
    def name(self) -> str:
        return {2: "second_order", 3: "third_order"}[len(self.chain)]

    def question(self, fact: str) -> Question:
        thinkers = "".join(f"{person} thinks that " for person in self.chain)
        options = tuple(Option(value=value, label=f"{thinkers}{fact} {value}.") for value in self.values)
        return Question(key=self.name, prompt="At the end, which is true?", format=Choice(options=options))


class Story(Stimulus):
    kind: Literal["story"] = "story"
    paragraphs: tuple[str, ...]

    def as_text(self) -> str:
        return "\n\n".join(self.paragraphs)

    def reworded(self, reword: Callable[[str, str], str]) -> Self:
        return type(self)(
            paragraphs=tuple(reword(f"paragraph {n}", text) for n, text in enumerate(self.paragraphs, 1))
        )


@dataclass(frozen=True)
class StoryItem:
    title: str
    fact: str
    passages: tuple[tuple[str, Event], ...]
    """Each paragraph, with the event that it tells."""
    probes: tuple[Probe, ...]

    @property
    def events(self) -> list[Event]:
        return [event for _, event in self.passages]

    def trial(self) -> Trial:
        return Trial(
            stimulus=Story(paragraphs=tuple(paragraph for paragraph, _ in self.passages)),
            questions=tuple(probe.question(self.fact) for probe in self.probes),
            truths={probe.name: probe.key for probe in self.probes},
        )


STORIES = (
    StoryItem(
        title="The rehearsal",
        fact="the rehearsal is in the",
        passages=(
            (
                "Nadia, Owen and Priya sing in a choir. On Monday, the conductor tells the three of them "
                "together that Saturday’s rehearsal will be in the library.",
                Event("library", ("Nadia", "Owen", "Priya")),
            ),
            (
                "On Tuesday, the conductor meets Nadia and Owen at the market and says that the rehearsal "
                "has moved to the chapel. Priya is behind the next stall and hears it all, but nobody "
                "notices her.",
                Event("chapel", ("Nadia", "Owen"), unnoticed=("Priya",)),
            ),
            (
                "On Wednesday, Owen and Priya are waiting for a bus when the conductor walks by and tells "
                "them both that it will be in the gym. Nadia is out of town.",
                Event("gym", ("Owen", "Priya")),
            ),
            (
                "On Friday, the conductor rings Nadia and says only: “I have just this minute booked the "
                "boathouse for tomorrow. You are the first to know.” Nobody passes on anything that they "
                "have heard.",
                Event("boathouse", ("Nadia",)),
            ),
        ),
        probes=(
            Probe(("Nadia", "Owen"), ("library", "chapel"), key="chapel"),
            Probe(("Nadia", "Owen", "Priya"), ("library", "gym"), key="library"),
        ),
    ),
    StoryItem(
        title="The new oven",
        fact="the oven is coming on",
        passages=(
            (
                "Marta, Idris and Wen run a bakery, and have ordered a new oven. The three of them are "
                "together when the supplier says that it will come on Monday.",
                Event("Monday", ("Marta", "Idris", "Wen")),
            ),
            (
                "The next day, the supplier drops in and tells Idris and Wen that it will come on Tuesday. "
                "They believe that Marta has gone home, but she is in the storeroom and hears every word. "
                "She slips out without being seen.",
                Event("Tuesday", ("Idris", "Wen"), unnoticed=("Marta",)),
            ),
            (
                "The day after that, while Marta is at the dentist, the supplier tells Idris and Wen that "
                "it will come on Thursday.",
                Event("Thursday", ("Idris", "Wen")),
            ),
            (
                "That evening, after Wen has left, the supplier sees Marta and Idris locking up, and calls "
                "from his van: “Change of plan, just now: it’s Friday!” He drives off. Nobody mentions "
                "anything that they heard earlier, and nobody tells Wen.",
                Event("Friday", ("Marta", "Idris")),
            ),
        ),
        probes=(
            Probe(("Wen", "Marta"), ("Monday", "Tuesday"), key="Monday"),
            Probe(("Marta", "Idris", "Wen"), ("Monday", "Tuesday"), key="Tuesday"),
        ),
    ),
)


class Frame(Value):
    caption: str
    inside: tuple[str, ...]
    at_window: tuple[str, ...] = ()
    thing_at: str
    """A container, or the person who holds the thing."""


class Scene(Stimulus):
    kind: Literal["scene"] = "scene"
    cast: tuple[str, ...]
    thing: str
    containers: tuple[str, ...]
    frames: tuple[Frame, ...]

    def reworded(self, reword: Callable[[str, str], str]) -> Self:
        frames = (
            frame.model_copy(update={"caption": reword(f"caption {n}", frame.caption)})
            for n, frame in enumerate(self.frames, 1)
        )
        return self.model_copy(update={"frames": tuple(frames)})

    def names_shown(self) -> Sequence[str]:
        return (*self.cast, *self.containers)

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        lines = (
            f"{frame.caption} (In the room: {', '.join(frame.inside) or 'nobody'}. "
            f"At the window: {', '.join(frame.at_window) or 'nobody'}.)"
            for frame in self.frames
        )
        return ["\n".join(lines)]


@dataclass(frozen=True)
class SceneItem:
    title: str
    scene: Scene
    probes: tuple[Probe, ...]

    @property
    def events(self) -> list[Event]:
        """An event for each time that the thing goes into a container."""
        events, last_place = [], ""
        for frame in self.scene.frames:
            if frame.thing_at != last_place and frame.thing_at in self.scene.containers:
                events.append(Event(frame.thing_at, frame.inside, frame.at_window))
            last_place = frame.thing_at
        return events

    def trial(self) -> Trial:
        return Trial(
            stimulus=self.scene,
            questions=tuple(probe.question(f"the {self.scene.thing} is in the") for probe in self.probes),
            truths={probe.name: probe.key for probe in self.probes},
        )


def _frames(*rows: tuple[str, str, str, str]) -> tuple[Frame, ...]:
    return tuple(
        Frame(inside=tuple(inside.split()), at_window=tuple(window.split()), thing_at=place, caption=caption)
        for inside, window, place, caption in rows
    )


# Nobody sees the thing taken from a place that they did not know of, as that would tell them more
# than the events do. Each row: who is inside, who is at the window, where the thing is, the caption.
# fmt: off
_SHED = _frames(
    ("Lena Tomas Amara", "", "Lena", "Lena, Tomas and Amara share a garden shed. Lena has the gate key."),
    ("Lena Tomas Amara", "", "jar", "With everyone watching, Lena puts the key in the jar."),
    ("Lena Tomas", "Amara", "jar", "Amara leaves, but stops at the window. Nobody notices her."),
    ("Lena Tomas", "Amara", "box", "Lena and Tomas move the key to the box. Amara sees this."),
    ("Tomas Amara", "", "box", "Lena goes off to the shops. Amara comes back in, and says nothing."),
    ("Tomas Amara", "", "basket", "Tomas and Amara move the key to the basket."),
    ("Tomas", "", "Tomas", "Amara goes home. Alone, Tomas takes the key out."),
    ("Tomas", "Lena", "Tomas", "Only now does Lena reach the window. Tomas does not notice her."),
    ("Tomas", "Lena", "bag", "Lena sees Tomas put the key in the bag."),
)
_MUSEUM = _frames(
    ("Hugo Mei Zara", "", "Mei", "Hugo, Mei and Zara work in a museum. Mei has a rare coin."),
    ("Hugo Mei Zara", "", "bag", "With everyone watching, Mei puts the coin in the bag."),
    ("Hugo Mei", "Zara", "bag", "Zara leaves, but stops at the window. Nobody notices her."),
    ("Hugo Mei", "Zara", "basket", "Hugo and Mei move the coin to the basket. Zara sees this."),
    ("Hugo Mei", "", "basket", "Zara walks away to have lunch."),
    ("Hugo Mei", "", "jar", "Hugo and Mei move the coin to the jar."),
    ("Hugo", "", "Hugo", "Mei goes home. Alone, Hugo takes the coin out."),
    ("Hugo Zara", "", "Hugo", "Only now does Zara come back in. Neither says a word."),
    ("Hugo Zara", "", "box", "With Zara watching, Hugo puts the coin in the box."),
)
# fmt: on

SCENES = (
    SceneItem(
        title="The garden shed",
        scene=Scene(
            cast=("Lena", "Tomas", "Amara"),
            thing="key",
            containers=("basket", "jar", "bag", "box"),
            frames=_SHED,
        ),
        probes=(
            Probe(("Tomas", "Lena"), ("box", "jar"), key="box"),
            Probe(("Lena", "Tomas", "Amara"), ("basket", "jar"), key="jar"),
        ),
    ),
    SceneItem(
        title="The museum",
        scene=Scene(
            cast=("Hugo", "Mei", "Zara"),
            thing="coin",
            containers=("jar", "box", "bag", "basket"),
            frames=_MUSEUM,
        ),
        probes=(
            Probe(("Mei", "Zara"), ("basket", "bag"), key="bag"),
            Probe(("Zara", "Hugo", "Mei"), ("basket", "bag"), key="basket"),
        ),
    ),
)
