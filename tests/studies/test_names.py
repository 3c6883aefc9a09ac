"""A lab's names are kept as typed, and no two are confused."""

import csv
import io
import json
import zipfile

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.questions import Question
from models_engine.questions.names import could_be_one_name
from models_engine.scoring import Dataset, read_predictions, read_responses
from models_engine.tables import column_name
from models_engine.tables.formulas import guarded, unguarded
from studies.admin.owned import admin_url
from studies.design.drafts import draft_of
from studies.design.publishing import publish
from studies.document import MAX_TRIALS, Role
from studies.importing.imported_answers import upload_answers
from studies.importing.short_names import with_names_of
from studies.importing.writer import packed_folder
from studies.modelling.item_names import ItemNames
from studies.models import Pool
from studies.results.cohort import Cohort
from studies.results.dataset.writer import packed_dataset
from tests.studies.building import export, export_bytes, work
from tests.studies.folders import (
    INPUTS,
    as_csv,
    imported,
    item_ids,
    loaded_again,
    opened_study,
    read,
    written,
)
from tests.studies.forms import submit
from tests.studies.taking import finishers

CONDITIONS = {
    "conditions-signs": ("CS+", "CS-"),
    "conditions-numbers": ("-1", "1"),
    "conditions-cyrillic": ("опыт", "контроль"),
}


@pytest.mark.parametrize("name", CONDITIONS)
def test_each_answer_is_filed_under_its_own_condition(owner, name):
    first, second = CONDITIONS[name]
    study = opened_study(owner, INPUTS / name)
    assert imported(study, "condition", "answer") == [("p1", first, "drawer"), ("p2", second, "bag")]
    finishers(study, 2)
    assert {unguarded(row["condition"]) for row in export(study, "participants")} == {first, second}


def test_a_question_keeps_its_name(owner):
    study = opened_study(owner, INPUTS / "question-name")
    (row,) = (row for row in export(study, "items") if row["role"] == "task")
    assert (row["question"], row["item_name"]) == ("Größe", "keys/Größe")


def test_a_model_recognises_its_question_in_any_letter_case():
    goal = Question(key="Next action", prompt="?", format={"kind": "text"})
    assert catalog.observer_class("btom").answers(goal)


AWKWARD = [
    *("CS+", "CS-", "CS", "-1", "1", "1.5", "15", "1,5", "p<.5", "p>.5", "Ab", "aB", "Größe", "Q1.1", "Q11"),
    *(
        "α",
        "β",
        "条件",
        "対照",
        "שלום",
        "=1+1",
        "@x",
        "'q",
        'say "no"',
        "a/b",
        "a:b",
        "a|b",
        "a;b",
        "row_id",
        "🙂",
    ),
    *(
        "NA",
        "None",
        "0",
        "007",
        "7",
        "1e3",
        "<b>",
        "x.correct",
        "x",
        "__proto__",
        "n" * 120 + "1",
        "n" * 120 + "2",
    ),
]
NAMES = st.sampled_from(AWKWARD) | st.text(st.sampled_from("aAb+-._1 ßя条"), min_size=1, max_size=4).map(
    lambda name: " ".join(name.split())
).filter(bool)


