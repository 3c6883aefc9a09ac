"""Models as observers, and the one way in which they are taken through a script."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, ClassVar, NamedTuple

from models_engine.errors import InputError
from models_engine.questions.formats.base import Prediction
from models_engine.questions.trial import Question, Showing, Stimulus
from models_engine.questions.value import Value


class Screen(NamedTuple):
    """What was on one of the screens that an observer has been shown."""

    text: str
    evidence: Any
    description: str
    feedback: tuple[tuple[Question, str], ...] = ()
    stand_in: Stimulus | None = None


class Observer:
    """Answers the questions that people answer, from the evidence that people get."""

    version: ClassVar[str] = "1"
    """A built-in model's version. Raise it with any change that alters a prediction, and with no other."""

    kinds: ClassVar[frozenset[str] | None] = None
    """The stimulus kinds that it understands, or None for all. It is shown no others."""

    questions: ClassVar[frozenset[str] | None] = None
    """The question keys that it answers, or None for any. It abstains from the rest."""

    Parameters: ClassVar[type[Value]] = Value
    """Its settings. Keyword arguments are checked against them, and kept as `parameters`."""

    is_baseline: ClassVar[bool] = False
    """Whether the report calls it a simple baseline."""

    caveat: ClassVar[str] = ""
    """What the report says beside its name."""

    if_closest: ClassVar[str] = ""
    """A sentence that the report adds if this model ranks first."""

    runs_by_default: ClassVar[bool] = True
    """Whether a built-in model is run on every study that it can answer, without being added."""

    learns_from_reveals: ClassVar[bool] = True
    """If False, predictions do not depend on what was observed, so each item is asked only once."""

    learns_if: ClassVar[str] = ""
    """The name of a parameter that, if true, overrides `learns_from_reveals = False`."""

    is_remote: ClassVar[bool] = False
    """Whether it asks a server. Nothing waits for it, and it is never run unasked."""

    needs_neural: ClassVar[bool] = False
    """Whether it needs the extra `neural`. The trained models that it needs are among its Parameters."""

    varies_between_people: ClassVar[Mapping[str, tuple[float, float]] | None] = None
    """The parameters in which a power analysis's simulated people differ, each with its range.

    If it is empty they are all alike, and if it is None they differ by their seeds.
    """

    fitted_parameters: ClassVar[Mapping[str, tuple[float, float] | set[float]]] = {}
    """The parameters that `fit` estimates, each with a range to search or a set of values to choose among."""

    fitted_kinds: ClassVar[frozenset[str] | None] = None
    """The model is fitted only in studies that show one of these stimulus kinds. None stands for all."""

    plays_parameter: ClassVar[str] = ""
    """The parameter that counts its simulations of a trial, if any. `fit` sets that from its option `plays`."""

    rough_parameters: ClassVar[Mapping[str, Any]] = {}
    """Parameter values that trade precision for speed, for use in planning."""

    is_thread_safe: ClassVar[bool] = False

    screens_seen: Sequence[Screen] = ()
    """The screens shown so far, with the present one last.

    A model that does not learn gets only the instructions and the present scenario.
    """

    def __init__(self, *, seed: int = 0, **parameters: Any) -> None:
        self.seed = seed
        self.parameters: Any = self.Parameters.read(parameters)
        self.reset()

    def reset(self) -> None:
        """Forget every reveal, as a new participant would start."""

    def predict(self, evidence: Any, question: Question) -> Prediction | None:
        """Return a probability for each option's value, or a number for a numeric question. None abstains."""
        raise NotImplementedError

    def observe(self, reveal: Any) -> None:
        """Learn from the whole stimulus, shown after the answers."""

    @classmethod
    def caveat_for(cls, parameters: Mapping[str, Any]) -> str:
        """Return what the report says beside the name of a run with these parameters."""
        return cls.caveat

    @classmethod
    def is_fitted_in(cls, kinds: Set[str], parameters: Mapping[str, Any]) -> bool:
        """Return whether a run with these parameters is fitted in a study that shows these stimulus kinds."""
        return cls.fitted_kinds is None or bool(cls.fitted_kinds & kinds)

    @classmethod
    def understands(cls, stimulus: Stimulus) -> bool:
        return cls.kinds is None or stimulus.kind in cls.kinds

    @classmethod
    def choose_evidence(cls, evidence: Stimulus, stand_in: Stimulus | None) -> Stimulus:
        """Return what people get if the model understands that, and otherwise any stand-in for it."""
        return evidence if stand_in is None or cls.understands(evidence) else stand_in

    @classmethod
    def answers(cls, question: Question) -> bool:
        return cls.questions is None or question.key in cls.questions or question.plain_key in cls.questions

    @classmethod
    def can_answer(cls, stimulus: Stimulus, question: Question) -> bool:
        """Return whether the model can answer, as far as is known without running it."""
        return cls.understands(stimulus) and cls.answers(question)


def walk(observer: Observer, script: Iterable[Showing]) -> list[list[Prediction | None]]:
    """Take the observer through a script, and return its predictions as [trial][question].

    It is reset first. For each trial it predicts from the evidence, and then observes any reveal.
    """
    observer.reset()
    predictions: list[list[Prediction | None]] = []
    screens: dict[int | None, list[Screen]] = {None: []}
    learns = observer.learns_from_reveals or getattr(observer.parameters, observer.learns_if, False)
    for showing in script:
        scenario = None if learns else showing.scenario
        own = screens.setdefault(scenario, [])
        evidence = observer.choose_evidence(showing.evidence, showing.stand_in)
        screen = Screen(showing.text, evidence, showing.description, stand_in=showing.stand_in)
        observer.screens_seen = [*(screens[None] if scenario is not None else ()), *own, screen]
        own.append(screen._replace(feedback=showing.feedback))
        if not observer.understands(evidence):
            predictions.append([None] * len(showing.questions))
            continue
        predictions.append([_predict(observer, evidence, asked) for asked in showing.questions])
        if showing.reveal is not None and evidence is showing.evidence:
            observer.observe(showing.reveal)
    return predictions


def _predict(observer: Observer, evidence: Stimulus, question: Question) -> Prediction | None:
    """Return the observer's checked prediction, or None if it abstains."""
    prediction = observer.predict(evidence, question) if observer.answers(question) else None
    if prediction is None:
        return None
    try:
        return question.format.check_prediction(prediction)
    except InputError as error:
        raise InputError(f"The prediction for {question.key} {error}.") from error
