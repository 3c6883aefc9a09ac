"""A data set to publish."""

import io
import json
import zipfile

import pytest
from django.core.management import call_command

from models_engine.errors import InputError
from models_engine.questions import Choice, Number, Option, Question, Text
from models_engine.scoring import Report
from studies.admin.owned import admin_url
from studies.design.presets.frame import FrameParameters, framed
from studies.design.publishing import publish
from studies.document import Role
from studies.importing import EXAMPLE
from studies.modelling.runs import add_run
from studies.models import PaymentKind, Pool, Run
from studies.participation.payments import make_batches
from studies.participation.quality import set_excluded
from studies.results.cohort import Cohort
from studies.results.dataset.materials import write_materials
from studies.results.dataset.methods import analysed_people, methods_paragraphs
from studies.results.dataset.writer import packed_dataset
from studies.results.erasure import withdraw
from studies.results.report import report_now
from tests.psych_ds import errors_in
from tests.site import Site
from tests.studies.building import published, set_draft, small_design, unwatched, work
from tests.studies.by_hand import (
    PROLIFIC,
    SURVEY,
    TASK,
    answer,
    asks,
    block,
    design_with,
    from_prolific,
    open_study,
)
from tests.studies.folders import opened_study, written
from tests.studies.forms import dataset_from
from tests.studies.taking import Taker, finishers


@pytest.fixture
def without_figures(monkeypatch):
    """Drawing them is most of the work, and the slow test has them."""
    monkeypatch.setattr(Report, "figure_names", lambda report: [])
    monkeypatch.setattr("models_engine.scoring.presentation.page._page", lambda *_: "A report")


def unpacked(chunks, folder):
    zipfile.ZipFile(io.BytesIO(b"".join(chunks))).extractall(folder)
    return folder


def all_text(folder):
    return "".join(path.read_text(encoding="utf-8") for path in folder.rglob("*") if path.is_file())


@pytest.mark.slow
def test_a_data_set_keeps_the_standards_rules_and_gives_the_same_figures_elsewhere(
    owner, researcher, tmp_path
):
    study = published(small_design(shuffle=True), owner, "my_study-2")
    study.live.runs.filter(model="ibl").delete()
    takers = finishers(study, 6)
    Taker(study).go_to_trial()
    set_excluded(takers[0].visit, True, by=owner, reason="Careless")
    work()
    Run.objects.filter(model="nearest").update(error="It broke half-way")
    chunks = dataset_from(researcher, admin_url(study, "dataset"), authors="The lab")
    folder = unpacked(chunks, tmp_path / "elsewhere")
    assert errors_in(folder) == set()
    assert list(folder.glob("results/figures/*.svg"))
    assert (
        json.loads((folder / "results/report.json").read_bytes())
        == report_now(Cohort(study), unwatched).to_json()
    )
    assert "Nguyen" in (folder / "documentation/methods.md").read_text(encoding="utf-8")

    stranger = Site(tmp_path / "home", DATABASE_URL="", REDIS_URL="")
    assert "figures are the same as the published" in stranger.attempt("recompute", folder).stderr
    (responses,) = folder.glob("data/*responses_data.csv")
    responses.write_bytes(responses.read_bytes().replace(b",blue,", b",green,", 3))
    tampered = stranger.attempt("recompute", folder)
    assert (tampered.returncode, "figures differ" in tampered.stderr) == (1, True)
    responses.write_bytes(responses.read_bytes().replace(b"participant,", b"who,", 1))
    responses.with_name("all.csv").write_text("a,a\n1")
    assert errors_in(folder) == {
        "CSV_COLUMN_MISSING_FROM_METADATA",
        "FILENAME_KEYWORD_FORMATTING_ERROR",
        "CSV_HEADER_REPEATED",
        "CSV_HEADER_LENGTH_MISMATCH",
    }


