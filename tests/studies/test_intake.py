"""Long work is a job of short transactions, which may be cut short or overtaken by an erasure between any two."""

import io
import time
from contextlib import suppress
from importlib import import_module
from itertools import count

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from models_engine.errors import InputError
from studies import jobs, writing
from studies.admin.owned import admin_url
from studies.design.drafts import change_draft
from studies.design.parts import changed
from studies.design.publishing import publish
from studies.importing.folder_tables import take_in, waiting_tables
from studies.importing.imported_answers import upload_answers
from studies.importing.loading import new_from_folder
from studies.modelling.imported_people import (
    Answers,
    Person,
    PersonalData,
    folder_answers,
    personal_predictions,
)
from studies.modelling.uploaded_predictions import upload_predictions
from studies.models import Job, PaymentKind, Pool, Response, Run, ScriptPass, Study, User, Visit
from studies.participation import settling
from studies.participation.payments import batch_file, make_batches
from studies.participation.quality import set_excluded
from studies.results.cohort import Cohort
from studies.results.dataset import writer
from studies.results.erasure import erase, erase_person, withdraw
from studies.results.exports import EXPORTS
from studies.results.participants import ids_table
from studies.results.report import NOT_YET_COMPARED, report_now
from tests.studies.building import export, export_bytes, unwatched, work
from tests.studies.by_hand import PROLIFIC, TASK, answer, from_prolific, open_study
from tests.studies.folders import imported, loaded, loaded_again, opened_study, read, written
from tests.studies.forms import followed, post_and_wait, submit
from tests.studies.taking import Taker

TRIALS = "trial,text,question,prompt,type\n" + "".join(
    f"t{n},Story {n},q,How much?,slider\n" for n in range(3)
)
BEFORE = {"ann": (1, 2, 3), "bob": (4, 5, 6), "cyd": (7, 8, 9)}
AFTER = {"ann": (1, 2, 3), "bob": (4, 50, 6), "dan": (10, 11, 12), "eve": (13, 14, 15)}


class Killed(BaseException):
    """Nothing catches it, as nothing catches the end of a process."""


def table_of(people):
    rows = (f"{who},t{n}/q,{value}\n" for who, values in people.items() for n, value in enumerate(values))
    return "participant,item,answer\n" + "".join(rows)


def rows_of(people):
    return sorted((who, str(value)) for who, values in people.items() for value in values)


def at_call(number, act):
    """Returns a progress callback that acts when it is called for that time, counted from 0."""
    calls = count()
    return lambda done, total: next(calls) == number and act()


def die():
    raise Killed


def kept_files(settings):
    return sorted(path.name for path in (settings.FILE_UPLOAD_TEMP_DIR / "kept").iterdir())


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch, settings, tmp_path):
    for module in (writing, settling):
        monkeypatch.setattr(module, "ROWS", 4)
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path / "uploading"
    settings.FILE_UPLOAD_TEMP_DIR.mkdir()


@pytest.fixture
def folder(tmp_path):
    return written(tmp_path / "lab", {"trials.csv": TRIALS, "responses.csv": table_of(BEFORE)})


@pytest.fixture
def study(owner, folder):
    return opened_study(owner, folder)


@pytest.fixture
def corrected(study, folder):
    """Its corrected answers are published, and their job has not begun."""
    loaded_again(study, written(folder, {"responses.csv": table_of(AFTER)}))
    publish(study, in_background=True)
    return study


def half_way(study):
    def die_once_marked(done, total):
        if Study.objects.get(pk=study.pk).imported.get("is_half_stored") and study.visits.count() > 3:
            die()

    with pytest.raises(Killed):
        take_in(die_once_marked, study.pk)
    study.refresh_from_db()


def test_a_job_killed_at_each_turn_shows_the_old_answers_or_none_and_leaves_one_result(corrected, owner):
    set_excluded(Visit.objects.get(identity__platform_id="bob"), True, by=owner, reason="Careless")
    people = corrected.visits.filter(identity__platform_id__in=("ann", "bob"))
    kept = set(people.values_list("pseudonym", "excluded"))
    seen = set()
    for turn in count():
        with suppress(Killed):
            take_in(at_call(turn, die), corrected.pk)
            break
        corrected.refresh_from_db()
        if corrected.is_taking_in_answers:
            for reading in (
                lambda: export(corrected, "wide", imported=True),
                lambda: ids_table(corrected, by=None),
            ):
                with pytest.raises(InputError, match="are being taken in"):
                    reading()
        else:
            assert imported(corrected, "answer") == rows_of(BEFORE)
        seen.add(corrected.is_taking_in_answers)
    corrected.refresh_from_db()
    assert (seen, imported(corrected, "answer")) == ({False, True}, rows_of(AFTER))
    assert (set(people.values_list("pseudonym", "excluded")), corrected.imported["number"]) == (kept, 2)


