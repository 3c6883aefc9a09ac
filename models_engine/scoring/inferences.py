"""How people's and the models' answers change over the pauses of one walk."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from models_engine.questions import Question, Stimulus
from models_engine.scoring.results import Inference, ItemAnswers, Results

MOST_WALKS = 24
"""The most walks that are drawn for one question. Each is a figure."""


class Pause(NamedTuple):
    block: str
    question: Question
    item: str
    name: str
    stimulus: Stimulus
    cut: float


class Walk(NamedTuple):
    """What the pauses of one figure share."""

    cluster: str
    subject: str
    options: tuple[str, ...]
    condition: str


def inferences(results: Results, pauses: Iterable[Pause]) -> list[Inference]:
    """Return the answers over time for each drawable walk in which a question with options is asked at
    several cuts.
    """
    groups = (group for group in results.groups if group.format in ("choice", "weights"))
    answers: dict[tuple[str, str], dict[str, ItemAnswers]] = defaultdict(dict)
    for group in groups:
        for own in group.item_answers:
            answers[group.block, own.item][own.condition] = own
    walks: dict[tuple[str, str], dict[Walk, dict[float, Pause]]] = defaultdict(lambda: defaultdict(dict))
    for pause in pauses:
        if not pause.stimulus.has_sketch:
            continue
        for condition, own in answers[pause.block, pause.item].items():
            walk = Walk(
                pause.stimulus.parent_cluster(), pause.question.subject, tuple(own.options), condition
            )
            walks[pause.block, pause.question.key][walk][pause.cut] = pause
    found = []
    for (block, question), of_question in walks.items():
        for walk, by_cut in [each for each in of_question.items() if len(each[1]) > 1][:MOST_WALKS]:
            cuts = sorted(by_cut)
            first, items = by_cut[cuts[0]], [answers[block, by_cut[cut].item][walk.condition] for cut in cuts]
            models = [model for model in results.models if all(model in own.models for own in items)]
            found.append(
                Inference(
                    block=block,
                    question=question,
                    name=f"{first.name} ({walk.condition})" if walk.condition else first.name,
                    sketch=first.stimulus.sketch(),
                    cuts=cuts,
                    options=items[0].options,
                    humans=[own.humans for own in items],
                    models={model: [own.models[model] for own in items] for model in models},
                )
            )
    return found
