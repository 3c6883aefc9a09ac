"""What a language model is sent, and how its replies are read."""

import pytest

from benchmarks.sampled_models import DEFAULT_SAMPLES, contest
from models_engine.llm.dialect import Dialect
from models_engine.llm.interview import Interview, marks_for
from models_engine.llm.observer import Interviewer
from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import Picture, Reply, as_text
from models_engine.llm.reading import by_probabilities, number_given, option_chosen
from models_engine.questions import Angle, Choice, Number, Option, Question, Showing
from models_engine.questions.formats.multiple import MultipleChoice
from models_engine.questions.formats.slider import Slider
from models_engine.questions.formats.weights import Weights
from models_engine.questions.trial import Passage
from tests.studies.folders import png

OPTIONS = [
    Option(value=f"code{number}", label=label) for number, label in enumerate(("Red", "Green", "Blue"))
]
MANY = [Option(value=str(number), label=f"Door {number}") for number in range(25)]


def said(text, **first_token):
    return Reply(texts=(text,), first_token=first_token)


def answered(shape, reply, **parameters):
    """The prediction, the unread replies, and the prompts, from a server that gives one sample at a time."""
    question = Question(key="secret_key", subject="secret_subject", prompt="Which?", format=shape)
    interview = Interview((), question, LanguageParameters(model="m", **parameters), 0)
    replies, prompts = {}, []
    for wording in interview.wordings:
        while wanted := wording.wanted(replies, Dialect(samples=1)):
            prompts += [wording.prompt[-1] for _ in wanted]
            replies.setdefault(wording.digest, {}).update(
                {number: reply(prompts[-1]) for number, _ in wanted}
            )
    assert not any("secret" in prompt or "code" in prompt for prompt in prompts)
    answer = interview.answer(replies)
    return answer.prediction, answer.unread, prompts


def mark_of(label, prompt):
    return next(line.partition(")")[0] for line in prompt.splitlines() if line.endswith(f") {label}"))


@pytest.mark.parametrize("first_token", [{}, {"A": 0.9, "B": 0.05, "The": 0.05}])
@pytest.mark.parametrize("shape", [Choice(options=OPTIONS), Weights(options=OPTIONS), Choice(options=MANY)])
def test_a_model_that_favours_the_first_option_comes_out_uniform(shape, first_token):
    first = "A" if len(shape.options) == 3 else "BB"
    prediction, unread, _ = answered(shape, lambda prompt: said(first, **first_token))
    assert (prediction, unread) == (pytest.approx(dict.fromkeys(shape.values, 1 / len(shape.values))), 0)


def test_on_a_scale_it_comes_out_in_the_middle_and_ticks_each_box_half_the_time():
    def first(prompt):
        return said("A", A=1)

    assert answered(Slider(minimum=1, maximum=100), first)[0] == pytest.approx(50.5)
    assert list(answered(Choice(options=OPTIONS, scale=True), first)[0].values()) == [0.5, 0, 0.5]
    assert list(answered(MultipleChoice(options=OPTIONS), first)[0].values()) == [0.5] * 3


def test_probabilities_follow_the_option_wherever_it_stands_and_need_one_request_for_each_order():
    def reply(prompt):
        green, blue = (mark_of(label, prompt) for label in ("Green", "Blue"))
        return said("?", **{green: 0.4, f" {green}": 0.2, blue: 0.2, "I": 0.2})

    prediction, unread, prompts = answered(Choice(options=OPTIONS), reply)
    assert (list(prediction.values()), unread, len(prompts)) == (pytest.approx([0, 0.75, 0.25]), 0, 3)
    high = answered(Slider(high_label="Sure"), lambda prompt: said(mark_of("100 (Sure)", prompt)))
    assert high[0] == 100


def test_without_probabilities_it_samples_and_with_an_order_unread_it_abstains():
    def reply(prompt):
        return said("The answer is **Green**.", The=0.9, A=0.1)

    prediction, unread, prompts = answered(Choice(options=OPTIONS), reply, samples=7)
    smoothed = pytest.approx([1 / 30, 28 / 30, 1 / 30])
    assert (list(prediction.values()), unread, len(prompts)) == (smoothed, 0, 3 + 9)
    picky = answered(
        Choice(options=OPTIONS), lambda prompt: said("No idea" if "A) Red" in prompt else "A"), samples=8
    )
    assert picky[:2] == (None, 3)


