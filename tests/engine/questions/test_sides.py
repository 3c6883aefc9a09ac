"""Answers that were given with the sides swapped, as they would have been without."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.questions.formats import QUESTION_TYPES
from models_engine.questions.sides import counterparts, follows_the_places
from models_engine.questions.typed import option_lines, read_options, typed_question

LABELS = ("Clip A", "Clip B")


def asked(type_name, options="", prompt="Which is worse?", mirror=None, **cells):
    row = cells | ({"options": options.split("|")} if options else {})
    settings = QUESTION_TYPES[type_name][1].from_row(row)
    return typed_question(type_name, settings, key="q", prompt=prompt, mirror=mirror)


@pytest.mark.parametrize(
    ("question", "given", "stored"),
    [
        (asked("slider", "Surely Clip A|Surely clip b"), "10", "90"),
        (asked("slider", "Left|The same|Right", minimum=-1, maximum=1), "-0.7", "0.7"),
        (asked("slider", "Clip A is worse than Clip B|Clip B is worse than Clip A"), "0", "100"),
        (asked("slider", "Not at all|Very", mirror=False), "10", "10"),
        (asked("slider", "The first|The second", mirror=True), "10", "90"),
        (asked("Likert", "Clip A|Neither|Clip B", minimum=1, maximum=7), "2", "6"),
        (asked("Likert", "1 = Clip A|2 = Neither|3 = Clip B|x = Don’t know"), "1", "3"),
        (asked("Likert", "1 = Clip A|2 = Neither|3 = Clip B|x = Don’t know"), "x", "x"),
        (asked("choice", "Clip A|Clip B|Neither"), "Clip A", "Clip B"),
        (asked("choice", "Clip A|Clip B|Neither"), "Neither", "Neither"),
        (asked("choice", "l = The left one|r = The right one"), "r", "l"),
        (asked("choice", "Yes|No", mirror=False), "Yes", "Yes"),
        (asked("multiple choice", "Clip A|Neither|Clip B"), "Clip A|Neither", "Neither|Clip B"),
        (asked("weights by sliders", "Clip A|Clip B"), "Clip A=0.8|Clip B=0.2", "Clip A=0.2|Clip B=0.8"),
        (asked("number", minimum=0, maximum=1, mirror=True), "0.7", "0.3"),
        (asked("angle", mirror=True), "30", "330"),
        (asked("text"), "Clip A", "Clip A"),
    ],
)
def test_an_answer_is_stored_as_if_the_sides_had_not_been_swapped(question, given, stored):
    (counterpart,) = counterparts([question], LABELS)
    assert (counterpart.answer(given), counterpart.answer(stored), counterpart.answer("")) == (
        stored,
        given,
        "",
    )


@pytest.mark.parametrize(
    "question",
    [
        asked("slider", "Not at all|Very", prompt="How alike are they?"),
        asked("slider", "Wrong|Right"),
        asked("Likert"),
        asked("choice", "The first|The second"),
        asked("choice", "Clip A is worse|Clip B is better"),
        asked("choice", "Yes|No", prompt="Did anyone fall in Clip A?"),
        asked("number", minimum=0, maximum=9),
    ],
)
def test_a_question_that_names_no_sides_is_not_guessed_at(question):
    with pytest.raises(InputError, match="Name Clip A and Clip B in its ends or options"):
        counterparts([question], LABELS)


def test_the_label_a_is_not_the_word_a_and_a_script_may_have_no_spaces():
    (letters,) = counterparts([asked("slider", "A by a lot|B by a lot")], ("A", "B"))
    (unspaced,) = counterparts([asked("choice", "左边更糟|右边更糟")], ("左边", "右边"))
    assert (letters.answer("1"), unspaced.answer("左边更糟")) == ("99", "右边更糟")


def test_the_same_question_about_each_side_changes_places_with_its_twin():
    questions = [asked("slider", "Fine|Bad", prompt=f"How bad is {label}?") for label in LABELS]
    assert [(each.slot, each.answer("10")) for each in counterparts(questions, LABELS)] == [
        (1, "10"),
        (0, "10"),
    ]


def test_twins_change_places_though_their_answers_are_not_to_be_mirrored():
    questions = [asked("slider", "Fine|Bad", prompt=f"How bad is {label}?", mirror=False) for label in LABELS]
    turned = [(each.slot, each.answer("10")) for each in counterparts(questions, LABELS)]
    assert turned == [(1, "10"), (0, "10")]


def test_only_two_questions_that_are_each_others_twin_change_places():
    def slots(*prompts, mirror=False):
        questions = [asked("choice", "Yes|No", prompt=prompt, mirror=mirror) for prompt in prompts]
        return [each.slot for each in counterparts(questions, LABELS)]

    assert slots("Is the left one bad?", "Is the right one bad?", mirror=None) == [1, 0]
    assert slots("Does anyone turn left?", "Does anyone turn right?") == [0, 1]
    assert slots("Is Clip A bad?", "Is Clip B bad?", "Is Clip B bad?") == [0, 1, 2]
    assert slots("Is Clip A worse than Clip B?", "Is Clip B worse than Clip A?", mirror=True) == [0, 1]
    with pytest.raises(InputError, match="about Clip A alone"):
        slots("Does Clip A go left?", "Does Clip B go left?", "Does Clip A go right?", mirror=None)


@pytest.mark.parametrize("labels", [LABELS, ("Left", "Right")])
def test_left_and_right_within_one_sides_scene_stay_as_they_were_given(labels):
    questions = [asked("choice", "Left|Right", prompt=f"Which way does {label} turn?") for label in labels]
    turned = [(each.slot, each.answer("Left")) for each in counterparts(questions, labels)]
    assert turned == [(1, "Left"), (0, "Left")]
    with pytest.raises(InputError, match=f"about {labels[1]} alone, ask the same of {labels[0]} too"):
        counterparts(questions[1:], labels)


@pytest.mark.parametrize(
    ("labels", "ends"),
    [(("أ", "ب"), "غير متأكد|واثق بشدة"), (("क", "ख"), "कम|खूब"), (("А", "Б"), "Абы как|Без сомнений")],
)
def test_a_letter_within_a_word_is_no_label_in_any_script(labels, ends):
    with pytest.raises(InputError, match="not plain"):
        counterparts([asked("slider", ends)], labels)


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (("أ", "ب"), ("أ أسوأ", "ب أسوأ")),
        (("يسار", "يمين"), ("اليسار", "اليمين")),
        (("A", "B"), ("A가 나쁘다", "B가 나쁘다")),
    ],
)
def test_options_name_the_sides_in_any_script(labels, options):
    (counterpart,) = counterparts([asked("choice", "|".join(options))], labels)
    assert counterpart.answer(options[0]) == options[1]


@pytest.mark.parametrize(
    ("question", "follows"),
    [
        (asked("slider", "Clip A|Clip B"), True),
        (asked("choice", "Neither|Clip A|Clip B"), True),
        (asked("slider", "The first|The second", mirror=True), True),
        (asked("slider", "Clip B|Clip A", mirror=True), False),
        (asked("slider", "Unsure|Sure", mirror=False), False),
    ],
)
def test_a_question_follows_the_places_if_it_names_them_in_their_order(question, follows):
    assert follows_the_places(question, LABELS) is follows


@given(st.sampled_from(sorted(set(QUESTION_TYPES) - {"text"})), st.integers(0, 999))
def test_a_mirrored_answer_is_valid_and_mirrors_back(type_name, seed):
    fields = QUESTION_TYPES[type_name][1].fields
    cells = {"minimum": -3, "maximum": 8} if "minimum" in fields else {}
    question = asked(type_name, "a|b|c|d" * ("options" in fields), mirror=True, **cells)
    answer = question.format.guess(np.random.default_rng(seed))
    if type_name == "number":
        answer = question.format.clean(f"{float(answer):.4f}")
    mirrored = question.format.mirrored(answer)
    assert (question.format.clean(mirrored), question.format.mirrored(mirrored)) == (mirrored, answer)


def test_three_labels_are_the_ends_and_the_middle():
    scale = asked("Likert", "Low|Even|High", minimum=1, maximum=5).format
    assert [option.label for option in scale.options] == ["1 Low", "2", "3 Even", "4", "5 High"]
    line = asked("slider", "Low|Even|High").format
    assert line.describe_values() == "From 0 (Low) through 50 (Even) to 100 (High), in 100 steps"
    with pytest.raises(InputError, match="6 points has no middle"):
        asked("Likert", "Low|Even|High", minimum=1, maximum=6)


def test_a_picture_as_an_option_is_stored_as_its_description_and_typed_back_alike():
    lines = [f"![a red \\] key](picture:{'a' * 16})", f"b = ![a gem](picture:{'b' * 16})", "Neither"]
    options = read_options(lines, codes=None, is_scale=False)
    assert [(each.value, each.label, each.picture[:1]) for each in options] == [
        ("a red ] key", "a red ] key", "a"),
        ("b", "a gem", "b"),
        ("Neither", "Neither", ""),
    ]
    assert option_lines(options, is_scale=False) == (lines, None)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"![](picture:{'a' * 16})", "needs a description"),
        ("![key](key.png)", "key.png is not one of the study’s pictures"),
        (f"Red ![key](picture:{'a' * 16})", "words or one picture"),
    ],
)
def test_a_picture_that_cannot_be_an_option_is_refused(line, message):
    with pytest.raises(InputError, match=message):
        read_options([line, "Neither"], codes=None, is_scale=False)
