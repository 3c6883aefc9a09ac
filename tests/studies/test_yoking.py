"""A model has seen just what the person had seen."""

from collections import defaultdict

import pytest

from models_engine import catalog
from models_engine.questions import Observer
from studies.design.drafts import change_draft
from studies.design.parts import changed
from studies.design.publishing import publish
from studies.modelling.showings import showings_for_models
from studies.models import Script, ScriptPass
from tests.studies.building import export, published, small_design, work
from tests.studies.taking import Taker, finishers


def as_asked(question):
    """Its wording and options, but for the order of those, which may be a person's own."""
    options = sorted(question["format"]["options"], key=lambda option: option["value"])
    return (
        question["key"],
        question["prompt"],
        question["required"],
        question["format"] | {"options": options},
    )


class Recorder(Observer):
    walks = []

    def reset(self):
        self.seen = []

    def predict(self, evidence, question):
        if not self.seen:
            Recorder.walks.append(self.seen)
        self.seen.append((as_asked(question.model_dump(mode="json")), evidence.for_player()))
        # The prediction says how much it has seen, so that it can be traced to its person and its place.
        share = len(self.seen) / 100
        return dict(zip(question.format.values, (share, 1 - share), strict=False))

    def observe(self, reveal):
        self.seen.append(("reveal", reveal.for_player()))


@pytest.fixture
def recorded(monkeypatch):
    monkeypatch.setitem(catalog.OBSERVERS, "recorder", f"{__name__}:Recorder")
    monkeypatch.setattr(Recorder, "walks", [])
    return Recorder.walks


def shown_to(taker):
    seen = []

    def note(step):
        if reveal := taker.look().json()["reveal"]:
            seen.append(("reveal", reveal["stimulus"]))
        if step["round"]:
            seen.extend((as_asked(question), step["stimulus"]) for question in step["questions"])

    taker.go_until(note)
    return seen


def test_a_model_is_shown_what_each_browser_was_sent_in_the_same_order(owner, recorded):
    study = published(small_design(shuffle=True), owner)
    study.live.runs.exclude(label="recorder").delete()
    people = [shown_to(Taker(study)) for _ in range(4)]
    work()

    assert [len(seen) for seen in people] == [3 * 3 + 3 * 2] * 4
    assert all(seen in recorded for seen in people)
    assert len(recorded) == Script.objects.count()

    predicted = [row for row in export(study, "predictions") if 0 < float(row["probability"]) < 0.5]
    places = {(row["participant"], row["item"]): round(100 * float(row["probability"])) for row in predicted}
    by_person = defaultdict(list)
    for row in export(study, "responses"):
        if row["role"] == "task":
            by_person[row["participant"]].append(places[row["participant"], row["item"]])
    # Each training trial has two questions and then a reveal.
    assert list(by_person.values()) == [[1, 2, 4, 5, 7, 8, *range(10, 16)]] * 4


def test_people_with_the_same_order_share_one_pass(study):
    finishers(study, 6)
    work()

    assert Script.objects.count() == 2
    assert ScriptPass.objects.filter(run__label="ibl").count() == 2


def test_a_learning_model_answers_a_shared_item_by_the_training_that_each_person_had(study):
    conditions = {taker.visit.pseudonym: taker.visit.condition for taker in finishers(study, 4)}
    work()

    test_items = {row["item"] for row in export(study, "items") if row["block"] == "test"}
    predicted = defaultdict(list)
    for row in export(study, "predictions"):
        if row["model"] == "ibl" and row["item"] in test_items:
            predicted[row["participant"]].append(row["probability"])
    distinct = {(conditions[person], tuple(shares)) for person, shares in predicted.items()}
    assert len(predicted) == 4
    assert sorted(condition for condition, _ in distinct) == ["set1", "set2"]
    assert len({shares for _, shares in distinct}) == 2


def test_a_model_is_shown_the_instructions_whether_or_not_the_draft_was_edited(owner):
    def shown(study):
        return [showing.text for showing in showings_for_models(study.live.scripts.earliest("pk"))]

    study = published(small_design(), owner)
    before = shown(study)
    assert "You will watch **the same agent**" in before[1]
    change_draft(study, "Mend a typo", lambda design: changed(design, title="Another title"))
    publish(study)
    assert (study.live.number, shown(study)) == (2, before)
