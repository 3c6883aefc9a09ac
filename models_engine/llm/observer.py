"""The observer `language-model`: it puts what people were shown into a prompt."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from models_engine.errors import InputError
from models_engine.llm.interview import Interview
from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import Picture, Prompt
from models_engine.questions import Observer, Prediction, Question, Showing, Stimulus, walk
from models_engine.questions.formats.options import Options
from models_engine.questions.markdown import without_escapes
from models_engine.questions.observer import Screen
from models_engine.questions.trial import CannotBeShownError, MediaPath, PictureAccess

SCORED = ("choice", "rating", "weights", "multiple", "number", "angle")
_PICTURE = re.compile(r"(?<!\\)!\[((?:\\.|[^\]\\])*)\]\(picture:([0-9a-f]{16})[^)]*\)")


def teaches(script: Iterable[Showing]) -> bool:
    """Return whether people can learn from the script's trials, since they are shown endings or right answers."""
    return any(showing.reveal is not None or showing.feedback for showing in script)


class LanguageModelObserver(Observer):
    """A language model, on the server that this site’s operator has set. It is told what people were shown."""

    version = "2"
    Parameters = LanguageParameters
    runs_by_default = False
    learns_from_reveals = False
    learns_if = "history"
    is_remote = True
    caveat = "a stimulus that has been published may have been in its training data"

    @classmethod
    def can_answer(cls, stimulus: Stimulus, question: Question) -> bool:
        return question.format.scored_as in SCORED

    def predict(self, evidence: Any, question: Question) -> Prediction | None:
        raise InputError("language-model answers only within a study, which stores its replies.")


class Interviewer(LanguageModelObserver):
    """Builds the requests for a script without sending them, so that they can be counted first."""

    def __init__(self, find: MediaPath, picture: Callable[[str], bytes], **settings: Any) -> None:
        """`find` locates a stimulus's file. `picture` returns the bytes of a picture that a text names."""
        super().__init__(**settings)
        frames = self.parameters.frames if self.parameters.sees else 0
        self._sight = PictureAccess(frames, find)
        # With history, every later prompt holds the same picture again.
        self._picture = cache(lambda name: Picture.of_file(picture(name)))
        self._history = self.parameters.history

    def interviews(self, script: Sequence[Showing]) -> list[Interview | str]:
        """Return an interview for each question of the script, or else the reason why the model abstains.

        The reason is empty for a kind of question that is not scored.
        """
        history = teaches(script) if self._history == "auto" else self._history
        self.parameters = self.parameters.model_copy(update={"history": history})
        walk(self, script)
        return self._interviews

    def reset(self) -> None:
        self._interviews: list[Interview | str] = []
        self._reveals: dict[int, Stimulus] = {}
        # The texts between the questions so far: of the present screen, and of each earlier one by its number.
        self._present: Screen | None = None
        self._between: list[str] = []
        self._earlier_between: dict[int, list[str]] = {}
        # Keyed by id(), since a stimulus may be large or unhashable. The script keeps each one alive.
        self._stimulus_prompts: dict[tuple[int, str], Prompt] = {}

    def observe(self, reveal: Any) -> None:
        if self.parameters.history:
            self._reveals[len(self.screens_seen) - 1] = reveal

    def predict(self, evidence: Any, question: Question) -> Prediction | None:
        if self._present is not self.screens_seen[-1]:
            self._present, self._between = self.screens_seen[-1], []
            if self.parameters.history:
                self._earlier_between[len(self.screens_seen) - 1] = self._between
        self._between.append(question.text_above)
        try:
            pictures = self._option_pictures(question)
            interview = Interview(self._prompt(), question, self.parameters, self.seed, pictures)
            self._interviews.append(interview if self.can_answer(evidence, question) else "")
        except CannotBeShownError as error:
            self._interviews.append(str(error))
        return None

    def _option_pictures(self, question: Question) -> dict[str, Picture]:
        options = question.format.options if isinstance(question.format, Options) else ()
        if any(option.picture and not option.label for option in options):
            self._sight.needed_for("pictures or film")
        names = (option.picture for option in options if option.picture and self._sight.frames)
        return {name: self._picture(name) for name in names}

    def _prompt(self) -> Prompt:
        prompt = tuple(filter(None, (self.parameters.preamble, *self._screens())))
        length = sum(len(part) for part in prompt if isinstance(part, str))
        if length <= self.parameters.max_characters:
            return prompt
        if self.parameters.history:
            raise InputError(
                f"With the earlier trials, a prompt has {length:,} characters, and max_characters is "
                f"{self.parameters.max_characters:,}. Raise that if the model can take them. With history "
                "off it would fit, but the model would know less than people did."
            )
        raise CannotBeShownError("a prompt longer than its max_characters")

    def _screens(self) -> Iterator[str | Picture]:
        """Yield the prompt's parts for the earlier screens and then the present one.

        A stimulus that the next screen includes, such as the first half of a walk, is not repeated.
        """
        *earlier, present = self.screens_seen
        shown = [
            self._reveals.get(number, screen.evidence) for number, screen in enumerate(self.screens_seen)
        ]
        for number, screen in enumerate(earlier):
            yield "An earlier screen:"
            try:
                yield from self._text(screen.text, screen, is_present=False)
                if not shown[number + 1].includes(shown[number]):
                    yield from self._stimulus(shown[number], screen)
                for text in self._earlier_between.get(number, ()):
                    yield from self._text(text, screen, is_present=False)
            except CannotBeShownError:
                yield "[Something that cannot be shown here.]"
            for question, truth in screen.feedback:
                yield f"{question.prompt} The right answer was: {question.format.in_words(truth)}."
        if earlier:
            yield "The present screen:"
        yield from self._stimulus(present.evidence, present)
        for text in (present.text, *self._between):
            yield from self._text(text, present, is_present=True)

    def _stimulus(self, stimulus: Stimulus, screen: Screen) -> Prompt:
        key = (id(stimulus), screen.description)
        if key not in self._stimulus_prompts:
            try:
                told = stimulus.for_prompt(self._sight)
            except CannotBeShownError:
                if not screen.description:
                    raise
                told = screen.stand_in.for_prompt(self._sight) if screen.stand_in else [screen.description]
            self._stimulus_prompts[key] = tuple(
                part if isinstance(part, str) else Picture.of(part) for part in told
            )
        return self._stimulus_prompts[key]

    def _text(self, text: str, screen: Screen, *, is_present: bool) -> Iterator[str | Picture]:
        """Yield a screen's Markdown with its pictures in place, or their alt text if the model cannot see."""
        pieces = [without_escapes(piece) for piece in _PICTURE.split(text)]
        for before, words, name in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
            yield before.strip()
            if is_present and not (words or screen.description):
                self._sight.needed_for("pictures or film")
            if self._sight.frames:
                yield self._picture(name)
            else:
                yield f"[A picture. {words or screen.description}]"
        yield pieces[-1].strip()
