"""Backing up and restoring, on whichever database the tests run on."""

import json
import zipfile

import pytest
from django.apps import apps

from models_engine.errors import InputError
from studies.backup import present, restore_backup, write_backup
from studies.design.pictures import add_picture
from studies.modelling import media
from studies.models import PaymentKind, Study
from studies.participation.payments import make_batch
from tests.studies.building import unwatched
from tests.studies.by_hand import CONSENT, PROLIFIC, SURVEY, answer, from_prolific, open_study
from tests.studies.forms import picture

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
    make_batch(study, PaymentKind.APPROVAL, by=owner)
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
    assert (home / "secret-key").read_text() == settings.SECRET_KEY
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
