"""Backing up and restoring, on whichever database the tests run on."""

import json
import zipfile

import pytest
from django.apps import apps
from django.utils import timezone

from models_engine.errors import InputError
from studies.backup import present, restore_backup, write_backup
from studies.design.markdown import add_picture
from studies.modelling import media
from studies.models import PaymentKind, Study
from studies.participation.payments import (
    batch_file,
    make_batches,
    may_have_been_paid,
    set_pay_withheld,
    totals_owed,
    void_batch,
)
from tests.studies.building import unwatched
from tests.studies.by_hand import CONSENT, PROLIFIC, SURVEY, answer, from_prolific, open_study
from tests.studies.forms import picture
from tests.studies.taking import enter

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]


def everything(home):
    rows = {
        model: [
            [bytes(own) if isinstance(own, memoryview) else own for own in row]
            for row in model.objects.order_by("pk").values_list()
        ]
        for model in apps.get_app_config("studies").get_models(include_auto_created=True)
    }
    return rows, {path: path.read_bytes() for path in (home / "media").rglob("*") if path.is_file()}


@pytest.fixture
def backup(owner, settings, tmp_path):
    settings.ONLOOKER_HOME = tmp_path / "home"
    settings.ONLOOKER_HOME.mkdir()
    (settings.ONLOOKER_HOME / "secret-key").write_text(settings.SECRET_KEY)
    study = open_study(owner, CONSENT, SURVEY, recruiting_document=PROLIFIC, base_pay="1.05")
    study.barred_studies.add(open_study(owner, slug="earlier"))
    answer(from_prolific(study, "someone"), "yes", "Zoë said \u2028 '%s' \U0001f600\r\n")
    add_picture(study, picture().read(), "p.png")
    make_batches(study, PaymentKind.APPROVAL, by=owner)
    media.keep(owner.pk, "tables", [b"a table"])
    write_backup(tmp_path / "backup.zip", unwatched)
    return tmp_path / "backup.zip"


def test_a_restore_brings_back_every_row_and_file_but_only_when_told_to_overwrite(backup, owner, settings):
    home = settings.ONLOOKER_HOME
    saved = everything(home)
    open_study(owner, slug="later"), media.keep(owner.pk, "tables", [b"a later table"])
    (home / "secret-key").write_text("another")
    later = everything(home)
    with pytest.raises(InputError, match="already has data"):
        restore_backup(backup, unwatched)
    with pytest.raises(InputError, match="exists already"):
        write_backup(backup, unwatched)
    assert everything(home) == later

    with present(), pytest.raises(InputError, match="Stop it first"):
        restore_backup(backup, unwatched, overwrite=True)

    (note,) = restore_backup(backup, unwatched, overwrite=True)[1]
    (set_aside,) = home.glob("before-restore-*.zip")
    assert str(set_aside) in note
    assert b'"later"' in zipfile.ZipFile(set_aside).read("tables/studies_study.jsonl")
    assert everything(home) == saved
    assert (home / "secret-key").read_text(encoding="utf-8") == settings.SECRET_KEY
    assert (
        from_prolific(Study.objects.get(slug="hand"), "someone").look().json()["end"]["completion_code"]
        == "COMPLETE"
    )
    assert backup.stat().st_mode & 0o077 == 0


def test_a_damaged_or_later_backup_changes_nothing(backup, settings):
    with zipfile.ZipFile(backup) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files["backup.json"])
    later = manifest | {"migrations": [*manifest["migrations"], ["studies", "9999_later"]]}
    before = everything(settings.ONLOOKER_HOME)
    for changes, cause in [
        ({"tables/studies_response.jsonl": b""}, "is damaged"),
        ({"backup.json": json.dumps(later)}, "written by a later Onlooker"),
    ]:
        with zipfile.ZipFile(backup, "w") as archive:
            for name, data in (files | changes).items():
                archive.writestr(name, data)
        with pytest.raises(InputError, match=cause):
            restore_backup(backup, unwatched, overwrite=True)
        assert everything(settings.ONLOOKER_HOME) == before


def restored(path):
    notes = restore_backup(path, unwatched, overwrite=True)[1]
    return Study.objects.get(slug="hand"), " ".join(notes)


