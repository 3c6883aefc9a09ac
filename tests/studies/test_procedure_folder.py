"""A folder's roles, presentation, conditions and settings."""

import base64
import io
from datetime import time

import numpy as np
import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from models_engine.errors import InputError
from studies.design.drafts import draft_of
from studies.design.markdown import hash_of
from studies.design.translation import untranslated_texts
from studies.document import MAX_TRIES, Role
from studies.importing.preset import Parameters, framed_task
from tests.studies.folders import (
    as_workbook,
    gif,
    item_ids,
    loaded,
    loaded_again,
    png,
    read,
    whole,
    written,
    zipped,
)
from tests.studies.forms import submit_and_wait

NEW_STUDY = "/admin/studies/study/add/?from=folder"
HEADER = "trial,role,condition,text,prompt,options,truth\n"
TASK = "t,,,A story,Who?,Ann|Bo,\n"
PROCEDURE = (
    HEADER + "rules,Instructions,near,It is near,,,\nrules,instructions,far,It is far,,,\n"
    "check,QUIZ,,,Is it moving?,Yes|No,Yes\nwarm-up,practice,,A story,Who?,Ann|Bo,Ann\n"
    f"{TASK}catch,attention check,,,Choose Bo,Ann|Bo,Bo\nu,task,,Another,Who?,Ann|Bo,\n"
    "mood,questionnaire,,,How are you?,Well|Ill,\nbye,instructions,,Thank you,,,\n"
)
CROSSED = "condition,Speed,size\nfs,fast,small\nfl,fast,large\nss,slow,small\n"


def outline(design, condition="all"):
    return [
        f"{block.key}: {' '.join(step.key for step in block.steps)}"
        for _, block in design.blocks_of(condition)
    ]


def design_from(tmp_path, trials, given=None, **tables):
    files = {f"{stem}.csv": table for stem, table in (tables | {"trials": trials}).items()}
    return whole(read(written(tmp_path, files), **given or {}))


def test_a_procedure_keeps_the_order_of_its_table_and_gets_nothing_twice(tmp_path):
    design = design_from(tmp_path, PROCEDURE)
    assert outline(design, "far") == [
        *("consent: consent", "instructions: rules", "quiz: check", "practice: warm-up", "task: t u"),
        *("attention: catch", "questionnaire: mood", "instructions: bye", "debrief: debrief"),
    ]
    assert [(block.condition, step.text) for block, step in design.steps(Role.PAGES)][:2] == [
        ("near", "It is near"),
        ("far", "It is far"),
    ]
    roles = "consent pages quiz practice task attention survey pages pages"
    assert [block.role for _, block in design.blocks_of("near")] == roles.split()


def test_the_frame_adds_what_is_asked_for_and_no_more(tmp_path):
    settings = "setting,value\nattention_checks,1\ndemographics,yes\nconsent,no\ndebrief,No\n"
    assert outline(design_from(tmp_path, PROCEDURE, settings=settings), "far")[-3:] == [
        *("instructions: bye", "attention: attention", "demographics: demographics")
    ]
    only_a_farewell = design_from(tmp_path / "b", HEADER + TASK + "bye,instructions,,Thank you,,,\n")
    assert outline(only_a_farewell)[1:4] == ["instructions: the-task", "task: t", "instructions: bye"]


def test_settings_reach_only_the_blocks_that_they_suit(tmp_path):
    settings = "setting,value\nshuffle,yes\nper_person,1\nfeedback,no\nQuiz tries,Unlimited\n"
    design = design_from(tmp_path, PROCEDURE, settings=settings)
    assert {block.key: (block.shuffle, block.per_person) for block in design.blocks if block.shuffle} == {
        "task": (True, 1)
    }
    assert [block.key for block in design.blocks if block.feedback] == ["practice"]
    assert [block.key for block in design.blocks if block.tries == MAX_TRIES] == ["quiz"]


def test_a_blocks_own_settings_beat_the_folders(tmp_path):
    trials = "trial,block,condition,text,prompt\na,one,x,A,Why?\nb,one,y,B,Why?\nc,two,,C,Why?\n"
    blocks = "Block,condition,title,shuffle,per person,key\none,y,,yes,,\nOne,,First,no,all,\ntwo,,,,,one\n"
    design = design_from(
        tmp_path, trials, blocks=blocks, settings="setting,value\nshuffle,yes\nper_person,1\n"
    )
    tasks = [block for block in design.blocks if block.role is Role.TASK]
    assert [(each.key, each.title, each.condition, each.shuffle, each.per_person) for each in tasks] == [
        ("one", "First", "x", False, None),
        ("one", "First", "y", True, None),
        ("one", "Task", None, True, 1),
    ]


