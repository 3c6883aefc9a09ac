"""Someone who is erased is gone from every byte, on whichever database the tests run on."""

import io
import os
import subprocess
import sys
import time
import zipfile
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from models_engine.errors import InputError
from models_engine.questions import Question, Text
from models_engine.tables.upload import Upload
from models_engine.usar.video_study.questions import MARKER_RELATED
from models_engine.usar.video_study.stimuli import Said
from studies import jobs
from studies.admin.owned import admin_url, list_url
from studies.backup import restore_backup, write_backup
from studies.design.archive import copy_study, import_study, packed
from studies.design.drafts import change_draft
from studies.design.parts import changed
from studies.design.publishing import publish
from studies.document import Role, Step
from studies.domains.usar.labels import add_label_table
from studies.importing.imported_answers import upload_answers
from studies.importing.loading import load_again
from studies.modelling.derived import has_lost_a_labeller
from studies.modelling.runs import note_for
from studies.modelling.trained_models import chosen_rows, start_training
from studies.models import Comparison, LabelTable, PaymentKind, Pool, Run, Study, TrainedModel, User, Visit
from studies.participation.debts import debts_to_show
from studies.participation.enrolment import issue_pass
from studies.participation.payments import make_batches
from studies.results.cohort import Cohort
from studies.results.dataset.writer import packed_dataset
from studies.results.erasure import erase, withdraw
from studies.results.exports import zipped
from studies.results.fitting import stored_fit
from studies.results.monitoring import monitor
from studies.results.report import is_current, report_now
from studies.scratch import SILENT_S, ScratchFolder, clear_abandoned
from tests.stored.opening import FOLDER, restore
from tests.studies.building import export, export_bytes, unwatched, work
from tests.studies.by_hand import (
    CONSENT,
    PROLIFIC,
    SURVEY,
    TASK,
    answer,
    asks,
    block,
    from_prolific,
    open_study,
)
from tests.studies.folders import loaded, opened_study, read, written
from tests.studies.forms import post_and_wait, submit
from tests.studies.taking import Taker

ID, WORDS = "5f0c1e2d3b4a59687766aabb", "my heron is called Quillfeather"
OTHERS_ID, OTHERS_WORDS = "60aa11bb22cc33dd44ee55ff", "nothing to add"

TRIALS = "trial,text,question,prompt,type\n" + "".join(
    [*(f"t{n},Story {n},rate,How much?,slider\n" for n in range(4)), "last,The end,why,Why?,text\n"]
)


def answers_of(*people):
    return "participant,item,answer\n" + "".join(
        "".join(f"{who},t{n}/rate,{20 * n + shift}\n" for n in range(4)) + f"{who},last/why,{words}\n"
        for shift, (who, words) in enumerate(people)
    )


ANSWERS = answers_of((ID, WORDS), (OTHERS_ID, OTHERS_WORDS), ("3", "none"))
PREDICTIONS = "model,participant,item,answer\n" + "".join(
    f"{model},{who},t{n}/rate,{10 * n}\n"
    for model, who in (("own", ID), ("own", OTHERS_ID), ("all", ""))
    for n in range(4)
)
FILES = {"trials.csv": TRIALS, "responses.csv": ANSWERS, "predictions.csv": PREDICTIONS}

SPEECH = block(
    Role.TASK,
    Step(
        key="said", title="Read", stimulus=Said(text="I put a marker", team="T1"), questions=(MARKER_RELATED,)
    ),
    asks("why", Question(key="why", prompt="Why?", format=Text())),
)


@pytest.fixture
def home(settings, tmp_path):
    settings.ONLOOKER_HOME = tmp_path / "home"
    settings.FILE_UPLOAD_TEMP_DIR = settings.ONLOOKER_HOME / "uploading"
    settings.FILE_UPLOAD_TEMP_DIR.mkdir(parents=True)
    (settings.ONLOOKER_HOME / "secret-key").write_text(settings.SECRET_KEY)
    return settings.ONLOOKER_HOME


def unpacked(name, data):
    yield name, data
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for entry in archive.namelist():
                yield from unpacked(f"{name}/{entry}", archive.read(entry))


