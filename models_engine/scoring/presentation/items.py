"""Items as a reader sees them: a picture, a name and a wording, with people's answers beside each model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models_engine.questions.trial import Mark
from models_engine.scoring.presentation.wording import number, percent
from models_engine.scoring.results import GroupReport, ItemAnswers, ItemCard, Results
from models_engine.scoring.scales import SCALES

MOST_LISTED = 80
MOST_MODELS = 8
MOST_OPTIONS = 5
# Dark enough for a white letter.
MARK_COLOURS = {
    **{"blue": "#1769c4", "green": "#1b7f45", "orange": "#b85500", "purple": "#7b3fb0"},
    **{"red": "#c62f2f", "yellow": "#a67c00", "pink": "#c2418c"},
}


class Bar(NamedTuple):
    text: str
    length: float | None
    """From 0 to 1, or None for a model that predicts on a scale of its own."""


@dataclass(frozen=True)
class SeenItem:
    answers: ItemAnswers
    card: ItemCard
    options: list[str]
    """The options that are shown, or none if the answers are means."""
    rows: list[tuple[str, list[Bar]]]
    """People's answers, and then each model's."""

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.card.name, self.answers.condition]))

    @property
    def more_options(self) -> int:
        return len(self.answers.options) - len(self.options) if self.options else 0


def closest_models(group: GroupReport) -> list[str]:
    """Return the models that stand beside people in figures and items. A constant is left out if others rank."""
    return [standing.model for standing in (group.ranked or group.contenders)[:MOST_MODELS]]


def listed_items(group: GroupReport) -> list[ItemAnswers]:
    """Return the items that the page lists: those that no model explains, and those that the closest misses most."""
    kept = sorted(enumerate(group.item_answers), key=lambda each: not each[1].unexplained)[:MOST_LISTED]
    return [answers for _, answers in sorted(kept, key=lambda each: each[0])]


def seen_items(results: Results, group: GroupReport) -> list[SeenItem]:
    models, scale = closest_models(group), SCALES[group.format]
    on_scale = [model for model in models if scale.is_in_peoples_units(group, model)]
    means = [
        mean
        for item in group.item_answers
        for mean in (item.human_mean, *map(item.model_means.get, on_scale))
        if mean is not None
    ]
    seen = []
    for item in listed_items(group):
        card = results.items.get(item.item, ItemCard(name=item.item))
        if item.human_mean is None:
            seen.append(_by_option(item, card, models))
            continue
        low, high = min(0, *means), max(0, *means)
        rows = [("People", [_bar(item.human_mean, low, high)])]
        for model in filter(item.model_means.__contains__, models):
            mean = item.model_means[model]
            rows.append((model, [_bar(mean, low, high) if model in on_scale else Bar(number(mean), None)]))
        seen.append(SeenItem(item, card, [], rows))
    return seen


def _bar(mean: float, low: float, high: float) -> Bar:
    return Bar(number(mean), (mean - low) / (high - low or 1))


def _by_option(item: ItemAnswers, card: ItemCard, models: Sequence[str]) -> SeenItem:
    shares = [
        ("People", item.humans),
        *((model, item.models[model]) for model in models if model in item.models),
    ]
    peak = np.max([own for _, own in shares], axis=0) + [option == item.truth for option in item.options]
    shown = sorted(np.argsort(-peak, kind="stable")[:MOST_OPTIONS])
    rows = [(name, [Bar(percent(own[place]), min(own[place], 1)) for place in shown]) for name, own in shares]
    return SeenItem(item, card, [item.options[place] for place in shown], rows)


def mark_colour(mark: Mark) -> str:
    """Return the colour that a sketch's mark is named after, or else grey."""
    return MARK_COLOURS.get(mark.name.casefold(), "#566074" if mark.shape == "goal" else "#b9bfcc")
