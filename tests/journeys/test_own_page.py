"""A lab's own pages in a browser: taken, stored and exported, and kept in their sandbox."""

import json
import re
import socket
from pathlib import Path

import pytest
from playwright.sync_api import expect

from studies.importing import EXAMPLE
from tests.journeys.participant import DEVICES, serious_violations
from tests.journeys.test_procedure import begun, open_folder
from tests.studies.folders import as_csv, png

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("procedure")]

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "own-page.md").read_text(encoding="utf-8")
SMALLEST, WITH_JSPSYCH = re.findall(r"```html\n(.*?)```", GUIDE, re.DOTALL)
HEADER = ["trial", "stimulus", "parameters", "name", "question", "type", "options", "truth"]


def page_of(script):
    return f'<!doctype html><title>Page</title><script src="onlooker.js"></script><script>{script}</script>'


@pytest.mark.parametrize("device", DEVICES)
def test_a_path_is_clicked_and_the_question_that_the_page_leaves_is_asked(
    site, new_context, tmp_path, device
):
    trials = [
        HEADER,
        ["maze", "pages/path.html", '{"rows": ["S.#", "#.G"]}', "path", "The path", "text", "", ""],
        ["", "", "", "steps", "Its length", "number", "", "3"],
        ["", "", "", "sure", "Was that the best way?", "choice", "Yes|No", ""],
        [
            "small",
            "small.html",
            '{"word": "Ünï</script>"}',
            "like",
            "Do you like it?",
            "choice",
            "Yes|No",
            "",
        ],
    ]
    files = {"pages/path.html": (EXAMPLE / "pages" / "path.html").read_text(), "small.html": SMALLEST}
    link = open_folder(site, tmp_path, f"path-{device}", {"trials.csv": as_csv(trials), **files})
    person, page = begun(new_context(**DEVICES[device]), link)
    frame = page.frame_locator("iframe")
    frame.get_by_label("Row 1, column 2").click()
    assert serious_violations(page) == []
    frame.get_by_label("Row 2, column 2").press("Enter")
    frame.get_by_label("Row 2, column 3").click()
    expect(page.get_by_text("Was that the best way?")).to_be_in_viewport()
    page.reload()
    expect(page.locator("legend:visible")).to_have_text(["Was that the best way?"])
    page.get_by_label("Yes").check()
    person.confirm()
    expect(frame.get_by_text("Ünï</script>")).to_be_visible()
    frame.get_by_role("button", name="No").click()
    expect(page.get_by_role("heading", name="Thank you!")).to_be_visible()

    rows = site.export(f"path-{device}", "responses")
    assert [(row["answer"], row["correct"], row["focus_lost"]) for row in rows] == [
        ("[[0,0],[0,1],[1,1],[1,2]]", "", "0"),
        ("3", "1", "0"),
        ("Yes", "", "0"),
        ("No", "", "0"),
    ]
    assert all(row["rt_ms"] for row in rows)


def test_a_jspsych_plugin_runs_unchanged(site, new_context, tmp_path):
    packages = {
        "jspsych.js": "jspsych/dist/index.browser.js",
        "jspsych.css": "jspsych/css/jspsych.css",
        "plugin-sketchpad.js": "@jspsych/plugin-sketchpad/dist/index.browser.js",
    }
    if not (ROOT / "node_modules" / "jspsych").exists():
        pytest.skip("jsPsych is not installed: run npm ci")
    files = {
        f"jspsych/{name}": (ROOT / "node_modules" / path).read_bytes() for name, path in packages.items()
    }
    trials = [HEADER, ["room", "sketch.html", '{"picture": "room.png"}', "path", "The path", "text", "", ""]]
    files |= {"trials.csv": as_csv(trials), "sketch.html": WITH_JSPSYCH, "room.png": png()}
    _, page = begun(new_context(fast=False), open_folder(site, tmp_path, "sketch", files))
    frame = page.frame_locator("iframe")
    canvas = frame.locator("canvas")
    canvas.drag_to(canvas, source_position={"x": 20, "y": 30}, target_position={"x": 120, "y": 80})
    frame.get_by_role("button", name="Finished").click()
    expect(page.get_by_role("heading", name="Thank you!")).to_be_visible()

    (row,) = site.export("sketch", "responses")
    path = json.loads(row["answer"])
    assert (path[-1][0] - path[0][0], path[-1][1] - path[0][1]) == (100, 50)


