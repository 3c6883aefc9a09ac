"""What every entry of the catalog must do, tried on the trials of every preset."""

from functools import cache

import pytest
from django.contrib.staticfiles import finders

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.questions import walk
from studies.design.presets import PRESETS
from studies.document import Design
from tests.studies.building import unwatched


@cache
def designs():

    return [preset.build(preset.Parameters(conditions=1), 0, unwatched) for preset in PRESETS.values()]


def steps():
    return [step for design in designs() for _, step in design.steps()]


@pytest.mark.parametrize("slug", catalog.OBSERVERS)
def test_an_observer_answers_and_a_reset_makes_it_new(slug):
    script = [step.showing() for step in steps() if step.stimulus]
    observer = catalog.observer_class(slug)(seed=5)
    first = walk(observer, script)
    assert any(prediction for trial in first for prediction in trial)
    assert walk(observer, script) == first == walk(catalog.observer_class(slug)(seed=5), script)


@pytest.mark.parametrize("slug", catalog.OBSERVERS)
def test_an_observer_refuses_a_parameter_that_it_does_not_have(slug):
    with pytest.raises(InputError, match="dekay"):
        catalog.observer_class(slug)(dekay=1)


@pytest.mark.parametrize("kind", catalog.STIMULUS_KINDS)
def test_a_stimulus_kind_survives_json_and_has_a_renderer(kind):
    stimulus = next(step.stimulus for step in steps() if step.stimulus and step.stimulus.kind == kind)
    assert catalog.read_stimulus(stimulus.model_dump(mode="json")) == stimulus
    assert finders.find(f"player/stimuli/{kind}.js")


def test_a_design_keeps_its_items_through_json():
    for design in designs():
        reread = Design.model_validate_json(design.model_dump_json())
        assert [step.item_ids for _, step in reread.steps()] == [step.item_ids for _, step in design.steps()]


def test_an_unknown_slug_lists_the_known_ones():
    with pytest.raises(InputError, match="ibl, bayesian"):
        catalog.observer_class("ibm")
    with pytest.raises(InputError, match="gridworld"):
        catalog.read_stimulus({"kind": "maze"})
