"""Likert and select-all questions in a study: predicted, simulated, exported and scored."""

import numpy as np
import pytest

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.questionnaires.beliefs import Story
from models_engine.questions import MultipleChoice, Observer, Question
from models_engine.scoring import Dataset, read_predictions, read_responses, score
from studies.design.checklist import checklist
from studies.document import Role, Step
from studies.modelling.runs import add_run
from studies.modelling.uploaded_predictions import upload_predictions
from studies.models import Pool
from studies.participation.simulation import simulate
from studies.results.cohort import Cohort
from studies.results.report import report_now
from tests.studies.building import export, export_bytes, unwatched, work
from tests.studies.by_hand import block, choice, design_with, open_study
from tests.studies.taking import finishers

SURE = choice("sure", *"1234567", scale=True)
SEEN = Question(
    key="seen", prompt="Which?", format=MultipleChoice(options=choice("x", *"abc").format.options)
)


def task(trials=6):
    stories = (Story(paragraphs=(str(number),)) for number in range(1, trials + 1))
    steps = (
        Step(key=f"s{n}", title="Rate", stimulus=own, questions=(SURE, SEEN)) for n, own in enumerate(stories)
    )
    return block(Role.TASK, *steps)


class Reader(Observer):
    def predict(self, evidence, question):
        number = int(evidence.paragraphs[0])
        return number + 0.6 if question.key == "sure" else {"a": number % 2, "b": 1, "c": number / 20}


@pytest.mark.django_db(transaction=True)
def test_a_model_may_predict_between_the_points_and_is_ranked_by_correlation(owner, monkeypatch):
    monkeypatch.setitem(catalog.OBSERVERS, "reader", f"{__name__}:Reader")
    study = open_study(owner, task())
    add_run(study, "again", "reader", {})
    simulate(study, 8, batch="b", observer="reader", progress=unwatched)
    report = report_now(Cohort(study, Pool.SIMULATED), unwatched)

    seen, sure = report.groups
    assert (seen.format, sure.format) == ("multiple", "rating")
    assert min(group.models["reader"]["correlation"].value for group in report.groups) > 0.95
    assert sure.humans["mean"].value == pytest.approx(4.1, abs=0.2)
    assert [(own.model, own.rank) for own in sure.standings] == [
        ("again", 1),
        ("reader", 1),
        ("chance", None),
    ]
    assert sure.models["chance"]["agreement"].value == pytest.approx(1 / 7)
    responses, predictions = (export_bytes(study, table, True) for table in ("responses", "predictions"))
    frames = read_responses(responses, "r.csv"), read_predictions(predictions, "p.csv")
    assert score(Dataset.from_frames(*frames)).groups == report.groups


def test_an_upload_takes_numbers_points_and_ticks(owner):
    study = open_study(owner, task())
    finishers(study, 1)
    work()
    sure, seen, other = (row["item"] for row in export(study, "items")[:3])
    rows = f"m,{sure},4.6,1\nm,{other},2,0.5\nm,{other},3,0.5\nm,{seen},a,0.9\nm,{seen},b,0.8"
    upload_predictions(study, f"model,item,answer,probability\n{rows}".encode(), "mine.csv")
    stored = {
        (row["item"], row["answer"]): float(row["probability"])
        for row in export(study, "predictions")
        if row["model"] == "m" and float(row["probability"])
    }
    assert stored == {
        (sure, "4.6"): 1,
        (other, "2"): 0.5,
        (other, "3"): 0.5,
        (seen, "a"): 0.9,
        (seen, "b"): 0.8,
    }
    with pytest.raises(InputError, match=r"row 2: .* names 'high', which is not an option"):
        upload_predictions(study, f"model,item,answer\nm,{sure},high".encode(), "mine.csv")


def test_a_simulated_participant_s_ratings_have_the_predicted_mean():
    rng, words = np.random.default_rng(0), choice("x", "low", "middle", "high", scale=True)
    assert np.mean([int(SURE.format.sample(4.6, rng)) for _ in range(2000)]) == pytest.approx(4.6, abs=0.04)
    assert [words.format.sample(rating, rng) for rating in (-3, 2, 9)] == ["low", "middle", "high"]


@pytest.mark.parametrize("trials", [4, 5])
def test_the_checklist_says_when_too_few_items_can_give_no_clear_verdict(editor, trials):
    advice = " ".join(checklist(editor.study, design_with(task(trials))).advice)
    assert ("asks sure and seen of only 4 items" in advice) == (trials == 4)
