"""A whole study with forms alone: from nothing, through a Prolific-style link, to the data."""

import csv
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.journeys.participant import Participant, serious_violations

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("journeys")]


@pytest.fixture
def platform():
    """A stand-in on loopback. It frames whatever follows /frame?, and notes every other request."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            if path not in ("/frame", "/favicon.ico"):
                requests.append((self.path, body, self.headers.get("Referer")))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(
                f'<iframe src="{query}" width=900 height=700></iframe>'.encode()
                if path == "/frame"
                else b"Received"
            )

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


class Researcher:
    def __init__(self, page):
        self.page = page

    def go(self, *links):
        for name in links:
            self.page.locator("#content").get_by_role("link", name=name).first.click()

    def fill(self, fields, button):
        for label, value in fields.items():
            field = self.page.get_by_label(label, exact=True)
            if label in ("Shown to", "Role"):
                field.select_option(label=value)
            elif isinstance(value, dict):
                field.set_input_files(value)
            else:
                field.check() if value is True else field.fill(value)
        self.page.get_by_role("button", name=button, exact=True).click()

    def import_table(self, data):
        self.go("Import questions")
        self.fill({"Table": file("q.csv", data)}, "Preview")
        self.fill({}, "Import")

    def add_block(self, kind, fields):
        self.go("Design", "Add a block")
        self.page.get_by_role("heading", name=kind, exact=True).click()
        self.fill(fields, "Add")

    def add_question(self, kind, fields):
        self.go("Add a question")
        self.page.get_by_role("heading", name=kind, exact=True).click()
        self.fill(fields, "Save")


def file(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def build(researcher):
    page, picture = researcher.page, io.BytesIO()
    Image.new("RGB", (60, 40), "teal").save(picture, "PNG")
    researcher.go("New study", "nothing")
    researcher.fill({"Name": "by-hand", "Title": "Which way?"}, "Create")
    researcher.go("Title and conditions")
    researcher.fill({"Conditions": "near, far", "Minutes": "2"}, "Save")
    researcher.add_block("consent", {})
    researcher.go("Before you begin", "Edit the step")
    researcher.fill({"Text": "We study predictions."}, "Save")
    researcher.add_block("quiz", {})
    researcher.go("Add a step")
    researcher.fill({}, "Add")
    researcher.add_question(
        "choice", {"Question": "What moves?", "Options": "An agent\nA wall", "Right answer": "an agent"}
    )
    researcher.add_block("pages", {})
    researcher.go("Add a step")
    researcher.fill(
        {
            "Text": "An **agent** moves.",
            "Add a picture": file("a.png", picture.getvalue()),
            "What the picture shows": "A room",
        },
        "Add",
    )
    researcher.go("Design")
    page.get_by_role("button", name="Move up Instructions").click()
    for condition, square in (("near", "Row 2, column 2"), ("far", "Row 8, column 8")):
        researcher.add_block("task", {"Shown to": f"condition {condition}"})
        researcher.go("Draw a gridworld")
        page.get_by_label("adds or removes an obstacle").check()
        page.get_by_role("button", name="Row 5, column 6").click()
        page.get_by_label("walks there").check()
        page.get_by_role("button", name=square).click()
        researcher.fill({"Pause after this many moves": "2", "Show the rest after the answer": True}, "Save")
        expect(page.locator(".thumbnail svg.board")).to_be_visible()
    researcher.add_block("questionnaire", {})
    table = (
        "question;type;options;required\nHow sure were you?;Likert;;yes\n"
        "What helped?;multiple choice;Walls|Café|Luck;yes\nHow many tries?;choice;10|2|1;no"
    )
    researcher.import_table(table.encode("utf-8-sig"))


def take(page, link, wrong_first=False):
    person = Participant(page)
    person.begin(link)
    person.take_step()
    person.next_step()
    expect(page.get_by_alt_text("A room")).to_have_js_property("naturalWidth", 60)
    person.confirm()
    if wrong_first:
        page.get_by_label("A wall").check()
        person.confirm()
        expect(page.get_by_text("Please read the instructions again.")).to_be_visible()
        person.take_step()
        expect(page.get_by_text("This is your last try")).to_be_visible()
        page.get_by_text("Read the instructions again").click()
        expect(page.get_by_text("An agent moves.")).to_be_visible()
        assert serious_violations(page) == []
    page.get_by_label("An agent").check()
    person.confirm()
    person.take_step()
    person.next_step()
    for label in ("Strongly agree", "Luck", "Café"):
        page.get_by_label(label).check()
    ten = page.get_by_role("radio", name="10")
    ten.check()
    ten.press("2")
    expect(ten).to_be_checked()
    page.get_by_role("button", name="Clear the answer").click()
    person.confirm()


def test_a_study_is_built_recruited_for_and_exported_with_forms_alone(site, admin, new_context, platform):
    (origin, received), researcher = platform, Researcher(admin)
    build(researcher)
    researcher.go("Recruiting", "Choose a platform", "Prolific")
    codes = {"Code for Finished": "DONE1", "Code for Study full": "FULL1"}
    researcher.fill({"Return address": origin + "/complete?cc={code}", **codes}, "Save")
    researcher.go("Set places and eligibility")
    researcher.fill({"Places in near": "1", "Places in far": "1"}, "Save")
    researcher.go("Overview", "Check and publish")
    expect(admin.locator(".checklist")).to_contain_text("No pay is set")
    researcher.fill({}, "Publish")
    pasted = admin.locator("#link").input_value()

    def link(pid):
        return (
            pasted.replace("{{%PROLIFIC_PID%}}", pid)
            .replace("{{%STUDY_ID%}}", "s")
            .replace("{{%SESSION_ID%}}", "t")
        )

    # One browser for everyone: the id alone tells people apart.
    context, hosts = new_context(), set()
    context.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page = context.new_page()
    page.goto(pasted)
    expect(page.get_by_text("holds a placeholder")).to_be_visible()
    for pid in ("first", "second"):
        take(page, link(pid), wrong_first=pid == "first")
        assert pid not in page.url
    assert (hosts, context.cookies()) == ({site.url.split("/")[2]}, [])
    assert serious_violations(page) == []
    page.get_by_role("link", name="Return to the platform").click()
    expect(page.get_by_text("Received")).to_be_visible()
    page.goto(link("third"))
    expect(page.get_by_role("heading", name="This study is full")).to_be_visible()
    page.get_by_role("link", name="Return to the platform").click()
    expect(page.get_by_text("Received")).to_be_visible()
    assert received == [("/complete?cc=DONE1", "", None), ("/complete?cc=FULL1", "", None)]

    researcher.go("Monitor")
    monitor = admin.url
    expect(admin.locator("#places").get_by_role("cell", name="0 of 1")).to_have_count(2)
    researcher.go("Find by platform id")
    researcher.fill({"Platform id": "second"}, "Find")
    researcher.go("Exclude")
    researcher.fill({"Reason": "Too quick"}, "Exclude")
    admin.goto(monitor)
    expect(admin.locator("#places").get_by_role("cell", name="1 of 1")).to_have_count(1)
    third = Participant(page)
    third.begin(link("third"))
    third.take_step()
    expect(admin.locator("#places").get_by_role("cell", name="1 of 1")).to_have_count(0)
    page.get_by_role("button", name="Withdraw from the study").click()
    page.get_by_role("button", name="Withdraw", exact=True).click()
    expect(page.get_by_role("heading", name="You have withdrawn")).to_be_visible()

    researcher.go("Overview")
    with admin.expect_download() as download:
        researcher.go("All tables for Excel")
    with zipfile.ZipFile(download.value.path()) as archive:
        rows = list(csv.DictReader(io.StringIO(archive.read("by-hand-wide.csv").decode("utf-8-sig"))))
    assert sorted(row["condition"] for row in rows) == ["far", "near"]
    assert [(row["excluded"], row["how_sure_were_you"], row["what_helped"]) for row in rows] == [
        ("0", "5", "Café|Luck"),
        ("1", "5", "Café|Luck"),
    ]
    assert [row["how_many_tries"] for row in rows] == ["", ""]


def test_a_study_in_a_platform_s_frame_submits_its_form_there(site, admin, new_context, platform):
    (origin, received), researcher = platform, Researcher(admin)
    researcher.go("New study", "nothing")
    researcher.fill({"Name": "framed", "Title": "Framed"}, "Create")
    researcher.add_block("consent", {})
    researcher.go("Recruiting", "Choose a platform", "MTurk-style")
    researcher.fill({"Sites that may frame the study": origin, "Code for Finished": "DONE2"}, "Save")
    researcher.go("Overview", "Check and publish")
    researcher.fill({}, "Publish")

    page = new_context().new_page()
    frame, framed = page.frame_locator("iframe"), f"{origin}/frame?{site.url}/s/framed/?turkSubmitTo={origin}"
    page.goto(f"{framed}&assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE")
    expect(frame.get_by_text("Accept the task")).to_be_visible()
    page.goto(f"{framed}&assignmentId=A1&workerId=W1")
    frame.get_by_role("button", name="Begin").click()
    frame.get_by_label("I am at least 18").check()
    for name in ("Confirm", "Submit"):
        frame.get_by_role("button", name=name).click()
    expect(frame.get_by_text("Received")).to_be_visible()
    assert received == [("/mturk/externalSubmit", "assignmentId=A1&code=DONE2", None)]
