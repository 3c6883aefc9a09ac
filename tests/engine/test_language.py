"""What a language model is sent, and how its replies are read."""

from dataclasses import replace

import pytest

from models_engine.llm.interview import Interview, number_given, option_chosen
from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import Reply
from models_engine.questions import Angle, Choice, Number, Option, Question
from models_engine.questions.formats.multiple import MultipleChoice
from models_engine.questions.formats.slider import Slider
from models_engine.questions.formats.weights import Weights

OPTIONS = [
    Option(value=f"code{number}", label=label) for number, label in enumerate(("Red", "Green", "Blue"))
]
MANY = [Option(value=str(number), label=f"Door {number}") for number in range(25)]


def answered(shape, reply, **parameters):
    """The prediction, the unread replies, and the prompts."""
    question = Question(key="secret_key", subject="secret_subject", prompt="Which?", format=shape)
    interview, replies, prompts = (
        Interview((), question, LanguageParameters(model="m", **parameters), 0),
        {},
        [],
    )
    while wanted := [each for each in interview.used(replies) if each.hash not in replies]:
        prompts += [each.prompt[-1] for each in wanted]
        replies |= {each.hash: reply(each.prompt[-1]) for each in wanted}
    assert not any("secret" in prompt or "code" in prompt for prompt in prompts)
    return *interview.answer(replies), prompts


def mark_of(label, prompt):
    return next(line.partition(")")[0] for line in prompt.splitlines() if line.endswith(f") {label}"))


@pytest.mark.parametrize("first_token", [{}, {"A": 0.9, "B": 0.05, "The": 0.05}])
@pytest.mark.parametrize("shape", [Choice(options=OPTIONS), Weights(options=OPTIONS), Choice(options=MANY)])
def test_a_model_that_favours_the_first_option_comes_out_uniform(shape, first_token):
    first = "A" if len(shape.options) == 3 else "1"
    prediction, unread, _ = answered(shape, lambda prompt: Reply(text=first, first_token=first_token))
    assert (prediction, unread) == (pytest.approx(dict.fromkeys(shape.values, 1 / len(shape.values))), 0)


def test_on_a_scale_it_comes_out_in_the_middle_and_ticks_each_box_half_the_time():
    def first(prompt):
        return Reply(text="A", first_token={"A": 1})

    assert answered(Slider(minimum=1, maximum=100), first)[0] == pytest.approx(50.5)
    assert list(answered(Choice(options=OPTIONS, scale=True), first)[0].values()) == [0.5, 0, 0.5]
    assert list(answered(MultipleChoice(options=OPTIONS), first)[0].values()) == [0.5] * 3


def test_probabilities_follow_the_option_wherever_it_stands_and_need_one_request_for_each_order():
    def reply(prompt):
        green, blue = (mark_of(label, prompt) for label in ("Green", "Blue"))
        return Reply(text="?", first_token={green: 0.4, f" {green}": 0.2, blue: 0.2, "I": 0.2})

    prediction, unread, prompts = answered(Choice(options=OPTIONS), reply)
    assert (list(prediction.values()), unread, len(prompts)) == (pytest.approx([0, 0.75, 0.25]), 0, 3)
    high = answered(Slider(high_label="Sure"), lambda prompt: Reply(text=mark_of("100 (Sure)", prompt)))
    assert high[0] == 100


def test_without_probabilities_it_samples_and_with_an_order_unread_it_abstains():
    def reply(prompt):
        return Reply(text="The answer is **Green**.", first_token={"The": 0.9, "A": 0.1})

    prediction, unread, prompts = answered(Choice(options=OPTIONS), reply, samples=7)
    assert (list(prediction.values()), unread, len(prompts)) == ([0, 1, 0], 0, 9)
    picky = answered(
        Choice(options=OPTIONS), lambda prompt: Reply(text="No idea" if "A) Red" in prompt else "A")
    )
    assert picky[:2] == (None, 3)


def test_numbers_are_averaged_and_angles_round_the_circle():
    texts = iter(["10", "About 20.", "5 or 6", "1,000", "350", "20°"])
    assert answered(Number(minimum=0, maximum=99), lambda _: Reply(text=next(texts)), samples=4)[:2] == (
        15,
        2,
    )
    assert answered(Angle(), lambda _: Reply(text=next(texts)), samples=2)[0] == pytest.approx(5)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        *(
            (text, 1)
            for text in (
                "B",
                " B.",
                "(B)",
                "**B**",
                "B) Green",
                "B Green",
                "B - Green",
                "B, because it is near",
                "b",
                "Answer: B",
                "green",
                "B\nAs it is",
            )
        ),
        ("<think>A. Or C.</think>\nB", 1),
        *((text, None) for text in ("A good question", "I think so", "", "A or B", "D", "<think>B.", "Both")),
    ],
)
def test_a_sampled_choice_is_read_only_where_it_is_plain(text, place):
    assert option_chosen(Reply(text=text), "ABC", ["Red", "Green", "Blue"]) == place


def test_each_setting_that_could_change_a_reply_changes_the_requests_hash():
    question = Question(key="a", prompt="Which?", format=Choice(options=OPTIONS))
    first = Interview(("Once",), question, LanguageParameters(model="m"), 0).used({})[0]
    changes = [{}, {"seed": 1}, {"prompt": ("Twice",)}, {"parameters": LanguageParameters(model="n")}]
    assert len({replace(first, **change).hash for change in changes}) == 4


@pytest.mark.parametrize(("text", "number"), [("0,125", 0.125), ("1,125", 1125), ("10,500", 10_500)])
def test_a_comma_after_a_lone_zero_is_a_decimal_mark(text, number):
    assert number_given(Reply(text=text), 0, 20_000) == number
