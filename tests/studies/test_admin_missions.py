"""Missions, label tables and trained models, through the admin's pages."""

import io
import zipfile
from functools import cache

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from models_engine import usar
from studies import jobs
from studies.admin.owned import admin_url, list_url
from studies.domains.usar import missions
from studies.modelling import trained_models
from studies.models import Job, LabelTable, Mission, TrainedModel, User
from tests.studies.building import export, unwatched, work
from tests.studies.forms import submit
from tests.studies.taking import finishers

QUICK = {"set_restarts": 1, "set_epochs": 2}
TALK = "text,team,marker_related\nmy marker is a two,a,1\non my way,a,0\nwhich marker,b,1\nhelp here,b,0\n"

needs_neural = pytest.mark.skipif(not usar.neural_installed(), reason="the extra `neural` is not installed")


@pytest.fixture(autouse=True)
def _own_data_folder(settings, tmp_path):
    settings.ONLOOKER_HOME = tmp_path


def add_url(table, source=""):
    return reverse(f"admin:studies_{table._meta.model_name}_add") + f"?from={source}"


@cache
def simulated_files(seed):
    """The log, and its beliefs."""
    files = usar.simulate_mission(usar.SimulationOptions(seed=seed, duration_s=120))
    return [next((name, files[name]) for name in files if part in name) for part in (".metadata", "beliefs")]


def upload(client, *files):
    reply = submit(client, add_url(Mission, "upload"), uploads=[SimpleUploadedFile(*file) for file in files])
    work()
    return client.get(reply.url)


@pytest.fixture
def labelled(researcher):
    upload(researcher, *(file for seed in range(4) for file in simulated_files(seed)))
    return list(Mission.objects.values_list("pk", flat=True))


def test_a_mission_uploaded_twice_is_kept_once_and_gains_its_beliefs(researcher, settings):
    log, beliefs = simulated_files(0)
    upload(researcher, log)
    assert Mission.objects.get().beliefs is None
    upload(researcher, beliefs, log)

    row = Mission.objects.get()
    reading = usar.read_mission([usar.Upload(data, name) for name, data in (log, beliefs)])
    assert missions.opened(row) == (reading.mission, reading.beliefs)
    assert "SIM000000 (simulated)" in researcher.get(admin_url(row)).text
    assert not any((settings.ONLOOKER_HOME / "incoming").iterdir())


def test_a_poorer_copy_of_a_mission_does_not_replace_it(researcher):
    name, log = simulated_files(0)[0]
    upload(researcher, (name, log))
    blind = b"\n".join(line for line in log.splitlines() if b'"blocks"' not in line)
    assert "with its fields of view, which these files lack" in upload(researcher, (name, blind)).text
    assert missions.opened(Mission.objects.get()).mission.sightings


def test_one_bad_file_refuses_the_whole_upload_and_is_named(researcher):
    page = upload(researcher, simulated_files(0)[0], ("<b>notes.metadata", b'{"shopping": "eggs"}\n'))
    assert "Failed: &lt;b&gt;notes.metadata" in page.text
    assert not Mission.objects.exists()


def test_beliefs_can_be_added_later_and_a_bad_table_changes_nothing(researcher):
    log, beliefs = simulated_files(0)
    upload(researcher, log)
    url = admin_url(Mission.objects.get(), "beliefs")
    submit(researcher, url, beliefs=SimpleUploadedFile(*beliefs))
    stored = Mission.objects.get().beliefs
    wrong = SimpleUploadedFile("b.csv", b"callsign,start_s,end_s,legend\nMauve,0,120,A\n")
    assert "Mauve" in submit(researcher, url, beliefs=wrong).text
    assert stored["rows"]
    assert Mission.objects.get().beliefs == stored


def test_without_the_extra_training_says_what_to_install_and_the_rest_works(researcher, monkeypatch):
    monkeypatch.setattr("models_engine.networks.PACKAGES", ("a_package_that_is_not_installed",))
    assert "make install" in researcher.get(add_url(TrainedModel, "beliefs")).text
    submit(researcher, add_url(Mission, "simulate"), set_duration_s=60)
    work()
    mission = Mission.objects.get()
    submit(researcher, admin_url(mission, "infer"))
    work()
    assert "count-rule, with talk found by keywords" in researcher.get(admin_url(mission)).text
    figure = researcher.get(admin_url(mission, "figure", f"{mission.timelines.get().pk}.png"))
    assert figure.content.startswith(b"\x89PNG")


@pytest.mark.slow
@needs_neural
def test_a_gru_is_trained_shown_used_downloaded_and_deleted(
    researcher, labelled, django_capture_on_commit_callbacks
):
    submit(researcher, add_url(TrainedModel, "beliefs"), name="first", missions=labelled, **QUICK)
    work()
    model = TrainedModel.objects.get()
    trained_models.train(unwatched, model.pk)
    assert list(model.path.parent.iterdir()) == [model.path]
    page = researcher.get(admin_url(model)).text
    assert all(text in page for text in ("first (simulated data)", "count-rule", "majority", "SIMTEAM000003"))

    mission = Mission.objects.first()
    submit(researcher, admin_url(mission, "infer"), model=model.pk, team=True)
    work()
    assert mission.timelines.get().document
    assert "team-gru first (simulated data)" in researcher.get(admin_url(mission)).text

    archive = zipfile.ZipFile(io.BytesIO(b"".join(researcher.get(admin_url(model, "download")))))
    assert archive.read("card.json") == (model.path / "card.json").read_bytes()
    with django_capture_on_commit_callbacks(execute=True):
        researcher.post(admin_url(model, "delete"), {"post": "yes"})
    assert not model.path.exists()


