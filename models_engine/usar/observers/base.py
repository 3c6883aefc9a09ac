"""What the search-and-rescue observers share: the trained models that they take, and how they answer."""

from typing import Any

from models_engine.errors import InputError
from models_engine.model_cards import STARTER, ModelChoice
from models_engine.questions import Choice, Observer, Prediction, Question
from models_engine.usar.utterances.keywords import Keywords

MARKER_TALK = ModelChoice(
    "utterances",
    trained_with={"topic": "marker"},
    built_in=(Keywords.name,),
    preset_parameter="talk_model",
    part="talk classifier",
    simulated_data="simulated missions",
)
MAP_TALK = MARKER_TALK._replace(trained_with={"topic": "map"}, has_starter=False, preset_parameter="")
BELIEFS = ModelChoice("beliefs", preset_parameter="belief_model", simulated_data="simulated missions")


class RescueObserver(Observer):
    kinds = frozenset({"mission-video"})
    learns_from_reveals = False
    varies_between_people = {}


def talk_field(choice: ModelChoice = MARKER_TALK, default: str = STARTER) -> Any:
    description = "Finds marker talk. The starter is a small BERT, trained on simulated missions."
    return choice.field(default, "Talk classifier", description)


def trained(model: str) -> str:
    if model == STARTER:
        raise InputError("Give the folder of a trained model. Only a study has a starter.")
    return model


def offered(shares: dict[str, float], question: Question) -> Prediction | None:
    """Over the question's own options. None if an editor has given it others."""
    if not isinstance(question.format, Choice) or not set(question.format.values) <= set(shares):
        return None
    total = sum(shares[value] for value in question.format.values)
    return {value: shares[value] / total for value in question.format.values} if total else None
