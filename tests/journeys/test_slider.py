"""Sliders from a table, answered by touch, mouse and keyboard."""

import pytest
from playwright.sync_api import expect

from tests.journeys.participant import Participant, serious_violations
from tests.journeys.test_building import Researcher

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("journeys")]

TABLE = """page,question,type,options,minimum,maximum
1,How sure?,slider,Not at all <sure>|Completely,,
1,How kind?,Slider,Cruel|Kind,-1,1
1,How fast?,slider,,1,7"""


def point_on(slider, share):
    slider.scroll_into_view_if_needed()
    box = slider.locator(".track").bounding_box()
    return box["x"] + share * box["width"], box["y"]


def test_sliders_start_empty_take_touch_mouse_and_keys_and_survive_a_reload(site, admin, new_context):
    researcher = Researcher(admin)
    researcher.go("New study", "nothing")
    researcher.fill({"Name": "sliders", "Title": "Sliders"}, "Create")
    researcher.add_block("task", {})
    researcher.import_table(TABLE.encode())
    site.run("study", "publish", "sliders")

    page = new_context(has_touch=True, viewport={"width": 360, "height": 740}).new_page()
    person = Participant(page)
    person.begin(f"{site.url}/s/sliders/")
    person.next_step()
    expect(page.get_by_text("Not at all <sure>")).to_be_visible()
    expect(page.locator(".thumb:visible")).to_have_count(0)
    person.press_confirm()
    expect(page.get_by_text("Please answer this question.")).to_have_count(3)
    assert serious_violations(page) == []

    sure, kind, fast = page.get_by_role("slider").all()
    page.touchscreen.tap(*point_on(sure, 0.5))
    page.mouse.move(*point_on(kind, 0.9))
    page.mouse.down()
    page.mouse.move(*point_on(kind, 0.15))
    page.mouse.up()
    for key in ("ArrowRight", "End", "ArrowRight", "PageDown", "ArrowLeft"):
        fast.press(key)
    page.reload()
    expect(page.locator(".slider .hint")).to_have_text(["50", "-0.7", "6.34"])
    expect(page.locator(".thumb:visible")).to_have_count(3)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    person.confirm()

    stored = [(row["answer"], row["format"]) for row in site.export("sliders", "responses")]
    assert stored == [("50", "rating"), ("-0.7", "rating"), ("6.34", "rating")]
