"""A lab's words on the participant's screen, and a screen that a cut in the network kept from loading."""

import pytest
from playwright.sync_api import expect

from tests.journeys.participant import Participant
from tests.picturing import INPUTS

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("journeys")]


@pytest.fixture(scope="module")
def url(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed")
    (header, hebrew), (_, german) = (
        (INPUTS / name / "trials.csv").read_text(encoding="utf-8").splitlines()
        for name in ("right-to-left", "auto-translate")
    )
    # One scenario keeps its order, and has no attention check inside it.
    rows = [f"scenario,{header}", *(f"one,{row}" for row in (hebrew, german, "last,Say,why,Why?,"))]
    (folder / "trials.csv").write_text("\n".join(rows), encoding="utf-8")
    site.run("study", "new", "typed", "--preset", "folder", "--files", str(folder))
    site.run("study", "publish", "typed")
    return f"{site.url}/s/typed/"


def at_the_first_round(context, url):
    person = Participant(context.new_page())
    person.begin(url)
    person.go_to_round()
    return person, person.page


def test_hebrew_runs_from_the_right_and_a_translation_is_flagged(site, url, new_context):
    person, page = at_the_first_round(new_context(), url)
    for selector in (".prose p", "legend", ".option span"):
        expect(page.locator(selector).first).to_have_css("direction", "rtl")
    expect(page.locator("h1")).to_have_css("direction", "ltr")
    assert page.locator(".prose p").evaluate("paragraph => paragraph.translate") is False
    person.take_step()
    person.next_step()
    expect(page.locator(".prose p")).to_have_css("direction", "ltr")
    assert not any("translated" in row["flags"] for row in site.export("typed", "participants"))
    page.locator(".prose p").evaluate("paragraph => paragraph.innerHTML = '<font>Poison</font>'")
    person.take_step()
    assert sum("translated page" in row["flags"] for row in site.export("typed", "participants")) == 1


def test_a_new_kind_of_screen_loads_once_the_network_is_back(url, new_context):
    context = new_context()
    person, page = at_the_first_round(context, url)
    person.take_step()
    context.route("**/questions/text.js", lambda route: route.abort())
    person.next_step()
    person.choose()
    person.press_confirm()
    expect(page.get_by_text("No connection")).to_be_visible()
    context.unroute("**/questions/text.js")
    expect(page.get_by_role("textbox")).to_be_visible()
    expect(page.get_by_text("No connection")).to_have_count(0)
