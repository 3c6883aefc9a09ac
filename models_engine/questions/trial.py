"""Stimuli, questions and trials, and the part of a trial that an observer may be shown."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, SerializeAsAny, model_validator

from models_engine.questions.formats import AnswerFormat
from models_engine.questions.names import Name, plain_name
from models_engine.questions.value import Value, fingerprint

if TYPE_CHECKING:
    from PIL.Image import Image

SECONDS_TO_VIEW = 4


class Mark(Value):
    """A goal, a key, a door or a star in a Sketch."""

    shape: Literal["goal", "key", "door", "star"]
    at: tuple[int, int]
    name: str
    """A goal's name, or the colour of a key or a door."""
    label: str = ""


class Sketch(Value):
    """A walk as a still drawing, for the report's figures."""

    floor: tuple[str, ...]
    """Rows, with # for a wall."""
    marks: tuple[Mark, ...]
    path: tuple[tuple[int, int], ...]
    """The agent's (row, column) at the start and after each action."""


MediaPath = Callable[[str, str], Path]
"""Returns the path of a stored file, given its folder and name. It raises InputError if there is none."""


class CannotBeShownError(Exception):
    """A stimulus cannot be shown to a language model. The message completes "It abstained on items with …"."""


class PictureAccess(NamedTuple):
    """What a language model can be shown besides words."""

    frames: int
    """How many frames of a film to show. It is 0 for a model that sees no pictures."""
    find: MediaPath

    def needed_for(self, things: str) -> None:
        if not self.frames:
            raise CannotBeShownError(f"{things}, which it was not set to see")


PromptParts = Sequence["str | Image"]


class Span(NamedTuple):
    """The part of a stimulus that a step shows, on a timeline that other steps may show parts of."""

    timeline: str
    start: float
    cut: float
    """The moment at which the step's questions are asked."""
    end: float
    """The moment at which viewing ends. It is later than the cut if the rest is revealed."""

    def gives_away(self, asked: "Span") -> bool:
        return self.timeline == asked.timeline and self.start <= asked.cut < self.end


