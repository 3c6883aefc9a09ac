"""Importing questions from a table."""

import csv
import io
from contextlib import suppress

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from hypothesis import strategies as st

from models_engine.errors import InputError
from studies.admin.editor.importing import read_questions
from studies.importing.trials import QUESTION_COLUMNS

COLUMNS = (*QUESTION_COLUMNS, "page", "text")
CLEAN = (
    "question,type,options,right answer,required,minimum,maximum,page\n"
    "Café?,choice,Oui|Non,Oui,,,,1\nHow far?,number,,2.5,no,0,9.5,2\n"
)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-16"),
        (
            "My questions\n\n"
            + CLEAN.replace(",", ";").replace(".5", ",5").replace("number", "Number ")
            + ";;;\n"
        ).encode("utf-8-sig"),
        CLEAN.replace("question,", "Prompt,").replace("Oui|Non,Oui", '"Oui\nNon",OUI').encode(),
    ],
)
def test_questions_import_from_a_table_however_it_was_saved(editor, data):
    editor.import_table(2, data)
    first, second = editor.design.blocks[2].steps[3:]
    assert (first.questions[0].prompt, first.questions[0].format.values, first.truths) == (
        "Café?",
        ("Oui", "Non"),
        {"cafe": "Oui"},
    )
    assert (second.questions[0].required, second.questions[0].format.maximum, second.truths) == (
        False,
        9.5,
        {"how_far": "2.5"},
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Q?,slider,a|b|c|d", "row 3: a slider takes two options"),
        ("Q?,ranking,", "row 3: the type must be one of"),
        ('Q?,choice,"a, b"', "row 3: put a | between the options"),
        (",choice,a|b", "row 3: the question is empty"),
        ("Q?,text,a|b", "row 3: a question of type text has no options"),
    ],
)
def test_a_table_with_a_bad_row_adds_nothing(editor, rows, cause):
    table = SimpleUploadedFile("q.csv", f"question,type,options\nFine?,text,\n{rows}".encode())
    assert cause in editor.post("import_questions", 2, table=table).text
    assert len(editor.design.blocks[2].steps) == 3


def test_a_table_of_trials_pools_their_questions_and_a_survey_s_does_not(editor):
    table = b"page,text,question,options\n1,Ann left.,Why?,a|b\n2,Bo left.,Why?,a|b"
    for index, names in ((2, ["why", "why"]), (3, ["why", "why_2"])):
        editor.import_table(index, table)
        added = editor.design.blocks[index].steps[-2:]
        assert [(step.text, step.questions[0].key) for step in added] == list(
            zip(["Ann left.", "Bo left."], names, strict=True)
        )


@pytest.mark.parametrize(
    ("row", "values", "labels"),
    [
        ("Likert,Not at all|Very,1,4", "1 2 3 4", ["1 Not at all", "2", "3", "4 Very"]),
        ("Likert,0|1-2|3 or more,,", "1 2 3", ["0", "1-2", "3 or more"]),
        ("Likert,-1|0|1,,", "-1 0 1", ["-1", "0", "1"]),
    ],
)
def test_a_scale_s_points_are_those_that_were_meant(row, values, labels):
    ((step,), _) = read_questions(
        f"question,type,options,min,max\nQ?,{row}".encode(), "q.csv", "T", pooled=False
    )
    scale = step.questions[0].format
    assert (" ".join(scale.values), [option.label for option in scale.options]) == (values, labels)


def test_a_page_s_name_heads_its_step_and_a_trial_s_does_not():
    def headings(column):
        table = f"{column},question\n,A?\nTrue belief,B?\n2,C?\n2.0,D?"
        return [step.title for step in read_questions(table.encode(), "q.csv", "T", pooled=True)[0]]

    assert headings("page") == ["T", "True belief", "T"]
    assert set(headings("trial")) == {"T"}


CELLS = st.sampled_from(
    [
        "",
        "Q?",
        "choice",
        "Likert",
        "number",
        "angle",
        "multiple",
        "a|b",
        "1",
        "7",
        "-0,5",
        "1e400",
        "=a",
        "x = 1|y",
    ]
)


@given(
    st.lists(st.lists(CELLS | st.text(max_size=6), min_size=len(COLUMNS), max_size=len(COLUMNS)), max_size=3),
    st.data(),
)
def test_any_table_gives_questions_or_a_message(rows, data):
    kept = [0, *data.draw(st.sets(st.integers(1, len(COLUMNS) - 1), max_size=3))]
    csv.writer(file := io.StringIO()).writerows([row[index] for index in kept] for row in [COLUMNS, *rows])
    with suppress(InputError):
        steps, _ = read_questions(file.getvalue().encode(), "q.csv", "T", pooled=True)
        assert 1 <= sum(len(step.questions) for step in steps) <= len(rows)
