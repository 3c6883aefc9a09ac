from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from models_engine.errors import InputError
from models_engine.planning import choices, summary
from models_engine.planning.analysis import analyse_power
from models_engine.planning.choices import Judge, simulate_study
from models_engine.planning.layout import lay_out, script_of
from models_engine.planning.result import Contender, Curve, Point, Power, PowerOptions
from models_engine.planning.simulation import SIDES
from models_engine.questionnaires.beliefs import STORIES
from models_engine.scoring import Dataset, score
from tests.engine.planning.building import walks

BAYESIAN, NEAREST, CHANCE = (Contender(label=slug, model=slug) for slug in ("bayesian", "nearest", "chance"))
PAY = summary.Pay(Decimal("2.50"), Decimal(1), "EUR")


@pytest.fixture(autouse=True)
def few_kinds_of_people(monkeypatch):
    monkeypatch.setattr(choices, "KINDS_OF_PEOPLE", 8)


def scripts():
    trials = walks()
    return [script_of(training=training, test=trials.test) for training in trials.training]


def crowd_like(truth, block, lapse=0.1):
    layout = lay_out(scripts(), (BAYESIAN, NEAREST), block)
    return choices.simulate_population(
        truth, layout, lapse=lapse, spread=0.3, rng=np.random.default_rng(0), threads=1
    )


def report_on(arms):
    """Items are named in the order met, so that each draws the same resamples here and there."""
    responses, predictions, numbers = [], [], {}
    for script, arm in enumerate(arms):
        trial_of = np.searchsorted(arm.starts, np.arange(len(arm.questions)), "right") - 1
        for column, (row, trial) in enumerate(zip(arm.questions, trial_of, strict=True)):
            step, number = arm.rows.places[row]
            item = f"{numbers.setdefault(arm.trials[trial], len(numbers)):03}-{number}"
            question = arm.rows.script[step].trial.questions[number]
            values = question.format.values
            responses += [
                (f"{script}-{person:03}", item, values[answer], question.key, trial, "|".join(values), script)
                for person, answer in enumerate(arm.answers[:, column])
            ]
            for model, shares in zip(SIDES, arm.rows.models[:, row], strict=True):
                predictions += [(model, item, *pair, script) for pair in zip(values, shares, strict=True)]
    columns = ["participant", "item", "answer", "question", "position", "options", "script"]
    return score(
        Dataset.from_frames(
            pd.DataFrame(responses, columns=columns).astype(str),
            pd.DataFrame(predictions, columns=["model", "item", "answer", "probability", "script"]).astype(
                str
            ),
        )
    )


@pytest.mark.parametrize(
    ("truth", "block", "people", "trials"),
    [
        (BAYESIAN, "test", 3, 3),
        (NEAREST, "training", 12, 5),
        pytest.param(BAYESIAN, "test", 40, 33, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("these_items", [False, True])
def test_the_verdict_is_the_report_s_on_the_same_answers(truth, block, people, trials, these_items):
    population = crowd_like(truth, block)
    arms = simulate_study(population, people, trials, np.random.default_rng(0))
    ours = Judge(population.layout).contest(arms).ranking(these_items=these_items)
    (reported,) = report_on(arms).blocks
    theirs = reported.ranking_on_these_items if these_items else reported.ranking

    assert (ours.verdict, ours.has_sure_lead) == (theirs.verdict, theirs.has_sure_lead)
    for one, other in zip(*([*own.leads.values(), own.over_baseline] for own in (ours, theirs)), strict=True):
        assert (one.value, one.low, one.high) == pytest.approx((other.value, other.low, other.high), abs=1e-9)
        assert (one.method, one.participants) == ("jackknife", people)


def test_people_answer_like_their_model_but_for_their_lapses():
    population = crowd_like(NEAREST, "test", lapse=0.3)
    rows = population.layout.scripts[0]
    answers = population.answers(0, 4000, np.arange(len(rows.places)), np.random.default_rng(0))
    assert np.eye(4)[answers].mean(0) == pytest.approx(0.7 * rows.models[1] + 0.3 / 4, abs=0.035)
    impossible = (rows.models[1][np.arange(len(rows.places)), answers] == 0).mean(1)
    assert impossible.var() > 1.2 * impossible.mean() * (1 - impossible.mean()) / len(rows.places)


def test_power_grows_with_people_and_trials_and_has_a_price():
    options = PowerOptions(studies=20, max_participants=6)
    power = analyse_power(scripts(), NEAREST, CHANCE, options, threads=1)
    assert (power.block, [curve.trials for curve in power.curves]) == ("test", [6, 12, 24])
    assert (
        power.designed.power[0].power
        < 0.5
        < power.designed.power[-1].power
        <= power.curves[-1].power[-1].power
    )
    # If people guess, calibration makes any model guess too, and guessing is never named.
    assert [trial.leads[1] for trial in power.by_trial] == pytest.approx([0] * 6, abs=1e-6)
    assert all(trial.leads[0] > 0 for trial in power.by_trial)
    assert {point.wrong[0] for point in power.designed.power} == {0}
    document = summary.as_json(power, PAY)
    assert [(row["participants"], row["cost"]) for row in document["power"]][:2] == [
        (2, [5, 7]),
        (3, [7.5, 10.5]),
    ]
    on_these = power.on_these_trials.power
    assert on_these[-1].power >= power.designed.power[-1].power
    assert [row["power"] for row in document["on_these_trials"]["power"]] == [
        point.power for point in on_these
    ]
    assert summary.OPTIMISTIC in document["findings"]
    noted = Power.model_validate(power.model_dump() | {"notes": ["Read this first."]})
    assert summary.findings(noted, PAY) == ["Read this first.", *document["findings"]]


def test_models_that_hardly_differ_do_not_reach_the_target():
    alike = Contender(label="alike", model="bayesian", parameters={"beta": 2.01})
    options = PowerOptions(studies=20, max_participants=3)
    power = analyse_power(scripts(), BAYESIAN, alike, options, other_lengths=False, threads=1)
    assert "not reached" in summary.findings(power, PAY)[0]


@pytest.mark.slow
def test_one_model_on_two_seeds_seldom_has_a_winner(monkeypatch):
    monkeypatch.setattr(choices, "KINDS_OF_PEOPLE", 24)
    monkeypatch.setattr(PowerOptions, "participants", [10, 200])
    ibl = Contender(label="ibl", model="ibl")
    power = analyse_power(scripts(), ibl, ibl, PowerOptions(studies=200), other_lengths=False, threads=1)
    assert power.is_null
    assert [model.seed for model in power.models] == [0, 1]
    assert any(lead for trial in power.by_trial for lead in trial.leads)
    assert max(point.power for point in power.designed.power) <= 0.05


def test_a_size_is_enough_only_if_every_larger_one_is():
    def needed(*hits):
        points = [Point.of(size, (own, 100), (0, 0), 100, is_null=False) for size, own in enumerate(hits, 2)]
        return Curve(trials=6, power=points).needed

    assert [needed(10, 80, 90), needed(81, 79, 90), needed(10, 85, 79)] == [3, 4, None]


@pytest.mark.parametrize(
    ("script", "block", "cause"),
    [
        ([], "", "no trial that a model could be shown"),
        (
            script_of(only=[STORIES[0].trial()]),
            "",
            "no question with options that both bayesian and chance answer",
        ),
        (script_of(only=[STORIES[0].trial()]), "test", "no block of trials named test. Choose from only"),
    ],
)
def test_a_design_with_nothing_to_plan_says_why(script, block, cause):
    with pytest.raises(InputError, match=cause):
        lay_out([script], (BAYESIAN, CHANCE), block)
