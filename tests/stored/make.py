"""Writes what this release stores, for every later one to open: `python -m tests.stored.make tests/stored/N`.

Run it for a new folder when a stored format changes, and never replace an old one. Its participants are
scripted and its mission is simulated.
"""

import csv
import gzip
import io
import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

KEY = "the key of the stored test site"
TABLES = ("responses", "participants", "items", "predictions")


def predictions_of(study):
    return {run.label: run.passes.earliest("pk").predictions for run in study.live.runs.all()}


def write(out):
    from django.core.management import call_command
    from django.db import connection
    from django.test import override_settings

    from models_engine.questions import Question
    from models_engine.questions.formats.slider import Slider
    from studies.backup import write_backup
    from studies.design.archive import packed
    from studies.design.markdown import add_picture
    from studies.design.parts import changed
    from studies.design.presets import PRESETS
    from studies.design.publishing import publish
    from studies.design.translation import correct_phrases, set_language
    from studies.document import Role, Step
    from studies.domains.usar.training import Utterances
    from studies.importing import EXAMPLE
    from studies.modelling.runs import add_run
    from studies.modelling.uploaded_predictions import upload_predictions
    from studies.models import Job, PaymentKind, Pool, User
    from studies.participation.payments import make_batches
    from studies.participation.settling import read_submissions, reconcile, settle
    from studies.results.cohort import Cohort
    from studies.results.comparisons import ComparisonSettings, TableFile, start_comparison
    from studies.results.report import queue_report
    from tests.engine.usar.conftest import write_toy_encoder
    from tests.language_servers import standing_in
    from tests.studies import by_hand, video_building
    from tests.studies.building import export_bytes, set_draft, small_design, unwatched, work
    from tests.studies.folders import opened_study
    from tests.studies.forms import picture
    from tests.studies.taking import Taker

    call_command("migrate", verbosity=0)
    owner = User.objects.create_superuser("researcher")
    design = small_design(training_trials=8)
    grids = by_hand.open_study(owner, slug="gridworld", recruiting_document=by_hand.PROLIFIC, base_pay=2)
    text = f"![A square](picture:{add_picture(grids, picture().read(), 'p.png').hash})"
    page = by_hand.block(Role.PAGES, Step(key="picture", title="A picture", text=text))
    slider = Question(key="sure", prompt="How sure?", format=Slider(low_label="Not", high_label="Very"))
    rating = changed(by_hand.block(Role.SURVEY, by_hand.asks("sure", slider)), key="rating")
    set_draft(grids, design.model_copy(update={"blocks": (*design.blocks, page, rating)}))
    publish(grids)
    for platform_id in ("first", "second"):
        by_hand.from_prolific(grids, platform_id).finish()
    make_batches(grids, PaymentKind.APPROVAL, by=owner)
    by_hand.from_prolific(grids, "halfway").go_to_trial()
    goal = next(step for _, step in design.steps() if step.key == "test-1").item_ids[1]
    by_condition = f"model,item,answer,condition\nmine,{goal},blue,set1\nmine,{goal},green,set2"
    upload_predictions(grids, by_condition.encode(), "mine.csv")
    set_language(grids, "de")
    correct_phrases(grids, {"Begin": "Los"})

    Utterances.starter_options = {
        "encoder": write_toy_encoder(Path("toy-encoder")),
        "simulated_teams": 2,
        "repeats": 1,
    }
    rescue = video_building.opened(
        video_building.built(owner, slug="rescue", marker_talk="keywords", segments=5)
    )
    video_building.Viewer(rescue).finish()
    means = TableFile(b"item,mean,screen\na,1,x\nb,NA,x\nc,3,x\nd,7,x\ne,0,y", "means.csv")
    start_comparison(owner, means, None, ComparisonSettings(missing=["NA"], keep={"screen": ["x"]}))
    folder = opened_study(owner, EXAMPLE, "folder")
    Taker(folder).go_to_trial()
    trucks = PRESETS["food-trucks"]
    scenarios = trucks.build(trucks.Parameters(scenarios=6, questionnaires=False), 0, unwatched)
    mazes = by_hand.open_study(
        owner, *(each for each in scenarios.blocks if each.role is Role.TASK), slug="mazes"
    )
    Taker(mazes).finish()
    with standing_in() as server, override_settings(LLM_URL=server.url):
        add_run(mazes, "lm", "language-model", {"model": "stand-in"}, requests=1000)
        work()
    work()
    for cohort in (Cohort(grids), Cohort(rescue), Cohort(mazes), Cohort(folder, Pool.IMPORTED)):
        queue_report(cohort)
    work()
    assert not Job.objects.exclude(status="done").exists()
    Job.objects.update(worker="")

    expected = {}
    for study in (grids, rescue, folder, mazes):
        (out / f"{study.slug}.zip").write_bytes(b"".join(packed(study)))
        tables = {
            table: list(csv.DictReader(io.StringIO(export_bytes(study, table).decode()))) for table in TABLES
        }
        expected[study.slug] = {
            "hash": study.live.hash,
            "tables": tables,
            "predictions": predictions_of(study),
        }
    # After the tables are taken, since whoever has returned the study leaves them.
    there = read_submissions(
        b"Participant id,Status\nfirst,APPROVED\nsecond,APPROVED\nhalfway,RETURNED", "p.csv"
    )
    settle(grids, reconcile(grids, there).changes, by=owner)
    (out / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))
    write_backup(out / "backup.zip", unwatched)
    connection.cursor().execute("VACUUM INTO 'copy.sqlite3'")
    (out / "onlooker.sqlite3.gz").write_bytes(gzip.compress(Path("copy.sqlite3").read_bytes()))


if __name__ == "__main__":
    import django

    folder = Path(sys.argv[1]).resolve()
    folder.mkdir()
    with tempfile.TemporaryDirectory() as home, chdir(home):
        os.environ.update(
            ONLOOKER_HOME=home, ONLOOKER_SECRET_KEY=KEY, ONLOOKER_HOSTS="testserver", DATABASE_URL=""
        )
        os.environ["DJANGO_SETTINGS_MODULE"] = "observer_site.settings"
        django.setup()
        write(folder)