def two(**options):
    pairs = st.lists(NAMES, min_size=2, max_size=2, **(options or {"unique": True}))
    return pairs.filter(lambda pair: not could_be_one_name(*pair))


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(two(), two(), two(), two(), two(unique_by=column_name))
def test_no_two_names_are_confused_from_a_folder_to_its_exports_and_back(
    owner, tmp_path, conditions, blocks, trials, questions, factors
):
    places = [(c, b, t, q) for c in conditions for b in blocks for t in trials for q in questions]
    screens = list(dict.fromkeys(place[:3] for place in places))
    header = ["condition", "block", "trial", "question", "text", "prompt", "type", *factors]
    rows = [
        [*place, f"Story {screens.index(place[:3])}", "How many?", "number", *place[1:3]] for place in places
    ]
    # Each answer is the number of its place, so it shows where it was filed.
    answers = [[f"p{conditions.index(c)}", c, b, f"{t}/{q}", n] for n, (c, b, t, q) in enumerate(places)]
    files = {
        "trials.csv": as_csv([map(guarded, row) for row in (header, *rows)]),
        "conditions.csv": as_csv([["condition"], *([guarded(name)] for name in conditions)]),
        "responses.csv": as_csv([["participant", "condition", "block", "item", "answer"], *answers]),
    }
    with transaction.atomic():
        study = opened_study(owner, written(tmp_path, files))
        columns = [guarded(f"factor_{name}" if name == "row_id" else name) for name in factors]
        filed = imported(study, "answer", "condition", "block", "trial", "question", *columns)
        assert {int(row[1]): row[2:] for row in filed} == {
            n: (*each, *each[1:3]) for n, each in enumerate(places)
        }

        header, *people = csv.reader(io.StringIO(export_bytes(study, "wide", imported=True).decode()))
        assert len(set(header)) == len(header)
        of_items = [
            place
            for place, column in enumerate(header)
            if "." in column and any(row[place] for row in people)
        ]
        assert sorted(int(row[place]) for row in people for place in of_items if row[place]) == list(
            range(len(places))
        )

        groups = Dataset.from_frames(
            read_responses(export_bytes(study, "responses", imported=True), "r.csv")
        ).groups
        assert {(group.block, group.question) for group in groups} == {
            (b, q) for b in blocks for q in questions
        }
        downloaded = read(io.BytesIO(b"".join(packed_folder(study)))).task
        assert downloaded.blocks == read(tmp_path).task.blocks
        transaction.set_rollback(True)


def screens_of(tmp_path, table):
    task = read(written(tmp_path, {"trials.csv": table})).task
    return [(block.key, step.name, len(step.questions)) for block, step in task.steps()]


def test_trials_that_differ_in_letter_case_are_two_screens(tmp_path):
    assert screens_of(tmp_path, "trial,prompt\nAb,One?\naB,Two?\n") == [("task", "Ab", 1), ("task", "aB", 1)]
    assert "“Ab” and “aB” are two trials" in read(tmp_path).notes[0]


@pytest.mark.parametrize("slip", ["Main.", "Ｍａｉｎ", "MAIN"])
def test_a_stray_stop_or_wide_letters_make_no_second_block(tmp_path, slip):
    with pytest.raises(InputError, match=f"row 3: the block “{slip}” is “Main” in row 2"):
        screens_of(tmp_path, f"trial,block,prompt\na,Main,One?\nb,{slip},Two?\n")


@pytest.mark.parametrize("column", ["trial", "block", "condition", "scenario", "name"])
def test_names_that_could_be_a_slip_are_refused(tmp_path, column):
    other = "page" if column == "trial" else "trial"
    with pytest.raises(InputError, match=f"row 3: the {column} “control” is “Control” in row 2"):
        screens_of(tmp_path, f"{other},{column},prompt\na,Control,One?\nb,control,Two?\n")


@pytest.mark.parametrize(
    ("rows", "screens"),
    [
        ("1,practice,A,Why?\n1,,B,Why?\n", [("practice", "1", 1), ("task", "1", 1)]),
        (
            "1,practice,A,Why?\n1,,A,How?\n2,,B,How?\n",
            [("practice", "1", 1), ("task", "1", 1), ("task", "2", 1)],
        ),
        ("1,practice,A,Why?\n1,,,How?\n2,,B,How?\n", [("practice", "1", 2), ("task", "2", 1)]),
        ("1,practice,A,Why?\n1,,A,How?\n", [("practice", "1", 2)]),
        ("1,,A,Why?\n1,practice,B,Why?\n,,,How?\n", [("task", "1", 1), ("practice", "1", 2)]),
    ],
)
def test_an_empty_block_is_the_task_unless_the_row_only_adds_a_question(tmp_path, rows, screens):
    assert screens_of(tmp_path, "trial,block,text,prompt\n" + rows) == screens


def test_a_row_that_asks_a_question_again_is_a_trial_of_its_own(tmp_path):
    table = "trial,block,name,prompt\n1,practice,q,Why?\n1,,q,How?\n"
    assert screens_of(tmp_path, table) == [("practice", "1", 1), ("task", "1", 1)]


def test_an_empty_block_that_could_mean_either_is_refused(tmp_path):
    with pytest.raises(InputError, match="row 3: with its block empty, this row could be a trial of its own"):
        screens_of(tmp_path, "trial,block,prompt\n1,practice,Why?\n1,,How?\n2,,How?\n")