def test_a_publish_that_is_cut_short_is_finished_by_a_worker_or_a_command(owner, folder, researcher):
    first, second = loaded(owner, folder, "first"), loaded(owner, folder, "second")
    submit(researcher, admin_url(first, "publish"))
    assert "Take in the earlier answers" in researcher.get(admin_url(first, "report") + "?imported").text
    assert "not all taken in yet" in researcher.get(admin_url(first)).text
    work()
    first.refresh_from_db()
    assert (first.state, imported(first, "answer")) == ("Open", rows_of(BEFORE))
    publish(second, in_background=True)
    call_command(
        "export", "second", "responses", "--imported", "--out", folder / "out.csv", stderr=io.StringIO()
    )
    assert len((folder / "out.csv").read_text().splitlines()) == 10


def test_a_cancelled_job_is_mended_by_publishing_and_meanwhile_the_real_report_says_so(corrected):
    answer(Taker(corrected), "yes")
    half_way(corrected)
    assert NOT_YET_COMPARED in report_now(Cohort(corrected), unwatched).notes
    jobs.cancel(corrected.jobs.get(name="take_in", status=Job.Status.QUEUED))
    with pytest.raises(InputError, match="were not taken in to the end"):
        Cohort(corrected, Pool.IMPORTED)
    assert "Publishing does the rest" in waiting_tables(corrected)[0]
    publish(corrected)
    assert (imported(corrected, "answer"), waiting_tables(corrected)) == (rows_of(AFTER), [])


def test_an_export_that_is_overtaken_stops_and_a_report_is_made_again(corrected):
    cohort = Cohort(corrected, Pool.IMPORTED)
    rows = EXPORTS["responses"].make(cohort).rows
    overtake = at_call(0, lambda: take_in(unwatched, corrected.pk))
    with pytest.raises(InputError, match="taken in anew"):
        report_now(cohort, overtake)
    with pytest.raises(InputError, match="taken in anew"):
        list(rows)
    assert corrected.reports.count() == 1
    assert report_now(Cohort(corrected, Pool.IMPORTED), unwatched).participation.counted == 4


def test_only_what_has_changed_is_written(study, folder):
    def stored():
        return set(Response.objects.values_list("pk", "answer"))

    before = stored()
    change_draft(study, "", lambda design: changed(design, title="Again"))
    assert (publish(study).visits.count(), stored()) == (3, before)
    loaded_again(study, written(folder, {"responses.csv": table_of(BEFORE | {"bob": (4, 50, 6)})}))
    publish(study)
    assert sorted(value for _, value in stored() ^ before) == ["5", "50"]


def test_means_keep_their_visit(study):
    means = b"item,mean\nt0/q,10\nt1/q,20\n"
    upload_answers(study, means, "r.csv", "Means")
    before = set(Response.objects.values_list("pk", flat=True))
    upload_answers(study, means + b"t2/q,30\n", "r.csv", "Means")
    assert before < set(Response.objects.values_list("pk", flat=True))
    assert (study.visits.count(), Response.objects.count()) == (1, 3)


@pytest.mark.parametrize("turn", [0, 5, 8, 11])
def test_someone_who_is_erased_while_the_job_runs_stays_erased(corrected, turn):
    def erase_two():
        for person in corrected.identities.filter(platform_id__in=("bob", "eve")):
            erase_person(person, by=None)

    take_in(at_call(turn, erase_two), corrected.pk)
    corrected.refresh_from_db()
    assert imported(corrected, "answer") == rows_of({who: AFTER[who] for who in ("ann", "dan")})
    assert len(folder_answers(corrected, corrected.imported["from_folder"]).people) == 2


def test_a_load_that_is_killed_cannot_be_published_and_goes_on_with_its_study(owner, folder):
    contents = read(folder)

    def die_within(done, total):
        if Study.objects.filter(folder_answers__isnull=False).exists():
            die()

    with pytest.raises(Killed):
        new_from_folder("s", owner, contents, die_within)
    with pytest.raises(InputError, match="was cut short"):
        call_command("study", "publish", "s", stderr=io.StringIO())
    assert Study.objects.get().live is None
    study = new_from_folder("s", owner, contents)
    publish(study)
    assert imported(study, "answer") == rows_of(BEFORE)


def test_stored_answers_are_split_by_the_upgrade_and_read_back_whole(study):
    people = (Person(name="a", answers=(("i", "x" * 900),) * 3), Person(name="b", answers=(("i", "1"),)))
    whole = PersonalData(
        answers=Answers(layout="people", people=people), predictions=({"participant": "a"},) * 5
    )
    study.folder_answers.all().delete()
    study.folder_answers.create(key="k", document=whole.model_dump_json())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("studies.modelling.imported_people.ROWS", 4)
        import_module("studies.migrations.0019_answers_in_parts").split_folder_answers(apps, None)
    assert study.folder_answers.count() == 7
    assert (folder_answers(study, "k"), personal_predictions(study, "k")) == (
        whole.answers,
        whole.predictions,
    )


