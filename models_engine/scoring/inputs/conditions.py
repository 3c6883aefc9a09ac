"""Scoring an item in each of its conditions apart, wherever the condition matters.

A mean over conditions hides the very effect that an experiment is about, so a model that has the effect
backwards could come first. But conditions that only counterbalance would just make every mean noisier.
So a factor splits the items if people or any model answer differently at its levels.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc

from models_engine.errors import InputError
from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.inputs.group import Group
from models_engine.scoring.measures.luck import column_sums
from models_engine.scoring.presentation.wording import listed, spaced

# A difference that no model predicts cannot change their order, so it must be sure before it costs raters.
SURE = 0.001
# Under this share of a model's variance, a difference could not move its correlation by 0.005.
NEGLIGIBLE = 0.01
SIGN_FLIPS = 200
# The correlation from which two levels are taken to ask the same question.
ALIKE = 0.5

AnyGroup = TypeVar("AnyGroup", bound=Group)
Observed = tuple[np.ndarray, np.ndarray]
"""A mask of responses [n], and one observer's answers beside them [n, columns]."""


def split_by_conditions(group: AnyGroup) -> AnyGroup:
    """Return the group with each item split by the conditions that matter, or unsplit if none does."""
    if not group.conditions:
        return group

    def observers() -> Iterator[Observed]:
        for model, mask in group.answered.items():
            if mask.any():
                yield mask, group.as_numbers(model)

    people = None if group.means_only else group.as_numbers()
    names = conditions_that_matter(group.conditions, group.item, group.person, people, observers)
    if people is not None:
        _check_one_question(group, people, observers)
        group = replace(group, notes=(*group.notes, *_doubtful_factors(group, names, people)))
    if not names:
        return group
    factors = [group.conditions[name] for name in names]
    _, first, cell = np.unique(crossed(group.item, factors), return_index=True, return_inverse=True)
    labels = tuple(
        ", ".join(
            f"{spaced(name)}: {factor.levels[factor.level[row]] if factor.level[row] >= 0 else 'none'}"
            for name, factor in zip(names, factors, strict=True)
        )
        for row in first
    )
    note = f"Each item is scored apart for each {listed([spaced(name) for name in names])}."
    split = group.with_items(cell, group.item[first], labels)
    return replace(split, split_by=tuple(names), notes=(note, *group.notes))


def conditions_that_matter(
    factors: Mapping[str, Factor],
    item: np.ndarray,
    person: np.ndarray,
    people: np.ndarray | None,
    models: Callable[[], Iterator[Observed]],
) -> list[str]:
    """Return the names of the factors by which to split the items. `people` is None for a table of means."""
    # Nobody may have two answers in one cell, so whatever tells a person's answers apart always counts.
    names = _within_people(factors, item, person)

    def matter(tried: Sequence[str]) -> bool:
        coarse = crossed(item, [factors[name] for name in names])
        fine = crossed(coarse, [factors[name] for name in tried])
        if fine.max() == coarse.max():
            return False
        if any(
            _model_differs(values[mask], coarse[mask], fine[mask], person[mask]) for mask, values in models()
        ):
            return True
        # People always differ by what follows from their answers, and split by that they would all agree.
        were_set = all(factors[name].was_set for name in tried)
        return people is not None and were_set and _differ(people, coarse, fine, person)

    for name in factors:
        if name not in names and matter([name]):
            names.append(name)
    # Two factors can matter only together, as where their levels agree or conflict.
    rest = [name for name in factors if name not in names and factors[name].was_set]
    if len(rest) > 1 and matter(rest):
        names += rest
    return names


def crossed(item: np.ndarray, factors: Sequence[Factor]) -> np.ndarray:
    """Return, for each response, a number from 0 for its combination of item and factor levels."""
    for factor in factors:
        item = np.unique(item * (len(factor.levels) + 1) + factor.level + 1, return_inverse=True)[1]
    return item


def _within_people(factors: Mapping[str, Factor], item: np.ndarray, person: np.ndarray) -> list[str]:
    """Return the factors at several of whose levels one person answers the same item."""
    names: list[str] = []
    if _count(item, person) == len(item):
        return names
    for name in factors:
        before = crossed(item, [factors[each] for each in names])
        if _count(crossed(before, [factors[name]]), person) > _count(before, person):
            names.append(name)
    return names