def test_a_data_set_has_no_row_id_and_its_factors_are_as_typed(owner, tmp_path):
    trials = "trial,text,prompt,options,row_id,Größe\n" + "".join(
        f"t{n},S{n},Which?,a|b,x,{n % 2}\n" for n in range(4)
    )
    study = opened_study(owner, written(tmp_path, {"trials.csv": trials}))
    finishers(study, 3)
    work()
    archive = zipfile.ZipFile(io.BytesIO(b"".join(packed_dataset(Cohort(study, Pool.REAL)))))
    (name,) = (name for name in archive.namelist() if name.endswith("responses_data.csv"))
    responses = read_responses(archive.read(name), name)
    assert list(responses)[-2:] == ["Größe", "factor_row_id"]
    assert '"Größe"' in json.dumps(json.loads(archive.read("results/report.json")), ensure_ascii=False)
    assert list(Dataset.from_frames(responses).groups[0].factors) == ["Größe"]


def test_a_factor_is_matched_in_predictions_in_any_letter_case():
    rows = "".join(f"p{n},i{item},{'ab'[n % 2]},{'xy'[n % 2]}\n" for n in range(6) for item in range(3))
    predicted = "".join(f"m,i{item},{answer},{cue}\n" for item in range(3) for answer, cue in ("ax", "by"))
    responses = read_responses(f"participant,item,answer,Cue Side\n{rows}".encode(), "r.csv")
    predictions = read_predictions(f"model,item,answer,cue_side\n{predicted}".encode(), "p.csv")
    assert Dataset.from_frames(responses, predictions).groups[0].split_by == ("Cue Side",)


def test_places_are_set_for_conditions_of_any_name(owner, researcher):
    study = opened_study(owner, INPUTS / "conditions-signs")
    submit(researcher, admin_url(study, "places"), **{"quota_CS%2B": 3, "quota_CS-": 4})
    study.refresh_from_db()
    assert study.quotas == {"CS+": 3, "CS-": 4}


SHORT = "condition,block,trial,text,question,prompt,options,cue_side\n{}".format(
    "cs,main_part,keys,Plus.,my_look,Where?,a|b,l\ncs_2,main_part,keys,Minus.,my_look,Where?,a|b,r\n"
)
TYPED = "condition,block,trial,text,question,prompt,options,Cue side\n{}".format(
    "CS-,Main part,keys,Minus.,My look,Where?,a|b,r\nCS+,Main part,keys,Plus.,My look,Where?,a|b,l\n"
)
ANSWERS = "participant,condition,item,answer\np1,CS+,keys/My look,a\np2,CS-,keys/My look,b\n"


def test_a_study_with_short_names_keeps_them_and_files_each_answer_rightly(owner, tmp_path):
    study = opened_study(owner, written(tmp_path, {"trials.csv": SHORT}), has_short_names=True)
    before = {step.item_ids for _, step in study.live.design.steps(Role.TASK)}
    files = {
        "trials.csv": TYPED + "Neu!,Main part,keys,New.,My look,Where?,a|b,l\n",
        "responses.csv": ANSWERS,
    }
    for _ in range(2):
        loaded_again(study, written(tmp_path, files))
        publish(study)
        assert before < {step.item_ids for _, step in study.live.design.steps(Role.TASK)}
        assert study.live.design.conditions == ("cs_2", "cs", "Neu!")
        assert imported(study, "condition", "block", "question", "cue_side", "answer") == [
            ("p1", "cs", "main_part", "my_look", "l", "a"),
            ("p2", "cs_2", "main_part", "my_look", "r", "b"),
        ]


@pytest.mark.parametrize(
    ("short", "typed", "kept"),
    [
        ({"cs": "tone", "cs_2": "light"}, {"CS-": "light"}, ("cs_2",)),
        ({"condition": "a", "condition_2": "b"}, {"Новое": "new", "Опыт": "b"}, ("Новое", "condition_2")),
        (
            {"condition_1": "a", "condition_2": "b"},
            {"2": "new", "1": "newer"},
            ("condition_2", "condition_1"),
        ),
        ({"condition_1": "a", "condition_2": "b"}, {"1": "b", "-1": "a"}, ("condition_2", "condition_1")),
        ({"condition_1": "a", "condition_2": "b"}, {"1": "a", "3": "c"}, ("condition_1", "3")),
        ({"cs": "same", "cs_2": "same"}, {"CS+": "same", "CS-": "same"}, ("cs", "cs_2")),
        ({"big_hall": "a", "other": "b"}, {"Big hall": "new", "other": "a"}, ("big_hall", "other")),
    ],
)
def test_a_short_name_goes_only_to_the_condition_that_it_stood_for(tmp_path, short, typed, kept):
    def task(stories):
        rows = "".join(f"t,{condition},{story},Why?\n" for condition, story in stories.items())
        return read(written(tmp_path, {"trials.csv": "trial,condition,text,prompt\n" + rows})).task

    assert with_names_of(task(short), task(typed)).task.conditions == kept


