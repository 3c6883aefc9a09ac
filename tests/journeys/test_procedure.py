"""Swapped sides, required plays, stepping, time limits and a quiz that loops, in a browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.journeys.participant import DEVICES, Participant, serious_violations
from tests.site import wait_for
from tests.studies.folders import gif, png, written

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("procedure")]

BARE = "setting,value\nconsent,no\nattention_checks,0\ndemographics,no\ndebrief,no\n"
COLOUR = """element => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  canvas.drawImage(element, 0, 0, 1, 1);
  const [red, green, blue] = canvas.getImageData(0, 0, 1, 1).data;
  return red > 200 ? "red" : blue > 200 ? "blue" : green > 100 ? "green" : "black";
}"""
COUNT_ENDINGS = (
    "window.endings = []; addEventListener('ended', (event) => endings.push(event.target.src.at(-5)), true)"
)


def open_folder(site, folder, slug, files):
    """Publishes a study that has nothing but its table's screens, and returns its link."""
    written(folder, {"settings.csv": BARE, "instructions.md": ""} | files)
    site.run("study", "new", slug, "--preset", "folder", "--files", str(folder))
    site.run("study", "publish", slug)
    return f"{site.url}/s/{slug}/"


def until(page, expression):
    wait_for(lambda: page.evaluate(expression), poll_s=0.02)


def begun(context, link):
    person = Participant(context.new_page())
    person.begin(link)
    return person, person.page


def test_someone_who_prefers_one_clip_has_the_same_answers_on_either_side(site, new_context, tmp_path):
    trials = """trial,stimulus,labels,sides,plays,name,question,type,options,minimum,maximum
pair,red.gif|blue.gif,Clip A|Clip B,random,2,scale,Which is better?,Likert,Clip A|Neither|Clip B,1,5
,,,,,line,By how much?,slider,Clip A|The same|Clip B,,
,,,,,pick,Which would you keep?,choice,Clip A|Clip B|Neither,,"""
    clips = {f"{colour}.gif": gif(colour, "black", colour, duration=100) for colour in ("red", "blue")}
    link = open_folder(site, tmp_path, "sides", {"trials.csv": trials, **clips})

    for device in DEVICES.values():
        context = new_context(**device)
        context.add_init_script(COUNT_ENDINGS)
        person, page = begun(context, link)
        person.next_step()
        first, second = page.evaluate("endings.slice(0, 2)")
        assert (page.evaluate("endings"), {first, second}) == ([first, second] * 2, {"1", "2"})
        page.reload()
        person.next_step()
        expect(page.locator(".place")).to_have_text(["Clip A", "Clip B"])
        until(page, "[...document.querySelectorAll('video')].every((clip) => clip.readyState > 1)")
        left, right = page.locator("video").all()
        assert left.bounding_box()["x"] < right.bounding_box()["x"]
        assert serious_violations(page) == []

        is_red_on_the_left = left.evaluate(COLOUR) == "red"
        scale, line, pick = page.locator("fieldset").all()
        scale.get_by_role("radio").nth(1 if is_red_on_the_left else 3).check()
        track = line.locator(".track")
        track.click(
            position={"x": track.bounding_box()["width"] * (0.2 if is_red_on_the_left else 0.8), "y": 0}
        )
        pick.get_by_label("Clip A" if is_red_on_the_left else "Clip B").check()
        person.confirm()

    stored = {
        (row["swapped"], row["question"], row["answer"], row["step_plays"])
        for row in site.export("sides", "responses")
    }
    assert stored == {
        (swapped, *answer, "2")
        for swapped in "01"
        for answer in [("scale", "2"), ("line", "20"), ("pick", "Clip A")]
    }


