"""Power and chosen test grids, from the command and the admin."""

import json
from collections import Counter
from decimal import Decimal

import pytest
from django.core.management import call_command

from models_engine.errors import InputError
from models_engine.planning import choices
from studies.admin.owned import admin_url
from studies.design.drafts import draft_of
from studies.design.generation import create_study
from studies.design.planned_scripts import scripts_of
from studies.document import Role, Step
from studies.importing.imported_answers import upload_answers
from studies.modelling.derived import forget_what_was_made_from
from studies.modelling.runs import add_run
from studies.models import Job, Run, Study
from studies.results.cohort import Cohort
from studies.results.planning import contenders, read_power
from studies.results.report import report_now
from tests.studies.building import SMALL, design_of, published, set_draft, small_design, unwatched, work
from tests.studies.folders import loaded, opened_study, written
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


def stories(tmp_path, settings="", **tables):
    """A folder of twelve stories with a slider, in two moods."""
    rows = [
        f"t{number},Story {number},q,How bad?,slider,{'glum' if number % 2 else 'glad'}"
        for number in range(12)
    ]
    files = {"trials.csv": "\n".join(["trial,text,question,prompt,type,mood", *rows])}
    files |= {f"{name}.csv": "\n".join(lines) for name, lines in tables.items()}
    return written(tmp_path, files | ({"settings.csv": f"setting,value\n{settings}"} if settings else {}))


@pytest.fixture
def piloted(owner, tmp_path):
    """Five simulated people, as imported answers, and two models' uploaded predictions."""
    responses = [f"p{who},t{item}/q,{7 * item + who * item % 5}" for who in range(5) for item in range(12)]
    models = [
        f"{name},t{item}/q,{item * step % 90}"
        for name, step in (("up", 7), ("odd", 37))
        for item in range(12)
    ]
    tables = {
        "responses": ["participant,item,answer", *responses],
        "predictions": ["model,item,answer", *models],
    }
    return opened_study(owner, stories(tmp_path, **tables))


def test_uploaded_predictions_of_sliders_are_planned_with_the_imported_people_s_noise(piloted, capsys):
    call_command("plan", "s", "--models", "up", "odd", "--json", *QUICK)
    printed = json.loads(capsys.readouterr().out)
    assert (printed["question"], printed["compared_by"], printed["power"][-1]["power"]) == (
        "q",
        "correlation",
        1,
    )
    assert (printed["noise"]["pilot"], printed["noise"]["participants"]) == ("imported", 5)
    assert printed["noise"]["answers"] < 2


def test_the_form_starts_with_two_models_that_answer_the_same_items(owner, researcher, tmp_path):
    rows = ["model,item,answer", "a,t0/q,1", "b,t1/q,1", "c,t0/q,2"]
    study = opened_study(owner, stories(tmp_path, predictions=rows))
    fields = researcher.get(admin_url(study, "new_plan")).context["form"].fields
    assert (fields["first"].initial, fields["second"].initial) == ("a", "c")


def test_a_plan_goes_with_a_person_of_its_pilot_and_a_given_noise_needs_none(piloted):
    call_command("plan", "s", "--effect", "mood", "--size", "30", *QUICK)
    call_command("plan", "s", "--effect", "mood", "--size", "30", "--noise", "9", *QUICK)
    forget_what_was_made_from(piloted.visits.first())
    assert read_power(piloted.power_plans.get()).noise.answers == pytest.approx(9)


def test_a_plan_goes_when_its_pilots_answers_are_replaced(piloted):
    call_command("plan", "s", "--effect", "mood", "--size", "30", *QUICK)
    upload_answers(piloted, b"participant,item,answer\nother,t0/q,5\n", "r.csv", "Later")
    assert not piloted.power_plans.exists()


def test_the_admin_plans_an_effect_in_a_draft_with_no_models(owner, researcher, tmp_path):
    study = loaded(owner, stories(tmp_path))
    assert admin_url(study, "new_plan") in researcher.get(admin_url(study)).text
    page = submit(
        researcher, admin_url(study, "new_plan"), set_size=90, set_studies=20, set_max_participants=5
    ).url
    work()
    assert "power to find an effect of 90 in the mean answer" in researcher.get(page).text
    assert b"The effect of mood" in researcher.get(f"{page}&file=power.svg").content


def test_power_is_not_offered_where_there_is_nothing_to_compare(owner, researcher, tmp_path):
    study = loaded(
        owner, written(tmp_path, {"trials.csv": "trial,text,prompt,type\na,Story,How bad?,slider"})
    )
    assert admin_url(study, "new_plan") not in researcher.get(admin_url(study)).text
    assert "nothing to plan yet" in researcher.get(admin_url(study, "new_plan"), follow=True).text


def test_people_who_get_some_of_the_trials_are_planned_with_even_hands(owner, tmp_path):
    scripts = scripts_of(draft_of(loaded(owner, stories(tmp_path, "per_person,3"))), owner.pk, seed=0)
    assert {len(script) for script in scripts} == {3}
    assert list(Counter(shown.trial.key for script in scripts for shown in script).values()) == [3] * 12