def test_numbers_are_averaged_and_angles_round_the_circle():
    texts = iter(["10", "About 20.", "5 or 6", "1,000", "350", "20°"])
    assert answered(Number(minimum=0, maximum=99), lambda _: said(next(texts)), samples=4)[:2] == (
        15,
        2,
    )
    assert answered(Angle(), lambda _: said(next(texts)), samples=2)[0] == pytest.approx(5)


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
                "B\nA green door is nearer.",
                '{"answer": "B"}',
                '```json\n{"answer": "Green"}\n```',
                "Option B",
                "She never saw it leave, so A is out.\n\n**B**",
                "I choose B.",
                "Ｂ",
                "Réponse : B",
                "B, because A is not open",
                "A is wrong. The answer is B.",
                "So it is $\\boxed{\\text{B}}$.",
                "B is the correct answer.",
            )
        ),
        ("<think>A. Or C.</think>\nB", 1),
        *((text, None) for text in ("A good question", "I think so", "", "A or B", "D", "<think>B.", "Both")),
        *(
            (text, None)
            for text in ("Not B", "A\n\nB\n\nC", "Wrong: B", "A) is wrong", "B) Red", "The answer is B or C.")
        ),
        *((text, None) for text in ("A. Red\nB. Green\nC. Blue", "The answer is not B.", '{"answer": null}')),
        *(
            (text, None)
            for text in ("Options: A) Red B) Green", "\\boxed{A} or \\boxed{B}", "A) Red is unlikely")
        ),
    ],
)
def test_a_sampled_choice_is_read_only_where_it_is_plain(text, place):
    assert option_chosen(text, ["A", "B", "C"], ["Red", "Green", "Blue"]) == place


def test_each_setting_that_could_change_a_reply_changes_the_digest_and_the_number_of_samples_does_not():
    def digest(evidence="Once", seed=0, **parameters):
        question = Question(key="a", prompt="Which?", format=Choice(options=OPTIONS))
        return Interview(
            (evidence,), question, LanguageParameters(**{"model": "m"} | parameters), seed
        ).digest

    changes = [{}, {"seed": 1}, {"evidence": "Twice"}, {"model": "n"}, {"reasoning_tokens": 500}]
    assert len({digest(**change) for change in changes}) == 5
    assert digest(samples=200) == digest()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *(("0,125", 0.125), ("1,125", 1125), ("10,500", 10_500), ("−3", -3), ("minus 5", -5), ("1e3", 1000)),
        *(('{"answer": 12.5}', 12.5), ("20 miles", 20), ("42个", 42), ("From 3 to 9. Final answer: 5", 5)),
        *(
            (text, None)
            for text in ("3-5", "1/2", "10²", "2 dozen", "3万", "More than 5", "Not 5", "1. Count them")
        ),
        ("Step 1: Let me think", None),
    ],
)
def test_a_number_is_read_only_where_it_is_plain(text, number):
    assert number_given(text, -100, 20_000) == number


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("B) Bag\n\nThe least likely choice is C.", None),
        ("B\n\nMy second choice would be A.", None),
        ("I don't think the answer is A.", None),
        ("A tempting but wrong answer is A.", None),
        ("Rule out: A.", None),
        ("If she saw it, the answer is A. But she did not.", None),
        ("A, because she saw it. No wait, B.", None),
        ("The answer is A because she saw it. Actually B.", None),
        ("A. No.\nThe bag.", None),
        ("A) Drawer or Bag", None),
        ("A) The drawer is wrong", None),
        ("A) Drawer isn't it", None),
        ("A. Wait, the answer is B.", 1),
        ("She left, so the answer is B.", 1),
        ("B. She didn't see it move.", 1),
        ("B) Bag - Sally does not know that it moved", 1),
        ("B) Bag. She has the wrong idea.", 1),
        ("I'd say B", 1),
        ("答案是B", 1),
        ("<answer>B</answer>", 1),
        ("<thought>The answer is A.</thought>B", 1),
        ("[THINK]The answer is A? No.[/THINK]B", 1),
    ],
)
def test_an_option_that_is_rejected_is_no_answer_and_a_reason_may_say_not(text, place):
    assert option_chosen(text, ["A", "B", "C"], ["Drawer", "Bag", "Shed"]) == place


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *((text, None) for text in ("\\boxed{\\frac{1}{2}}", "Seven out of 10", "half of 10", "twenty-5")),
        *((text, None) for text in ("I cannot answer question 3.", "Agent 2 has none", "Error 429", "5 M")),
        *((text, None) for text in ("5 is wrong", "5 or more", "up to 5", "5+", "90° counterclockwise")),
        *((text, None) for text in ("The answer is 5. Wait, it is six.", "Let me think.\n\n1. S", "5\n\n6")),
        *((text, 7) for text in ("7\n\nThere were 10 at first.", "I'd say about 7 marbles.", "£7", "7%")),
        *((text, 7) for text in ("7, because she took some.", "7 degrees clockwise", "Antwort: 7", "7 m")),
    ],
)
def test_a_number_within_a_sentence_about_something_else_is_no_answer(text, number):
    assert number_given(text, -100, 20_000) == number