def test_people_step_up_to_the_cut_and_a_wrong_quiz_leads_back_to_the_instructions(
    site, new_context, tmp_path
):
    maze = json.dumps(
        {"kind": "maze", "floor": ["...."], "start": [0, 0], "goals": {"A": [0, 3]}, "actions": ["right"] * 3}
    )
    trials = """trial,role,stimulus,cut,playback,text,question,options,truth
rules,instructions,,,,# Red comes first.,,,
check,quiz,,,,,What comes first?,![a red square](red.png)|![a blue square](blue.png),a red square
frames,,lights.gif,1.5,step,,Which is next?,Red|Black,
pictures,,red.png|blue.png,,step,,Which was last?,Red|Blue,
walk,,maze.json,2,step,,Where to?,Left|Right,"""
    files = {"trials.csv": trials, "settings.csv": BARE + "quiz_tries,unlimited", "maze.json": maze}
    files |= {
        "lights.gif": gif("red", "green", "blue", "black"),
        "red.png": png("red"),
        "blue.png": png("blue"),
    }
    person, page = begun(new_context(**DEVICES["laptop"]), open_folder(site, tmp_path, "steps", files))

    expect(page.get_by_role("heading", level=2)).to_have_text("Red comes first.")
    person.take_step()
    for _ in range(2):
        assert person.next_step() == 2
        page.get_by_role("radio", name="a blue square").check()
        person.confirm()
        expect(page.get_by_text("Please read the instructions again.")).to_be_visible()
        page.reload()
        assert person.take_step() == 1
    assert (person.next_step(), serious_violations(page)) == (2, [])
    page.get_by_role("radio", name="a red square").check()
    person.confirm()

    def step_to(key, shown, place, colour):
        page.keyboard.press(key)
        expect(page.locator(".controls")).to_contain_text(place)
        until(page, f"({COLOUR})(document.querySelector('{shown}')) === '{colour}'")

    until(page, "document.querySelector('video')?.readyState > 1 && !document.querySelector('video').seeking")
    step_to("ArrowLeft", "video", "1 of 3", "red")
    step_to("ArrowRight", "video", "2 of 3", "green")
    step_to("ArrowLeft", "video", "1 of 3", "red")
    step_to("ArrowRight", "video", "2 of 3", "green")
    expect(page.locator("form[novalidate]")).to_have_count(0)
    step_to("ArrowRight", "video", "3 of 3", "blue")
    expect(page.get_by_text("Which is next?")).to_be_visible()
    step_to("ArrowRight", "video", "3 of 3", "blue")
    assert serious_violations(page) == []
    person.take_step()
    expect(page.locator(".controls")).to_contain_text("1 of 2")
    step_to("Enter", ".frame:not([hidden]) img", "2 of 2", "blue")
    person.take_step()
    expect(page.locator(".controls")).to_contain_text("1 of 3")
    person.finish()

    rows = site.export("steps", "responses")
    assert [row["answer"] for row in rows[:3]] == ["a blue square", "a blue square", "a red square"]
    assert [(row["step_playback"], row["replays"]) for row in rows[3:]] == [
        ("step", "1"),
        ("step", "0"),
        ("step", "0"),
    ]
    assert site.export("steps", "participants")[0]["quiz_tries"] == "3"


def test_a_time_limit_outlasts_a_reload_and_keeps_what_was_given(site, new_context, tmp_path):
    trials = """trial,time_limit,text,name,question,type,options
hurry,600,,pick,Which?,choice,This|That
,,,shares,How likely?,weights by sliders,This|That
glimpse,30,Look at this.,,,,
last,,,pick,Which now?,choice,This|That"""
    context = new_context(fast=False)
    context.clock.install()
    person, page = begun(context, open_folder(site, tmp_path, "hurry", {"trials.csv": trials}))
    page.get_by_role("radio", name="That").check()
    page.get_by_role("slider").first.click()
    context.clock.fast_forward("05:00")
    page.reload()
    expect(page.get_by_role("radio", name="That")).to_be_checked()
    assert int(page.get_by_role("timer").inner_text().split()[-1]) <= 300
    assert serious_violations(page) == []
    context.clock.fast_forward("05:00")
    expect(page.get_by_role("heading", name="The time is up")).to_be_visible()
    person.confirm()
    expect(page.get_by_text("Look at this.")).to_be_visible()
    expect(page.get_by_role("button", name="Continue")).to_have_count(0)
    context.set_offline(True)
    context.clock.fast_forward("00:30")
    expect(page.get_by_text("Look at this.")).to_be_hidden()
    context.set_offline(False)
    expect(page.get_by_text("Which now?")).to_be_visible()

    stored = [(row["answer"], row["no_answer"]) for row in site.export("hurry", "responses")]
    assert stored == [("That", ""), ("", "timed_out")]


def test_from_right_to_left_an_end_or_an_option_lies_towards_its_place(site, new_context, tmp_path):
    trials = """trial,role,stimulus,labels,time_limit,text,name,question,type,options,truth
glimpse,instructions,,,0.1,Seven,,,,,
check,quiz,,,,,seen,Which?,choice,Six|Seven,Seven
pair,,red.png|blue.png,يسار|يمين,,,line,أيهما؟,slider,يسار|يمين,
,,,,,,pick,أيهما الآن؟,choice,يسار|يمين,
,,,,,,sure,واثق؟,slider,لا|نعم,"""
    files = {"trials.csv": trials, "settings.csv": BARE + "language,ar", "red.png": png("red")}
    link = open_folder(site, tmp_path, "places", files | {"blue.png": png("blue")})
    person, page = begun(new_context(**DEVICES["laptop"]), link)
    page.get_by_role("radio", name="Seven").check()
    expect(page.locator("details")).to_have_count(0)
    person.confirm()
    person.next_step()

    for selector in (".place", ".by-place .ends span", ".option"):
        left, right = (page.locator(selector, has_text=name).bounding_box()["x"] for name in ("يسار", "يمين"))
        assert left < right
    for track in page.locator(".track").all():
        track.click(position={"x": track.bounding_box()["width"] * 0.2, "y": 0})
        page.keyboard.press("ArrowLeft")
    page.get_by_role("radio").first.check()
    person.confirm()
    assert [row["answer"] for row in site.export("places", "responses")][1:] == ["19", "يسار", "81"]
