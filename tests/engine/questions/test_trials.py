import pytest

from models_engine.errors import InputError
from models_engine.questionnaires.beliefs import Story
from models_engine.questions import Choice, Number, Observer, Option, Question, Trial, walk

SIDES = Choice(options=(Option(value="l", label="Left"), Option(value="r", label="Right")))
SIDE = Question(key="side", prompt="Which?", format=SIDES)
SCORE = Question(key="score", prompt="How many?", format=Number(minimum=0, maximum=9))
TRIAL = Trial(stimulus=Story(paragraphs=("Once.",)), questions=(SIDE,), truths={"side": "l"})


def test_item_ids_are_stable_because_stored_answers_hold_them():
    assert TRIAL.item_id(SIDE) == "i3dae2109f4c4ef6"


def test_an_item_keeps_its_id_when_its_truth_or_factors_change():
    amended = TRIAL.model_copy(update={"truths": {"side": "r"}, "factors": {"level": "hard"}})
    assert amended.item_id(SIDE) == TRIAL.item_id(SIDE)


def test_another_stimulus_or_wording_is_another_item():
    retold = TRIAL.model_copy(update={"stimulus": Story(paragraphs=("Twice.",))})
    reworded = SIDE.model_copy(update={"prompt": "Where?"})
    assert len({TRIAL.item_id(SIDE), retold.item_id(SIDE), TRIAL.item_id(reworded)}) == 3


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"questions": (SIDE, SIDE)}, "same question twice"),
        ({"truths": {"side": "l"}}, "belongs to no question"),
        ({"questions": (SIDE,), "truths": {"side": "up"}}, "one of l, r"),
        ({"reveal": True}, "needs a stimulus"),
        ({"stimulus": TRIAL.stimulus, "cut": 1}, "has no cut"),
    ],
)
def test_parts_that_do_not_fit_are_refused(parts, cause):
    with pytest.raises(InputError, match=cause):
        Trial.read(parts)


def answer_of(prediction, question):
    class Fixed(Observer):
        def predict(self, evidence, asked):
            return prediction

    trial = Trial(stimulus=TRIAL.stimulus, questions=(question,))
    return walk(Fixed(), [trial.showing()])[0][0]


def test_options_that_a_model_leaves_out_have_no_probability():
    assert answer_of({"r": 1}, SIDE) == {"l": 0.0, "r": 1.0}
    assert answer_of(None, SIDE) is None
    assert answer_of(3, SCORE) == 3.0


@pytest.mark.parametrize(
    ("prediction", "question", "cause"),
    [
        ({"up": 1}, SIDE, "no option"),
        ({"l": 0.5}, SIDE, "sum to 1"),
        ({"l": 1.5, "r": -0.5}, SIDE, "sum to 1"),
        ({"l": float("nan")}, SIDE, "sum to 1"),
        ("l", SIDE, "dict of probabilities"),
        (float("inf"), SCORE, "finite"),
        ({"1": 1}, SCORE, "must be a finite number"),
    ],
)
def test_a_malformed_prediction_is_refused(prediction, question, cause):
    with pytest.raises(InputError, match=cause):
        answer_of(prediction, question)
