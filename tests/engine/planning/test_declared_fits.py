"""Fitting a model whose right answer can be worked out directly."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from models_engine.errors import InputError
from models_engine.fitting.declared.analysis import fit_observer
from models_engine.fitting.declared.answers import Answer, Asked
from models_engine.fitting.result import FitOptions
from models_engine.questions import Choice, Option, Question
from models_engine.questions.formats.multiple import MultipleChoice
from models_engine.questions.formats.slider import Slider
from models_engine.questions.formats.weights import Weights

OPTIONS = [Option(value=value, label=value) for value in "ab"]
FORMATS = {
    "choice": Choice(options=OPTIONS),
    "weights": Weights(options=OPTIONS, sliders=True),
    "multiple": MultipleChoice(options=OPTIONS),
    "rating": Slider(),
}
LEVELS = np.linspace(-2, 2, 24)
RANGES = {"slope": (0.3, 10), "middle": (-1, 1), "idle": (0, 1)}
TRUTH = {"slope": 3, "middle": 0.4}
QUICK = FitOptions(resamples=40)


def shares(slope=1, middle=0, idle=0):
    return expit(slope * (LEVELS - middle))


def study(kind, people=30, seed=0):
    rng, question = np.random.default_rng(seed), Question(key="q", prompt="?", format=FORMATS[kind])

    def predict(values):
        return [
            share if kind == "rating" else {"a": share, "b": 1 - share} for share in shares(**values).tolist()
        ]

    def answer(prediction):
        if kind == "rating":
            return repr(20 + 60 * prediction + rng.normal(0, 8))
        if kind == "multiple":
            return "|".join(value for value, chance in prediction.items() if rng.random() < chance) or "a=0"
        return question.format.sample(prediction, rng)

    truths = predict(TRUTH)
    given = [
        Answer(person, item, answer(truth)) for person in range(people) for item, truth in enumerate(truths)
    ]
    return (
        predict,
        [Asked("task", f"s{item // 2}", f"i{item}", question) for item in range(len(LEVELS))],
        given,
    )


@pytest.mark.parametrize("kind", FORMATS)
def test_known_values_are_recovered_from_each_kind_of_answer(kind):
    predict, asked, given = study(kind)
    fit, _ = fit_observer(predict, RANGES, asked, given, QUICK)
    for name, truth in TRUTH.items():
        assert fit.parameters[name].low < truth < fit.parameters[name].high
        assert fit.parameters[name].identified
    assert (fit.without_effect, "lapse" in fit.parameters) == (["idle"], kind == "choice")
    assert (fit.participants, fit.clusters, fit.responses) == (30, 12, 720)
    (group,) = fit.groups
    assert (group.held_out > group.as_run) == (group.as_fitted > group.held_out) == (kind != "choice")


def test_the_estimate_is_that_of_a_direct_search_and_the_correlation_that_of_numpy():
    predict, asked, given = study("rating")
    means = np.array([float(answer.text) for answer in given]).reshape(30, -1).mean(axis=0)
    direct = minimize(
        lambda at: -np.corrcoef(shares(*at), means)[0, 1], [1, 0], method="Nelder-Mead", tol=1e-10
    )
    fit, held_out = fit_observer(predict, RANGES, asked, given, QUICK)
    assert [fit.parameters[name].value for name in ("slope", "middle")] == pytest.approx(direct.x, rel=0.02)
    assert fit.groups[0].held_out == pytest.approx(np.corrcoef(held_out, means)[0, 1])


@pytest.mark.parametrize("kind", ["choice", "rating"])
def test_a_scenarios_own_answers_have_no_part_in_its_held_out_prediction(kind):
    predict, asked, given = study(kind, people=6)
    spoilt = [
        each._replace(text="a" if kind == "choice" else "99") if each.asked < 2 else each for each in given
    ]
    before, after = (fit_observer(predict, RANGES, asked, own, QUICK)[1] for own in (given, spoilt))
    assert before[:2] == after[:2]
    assert before[2:] != after[2:]


def test_what_cannot_be_fitted_is_refused_with_the_cause():
    predict, asked, given = study("choice", people=2)
    with pytest.raises(InputError, match="None of its fitted_parameters changes"):
        fit_observer(predict, {"idle": (0, 1)}, asked, given, QUICK)
    with pytest.raises(InputError, match="from low to high"):
        fit_observer(predict, {"slope": (1, 1)}, asked, given, QUICK)
    with pytest.raises(InputError, match=r"at least 5\. It has 4"):
        fit_observer(predict, RANGES, asked[:8], [each for each in given if each.asked < 8], QUICK)
    with pytest.raises(InputError, match="abstains"):
        fit_observer(lambda values: [None] * 24, RANGES, asked, given, QUICK)


def one_item_scenarios():
    return [
        Asked("task", f"s{item}", f"i{item}", Question(key="q", prompt="?", format=Slider()))
        for item in range(18)
    ]


@pytest.mark.parametrize("signal", [0.1, 0.6])
def test_a_parameter_that_does_nothing_leaves_the_correlation_as_it_was(signal):
    rng = np.random.default_rng(0)
    own = rng.normal(size=18)
    means = 50 + 10 * (signal * own + rng.normal(size=18))
    given = [
        Answer(person, item, repr(mean + rng.normal(0, 3)))
        for person in range(8)
        for item, mean in enumerate(means.tolist())
    ]

    def predict(values):
        return (own * (1 + 1e-6 * values.get("scale", 0))).tolist()

    fit, held_out = fit_observer(predict, {"scale": (0, 1)}, one_item_scenarios(), given, QUICK)
    assert held_out == pytest.approx(own, abs=1e-5)
    assert fit.groups[0].held_out == pytest.approx(fit.groups[0].as_run, abs=1e-5)


def test_the_correlation_is_over_items_in_their_conditions_where_those_matter():
    rng = np.random.default_rng(0)
    own = rng.normal(size=18)
    answers = 50 + 5 * own + 30 * (np.arange(8) % 2)[:, None] + rng.normal(0, 3, (8, 18))
    given = [
        Answer(person, item, repr(answers[person, item].item()), ("ab"[person % 2],))
        for person, item in np.ndindex(8, 18)
    ]

    def predict(values):
        return (own + values.get("bend", 0) * own**2).tolist()

    fit, _ = fit_observer(predict, {"bend": (-1, 1)}, one_item_scenarios(), given, QUICK)
    means = np.concatenate([answers[0::2].mean(axis=0), answers[1::2].mean(axis=0)])
    assert fit.groups[0].as_run == pytest.approx(np.corrcoef(np.tile(own, 2), means)[0, 1])