def test_predictions_come_into_use_all_at_once(study):
    def table(value):
        rows = (f"{model},t{n}/q,{value}\n" for model in "ab" for n in range(3))
        return ("model,item,answer\n" + "".join(rows)).encode()

    def in_use():
        passes = ScriptPass.objects.filter(run__in=study.live.runs.filter(model=""))
        return [set(each.predictions.values()) for each in passes]

    upload_predictions(study, table(10), "p.csv")
    seen = []
    upload_predictions(study, table(20), "p.csv", lambda done, total: seen.append(in_use()))
    assert (seen[1:], in_use()) == ([[{10}, {10}]] * 2, [{20}, {20}])
    assert not Run.with_unused.filter(is_in_use=False).exists()


def upload(researcher, study, text):
    file = SimpleUploadedFile("r.csv", text.encode())
    return submit(researcher, admin_url(study, "import_answers"), responses=file, source="Later")


def test_a_refusal_is_kept_only_beside_its_file_and_erasure_takes_both(
    study, researcher, settings, django_capture_on_commit_callbacks
):
    waiting = upload(researcher, study, "participant,item,answer\nann,t0/Quillfeather,1\n")
    assert "This page goes on by itself" in researcher.get(waiting.url).text
    assert "Quillfeather" in followed(researcher, waiting).text
    assert "Quillfeather" not in str(list(Job.objects.values_list()))
    assert len(kept_files(settings)) == 2
    with django_capture_on_commit_callbacks(execute=True):
        erase_person(study.identities.get(platform_id="ann"), by=None)
    assert kept_files(settings) == []
    assert "no longer kept" in researcher.get(waiting.url, follow=True).text
    researcher.force_login(User.objects.create_superuser("other"))
    assert researcher.get(waiting.url).status_code == 404


def test_a_job_drops_an_export_of_someone_who_is_erased_while_it_reads(
    study, researcher, monkeypatch, django_capture_on_commit_callbacks
):
    taker = Taker(study)
    taker.finish()
    visit, module = taker.visit, import_module("studies.importing.imported_answers")
    reading = module.read_answers

    def read_then_erase(*arguments):
        answers = reading(*arguments)
        with django_capture_on_commit_callbacks(execute=True):
            erase(visit, by=None)
        return answers

    monkeypatch.setattr(module, "read_answers", read_then_erase)
    page = followed(researcher, upload(researcher, study, export_bytes(study, "responses").decode()))
    assert "named someone who has been erased" in page.text
    assert not study.identities.filter(platform_id=visit.pseudonym).exists()
    assert imported(study, "answer") == rows_of(BEFORE)


def test_an_upload_that_is_killed_goes_on_without_its_file(study, researcher, settings):
    waiting = upload(researcher, study, table_of(AFTER))
    job = Job.objects.get(name="import_answers")
    with pytest.raises(Killed):
        jobs.run(job.pk, lambda done, total: Study.objects.get().is_taking_in_answers and die())
    (settings.FILE_UPLOAD_TEMP_DIR / "kept" / job.document["arguments"]["stored_as"]).unlink()
    jobs.release(Job.objects.filter(pk=job.pk), "It was killed.")
    assert followed(researcher, waiting).url.endswith("report/?imported")
    study.refresh_from_db()
    assert imported(study, "answer") == rows_of(AFTER)
    assert not study.folder_answers.filter(key="upload").exists()


def test_a_file_that_another_job_has_used_is_not_blamed_on_an_erasure_alone(study, researcher, settings):
    waiting = upload(researcher, study, table_of(AFTER))
    (name,) = kept_files(settings)
    (settings.FILE_UPLOAD_TEMP_DIR / "kept" / name).unlink()
    assert "used already" in followed(researcher, waiting).text


def cancelled_half_way(researcher, study):
    upload(researcher, study, table_of({"zoe": (7, 7, 7)}))
    job = Job.objects.filter(name="import_answers").first()
    jobs.run(job.pk, lambda done, total: Study.objects.get().is_taking_in_answers and stop(job))
    study.refresh_from_db()
    return job


def stop(job):
    jobs.cancel(job)
    raise jobs.JobStoppedError


