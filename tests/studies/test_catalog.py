"""What every entry of the catalog must do, tried on the trials of every preset."""

from functools import cache
from pkgutil import resolve_name

import numpy as np
import pytest
from django.contrib.staticfiles import finders

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.mazes.food_trucks import food_truck_trials
from models_engine.mazes.questions import goal_question
from models_engine.media.video.clip import Clip
from models_engine.questions import Choice, Option, Question, Trial, fingerprint, walk
from models_engine.usar import LabelledMission
from models_engine.usar.video_study.decision_points import TEAM_KINDS, Point, rescuer_candidates
from models_engine.usar.video_study.segments import Pacing, segment_trials
from models_engine.usar.video_study.speech import lines_of, utterance_trials
from studies import upgrades
from studies.design.presets import PRESETS
from studies.document import Design
from studies.domains.usar.instructions import legends_page
from studies.importing import EXAMPLE
from tests.engine.mazes.building import maze
from tests.engine.usar.logs import as_logs
from tests.studies.building import unwatched
from tests.studies.folders import read
from tests.studies.video_building import short_reading


@cache
def designs():
    """The designs of the presets that need no files. The others' steps are made below, without a database."""
    plain = ((PRESETS["gridworld"], {"pause": "half"}), (PRESETS["false-belief"], {}))
    return [preset.build(preset.Parameters(conditions=1, **given), 0, unwatched) for preset, given in plain]


@cache
def steps():
    labelled = LabelledMission(short_reading().mission, ())
    clips = {"digest": "a" * 64, "length_s": 60}
    team = [Point(time_s=20 + turn, kind=kind) for turn, kind in enumerate(TEAM_KINDS)]
    seen = next(
        each for each in rescuer_candidates(labelled.mission, "Red", 10) if each.kind == "marker_seen"
    )
    trials = [
        *segment_trials(labelled, team, Pacing(), **clips),
        *segment_trials(labelled, [seen.point], Pacing(), view="Red", **clips),
        *utterance_trials(lines_of(labelled.mission), 1, 3, True, np.random.default_rng(0))[0],
        Trial(stimulus=Clip(sources=[{"recording": "a" * 64}], stretches=[{"start_s": 0, "end_s": 1}])),
        legends_page(),
    ]
    return [*(step for design in designs() for _, step in design.steps()), *trials]


def examples():
    """For a kind that none of those shows."""
    kinds = map(resolve_name, catalog.STIMULUS_KINDS.values())
    options = [Option(value=level, label=level) for level in ("Low", "Middle", "High")]
    question = Question(key="level", prompt="Which?", format=Choice(options=options))
    plain = [Trial(stimulus=kind.read(kind.example), questions=[question]) for kind in kinds if kind.example]
    keyed = maze()
    return [
        *plain,
        *food_truck_trials(6, 0)[0],
        Trial(stimulus=keyed, cut=4, questions=[goal_question(keyed)]),
    ]


# If one of these fails, the model's predictions have changed. Raise its `version`, and record both anew.
PREDICTIONS = {
    "btom": ("1", "332af3e9b9ac"),
    "ibl": ("2", "65f840caf6c7"),
    "ibl-paper": ("1", "837af80ea931"),
    "halfway": ("1", "c1285c8ceb0c"),
    "bayesian": ("1", "c64f193214c6"),
    "nearest": ("1", "66267e10ef83"),
    "count-rule": ("1", "bcdf6445231d"),
    "keywords": ("1", "062d82963b07"),
    "pace-baseline": ("1", "a1b416065294"),
    "region-baseline": ("1", "163e73ed63c6"),
    "habit-baseline": ("1", "b683d42eb0db"),
    "chance": ("1", "1725645051b5"),
}


def rounded(prediction):
    if isinstance(prediction, dict):
        return {option: round(share, 6) for option, share in prediction.items()}
    return prediction and round(prediction, 6)


def test_the_presets_items_keep_their_ids():
    items = [step.item_id(question) for step in steps() for question in step.questions]
    assert fingerprint(items)[:12] == "93e82f3561df"


# The networks and the language model have tests of their own.
@pytest.mark.parametrize(
    "slug",
    [
        slug
        for slug in catalog.OBSERVERS
        if not ((own := catalog.observer_class(slug)).needs_neural or own.is_remote)
    ],
)
def test_an_observer_predicts_as_its_version_did_and_a_reset_makes_it_new(slug):
    script = list(as_logs((step.showing() for step in steps() if step.stimulus), short_reading().mission))
    observer = catalog.observer_class(slug)(seed=5)
    if not any(observer.understands(showing.evidence) for showing in script):
        script = [trial.showing() for trial in examples()]
    first = walk(observer, script)
    assert any(prediction is not None for trial in first for prediction in trial)
    found = fingerprint([list(map(rounded, trial)) for trial in first])[:12]
    assert (catalog.observer_version(slug), found) == PREDICTIONS.get(slug)
    assert walk(observer, script) == first == walk(catalog.observer_class(slug)(seed=5), script)


@pytest.mark.parametrize(("model", "recorded"), [("ibl", "ec9a81cc4d6a"), ("ibl-walk", "473cf27da30a")])
def test_a_stored_run_of_an_earlier_ibl_goes_on_predicting_as_it_did_and_the_report_says_how(model, recorded):
    run = upgrades.model_and_parameters({"model": model, "parameters": {}})
    ibl = catalog.observer_class(run["model"])
    script = [step.showing() for step in steps() if step.stimulus]
    # ibl-walk did not understand swaps.
    is_swap = [model == "ibl-walk" and showing.evidence.kind == "swap-gridworld" for showing in script]
    observer = ibl(seed=5, **run["parameters"])
    found = iter(walk(observer, [showing for showing, skip in zip(script, is_swap, strict=True) if not skip]))
    given = [
        [None] * len(showing.questions) if skip else next(found)
        for showing, skip in zip(script, is_swap, strict=True)
    ]
    assert fingerprint([list(map(rounded, trial)) for trial in given])[:12] == recorded
    assert upgrades.code_version(run["model"], "1") == catalog.observer_version("ibl")
    assert (ibl.caveat_for({}), "unlike ibl" in ibl.caveat_for(run["parameters"])) == ("", True)


@pytest.mark.parametrize("slug", catalog.OBSERVERS)
def test_an_observer_refuses_a_parameter_that_it_does_not_have(slug):
    with pytest.raises(InputError, match="dekay"):
        catalog.observer_class(slug)(dekay=1)


@pytest.mark.parametrize("kind", catalog.STIMULUS_KINDS)
def test_a_stimulus_kind_survives_json_and_has_a_renderer(kind):
    shown = [*steps(), *examples(), *(step for _, step in read(EXAMPLE).task.steps())]
    stimulus = next(step.stimulus for step in shown if step.stimulus and step.stimulus.kind == kind)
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
        catalog.read_stimulus({"kind": "labyrinth"})