@pytest.mark.parametrize(
    ("parameters", "shuffle"),
    [({}, True), ({"from_files": "shuffle"}, False), ({"from_command": "shuffle"}, False)],
)
def test_a_shuffled_block_stays_so_unless_a_setting_says_otherwise(tmp_path, parameters, shuffle):
    task = read(
        written(tmp_path, {"trials.csv": HEADER + TASK, "blocks.csv": "block,shuffle\ntask,yes"})
    ).task
    ((block, _),) = framed_task(task, Parameters.read(parameters)).steps(Role.TASK)
    assert block.shuffle is shuffle


def test_each_condition_has_its_blocks_in_the_order_of_its_rows(tmp_path):
    rows = "a,x,ab,A,Why?\nb,y,ab,B,Why?\nb,y,ba,B,Why?\na,x,ba,A,Why?\n"
    design = design_from(tmp_path, "trial,block,condition,text,prompt\n" + rows)
    assert [outline(design, name)[2:4] for name in ("ab", "ba")] == [["x: a", "y: b"], ["y: b", "x: a"]]


def test_practice_on_a_trial_changes_no_id_and_takes_none_of_its_answers(tmp_path):
    before = item_ids(design_from(tmp_path, HEADER + TASK))
    tables = {
        "trials.csv": HEADER + "q,quiz,,,Who?!,Ann|Bo,Bo\nt,practice,,A story,Who?,Ann|Bo,\n" + TASK,
        "responses.csv": "participant,item,answer\np,t/who,Bo\n",
        "predictions.csv": "model,item,answer,probability\nm,t/who,Bo,1\n",
    }
    contents = read(written(tmp_path, tables))
    assert item_ids(contents.task) == before
    assert contents.answers.people[0].answers == ((before["t/who"], "Bo"),)
    assert set(contents.predictions["item"]) == {before["t/who"]}


def test_every_column_of_presentation_reaches_its_step(tmp_path):
    files = {
        "trials.csv": "trial;stimulus;Plays;playback;Time limit;labels;sides;ask;text_above;text_before;mirror;"
        "name;subject;prompt;type;options\n"
        "pair;a.gif|b.gif;2,0;;7,5 s;Left | Right;Random;;Look ![](k.png);;;which;;Which?;slider;Left|Both|Right\n"
        ";;;;;;;;;Now **this**;no;sure;;Sure?;choice;![a key](k.png)|No key\n"
        "walk;a.gif;;Step;;;;1;;;;goal;red;Red?;slider;\n;;;;;;;;;;;goal;blue;Blue?;slider;\n",
        "a.gif": gif("red", "blue"),
        "b.gif": gif("blue", "red"),
        "k.png": png(),
    }
    contents = read(written(tmp_path, files))
    (pair, walk), key = contents.task.blocks[0].steps, hash_of(png())
    assert (pair.plays, pair.time_limit_s, pair.labels, pair.sides) == (2, 7.5, ("Left", "Right"), "random")
    assert (pair.text_above, walk.playback, walk.ask, pair.factors) == (
        f"Look ![](picture:{key})",
        "step",
        1,
        {},
    )
    which, sure = pair.questions
    assert (which.format.middle_label, which.mirror, sure.mirror) == ("Both", None, False)
    assert sure.text_above == "Now **this**"
    assert [(each.value, each.picture) for each in sure.format.options] == [("a key", key), ("No key", "")]
    assert list(contents.materials.pictures) == [key]


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("5", 5),
        ("5 s", 5),
        ("5Sec.", 5),
        ("0:05", 5),
        ("0:00:05", 5),
        ("5000 ms", 5),
        ("1,5 min", 90),
        ("7.5E+00", 7.5),
        ("７．５", 7.5),
        ("None", None),
    ],
)
def test_a_time_limit_as_it_is_typed(tmp_path, cell, seconds):
    table = f'trial,text,prompt,time_limit\nt,Hm,Why?,"{cell}"\n'
    assert read(written(tmp_path, {"trials.csv": table})).task.blocks[0].steps[0].time_limit_s == seconds


