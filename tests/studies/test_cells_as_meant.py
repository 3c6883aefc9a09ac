"""A folder's cells are read by their question's format, and as their author saw them."""

from datetime import datetime
from unittest.mock import patch

import pytest
from django.core.management import load_command_class

from models_engine.errors import InputError
from models_engine.scoring import Dataset, read_responses
from studies.design.problems import RefusedError
from studies.design.translation import COLUMNS, translate
from tests.studies.building import export, export_bytes, work
from tests.studies.folders import INPUTS, as_csv, as_workbook, imported, opened_study, read, written


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("one-weight", ["2=1", "0=1"]),
        ("json-weights", ["a=0.7|b=0.3"]),
        ("select-all", ["a|b", "a|c", "[]"]),
    ],
)
def test_an_answer_is_read_by_its_questions_format(owner, name, answers):
    assert [row[1] for row in imported(opened_study(owner, INPUTS / name), "answer")] == answers


def test_ticking_nothing_is_scored_as_an_answer(owner):
    exported = export_bytes(opened_study(owner, INPUTS / "select-all"), "responses", imported=True)
    (group,) = Dataset.from_frames(read_responses(exported, "r.csv")).groups
    assert group.answers.sum(axis=0).tolist() == [2, 1, 1]
    assert group.answers.shape[0] == 3


def answers_in(tmp_path, kind, options, *cells):
    files = {
        "trials.csv": as_csv(
            [["trial", "name", "prompt", "type", "options"], ["t", "q", "Which?", kind, options]]
        ),
        "responses.csv": as_csv(
            [["participant", "item", "answer"], *([n, "t/q", cell] for n, cell in enumerate(cells))]
        ),
    }
    return [person.answers[0][1] for person in read(written(tmp_path, files)).answers.people]


@pytest.mark.parametrize(
    ("kind", "options", "cells", "stored"),
    [
        ("text", "", ['{"a": 1}', "[]", "#N/A"], ['{"a": 1}', "[]", "#N/A"]),
        ("choice", "Red|Blue", ['{"Q0": "Red"}', "blue"], ["Red", "Blue"]),
        ("multiple", "Red|Blue", ['{"Q0": ["Red"]}', '{"Q0": []}', "blue, red"], ["Red", "[]", "Red|Blue"]),
        ("multiple", "Yes, often|No|Yes|often", ["Yes, often", "No,Yes"], ["Yes, often", "No|Yes"]),
        ("multiple", "1|2|3", ["[1, 3]", "1,3", "2.0"], ["1|3", "1|3", "2"]),
        (
            "weights",
            "Red|Blue",
            ["Red=0,75|Blue=0,25", '["red"]', "Red,Blue"],
            ["Red=0.75|Blue=0.25", "Red=1", "Red=0.5|Blue=0.5"],
        ),
        ("weights", "x=1|x=2", ["x=1|x=2", "x=2=3|x=1=1"], ["x=1=0.5|x=2=0.5", "x=1=0.25|x=2=0.75"]),
    ],
)
def test_other_tools_spellings_are_taken(tmp_path, kind, options, cells, stored):
    assert answers_in(tmp_path, kind, options, *cells) == stored


def test_a_surveys_json_is_unpacked_into_the_trials_questions(owner, tmp_path):
    files = {
        "trials.csv": "trial,name,prompt,options\nt,one,First?,a|b\nt,two,Second?,a|b\n",
        "responses.csv": as_csv([["participant", "item", "answer"], ["p", "t", '{"one": "a", "two": "b"}']]),
    }
    assert imported(opened_study(owner, written(tmp_path, files)), "question", "answer") == [
        ("p", "one", "a"),
        ("p", "two", "b"),
    ]


def test_predictions_are_read_as_answers_are(owner, tmp_path):
    files = {name: (INPUTS / "json-weights" / name).read_bytes() for name in ("trials.csv", "responses.csv")}
    rows = [
        ["model", "item", "answer"],
        ["m", "keys/look", '{"a": 3, "b": 1}'],
        ["n", "keys/look", "b=0.9|a=0.1"],
    ]
    study = opened_study(owner, written(tmp_path, files | {"predictions.csv": as_csv(rows)}))
    exported = {
        (row["model"], row["answer"]): float(row["probability"])
        for row in export(study, "predictions", imported=True)
    }
    assert exported == {("m", "a"): 0.75, ("m", "b"): 0.25, ("n", "a"): 0.1, ("n", "b"): 0.9}


