"""Fitting the built-in observers of gridworlds."""

import numpy as np
import pytest

from models_engine.fitting import summary
from models_engine.fitting.analysis import fit_model
from models_engine.fitting.figures import figures_of
from models_engine.fitting.result import Fit, FitOptions
from models_engine.plotting import figure_bytes
from tests.engine.planning.building import Design, scripts_of, swaps, walks

QUICK = FitOptions(plays=320, resamples=40)


@pytest.fixture(scope="module")
def bayesian():
    return Design("bayesian", scripts_of(walks()))


def fitted(design, answers):
    return fit_model(design.model, design.asked, answers, QUICK)


def test_the_rationality_and_the_lapse_are_recovered(bayesian):
    fit, _ = fitted(bayesian, bayesian.people_like({"beta": 0.7}, 400, lapse=0.2))
    for name, truth in (("beta", 0.7), ("lapse", 0.2)):
        found = fit.parameters[name]
        assert found.identified
        assert found.low < truth < found.high < 2 * found.low
    assert (fit.simulates, fit.log_likelihood_sd) == (False, 0)
    assert fit.log_loss < fit.held_out_log_loss < np.log(4)


def test_the_likelihood_is_that_of_the_observer_itself(bayesian):
    answers = bayesian.people_like({"beta": 2}, 20, lapse=0.1)
    fit, _ = fitted(bayesian, answers)
    beta, lapse = (found.value for found in fit.parameters.values())
    own = bayesian.predict({"beta": beta}, None)
    chances = [(1 - lapse) * own[answer.asked][answer.text] + lapse / 4 for answer in answers]
    assert fit.log_likelihood == pytest.approx(np.log(chances).sum(), abs=0.05)


def test_guessers_identify_nothing(bayesian):
    fit, _ = fitted(bayesian, bayesian.people_like({}, 40, lapse=1))
    beta, lapse = fit.parameters.values()
    assert lapse.low > 0.8
    assert not beta.identified
    assert "cannot identify" in beta.note


@pytest.mark.slow
@pytest.mark.parametrize("slug", ["ibl", "bayesian"])
def test_after_a_swap_the_fitted_model_is_its_observer_too(slug):
    design = Design(slug, scripts_of(swaps()))
    if slug == "ibl":
        design.model = design.model._replace(fitted_parameters={"noise": (0.05, 1)})
    _, held_out = fitted(design, design.people_like({}, 200, lapse=0.05))
    over_seeds = np.mean([shares(design.predict({}, seed)) for seed in range(5)], axis=0)
    assert abs(shares(held_out.for_person(0)) - over_seeds).mean() < 0.04


@pytest.mark.slow
def test_a_whole_fit_finds_the_ibl_observer_s_noise_and_draws_its_figures():
    scripts, truth = scripts_of(walks(1, 6, 2)), {"noise": 0.5, "default_utility": 2.0}
    ibl, bayesian = Design("ibl", scripts), Design("bayesian", scripts)
    answers = ibl.people_like(truth, 200, lapse=0.05)

    (found, held_out), (rival, _) = fitted(ibl, answers), fitted(bayesian, answers)

    assert found.parameters["noise"].low < 0.5 < found.parameters["noise"].high
    assert found.parameters["noise"].low > 2 * found.parameters["noise"].searched[0]
    assert found.parameters["default_utility"].value > 1
    assert found.log_likelihood_sd > 0
    assert found.held_out_log_loss < rival.held_out_log_loss
    assert abs(shares(held_out.for_person(0)) - shares(ibl.predict(truth, 1))).mean() < 0.04
    models = {"ibl": found, "bayesian": rival}
    fit = Fit(
        simulated=True, participants=200, stimuli=12, responses=len(answers), options=QUICK, models=models
    )
    assert list(summary.as_json(fit)["parameters"]) == ["decay", "noise", "default_utility", "lapse"]
    assert list(figures_of(fit)) == ["profiles", "surface"]
    for draw in figures_of(fit).values():
        assert b"simulated participants" in figure_bytes(draw(fit), "svg")


def shares(predictions):
    return np.array([list(prediction.values()) for prediction in predictions])
