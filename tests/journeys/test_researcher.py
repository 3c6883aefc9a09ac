"""The admin in Chromium, with real workers behind it."""

import csv

import pytest
from playwright.sync_api import expect

from tests.journeys.participant import Participant, serious_violations

pytestmark = pytest.mark.xdist_group("journeys")

WORKER_MS = 150_000


def expect_figures_to_load(page):
    figure = page.locator("figure img").first
    figure.scroll_into_view_if_needed()
    expect(figure).not_to_have_js_property("naturalWidth", 0)


@pytest.mark.slow
def test_from_a_preset_to_the_report_and_the_csv(admin, new_context):
    admin.get_by_role("link", name="New study").click()
    admin.get_by_role("link", name="gridworld").first.click()
    admin.locator("#id_slug").fill("pilot")
    for name, value in {"conditions": "1", "training_trials": "2", "test_grids_per_level": "1"}.items():
        admin.locator(f"#id_set_{name}").fill(value)
    admin.locator("#id_set_questionnaires").uncheck()
    admin.locator("#id_set_more_models").fill("halfway")
    admin.get_by_role("button", name="Create").click()

    with admin.context.expect_page(timeout=WORKER_MS) as opened:
        admin.get_by_role("link", name="Preview").click(timeout=WORKER_MS)
    expect(opened.value.locator("#preview")).to_be_visible()
    Participant(opened.value).take_step()
    opened.value.close()

    admin.get_by_role("link", name="Check and publish").click()
    admin.get_by_role("button", name="Publish").click()
    link, study_page = admin.locator("#link").input_value(), admin.url
    for seed in range(2):
        person = Participant(new_context().new_page())
        person.rng.seed(seed)
        person.begin(link)
        person.finish()
    expect(admin.get_by_role("row", name="ibl").first).to_contain_text("1 of 1", timeout=WORKER_MS)

    admin.get_by_role("link", name="Agreement report").click()
    expect(admin.locator("#content")).to_contain_text("2 participants", timeout=WORKER_MS)
    expect(admin.locator("#content")).to_contain_text("ibl")
    expect_figures_to_load(admin)
    expect(admin.locator(".report-stimulus .report-sketch").first).to_be_visible()
    admin.get_by_role("button", name="as people saw it").first.click()
    expect(admin.locator(".report-stimulus .stage svg").first).to_be_visible()
    admin.locator(".report-items summary").first.click()
    expect(admin.get_by_role("combobox", name="sort the items by")).to_be_visible()
    assert serious_violations(admin) == []

    admin.goto(study_page)
    with admin.expect_download() as download:
        admin.get_by_role("link", name="responses as CSV").click()
    with download.value.path().open(encoding="utf-8") as file:
        goals = [row for row in csv.DictReader(file) if row["question"] == "goal"]
    assert (len(goals), len({row["participant"] for row in goals})) == (10, 2)


@pytest.mark.slow
def test_an_experiment_is_rerun_on_the_worker_and_shows_its_figures(admin):
    admin.get_by_text("Tools", exact=True).click()
    admin.get_by_role("link", name="Replications").click()
    admin.get_by_role("link", name="Add replication").click()
    admin.get_by_role("link", name="false-belief").click()
    admin.locator("#id_set_agents").fill("4")
    admin.locator("#id_set_seeds").fill("1")
    admin.get_by_role("button", name="Run").click()
    expect(admin.get_by_role("link", name="results.json")).to_be_visible(timeout=WORKER_MS)
    expect_figures_to_load(admin)
