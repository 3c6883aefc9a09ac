"""Power for answers other than choices, for given predictions, and for effects. Everyone is simulated."""

from decimal import Decimal

import numpy as np
import pytest
from scipy import stats

from benchmarks.planned_power import World
from models_engine.errors import InputError
from models_engine.planning import summary
from models_engine.planning.analysis import analyse_effect_power, analyse_power
from models_engine.planning.layout import Shown
from models_engine.planning.noise import Source, draw, variances_of
from models_engine.planning.result import Contender, Power, PowerOptions
from models_engine.planning.template import Pilot
from models_engine.questions import Question, Trial
from models_engine.questions.formats import Angle, Choice, MultipleChoice, Number, Slider, Weights

PAY = summary.Pay(Decimal(1), Decimal(0), "EUR")
OPTIONS = [{"value": value, "label": value} for value in "123"]
FORMATS = {
    "choice": Choice(options=OPTIONS),
    "Likert": Choice(options=OPTIONS, scale=True),
    "slider": Slider(),
    "weights": Weights(options=OPTIONS),
    "multiple": MultipleChoice(options=OPTIONS),
    "number": Number(minimum=0, maximum=300),
    "angle": Angle(),
}


@pytest.fixture(autouse=True)
def two_sizes(monkeypatch):
    monkeypatch.setattr(PowerOptions, "participants", [2, 30])


def design(shape, conditions="a", truth=None):
    question, truths = Question(key="q", prompt="?", format=shape), {"q": truth} if truth else {}
    trials = [
        Trial(
            text=f"Story {number}", questions=(question,), truths=truths, factors={"Größe": str(number % 3)}
        )
        for number in range(18)
    ]
    return [[Shown("task", trial, None, condition) for trial in trials] for condition in conditions]


def given(label, script, seed):
    rng, predictions = np.random.default_rng(seed), {}
    for shown in script:
        (question,) = shown.trial.questions
        shares = dict(zip("123", rng.dirichlet([0.5] * 3).tolist(), strict=True))
        has_options = hasattr(question.format, "options")
        predictions[shown.trial.item_id(question)] = shares if has_options else rng.uniform(0, 100)
    return Contender(label=label, model="", predictions={"": predictions})


@pytest.mark.parametrize("name", FORMATS)
def test_two_sets_of_given_predictions_are_told_apart_on_every_format(name):
    scripts = design(FORMATS[name])
    models = given("one", scripts[0], 0), given("other", scripts[0], 1)
    power = analyse_power(scripts, *models, PowerOptions(studies=20), other_lengths=False)
    few, many = power.designed.power
    assert few.power < 0.9 <= many.power
    assert many.wrong == (0, 0)
    assert summary.findings(power, PAY)[0].startswith("30 participants give 80% power to tell one from other")
    assert "predictions" not in Power.model_validate_json(power.model_dump_json()).model_dump()["models"][0]


@pytest.mark.parametrize("name", ["slider", "weights"])
def test_more_and_fewer_trials_are_planned_too(name, monkeypatch):
    monkeypatch.setattr(PowerOptions, "participants", [6])
    scripts = design(FORMATS[name])
    models = given("one", scripts[0], 0), given("other", scripts[0], 1)
    power = analyse_power(scripts, *models, PowerOptions(studies=20, noise=70 if name == "slider" else 0.9))
    assert [curve.trials for curve in power.curves] == [9, 18, 36, 72]
    assert power.curves[0].power[0].power < 0.6 < power.curves[-1].power[0].power


@pytest.mark.parametrize(
    ("name", "truth", "size", "of"),
    [
        ("choice", None, 0.5, "share"),
        ("choice", "1", 0.5, "accuracy"),
        ("Likert", None, 0.5, "answer"),
        ("slider", "100", 0.25, "accuracy"),
        ("weights", None, 0.25, "share"),
        ("multiple", None, 0.5, "share"),
        ("number", None, 70, "answer"),
        ("angle", "90", 40, "error"),
    ],
)
def test_an_effect_is_planned_on_every_format(name, truth, size, of):
    options = PowerOptions(studies=20, size=size)
    power = analyse_effect_power(
        design(FORMATS[name], "ab", truth), "condition", options, other_lengths=False
    )
    assert (power.effect.of, power.effect.levels, power.designed.needed) == (of, ["b", "a"], 30)
    assert all(len(row) == len(table.header) for table in summary.tables(power, PAY) for row in table.rows)


