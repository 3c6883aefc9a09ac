"""The effects of factors as sentences, and the choice of those that are worth one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from models_engine.scoring.comparisons import holm
from models_engine.scoring.presentation.wording import capitalised, count, listed, quoted, spaced, stated
from models_engine.scoring.ranking import FALSE_CLAIMS
from models_engine.scoring.results import Effect, GroupReport, Measure, ModelShows

MOST_NAMED = 3
# What one model does, and what several do.
_SHOWS: dict[ModelShows, tuple[str, str]] = {
    "same": ("shows this too", "show this too"),
    "stronger": ("shows it over twice as strongly", "show it over twice as strongly"),
    "weaker": ("shows under half of it", "show under half of it"),
    "absent": ("does not show it", "do not show it"),
    "opposite": ("shows the opposite", "show the opposite"),
}


class SureEffect(NamedTuple):
    """What people surely show of one factor: that one level is above some others, or an interaction."""

    group: GroupReport
    pairs: list[Effect]
    """The effects that make the claim, with the surest first."""
    is_for_new_items: bool

    @property
    def effect(self) -> Effect:
        return self.pairs[0]

    @property
    def is_of_a_manipulation(self) -> bool:
        """Whether the factor sets people or showings apart, and is not just a property of the items."""
        return self.effect.within_items or not self.effect.within_people


def sure_effects(groups: Sequence[GroupReport]) -> list[SureEffect]:
    """Return one claim for each factor and group that has any, after Holm's correction over all these groups.

    Claims about new items come first, and main effects come before interactions.
    """
    tested = [(group, effect) for group in groups for effect in group.effects]
    for_new = _are_sure([effect.p for _, effect in tested])
    on_these = _are_sure([effect.p_on_these_items for _, effect in tested])
    singles = []
    for (group, effect), is_for_new, is_on_these in zip(tested, for_new, on_these, strict=True):
        if is_for_new and effect.clear:
            singles.append(SureEffect(group, [effect], not effect.only_on_these_items))
        # Between items, a sure difference on these items says no more than that they differ.
        elif is_on_these and effect.clear_on_these_items and effect.within_items:
            singles.append(SureEffect(group, [effect], False))
    claims: dict[tuple[int, str], SureEffect] = {}
    for single in sorted(singles, key=_importance):
        claim = claims.setdefault((id(single.group), single.effect.factor), single)
        if claim is not single and _says_the_same(claim, single):
            claim.pairs.append(single.effect)
    return list(claims.values())


def _are_sure(p: Sequence[float | None]) -> list[bool]:
    corrected = iter(holm([own for own in p if own is not None]))
    return [own is not None and next(corrected) < FALSE_CLAIMS for own in p]


def _importance(claim: SureEffect) -> tuple[bool, bool, int, bool, float]:
    effect = claim.effect
    p = effect.p if effect.clear else effect.p_on_these_items
    is_of_answers = effect.of not in ("accuracy", "error")
    return not effect.was_set, not claim.is_for_new_items, len(effect.factors), is_of_answers, p or 0


def _says_the_same(claim: SureEffect, other: SureEffect) -> bool:
    """Return whether both put the same level higher, on the same quantity and in the same scope."""
    one, two = (
        (
            each.is_for_new_items,
            each.effect.clear,
            each.effect.of,
            each.effect.option,
            _high_and_low(each.effect)[0],
        )
        for each in (claim, other)
    )
    return one == two


def _high_and_low(effect: Effect) -> list[str]:
    return effect.levels if (effect.people.value or 0) >= 0 else effect.levels[::-1]


def quantity_name(group: GroupReport, effect: Effect) -> str:
    """Return what the effect is measured on, as a phrase such as "accuracy"."""
    if effect.of != "share":
        return "mean answer" if effect.of == "answer" else effect.of
    return f"{'weight on' if group.format == 'weights' else 'share of'} {quoted(effect.option)}"


def effect_name(effect: Effect) -> str:
    name = spaced(effect.factor)
    return f"{name}: {effect.levels[0]} − {effect.levels[1]}" if len(effect.factors) == 1 else name


def effect_sentence(claim: SureEffect, *, with_figures: bool = False) -> str:
    """Return a sentence that starts in lower case and has no full stop, so that a question can be put before it."""
    group, effect = claim.group, claim.effect
    quantity, factors = quantity_name(group, effect), [spaced(name) for name in effect.factors]
    if len(factors) > 1:
        first, second = map(quoted, factors)
        sentence = f"the difference that {first} makes to people’s {quantity} depends on {second}"
    else:
        lows = listed([quoted(_high_and_low(pair)[1]) for pair in claim.pairs], "or")
        high = quoted(_high_and_low(effect)[0])
        sentence = f"people’s {quantity} is higher when {factors[0]} is {high} than when it is {lows}"
    if with_figures:
        sentence += f", by {listed([stated(_size(pair)) for pair in claim.pairs])}"
    if not claim.is_for_new_items:
        sentence += f", for {these_items(group)}"
    if not effect.was_set:
        sentence += ", though that may follow from their answers"
    shown = list(_what_models_show(claim))
    of_models = ", while ".join(filter(None, [*shown[:1], listed(shown[1:])]))
    return f"{sentence}; {of_models}" if shown else sentence


def _size(effect: Effect) -> Measure:
    """Return the effect in the scope in which it is sure, turned round if it is negative."""
    measure = effect.people if effect.clear else effect.people_on_these_items
    if measure.value is None or measure.low is None or measure.high is None or measure.value >= 0:
        return measure
    return measure.model_copy(update={"value": -measure.value, "low": -measure.high, "high": -measure.low})


def _what_models_show(claim: SureEffect) -> Iterator[str]:
    ranked = [standing.model for standing in claim.group.ranked]
    for word, (of_one, of_several) in _SHOWS.items():
        models = [model for model in ranked if all(own.model_shows.get(model) == word for own in claim.pairs)]
        if models:
            who = listed(models) if len(models) <= MOST_NAMED else count(len(models), "model")
            yield f"{who} {of_one if len(models) == 1 else of_several}"


def these_items(group: GroupReport) -> str:
    return "this item" if group.items == 1 else "these items"


def without_an_effect(groups: Sequence[GroupReport], *, only_set: bool = False) -> list[str]:
    """Return the factors that were tested, and have no part in any sure effect of any of the groups."""
    effects = [effect for group in groups for effect in group.effects if effect.was_set or not only_set]
    tested = dict.fromkeys(name for effect in effects if effect.p is not None for name in effect.factors)
    sure = {
        name
        for effect in effects
        if effect.clear or (effect.clear_on_these_items and effect.within_items)
        for name in effect.factors
    }
    return [quoted(spaced(name)) for name in tested if name not in sure]


def no_effect_sentence(factors: Sequence[str]) -> str:
    return f"These data show no effect of {listed(factors, 'or')}, which does not prove that there is none."


def effect_findings(group: GroupReport) -> list[str]:
    """Return a sentence, with figures, on each of the group's factors."""
    sentences = [as_sentence(effect_sentence(claim, with_figures=True)) for claim in sure_effects([group])]
    if factors := without_an_effect([group]):
        sentences.append(no_effect_sentence(factors))
    return sentences


def as_sentence(clause: str) -> str:
    """Return the clause with a capital and a full stop. It must not start with a user's name for something."""
    return f"{capitalised(clause)}."
