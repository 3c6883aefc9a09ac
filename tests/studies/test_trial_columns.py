"""A column means the same in a folder, in the preset `video` and in Import questions."""

import pytest

from models_engine.errors import InputError
from studies.admin.editor.importing import read_questions
from tests.studies.folders import read, written
from tests.studies.test_cut_table import read as read_cuts


@pytest.fixture(params=["folder", "video", "editor"])
def step_of(request, tmp_path):
    def step(columns, cells):
        if request.param == "video":
            return read_cuts(f"cut,{columns}\n5,{cells}")[0]
        if request.param == "editor":
            return read_questions(f"{columns}\n{cells}".encode(), "q.csv", "T", pooled=True)[0][0]
        return read(written(tmp_path, {"trials.csv": f"trial,{columns}\na,{cells}"})).task.blocks[0].steps[0]

    return step


@pytest.mark.parametrize("truth", ["truth", "Right answer", "correct_answer", "correct"])
@pytest.mark.parametrize("naming", ["name,question", "key,prompt", "question,prompt"])
def test_each_spelling_gives_the_same_question(step_of, naming, truth):
    step = step_of(f"{naming},choices,required,{truth}", "side,Which?,L = Left|R = Right,no,right")
    (asked,) = step.questions
    assert (asked.prompt, asked.format.values, asked.required) == ("Which?", ("L", "R"), False)
    assert (step.truths, step.factors) == ({"side": "R"}, {})


@pytest.mark.parametrize(
    ("columns", "cells", "cause"),
    [
        ("prompt,options,correct", "Is it?,Yes|No,yes", "the column correct holds only yes and no"),
        (
            "prompt,options,truth,correct",
            "Which?,a|b,a,b",
            "both truth and correct could be the right answer",
        ),
        ("question,prompt,key", "a,Why?,b", "both question and key could be the question's name"),
    ],
)
def test_an_ambiguous_column_is_refused(step_of, columns, cells, cause):
    with pytest.raises(InputError, match=cause):
        step_of(columns, cells)
