"""The pages that hand their work to a job, with real workers."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.crowd import Person
from tests.journeys.participant import serious_violations
from tests.journeys.test_building import Researcher, file
from tests.studies.folders import zipped

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("own-study")]

WORKER_MS = 120_000
TRIALS = "trial,text,question,prompt,options\nt,A story,q,Who?,Ann|Bo\n"
ANSWERS = "participant,item,answer\np1,t/q,Ann\np2,t/q,Bo\n"


def test_each_long_form_shows_progress_and_then_what_came_of_it(site, admin):
    researcher = Researcher(admin)

    def shows(text):
        expect(admin.get_by_text(text).first).to_be_visible(timeout=WORKER_MS)
        assert serious_violations(admin) == []

    admin.goto(f"{site.url}/admin/studies/study/add/?from=folder")
    folder = zipped({"trials.csv": TRIALS, "responses.csv": ANSWERS}).read()
    researcher.fill({"Name": "waits", "Folder": file("lab.zip", folder)}, "Preview")
    shows("Nothing has been added yet")
    researcher.fill({}, "Add")
    admin.get_by_role("link", name="Check and publish").click(timeout=WORKER_MS)
    researcher.fill({}, "Publish")
    shows("Imported from lab: 2 participants")
    overview = admin.url

    researcher.go("Import answers")
    researcher.fill(
        {"Responses": file("r.csv", f"{ANSWERS}p3,t/q,Cy\n".encode()), "Source": "Later"}, "Import"
    )
    shows("r.csv, row 4")
    researcher.fill({"Responses": file("r.csv", f"{ANSWERS}p3,t/q,Bo\n".encode())}, "Import")
    shows("They were imported from Later")

    admin.goto(overview)
    researcher.go("Upload predictions")
    researcher.fill({"Predictions": file("p.csv", b"model,item,answer\nmine,t/q,Ann\n")}, "Upload")
    shows("Added the predictions of mine.")

    researcher.go("Prepare the imported data set")
    researcher.fill({}, "Write the data set")
    shows("The data set is ready")
    with admin.expect_download() as download:
        researcher.go("Download")
    assert "results/report.json" in zipfile.ZipFile(download.value.path()).namelist()

    person = Person([site.port], "waits")
    person.enter()
    person.finish()
    batch = f"WorkerId,AssignmentStatus,Answer.surveycode\nW1,Approved,{person.screen['end']['completion_code']}\n"
    admin.goto(f"{overview}pay/settle/")
    researcher.fill({"Submissions": file("batch.csv", batch.encode())}, "Compare")
    shows("Finished here and there")
    researcher.fill({}, "Settle up as listed")
    shows("Settled up (approved: 1).")
