"""The table of the preset `video`."""

from pathlib import Path

import pytest

from models_engine.errors import InputError
from models_engine.media.video.clip import Cue, Source
from models_engine.media.video.probe import Probe
from models_engine.tables.times import format_time, typed_seconds
from studies.domains.media.preset import read_cuts

PROBE = Probe(duration_s=200, width_px=96, height_px=32, fps=25, codec="h264", has_sound=False)


def read(text, **more):
    return read_cuts(text.encode(), "cuts.csv", Source(recording="a" * 64), PROBE, height_px=144, **more)


@pytest.mark.parametrize("typed", ["95.5", "95,5", "1:35.5", " 00:01:35.5 ", "01:35,500"])
def test_a_time_may_be_typed_in_several_ways(typed):
    assert typed_seconds(typed) == typed_seconds(format_time(95.5)) == 95.5
    assert read(f'cut,prompt\n"{typed}",Why?')[0].stimulus.cut_s == 95.5


@pytest.mark.parametrize("typed", ["", "soon", "-3", "1:75", "nan", "1e3", "7:00:00"])
def test_what_is_no_time_is_refused(typed):
    with pytest.raises(InputError):
        typed_seconds(typed)


def test_rows_with_one_cut_share_a_clip_that_starts_at_the_last_cut():
    first, second, third = read(
        "My cuts\n\nCut;Question;Options;Truth;Min;Max;Start\n"
        "1:35;Where next?;Left | Right;right;;;\n"
        "20;Where\u00a0next?;Left|Right;;;;\n"
        "95;How many?;;2,50;0;10;\n"
        "3:00;Why?;;;;;2:50\n",
        cues=[Cue(start_s=1, end_s=2, text="early"), Cue(start_s=19, end_s=21, text="across the cut")],
    )
    clips = [trial.stimulus for trial in (first, second, third)]
    assert [(clip.start_s, clip.cut_s) for clip in clips] == [(0, 20), (20, 95), (170, 180)]
    assert [[cue.text for cue in clip.cues] for clip in clips] == [["early"], ["across the cut"], []]
    assert first.questions[0] == second.questions[0]
    assert second.truths == {"question_1": "Right", "question_2": "2.5"}
    assert third.questions[0].format.kind == "text"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("3:21,Why?,,,", "row 2: the cut at 3:21 is past the video's end, at 3:20"),
        ("0,Why?,,,", "row 2: the cut is not after the clip's start"),
        ("soon,Why?,,,", "row 2: cut must be seconds"),
        ("5,,,,", "row 2: the question is empty"),
        ("5,Why?,left/right,,", r"row 2: put a \| between"),
        ("5,Why?,a|b,c,", "row 2: 'c' is not one of the options"),
        ("5,Why?,,,\n5,Why?,,,", "row 3: This step already has a question named question_1"),
        ("5,Why?,,,1\n5,How?,,,2", "row 3: its start differs from that in row 2"),
        ("", "must have from 1 to 1,000 rows, not 0"),
        (",Why?,,,", "row 2: the cut is empty"),
        ("50%,Why?,,,", "row 2: cut must be seconds"),
        ("1:35:00,Why?,,,", "A spreadsheet takes a typed 1:35 for 1 hour 35"),
    ],
)
def test_a_fault_names_its_row(rows, message):
    with pytest.raises(InputError, match=message):
        read(f"cut,prompt,options,truth,start\n{rows}\n")


def test_the_table_in_the_docs_is_read():
    page = (Path(__file__).parents[2] / "docs/video-studies.md").read_text(encoding="utf-8")
    trials = read(page.partition("```csv\n")[2].partition("```")[0])
    assert [[asked.format.kind for asked in trial.questions] for trial in trials] == [
        ["choice", "number"],
        ["text"],
    ]


def test_what_was_typed_is_kept_and_a_bad_name_gets_a_sentence():
    (trial,) = read("cut,prompt,options,truth,min,max\n5,Which?,-10%|-1 point,-10%,,\n5,Share?,,50%,0%,100%")
    assert trial.questions[0].format.values == ("-10%", "-1 point")
    assert (list(trial.truths.values()), trial.questions[1].format.maximum) == (["-10%", "50"], 100)
    assert read("cut,prompt,key\n5,Why?,Tür")[0].questions[0].key == "Tür"
    with pytest.raises(InputError, match=r"row 2: The name .* has more than 200 characters"):
        read(f"cut,prompt,key\n5,Why?,{'n' * 201}")


def test_every_type_of_question_may_be_asked_and_other_columns_are_not_shown():
    (step,) = read("cut,prompt,type,min,max,text,notes\n5,Sure?,Likert,1,7,a note,x\n,Why?,,,,another,y")
    assert ([asked.format.scored_as for asked in step.questions], step.text) == (["rating", "text"], "")


def test_the_items_of_a_table_never_change():
    steps = read(
        "cut,prompt,options,truth,minimum,maximum,start,key\n1:35,Why  did she turn back?,,,,,1:00,\n"
        "0:12.5,Which door?,Left | Right,Left,,,,door\n0:12.5,How sure are you?,,,0,100,,\n"
    )
    assert [step.item_ids for step in steps] == [
        ("ib1a2a06d8134304", "ic0dffacfc539f52"),
        ("ide446afc360ddba",),
    ]