class Stimulus(Value):
    """Something to watch or read. A subclass fixes `kind`, which also names its renderer in the player.

    Its methods are all that the rest of the program knows of it. The defaults suit a still picture.
    """

    kind: str
    noun: ClassVar[str] = "stimulus"
    """What messages call this kind of stimulus."""
    cluster_unit: ClassVar[str] = ""
    """What the report calls one of its parent clusters, such as "mission"."""
    has_thumbnail: ClassVar[bool] = False
    """Whether the editor's lists draw it."""
    has_sketch: ClassVar[bool] = False
    """Whether the report draws it, beside the answers at its several cuts."""
    has_moves: ClassVar[bool] = False
    """Whether its renderer can stop after each move, so that people can step through it."""
    can_be_revealed: ClassVar[bool] = True
    """Whether the player can show the rest of it after the answers."""
    gives_answers: ClassVar[bool] = False
    """Whether people answer in the stimulus itself, which hands their answers to the player."""
    example: ClassVar[Mapping[str, Any]] = {}
    """The fields of an example, for the contract test, if no preset shows this kind."""

    def until(self, cut: float | None, view: str = "") -> Self:
        """Return the evidence: a copy that holds nothing from after the cut, or from outside the view.

        A cut of None is the end. A kind that unfolds in time must override this, and `span`.
        """
        if cut is not None or view:
            raise ValueError(f"a stimulus of kind {self.kind} has no cut or view")
        return self

    def span(self, cut: float | None, reveal: bool) -> Span | None:
        """Return the part that a step shows, or None if no other step could give its outcome away."""
        return None

    def format_cut(self, cut: float) -> str:
        return f"{cut:g}"

    def viewing_s(self, reveal: bool) -> float:
        """Return the seconds that viewing takes, for the checklist. Reading `as_text` is counted apart."""
        return 2 * SECONDS_TO_VIEW if reveal else SECONDS_TO_VIEW

    def as_text(self) -> str:
        """Return the text that people read in this stimulus, if any."""
        return ""

    def reworded(self, reword: Callable[[str, str], str]) -> Self:
        """Return a copy with each sentence translated by `reword(name, words)`."""
        return self

    def names_shown(self) -> Sequence[str]:
        """Return the names that the player draws. Answers and models use them, so they are translated only on
        screen.
        """
        return ()

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        """Return all that people are shown of the stimulus, as words and pictures for a language model."""
        if not self.as_text():
            raise CannotBeShownError(f"a stimulus of kind {self.kind}, which cannot be put into words")
        return [self.as_text()]

    def includes(self, earlier: "Stimulus") -> bool:
        """Return whether this stimulus includes the earlier one, so that a prompt need not repeat that."""
        return earlier == self

    def part_shown(self, cut: float | None) -> tuple[float, float] | None:
        """Return where viewing starts and where it stops for the questions, for the exports."""
        span = self.span(cut, reveal=False)
        return (span.start, span.cut) if span else None

    def media(self) -> set[tuple[str, str]]:
        """Return the folder and name of each stored file that the stimulus needs, so that it is kept and
        archived.
        """
        return set()

    def has_inexact_copy(self) -> bool:
        """Return whether the file that observers get may differ from the lab's in its timing, level or tones."""
        return False

    def cluster(self, subject: str) -> str:
        """Return a name shared by the questions about this subject that are not independent, or "" if all are."""
        return ""

    def parent_cluster(self) -> str:
        """Return a cluster's name for all the stimulus's questions, whatever their subject. Reports resample
        these.
        """
        return self.cluster("")

    def sketch(self) -> Sketch:
        raise NotImplementedError

    def still(self, find: MediaPath) -> "Sketch | Image | None":
        """Return how the evidence looks when its questions are asked, for the report's items."""
        return self.sketch() if self.has_sketch else None

    def for_player(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def as_presented(self, labels: Sequence[str], *, swapped: bool, stepped: bool) -> dict[str, Any]:
        """Return `for_player`, with its places named and perhaps swapped, and with what stepping needs."""
        return self.for_player()

    def count_places(self) -> int:
        """Return how many of its parts stand side by side, in places that can be named. Most kinds have none."""
        return 0

    def can_be_stepped(self) -> bool:
        return self.has_moves

    def for_models(self, showing: "Showing", earlier: Sequence["Stimulus"], find: MediaPath) -> "Showing":
        """Return the showing in the form that models get. `earlier` is the script's evidence so far."""
        return showing


class Passage(Stimulus):
    """The evidence that a model gets of a screen with nothing but text."""

    kind: Literal["text"] = "text"
    text: str

    def as_text(self) -> str:
        return self.text

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        """Return nothing, since the prompt already has the screen's text."""
        return []


class Question(Value):
    key: Name
    prompt: str = Field(min_length=1)
    format: AnswerFormat
    subject: str = ""
    """Whom the question is about, where a trial asks it of several."""
    required: bool = True
    text_above: str = ""
    """Markdown that stands between the question before and this one."""
    mirror: bool | None = None
    """Whether the answer is reversed where a trial's two sides were swapped. If None, its words must tell."""

    @property
    def name(self) -> str:
        """The key and any subject, which together are unique within a trial."""
        return f"{self.key}:{self.subject}" if self.subject else self.key

    @property
    def plain_key(self) -> str:
        """The key in lower case, with _ between its words, by which a model recognises the question."""
        return plain_name(self.key)


@dataclass(frozen=True)
class Showing:
    """All that an observer gets of a trial. It has no factors or ids, and only the right answers that people
    are told.
    """

    evidence: Stimulus
    questions: tuple[Question, ...]
    reveal: Stimulus | None
    text: str = ""
    description: str = ""
    """The lab's account of the stimulus, for models that cannot see."""
    feedback: tuple[tuple[Question, str], ...] = ()
    """The right answers that people are told once they have answered."""
    scenario: int | None = None
    """A number shared by screens that belong together. It is None for the instructions, which bear on all."""
    stand_in: Stimulus | None = None
    """The lab's account of the evidence as another kind of stimulus, for models that cannot take the evidence."""
    labels: tuple[str, ...] = ()
    """The names under which people see the evidence's parts. `for_models` puts them into the evidence."""


class Trial(Value):
    stimulus: SerializeAsAny[Stimulus] | None = None
    cut: float | None = Field(None, ge=0)
    """Where viewing stops, in the stimulus's own unit (steps, seconds). None shows it all."""
    view: str = ""
    text: str = ""
    """Markdown shown with the stimulus."""
    questions: tuple[Question, ...] = ()
    reveal: bool = False
    truths: dict[str, str] = {}
    """Right answers, by question name."""
    factors: dict[str, str] = {}

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        questions = {question.name: question for question in self.questions}
        if len(questions) < len(self.questions):
            raise ValueError("a trial asks the same question twice")
        for name, truth in self.truths.items():
            if name not in questions:
                raise ValueError(f"the truth for {name} belongs to no question")
            if questions[name].format.clean(truth) != truth:
                raise ValueError(f"the truth for {name} is not spelt as an answer would be")
        if self.stimulus is not None:
            self.stimulus.until(self.cut, self.view)
        elif self.reveal or self.cut is not None:
            raise ValueError("a cut or a reveal needs a stimulus")
        return self

    def showing(self) -> Showing:
        if self.stimulus is None:
            raise ValueError("the trial has no stimulus to show")
        return Showing(
            evidence=self.stimulus.until(self.cut, self.view),
            questions=self.questions,
            reveal=self.stimulus.until(None, self.view) if self.reveal else None,
        )

    def is_correct(self, question: Question, answer: str) -> bool | None:
        """Return whether the answer is right, or None if the question has no right answer. A skip is wrong."""
        truth = self.truths.get(question.name)
        return None if truth is None else bool(answer) and question.format.is_correct(answer, truth)

    def item_id(self, question: Question) -> str:
        """Return an id that is the same wherever this question is asked of this stimulus at this cut.

        It depends on what follows the cut, so no observer may see it. The prefix keeps spreadsheets from
        reading it as a number.
        """
        stimulus = self.stimulus and [self.stimulus.kind, self.stimulus.non_default_fields()]
        asked = [question.format.kind, question.non_default_fields()]
        return "i" + fingerprint([stimulus, self.cut, self.view, self.text, asked])[:15]


def for_models(script: Iterable[Showing], find: MediaPath) -> Iterator[Showing]:
    """Yield the script's showings in the form that each kind of stimulus gives to models."""
    earlier: list[Stimulus] = []
    for showing in script:
        given = showing.evidence.for_models(showing, earlier, find)
        yield replace(showing, evidence=given.evidence, questions=given.questions, reveal=given.reveal)
        earlier.append(showing.evidence)
