from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from models_engine.errors import InputError
from models_engine.fitting import bayesian, ibl, summary
from models_engine.fitting.analysis import fit_model, fit_models
from models_engine.fitting.cells import Answers, Cells
from models_engine.fitting.figures import figures_of
from models_engine.fitting.held_out import HeldOut
from models_engine.fitting.intentions import Intentions
from models_engine.fitting.likelihood import Search, descent, log_chances
from models_engine.fitting.result import FOLDS, FitOptions
from models_engine.fitting.smoothing import shared_patterns
from models_engine.fitting.surface import Polynomial, Surface
from models_engine.gridworld.world import COLOURS
from models_engine.observers.bayesian import BayesianObserver
from models_engine.observers.ibl import IBLObserver
from models_engine.plotting import figure_bytes
from models_engine.questionnaires.beliefs import STORIES
from tests.engine.planning.building import people_like, predicted, scripts_of, swaps, walks

QUICK = FitOptions(plays=50, resamples=40)


@pytest.fixture(scope="module")
def scripts():
    return scripts_of(walks())


@pytest.fixture(scope="module")
def cells(scripts):
    return Cells(scripts)


@pytest.fixture(scope="module")
def search(cells):
    return Search(bayesian.bayesian_surfaces(cells))


def held_out(search, answers, people):
    return HeldOut.predict(search, answers, people, np.random.default_rng(0))


def fitted(search, cells, people):
    own = held_out(search, Answers.of(cells, people), len(people))
    return fit_model(search, bayesian.AXES, own, QUICK, lambda done, total: None)


def test_the_bayesian_surface_is_the_observer_between_its_nodes(search, cells, scripts):
    for beta in (0.13, 2.0, 7.7):
        shares = search.surfaces[0].at(np.array([bayesian.BETA.position(beta)]))[0]
        assert shares == pytest.approx(predicted(cells, scripts, BayesianObserver(beta=beta)), abs=2e-3)


@pytest.mark.parametrize("utility", [0.5, 1.0, 2.0])
def test_intentions_are_the_preferences_that_the_observer_draws(utility):
    cells, settings = Cells(scripts_of(walks())[1:]), {"decay": 0.9, "noise": 0.8, "default_utility": utility}
    drawn = [
        [own.plays_by_goal(own._consumed, COLOURS).get(colour, 0) / 1000 for colour in range(4)]
        for own, _ in cells.situations(IBLObserver(draws=1000, **settings))
    ]
    assert Intentions(cells, np.random.default_rng(0)).at(**settings) == pytest.approx(
        np.array(drawn), abs=0.07
    )


@pytest.mark.slow
def test_after_a_swap_both_models_are_their_observers_too():
    scripts = scripts_of(swaps())
    cells = Cells(scripts)
    shares = bayesian.bayesian_surfaces(cells)[0].at(np.array([bayesian.BETA.position(2.0)]))[0]
    assert shares == pytest.approx(predicted(cells, scripts, BayesianObserver()), abs=2e-3)

    sought, seeds = np.zeros((len(scripts[0]), 4)), 60
    for seed in range(seeds):
        for row, (own, evidence) in zip(
            sought, cells.situations(IBLObserver(seed=seed, draws=10)), strict=True
        ):
            for colour, plays in own.plays_by_goal(own._consumed, COLOURS).items():
                row[own._place_sought(evidence, colour)] += plays / 10 / seeds
    assert Intentions(cells, np.random.default_rng(0)).at(0.5, 0.25, 1.0) == pytest.approx(sought, abs=0.2)


def test_the_optimiser_gets_the_likelihood_s_true_gradient():
    rng, polynomial = np.random.default_rng(0), Polynomial((2, 2), total=2)
    coefficients = rng.normal(0, 0.15, (6, 2, 20, 4))
    coefficients[0, 0] += 0.25
    surface, counts = Surface((), polynomial, coefficients), rng.integers(9, size=(20, 4))
    point = np.array([0.3, -0.4, 0.2])

    def loss(at):
        return -np.vdot(counts, log_chances(surface, at[:2], at[2] ** 2))

    value, gradient = descent(point, surface, counts)
    assert (surface.at(point[:2])[0] < 0).any()
    assert value == pytest.approx(loss(point))
    assert gradient == pytest.approx(approx_fprime(point, loss), rel=1e-4)