def test_a_cell_means_a_name_in_another_letter_case_unless_its_own_looks_meant(tmp_path):
    task = read(written(tmp_path, {"trials.csv": "trial,condition,prompt\na,Ab,Why?\nb,other,How?\n"})).task
    meant = ItemNames([task]).conditions_meant(["Ab", "AB", "aB", "Other", "other-"])
    assert meant == {"Ab": "Ab", "AB": "Ab", "aB": "", "Other": "other", "other-": ""}


def test_any_other_study_takes_its_new_names(owner, tmp_path):
    study = opened_study(owner, written(tmp_path, {"trials.csv": SHORT}))
    loaded_again(study, written(tmp_path, {"trials.csv": TYPED}))
    assert (draft_of(study).conditions, list(item_ids(draft_of(study)))) == (("CS-", "CS+"), ["keys/My look"])


@pytest.mark.parametrize(
    ("short", "typed", "is_plain"),
    [
        (("condition_1", "condition_2"), ("1", "2"), True),
        (("cafe", "big_hall"), ("Café", "Big hall"), True),
        (("condition_1", "condition_2"), ("-1", "1"), False),
        (("condition_1", "condition_2"), ("1", "1"), False),
        (("cs", "cs_2"), ("CS-", "CS-"), False),
    ],
)
def test_uploaded_answers_find_a_short_name_only_if_it_is_plain_which(
    owner, tmp_path, short, typed, is_plain
):
    trials = "trial,condition,text,prompt,options\nall,,Story,Which?,a|b\n" + "".join(
        f"p,{each},{each},,\n" for each in short
    )
    study = opened_study(owner, written(tmp_path, {"trials.csv": trials}), has_short_names=True)
    table = as_csv(
        [["participant", "condition", "item", "answer"], *([n, typed[n], "all/which", "a"] for n in (0, 1))]
    )
    if is_plain:
        upload_answers(study, table.encode(), "r.csv", "Elsewhere")
        assert imported(study, "condition") == [("0", short[0]), ("1", short[1])]
    else:
        with pytest.raises(InputError, match=r"row 2: the study has no condition .* would fit several"):
            upload_answers(study, table.encode(), "r.csv", "Elsewhere")


def test_eml_keeps_its_tags_and_conditions(tmp_path):
    queries = [{"tag": tag, "type": "single-slider", "prompt": tag} for tag in ("вина", "похвала")]
    files = {
        "config.json": json.dumps(
            {"experimentFlow": [{"name": name, "blocks": [["t"]]} for name in ("CS+", "CS-")]}
        ),
        "trial.jsonl": json.dumps({"id": "t", "text": "A story", "queries": queries}),
        "human_data_ind.json": json.dumps({"t": {"вина": [10], "похвала": [90]}}),
    }
    contents = read(written(tmp_path, files))
    ids = item_ids(contents.task)
    assert contents.task.conditions == ("CS+", "CS-")
    assert contents.answers.people[0].answers == ((ids["t/вина"], "10"), (ids["t/похвала"], "90"))


@pytest.mark.slow
def test_as_many_trials_load_as_the_manual_says(owner, tmp_path):
    rows = "".join(f"t{n},Story {n},q,Which?,a|b\n" for n in range(MAX_TRIALS))
    study = opened_study(owner, written(tmp_path, {"trials.csv": "trial,text,name,prompt,options\n" + rows}))
    assert len(item_ids(study.live.design)) == 5000
    with pytest.raises(InputError, match=r"has 5,001 trials\. The limit is 5,000"):
        read(
            written(
                tmp_path, {"trials.csv": f"trial,text,name,prompt,options\n{rows}more,More,q,Which?,a|b\n"}
            )
        )