PRYING = """
const { other } = onlooker.parameters;
const tried = async (act) => { try { return await act(); } catch { return "refused"; } };
const read = (url) => tried(() => fetch(url).then((reply) => (reply.ok ? reply.text() : "refused")));
const added = (tag, fields) => document.body.appendChild(Object.assign(document.createElement(tag), fields));
onload = async () => {
  const found = {
    origin,
    cookie: await tried(() => document.cookie),
    storage: await tried(() => localStorage.length),
    parent: await tried(() => parent.location.href),
    screen: await read("/api/v1/visit/"),
    admin: await read("/admin/"),
    table: await read("trials.csv"),
    beside: await read("later.png"),
    other: await read(`http://${other}/`),
    popup: await tried(() => String(open(`http://${other}/`))),
    top: await tried(() => (top.location = `http://${other}/`)),
    own: await read("pry/own.txt"),
    all: JSON.stringify([onlooker, location.href, document.referrer, name, await read("onlooker.js")]),
  };
  await tried(() => navigator.sendBeacon(`http://${other}/`));
  await tried(() => new WebSocket(`ws://${other}/`));
  for (const tag of ["img", "script", "iframe", "video"]) added(tag, { src: `http://${other}/` });
  for (const rel of ["stylesheet", "prefetch"]) added("link", { rel, href: `http://${other}/` });
  added("form", { action: `http://${other}/`, target: "_blank" }).submit();
  added("output", { value: JSON.stringify(found) });
  added("button", { textContent: "Leave", onclick: () => (location = `http://${other}/`) });
};
"""


def test_a_page_reads_no_secret_and_reaches_no_other_server(site, browser, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other, browser.new_context() as context:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        trials = [
            [*HEADER, "difficulty"],
            [
                "pry",
                "pry.html",
                json.dumps({"other": address}),
                "word",
                "Which?",
                "text",
                "",
                "zebra",
                "fiendish",
            ],
            ["later", "later.png", "", "word", "And now?", "text", "", "", ""],
        ]
        files = {
            "trials.csv": as_csv(trials),
            "pry.html": page_of(PRYING),
            "pry/own.txt": "mine",
            "later.png": png(),
        }
        link = open_folder(site, tmp_path, "pry", files)
        context.add_cookies([{"name": "sessionid", "value": "secret", "url": site.url}])
        _, page = begun(context, link)
        found = json.loads(page.frame_locator("iframe").locator("output").inner_text())
        token, own_address = page.url.partition("#visit=")[2], page.frames[1].url
        with page.expect_event("framenavigated"):
            page.frame_locator("iframe").get_by_text("Leave").click()

        everything = found.pop("all")
        assert [
            secret for secret in (token, "secret", "zebra", "fiendish", "pry.html") if secret in everything
        ] == []
        assert found == dict.fromkeys(found, "refused") | {"origin": "null", "popup": "null", "own": "mine"}
        assert context.new_page().goto(own_address).status == 404
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
        # The same server is reached from a page that is not sandboxed.
        context.new_page().evaluate(
            "url => void fetch(url, {mode: 'no-cors'}).catch(() => 0)", f"http://{address}/"
        )
        other.settimeout(30)
        other.accept()[0].close()


def test_a_page_that_fails_or_never_answers_is_logged_and_has_a_way_on(site, browser, tmp_path):
    pages = {
        "broken": "missing()",
        "silent": "",
        "misnamed": "onlooker.answer({pick: 'This', pock: 1})",
        "invalid": "onlooker.answer({pick: 'Other'})",
    }
    trials = [HEADER, *([name, f"{name}.html", "", "pick", "Which?", "", "This|That", ""] for name in pages)]
    files = {f"{name}.html": page_of(script) for name, script in pages.items()}
    with browser.new_context() as context:
        context.clock.install()
        _, page = begun(
            context, open_folder(site, tmp_path, "broken", {"trials.csv": as_csv(trials), **files})
        )
        for position, name in enumerate(pages, 1):
            card = page.locator(f".card[data-position='{position}']")
            if name == "silent":
                expect(card.locator("iframe")).to_be_focused()
                context.clock.fast_forward("02:01")
            card.get_by_role("button", name="Go on without it").click()
        expect(page.get_by_role("heading", name="Thank you!")).to_be_visible()

    stored = [
        (row["answer"], row["no_answer"], row["raw_answer"]) for row in site.export("broken", "responses")
    ]
    assert stored == [
        ("", "page_failed", ""),
        ("", "page_failed", ""),
        ("This", "", ""),
        ("", "page_failed", "Other"),
    ]
    logged = [(row["event"], row["detail"]) for row in site.export("broken", "events")]
    assert logged == [
        ("page_failed", "Uncaught ReferenceError: missing is not defined"),
        ("page_unanswered", ""),
        ("page_failed", "The trial has no question named pock."),
        ("page_failed", "For “Which?”, the answer must be one of This, That."),
    ]