def test_simulation_noise_does_not_lower_the_likelihood_on_average():
    weights, errors = np.random.default_rng(0).normal(0, 0.03, (2, 20_000, 4))
    weights -= weights.mean(1, keepdims=True)
    errors -= errors.mean(1, keepdims=True)
    surface = Surface((), Polynomial([0], total=0), np.array([[0.25 + weights, errors]]))
    plain_bias = np.log(0.25 + weights).mean() - np.log(0.25)
    assert abs(log_chances(surface, np.zeros(1), 0).mean() - np.log(0.25)) < abs(plain_bias) / 10


def test_smoothing_keeps_a_pattern_that_grids_share_and_drops_the_noise():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(12, 1, 1, 1, 1)) * rng.normal(size=(1, 1, 30, 4, 8))
    noisy = signal + rng.normal(0, 0.3, (12, 2, 30, 4, 8))
    assert (shared_patterns(noisy, np.ones((30, 4))) - signal).std() < 0.12


def test_the_rationality_and_the_lapse_are_recovered(search, cells, scripts):
    fit = fitted(
        search, cells, people_like(cells, predicted(cells, scripts, BayesianObserver(beta=0.7)), 100, 0.2)
    )
    for name, truth in (("beta", 0.7), ("lapse", 0.2)):
        found = fit.parameters[name]
        assert found.identified
        assert found.low < truth < found.high < 2 * found.low
    assert fit.log_likelihood_sd == 0
    assert fit.log_loss < fit.held_out_log_loss < np.log(4)


def test_guessers_identify_nothing(search, cells):
    beta, lapse = fitted(
        search, cells, people_like(cells, np.zeros((len(cells), 4)), 40, lapse=1)
    ).parameters.values()
    assert lapse.low > 0.8
    assert not beta.identified
    assert "cannot identify" in beta.note


def test_a_held_out_prediction_ignores_its_person_and_its_stimulus_but_not_the_rest(search, cells, scripts):
    answers = Answers.of(cells, people_like(cells, predicted(cells, scripts, BayesianObserver()), 10, 0.2))
    before = held_out(search, answers, 10)
    cell = answers.cell[answers.person == 0][-1]
    is_own = (answers.person == 0) | (answers.stimulus == cells.stimulus[cell])

    def prediction_after_changing(which):
        changed = replace(answers, option=(answers.option + which) % 4)
        return held_out(search, changed, 10).probabilities[before.fold[0], cell].tolist()

    assert prediction_after_changing(is_own) == before.probabilities[before.fold[0], cell].tolist()
    assert prediction_after_changing(~is_own) != before.probabilities[before.fold[0], cell].tolist()


def test_trials_that_leave_nothing_to_predict_are_refused(scripts):
    ended = scripts[0][0].model_copy(update={"cut": None})
    for trial in (STORIES[0].trial(), ended):
        with pytest.raises(InputError, match="nothing to fit"):
            Cells([[trial]])


def test_too_few_stimuli_to_hold_out_are_refused(scripts):
    few = [scripts[0][: FOLDS - 1]]
    people = people_like(Cells(few), np.full((2 * FOLDS - 2, 4), 0.25), 20)
    with pytest.raises(InputError, match="come from 20 and 4"):
        fit_models(few, people, QUICK)


@pytest.mark.slow
def test_a_whole_fit_finds_the_ibl_observer_s_noise_and_draws_its_figures():
    scripts, truth = scripts_of(walks(1, 6, 2)), {"noise": 0.5, "default_utility": 2.0}
    cells = Cells(scripts)
    shares = predicted(cells, scripts, IBLObserver(seed=1, **truth))

    fit, held = fit_models(scripts, people_like(cells, shares, 200, 0.05), QUICK, simulated=True, threads=1)

    found = fit.models["ibl"]
    assert found.parameters["noise"].low < 0.5 < found.parameters["noise"].high
    assert found.parameters["noise"].low > 2 * ibl.NOISE.low
    assert found.parameters["default_utility"].value > 1
    assert found.log_likelihood_sd > 0
    assert found.held_out_log_loss < fit.models["bayesian"].held_out_log_loss
    assert abs(held["ibl"].probabilities - shares).mean() < 0.04
    assert list(summary.as_json(fit)["parameters"]) == ["decay", "noise", "default_utility", "lapse"]
    for draw in figures_of(fit).values():
        assert b"simulated participants" in figure_bytes(draw(fit), "svg")