def pay_a_newcomer(owner):
    study = Study.objects.get(slug="hand")
    answer(from_prolific(study, "newcomer"), "yes", "hello")
    return make_batches(study, PaymentKind.APPROVAL, by=owner)[0]


def test_a_restore_can_be_undone_and_erases_nobody(backup, owner, settings):
    pay_a_newcomer(owner)
    study, notes = restored(backup)
    assert (study.visits.count(), study.batches.count()) == (1, 2)
    assert "1 came after the backup" in notes
    study, _ = restored(*settings.ONLOOKER_HOME.glob("before-restore-*.zip"))
    assert sorted(study.visits.values_list("identity__platform_id", flat=True)) == ["newcomer", "someone"]
    assert (study.batches.count(), totals_owed(study, PaymentKind.APPROVAL)[0]) == (2, 0)


def test_a_restore_keeps_owing_someone_who_finished_after_the_backup_and_bars_them(backup, owner):
    answer(from_prolific(Study.objects.get(slug="hand"), "newcomer"), "yes", "hello")
    study, _ = restored(backup)
    assert enter(study, parameters={"PROLIFIC_PID": "newcomer"}).json()["code"] == "already_taken"
    assert batch_file(*make_batches(study, PaymentKind.APPROVAL, by=owner), by=owner) == "newcomer\n"


def test_a_restore_that_is_cut_short_and_run_again_keeps_the_ledger(backup, owner, monkeypatch):
    pay_a_newcomer(owner)
    with monkeypatch.context() as patch:
        patch.setattr("studies.backup.restore._replace_files", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            restored(backup)
    assert may_have_been_paid(Study.objects.get(slug="hand"), PaymentKind.APPROVAL)
    assert restored(backup)[0].batches.count() == 2


def test_a_void_a_release_and_a_doubt_outlast_two_restores(backup, owner):
    study = Study.objects.get(slug="hand")
    set_pay_withheld(study.visits.get(), True, by=owner, reason="Hm")
    write_backup(second := backup.with_name("second.zip"), unwatched)
    void_batch(study.batches.get(), by=owner)
    set_pay_withheld(study.visits.get(), False, by=owner, reason="Fine")
    Study.objects.update(ledger_gap_at=timezone.now())
    for _ in range(2):
        study, _ = restored(second)
        assert totals_owed(study, PaymentKind.APPROVAL)[0] == 1
        assert may_have_been_paid(study, PaymentKind.APPROVAL)


def test_a_batch_that_a_restore_renumbered_is_still_known_when_it_is_voided(backup, owner):
    void_batch(pay_a_newcomer(owner), by=owner)
    (batch,) = make_batches(Study.objects.get(slug="hand"), PaymentKind.APPROVAL, by=owner)
    write_backup(with_the_batch := backup.with_name("second.zip"), unwatched)
    study, _ = restored(backup)
    carried = study.batches.get(made_at=batch.made_at)
    assert carried.pk != batch.pk
    void_batch(carried, by=owner)
    study, _ = restored(with_the_batch)
    assert totals_owed(study, PaymentKind.APPROVAL)[0] == 1


def test_a_restore_does_not_depend_on_the_words_of_the_log(backup, owner):
    study = Study.objects.get(slug="hand")
    void_batch(study.batches.get(), by=owner)
    study.audit.all().delete()
    study, _ = restored(backup)
    assert totals_owed(study, PaymentKind.APPROVAL)[0] == 1


def test_a_backup_that_would_unpack_to_a_flood_is_refused(backup):
    with zipfile.ZipFile(backup, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("files/media/flood", bytes(300_000_000))
    with pytest.raises(InputError, match="would unpack to more than"):
        restored(backup)


def test_a_restore_gives_a_language_model_no_requests_back(backup):
    budgets = Study.objects.get(slug="earlier").budgets
    for label in ("used", "unused", "removed", "raised"):
        budgets.create(label=label, accepted=100, requests=10)
    write_backup(later := backup.with_name("later.zip"), unwatched)
    budgets.filter(label="used").update(requests=70)
    budgets.filter(label="removed").delete()
    budgets.filter(label="raised").update(accepted=500)

    restore_backup(later, unwatched, overwrite=True)
    left = {budget.label: budget.left for budget in budgets.all()}
    assert left == {"used": 30, "unused": 90, "removed": 0, "raised": 90}
