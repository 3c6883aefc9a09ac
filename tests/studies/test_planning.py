"""Power and chosen test grids, from the command and the admin."""

import json
from decimal import Decimal

import pytest
from django.core.management import call_command

from models_engine.errors import InputError
from models_engine.planning import choices
from studies.admin.owned import admin_url
from studies.design.generation import create_study
from studies.document import Role, Step
from studies.modelling.runs import add_run
from studies.models import Job, Run, Study
from studies.results.cohort import Cohort
from studies.results.planning import contenders, scripts_of
from studies.results.report import report_now
from tests.studies.building import SMALL, design_of, published, set_draft, small_design, unwatched, work
from tests.studies.forms import submit

QUICK = ("--studies", "20", "--max-participants", "3")


@pytest.fixture
def draft(owner, monkeypatch):
    monkeypatch.setattr(choices, "KINDS_OF_PEOPLE", 2)
    study = create_study("s", owner, "gridworld", SMALL, seed=0)
    set_draft(study, small_design())
    Study.objects.update(base_pay=Decimal("1.50"), bonus_cap=Decimal("0.25"), currency="EUR")
    return study


def test_the_command_plans_a_draft_at_the_study_s_pay(draft, capsys):
    call_command("plan", "s", "--models", "bayesian", "nearest", "--block", "training", "--json", *QUICK)
    printed = json.loads(capsys.readouterr().out)
    assert (printed["block"], printed["trials"], printed["currency"]) == ("training", 3, "EUR")
    assert [(row["participants"], row["cost"]) for row in printed["power"]] == [
        (2, [3, 3.5]),
        (3, [4.5, 5.25]),
    ]


def test_the_admin_shows_progress_then_the_result_then_that_the_draft_has_moved_on(draft, researcher):
    settings = {"first": "nearest", "second": "chance", "set_studies": 20, "set_max_participants": 2}
    page = submit(researcher, admin_url(draft, "new_plan"), **settings).url
    assert "data-progress" in researcher.get(page).text
    work()
    assert "3.00 to 3.50 EUR" in researcher.get(page).text
    assert b"nearest against chance" in researcher.get(f"{page}&file=power.svg").content
    for tail in ("&file=other.svg", "&file=power.exe"):
        assert researcher.get(page + tail).status_code == 404
    assert "no longer kept" in researcher.get(page + "0", follow=True).text
    assert "for these trials only" in researcher.get(page).text
    assert "has changed" not in researcher.get(page).text
    set_draft(draft, small_design(shuffle=True))
    assert "has changed" in researcher.get(page).text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("ibl", "bayes"), "no model bayes that can be run. Choose from ibl, bayesian"),
        (("nearest", "chance", "--block", "tests"), "no block of trials named tests"),
        (("nearest", "chance", "--lapse", "2"), "lapse: it must be less"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(draft, arguments, cause):
    with pytest.raises(InputError, match=cause):
        call_command("plan", "s", "--models", *arguments)
    assert not draft.power_plans.exists()
    assert not Job.objects.exists()


def test_a_draft_without_trials_has_nothing_to_plan(draft):
    set_draft(draft, design_of(Step(key="a", title="A"), role=Role.PAGES))
    with pytest.raises(InputError, match="nothing to plan"):
        call_command("plan", "s", "--models", "ibl", "chance")


def test_a_run_is_planned_with_its_own_parameters(study):
    add_run(study, "strict", "bayesian", {"beta": 9}, seed=3)
    strict = contenders(study)["strict"].observer()
    assert (strict.parameters.beta, strict.seed) == (9, 3)


def test_shuffled_trials_are_planned_in_many_orders():
    plain, shuffled = (scripts_of(small_design(shuffle=flag), owner_id=0, seed=0) for flag in (False, True))
    assert (len(plain), len(shuffled), shuffled[:2]) == (2, 12, plain)
    assert len({tuple(shown.trial.key for shown in script) for script in shuffled}) > 6


def test_the_report_says_that_chosen_grids_were_selected(owner):
    design = small_design(test_grids="chosen", first_model="nearest", candidates=30)
    study = published(design, owner)
    Run.objects.all().delete()
    assert "were selected, from 30 candidates" in report_now(Cohort(study), unwatched).findings()[-1]
    assert small_design().notes == ()


@pytest.mark.slow
def test_the_command_prints_tables_and_writes_its_figures(draft, capsys, tmp_path):
    call_command("plan", "s", "--models", "bayesian", "nearest", "--out", tmp_path, *QUICK)
    assert "3, as designed" in capsys.readouterr().out
    assert {path.stem for path in tmp_path.iterdir()} == {"plan", "power", "trials", "grids"}


def test_the_overview_links_to_the_analysis_that_it_quotes_however_many_follow(draft, researcher):
    settings = {"first": "nearest", "second": "chance", "set_studies": 20, "set_max_participants": 2}
    quoted = submit(researcher, admin_url(draft, "new_plan"), **settings).url
    work()
    for _ in range(21):
        submit(researcher, admin_url(draft, "new_plan"), **settings)
        researcher.post(admin_url(Job.objects.first(), "cancel"))
    assert f'href="{quoted}">See the power' in researcher.get(admin_url(draft)).text
    assert "3.00 to 3.50 EUR" in researcher.get(quoted).text
