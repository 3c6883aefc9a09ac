"""An upgrade outdates only the runs whose model has changed, and never mixes its old and new predictions."""

import pytest

from models_engine import catalog
from studies.design.publishing import publish
from studies.modelling.runs import is_outdated, queue_run, run_again
from studies.models import Run, ScriptPass
from tests.studies.building import set_draft, small_design, work


@pytest.fixture
def upgrade(monkeypatch):
    def upgrade():
        monkeypatch.setattr(catalog.observer_class("nearest"), "version", "2")
        catalog.installed_version.cache_clear()

    yield upgrade
    catalog.installed_version.cache_clear()


def outdated():
    return {run.label for run in Run.objects.all() if is_outdated(run)}


def test_only_the_runs_of_a_model_whose_version_was_raised_are_outdated(study, upgrade):
    assert outdated() == set()
    upgrade()
    assert outdated() == {"nearest"}


@pytest.mark.parametrize("needs_more", ["a new script", "a new version of the study"])
def test_a_changed_model_answers_nothing_more_until_it_is_run_again(study, upgrade, needs_more):
    work()
    upgrade()
    passes = ScriptPass.objects.filter(run__label="nearest")
    if needs_more == "a new script":
        passes.first().delete()
        queue_run(Run.objects.get(label="nearest"))
    else:
        set_draft(study, small_design(training_trials=4))
        publish(study)
    old = set(passes.values_list("pk", flat=True))
    work()
    assert set(passes.values_list("pk", flat=True)) == old
    assert "must not mix two programs" in Run.objects.filter(label="nearest").latest("pk").error

    run_again(study, "nearest")
    work()
    assert passes.exists()
    assert not passes.filter(pk__in=old).exists()
    assert set(Run.objects.filter(label="nearest").values_list("code_version", "error")) == {("2", "")}