def stored_bytes(home):
    for path in home.rglob("*"):
        if path.is_file() and not path.name.startswith("before-restore-"):
            yield from unpacked(str(path), path.read_bytes())
    if connection.vendor == "sqlite":
        # Another process reads them, since closing a file of SQLite's would drop this one's locks on it.
        copy = "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())"
        for path in filter(
            os.path.exists, (f"{connection.settings_dict['NAME']}{end}" for end in ("", "-wal"))
        ):
            yield path, subprocess.check_output([sys.executable, "-c", copy, path])
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            for row in cursor.fetchall():
                for cell in row:
                    yield table, bytes(cell) if isinstance(cell, bytes | memoryview) else str(cell).encode()


def downloads(pool):
    for study in Study.objects.all():
        yield from unpacked("archive", b"".join(packed(study)))
        if study.visits.filter(pool=pool).exists():
            yield from unpacked("tables", b"".join(zipped(Cohort(study, pool))))
            yield from unpacked("data set", b"".join(packed_dataset(Cohort(study, pool), free_text=True)))


def holding(files, *texts):
    return {name for name, data in files if any(text.encode() in data for text in texts)}


def check_gone(home, pool):
    assert holding(stored_bytes(home), ID, WORDS) == set()
    made = list(downloads(pool))
    assert holding(made, ID, WORDS) == set()
    assert holding(made, OTHERS_WORDS)