def test_a_letter_on_the_map_is_no_mark_while_the_alphabet_has_others():
    question = Question(key="goal", prompt="Which?", format=Choice(options=OPTIONS))
    grid = "A grid, in which S is the start.\n. B . G\nS . C ."
    interview = Interview((grid,), question, LanguageParameters(model="m"), 0)
    assert interview.wordings[0].marks == ["A", "D", "E"]
    assert marks_for("Which?", ["Red", "Blue"], ("A . " + " ".join("BCDEFGHJKLMNOPQRSTUVWXY"),)) == ["A", "Z"]


def test_a_label_may_itself_say_not():
    assert option_chosen("A) Not at all", "AB", ["Not at all", "Very much"]) == 0


def test_goals_named_like_letters_get_other_marks():
    options = [Option(value=name, label=name) for name in ("B", "Tacos", "A")]
    prediction, _, prompts = answered(Choice(options=options), lambda prompt: said("B"), probabilities=False)
    assert "C) B\nD) Tacos\nE) A" in prompts[0]
    assert max(prediction, key=prediction.get) == "B"
    assert by_probabilities({"C": 0.3, "B": 0.3, "E": 0.4}, "CDE", ["B", "Tacos", "A"]) == pytest.approx(
        [0.6, 0, 0.4]
    )
    assert marks_for("Does it prefer A to C?", ["Yes", "b"]) == ["D", "E"]
    assert (
        len(set(marks_for("Which?", [str(number) for number in range(500)])) - set(map(str, range(500))))
        == 500
    )


def test_the_options_that_a_short_list_of_probabilities_leaves_out_are_not_impossible():
    shares = by_probabilities({"A": 0.3, "B": 0.2, "C": 0.2, "D": 0.1, "E": 0.1}, "ABCDEFG", "1234567")
    assert shares == pytest.approx([0.3, 0.2, 0.2, 0.1, 0.1, 0.05, 0.05])


def prompts_for(*questions, **parameters):
    colours = {"a" * 16: "red", "b" * 16: "blue"}
    interviewer = Interviewer(None, lambda name: png(colours[name]), model="m", **parameters)
    interviews = interviewer.interviews([Showing(Passage(text="Once."), questions, None, text="Once.")])
    return [
        each if isinstance(each, str) else [as_text(one.prompt) for one in each.wordings]
        for each in interviews
    ]


def test_the_text_between_questions_and_a_sliders_middle_are_shown_as_far_as_people_had_read():
    first, second, third = prompts_for(
        Question(key="a", prompt="First?", format=Slider(middle_label="Unsure")),
        Question(key="b", prompt="Second?", format=Slider(), text_above="Now suppose that it rains."),
        Question(key="c", prompt="Third?", format=Slider()),
    )
    assert "The middle of the scale, 50, is labelled “Unsure”." in first[0]
    assert ["Once.\n\nNow suppose that it rains.\n\n" in each[0] for each in (first, second, third)] == [
        False,
        True,
        True,
    ]


def test_a_picture_follows_its_option_through_the_rotation_and_its_label_serves_a_model_that_cannot_see():
    def question(*labels):
        options = [
            Option(value=name, label=label, picture=name * 16)
            for name, label in zip("ab", labels, strict=True)
        ]
        return Question(key="a", prompt="Which?", format=Choice(options=options))

    red, blue = (f"[picture {Picture.of_file(png(colour)).digest}]" for colour in ("red", "blue"))
    ((first, second),) = prompts_for(question("Fire", "Sea"), sees=True)
    assert f"A) Fire\n\n{red}\n\nB) Sea\n\n{blue}" in first
    assert f"A) Sea\n\n{blue}\n\nB) Fire\n\n{red}" in second
    assert "A) Fire\nB) Sea" in prompts_for(question("Fire", "Sea"))[0][0]


@pytest.mark.slow
def test_a_sampled_true_model_beats_a_slightly_wrong_rival_nearly_as_often_as_the_exact_one():
    contests = [contest(seed, [8, DEFAULT_SAMPLES]) for seed in range(9000, 9040)]
    exact, sampled, few = (
        sum(wins[model] for wins in contests)
        for model in ("exact", f"{DEFAULT_SAMPLES} samples", "8 samples")
    )
    assert sampled >= 0.9 * exact >= 30
    assert few < 0.5 * exact
