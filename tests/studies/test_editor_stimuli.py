"""Pictures and gridworlds in the editor."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from models_engine.gridworld.editor_trials import as_drawing
from models_engine.gridworld.world import COMPLEX_DELTA, delta
from studies import jobs
from studies.models import Job, Study
from tests.studies.building import work
from tests.studies.by_hand import (
    answer,
)
from tests.studies.forms import picture
from tests.studies.taking import Taker


def test_a_picture_reaches_only_the_visit_that_has_come_to_its_step(editor):
    editor.save(
        "edit_step",
        1,
        0,
        picture=picture(),
        picture_words='A "red" [square]',
        text="![](http://127.0.0.1:9/x.png) <b>",
    )
    editor.save("edit_step", 2, 0, picture=picture("blue", "JPEG"))
    editor.save("publish")
    step = answer(Taker(editor.study), "yes")["step"]
    red, blue = editor.study.pictures.order_by("pk")
    folder = f"/api/v1/media/{step['media_key']}/pictures/"
    assert (
        step["html"]
        == f'<p> &lt;b&gt;</p>\n<p><img src="{folder}{red.hash}" alt="A &quot;red&quot; [square]"></p>\n'
    )
    assert Client().get(folder + red.hash).content == bytes(red.data)
    assert Client().get(folder + blue.hash).status_code == 404
    assert Client().get(folder.replace("-2.", "-3.") + blue.hash).status_code == 404


@pytest.mark.parametrize("data", [b"<svg onload='alert(1)'/>", picture().read()[:45]])
def test_what_is_no_whole_picture_is_refused(editor, data):
    assert (
        "is not a whole PNG" in editor.post("edit_step", 1, 0, picture=SimpleUploadedFile("x.png", data)).text
    )


@pytest.mark.parametrize("agent", ["q-learning", "ibl", "random"])
def test_gridworlds_are_generated_by_agent_and_complexity_and_added_once(editor, agent):
    editor.save(
        "generate", 2, set_count=2, set_agent=agent, set_complexity="complex", set_preferred="green", seed=1
    )
    work()
    Job.objects.update(status="queued")
    jobs.run(Job.objects.get().pk)
    generated = editor.design.blocks[2].steps[3:]
    assert [step.key for step in generated] == ["grid_1", "grid_2"]
    for step in generated:
        assert delta(step.stimulus.world, "green") >= COMPLEX_DELTA
        assert step.truths == {
            "next_action": step.stimulus.actions[int(step.cut)],
            "goal": step.stimulus.consumed,
        }
        assert step.factors["agent"] == agent


def test_a_drawn_gridworld_gets_its_truths_from_its_walk_and_brings_the_models(editor):
    editor.save("publish")
    editor.save("draw", 2, grid="B.G\n.S#\nO.P", moves="u l", cut=1, reveal=True)
    assert editor.design.blocks[2].steps[3].truths == {"next_action": "left", "goal": "blue"}
    editor.save("redraw", 2, 3, moves="DR", cut=0)
    step = editor.design.blocks[2].steps[3]
    assert (as_drawing(step.stimulus), step.truths) == (
        ("B.G\n.S#\nO.P", "DR"),
        {"next_action": "down", "goal": "purple"},
    )
    for fields, cause in [
        ({"grid": "B.G\n.S.\nO.."}, "one purple object"),
        ({"grid": "B#G\n#S.\nO.P"}, "must be reachable"),
        ({"moves": "DRU"}, "go on after an object"),
        ({"cut": 2, "reveal": False}, "Pause earlier"),
    ]:
        assert cause in editor.post("redraw", 2, 3, **fields).text
    editor.save("publish")
    assert "ibl" in [run.label for run in Study.objects.get().live.runs.all()]
