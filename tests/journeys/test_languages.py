"""A study in Arabic, on a phone. Its own text has Arabic letters in place of a translation."""

import re

import pytest
from playwright.sync_api import expect

from tests.journeys.participant import Participant, serious_violations
from tests.journeys.test_participant import PHONE
from tests.translating import filled_in

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("video")]

# What is seen or read out. The completion code is the platform's, and has to be in its letters.
ALL_WORDS = """() => {
  const page = document.body.cloneNode(true);
  for (const part of page.querySelectorAll("#completion-code, noscript")) part.remove();
  const labels = [...page.querySelectorAll("*")].flatMap((element) =>
    ["aria-label", "aria-valuetext", "alt", "title"].map((name) => element.getAttribute(name)));
  return [document.title, page.textContent, ...labels].join(" ");
}"""


def in_language(site, folder, slug, language, *options):
    site.run("study", "new", slug, *options)
    site.run("study", "translate", slug, "--language", language)
    site.run("study", "text", slug, table := folder / "text.csv")
    table.write_bytes(filled_in(table.read_bytes()))
    site.run("study", "translate", slug, table)
    site.run("study", "publish", slug)
    return f"{site.url}/s/{slug}/"


def test_a_participant_takes_a_study_in_arabic_on_a_phone_and_meets_no_english(site, new_context, tmp_path):
    small = (
        "conditions=1",
        "training_trials=1",
        "test_grids_per_level=1",
        "more_models=",
        "attention_checks=2",
    )
    url = in_language(
        site, tmp_path, "arabic", "ar", "--preset", "gridworld", *(f"--set={each}" for each in small)
    )
    page = new_context(**PHONE).new_page()

    def look(title):
        assert re.findall("[A-Za-z]+", page.evaluate(ALL_WORDS)) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    participant = Participant(page, look)
    participant.begin(url)
    participant.go_to_round()
    arrows = [arrow.bounding_box()["x"] for arrow in page.locator(".arrows input").all()]
    assert (len(arrows), arrows == sorted(arrows), serious_violations(page)) == (4, True, [])
    while participant.take_step():
        pass
    expect(page.get_by_role("heading", name="شكرًا لك!")).to_be_visible()
    look("The end")
    stored = [row["answer"] for row in site.export("arabic", "responses")]
    assert stored == [value for values in participant.given.values() for value in values]


def test_numbers_are_written_and_read_in_the_languages_digits_and_a_line_runs_its_way(
    site, new_context, tmp_path
):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/trials.csv").write_text(
        "trial,text,question,prompt,type,minimum,maximum\nt,A story,much,How much?,number,0,10\n"
        "t,A story,far,How far?,slider,0,100"
    )
    page = new_context(**PHONE).new_page()
    participant = Participant(page)
    participant.begin(
        in_language(site, tmp_path, "digits", "ar-eg", "--preset", "folder", "--files", tmp_path / "lab")
    )
    participant.go_to_round()
    expect(page.locator(".number .hint")).to_have_text("عدد من ٠ إلى ١٠.")
    page.get_by_role("textbox").fill("٢٫٥")
    line = page.get_by_role("slider")
    line.click(position={"x": 2, "y": 10})
    line.press("ArrowRight")
    expect(page.locator(".slider .hint")).to_have_text("٩٩")
    assert page.locator(".thumb").bounding_box()["x"] < page.locator(".ends span").first.bounding_box()["x"]
    participant.confirm()
    assert [row["answer"] for row in site.export("digits", "responses") if row["role"] == "task"] == [
        "2.5",
        "99",
    ]


def test_someone_under_way_keeps_their_language_when_another_is_published(site, new_context, tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/trials.csv").write_text("trial,text,prompt,type,options\nt,A story,Which?,choice,a|b")
    site.run("study", "new", "switch", "--preset", "folder", "--files", tmp_path / "lab")
    site.run("study", "publish", "switch")
    url, page = f"{site.url}/s/switch/", new_context().new_page()
    participant = Participant(page)
    participant.begin(url)
    participant.go_to_round()
    site.run("study", "translate", "switch", "--language", "ar")
    site.run("study", "publish", "switch")

    page.reload()
    page.wait_for_url(re.compile("wording="))
    expect(page.locator("html")).to_have_attribute("lang", "en")
    participant.finish()
    newcomer = new_context().new_page()
    newcomer.goto(url)
    expect(newcomer.locator("html")).to_have_attribute("dir", "rtl")
