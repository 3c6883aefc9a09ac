"""A small laptop's window: the stimulus stays beside its questions, and scrolling answers nothing."""

import pytest
from playwright.sync_api import expect

from tests.journeys.test_procedure import begun, open_folder
from tests.journeys.test_video import SHORT, Viewer, open_study
from tests.studies.folders import png

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("procedure")]

LAPTOP = {"viewport": {"width": 1366, "height": 657}}
SCROLLING = ("ArrowDown", "PageDown", "Space", "End", "ArrowUp", "PageUp", "Shift+Space", "Home")
ANSWERS = """() => [...document.querySelectorAll(":checked, [role=slider]")].map(
  (control) => control.value ?? control.getAttribute("aria-valuetext"))"""


def scrolling_changes_nothing(page):
    before = page.evaluate(ANSWERS)
    for key in SCROLLING:
        page.keyboard.press(key)
        assert page.evaluate(ANSWERS) == before, key


def test_a_rescue_clip_and_its_first_question_are_both_in_view(site, new_context):
    page = new_context(**LAPTOP).new_page()
    viewer = Viewer(page)
    settings = SHORT | {"height_px": 720, "segments": 2, "rescuers": "Red"}
    viewer.begin(open_study(site, "in-view", "usar-individual", **settings))
    viewer.go_to_round()
    for part in (".stage video", ".stage .controls", "fieldset"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=1)
    assert page.evaluate(ANSWERS) == []
    scrolling_changes_nothing(page)
    page.keyboard.press("ArrowRight")
    assert len(page.evaluate(ANSWERS)) == 1


def test_a_picture_stays_beside_six_sliders_and_keys_scroll_until_a_control_is_chosen(
    site, new_context, tmp_path
):
    sliders = "".join(f"many,room.png,Is it {n}?,slider,\n" for n in range(6))
    trials = f"trial,stimulus,question,type,options\n{sliders}many,,Which?,choice,a|b|c\n"
    trials += "ticks,room.png,Which ones?,multiple choice,a|b\n"
    link = open_folder(site, tmp_path, "beside", {"trials.csv": trials, "room.png": png()})
    person, page = begun(new_context(**LAPTOP), link)
    person.next_step()
    scrolling_changes_nothing(page)
    page.keyboard.press("End")
    expect(page.get_by_role("button", name="Confirm")).to_be_in_viewport(ratio=1)
    expect(page.locator(".stage img")).to_be_in_viewport(ratio=1)

    for control in page.get_by_role("slider").last, page.locator(".option").first:
        control.click()
        scrolling_changes_nothing(page)
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("End")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert page.evaluate(ANSWERS)[-2:] == ["100", "b"]
    person.take_step()

    person.next_step()
    scrolling_changes_nothing(page)
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert page.evaluate(ANSWERS) == ["a"]