BY_CONDITION = (
    "trial,condition,text,name,prompt,options\nx,A,X,q,Which?,a|b\ny,B,Y,q,Which?,a|b\nz,,Z,q,Which?,a|b\n"
)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("ann,A,y/q,a\n", "row 2: ann is in the condition A, which is not asked y/q"),
        ("ann,,x/q,a\nann,,y/q,a\n", "row 2: no one condition is asked all the items that ann answered"),
        ("ann,A,x/q,a\nann,B,z/q,a\n", "row 3: ann is in the condition B here, and in A in another row"),
        ("ann,C,z/q,a\n", "row 2: the study has no condition 'C', and the answers would fit several"),
    ],
)
def test_someone_who_fits_no_condition_is_named_on_loading(tmp_path, rows, cause):
    files = {"trials.csv": BY_CONDITION, "responses.csv": "participant,condition,item,answer\n" + rows}
    with pytest.raises(InputError, match=cause):
        read(written(tmp_path, files))


@pytest.mark.parametrize(
    "table",
    [
        "participant,condition,item,answer\n,A,z/q,a\n,B,z/q,b\n",
        "condition,item,option,mean\nA,z/q,a,1\nA,z/q,b,0\nB,z/q,a,0\nB,z/q,b,1\n",
    ],
)
def test_answers_of_nobody_in_particular_keep_their_conditions(owner, tmp_path, table):
    study = opened_study(owner, written(tmp_path, {"trials.csv": BY_CONDITION, "responses.csv": table}))
    assert [row[1] for row in imported(study, "condition")] == ["A", "B"]


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("responses.csv", "participant,item,reply\nann,z/q,a\n"),
        ("responses.csv", "participant,item,answer\nann,z/q,a\nann,z/q,b\n"),
        ("predictions.csv", "model,item,reply\nm,z/q,a\n"),
    ],
)
def test_a_refusal_advises_no_option_that_a_folder_lacks(tmp_path, name, table):
    with pytest.raises(InputError, match=name) as refusal:
        read(written(tmp_path, {"trials.csv": BY_CONDITION, name: table}))
    assert "THEIRS" not in str(refusal.value)
    assert "--" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("error-cell", "trials.xlsx, row 2: the cell under stimulus shows the error #N/A"),
        ("formula", "trials.xlsx, cell B2: its formula has never been worked out"),
        ("cp1251", "trials.csv, line 2: the text is not UTF-8. Save the file as CSV UTF-8, or xlsx"),
        ("gbk", "trials.csv, line 2: the text is not UTF-8. Save the file as CSV UTF-8, or xlsx"),
        ("cp850.zip", "holds a file whose name is not UTF-8"),
        ("cp866.zip", "holds a file whose name is not UTF-8"),
        ("deflate64.zip", "such as Deflate64"),
    ],
)
def test_what_cannot_be_read_as_it_was_meant_is_refused_with_its_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        read(INPUTS / name)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("trials.csv", "trial,text,prompt\nt,#REF!,Why?\n"),
        ("settings.csv", "setting,value\ntitle,#REF!\n"),
        ("responses.csv", "participant,item,answer\np,#REF!,Because\n"),
        ("predictions.csv", "model,item,answer\n#REF!,t/why,a\n"),
    ],
)
def test_an_error_that_was_saved_into_a_csv_is_refused_too(tmp_path, name, table):
    with pytest.raises(InputError, match=f"{name}, row 2: the cell under .* shows the error #REF!"):
        read(written(tmp_path, {"trials.csv": "trial,prompt\nt,Why?\n", name: table}))


def test_a_translation_that_failed_is_not_shown_to_anyone(study):
    with pytest.raises(InputError, match="row 2: the cell under translation shows the error #VALUE!"):
        translate(study, as_workbook([COLUMNS[:3], ["title", "A study", "#VALUE!"]]), "de.xlsx")


