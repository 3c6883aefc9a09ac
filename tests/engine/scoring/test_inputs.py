"""Which rows count, and what a faulty file is told."""

import pytest

from models_engine.errors import InputError
from models_engine.scoring import score
from models_engine.scoring.inputs import dataset as dataset_module
from tests.engine.scoring.building import dataset_from_text, group_of, predictions, responses

PEOPLE = "participant,item,answer,truth\np1,i1,a,a\np1,i2,b,a\np2,i1,a,a\n"
MODELS = "model,item,answer,probability\nm,i1,a,0.75\nm,i1,b,0.25\nm,i2,b,1\n"
BATCH = (
    "HITId,Title,AssignmentId,WorkerId,AssignmentStatus,Input.image,Input.truth,Answer.label,Approve,Reject\n"
    "H1,Name it,A1,p1,Approved,i1,a,a\nH2,Name it,A2,p1,Submitted,i2,a,b\n"
    "H1,Name it,A3,p2,Approved,i1,a,a\nH2,Name it,A4,p3,Rejected,i2,a,c\n"
)


def scored(people=PEOPLE, models=MODELS, columns=None):
    return score(dataset_from_text(people, models, columns), resamples=100)


@pytest.mark.parametrize(
    ("people", "models", "message"),
    [
        (PEOPLE + "\np1,i1,b,a\n", MODELS, "people.csv, row 6: a duplicate response: .*'p1'.*'i1' in row 2"),
        (PEOPLE + "p2,i2,b,b\n", MODELS, "people.csv, row 5: item 'i2' has two truths: 'b' here, and 'a' in row 3"),
        (PEOPLE + ",i2,b,a\n", MODELS, "people.csv, row 5: the participant is empty"),
        (PEOPLE.replace("answer", "choice"), MODELS, "people.csv has no column 'answer'.*answer=THEIRS"),
        ("participant,item,answer,options\np,i1,c,a|b\n", MODELS, "people.csv, row 2: the answer 'c' is not an op"),
        ("participant,item,answer,options\np,i1,a,a|c\n", MODELS, "models.csv, row 3: the answer 'b' is not an op"),
        ("participant,item,answer,format\np,i1,a,slider\n", MODELS, "people.csv, row 2: the format must be"),
        ("participant,item,answer,format\np,i2,1,number\n", MODELS, "models.csv, row 4: the question takes a num"),
        ("participant,item,answer,finished\np,i1,a,soon\n", MODELS, "people.csv, row 2: finished must be 1 or 0"),
        ("participant,item,answer,simulated\np,i1,a,0\nq,i1,a,1\n", MODELS, "row 3: it is simulated, but row 2"),
        ("participant,item,answer,question\np,i1,a,x\np,i1,a,y\n", MODELS, "models.csv, row 2: .*question column"),
        (PEOPLE, MODELS.replace("0.25", "0.15"), "models.csv, row 2: .*'m' for item 'i1' sum to 0.9, not 1"),
        (PEOPLE, MODELS.replace("0.75", "75"), "models.csv, row 2: the probability must be .* not '75'"),
        (PEOPLE, MODELS.replace("0.25", "NaN"), "models.csv, row 3: the probability must be .* not 'NaN'"),
        (PEOPLE, MODELS + "m,i2,b,1\n", "models.csv, row 5: a duplicate prediction: .* in row 4"),
        (PEOPLE, "model,item,answer\nm,i1,a\nm,i1,b\n", "models.csv, row 2: .*need a probability column"),
        (PEOPLE, "model,item,answer\nm,I1.png,a\n", "models.csv, row 2: no shared items: 'I1.png'.*like 'i1'"),
        (PEOPLE, "model,item,answer,participant\nm,i1,a,7\n", "models.csv, row 2: no shared participants"),
        (PEOPLE, "model,item,answer\n", "models.csv has a header, but no predictions"),
        (PEOPLE, "model,item,answer\n" + "".join(f"{n},i1,a\n" for n in range(51)), "51 models. The limit is 50"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)  # fmt: skip
def test_a_fault_is_named_with_its_file_and_row(people, models, message):
    with pytest.raises(InputError, match=message):
        dataset_from_text(people, models)


@pytest.mark.parametrize(
    ("limit", "what"), [("MAX_PARTICIPANTS", "2 participants"), ("MAX_ITEMS_IN_GROUP", "2 items in a group")]
)
def test_limits(monkeypatch, limit, what):
    monkeypatch.setattr(dataset_module, limit, 1)
    with pytest.raises(InputError, match=f"people.csv has {what}. The limit is 1"):
        dataset_from_text(PEOPLE, MODELS)


def test_only_first_answers_of_finished_and_included_people_count():
    report = scored(
        "participant,item,answer,truth,position,finished,excluded\n"
        "p1,i1,b,a,10,1,0\np1,i1,a,a,9,1,0\np1,i2,,a,3,1,0\np2,i1,b,a,1,0,0\np3,i1,b,a,1,TRUE,yes\n"
    )
    assert report.groups[0].humans["accuracy"].value == 1
    assert report.participation.model_dump() == {
        **dict.fromkeys(["counted", "unfinished", "excluded", "responses", "skipped", "repeats"], 1),
        "timed_out": 0,
        "page_failed": 0,
        "failed_attention": None,
        "unattributed": False,
    }


def test_na_is_an_answer_and_ids_stay_text():
    people = "participant,item,answer\n007,01,NA\n7,01,None\n7,1,na\n"
    (group,) = scored(people, "model,item,answer\nm,01,NA\n").groups
    assert (group.participants, group.items, group.models["m"]["agreement"].value) == (2, 2, 0.5)


def test_answers_that_differ_only_in_spelling_get_a_warning():
    assert "'A' and 'a' count as different" in scored(models="model,item,answer\nm,i1,A\n").findings()[0]


def test_rounded_probabilities_are_rescaled():
    (group,) = scored(models="model,item,answer,probability\nm,i1,a,.33\nm,i1,b,.33\nm,i1,c,.33\n").groups
    assert group.models["m"]["expected_accuracy"].value == pytest.approx(1 / 3)


def test_a_european_spreadsheet_with_other_names_gives_the_same_report():
    people = "Study 1\n\n" + PEOPLE.replace("participant,item", "Subject ID,ITEM").replace(",", ";")
    models = MODELS.replace(",", ";").replace(".", ",")
    assert scored(people, models, {"participant": "subject id"}) == scored()


def test_a_prediction_for_a_participant_beats_a_general_one():
    (group,) = scored(models="model,item,answer,participant\nm,i1,b,\nm,i1,a,p2\n").groups
    assert group.models["m"]["agreement"].value == 0.5


@pytest.mark.parametrize(
    "columns",
    [
        None,
        {"participant": "WorkerId", "item": "Input.image", "truth": "Input.truth", "answer": "Answer.label"},
    ],
)
def test_a_mechanical_turk_batch_is_read_without_its_rejected_work(columns):
    report = scored(BATCH, columns=columns)
    assert report.groups == scored().groups
    assert report.participation.excluded == 1


def test_a_batchs_input_can_be_mapped_to_a_factor():
    batch = "HITId,WorkerId,Input.image,Input.x,Answer.label\nH1,p1,i1,easy,a\nH2,p1,i2,hard,b\n"
    (group,) = scored(batch, columns={"difficulty": "Input.x"}).groups
    assert [breakdown.factor for breakdown in group.factors] == ["difficulty"]


def test_each_answer_column_of_a_batch_is_a_question():
    batch = "HITId,WorkerId,Input.image,Answer.goal,Answer.move\nH1,p1,i1,a,up\n"
    report = scored(batch, "model,item,question,answer\nm,i1,goal,a\nm,i1,move,down\n")
    found = {group.question: group.models["m"]["agreement"].value for group in report.groups}
    assert found == {"goal": 1, "move": 0}


def test_a_batch_with_one_truth_and_two_answers_is_ambiguous():
    with pytest.raises(InputError, match=r"Say which to score, as in answer=Answer\.goal"):
        scored("HITId,WorkerId,Input.image,Input.truth,Answer.goal,Answer.move\nH1,p1,i1,a,a,up\n")


def test_ids_that_differ_only_in_case_get_a_warning():
    dataset = dataset_from_text(
        "participant,item,answer\nP1,i,a\np1,i,b", "model,item,answer\nIBL,i,a\nibl,i,b"
    )
    assert [note.partition(".")[0] for note in dataset.notes] == [
        "'P1' and 'p1' count as different participants",
        "'IBL' and 'ibl' count as different models",
    ]


def test_a_model_that_codes_its_answers_otherwise_gets_a_warning():
    (note,) = group_of(responses("ab", "aa"), predictions(coded="01", plain="ab")).notes
    assert note.startswith("No answer of coded, such as '0', is a truth or any person's answer.")


@pytest.mark.parametrize(
    ("people", "models", "cause"),
    [
        ("p,i,a", "IBL,i,a,0.5\nibl,i,b,0.5", "'IBL' and 'ibl' count as different models"),
        ("p,i,a", "m,i,a,\nm,i,b,0.5", "sum to 1.5, not 1. An empty probability counts as 1"),
        ("", "m,i,a,1", "people.csv has a header, but no responses"),
    ],
)
def test_a_refusal_names_the_likely_slip(people, models, cause):
    with pytest.raises(InputError, match=cause):
        dataset_from_text(f"participant,item,answer\n{people}", f"model,item,answer,probability\n{models}")