@pytest.mark.usefixtures("without_figures")
@pytest.mark.parametrize("free_text", [False, True])
def test_it_holds_no_id_code_or_decliner_and_typed_answers_only_if_asked(owner, tmp_path, free_text):
    why = block(Role.TASK, *TASK.steps, asks("why", Question(key="why", prompt="Why?", format=Text())))
    consent, *_, demographics, _ = framed([], FrameParameters(questionnaires=False))
    study = open_study(owner, consent, why, SURVEY, demographics, recruiting_document=PROLIFIC, base_pay=2)
    takers = [from_prolific(study, f"5f3a9c{number}aa") for number in range(5)]
    for taker, age in zip(takers, ("20", "30", "40"), strict=False):
        answer(taker, "yes", "left", "right", "left", "In Springfield, ID5f3a9c0aa", "My id:5F3A9C1AA. Bye")
        taker.send(7, age, "woman", "bachelor")
    answer(takers[3], "no")
    answer(takers[4], "yes", "left")
    withdraw(takers[4].token)
    set_excluded(takers[2].visit, True, by=owner, reason="Same as 5f3a9c0")
    work()
    folder = unpacked(packed_dataset(Cohort(study), free_text=free_text, survey_answers=True), tmp_path)
    text = all_text(folder)
    for secret in (
        "5f3a9c",
        "5F3A9C",
        "COMPLETE",
        takers[3].visit.pseudonym,
        takers[4].visit.pseudonym,
        "answered_at",
    ):
        assert secret not in text
    assert ("Springfield" in text, "My id:[removed]. Bye" in text) == (free_text, free_text)
    methods = (folder / "documentation/methods.md").read_text(encoding="utf-8")
    assert "Of 5 who began, 1 withdrew, 1 declined consent and 3 finished." in methods
    assert "a mean of 25.0 years (SD 7.1, range 20 to 30). By gender: Woman (2)." in methods
    call_command("recompute", folder, "--json")


def test_the_methods_count_every_versions_answers_and_take_no_band_for_years(owner):
    def asking(prompt, shape):
        return block(Role.SURVEY, asks("about", Question(key="age", prompt=prompt, format=shape)))

    years = Number(minimum=18, maximum=99)
    bands = Choice(options=(Option(value="1", label="18-29"), Option(value="2", label="30+")))
    study = open_study(owner, TASK, base_pay=2)
    for prompt, shape, age in (("Age?", years, "20"), ("Alter?", years, "40"), ("Age?", bands, "2")):
        set_draft(study, design_with(TASK, asking(prompt, shape)))
        publish(study)
        answer(Taker(study), "left", "left", "left", age)
    make_batches(study, PaymentKind.APPROVAL, by=owner)
    study.base_pay = 5
    work()
    cohort = Cohort(study)
    report = report_now(cohort, unwatched)
    text = methods_paragraphs(cohort, report, analysed_people(cohort), survey_answers=True)[0]
    assert "a mean of 30.0 years (SD 14.1, range 20 to 40). By age: 30+ (1)." in text
    assert ("The base pay was 2.00 GBP." in text, "They took 3 versions" in text) == (True, True)


@pytest.mark.slow
@pytest.mark.usefixtures("without_figures")
def test_imported_answers_come_with_their_stimuli_and_without_their_names(owner, tmp_path):
    study = opened_study(owner, EXAMPLE)
    add_run(study, "guess", "chance", {})
    work()
    folder = unpacked(packed_dataset(Cohort(study, Pool.IMPORTED)), tmp_path / "set")
    assert errors_in(folder) == set()
    assert {path.suffix for path in folder.glob("materials/stimuli/*")} >= {".png", ".mp4", ".m4a"}
    assert "imported_as" not in all_text(folder / "data")
    call_command("recompute", folder, "--json")


def test_the_materials_hold_a_page_once_with_the_files_that_it_loads(owner, tmp_path):
    page = '<script src="onlooker.js"></script><script src="../lib/pen.js"></script>'
    files = {
        "trials.csv": "trial,stimulus,parameters,question\none,pages/draw.html,1,Path\ntwo,pages/draw.html,2,Path\n",
        "pages/draw.html": page,
        "lib/pen.js": "// A pen.",
    }
    stored = write_materials(tmp_path / "set", opened_study(owner, written(tmp_path / "lab", files)))
    assert {name: path.read_text() for name, path in stored.items()} == {
        "materials/pages/1/pages/draw.html": page,
        "materials/pages/1/lib/pen.js": "// A pen.",
    }
    assert (tmp_path / "set/materials/stimuli.csv").read_text().count(
        "materials/pages/1/pages/draw.html"
    ) == 2


@pytest.mark.usefixtures("without_figures")
def test_it_is_refused_until_someone_has_finished(owner, tmp_path):
    study = open_study(owner, TASK)
    answer(Taker(study), "left")
    with pytest.raises(InputError, match="nothing to publish"):
        packed_dataset(Cohort(study))
    with pytest.raises(InputError, match="is no data set"):
        call_command("recompute", tmp_path)
