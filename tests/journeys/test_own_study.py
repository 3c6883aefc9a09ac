"""A lab's folder, from its upload to its report, taken on a laptop and on a phone."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.journeys.participant import DEVICES, FAST_FILMS, Participant, serious_violations
from tests.journeys.test_building import Researcher, file

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("own-study")]

GUIDE = (Path(__file__).parents[2] / "docs" / "your-own-study.md").read_text(encoding="utf-8")
(MODEL,) = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)


def take(site, new_context, slug, device):
    """To the end. Each kind of screen must be accessible, and fit the device's width."""
    page, seen, fetched = new_context(**DEVICES[device]).new_page(), set(), []
    page.add_init_script(FAST_FILMS)
    page.on("request", lambda request: fetched.append(request.url))

    def check(kind):
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.evaluate("[...document.images].every((picture) => picture.naturalWidth)")
        assert page.evaluate("[...document.querySelectorAll('video, audio')].every((clip) => clip.ended)")
        if kind not in seen:
            seen.add(kind)
            assert serious_violations(page) == [], kind

    person = Participant(page, check)
    person.begin(f"{site.url}/s/{slug}/")
    person.finish()
    return seen, fetched


def test_the_example_goes_from_a_zip_to_a_report_with_a_model_that_looks(site, admin, new_context, tmp_path):
    researcher = Researcher(admin)
    researcher.go("New study")
    admin.get_by_role("heading", name="folder", exact=True).click()
    with admin.expect_download() as download:
        researcher.go("Download an example folder")
    researcher.fill(
        {"Name": "walker", "Folder": file("lab.zip", download.value.path().read_bytes())}, "Preview"
    )
    expect(admin.get_by_text("media/walk.mp4 · stopped at 0:02.8")).to_be_visible()
    expect(admin.get_by_alt_text("Picture 1 of media/early.png")).to_be_visible()
    assert serious_violations(admin) == []
    researcher.fill({}, "Add")
    admin.get_by_role("link", name="Check and publish").wait_for()
    site.run("study", "publish", "walker")

    for device in DEVICES:
        seen, fetched = take(site, new_context, "walker", device)
        assert {
            "Look and answer",
            "Watch and answer",
            "Listen and answer",
            "Read and answer",
            "feedback",
        } <= seen
        assert {url.rpartition("/")[2] for url in fetched if "/media/" in url} == {
            "1.png",
            "1.mp4",
            "1.m4a",
            "",
            "onlooker.js",
        }
    answers = {row["item_name"]: row["answer"] for row in site.export("walker", "responses")}
    assert (answers["walk-2/goal"], answers["knock/hurry"]) == ("Red=0.5|Green=0.5", "100")
    assert answers["knock/want"] == "Shelter=0.333333|A chat=0.333333|Help=0.333333"

    assert len([line for line in MODEL.splitlines() if line]) <= 20
    (model := tmp_path / "looker.py").write_text(MODEL)
    site.run("study", "add-model", "walker", f"{model}:Looker", "--label", "looker", "--set", "reach_px=60")
    (goal,) = json.loads(site.run("score", "walker", "--imported", "--json"))["groups"]
    assert goal["models"]["looker"]["correlation"]["value"] > 0.7
    admin.reload()
    researcher.go("Imported report")
    expect(admin.get_by_text("They were imported from an example whose answers are invented")).to_be_visible(
        timeout=90_000
    )


@pytest.mark.parametrize("device", DEVICES)
def test_real_stories_are_taken_to_the_end(site, new_context, outside_data, device):
    site.run(
        "study",
        "new",
        f"stories-{device}",
        "--preset",
        "folder",
        "--files",
        outside_data / "people" / "stories",
    )
    site.run("study", "publish", f"stories-{device}")
    take(site, new_context, f"stories-{device}", device)
    assert sum(row["role"] == "task" for row in site.export(f"stories-{device}", "responses")) == 60


def test_a_real_eml_experiment_is_taken_to_the_end_and_has_its_peoples_report(
    site, new_context, outside_data
):
    slug, folder = "eml", outside_data / "people" / "eml"
    site.run("study", "new", slug, "--preset", "folder", "--files", folder, "--set", "per_person=10")
    site.run("study", "publish", slug)
    for device in DEVICES:
        take(site, new_context, slug, device)
    # The second person is dealt the scenarios that the first was not, so all twenty have been taken.
    assert (
        len({row["parent_cluster"] for row in site.export(slug, "responses") if row["role"] == "task"}) == 20
    )
    report = json.loads(site.run("score", slug, "--imported", "--json"))
    goals, ratings = report["groups"]
    (stated,) = (json.loads(path.read_text(encoding="utf-8")) for path in folder.rglob("human_data_ind.json"))
    assert 4 * goals["responses"] + ratings["responses"] == stated["judgment_count"]
    assert (goals["format"], goals["items"], ratings["items"], ratings["participants"]) == (
        "weights",
        40,
        200,
        0,
    )
