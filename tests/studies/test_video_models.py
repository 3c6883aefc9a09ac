"""The three search-and-rescue presets through the commands, with networks that are really trained, but tiny."""

import io
import json
import statistics
from collections import defaultdict

import pytest
from django.core.management import call_command

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.questions import walk
from studies import jobs
from studies.design.publishing import publish
from studies.domains.usar import missions
from studies.modelling.run_parameters import engine_parameters
from studies.modelling.runs import add_run, note_for
from studies.modelling.showings import showings_for_models
from studies.modelling.trained_models import delete_trained_model, digest_of, start_training
from studies.models import Job, Study, TrainedModel, User
from studies.results.cohort import Cohort
from studies.results.report import current_report, report_now
from tests.studies.building import export, unwatched, work
from tests.studies.video_building import QUICK_GRU, SMALL, Viewer, built, opened, short_reading

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("tiny_starters", "one_thread")]


def command(*arguments):
    call_command(*arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


def agreement(model, question, responses, predictions):
    """Worked out from the exports, with none of the scoring code."""
    shares = defaultdict(dict)
    for row in predictions:
        if row["model"] == model:
            shares[row["participant"], row["item"]][row["answer"]] = float(row["probability"])
    credits = []
    for row in responses:
        if row["question"] == question and (predicted := shares[row["participant"], row["item"]]):
            best = [answer for answer, share in predicted.items() if share > max(predicted.values()) - 1e-12]
            credits.append((row["answer"] in best) / len(best))
    return statistics.fmean(credits)


@pytest.mark.django_db(transaction=True)
@pytest.mark.sqlite_only
def test_each_preset_gives_agreement_for_its_neural_model():
    User.objects.create_superuser("root")
    clips = SMALL | {"simulated_missions": 1, "simulated_length_s": 120, "segments": 6}
    for preset, parameters, question, models in (
        ("usar-team", clips, "legend_current", ("gru", "team-gru")),
        ("usar-individual", clips | {"rescuers": "Red"}, "marker_meaning", ("gru", "team-gru")),
        ("utterances", {"sets": 1, "utterances": 6}, "marker_related", ("bert",)),
    ):
        command(
            "study",
            "new",
            preset,
            "--preset",
            preset,
            *(f"--set={name}={value}" for name, value in parameters.items()),
        )
        command("study", "publish", preset)
        assert json.loads(command("simulate", preset, "--participants", "4", "--json"))["completed"] == 4
        report = json.loads(command("score", preset, "--simulated", "--json"))
        scores = next(group for group in report["groups"] if group["question"] == question)["models"]
        exported = {
            table: export(Study.objects.get(slug=preset), table, True)
            for table in ("responses", "predictions")
        }
        for model in models:
            assert scores[model]["agreement"]["value"] == pytest.approx(
                agreement(model, question, **exported)
            )
            assert report["provenance"]["runs"][model]["note"] == "trained on simulated missions"
        live = Study.objects.get(slug=preset).live
        run = live.runs.order_by("pk").first()
        assert (run.label, {len(value) for value in run.parameters.values()}) == (models[0], {64})
        observer = catalog.observer_class(run.model)(**engine_parameters(run))
        script = list(showings_for_models(live.scripts.first()))
        assert walk(observer, script) == walk(observer, script)
    assert TrainedModel.objects.count() == 2


def test_a_report_does_not_wait_for_the_starters_and_a_model_is_never_scored_on_what_it_learnt(owner):
    study = built(owner, marker_talk="keywords", segments=5)
    publish(study)
    Viewer(study).finish()
    cohort = Cohort(study)
    assert "waiting for the starter" in report_now(cohort, unwatched).provenance.runs["gru"].note
    assert not TrainedModel.objects.exists()
    waiting = study.jobs.filter(name="predict", queue="long", status=Job.Status.QUEUED)
    assert [jobs.run(job.pk) for job in waiting] == [True] * 3
    assert current_report(cohort) is None
    assert "gru" in report_now(cohort, unwatched).models
    with pytest.raises(InputError, match="gru in the study v uses starter-beliefs"):
        delete_trained_model(TrainedModel.objects.get(kind="beliefs"))

    own = start_training(
        owner, "own", "beliefs", QUICK_GRU, missions=missions.store(owner.pk, [short_reading()]), talk=[]
    )
    work()
    own.refresh_from_db()
    chosen = {"beliefs": digest_of(own), "talk": "keywords"}
    with pytest.raises(InputError, match="own was trained on the mission SIM000004, which this study shows"):
        add_run(study, "own", "gru", chosen)
    for number, picked in enumerate((digest_of(own), str(own.path))):
        theirs = opened(
            built(
                User.objects.create_user(f"u{number}"),
                slug=f"s{number}",
                belief_model=picked,
                marker_talk="keywords",
                talk_model="keywords",
                segments=5,
            )
        )
        run = theirs.live.runs.get(label="gru")
        assert "is not among those of this study's owner" in run.error
        assert "may have been trained on simulated" in note_for(run)
