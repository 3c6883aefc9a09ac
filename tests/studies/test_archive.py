"""A study's archive: what goes through it, what does not, and what is refused."""

import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.usar import Upload
from studies.admin.owned import admin_url
from studies.design.archive import copy_study, import_study, packed
from studies.design.drafts import change_draft
from studies.design.generation import create_study, queue_build
from studies.design.markdown import add_picture
from studies.design.parts import changed, with_part
from studies.design.publishing import publish
from studies.modelling.media import keep_table
from studies.modelling.runs import add_run, remove_run
from studies.models import Mission, Recording, Study, TrainedModel, User
from tests.studies.building import export, unwatched
from tests.studies.by_hand import PROLIFIC, answer, from_prolific, open_study
from tests.studies.forms import picture, submit
from tests.studies.video_building import built, opened, recorded, without_networks, worked  # noqa: F401


@pytest.fixture
def other(db):
    return User.objects.create_user("other", is_staff=True)


@pytest.fixture
def illustrated(owner):
    study = open_study(owner, recruiting_document=PROLIFIC, quotas={"all": 9}, base_pay=2)
    text = f"![A square](picture:{add_picture(study, picture().read(), 'p.png').hash})"
    change_draft(study, "", lambda design: with_part(design, (0, 0), lambda step: changed(step, text=text)))
    publish(study)
    return study


def files_of(study):
    with zipfile.ZipFile(io.BytesIO(b"".join(packed(study)))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data


def imported(study, owner):
    return import_study(io.BytesIO(b"".join(packed(study))), "a.zip", "twin", owner, unwatched)


def test_a_round_trip_keeps_the_hash_the_pictures_and_the_settings(researcher, illustrated):
    archive = SimpleUploadedFile("a.zip", researcher.get(admin_url(illustrated, "archive")).getvalue())
    submit(researcher, reverse("admin:studies_study_add") + "?from=an archive", slug="twin", archive=archive)
    twin = Study.objects.get(slug="twin")
    assert publish(twin).content_id == illustrated.live.content_id
    assert bytes(twin.pictures.get().data) == picture().read()
    assert (twin.quotas, twin.base_pay, twin.recruiting.recruiter) == ({"all": 9}, 2, "open")
    assert files_of(twin) == files_of(Study.objects.get(slug="hand"))


def test_it_holds_no_participant_and_no_secret(illustrated):
    taker = from_prolific(illustrated, "someid")
    answer(taker, "yes", "left", "left", "left")
    everything = b"".join(files_of(illustrated).values()).decode("latin-1")
    for secret in ("COMPLETE", "127.0.0.1", "someid", taker.token, taker.visit.pseudonym, "owner"):
        assert secret not in everything


def test_the_models_of_a_study_come_with_it(study, other):
    add_run(study, "forgetful", "ibl", {"decay": 0.9}, seed=3)
    remove_run(study, "nearest")
    fields = ("label", "model", "parameters", "seed")
    runs = publish(imported(study, other)).runs.order_by("pk").values_list(*fields)
    assert list(runs) == list(study.live.runs.order_by("pk").values_list(*fields))


@pytest.mark.usefixtures("without_networks")
def test_another_researcher_gets_the_mission_and_the_same_predictions(owner, other):
    study = opened(built(owner))
    twin = opened(worked(imported(study, other)))
    assert twin.live.content_id == study.live.content_id
    assert Mission.objects.get(owner=other).beliefs == Mission.objects.get(owner=owner).beliefs

    def predictions(own):
        return {run.label: run.passes.get().predictions for run in own.live.runs.all()}

    assert predictions(twin) == predictions(study)
    assert any(own for label, own in predictions(twin).items() if label != "chance")


def with_manifest(**changes):
    return lambda files: files | {"manifest.json": json.dumps(json.loads(files["manifest.json"]) | changes)}


def with_picture(data):
    return lambda files: {name: data if name.startswith("pictures/") else own for name, own in files.items()}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda files: {"responses.csv": "a,b"}, "not the archive of a study"),
        (lambda files: files | {"../outside.txt": "x"}, "outside its folder"),
        (lambda files: files | {f"models/{'0' * 64}/code.py": "x"}, "no part of a study"),
        (lambda files: files | {f"models/{'0' * 64}/card.json": "{}"}, "trained models is damaged"),
        (
            lambda files: files | {"design.json": files["design.json"].replace(b"By hand", b"Altered")},
            "has been changed",
        ),
        (lambda files: files | {"design.json": "[" * 100_000}, "damaged"),
        (lambda files: files | {"design.json": b" " * 200_000_000}, "would unpack to more than"),
        (
            lambda files: {name: own for name, own in files.items() if "/" not in name},
            "not those that its design names",
        ),
        (with_picture(b"another picture"), "is damaged"),
        (with_manifest(format_version=3), "format version 3"),
        (with_manifest(settings={"owner_id": 1}), "a setting that no study has"),
        (with_manifest(settings={"base_pay": "-1"}), "settings is not valid"),
        (with_manifest(settings={"equivalence_margin": 5}), "settings is not valid"),
        (with_manifest(settings={"quotas": {"all": "many"}}), "quotas.all"),
        (with_manifest(preset="mazes"), "preset mazes"),
        (
            with_manifest(
                runs=[{"label": "x", "model": "ibl", "parameters": {"dekay": 1}, "held": [], "seed": 0}]
            ),
            "dekay",
        ),
    ],
)
def test_a_malformed_or_oversized_archive_is_refused_whole(illustrated, other, damage, cause):
    with pytest.raises(InputError, match=f"^a.zip was not imported: .*{cause}"):
        import_study(zipped(damage(files_of(illustrated))), "a.zip", "twin", other, unwatched)
    assert (Study.objects.count(), TrainedModel.objects.count()) == (1, 0)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(share=st.floats(0, 1, exclude_max=True), byte=st.integers(1, 255), is_cut=st.booleans())
def test_an_archive_with_any_byte_damaged_is_refused_or_is_the_same_study(
    illustrated, other, share, byte, is_cut
):
    data = bytearray(zipped(files_of(illustrated)).getvalue())
    place = int(share * len(data))
    data[place] ^= byte
    try:
        twin = import_study(io.BytesIO(data[:place] if is_cut else data), "a.zip", "twin", other, unwatched)
    except InputError:
        assert Study.objects.count() == 1
    else:
        assert (twin.draft_id, twin.pictures.count()) == (illustrated.draft_id, 1)
        twin.delete()


@pytest.mark.usefixtures("without_networks")
def test_a_collaborator_s_copy_has_its_own_recording(owner, other, tmp_path):
    recording = recorded(owner, tmp_path / "film.mp4", seconds=2)
    table = keep_table(owner.pk, Upload(b"cut,prompt,options\n1,Next?,a|b", "cuts.csv"))
    study = create_study(
        "v", owner, "video", {"recording": recording.digest, "table": table, "height_px": 144}, 0
    )
    queue_build(study)
    twin = opened(worked(copy_study(worked(study), "twin", other)))
    assert twin.live.content_id == study.draft_id
    assert Recording.objects.get(owner=other).digest == recording.digest
    assert "Next?" in [row["prompt"] for row in export(twin, "items")]
