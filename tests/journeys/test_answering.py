"""What is stored is what the participant meant, with the evidence on the screen."""

import io
import socket
import threading
from contextlib import suppress

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.filming import filmed
from tests.journeys.participant import Participant, serious_violations
from tests.journeys.test_building import Researcher, file
from tests.journeys.test_participant import PHONE, open_study

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("journeys")]

WITHOUT_HAS = """() => {
  for (const sheet of document.styleSheets) {
    for (let index = sheet.cssRules.length - 1; index >= 0; index -= 1) {
      if (sheet.cssRules[index].selectorText?.includes(":has(")) sheet.deleteRule(index);
    }
  }
}"""


@pytest.fixture
def asking(site, admin):
    def publish(slug, table, picture=None):
        researcher = Researcher(admin)
        researcher.go("New study", "nothing")
        researcher.fill({"Name": slug, "Title": slug}, "Create")
        researcher.go("Title and conditions")
        researcher.fill({"Contact": "lab@example.org"}, "Save")
        researcher.add_block("task", {})
        researcher.import_table(table.encode())
        if picture:
            researcher.go("Look", "Edit the step")
            researcher.fill({"Add a picture": file("a.png", picture), "Factors": "no level"}, "Save")
            researcher.fill({"Factors": ""}, "Save")
        site.run("study", "publish", slug)
        return f"{site.url}/s/{slug}/"

    return publish


@pytest.fixture(scope="module")
def grids(site):
    return open_study(site, "grids", "gridworld", conditions=1, training_trials=2, test_grids_per_level=1)


def begun(context, url):
    person = Participant(context.new_page())
    person.begin(url)
    return person, person.page


def test_a_decimal_comma_is_one_and_long_text_is_not_cut_off(site, asking, new_context):
    table = 'question,type,min,max\n"Share,\nin all?",number,0,100\nCount?,number,0,5000\nWhy?,text,,'
    person, page = begun(new_context(), asking("numbers", table))
    expect(page.get_by_text("A number from 0 to 100.")).to_be_visible()
    assert page.locator("legend").first.inner_text() == "Share,\nin all?"
    share, count, why = page.get_by_role("textbox").all()
    share.press_sequentially("2,5")
    count.press_sequentially("1,250")
    why.focus()
    page.keyboard.insert_text("x" * 2001)
    person.press_confirm()
    expect(page.locator(".problem")).to_have_text(
        ["", "Do you mean 1250 or 1.25? Please type that.", "Please use at most 2000 characters, not 2001."]
    )
    assert serious_violations(page) == []
    count.fill("1.251")
    person.press_confirm()
    expect(page.get_by_text("Do you mean 1251 or 1.2510?")).to_be_visible()
    count.fill("1250")
    why.fill("Because")
    person.confirm()
    expect(page.get_by_text("Questions? lab@example.org")).to_be_visible()
    assert [row["answer"] for row in site.export("numbers", "responses")] == ["2.5", "1250", "Because"]


def test_the_questions_and_their_clock_wait_for_a_picture(site, asking, new_context):
    Image.new("RGB", (60, 40), "teal").save(picture := io.BytesIO(), "PNG")
    url = asking("pictured", "page,question,options\nLook,Which?,a|b", picture.getvalue())
    context = new_context(fast=False)
    context.route("**/pictures/*", lambda route: route.abort())
    person, page = begun(context, url)
    expect(page.get_by_text("A picture is not loading")).to_be_visible()
    expect(page.locator("fieldset")).to_have_count(0)
    page.wait_for_timeout(1500)
    # The time is read first, since a retry may load the picture the moment that it can.
    unblocked_ms = page.evaluate("performance.now()")
    context.unroute("**/pictures/*")
    page.get_by_role("radio").first.check()
    since_ms = page.evaluate("performance.now()") - unblocked_ms
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 60)
    page.wait_for_timeout(300)
    person.confirm()
    assert int(site.export("pictured", "responses")[0]["rt_ms"]) <= since_ms
    assert [event["event"] for event in site.export("pictured", "events")] == ["picture_failed"]


def test_a_held_enter_is_one_press(site, asking, new_context):
    person, page = begun(
        new_context(), asking("held", "page,question,options,required\n1,A?,a|b,no\n2,B?,a|b,no")
    )
    person.next_step()
    page.wait_for_timeout(50)
    for _ in range(15):
        page.keyboard.down("Enter")
        page.wait_for_timeout(40)
    expect(page.get_by_text("B?")).to_be_visible()
    assert len(site.export("held", "responses")) == 1


