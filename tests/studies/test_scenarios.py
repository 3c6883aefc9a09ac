"""A lab's trials as people and models meet them: in scenarios, dealt out, cut, and with feedback."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL.PngImagePlugin import PngInfo

from models_engine import catalog
from models_engine.questions import Observer
from studies.design.publishing import publish
from studies.design.trial_order import Held, draw_plan, scenario_ids
from studies.document import Role
from studies.modelling.runs import add_run
from studies.participation.screens import media_key
from studies.participation.simulation import simulate
from tests.studies.building import export, unwatched, work
from tests.studies.by_hand import asks, block, choice, design_with
from tests.studies.folders import gif, loaded, opened_study, png, written
from tests.studies.taking import Taker, finishers

FILM = (
    "trial,scenario,stimulus,cut,for_models,text,question,prompt,type,options,truth\n"
    "secret-1,plot,secret.gif,0.5,told.txt,First,goal,Where?,weights,up|down,up\n"
    "secret-2,plot,secret.gif,1,,Second,goal,Where?,weights,up|down,up\n"
    "secret-3,,secret.png,,,,goal,Where?,weights,up|down,down\n"
    "secret-4,,,,,Only words,goal,Where?,weights,up|down,\n"
)


def film(path, *colours):
    title = PngInfo()
    title.add_text("Title", "secret")
    files = {"secret.gif": gif(*colours), "secret.png": png(pnginfo=title), "told.txt": "A red sky."}
    return written(path, files | {"trials.csv": FILM, "instructions.md": "Look well."})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.integers(1, 3), min_size=2, max_size=9), hand=st.integers(1, 9), seed=st.integers(0, 99)
)
def test_scenarios_stay_whole_and_are_dealt_evenly(sizes, hand, seed):
    steps = [
        asks(f"s{number}_{part}", choice("q", "a", "b"), scenario=f"s{number}")
        for part in range(3)
        for number, size in enumerate(sizes)
        if part < size
    ]
    check = block(Role.ATTENTION, asks("check", choice("check", "a", "b"), "a"))
    design, dealt = design_with(block(Role.TASK, *steps, shuffle=True, per_person=hand), check), Counter()
    ids = scenario_ids(design.blocks[0]).values()
    for turn in range(25):
        held = {scenario: Held(dealt[number]) for number, scenario in enumerate(ids)}
        keys = [
            design.at(place)[1].key
            for place in draw_plan(design, "all", random.Random(seed + turn), held=held)
        ]
        own = [int(key[1]) for key in keys if key.endswith("_0")]
        assert len(set(own)) == min(hand, len(sizes))
        for number in own:
            start = keys.index(f"s{number}_0")
            assert keys[start : start + sizes[number]] == [
                f"s{number}_{part}" for part in range(sizes[number])
            ]
        dealt.update(own)
        assert max(dealt.values()) - min(dealt[number] for number in range(len(sizes))) <= 1


def test_people_who_come_in_turn_get_every_scenario_equally(owner, tmp_path):
    study = opened_study(owner, film(tmp_path, "red", "blue"), per_person=1)
    finishers(study, 6)
    answered = Counter(row["item_name"] for row in export(study, "responses") if row["role"] == "task")
    assert answered == {f"secret-{number}/goal": 2 for number in range(1, 5)}


def test_nothing_after_a_cut_and_no_name_reaches_the_browser(owner, tmp_path):
    def first_trial(slug, *colours):
        taker = Taker(opened_study(owner, film(tmp_path / slug, *colours), slug))
        step = taker.go_until(lambda step: step["round"])["step"]
        url = f"/api/v1/media/{step.pop('media_key')}/1.mp4"
        return taker, step, taker.client.get(url).getvalue()

    taker, step, clip = first_trial("a", "red", "green", "blue")
    assert (step, clip) == first_trial("b", "red", "yellow", "black", "white")[1:]
    assert clip != first_trial("c", "pink", "green", "blue")[2]
    assert step["ahead"] == []
    assert (
        taker.client.get(f"/api/v1/media/{media_key(taker.visit, step['position'] + 1)}/1.mp4").status_code
        == 404
    )

    later = taker.go_until(lambda step: "Second" in step["html"])["step"]
    assert (step["from"], later["from"]) == (0, 0.5)
    still = taker.go_until(lambda step: step["title"] == "Look and answer")["step"]
    picture = taker.client.get(f"/api/v1/media/{still['media_key']}/1.png").getvalue()
    assert picture.startswith(b"\x89PNG")
    assert b"secret" not in picture + clip + str([step, later, still]).encode()


def test_the_next_scenario_of_a_shuffled_block_loads_ahead(owner, tmp_path):
    table = "trial,stimulus,prompt,options\n" + "".join(f"t{n},{n}.png,Which?,a|b\n" for n in range(4))
    files = {f"{n}.png": png((n, 0, 0)) for n in range(4)} | {"trials.csv": table}
    taker = Taker(opened_study(owner, written(tmp_path, files), shuffle=True))
    step = taker.go_until(lambda step: step["round"] and step["ahead"])["step"]
    (url,) = step["ahead"]
    assert taker.client.get(url).status_code == 200
    assert (
        taker.client.get(f"/api/v1/media/{media_key(taker.visit, step['position'] + 2)}/1.png").status_code
        == 404
    )
    assert f"/{taker.send(step['position'], 'a').json()['step']['media_key']}/" in url


def test_feedback_waits_for_the_end_of_its_scenario_and_adds_up_points(owner, tmp_path):
    taker = Taker(opened_study(owner, film(tmp_path, "red", "blue"), feedback=True))
    first = taker.go_to_trial()
    assert taker.send(first, "up|down").json()["feedback"] is None
    told = taker.send(first + 1, "up=9|down=1").json()["feedback"]
    assert [(line["answer"], line["truth"], line["points"]) for line in told["lines"]] == [
        ("up 50%, down 50%", "up", 8),
        ("up 90%, down 10%", "up", 10),
    ]
    assert taker.look().json()["feedback"] == told
    third = taker.go_to_trial()
    assert taker.send(third, "up").json()["feedback"]["total"] == 18


class Witness(Observer):
    """Notes all that it is shown."""

    asked = []

    def predict(self, evidence, question):
        colours = [part.pictures()[-1].getpixel((0, 0)) for part in getattr(evidence, "parts", ())]
        screens = [
            (each.text, each.description, [truth for _, truth in each.feedback]) for each in self.screens_seen
        ]
        self.asked.append(([colour.index(max(colour)) for colour in colours], screens))
        return {"up": 0.75, "down": 0.25}


@pytest.fixture
def witness(monkeypatch):
    monkeypatch.setitem(catalog.OBSERVERS, "witness", f"{__name__}:Witness")
    monkeypatch.setattr(Witness, "asked", [])
    monkeypatch.setattr(Witness, "runs_by_default", False)
    return Witness


def test_a_model_gets_the_pages_the_text_the_media_to_its_cut_and_the_feedback(owner, tmp_path, witness):
    study = opened_study(owner, film(tmp_path, "red", "blue", "green"), feedback=True)
    add_run(study, "witness", "witness", {})
    work()
    page, first, second = (
        ("Look well.", "", []),
        ("First", "A red sky.", []),
        ("Second", "", ["up=1", "up=1"]),
    )
    assert witness.asked == [
        ([0], [page, first]),
        ([2], [page, first, ("Second", "", [])]),
        ([0], [page, first, second, ("", "", [])]),
        ([], [page, first, second, ("", "", ["down=1"]), ("Only words", "", [])]),
    ]
    assert "models were also given a description" in study.live.design.notes[0]


@pytest.mark.django_db(transaction=True)
def test_a_model_that_does_not_learn_is_added_to_a_draft_and_answers_each_item_once(
    owner, tmp_path, witness, monkeypatch
):
    monkeypatch.setattr(witness, "learns_from_reveals", False)
    study = loaded(owner, film(tmp_path, "red", "blue"), shuffle=True)
    add_run(study, "witness", "witness", {})
    publish(study)
    simulate(study, 12, batch="b", progress=unwatched)
    work()
    assert study.live.scripts.count() > 1
    assert [len(screens) for _, screens in witness.asked] == [2, 3, 2, 2]
    assert len(export(study, "predictions", simulated=True)) == 12 * 4 * 2
    given = {row["answer"] for row in export(study, "responses", simulated=True) if row["role"] == "task"}
    assert given == {"up=1", "up=0.5|down=0.5"}