def test_a_workbooks_time_limit_is_the_one_that_was_typed(tmp_path):
    rows = [["trial", "text", "prompt", "time_limit"], ["a", "A", "Why?", (time(0, 5), "h:mm")]]
    task = read(written(tmp_path, {"trials.xlsx": as_workbook([*rows, ["b", "B", "Why?", (2.5, "0")]])})).task
    assert [step.time_limit_s for _, step in task.steps()] == [5, 2.5]


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("role", "helper", "role must be task, instructions, .* head it factor:role"),
        ("sides", "left", "sides must be fixed or random, not 'left'.* head it factor:sides"),
        ("plays", "1.5", "plays must be a whole number from 1 to 10"),
        ("ask", "0", "ask must be a whole number"),
        ("time_limit", "00:05:00", "Write 5 s or 5 min"),
        ("time_limit", "5000", "up to an hour"),
        ("time_limit", "short", "head it factor:time_limit"),
        ("mirror", "yes", "there is no column sides.* head it factor:mirror"),
        ("trial_details", "[]", "trial_details must be a JSON object"),
    ],
)
def test_a_cell_that_cannot_be_meant_is_refused(tmp_path, column, cell, cause):
    with pytest.raises(InputError, match=cause):
        design_from(tmp_path, f"trial,text,prompt,{column}\nt,Hm,Why?,{cell}\n")


def test_a_factor_with_a_columns_name_never_changes_its_meaning_unannounced(owner, tmp_path):
    def table(header, cells="practice"):
        return written(tmp_path, {"trials.csv": f"trial,text,prompt,{header}\na,A,Why?,{cells}\nb,B,Why?\n"})

    assert (
        "These columns say how the trials are given: role. If one is a factor" in read(table("Role")).notes[0]
    )
    study = loaded(owner, table("Factor: Role"))
    assert [step.factors for _, step in draft_of(study).steps(Role.TASK)] == [{"Role": "practice"}, {}]
    with pytest.raises(InputError, match=r"the study has a factor Role, .* head its column factor:Role"):
        loaded_again(study, table("Role"))
    loaded_again(study, table("factor:Role,role", "practice,practice"))
    assert [step.factors for _, step in draft_of(study).steps(Role.PRACTICE)] == [{"Role": "practice"}]


def test_conditions_are_crossed_and_named_by_level_or_in_a_list(tmp_path):
    rows = "a,,speed = Fast,A,Why?,,\nb,,fl | SS,B,Why?,,\nc,,size=large|speed=slow,C,Why?,,\nd,,,D,Why?,,\n"
    design = design_from(tmp_path, HEADER + rows, conditions=CROSSED)
    assert [outline(design, name)[2] for name in design.conditions] == [
        "task: a d",
        "task: a b c d",
        "task: b c d",
    ]
    assert design.condition_factors["fl"] == {"Speed": "fast", "size": "large"}


def test_a_stray_row_or_column_of_the_conditions_is_pointed_out(tmp_path):
    files = {"trials.csv": HEADER + "t,,fs|fl|ss,Hm,Why?,,\n", "conditions.csv": CROSSED + "Total,,\n"}
    assert read(written(tmp_path, files)).notes == [
        "These columns of conditions.csv are taken for factors: Speed, size.",
        "People will be put in these conditions too, although a factor is empty: Total.",
        "These conditions have no trial of the task: Total.",
    ]


def test_without_their_table_conditions_keep_their_signs(tmp_path):
    rows = "a,,p=0.2,A,Why?,,\nb,,p=0.8,B,Why?,,\nc,,p=0.2|p=0.8,C,Why?,,\nd,,none,D,Why?,,\n"
    design = design_from(tmp_path, HEADER + rows)
    assert {name: outline(design, name)[2] for name in design.conditions} == {
        "p=0.2": "task: a c",
        "p=0.8": "task: b c",
        "none": "task: d",
    }