def test_participants_read_what_the_workbooks_author_saw():
    contents = read(INPUTS / "as-shown")
    assert [(step.text, step.factors["ratio"]) for _, step in contents.task.steps()] == [
        ("$2.50", "2-Jan"),
        ("1/2", "even"),
    ]
    assert contents.notes[0].startswith("These cells of trials.xlsx are dates: 2-Jan (row 2, ratio).")
    ((_, step),) = read(INPUTS / "truth").task.steps()
    assert step.truths == {"cost": "0.50"}


def test_a_quantity_keeps_the_digits_that_its_format_hides(owner, tmp_path):
    trials = [
        ["trial", "name", "prompt", "options", "maximum", "truth"],
        [(7, "000"), "n", (12000, "#,##0"), None, (20000, "#,##0"), (1234.56, "#,##0")],
        [None, "c", "Which?", "$2.50|$5.00", None, (2.5, '"$"0.00')],
        [(datetime(2026, 3, 1), "mmm\\-d"), "d", "Which?", "0.5|1", None, (0.5, "0.00")],
    ]
    answers = [
        ["participant", "item", "answer"],
        ["p", "007/n", (12000.4, "#,##0")],
        ["p", "007/c", (5, '"$"0.00')],
    ]
    third = (1 / 3, "0.0")
    predictions = [
        ["model", "item", "answer", "probability"],
        ["m", "007/c", (5, '"$"0.00'), third],
        ["m", "007/c", "$2.50", (2 / 3, "0")],
    ]
    tables = {"trials.xlsx": trials, "responses.xlsx": answers, "predictions.xlsx": predictions}
    study = opened_study(owner, written(tmp_path, {name: as_workbook(rows) for name, rows in tables.items()}))
    assert imported(study, "truth", "answer") == [("p", "$2.50", "$5.00"), ("p", "1234.56", "12000.4")]
    items = {row["item_name"]: row for row in export(study, "items")}
    assert (items["007/n"]["prompt"], items["Mar-1/d"]["truth"]) == ("12,000", "0.5")
    work()
    shares = {
        row["answer"]: float(row["probability"])
        for row in export(study, "predictions", imported=True)
        if row["model"] == "m"
    }
    assert shares == pytest.approx({"$5.00": 1 / 3, "$2.50": 2 / 3}, abs=1e-5)


def test_a_position_that_is_no_number_is_pointed_out(tmp_path):
    answers = "participant,item,answer,position\nann,x/q,a,1\nann,z/q,a,n/a\n"
    notes = read(written(tmp_path, {"trials.csv": BY_CONDITION, "responses.csv": answers})).notes
    assert "responses.csv, row 3: the position is not a number, so nobody's order is used." in notes


def test_a_faulty_question_gets_one_message():
    with pytest.raises(RefusedError) as refusal:
        read(INPUTS / "second-message")
    assert len(refusal.value.problems) == 1


FAULTY = (
    "trial,stimulus,prompt,type,minimum\na,lost.png,Why?,,\nb,,Why?,dial,\nc,,Why?,,few\nd,gone.png,Why?,,\n"
)


def test_faults_are_listed_from_the_top_row_down(tmp_path):
    with pytest.raises(RefusedError) as refusal:
        read(written(tmp_path, {"trials.csv": FAULTY}))
    assert [problem.partition(":")[0] for problem in refusal.value.problems] == [
        f"trials.csv, row {n}" for n in (2, 3, 4, 5)
    ]


def test_the_command_prints_a_line_for_each_fault(owner, tmp_path, capsys):
    arguments = [
        "onlooker",
        "study",
        "new",
        "s",
        "--preset",
        "folder",
        "--files",
        str(written(tmp_path, {"trials.csv": FAULTY})),
    ]
    command = load_command_class("studies", "study")
    with pytest.raises(SystemExit), patch("django.db.connections.close_all"):
        command.run_from_argv(arguments)
    assert [line[:20] for line in capsys.readouterr().err.splitlines()[-4:]] == [
        f"- trials.csv, row {n}:" for n in (2, 3, 4, 5)
    ]
