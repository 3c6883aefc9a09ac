"""Fitting a model whose right answer can be worked out directly."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from models_engine.errors import InputError
from models_engine.fitting.analysis import Model, fit_model
from models_engine.fitting.answers import Answer, Answers, Asked
from models_engine.fitting.result import FitOptions
from models_engine.fitting.search import Axis, Settings, Smoother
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


def study(kind, people=30, seed=0, differences=0):
    """With `differences` of up to 0.5, each person and scenario leans one way. On average they follow the model."""
    rng, question = np.random.default_rng(seed), Question(key="q", prompt="?", format=FORMATS[kind])

    def as_predictions(own):
        return [share if kind == "rating" else {"a": share, "b": 1 - share} for share in own.tolist()]

    def predict(values, seed):
        return as_predictions(shares(**values))

    def answer(prediction):
        if kind == "rating":
            return repr(20 + 60 * prediction + rng.normal(0, 8))
        if kind == "multiple":
            return "|".join(value for value, chance in prediction.items() if rng.random() < chance) or "a=0"
        return question.format.sample(prediction, rng)

    truths = shares(**TRUTH)
    leanings = np.random.default_rng([seed, 1])
    of_scenario = leanings.uniform(-differences, differences, len(LEVELS) // 2).repeat(2)
    given = []
    for person in range(people):
        leaning = of_scenario + leanings.uniform(-differences, differences)
        own = as_predictions(truths + leaning * truths * (1 - truths))
        given += [Answer(person, item, answer(prediction)) for item, prediction in enumerate(own)]
    return (
        predict,
        [Asked("task", f"s{item // 2}", f"i{item}", question) for item in range(len(LEVELS))],
        given,
    )


@pytest.mark.parametrize("kind", FORMATS)
def test_known_values_are_recovered_from_each_kind_of_answer(kind):
    predict, asked, given = study(kind)
    fit, _ = fit_model(Model(predict, RANGES), asked, given, QUICK)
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
    fit, held_out = fit_model(Model(predict, RANGES), asked, given, QUICK)
    assert [fit.parameters[name].value for name in ("slope", "middle")] == pytest.approx(direct.x, rel=0.02)
    assert fit.groups[0].held_out == pytest.approx(np.corrcoef(held_out.for_person(0), means)[0, 1])


@pytest.mark.parametrize("kind", ["choice", "rating"])
def test_a_scenarios_own_answers_have_no_part_in_its_held_out_prediction(kind):
    predict, asked, given = study(kind, people=6)
    spoilt = [
        each._replace(text="a" if kind == "choice" else "99") if each.asked < 2 else each for each in given
    ]
    before, after = (
        fit_model(Model(predict, RANGES), asked, own, QUICK)[1].for_person(0) for own in (given, spoilt)
    )
    assert before[:2] == after[:2]
    assert before[2:] != after[2:]


def test_a_persons_own_choices_have_no_part_in_their_held_out_predictions():
    predict, asked, given = study("choice", people=10)
    spoilt = [each._replace(text="a") if each.person == 0 else each for each in given]
    (fit, before), (_, after) = (
        fit_model(Model(predict, RANGES), asked, own, QUICK) for own in (given, spoilt)
    )
    unchanged = [person for person in range(10) if before.for_person(person) == after.for_person(person)]
    assert (fit.holds_out_people, len(unchanged), unchanged[0]) == (True, 2, 0)


def test_differences_between_people_widen_an_interval():
    def width(apart):
        predict, asked, given = study("choice", people=12)
        rng = np.random.default_rng(0)
        own = [shares(3, 0.4 + apart * (-1) ** person) for person in range(12)]
        given = [
            each._replace(text="a" if rng.random() < own[each.person][each.asked] else "b") for each in given
        ]
        found = fit_model(Model(predict, RANGES), asked, given, FitOptions())[0].parameters["middle"]
        return found.high - found.low

    assert width(0.6) > 1.5 * width(0)


def simulating(values, seed):
    """The logistic model, as the share of `draws` random draws."""
    values = dict(values)
    draws = values.pop("draws", 20)
    drawn = np.random.default_rng(seed or 0).binomial(draws, shares(**values)) / draws
    return [{"a": share, "b": 1 - share} for share in drawn.tolist()]


def test_a_model_that_simulates_is_averaged_over_seeds_and_more_plays_steady_it():
    predict, asked, given = study("choice", people=100)
    exact = fit_model(Model(predict, RANGES), asked, given, QUICK)[0].parameters["middle"]
    rough, steady = (
        fit_model(Model(simulating, RANGES, "draws"), asked, given, FitOptions(plays=plays, resamples=40))[0]
        for plays in (200, 10_000)
    )
    assert (steady.simulates, steady.without_effect) == (True, ["idle"])
    assert steady.parameters["middle"].value == pytest.approx(exact.value, abs=0.03)
    assert (
        0
        == exact.simulation_sd
        < 2 * steady.parameters["middle"].simulation_sd
        < rough.parameters["middle"].simulation_sd
    )


def test_threads_change_nothing_in_a_fit():
    _, asked, given = study("choice", people=5)
    alone, together = (
        fit_model(Model(simulating, {"slope": (0.3, 10)}, threads=threads), asked, given, QUICK)
        for threads in (1, 3)
    )
    assert alone == together


def test_smoothing_keeps_a_pattern_that_cells_share_and_drops_the_noise():
    rng = np.random.default_rng(0)
    question = Question(key="q", prompt="?", format=Slider())
    answers = Answers(
        [Asked("task", str(item), str(item), question) for item in range(600)], [Answer(0, 0, "1")]
    )
    spread = Settings.over([Axis("x", 0, 1), Axis("y", 0, 1)], rng, simulates=True).spread
    signal = np.outer(spread[:, 0] + spread[:, 1] ** 2, rng.normal(size=600))
    (surface,) = Smoother(answers, spread, (signal + rng.normal(0, 0.3, signal.shape))[None]).surfaces()
    # The polynomial alone would leave a standard deviation of 0.2.
    assert (surface(spread) - signal).std() < 0.12


@pytest.mark.parametrize("middle", [(-1, 1), {-0.4, 0, 0.4}])
@pytest.mark.parametrize("simulates", [False, True])
def test_a_parameter_with_a_set_of_values_is_chosen_among_them(middle, simulates):
    predict, asked, given = study("choice", people=100)
    model = Model(simulating if simulates else predict, {"slope": {0.5, 3, 20}, "middle": middle})
    fit, _ = fit_model(model, asked, given, QUICK)
    slope = fit.parameters["slope"]
    assert (slope.value, slope.low, slope.high, fit.profiles["slope"].values) == (3, 3, 3, [0.5, 3, 20])
    assert "Only these values were tried: 0.5, 3, 20." in slope.note
    assert fit.parameters["middle"].value == pytest.approx(0.4, abs=0.1)


def test_where_no_parameter_matters_to_choices_the_lapse_is_still_fitted():
    predict, asked, given = study("choice", people=2)
    fit, _ = fit_model(Model(predict, {"idle": (0, 1)}), asked, given, QUICK)
    assert (list(fit.parameters), fit.without_effect) == (["lapse"], ["idle"])


def test_what_cannot_be_fitted_is_refused_with_the_cause():
    predict, asked, given = study("rating", people=2)
    with pytest.raises(InputError, match="None of its fitted_parameters changes"):
        fit_model(Model(predict, {"idle": (0, 1)}), asked, given, QUICK)
    with pytest.raises(InputError, match="from low to high"):
        fit_model(Model(predict, {"slope": (1, 1)}), asked, given, QUICK)
    with pytest.raises(InputError, match="a set of two or more"):
        fit_model(Model(predict, {"slope": {1}}), asked, given, QUICK)
    with pytest.raises(InputError, match="17 combinations"):
        fit_model(Model(predict, {"slope": set(range(17))}), asked, given, QUICK)
    with pytest.raises(InputError, match=r"at least 5\. It has 4"):
        fit_model(Model(predict, RANGES), asked[:8], [each for each in given if each.asked < 8], QUICK)
    with pytest.raises(InputError, match="abstains"):
        fit_model(Model(lambda values, seed: [None] * 24, RANGES), asked, given, QUICK)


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

    def predict(values, seed):
        return (own * (1 + 1e-6 * values.get("scale", 0))).tolist()

    fit, held_out = fit_model(Model(predict, {"scale": (0, 1)}), one_item_scenarios(), given, QUICK)
    assert held_out.for_person(0) == pytest.approx(own, abs=1e-5)
    assert fit.groups[0].held_out == pytest.approx(fit.groups[0].as_run, abs=1e-5)


def test_the_correlation_is_over_items_in_their_conditions_where_those_matter():
    rng = np.random.default_rng(0)
    own = rng.normal(size=18)
    answers = 50 + 5 * own + 30 * (np.arange(8) % 2)[:, None] + rng.normal(0, 3, (8, 18))
    given = [
        Answer(person, item, repr(answers[person, item].item()), ("ab"[person % 2],))
        for person, item in np.ndindex(8, 18)
    ]

    def predict(values, seed):
        return (own + values.get("bend", 0) * own**2).tolist()

    fit, _ = fit_model(Model(predict, {"bend": (-1, 1)}), one_item_scenarios(), given, QUICK)
    means = np.concatenate([answers[0::2].mean(axis=0), answers[1::2].mean(axis=0)])
    assert fit.groups[0].as_run == pytest.approx(np.corrcoef(np.tile(own, 2), means)[0, 1])
