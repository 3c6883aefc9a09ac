"""Nothing after the cut reaches a browser or a model."""

import pytest

from models_engine.catalog import OBSERVERS
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.gridworld.world import World
from studies.document import Step
from studies.models import Response, ScriptPass, Visit
from tests.studies.building import design_of, published, work
from tests.studies.taking import Taker

WORLD = World(start=(5, 5), objects=((5, 9), (1, 6), (9, 1), (9, 9)))
TO_BLUE = ("right", "right", "right", "right")
TO_GREEN = ("right", "up", "up", "up", "up")


def trial(actions, **changes):
    episode = Episode(world=WORLD, actions=actions)
    settings = {
        "truths": {"next_action": actions[1], "goal": episode.consumed},
        "factors": {"preferred_object": episode.consumed},
        "key": f"to-{episode.consumed}",
    }
    return Step(
        title="Watch",
        stimulus=episode,
        cut=1,
        questions=(NEXT_ACTION, GOAL),
        reveal=True,
        **settings | changes,
    )


@pytest.fixture(params=["another future", "another truth"])
def twins(request, owner):
    other = (
        trial(TO_GREEN) if request.param == "another future" else trial(TO_BLUE, truths={"goal": "purple"})
    )
    return published(design_of(trial(TO_BLUE)), owner, "one"), published(design_of(other), owner, "two")


def test_the_bytes_sent_before_an_answer_do_not_depend_on_what_follows_the_cut(twins):
    def look(study):
        # The media key is made from the pseudonym, so each visit in turn gets the same one.
        Visit.objects.update(pseudonym="pother")
        taker = Taker(study)
        Visit.objects.filter(token=taker.token).update(pseudonym="psame")
        return taker.look()

    first, second = map(look, twins)

    assert first.json()["step"]["stimulus"]["path"] == [[5, 5], [5, 6]]
    assert first.content == second.content
    assert dict(first.headers) == dict(second.headers)


def test_a_refusal_does_not_depend_on_it_either(twins):
    first, second = (Taker(study).send(1, "right", "nowhere") for study in twins)

    assert first.status_code == 400
    assert first.content == second.content


def test_no_prediction_depends_on_it(twins):
    work()

    def predictions(study):
        passes = ScriptPass.objects.filter(run__version__study=study)
        items = study.live.design.blocks[0].steps[0].item_ids
        return {stored.run.label: [stored.predictions[item] for item in items] for stored in passes}

    assert set(predictions(twins[0])) == {"ibl", "bayesian", "nearest", "chance"} <= set(OBSERVERS)
    assert predictions(twins[0]) == predictions(twins[1])


def test_the_reveal_comes_only_when_every_answer_of_the_trial_is_stored(owner):
    taker = Taker(published(design_of(trial(TO_GREEN)), owner))

    assert taker.send(1, "up", "").status_code == 400
    assert not Response.objects.exists()
    assert taker.look().json()["reveal"] is None

    assert taker.send(1, "up", "blue").json()["reveal"]["stimulus"]["consumed"] == "green"
    assert taker.send(1, "up", "green").json()["code"] == "already_answered"
    assert list(Response.objects.order_by("slot").values_list("answer", flat=True)) == ["up", "blue"]


def test_a_trial_without_a_reveal_never_shows_its_ending(owner):
    taker = Taker(published(design_of(trial(TO_GREEN).model_copy(update={"reveal": False})), owner))

    assert b"green" not in taker.send(1, "up", "blue").content + taker.look().content


def test_no_screen_of_the_preset_names_an_item_a_factor_or_the_condition(study):
    taker, sent = Taker(study), []
    taker.go_until(lambda step: sent.append(taker.look().content.decode()))

    steps = [step for _, step in study.live.design.steps()]
    hidden = {taker.visit.condition, taker.visit.script.name, "truths", "complexity", "preferred_object"}
    hidden |= {item for step in steps for item in step.item_ids}
    assert len(sent) == len(taker.visit.plan)
    assert [word for word in hidden if word in "".join(sent)] == []