@needs_neural
def test_a_cancelled_training_stops_and_leaves_no_model(researcher, labelled, settings, monkeypatch):
    monkeypatch.setattr("studies.jobs.PROGRESS_INTERVAL_S", 0)
    submit(researcher, add_url(TrainedModel, "beliefs"), name="first", missions=labelled, **QUICK)
    job = TrainedModel.objects.get().job
    jobs.run(job.pk, lambda done, total: done > total / 2 and researcher.post(admin_url(job, "cancel")))
    model = TrainedModel.objects.get()
    assert (model.job.status, model.card) == (Job.Status.CANCELLED, None)
    assert not list(settings.ONLOOKER_HOME.glob("models/*"))
    assert "Try again" in researcher.get(admin_url(model)).text


@needs_neural
def test_a_mission_deleted_before_training_fails_the_job_and_is_not_quietly_left_out(researcher, labelled):
    submit(researcher, add_url(TrainedModel, "beliefs"), name="first", missions=labelled, **QUICK)
    researcher.post(admin_url(Mission.objects.first(), "delete"), {"post": "yes"})
    work()
    assert "has since been deleted" in researcher.get(admin_url(TrainedModel.objects.get())).text


def test_a_label_table_is_checked_when_it_is_uploaded(researcher):
    renamed = TALK.replace("text,", "Said,").encode()
    assert "text" in str(
        submit(researcher, add_url(LabelTable), table=SimpleUploadedFile("t.csv", renamed))
        .context["form"]
        .errors
    )
    submit(researcher, add_url(LabelTable), table=SimpleUploadedFile("t.csv", renamed), columns="text=Said")
    table = LabelTable.objects.get()
    assert table.document["summary"]["labels"] == {"marker_related": 2}
    assert "marker_related" in researcher.get(list_url(LabelTable)).text
    assert researcher.get(admin_url(table, "file")).content == renamed


@needs_neural
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tables": []}, "Choose a table"),
        ({"test": "same"}, "tested on a table that it is trained on"),
        ({"other_encoder": "/srv/encoder"}, "Only a superuser"),
        ({"other_encoder": "tiny"}, "is no full name"),
        ({"set_label": "map_related"}, "has no label column"),
        ({"tables": "theirs"}, "not one of the available choices"),
        ({"name": "taken"}, "already have a model named taken"),
    ],
)
def test_a_training_that_cannot_work_is_refused_before_it_is_queued(researcher, owner, changes, cause):
    submit(researcher, add_url(LabelTable), table=SimpleUploadedFile("t.csv", TALK.encode()))
    table = LabelTable.objects.get()
    theirs = LabelTable.objects.create(owner=User.objects.create_user("other"), document=table.document)
    TrainedModel.objects.create(owner=owner, name="taken", kind="beliefs", settings={})
    ids = {"same": [table.pk], "theirs": [theirs.pk]}
    values = {"name": "new", "tables": [table.pk]} | {k: ids.get(str(v), v) for k, v in changes.items()}
    assert cause in submit(researcher, add_url(TrainedModel, "utterances"), **values).text
    assert not Job.objects.exists()


@needs_neural
@pytest.mark.slow
def test_bert_is_trained_on_an_uploaded_table_and_finds_the_talk_in_a_mission(researcher, labelled):
    submit(researcher, add_url(LabelTable), table=SimpleUploadedFile("t.csv", TALK.encode()))
    options = {
        "tables": [LabelTable.objects.get().pk],
        "set_encoder": usar.TINY_ENCODER,
        "set_test_share": 0.5,
    }
    submit(researcher, add_url(TrainedModel, "utterances"), name="talk", **options)
    work()
    model = TrainedModel.objects.get()
    assert model.job.error == ""
    assert set(model.card["scores"]) == {"bert", "keywords"}
    mission = Mission.objects.first()
    submit(researcher, admin_url(mission, "infer"), talk=model.pk)
    work()
    assert mission.timelines.get().document


@needs_neural
@pytest.mark.slow
def test_a_tomnet_is_trained_as_a_job_with_a_card_and_then_answers_a_study(researcher, study):
    small = {"set_population": "random", "set_walks": 100, "set_steps": 2, "set_width": 4}
    submit(researcher, add_url(TrainedModel, "tomnet"), name="mine", **small)
    work()
    model = TrainedModel.objects.get()
    assert (model.job.status, model.card["simulated"]) == (Job.Status.DONE, True)
    assert "simulated" in researcher.get(admin_url(model)).text
    call_command("study", "add-model", "s", "tomnet", "--label", "own", "--set", "weights=mine")
    finishers(study, 1)
    work()
    assert "own" in {row["model"] for row in export(study, "predictions")}