class Line:
    """A connection to the site that can really be cut."""

    def __init__(self, port):
        self.listener, self.ends, self.is_cut = socket.create_server(("127.0.0.1", 0)), [], False
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def cut(self):
        self.is_cut = True
        for end in self.ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self, port):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                if self.is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", port))
                self.ends += [near, far]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


def test_a_withdrawal_outlasts_a_cut_connection_and_a_closed_tab(site, grids, new_context):
    line, context = Line(site.port), new_context()
    with line.listener:
        person, page = begun(context, f"{line.url}/s/grids/")
        person.take_step()
        line.cut()
        page.get_by_role("button", name="Withdraw from the study").click()
        page.get_by_role("button", name="Withdraw", exact=True).click()
        expect(page.get_by_text("No connection")).to_be_visible()
        page.close()
        line.is_cut = False
        (page := context.new_page()).goto(f"{line.url}/s/grids/")
        expect(page.get_by_role("heading", name="You have withdrawn")).to_be_visible()


def test_a_phone_with_an_older_browser_takes_a_gridworld_study(site, grids, new_context):
    context = new_context(has_touch=True, is_mobile=True, **PHONE)
    context.add_init_script("delete AbortSignal.timeout")
    person, page = begun(context, grids)
    person.go_to_round()
    page.evaluate(WITHOUT_HAS)
    for part in (".board", ".card .primary"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") == 0
    for direction in ("Up", "Down", "Left", "Right"):
        page.keyboard.press(f"Arrow{direction}")
        expect(page.get_by_role("radio", name=direction)).to_be_checked()
    goal = page.locator(".option", has_text="Blue square")
    unmarked = goal.screenshot()
    goal.get_by_role("radio").evaluate("radio => radio.click()")
    assert goal.screenshot() != unmarked

    while person.next_step() and not page.locator(".dial").count():
        for _ in range(2 * page.get_by_role("button", name="Back").count()):
            for name in ("Back", "Next"):
                while page.get_by_role("button", name=name).get_attribute("aria-disabled") == "false":
                    page.get_by_role("button", name=name).click()
        person.take_step()
    assert max(int(row["replays"]) for row in site.export("grids", "participants")) == 4

    dial, touch = page.locator(".dial"), context.new_cdp_session(page)
    dial.scroll_into_view_if_needed()
    face = dial.locator("circle").first.bounding_box()
    page.touchscreen.tap(face["x"] + 0.9 * face["width"], face["y"] + face["height"] / 2)
    expect(dial).to_have_attribute("aria-valuenow", "90")
    for inset in (2, 70):
        page.evaluate("scrollTo(0, 10000)")
        box, scrolled = dial.bounding_box(), page.evaluate("scrollY")
        for kind, down in (("touchStart", 0), ("touchMove", 20), ("touchMove", 60), ("touchMove", 90)):
            point = {"x": box["x"] + inset, "y": box["y"] + 60 + inset + down}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        page.wait_for_function("before => scrollY < before", arg=scrolled)
        expect(dial).to_have_attribute("aria-valuenow", "90")


def test_a_browser_that_is_too_old_is_told_so(grids, new_context):
    context = new_context()
    context.add_init_script("delete window.HTMLDialogElement")
    (page := context.new_page()).goto(grids)
    expect(page.get_by_text("this browser is too old")).to_be_visible()


def test_a_clip_fills_the_page_where_the_browser_has_no_full_screen(site, new_context, tmp_path):
    (tmp_path / "cuts.csv").write_text("cut,prompt\n4,Why?\n")
    site.run(
        "study",
        "new",
        "filling",
        "--preset",
        "video",
        "--files",
        filmed(tmp_path / "v.mp4"),
        tmp_path / "cuts.csv",
    )
    site.run("study", "publish", "filling")
    context = new_context(**PHONE)
    context.add_init_script("delete Document.prototype.fullscreenEnabled")
    person, page = begun(context, f"{site.url}/s/filling/")
    person.take_step()
    person.take_step()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Full screen").click()
    assert page.locator(".stage").bounding_box() == {"x": 0, "y": 0, "width": 360, "height": 740}