def test_the_power_for_an_effect_is_that_of_its_t_test():
    scripts = [[shown._replace(trial=shown.trial.model_copy(update={"factors": {}})) for shown in script]
               for script in design(Slider(), "ab")]  # fmt: skip
    power = analyse_effect_power(
        scripts, "condition", PowerOptions(size=12, studies=600), other_lengths=False
    )
    # The usual noise is 20 for one answer, 10 and 5 for a person, and 5 for an item's own effect, on each side.
    error = np.sqrt(2 * (10**2 + 5**2) / 15 + 4 * 5**2 / 18 + 2 * 20**2 / (15 * 18))
    expected = stats.nct.sf(stats.t.ppf(0.975, 35), 35, 12 / error)
    assert power.designed.power[-1].power == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    ("factor", "levels", "options", "cause"),
    [
        ("size", (), {"size": 5}, "no factor size. Choose from condition, Größe"),
        ("Größe", ("0", "7"), {"size": 5}, "can be compared are: 1 and 0; 2 and 0; 2 and 1"),
        ("condition", (), {}, "Give the size of the effect"),
        ("condition", (), {"size": 5, "of": "accuracy"}, "measured on answer, and not on accuracy"),
        ("condition", (), {"size": 5, "question": "why"}, "no question why to plan. Choose from q"),
        ("condition", (), {"size": 5, "pilot": "real"}, "real answers cannot serve as a pilot"),
    ],
)
def test_an_effect_that_cannot_be_planned_says_why(factor, levels, options, cause):
    with pytest.raises(InputError, match=cause):
        analyse_effect_power(design(Slider(), "ab"), factor, PowerOptions(**options), levels=levels)


def test_the_sources_of_noise_are_recovered_and_one_that_cannot_be_is_left_out():
    person, item = np.divmod(np.arange(300 * 200), 200)
    sign, ones = person % 2 * 2 - 1.0, np.ones(len(item))
    sources = {"person": Source(person, ones), "twin": Source(person, sign), "slope": Source(item, sign)}
    true = {"answer": 4, "person": 2, "twin": 0, "slope": 1}
    answers = 50 + 9 * sign + draw(sources, true, len(item), np.random.default_rng(0))
    assert variances_of(answers, np.c_[ones, sign], sources) == pytest.approx(true, rel=0.25)


def test_a_pilot_gives_the_noise_and_the_size_of_an_effect():
    world = World(16, noise=10, effect=9)
    pilots = [Pilot("real", world.responses(80, np.random.default_rng(0)))]
    power = analyse_effect_power(
        world.scripts, "condition", PowerOptions(studies=20), pilots=pilots, other_lengths=False
    )
    assert (power.noise.pilot, power.noise.participants) == ("real", 80)
    assert (power.noise.answers, power.noise.people, power.effect.size) == pytest.approx((12, 8, 9), abs=3)
    assert summary.PILOT_SIZE in summary.findings(power, PAY)


def test_a_pilot_gives_the_lapse_of_choices():
    scripts, rng = design(FORMATS["choice"]), np.random.default_rng(0)
    one, other = given("one", scripts[0], 0), given("other", scripts[0], 1)
    table = World(18, noise=0).responses(100, rng).assign(question="q", format="choice", options="1|2|3")
    table["item"] = list(other.predictions[""]) * 100
    chances = np.array([list(other.predictions[""][item].values()) for item in table["item"]]) * 0.6 + 0.4 / 3
    table["answer"] = (1 + (chances.cumsum(axis=1) < rng.random((len(table), 1))).sum(axis=1)).astype(str)
    pilots = [Pilot("imported", table)]
    power = analyse_power(scripts, one, other, PowerOptions(studies=20), pilots=pilots, other_lengths=False)
    assert (power.noise.pilot, power.noise.lapse) == ("imported", pytest.approx(0.4, abs=0.08))


@pytest.mark.slow
def test_the_power_for_a_rating_is_what_the_report_then_achieves():
    """The limit is three standard errors. `benchmarks/planned_power.py` has the close one."""
    world, rng = World(24, noise=22), np.random.default_rng(0)
    planned = world.planned(world.responses(200, rng), 16, 200, rng)
    assert planned == pytest.approx(world.achieved(16, 120, rng), abs=0.17)
    assert 0.2 < planned < 0.9
