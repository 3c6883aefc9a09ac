"""The library's experiments, from the admin's page to a participant's completion code."""

import pytest
from playwright.sync_api import expect

from studies.library import ENTRIES
from studies.library.entries import belief_statements, doors_keys_gems, food_trucks, gem_hunts
from tests.journeys.participant import FAST_FILMS, Participant, serious_violations

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("own-study"), pytest.mark.usefixtures("outside_data")]

QUIZZES = {
    "food-trucks": food_trucks.QUIZ,
    "doors-keys-gems": doors_keys_gems.QUIZ,
    "gem-hunt": (gem_hunts.ONE_GEM, gem_hunts.ONE_DOOR),
    "gem-hunt-reuse": (gem_hunts.ONE_GEM, gem_hunts.ANY_DOORS),
    "belief-statements": belief_statements.QUIZ,
}


class Reader(Participant):
    """Has read the instructions, and so passes the quiz."""

    def __init__(self, page, name, on_screen):
        super().__init__(page, on_screen)
        self.quiz = QUIZZES[name]

    def choose(self):
        if not self.page.get_by_role("heading", name="Check your understanding").count():
            return super().choose()
        for asked in self.quiz:
            group = self.page.locator("fieldset", has_text=asked.prompt)
            group.get_by_role("radio", name=asked.right, exact=True).check()
        return []


def take(site, new_context, slug, name, pictures):
    """Take the study to its end, and return the number of the task's answers that were stored."""
    context, seen = new_context(viewport={"width": 1280, "height": 800}), set()
    context.add_init_script(FAST_FILMS)
    page = context.new_page()

    def check(kind):
        if kind not in seen:
            seen.add(kind)
            assert page.evaluate("[...document.images].every((picture) => picture.naturalWidth)")
            page.screenshot(path=pictures / f"{name}-{len(seen)}.png", full_page=True)

    person = Reader(page, name, check)
    person.begin(f"{site.url}/s/{slug}/")
    person.finish()
    assert {"Your task", "Check your understanding"} <= seen
    return sum(row["role"] == "task" for row in site.export(slug, "responses"))


def test_a_row_of_the_library_becomes_a_study_that_can_be_taken(site, admin, new_context, tmp_path):
    admin.get_by_role("link", name="Library", exact=True).click()
    assert serious_violations(admin) == []
    admin.get_by_role("link", name="Make a study of doors-keys-gems").click()
    expect(admin.get_by_label("Experiment")).to_have_value("doors-keys-gems")
    admin.locator("#id_slug").fill("again")
    admin.get_by_label("Scenarios for each person").fill("1")
    admin.get_by_role("button", name="Create").click()
    admin.get_by_role("link", name="Check and publish").wait_for(timeout=120_000)
    site.run("study", "publish", "again")
    assert take(site, new_context, "again", "doors-keys-gems", tmp_path) in (4, 5, 6)


# test_published.py takes help-or-hinder.
@pytest.mark.parametrize(
    "name", [name for name in ENTRIES if name not in ("doors-keys-gems", "help-or-hinder")]
)
def test_each_other_entry_is_taken_to_its_end(site, new_context, tmp_path, name):
    site.run(
        "study",
        "new",
        f"one-{name}",
        "--preset",
        "library",
        "--set",
        f"experiment={name}",
        "--set",
        "per_person=1",
    )
    site.run("study", "publish", f"one-{name}")
    assert take(site, new_context, f"one-{name}", name, tmp_path) > 0


def test_the_admin_scores_the_built_in_models(admin, tmp_path):
    admin.get_by_role("link", name="Library", exact=True).click()
    admin.get_by_role("button", name="Score the built-in models").click()
    expect(admin.get_by_role("cell", name=".908 btom-2017†")).to_be_visible(timeout=300_000)
    admin.screenshot(path=tmp_path / "library.png", full_page=True)
    assert serious_violations(admin) == []
