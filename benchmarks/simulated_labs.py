"""Populations of simulated items and people, from which `verdicts.py` draws labs.

A lab's answers go straight into the arrays that the report builds from its tables, which saves most of the
time. From there on, the code is the report's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax

from models_engine.scoring.inputs.conditions import split_by_conditions
from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.measures.bootstrap import Bootstrap
from models_engine.scoring.scales.nominal.base_rates import Menus
from models_engine.scoring.scales.nominal.group import ChoiceGroup, ModelChoices
from models_engine.scoring.scales.nominal.measures import ChoiceMeasures
from models_engine.scoring.scales.rating import RatingGroup, RatingMeasures
from models_engine.scoring.scales.scale import GroupMeasures
from models_engine.scoring.scales.weights import WeightsGroup, WeightsMeasures
from models_engine.scoring.scorer import DEFAULT_RESAMPLES, DEFAULT_SEED

BOOTSTRAP = Bootstrap(DEFAULT_SEED, DEFAULT_RESAMPLES)
CLUSTERS = 20_000
ITEMS_IN_CLUSTER = 3
OPTIONS = 4
GRIDWORLD_MODELS = ("ibl", "bayesian", "nearest")


def layout(
    person: np.ndarray,
    item: np.ndarray,
    cluster: np.ndarray,
    answered: dict[str, np.ndarray],
    condition: np.ndarray,
) -> dict[str, Any]:
    """The fields of a group. `cluster` is [I], and the other arrays are [n]."""
    levels = tuple(map(str, range(condition.max() + 1)))
    return {
        **dict.fromkeys(["block", "question", "format", "cluster_unit"], ""),
        "item_ids": tuple(f"{number:05}" for number in range(len(cluster))),
        "person": person,
        "item": item,
        "clusters": tuple(f"{number:05}" for number in cluster),
        "means_only": False,
        "unattributed": False,
        "turn": np.full(len(item), -1),
        "position": item.astype(float),
        "factors": {},
        "conditions": {"condition": Factor(levels, condition, True)} if len(levels) > 1 else {},
        "answered": answered,
        "notes": (),
    }


def draw_choices(shares: np.ndarray, lapse: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From [n, options], and [n] lapses."""
    chances = (1 - lapse[:, None]) * shares + lapse[:, None] / shares.shape[1]
    return np.minimum(
        (chances.cumsum(axis=1) < rng.random((len(shares), 1))).sum(axis=1), shares.shape[1] - 1
    )


def own_lapses(mean: float, people: int, rng: np.random.Generator) -> np.ndarray:
    return rng.beta(10 * mean, 10 * (1 - mean), people) if mean else np.zeros(people)


def choice_measures(
    fields: dict[str, Any], answer: np.ndarray, models: dict[str, np.ndarray], prediction: np.ndarray
) -> ChoiceMeasures:
    """Each model has [predictions, options], and `prediction` picks the row for each response."""
    options = next(iter(models.values())).shape[1]
    group = ChoiceGroup(
        **fields,
        values=tuple(map(str, range(options))),
        answer=answer,
        truth=np.full(len(answer), -1),
        listed=((),) * len(fields["item_ids"]),
        menus=Menus.of([range(options)]),
        menu=np.zeros(len(answer), int),
        models={
            model: ModelChoices(np.where(fields["answered"][model], prediction, -1), csr_array(own))
            for model, own in models.items()
        },
    )
    group = split_by_conditions(group)
    return ChoiceMeasures(group, group.sample(BOOTSTRAP))


def best_loss(model: np.ndarray, people: np.ndarray) -> float:
    """The least log loss that any temperature and lapse give, found without the report's code."""
    model, people = (own.reshape(-1, own.shape[-1]) for own in (model, people))
    with np.errstate(divide="ignore"):
        logs = np.log(model)
    finite_logs, even = np.where(model > 0, logs, 0), 1 / model.shape[1]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        """With its slopes by the temperature's logarithm and by the lapse."""
        temperature, lapse = 2 ** point[0], point[1]
        tempered = softmax(temperature * logs, axis=1)
        shares = (1 - lapse) * tempered + lapse * even
        by_power = tempered * (finite_logs - (tempered * finite_logs).sum(axis=1, keepdims=True))
        changes = (1 - lapse) * by_power * temperature * np.log(2), even - tempered
        slopes = np.array([-(people / shares * change).sum() for change in changes])
        return float(-(people * np.log(shares)).sum()) / len(model), slopes / len(model)

    return min(minimize(loss, [start, 0.3], jac=True, bounds=[(-5, 6), (0.01, 1)]).fun for start in (-1, 3))