def test_publishing_never_puts_the_folders_answers_in_the_place_of_uploaded_ones(study, researcher):
    upload_answers(study, table_of(AFTER).encode(), "r.csv", "Earlier")
    job = cancelled_half_way(researcher, study)
    assert waiting_tables(study) == []
    publish(study)
    assert (study.is_taking_in_answers, study.imported["source"]) == (True, "Earlier")
    assert admin_url(job, "retry") in researcher.get(admin_url(study)).text
    jobs.retry(job)
    work()
    study.refresh_from_db()
    assert imported(study, "answer") == rows_of({"zoe": (7, 7, 7)})
    assert admin_url(job, "retry") not in researcher.get(admin_url(study)).text


def test_publishing_says_that_it_goes_back_to_the_folders_answers_and_does(study, researcher):
    cancelled_half_way(researcher, study)
    assert "goes back to the folder’s earlier answers" in researcher.get(admin_url(study)).text
    publish(study)
    assert imported(study, "answer") == rows_of(BEFORE)


def test_a_draft_whose_scoring_was_cancelled_says_so(owner, folder, researcher):
    draft = loaded(owner, folder, "draft")
    researcher.post(admin_url(draft, "score_draft"))
    jobs.cancel(draft.jobs.get(name="take_in"))
    page = researcher.get(admin_url(draft)).text
    assert ("were not taken in to the end" in page, "since they were scored" in page) == (True, False)


def test_a_data_set_is_written_again_if_someone_leaves_meanwhile_and_deleted_if_later(
    owner, researcher, settings, monkeypatch
):
    study = open_study(owner, TASK)
    takers = [Taker(study) for _ in range(3)]
    for taker in takers:
        taker.finish()
    counted = []

    def in_place_of_drawing(report, folder):
        counted.append(report.participation.counted)
        withdraw(takers[0].visit.token)

    monkeypatch.setattr(writer, "write_report", in_place_of_drawing)
    url = post_and_wait(researcher, admin_url(study, "dataset"), {}).context["download_url"]
    assert (counted, researcher.get(url).getvalue()[:2]) == ([3, 2], b"PK")
    withdraw(takers[1].visit.token)
    assert kept_files(settings) == []
    assert "no longer kept" in researcher.get(url, follow=True).text


@pytest.mark.parametrize("then", ["finish", "undo"])
def test_nobody_is_paid_while_settling_up_is_half_done(owner, researcher, settings, monkeypatch, then):
    # The test's own transaction would keep the log from being emptied.
    monkeypatch.setattr("studies.results.erasure._has_emptied_the_log", lambda: True)
    study = open_study(owner, TASK, recruiting_document=PROLIFIC, base_pay=1)
    names = [f"person{number}" for number in range(3)]
    for name in names:
        from_prolific(study, name).finish()
    (batch,) = make_batches(study, PaymentKind.APPROVAL, by=owner)
    data = "Participant id,Status\n" + "".join(f"{name},RETURNED\n" for name in names)
    page = post_and_wait(
        researcher, admin_url(study, "settle"), {"submissions": SimpleUploadedFile("p.csv", data.encode())}
    )
    assert kept_files(settings) == []
    researcher.post(admin_url(study, "apply_settlement"), {"changes": page.context["changes"]})
    job = Job.objects.get(name="settle")
    with pytest.raises(Killed):
        jobs.run(job.pk, at_call(2, die))
    assert study.visits.filter(platform_status="returned").count() == 2
    for paying in (
        lambda: make_batches(study, PaymentKind.BONUS, by=owner),
        lambda: batch_file(batch, by=owner),
    ):
        with pytest.raises(InputError, match="Settling up is not finished"):
            paying()
    assert "Settling up is not finished" in researcher.get(admin_url(study, "pay")).text

    jobs.release(Job.objects.filter(pk=job.pk), "It was killed.")
    if then == "finish":
        work()
        assert (study.settlements.get().summary, study.settlements.get().events.count()) == ("returned: 3", 3)
    researcher.post(admin_url(study, "unsettle", study.settlements.get().pk))
    work()
    assert set(study.visits.values_list("platform_status", flat=True)) == {""}
    assert batch_file(batch, by=owner).split() == names


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_no_transaction_grows_with_the_answers(owner, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "ROWS", 50)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)

    def largest_transaction(people):
        """Returns the characters of its statements, which hold the values."""
        answers = table_of({f"p{number}": (1, 2, 3) for number in range(people)})
        folder = written(tmp_path / str(people), {"trials.csv": TRIALS, "responses.csv": answers})
        with CaptureQueriesContext(connection) as queries:
            opened_study(owner, folder, f"s{people}")
        sizes, is_open = [0], False
        for statement in (query["sql"] for query in queries):
            is_open = statement.startswith("BEGIN") or (is_open and statement != "COMMIT")
            if is_open:
                sizes[-1] += len(statement)
            else:
                sizes += [len(statement), 0]
        return max(sizes)

    assert largest_transaction(300) < 1.1 * largest_transaction(30)
