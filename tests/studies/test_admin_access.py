"""Every page of every row, as its owner, an outsider and a stranger."""

import pytest
from django.test import Client
from django.urls import reverse

from models_engine.usar import Upload
from studies import admin
from studies.admin.owned import OwnedAdmin, admin_url
from studies.modelling.label_tables import add_label_table
from studies.modelling.missions import queue_simulation
from studies.modelling.replications import start_replication
from studies.modelling.timelines import start_timeline
from studies.models import Mission, TrainedModel, User
from studies.results.comparisons import TableFile, start_comparison
from tests.studies.building import export, work
from tests.studies.taking import finishers

OWNED = {model: pages for model, pages in admin.site._registry.items() if isinstance(pages, OwnedAdmin)}


@pytest.fixture
def rows(study, owner):
    """One of each kind, each with the last part of its longer paths."""
    (taker,) = finishers(study, 1)
    responses = TableFile(b"participant,item,answer\np,i,a", "r.csv", {})
    comparison = start_comparison(owner, responses, TableFile(b"model,item,answer\nm,i,a", "p.csv", {}), 0.1)
    queue_simulation(owner, {"seed": 0, "duration_s": 30})
    work()
    mission = Mission.objects.get()
    start_timeline(mission, None, None, team=False)
    work()
    timeline = mission.timelines.get().pk
    replication = start_replication(owner, "prediction", {})
    replication.files.create(name="results.json", data=b"{}")
    item = next(row["item"] for row in export(study, "items") if row["question"] == "goal")
    run = study.live.runs.first().pk
    found = {
        study: {
            "rerun": run,
            "remove_model": run,
            "item": item,
            "export": "responses",
            "report_file": "report.css",
        },
        taker.visit: {},
        study.jobs.first(): {},
        comparison: {"report_file": "report.css"},
        replication: {"file": "results.json"},
        mission: {"figure": f"{timeline}.svg", "remove_timeline": timeline},
        add_label_table(owner, Upload(b"text,team,label\nhello,a,1\nbye,b,0", "talk.csv")): {},
        TrainedModel.objects.create(owner=owner, name="untrained", kind="beliefs", settings={}): {},
    }
    assert {type(row) for row in found} == set(OWNED)
    return found


def requests_for(rows):
    for row, parts in rows.items():
        for name, _, _, methods in OWNED[type(row)].pages():
            url = admin_url(row, name, *([parts[name]] if name in parts else []))
            yield from ((method, url) for method in methods)


def client_of(username, **powers):
    client = Client()
    client.force_login(User.objects.create_user(username, is_staff=True, **powers))
    return client


def test_the_owner_and_a_superuser_can_open_every_page(rows, researcher):
    for client in (researcher, client_of("root", is_superuser=True)):
        for method, url in requests_for(rows):
            if method == "GET":
                is_redirected = url.endswith(("preview/", "model.zip"))
                assert client.get(url).status_code == (302 if is_redirected else 200), url


def test_another_researcher_finds_nothing(rows):
    outsider = client_of("outsider")
    for method, url in requests_for(rows):
        assert outsider.generic(method, url).status_code == 404, url
    for row in rows:
        listing = outsider.get(reverse(f"admin:studies_{row._meta.model_name}_changelist"))
        assert listing.context["cl"].result_count == 0
        outsider.post(admin_url(row, "delete"), {"post": "yes"})
        row.refresh_from_db()
    assert outsider.get(reverse("admin:studies_user_changelist")).status_code == 403


def test_a_mistyped_address_is_not_found(study, researcher):
    for tail in ("study/s/", f"study/{study.pk}/change/", f"study/{study.pk}/reports/", "job/x/"):
        assert researcher.get(f"/admin/studies/{tail}").status_code == 404


def test_a_stranger_is_sent_to_log_in(rows, client):
    for method, url in requests_for(rows):
        assert client.generic(method, url).url.startswith(reverse("admin:login")), url


def test_nothing_is_changed_without_the_csrf_token(rows, owner):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    for method, url in requests_for(rows):
        if method == "POST":
            assert client.post(url).status_code == 403, url
