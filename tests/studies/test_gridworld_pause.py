"""Where a gridworld study's walks pause, and what its researcher is told of that."""

import io

import pytest

from models_engine.gridworld.editor_trials import GenerationOptions, generate_trials
from studies.admin.owned import admin_url
from studies.design.archive import copy_study, import_study, packed
from studies.design.checklist import checklist
from studies.design.drafts import draft_of
from studies.design.generation import create_study
from studies.design.parts import changed
from studies.document import Step
from studies.results.cohort import Cohort
from studies.results.report import report_now
from tests.studies.building import SMALL, design_of, published, set_draft, small_design, unwatched, work
from tests.studies.forms import submit
from tests.studies.taking import finishers

CUE = "counting the steps so far gives away"


def pauses_half_way(design):
    return all(step.cut == len(step.stimulus.actions) // 2 for _, step in design.steps() if step.cut)


def is_warned(study, design):
    return CUE in " ".join(checklist(study, design).advice)


def generated(study):
    work()
    study.refresh_from_db()
    return draft_of(study)


def test_the_default_pause_varies_and_draws_no_warning(study):
    design = study.live.design
    assert not pauses_half_way(design)
    assert (design.notes, is_warned(study, design)) == ((), False)


def test_the_papers_design_is_one_tick_and_says_what_it_gives_away(researcher, study):
    url = admin_url(study, "parameters")
    assert "gives away" in researcher.get(url).context["form"]["set_paper_design"].help_text
    submit(researcher, url, set_paper_design=True)
    design = generated(study)
    assert design == small_design(walks="any", goal_question="tries", pause="half")
    assert study.recipe["parameters"]["pause"] == "half"
    assert CUE in researcher.get(admin_url(study, "publish")).text


def test_a_half_way_pause_is_told_before_publishing_and_in_the_report(owner):
    study = published(small_design(pause="half", training_trials=1), owner)
    assert not is_warned(study, study.live.design)
    study.recipe["parameters"]["pause"] = "half"
    assert is_warned(study, study.live.design)
    study.live.runs.exclude(model="nearest").delete()
    finishers(study, 2)
    work()
    assert CUE in " ".join(report_now(Cohort(study), unwatched).notes)


def test_walks_that_come_with_no_note_are_warned_of_too(study):
    def from_the_editor(pause):
        trials = generate_trials(GenerationOptions(pause=pause), 0)
        return design_of(*(Step.of(trial, key=f"t{n}", title="Watch") for n, trial in enumerate(trials)))

    assert is_warned(study, changed(small_design(pause="half"), notes=()))
    assert is_warned(study, from_the_editor("halfway"))
    assert not is_warned(study, from_the_editor(GenerationOptions().pause))


@pytest.mark.parametrize("way", ["itself", "a copy", "an archive"])
def test_a_stored_study_is_generated_anew_with_the_pause_that_it_had(researcher, owner, way):
    study = create_study("old", owner, "gridworld", SMALL | {"pause": "half"}, seed=0)
    set_draft(study, small_design(pause="half"))
    if way == "a copy":
        study = copy_study(study, "new", study.owner)
    if way == "an archive":
        study = import_study(io.BytesIO(b"".join(packed(study))), "old.zip", "new", study.owner, unwatched)
    submit(researcher, admin_url(study, "parameters"), set_training_trials=4)
    assert generated(study) == small_design(pause="half", training_trials=4)