@pytest.mark.parametrize(
    ("cell", "tables", "cause"),
    [
        ("a|b", {}, "no row is for the condition “a” alone"),
        ("sl", {"conditions": CROSSED}, "row 2: conditions.csv has no condition “sl”. It has fs, fl, ss"),
        ("colour=red", {"conditions": CROSSED}, "has no factor “colour”"),
        ("size=huge", {"conditions": CROSSED}, "size is never “huge”, but small, large"),
        ("", {"conditions": CROSSED + "fs,slow,large\n"}, "row 5: an earlier row has the condition fs"),
        ("", {"conditions": CROSSED + "sl,Slow,large\n"}, "the speed “Slow” is “slow” in row 4"),
        ("", {"conditions": "image,answer\na,b\n"}, "give the file another name"),
        ("", {"blocks": "block,shuffle\nmain,yes\n"}, "there is no block “main”. They are task"),
        ("", {"blocks": "block,shufle\ntask,yes\n"}, "It needs block, and may have"),
        (
            "",
            {"settings": "setting,value\nquiz_tries,0\n"},
            "quiz_tries must be a whole number from 1, or unlimited",
        ),
        ("", {"settings": "setting,value\nlanguage,Klingon\n"}, "Write a code such as de"),
        ("", {"settings": "setting,value\nshuffle,yes\nshuffle,no\n"}, "row 3: an earlier row gives shuffle"),
    ],
)
def test_a_fault_in_the_conditions_blocks_or_settings_is_named(tmp_path, cell, tables, cause):
    with pytest.raises(InputError, match=cause):
        design_from(tmp_path, f"{HEADER}t,,{cell},Hm,Why?,,\n", **tables)


def test_the_language_is_set_on_loading_and_on_loading_again(owner, tmp_path):
    files = {"trials.csv": "trial,text,prompt\nt,Eine Geschichte,Warum?\n"}
    study = loaded(owner, written(tmp_path, files | {"settings.csv": "setting,value\nlanguage,Deutsch\n"}))
    left = untranslated_texts(study, draft_of(study))
    assert (study.language, "Warum?" in left, "Do you agree to take part?" in left) == ("de", False, True)
    assert "Read and answer" in left
    files = {"trials.csv": "trial,text,prompt\nt,Un cuento,¿Por qué?\n"}
    loaded_again(study, written(tmp_path, files | {"settings.csv": "setting,value\nlanguage,es_MX\n"}))
    assert (study.language, "Un cuento" in untranslated_texts(study, draft_of(study))) == ("es-mx", False)


def test_import_questions_takes_the_columns_that_it_has_a_use_for(editor):
    table = (
        "page,time_limit,ask,name,subject,text_before,question,type,options\n"
        "1,20 s,1,mood,a,First **this**,Calm?,slider,No|Half|Yes\n,,,mood,b,,Glad?,slider,No|Half|Yes\n"
    )
    editor.import_table(2, table.encode())
    step = editor.design.blocks[2].steps[-1]
    assert (step.time_limit_s, step.ask) == (20, 1)
    assert (step.questions[0].text_above, step.questions[0].format.middle_label) == ("First **this**", "Half")


def test_the_preview_has_every_trial_under_its_block_and_condition(researcher):
    files = {
        "trials.csv": "trial,role,condition,stimulus,cut,text,prompt,options\nhow,instructions,x,,,Left ![k](a.png)\n"
        "how,instructions,y,,,Right\nt,,x,a.png\nt,,y,f.gif,0.7\n"
        + "".join(f"n{number},,,,,Story {number},Why?,![k](a.png)|No\n" for number in range(13)),
        "a.png": png(),
        "f.gif": gif("red", "blue", "green"),
    }
    upload = SimpleUploadedFile("lab.zip", zipped(files).read())
    page = BeautifulSoup(submit_and_wait(researcher, NEW_STUDY, folder=upload, slug="s").text, "html.parser")
    sections = page.select(".folder-block:not(.ours)")
    assert [(each.h2.text.split(), len(each.select("h3"))) for each in sections] == [
        (["instructions", "x"], 1),
        (["instructions", "y"], 1),
        (["task", "x"], 14),
        (["task", "y"], 14),
    ]
    assert [each.li.p.text for each in sections[2:]] == ["a.png", "f.gif · stopped at 0:00.7"]

    def strongest_colour(section):
        data = base64.b64decode(section.img["src"].partition(",")[2])
        return "rgb"[np.argmax(Image.open(io.BytesIO(data)).getpixel((5, 5)))]

    assert [strongest_colour(sections[place]) for place in (0, 2, 3)] == ["r", "r", "b"]
    assert strongest_colour(page.select_one(".options")) == "r"
