"""Published means frozen."""

import pytest

from models_engine.errors import InputError
from studies.design.generation import build_draft, delete_study, regenerate
from studies.design.publishing import publish
from studies.modelling.runs import add_run
from studies.models import Content, Pool, Response, Study, Version
from studies.models.design import load_design
from studies.models.frozen import FrozenError
from studies.results.cohort import Cohort
from studies.results.report import report_now
from tests.studies.building import SMALL, export, set_draft, small_design, unwatched
from tests.studies.taking import Taker, finishers

REWORDED = "You may stop at any time."


def consent_text(taker):
    return taker.look().json()["step"]["html"]


def test_a_draft_reaches_previews_only_and_people_under_way_keep_their_version(study):
    early = Taker(study)
    set_draft(study, small_design(consent_text=REWORDED))

    assert REWORDED in consent_text(Taker(study, Pool.PREVIEW))
    assert REWORDED not in consent_text(Taker(study))

    assert publish(study).number == 2
    assert REWORDED in consent_text(Taker(study))
    assert REWORDED not in consent_text(early)
    assert early.finish()["outcome"] == "complete"
    assert {row["version"] for row in export(study, "responses")} == {"1"}


def test_publishing_an_unchanged_draft_makes_no_version(study):
    build_draft(unwatched, study.pk)

    assert publish(study).number == 1


def test_a_changed_recipe_cannot_be_published_before_it_is_built(study):
    set_draft(study, small_design(consent_text=REWORDED))
    regenerate(study, SMALL, seed=1)

    with pytest.raises(InputError, match="being generated anew"):
        publish(study)


@pytest.mark.parametrize("model", [Version, Content, Response])
def test_frozen_rows_cannot_be_changed(study, model):
    Taker(study).send(1, "yes")

    with pytest.raises(FrozenError):
        model.objects.get().save()
    with pytest.raises(FrozenError):
        model.objects.update()


def test_a_stored_design_reads_back_whole_with_the_same_item_ids(db):
    design = small_design(questionnaires=True)
    load_design.cache_clear()
    read = load_design(Content.store(design).hash)

    assert read.model_dump() == design.model_dump()
    assert [step.item_ids for _, step in read.steps()] == [step.item_ids for _, step in design.steps()]


def test_the_report_pools_unchanged_items_over_versions_with_every_model(study):
    add_run(study, "steep", "bayesian", {"beta": 5})
    finishers(study, 2)
    set_draft(study, small_design(consent_text=REWORDED))
    publish(study)
    finishers(study, 3)

    groups = report_now(Cohort(study), unwatched).to_json()["groups"]

    (goal,) = (group for group in groups if (group["block"], group["question"]) == ("test", "goal"))
    assert (goal["participants"], goal["items"]) == (5, 3)
    assert set(goal["models"]) == {"ibl", "bayesian", "nearest", "chance", "steep"}


def test_a_study_can_be_deleted_only_until_a_real_person_enters(study):
    taker = Taker(study)
    with pytest.raises(InputError, match="People have taken"):
        delete_study(study)

    taker.visit.delete()
    finishers(study, 1, Pool.SIMULATED)
    delete_study(study)
    assert not Study.objects.exists()


def test_text_that_researchers_write_is_never_markup(study):
    set_draft(study, small_design(consent_text="<script>x()</script> [a](javascript:x()) **b**"))

    assert consent_text(Taker(study, Pool.PREVIEW)) == (
        "<p>&lt;script&gt;x()&lt;/script&gt; [a](javascript:x()) <strong>b</strong></p>\n"
    )