def as_zip(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return SimpleUploadedFile("lab.zip", data.getvalue())


def compare(client, table, name="r.csv"):
    reply = submit(client, list_url(Comparison) + "add/", responses=SimpleUploadedFile(name, table))
    assert reply.status_code == 302, reply.context["form"].errors


def kill_a_writer(home):
    """Leaves what a process leaves that is killed while it writes a data set."""
    script = (
        "import os, sys; from django.conf import settings; settings.configure(FILE_UPLOAD_TEMP_DIR=sys.argv[1]);"
        "from studies.scratch import ScratchFolder; folder = ScratchFolder();"
        "(folder.path / 'responses.csv').write_text(sys.argv[2]); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script, home / "uploading", WORDS], check=False)
    assert list(home.glob("uploading/*/responses.csv"))


def find_and_erase(client, study, platform_id):
    found = submit(client, admin_url(study, "find"), platform_id=platform_id).url
    url = found if "erase" in found else found + "erase/"
    assert submit(client, url, sure=True).status_code == 302


def labellers(owner, researcher, monkeypatch):
    """Returns a study with two labellers, whose labels are kept, and a model that is to learn from them."""
    monkeypatch.setattr("studies.modelling.trained_models.require_neural", lambda: None)
    study = open_study(owner, CONSENT, SPEECH, SURVEY, recruiting_document=PROLIFIC, base_pay="1.00")
    # The default models of speech would first train a network.
    study.live.runs.all().delete()
    study.jobs.all().delete()
    answer(from_prolific(study, ID), "yes", "1", WORDS, f"{WORDS}, and I am {ID}")
    answer(from_prolific(study, OTHERS_ID), "yes", "1", OTHERS_WORDS, OTHERS_WORDS)
    researcher.post(admin_url(study, "train_on_labels"))
    model = start_training(owner, "talk", "utterances", {}, tables=[LabelTable.objects.get()])
    jobs.cancel(model.job)
    return study, model


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_an_erased_participant_is_in_no_byte_even_after_a_restore(
    home, owner, researcher, monkeypatch, tmp_path
):
    study, _ = labellers(owner, researcher, monkeypatch)
    theirs, others = study.visits.order_by("pk")
    submit(researcher, admin_url(theirs, "exclude"), reason=f"{ID} wrote to us")
    submit(researcher, admin_url(theirs, "include"), reason=f"They said: {WORDS}")
    submit(researcher, admin_url(others, "withhold"), reason=f"Shares a flat with {ID.upper()}")
    exported = export_bytes(study, "responses")
    upload_answers(study, exported, "export.csv", "Itself")
    compare(researcher, f"participant,item,answer\n{ID},a,{WORDS}\n".encode(), "by-id.csv")
    colleague = User.objects.create_user("colleague", is_staff=True)
    researcher.force_login(colleague)
    compare(researcher, exported)
    researcher.force_login(owner)
    work()
    assert holding(downloads(Pool.REAL), WORDS)
    write_backup(tmp_path / "backup.zip", unwatched)
    submit(researcher, admin_url(study, "import_answers"), responses=SimpleUploadedFile("r.csv", exported))
    kill_a_writer(home)
    assert len(holding(stored_bytes(home), WORDS)) >= 4

    find_and_erase(researcher, study, ID)
    assert holding(stored_bytes(home), WORDS) == set()
    assert {name for name in holding(stored_bytes(home), ID) if "sqlite" not in name} == {"studies_debt"}
    make_batches(study, PaymentKind.APPROVAL, by=owner)
    assert researcher.get(admin_url(study, "batch", study.batches.get().pk)).text == f"{ID}\n"
    researcher.post(admin_url(study, "end_debt", debts_to_show(study).get().pk), {"how": "paid"})
    check_gone(home, Pool.REAL)
    restore_backup(tmp_path / "backup.zip", unwatched, overwrite=True)
    check_gone(home, Pool.REAL)
    assert (LabelTable.objects.count(), TrainedModel.objects.get().has_erased_labels) == (0, True)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_an_erased_imported_person_is_in_no_byte_and_nothing_brings_them_back(
    home, owner, researcher, tmp_path
):
    folder = written(tmp_path / "lab", FILES)
    study = opened_study(owner, folder)
    loaded(owner, folder, "unpublished")
    compare(researcher, f"participant,item,answer\n{ID},last/why,{WORDS}\n".encode())
    submit(researcher, admin_url(study, "load_folder"), folder=as_zip(FILES))
    work()
    assert holding(downloads(Pool.IMPORTED), WORDS)
    write_backup(tmp_path / "backup.zip", unwatched)
    kill_a_writer(home)

    find_and_erase(researcher, study, ID)
    check_gone(home, Pool.IMPORTED)

    load_again(study, read(written(folder, {"responses.csv": ANSWERS.replace("none", "no more")})))
    work()
    change_draft(study, "", lambda design: changed(design, title="Again"))
    publish(study)
    publish(Study.objects.get(slug="unpublished"))
    opened_study(owner, folder, "anew")
    upload_answers(study, ANSWERS.encode(), "r.csv", "Again")
    assert "erased at their request (1)" in " ".join(study.imported["notes"])
    assert [each.visits.count() for each in Study.objects.all()] == [2, 2, 2]
    check_gone(home, Pool.IMPORTED)

    restore_backup(tmp_path / "backup.zip", unwatched, overwrite=True)
    publish(Study.objects.get(slug="unpublished"))
    check_gone(home, Pool.IMPORTED)


def test_imported_names_are_only_in_the_logged_table_and_no_archive_or_copy_holds_answers(
    home, owner, tmp_path
):
    study = opened_study(owner, written(tmp_path / "lab", FILES))
    assert holding(((name, data) for name, data in stored_bytes(home) if "sqlite" not in name), ID) == {
        "studies_identity"
    }
    assert holding(downloads(Pool.IMPORTED), ID) == set()
    archive = b"".join(packed(study, published=True))
    assert holding(unpacked("archive", archive), WORDS) == set()
    assert set(study.live.runs.values_list("label", flat=True)) == {"own", "all"}
    for again in (
        import_study(io.BytesIO(archive), "it", "again", owner, unwatched),
        copy_study(study, "copy", owner),
    ):
        publish(again)
        assert (again.visits.count(), [run.label for run in again.live.runs.all()]) == (0, ["all"])


def test_someone_can_be_erased_before_publishing_and_a_namesake_elsewhere_stays(
    home, owner, researcher, tmp_path
):
    study = loaded(owner, written(tmp_path / "a", {"trials.csv": TRIALS, "responses.csv": ANSWERS}))
    namesake = written(tmp_path / "b", {"trials.csv": TRIALS, "responses.csv": answers_of(("3", "other"))})
    earlier = opened_study(owner, namesake, "earlier")
    before = monitor(study)
    find_and_erase(researcher, study, "3")
    assert monitor(study) == before
    publish(study)
    later = opened_study(owner, namesake, "later")
    assert [each.visits.count() for each in (study, earlier, later)] == [2, 1, 1]


@pytest.mark.parametrize("leave", [lambda visit: withdraw(visit.token), lambda visit: erase(visit, by=None)])
def test_a_labeller_who_leaves_takes_the_kept_table_and_the_models_are_named(
    owner, researcher, monkeypatch, leave
):
    study, talk = labellers(owner, researcher, monkeypatch)
    beliefs = start_training(owner, "beliefs", "beliefs", {}, talk=[talk])
    jobs.cancel(beliefs.job)
    compare(researcher, export_bytes(study, "responses"))
    visit, other_study = study.visits.earliest("pk"), open_study(owner, TASK, slug="other")
    assert "talk (owner’s)" in researcher.get(admin_url(visit, "erase")).text
    answer(Taker(other_study), "left", "left", "left")
    report_now(Cohort(other_study), unwatched)
    monkeypatch.setattr("studies.modelling.runs.trained_models", lambda run: {"talk": talk})
    run = Run(version=other_study.live)
    assert "withdrawn" not in researcher.get(admin_url(talk)).text + note_for(run)

    leave(visit)
    assert (LabelTable.objects.count(), Comparison.objects.count()) == (0, 0)
    for text in (
        researcher.get(admin_url(talk)).text,
        researcher.get(admin_url(beliefs)).text,
        note_for(run),
    ):
        assert "has since withdrawn or been erased" in text
    assert not is_current(other_study.reports.get(), Cohort(other_study))
    researcher.post(admin_url(study, "train_on_labels"))
    assert b"1 yes, 0 no" in bytes(LabelTable.objects.get().data)


@pytest.mark.parametrize("then", ["undo", "include", "erase"])
def test_a_return_sets_aside_what_was_made_from_the_answers_until_it_is_undone(
    owner, researcher, monkeypatch, then
):
    study, talk = labellers(owner, researcher, monkeypatch)
    theirs, exported = study.visits.earliest("pk"), export_bytes(study, "responses")
    compare(researcher, exported)
    upload_answers(study, exported, "export.csv", "Itself")
    study.fits.create(pool="real", document="{}").passes.create(visit=theirs, document="{}")
    table, comparison = LabelTable.objects.get(), Comparison.objects.get()

    def uses():
        training = researcher.get(list_url(TrainedModel) + "add/?from=utterances").context["form"]
        pages = (admin_url(table), admin_url(table, "file"), admin_url(comparison))
        return [
            *(researcher.get(page).status_code == 200 for page in pages),
            training.fields["tables"].queryset.exists(),
            stored_fit(Cohort(study)) is not None,
            WORDS.encode() in export_bytes(study, "responses"),
            bool(holding(unpacked("tables", b"".join(zipped(Cohort(study, Pool.IMPORTED)))), WORDS)),
            not has_lost_a_labeller(talk),
        ]

    assert all(uses())
    returned = f"Participant id,Status\n{ID},RETURNED\n{OTHERS_ID},APPROVED".encode()
    shown = post_and_wait(
        researcher, admin_url(study, "settle"), {"submissions": SimpleUploadedFile("p.csv", returned)}
    )
    assert "their answers: 1 fit, 1 kept label table, 1 comparison." in shown.text
    researcher.post(admin_url(study, "apply_settlement"), {"changes": shown.context["changes"]})
    upload_answers(study, exported, "export.csv", "The old export again")
    assert not any(uses())
    assert "Set aside" in researcher.get(list_url(Comparison)).text
    with pytest.raises(InputError, match="is set aside"):
        chosen_rows(LabelTable, [table.pk])
    again = submit(researcher, list_url(Comparison) + "add/", responses=SimpleUploadedFile("r.csv", exported))
    assert "1 of the people in these files withdrew" in again.text

    if then == "erase":
        erase(theirs, by=owner)
        assert [rows.count() for rows in (LabelTable.objects, Comparison.objects, study.fits)] == [0, 0, 0]
        assert study.visits.filter(pool=Pool.IMPORTED).count() == 1
        return
    if then == "undo":
        researcher.post(admin_url(study, "unsettle", study.settlements.get().pk))
    else:
        submit(researcher, admin_url(theirs, "include"), reason="It was a slip")
    assert all(uses())


def test_labels_that_are_all_ties_are_refused_as_such(owner, researcher):
    study = open_study(owner, SPEECH)
    for label in "10":
        answer(Taker(study), label, "no reason")
    assert "none has a label" in researcher.post(admin_url(study, "train_on_labels"), follow=True).text
    with pytest.raises(InputError, match="an empty cell is a tie"):
        add_label_table(owner, Upload(b"text,marker_related,votes\nHello,,1 yes 1 no", "labels.csv"))


def test_only_abandoned_temporary_files_are_cleared_away(home):
    kill_a_writer(home)
    stalled, growing = home / "uploading/tmpa.upload.csv", home / "uploading/tmpb.upload.csv"
    stalled.touch(), growing.touch()
    os.utime(stalled, (0, time.time() - SILENT_S - 1))
    with ScratchFolder() as in_use:
        clear_abandoned()
        assert in_use.is_dir()
    assert {path.name for path in (home / "uploading").rglob("*")} == {"kept", growing.name}


def test_an_id_in_a_reason_reaches_no_viewer_and_no_export(owner, researcher):
    study = open_study(owner, TASK, recruiting_document=PROLIFIC)
    visit = from_prolific(study, "sona-4711").visit
    submit(researcher, admin_url(visit, "exclude"), reason=f"SONA-4711 is also {ID}, and failed 2 checks")
    (event,) = (row for row in export(study, "events") if "excluded" in row.values())
    assert event["detail"] == "[id removed] is also [id removed], and failed 2 checks"
    assert "4711 is" not in researcher.get(admin_url(visit)).text


@pytest.mark.parametrize("is_unshared", [True, False])
def test_a_removed_viewers_open_preview_stops(owner, researcher, is_unshared):
    study, viewer = open_study(owner, TASK), User.objects.create_user("viewer", is_staff=True)
    share = study.collaborators.create(user=viewer, can_edit=False)
    theirs, owners = (
        Taker(study, entry_pass=issue_pass(study, Pool.PREVIEW, by=by)) for by in (viewer, owner)
    )
    assert theirs.look().status_code == 200
    if is_unshared:
        researcher.post(admin_url(study, "unshare", share.pk))
    else:
        User.objects.filter(pk=viewer.pk).update(is_active=False)
    assert {reply.json()["code"] for reply in (theirs.look(), theirs.send(1, "left"))} == {"no_such_visit"}
    assert owners.look().status_code == 200


def test_an_old_archive_brings_its_people_pseudonymised_unless_they_were_erased(home, owner, monkeypatch):
    # No worker makes its clips here.
    monkeypatch.setattr("studies.design.publishing.faults_of", lambda study, draft: [])

    def imported(slug):
        with (FOLDER / "4" / "folder.zip").open("rb") as file:
            study = import_study(file, "it", slug, owner, unwatched)
        publish(study)
        return study

    first = imported("first")
    count = first.visits.count()
    assert first.identities.exclude(platform_id="").count() == count > 1
    assert (
        holding(((str(path), path.read_bytes()) for path in home.glob("media/*/tables/*")), '"layout"')
        == set()
    )
    erase(first.visits.first(), by=None)
    assert imported("second").visits.count() == count - 1


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_the_upgrade_moves_stored_names_and_a_restore_of_an_old_backup_keeps_an_erasure(home, settings):
    backup = FOLDER / "4" / "backup.zip"
    restore(backup, settings, home)
    study = Study.objects.get(slug="folder")
    people = dict(study.visits.filter(pool=Pool.IMPORTED).values_list("identity__platform_id", "pseudonym"))
    assert len(people) > 1
    assert (
        holding(((str(path), path.read_bytes()) for path in home.glob("media/*/tables/*")), '"layout"')
        == set()
    )
    change_draft(study, "", lambda design: changed(design, title="Again"))
    version = publish(study)
    assert dict(version.visits.values_list("identity__platform_id", "pseudonym")) == people

    name, pseudonym = people.popitem()
    erase(Visit.objects.get(pseudonym=pseudonym), by=None)
    restore(backup, settings, home, overwrite=True)
    study = Study.objects.get(slug="folder")
    assert not study.identities.filter(platform_id=name).exists()
    assert study.visits.filter(pool=Pool.IMPORTED).count() == len(people)


@pytest.mark.parametrize("has_withdrawn", [False, True])
def test_the_upgrade_finds_the_sources_of_kept_labels(owner, researcher, monkeypatch, has_withdrawn):
    study, model = labellers(owner, researcher, monkeypatch)
    model.sources.clear()
    LabelTable.objects.get().sources.clear()
    if has_withdrawn:
        withdraw(study.visits.first().token)
    migration = import_module("studies.migrations.0010_one_home")
    migration.link_label_tables(study, lambda name: apps.get_model("studies", name).objects)
    assert model.sources.count() == 2
    assert [table.sources.count() for table in LabelTable.objects.all()] == ([] if has_withdrawn else [2])
    assert has_lost_a_labeller(model) == has_withdrawn
