"""One invented study of four people, as other programs would have saved it."""

from pathlib import Path

import pytest

from models_engine.errors import InputError
from models_engine.scoring import Dataset, read_predictions, read_responses, score

FILES = Path(__file__).parent / "files"
ITEMS = ["Q1", "Q2", "Q3", "Q4"]


def report_on(name, data=None, **flags):
    responses = read_responses(data or (FILES / name).read_bytes(), name, **flags)
    predictions = read_predictions((FILES / "predictions.csv").read_bytes(), "predictions.csv")
    return score(Dataset.from_frames(responses, predictions), resamples=100)


def cells(text, *columns, **flags):
    return read_responses(text.encode(), "r.csv", **flags)[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("clean.csv", {}),
        ("joined-extra-column.csv", {}),
        ("joined-reordered.csv", {}),
        ("missing-na.csv", {"missing": ["NA"]}),
        ("missing-null.csv", {"missing": ["NA", "null"]}),
        ("fixation-rows.csv", {"keep": {"Screen": ["choice"]}}),
        ("gorilla.csv", {"columns": {"item": "Picture"}}),
        (
            "gorilla.csv",
            {"columns": {"item": "Picture", "answer": "Response"}, "keep": {"display": ["trial"]}},
        ),
        ("psychopy.csv", {"columns": {"answer": "choice.keys"}, "missing": ["None"]}),
        ("wide.csv", {"wide": ITEMS}),
        ("qualtrics.csv", {"wide": ITEMS}),
        ("jspsych-survey.csv", {}),
        ("mturk-task-answers.csv", {}),
    ],
)
def test_each_gives_the_figures_of_the_clean_file(name, flags):
    (group,) = report_on(name, **flags).groups
    assert (group.participants, group.responses, group.notes) == (4, 14, [])
    assert group.models["m"]["agreement"].value == pytest.approx(9 / 14)
    assert group.humans["accuracy"].value == (None if "wide" in flags else pytest.approx(12 / 14))


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("missing-na.csv", {}, "Some answers are 'NA'. If that means no answer, say so with --missing."),
        ("psychopy.csv", {"columns": {"answer": "choice.keys"}}, "Some answers are 'None'"),
        ("fixation-rows.csv", {}, "Empty rows hid later answers to the same item (14)"),
        (
            "qualtrics.csv",
            {"wide": ITEMS},
            "left out: startdate, progress, duration_(in_seconds) and userlanguage",
        ),
    ],
)
def test_a_finding_says_what_may_have_been_misread(name, flags, words):
    assert words in " ".join(report_on(name, **flags).findings())


def test_na_is_not_questioned_where_it_is_a_truth_or_an_option():
    for column, cell in (("truth", "NA"), ("options", "NA|left|right")):
        data = f"participant,item,answer,{column}\np,Q1,NA,{cell}\n".encode()
        assert "--missing" not in " ".join(report_on("r.csv", data).findings())


def test_missing_empties_truths_too_and_is_exact():
    text = "participant,item,answer,truth\np,1,NA,NA\np,2,na,a"
    assert cells(text, "answer", "truth", missing=["NA"]) == [["", ""], ["na", "a"]]


def test_values_to_keep_are_alternatives_and_columns_must_all_match():
    text = "who,item,answer,Screen Type,part\np,1,a,x,main\np,2,a,y,main\np,3,a,x,practice\n,,,z,main"
    keep = {"screen-type": ["x", "y"], "part": ["main"], "who": ["p"]}
    assert cells(text, "item", columns={"participant": "who"}, keep=keep) == [["1"], ["2"]]


def test_a_wide_table_takes_the_items_spelling_and_holds_a_person_s_details_for_the_row():
    text = "id,SCENE 1,scene-2,finished,condition,age\np,a,NA,1,x,30\nq,b,b,0,y,40"
    flags = {"columns": {"participant": "id"}, "wide": ["Scene_1", "scene 2"], "missing": ["NA"]}
    assert sorted(cells(text, "participant", "item", "answer", "finished", "condition", **flags)) == [
        ["p", "Scene_1", "a", "1", "x"],
        ["p", "scene 2", "", "1", "x"],
        ["q", "Scene_1", "b", "0", "y"],
        ["q", "scene 2", "b", "0", "y"],
    ]


def test_without_predictions_a_qualtrics_export_s_questions_are_the_items():
    table = read_responses((FILES / "qualtrics.csv").read_bytes(), "q.csv", wide=[], format="rating")
    assert (set(table["item"]), set(table["format"])) == ({"q1", "q2", "q3", "q4"}, {"rating"})


def test_two_qualtrics_exports_can_be_joined():
    data = (FILES / "qualtrics.csv").read_bytes()
    (group,) = report_on("q.csv", data + data.replace(b"R_p", b"R_q"), wide=ITEMS).groups
    assert (group.participants, group.responses) == (8, 28)


def packed(*answers, truth=""):
    rows = [
        'p,{},"{}","{}"'.format(item, *(own.replace("'", '""') for own in (answer, truth)))
        for item, answer in enumerate(answers)
    ]
    return "\n".join(["participant,item,answer,truth", *rows])


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["{'a':1.50,'b':null}", "{'a':'x'}"], [["a", "1.50", ""], ["b", "", ""], ["a", "x", ""]]),
        (
            ["{'one':'x'}", "[{'two':'y'}]", "z", "{}"],
            [["", "x", ""], ["", "y", ""], ["", "z", ""], ["", "", ""]],
        ),
        (
            ["{'Q0':['x','y']}", "{'Q0':{'x':true,'y':false}}"],
            [["", "x|y", "multiple"], ["", "x", "multiple"]],
        ),
    ],
)
def test_json_answers_are_unpacked(answers, expected):
    assert cells(packed(*answers), "question", "answer", "format") == expected


def test_a_packed_truth_goes_with_its_key_and_a_stated_format_is_left_alone():
    text = packed("{'a':'x','b':'y'}", truth="{'b':'z'}")
    assert cells(text, "question", "truth") == [["a", ""], ["b", "z"]]
    assert cells(packed("{'a':1,'b':2}"), "answer", format="weights") == [['{"a":1,"b":2}']]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("participant,item,answer\np,1,a", {"keep": {"screen": ["x"]}}, "no column 'screen'"),
        (
            "participant,item,answer\np,1,a",
            {"keep": {"answer": ["a", "A"]}},
            "whose answer is 'A'. It has 'a'",
        ),
        ("participant,Q1\np,a", {}, "no column 'item'.*--wide"),
        (
            "participant,Q1\np,a",
            {"wide": ["scene"]},
            "no column named as an item of the predictions, such as 'scene'",
        ),
        ("participant,Q1\np,a", {"wide": ["Q1", "q1"]}, "'Q1' could also be item 'q1'"),
        ("participant,Q1\np,a\np,b", {"wide": ["Q1"]}, "row 3: a duplicate response"),
        (packed("{'a':1,'b':2}", truth="1"), {}, "row 2: there is one truth for several questions"),
        ("participant,item,answer\np,1,a", {"format": "likert"}, "must be one of choice, rating"),
    ],
)
def test_a_refusal_names_the_cause(text, flags, cause):
    with pytest.raises(InputError, match=cause):
        read_responses(text.encode(), "r.csv", **flags)