@dataclass(frozen=True, kw_only=True)
class Population:
    """Arrays are [clusters, cells], and then [options] if there are any. A cell is an item in a condition."""

    people: np.ndarray
    models: dict[str, np.ndarray]
    conditions: int = 1
    """An item's cells lie side by side. Each person is in one condition."""
    knows: dict[str, np.ndarray] = field(default_factory=dict)
    """[clusters, cells] for a model that abstains on the rest."""

    @property
    def truths(self) -> dict[str, float]:
        """Each model's score with endless people, and with its abstentions as guesses."""
        raise NotImplementedError

    def answered_by(self, people: int, rng: np.random.Generator) -> GroupMeasures:
        """A lab in which everyone answers every item."""
        raise NotImplementedError

    def draw(self, clusters: int, rng: np.random.Generator, *, in_pairs: bool = False) -> Self:
        """A lab's items. Where models tie, each cluster has a twin, and pairs make them tie on these items too."""
        drawn = rng.integers(len(self.people), size=clusters)
        if in_pairs:
            drawn[1::2] = (drawn[::2] + len(self.people) // 2) % len(self.people)
        return replace(
            self,
            people=self.people[drawn],
            models={model: own[drawn] for model, own in self.models.items()},
            knows={model: own[drawn] for model, own in self.knows.items()},
        )

    def lab(self, people: int, clusters: int, rng: np.random.Generator) -> Any:
        return self.draw(clusters, rng).answered_by(people, rng)

    def _crossed(self, people: int) -> tuple[dict[str, Any], np.ndarray]:
        """The group's fields, and each response's cell."""
        size = self.people.shape[1] // self.conditions
        items = len(self.people) * size
        person, item = np.divmod(np.arange(people * items), items)
        condition = person % self.conditions
        cell = item * self.conditions + condition
        answered = {
            model: self.knows[model].ravel()[cell] if model in self.knows else np.ones(len(cell), dtype=bool)
            for model in self.models
        }
        return layout(person, item, np.arange(items) // size, answered, condition), cell


@dataclass(frozen=True, kw_only=True)
class ChoicePopulation(Population):
    lapse: float = 0.3

    @cached_property
    def truths(self) -> dict[str, float]:
        even = 1 / self.people.shape[-1]
        answers = (1 - self.lapse) * self.people + self.lapse * even
        guessed = {
            model: np.where(known[..., None], self.models[model], even) for model, known in self.knows.items()
        }
        return {model: best_loss(own, answers) for model, own in (self.models | guessed).items()}

    def answered_by(self, people: int, rng: np.random.Generator) -> ChoiceMeasures:
        (fields, cell), options = self._crossed(people), self.people.shape[-1]
        lapses = own_lapses(self.lapse, people, rng)[fields["person"]]
        answer = draw_choices(self.people.reshape(-1, options)[cell], lapses, rng)
        models = {model: own.reshape(-1, options) for model, own in self.models.items()}
        return choice_measures(fields, answer, models, cell)


@dataclass(frozen=True, kw_only=True)
class RatingPopulation(Population):
    """A person has their own level and range, and is noisy."""

    noise: float = 1.5

    @cached_property
    def truths(self) -> dict[str, float]:
        guessed = {
            model: np.where(known, self.models[model], self.models[model][known].sum() / max(known.sum(), 1))
            for model, known in self.knows.items()
        }
        return {
            model: np.corrcoef(own.ravel(), self.people.ravel())[0, 1] if np.ptp(own) > 1e-12 else 0.0
            for model, own in (self.models | guessed).items()
        }

    def answered_by(self, people: int, rng: np.random.Generator) -> GroupMeasures:
        fields, cell = self._crossed(people)
        level, span = rng.normal(0, 0.5, people), rng.normal(1, 0.3, people)
        answer = level[fields["person"]] + span[fields["person"]] * self.people.ravel()[cell]
        answer += rng.normal(0, self.noise, len(cell))
        group = RatingGroup(
            **fields,
            answer=answer,
            truth=np.full(len(cell), np.nan),
            models={
                model: np.where(fields["answered"][model], own.ravel()[cell], np.nan)
                for model, own in self.models.items()
            },
            points=None,
            limits=(answer.min(), answer.max()),
            has_stated_limits=False,
        )
        group = split_by_conditions(group)
        return RatingMeasures(group, group.sample(BOOTSTRAP))


@dataclass(frozen=True, kw_only=True)
class WeightsPopulation(RatingPopulation):
    """A person's weights are Dirichlet, with concentration 1 / noise."""

    noise: float = 0.5

    def answered_by(self, people: int, rng: np.random.Generator) -> GroupMeasures:
        (fields, cell), options = self._crossed(people), self.people.shape[-1]
        item, items = fields["item"], len(fields["item_ids"])
        places = (
            np.repeat(np.arange(len(item)), options),
            (item[:, None] * options + np.arange(options)).ravel(),
        )
        given = rng.gamma(self.people.reshape(-1, options)[cell] / self.noise)
        group = WeightsGroup(
            **fields,
            options=tuple(map(str, range(options))) * items,
            cell_item=np.repeat(np.arange(items), options),
            answers=csr_array(((given / given.sum(axis=1, keepdims=True)).ravel(), places)),
            models={
                model: csr_array((own.reshape(-1, options)[cell].ravel(), places))
                for model, own in self.models.items()
            },
            sums_to_one=True,
        )
        group = split_by_conditions(group)
        return WeightsMeasures(group, group.sample(BOOTSTRAP))


def noisy_copies(
    shape: tuple[int, ...], errors: Sequence[float], seed: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """What people make of each item, and two models that err. Clusters differ in how sharp and how hard they are.

    With equal errors, half the clusters are the other half with the models swapped, so that they tie exactly.
    """
    rng, size, of_cluster = np.random.default_rng(seed), (CLUSTERS, *shape), (CLUSTERS, *[1] * len(shape))

    def values(spread: float) -> np.ndarray:
        shared = rng.normal(size=(CLUSTERS, 1, *shape[1:]))
        return spread * rng.lognormal(0, 0.3, of_cluster) * (0.6 * shared + 0.8 * rng.normal(size=size))

    truth = values(1.0)
    first, second = (truth + values(error) for error in errors)
    if errors[0] == errors[1]:
        return np.vstack([truth, truth]), {"a": np.vstack([first, second]), "b": np.vstack([second, first])}
    return truth, {"a": first, "b": second}


def _as_shares(truth: np.ndarray, models: dict[str, np.ndarray], bias: float = 0) -> dict[str, Any]:
    """`bias` makes the first option more popular everywhere, and the models know it."""

    def shares(values: np.ndarray) -> np.ndarray:
        return softmax(1.5 * values + bias * (np.arange(OPTIONS) == 0), axis=-1)

    return {"people": shares(truth), "models": {model: shares(own) for model, own in models.items()}}


def choices(errors: Sequence[float], seed: int, items: int = ITEMS_IN_CLUSTER) -> ChoicePopulation:
    return ChoicePopulation(**_as_shares(*noisy_copies((items, OPTIONS), errors, seed)))


def ratings(errors: Sequence[float], seed: int, items: int = ITEMS_IN_CLUSTER) -> RatingPopulation:
    people, models = noisy_copies((items,), errors, seed)
    return RatingPopulation(people=people, models=models)


def weights(errors: Sequence[float], seed: int) -> WeightsPopulation:
    return WeightsPopulation(**_as_shares(*noisy_copies((ITEMS_IN_CLUSTER, OPTIONS), errors, seed)))


def with_conditions(kind: str, errors: Sequence[float], signs: Sequence[int], seed: int) -> Population:
    """Two conditions, in one of which every item is rated higher, or gets its first option more often.

    `signs` has each model's effect, as a multiple of people's.
    """
    is_rating = kind == "ratings"
    truth, models = noisy_copies((1,) if is_rating else (1, OPTIONS), errors, seed)
    effect = np.array([-0.75, 0.75]) if is_rating else np.outer([-1, 1], np.arange(OPTIONS) == 0)
    people = truth + effect
    models = {model: own + sign * effect for (model, own), sign in zip(models.items(), signs, strict=True)}
    if is_rating:
        return RatingPopulation(people=people, models=models, conditions=2)
    return ChoicePopulation(**_as_shares(people, models), conditions=2)


def with_abstainers(population: Population, shares: Sequence[float], seed: int) -> Population:
    """Each model answers its share of the items. With equal shares, a cluster's twin has them swapped."""
    rng, (clusters, cells) = np.random.default_rng([seed, 1]), population.people.shape[:2]
    first, second = (rng.random((clusters, cells)) < share for share in shares)
    if shares[0] == shares[1]:
        half = clusters // 2
        first, second = np.vstack([first[:half], second[:half]]), np.vstack([second[:half], first[:half]])
    return replace(population, knows={"a": first, "b": second})


def uneven(errors: Sequence[float], seed: int, *, as_weights: bool = False) -> Population:
    """But for lapses, people take the first option about 80% of the time."""
    arrays = _as_shares(*noisy_copies((ITEMS_IN_CLUSTER, OPTIONS), errors, seed), bias=4.0)
    return WeightsPopulation(**arrays) if as_weights else ChoicePopulation(**arrays, lapse=0.1)


def knowing_nothing(population: Population, seed: int) -> Population:
    """Two models that know no more than the base rates: `a` gives those, nearly, and `b` answers other items."""
    rng, people = np.random.default_rng([seed, 2]), population.people
    other = people[rng.permutation(len(people))]
    models = {"a": 0.98 * people.mean(axis=(0, 1)) + 0.02 * other, "b": people[rng.permutation(len(people))]}
    return replace(population, models=models)


def best_answers(shares: np.ndarray) -> np.ndarray:
    top = shares >= shares.max(axis=-1, keepdims=True) - 1e-12
    return top / top.sum(axis=-1, keepdims=True)


def unlike_tie(seed: int) -> ChoicePopulation:
    """A good model of single answers, and a model of probabilities that errs just enough to tie with it."""
    from scipy.optimize import brentq

    def population(error: float) -> ChoicePopulation:
        own = choices((0.3, error), seed)
        return replace(own, models={"a": best_answers(own.models["a"]), "b": own.models["b"]})

    def gap(error: float) -> float:
        first, second = population(error).truths.values()
        return first - second

    return population(brentq(gap, 0.35, 2, xtol=1e-3))


def gridworld_design(seed: int) -> np.ndarray:
    """The preset's predictions: [model, condition, trial, question, option]."""
    from models_engine.catalog import observer_class
    from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
    from models_engine.questions import walk

    study = gridworld_trials(GridworldStudyParameters(), seed)
    scripts = [[trial.showing() for trial in (*training, *study.test)] for training in study.training]
    walks: Any = [[walk(observer_class(model)(), own) for own in scripts] for model in GRIDWORLD_MODELS]
    return np.array(
        [[[[list(own.values()) for own in trial] for trial in one] for one in by] for by in walks]
    )


Crowd = Sequence[tuple[float, Callable[[np.ndarray], np.ndarray]]]
"""Kinds of people: each one's share, and how it answers, given the predictions [model, ...] of the models."""


def gridworld_block(
    design: np.ndarray, is_test: bool, crowd: Crowd, lapse: float, people: int, rng: np.random.Generator
) -> list[ChoiceMeasures]:
    """One for each question. `design` holds that block's trials. Only test trials are the same for everyone."""
    _, conditions, trials, questions, options = design.shape
    person, trial = np.divmod(np.arange(people * trials), trials)
    prediction = person % conditions * trials + trial
    item = trial if is_test else prediction
    kind = rng.choice(len(crowd), people, p=[share for share, _ in crowd])[person]
    lapses, found = own_lapses(lapse, people, rng)[person], []
    for question in range(questions):
        shares = design[:, :, :, question].reshape(len(design), -1, options)
        answer = draw_choices(np.array([rule(shares) for _, rule in crowd])[kind, prediction], lapses, rng)
        models = dict(zip(GRIDWORLD_MODELS, shares, strict=True))
        answered = dict.fromkeys(models, np.ones(len(item), dtype=bool))
        fields = layout(person, item, np.arange(item.max() + 1), answered, person % conditions)
        found.append(choice_measures(fields, answer, models, prediction))
    return found