def _check_one_question(group: Group, people: np.ndarray, models: Callable[[], Iterator[Observed]]) -> None:
    """Raise InputError if a person's two answers to an item seem to be to different questions.

    An example is a rating and then the confidence in it. The signs are that no model tells the answers apart,
    and that they order the items differently. Which ones are scored would then decide the winner.
    """
    for name in _within_people(group.conditions, group.item, group.person):
        factor = group.conditions[name]
        fine = crossed(group.item, [factor])
        varies = [
            _model_differs(own[mask], group.item[mask], fine[mask], group.person[mask])
            for mask, own in models()
        ]
        if name == "condition" or not varies or any(varies):
            continue
        means, first = _means(people, fine), np.unique(fine, return_index=True)[1]
        levels = np.unique(factor.level)
        profiles = [
            {group.item[row]: means[row] for row in first if factor.level[row] == own} for own in levels
        ]
        if not all(_are_alike(profiles[0], other) for other in profiles[1:]):
            raise InputError(
                f"People answer each item at several levels of {name} ({listed(factor.levels)}), and order the "
                "items differently at each, but the predictions do not say which they are for. Name the rows that "
                f"count with --keep {name}={factor.levels[0]}. If the levels are questions or conditions, say so "
                f"with --column question={name} or --column condition={name}."
            )


def _are_alike(one: dict[int, np.ndarray], other: dict[int, np.ndarray]) -> bool:
    """Return whether two sets of item means correlate. With under three shared items they are taken to."""
    shared = sorted(one.keys() & other.keys())
    if len(shared) < 3:
        return True
    x, y = (np.array([means[item] for item in shared]) for means in (one, other))
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    return bool((x * y).sum() >= ALIKE * np.linalg.norm(x) * np.linalg.norm(y))


def _doubtful_factors(group: Group, names: Sequence[str], people: np.ndarray) -> Iterator[str]:
    coarse = crossed(group.item, [group.conditions[name] for name in names])
    for name, factor in group.conditions.items():
        if not (name in names or factor.was_set) and _differ(
            people, coarse, crossed(coarse, [factor]), group.person
        ):
            yield (
                f"People's answers differ by {spaced(name)}, but that may follow from the answers, so items are not "
                "scored apart by it. If you set it, name its column condition."
            )


def _count(cell: np.ndarray, person: np.ndarray) -> int:
    return len(np.unique(cell * (person.max() + 1) + person))


def _model_differs(values: np.ndarray, coarse: np.ndarray, fine: np.ndarray, person: np.ndarray) -> bool:
    """Return whether a model's predictions differ between the fine cells of each coarse one.

    A model that learns also varies with the order of trials, and must then pass the same test as people.
    """
    between = ((_means(values, fine) - _means(values, coarse)) ** 2).sum()
    total = ((values - values.mean(axis=0)) ** 2).sum()
    if between <= NEGLIGIBLE * total or total <= 1e-18 * (values**2).sum():
        return False
    noise = ((values - _means(values, fine)) ** 2).sum()
    return bool(noise <= 1e-9 * between) or _differ(values, coarse, fine, person)


def _differ(values: np.ndarray, coarse: np.ndarray, fine: np.ndarray, person: np.ndarray) -> bool:
    """Return whether the values surely differ between the fine cells of each coarse one, by an F test.

    A person's answers are not independent. So the mean and the spread that the sum of squares has by chance
    are found by flipping the sign of each person's residuals, and give Satterthwaite's degrees of freedom.
    """
    usable = np.bincount(fine)[fine] > 1
    if not usable.any():
        return False
    values = values[usable]
    coarse, fine, person = (
        np.unique(codes[usable], return_inverse=True)[1] for codes in (coarse, fine, person)
    )
    in_fine, in_coarse = np.bincount(fine)[fine], np.bincount(coarse)[coarse]
    between = ((_means(values, fine) - _means(values, coarse)) ** 2).sum()
    if between <= 1e-18 * (values**2).sum():
        return False
    residuals = (values - _means(values, fine)) * np.sqrt(in_fine / (in_fine - 1))[:, None]
    expected = (residuals**2).sum(axis=1) @ (1 / in_fine - 1 / in_coarse)
    if expected <= 1e-9 * between:
        return True

    signs = np.random.default_rng(0).choice([-1.0, 1.0], (person.max() + 1, SIGN_FLIPS))

    def squares(cell: np.ndarray) -> np.ndarray:
        sizes = np.bincount(cell)[:, None]
        sums = (csr_array((column, (cell, person))) @ signs for column in residuals.T)
        return np.sum([(total**2 / sizes).sum(axis=0) for total in sums], axis=0)

    flipped = squares(fine) - squares(coarse)
    # Flips leave each person's own square as it is, though it would vary between samples.
    own = np.bincount(person, (residuals**2).sum(axis=1) * (1 / in_fine - 1 / in_coarse))
    levels = (fine.max() + 1) / (coarse.max() + 1)
    most = values.shape[1] * (fine.max() - coarse.max())
    freedom = min(2 * expected**2 / (flipped.var() + 2 * own @ own), most)
    return bool(fdtrc(freedom, freedom * max(len(own) - levels, 1), between / expected) < SURE)


def _means(values: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """Return the mean of each response's cell, as [n, columns]."""
    return (column_sums(cell, values) / np.maximum(np.bincount(cell), 1)[:, None])[cell]
