"""No page lets a researcher believe what is not so, and none is a dead end."""

import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from studies import jobs
from studies.admin.owned import admin_url, list_url
from studies.models import CachedReport, Comparison, Job, Study, User, Visit
from studies.results.cohort import Cohort
from studies.results.report import report_now
from tests.studies.building import export_bytes, unwatched, work
from tests.studies.by_hand import PROLIFIC, TASK, answer, from_prolific, open_study
from tests.studies.forms import submit
from tests.studies.taking import Taker, enter, finishers


def finished(taker):
    answer(taker, "left", "right", "left")
    return taker.visit


def test_withholding_the_pay_of_someone_in_a_batch_names_it_and_offers_to_void_it(researcher, owner):
    study = open_study(owner, TASK, recruiting_document=PROLIFIC)
    visit = finished(from_prolific(study, "p1"))
    researcher.post(admin_url(study, "new_batch", "approval"))
    batch = study.batches.get()
    submit(researcher, admin_url(visit, "withhold"), reason="A bot")
    for url in (admin_url(visit), admin_url(study, "pay"), admin_url(study, "batch", batch.pk)):
        page = researcher.get(url).text
        assert f"The batch {batch} was made before" in page
        assert admin_url(study, "void", batch.pk) in page
    assert researcher.get(admin_url(study, "batch", batch.pk) + "?anyway").text == "p1\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_erasing_someone_takes_the_comparisons_that_hold_them(researcher, owner, encoding):
    study = open_study(owner, TASK)
    for name in ("before.csv", "after.csv"):
        visit = finished(Taker(study))
        table = SimpleUploadedFile(name, export_bytes(study, "responses").decode().encode(encoding))
        submit(researcher, list_url(Comparison) + "add/", responses=table)
    page = researcher.get(admin_url(visit, "erase")).text
    assert ("after.csv" in page, "before.csv" in page) == (True, False)
    submit(researcher, admin_url(visit, "erase"), sure=True)
    assert Comparison.objects.get().responses_name == "before.csv"


def test_a_study_with_no_visits_lists_none_of_another_s(researcher, owner):
    finished(Taker(open_study(owner, TASK)))
    empty = open_study(owner, TASK, slug="empty")
    assert researcher.get(list_url(Visit), {"study__id__exact": empty.pk}).context["cl"].result_count == 0


def test_an_open_report_s_files_are_its_own_until_someone_is_erased(researcher, study):
    cohort, takers = Cohort(study), finishers(study, 2)
    report_now(cohort, unwatched)
    page = researcher.get(admin_url(study, "report")).text
    urls = [
        html.unescape(re.search(rf'"([^"]*{name}[^"]*)"', page)[1])
        for name in (r"scores\.csv", r"leaderboard\.png")
    ]
    before = [researcher.get(url).content for url in urls]
    for _ in range(2):
        finishers(study, 1)
        report_now(cohort, unwatched)
    assert [researcher.get(url).content for url in urls] == before
    assert CachedReport.objects.count() == 2
    submit(researcher, admin_url(takers[0].visit, "erase"), sure=True)
    assert "has been replaced" in researcher.get(urls[0], follow=True).text


def test_a_failure_can_be_dismissed_and_the_monitor_s_buttons_stay_on_it(researcher, owner):
    study = open_study(owner, TASK)
    job = jobs.enqueue("plan", "Power", study=study, plan_id=0)
    Job.objects.update(status=Job.Status.FAILED, error="It went wrong")
    pages = [admin_url(study), admin_url(study, "monitor")]
    assert all(admin_url(job, "dismiss") in researcher.get(page).text for page in pages)
    researcher.post(admin_url(job, "dismiss"))
    assert not any("It went wrong" in researcher.get(page).text for page in pages)
    pause = re.search(
        r'action="([^"]*paused/)">.*?name="next" value="([^"]*)"', researcher.get(pages[1]).text
    )
    assert researcher.post(pause[1], {"next": pause[2]}).url == pages[1]


def test_a_viewer_is_told_which_right_is_lacking_and_whom_to_ask(client, owner):
    study = open_study(owner, TASK)
    client.force_login(viewer := User.objects.create_user("viewer", is_staff=True))
    study.collaborators.create(user=viewer, can_edit=False)
    page = client.get(admin_url(study, "rates"))
    assert page.status_code == 403
    assert all(words in page.text for words in ("right to edit it", "Ask owner", list_url(Study)))


def test_someone_who_returns_half_way_with_a_new_assignment_submits_that_one(owner):
    origin = "http://127.0.0.1:9"
    study = open_study(owner, TASK, recruiting_document={"recruiter": "mturk", "origins": [origin]})
    link = {"workerId": "W1", "turkSubmitTo": origin}
    Taker(study, parameters=link | {"assignmentId": "A1"}).send(1, "left")
    again = Taker(study, parameters=link | {"assignmentId": "A2"})
    assert again.finish()["exit"]["form"]["assignmentId"] == "A2"


def test_a_small_screen_is_told_only_the_side_that_has_a_limit(owner):
    study = open_study(owner, TASK, min_screen_width=800)
    assert "at least 800 pixels wide. " in enter(study, screen_width=360, screen_height=740).json()["detail"]


def test_an_upload_of_missions_that_fails_says_why_and_is_not_offered_again(researcher):
    log = SimpleUploadedFile("log.csv", b"nothing,useful\n1,2")
    researcher.post("/admin/studies/mission/add/?from=upload", {"uploads": log})
    work()
    researcher.post(admin_url(Job.objects.get(), "retry"))
    work()
    page = researcher.get("/admin/studies/mission/").text
    assert ("log.csv" in Job.objects.get().error, "press Add mission" in page, "Try again" in page) == (
        True,
        True,
        False,
    )
