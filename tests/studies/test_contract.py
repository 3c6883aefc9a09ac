"""Every answer format, stimulus kind and observer, through every stage of a study.

Nothing here names one. A new one is tried because it is in `AnswerFormat` or in the catalog.
"""

import csv
import io
from contextlib import suppress
from pkgutil import resolve_name

import numpy as np
import pytest
from django.contrib.staticfiles import finders

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.questions import Observer, walk
from models_engine.questions.formats import QUESTION_TYPES
from models_engine.questions.typed import type_of
from models_engine.scoring import Dataset, read_predictions, read_responses, score
from models_engine.scoring.scales import SCALES
from models_engine.tables.upload import Upload
from studies.admin.owned import admin_url
from studies.design.archive import import_study, packed
from studies.design.blank_study import blank_study
from studies.design.drafts import draft_of
from studies.design.generation import create_study, queue_build
from studies.design.parts import changed
from studies.document import Role, Step
from studies.importing import EXAMPLE
from studies.modelling.media import keep_table
from studies.modelling.run_parameters import engine_parameters
from studies.modelling.runs import add_run, note_for
from studies.modelling.showings import showings_for_models
from studies.models import Pool
from studies.participation.simulation import simulate
from studies.results.cohort import Cohort
from studies.results.exports import EXPORTS
from studies.results.report import report_now
from tests.studies.building import export, export_bytes, set_draft, small_design, unwatched, work
from tests.studies.by_hand import SURVEY, block, design_with
from tests.studies.editing import Editor
from tests.studies.folders import loaded
from tests.studies.video_building import built, recorded, worked

PEOPLE = 3
REMOTE = "language-model"


class Guesser(Observer):
    """Predicts a guess, in whichever shape the format takes. It answers the questions that the test adds."""

    def predict(self, evidence, question):
        guess = question.format.guess(np.random.default_rng(0))
        first = guess.partition("=")[0]
        for shaped in (lambda: dict.fromkeys(guess.split("|"), 1), lambda: {first: 1}, lambda: float(guess)):
            with suppress(InputError, ValueError):
                return question.format.check_prediction(shaped())
        return None


def preset_steps(owner, folder):
    film = recorded(owner, folder / "film.mp4")
    cuts = keep_table(owner.pk, Upload(b"cut,prompt,options\n2,Which?,a|b", "cuts.csv"))
    video = create_study("video", owner, "video", {"recording": film.digest, "table": cuts}, 0)
    swaps = create_study("swaps", owner, "false-belief", {"conditions": 1}, 0)
    trucks = create_study("trucks", owner, "food-trucks", {"scenarios": 6}, 0)
    queue_build(video), queue_build(swaps), queue_build(trucks)
    studies = [
        built(owner, "usar-team", "team", marker_talk="keywords", segments=5),
        built(owner, "usar-individual", "alone", rescuers="Red", segments=5),
        built(owner, "utterances", "speech", sets=1, utterances=2),
    ]
    studies.append(loaded(owner, EXAMPLE, "folder"))
    designs = [
        small_design(questionnaires=True),
        *map(draft_of, [*studies, worked(video), worked(swaps), worked(trucks)]),
    ]
    return [step for design in designs for _, step in design.steps() if step.stimulus]


def trials_for_everything(steps, observers):
    """One of each kind, and one for each observer to answer."""
    chosen = []
    for kind, path in catalog.STIMULUS_KINDS.items():
        shown = next((step for step in steps if step.stimulus.kind == kind), None)
        chosen.append(
            shown or Step(key="a", title="A", stimulus=resolve_name(path).read(resolve_name(path).example))
        )
    for model in map(catalog.observer_class, observers):
        answerable = [
            step for step in steps if any(model.can_answer(step.stimulus, asked) for asked in step.questions)
        ]
        chosen += answerable[-1:]
    # In time order, so that none gives another away.
    distinct = {id(step): step for step in chosen}.values()
    ordered = sorted(
        distinct, key=lambda step: ((span := step.stimulus.span(step.cut, False)) and span.cut) or 0
    )
    return [changed(step, key=f"trial_{number}") for number, step in enumerate(ordered)]


def add_questions(editor):
    """Each type goes on some trial, into the survey, and on any trial that came with no question."""
    trials = editor.design.blocks[0].steps
    places = [(0, number % len(trials), name) for number, name in enumerate(QUESTION_TYPES)]
    bare = [(0, number) for number, step in enumerate(trials) if not step.questions]
    places += [(*place, name) for place in [*bare, (1, 0)] for name in QUESTION_TYPES]
    for in_block, step, name in dict.fromkeys(places):
        options = {"options": "Low\nMiddle\nHigh"} if "options" in QUESTION_TYPES[name][1].fields else {}
        editor.save("add_question", in_block, step, start=name, prompt=f"Added {name}", **options)
        questions = editor.design.blocks[in_block].steps[step].questions
        editor.save("question", in_block, step, len(questions) - 1)
        assert editor.design.blocks[in_block].steps[step].questions == questions, name
        assert type_of(questions[-1]) == name
        assert finders.find(f"player/questions/{questions[-1].format.kind}.js"), name


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.usefixtures("tiny_starters", "one_thread")
def test_every_format_stimulus_kind_and_observer_goes_through_a_whole_study(
    owner, researcher, tmp_path, monkeypatch, server
):
    observers = list(catalog.OBSERVERS)
    trials = trials_for_everything(preset_steps(owner, tmp_path), observers)
    study = blank_study("everything", owner, "Everything")
    set_draft(study, design_with(block(Role.TASK, *trials), SURVEY))

    # The editor and the checklist.
    editor = Editor(researcher, study)
    for number, step in enumerate(trials):
        editor.save("edit_step", 0, number)
        assert editor.design.blocks[0].steps[number] == step
        assert researcher.get(admin_url(study, "step", 0, number)).status_code == 200
        assert finders.find(f"player/stimuli/{step.stimulus.kind}.js")
    add_questions(editor)
    assert "minutes" in researcher.get(admin_url(study, "publish")).text
    editor.save("publish")
    design = editor.design

    # Predictions and answers.
    monkeypatch.setitem(catalog.OBSERVERS, "guesser", f"{__name__}:Guesser")
    for slug in catalog.OBSERVERS:
        if not study.live.runs.filter(label=slug).exists():
            add_run(
                study, slug, slug, {"model": "m", "sees": True} if slug == REMOTE else {}, requests=10_000
            )
    work()
    assert dict(study.live.runs.exclude(error="").values_list("label", "error")) == {}
    assert simulate(study, PEOPLE, batch="b", observer="guesser", progress=unwatched).completed == PEOPLE
    script = list(showings_for_models(study.live.scripts.get()))
    assert "cannot be put into words" not in note_for(study.live.runs.get(label=REMOTE))
    for run in study.live.runs.filter(label__in=observers).exclude(label=REMOTE):
        observer = catalog.observer_class(run.model)(seed=run.seed, **engine_parameters(run))
        predicted = walk(observer, script)
        if not observer.learns_from_reveals:
            assert walk(observer, script[::-1]) == predicted[::-1], run.label

    # The report and the exports.
    report = report_now(Cohort(study, Pool.SIMULATED), unwatched)
    scored = {model for group in report.groups for model in (standing.model for standing in group.answering)}
    assert scored == {*observers, "guesser"}
    for answer_format in (asked.format for _, step in design.steps() for asked in step.questions):
        guessed = {
            group.format for group in report.groups if "guesser" in [each.model for each in group.answering]
        }
        assert (answer_format.scored_as in guessed) == (answer_format.scored_as in SCALES), answer_format.kind
    assert "Conclusion" in researcher.get(admin_url(study, "report") + "?simulated").text
    items = {item for _, step in design.steps() for item in step.item_ids}
    answers = [row for row in export(study, "responses", True) if row["answer"]]
    assert ({row["item"] for row in answers}, len(answers)) == (items, PEOPLE * len(items))
    tables = {table: export_bytes(study, table, True) for table in EXPORTS}
    codebook = csv.DictReader(io.StringIO(tables["codebook"].decode()))
    assert all(row["values"] for row in codebook if row["column"].startswith("added_"))
    frames = read_responses(tables["responses"], "r.csv"), read_predictions(tables["predictions"], "p.csv")
    assert score(Dataset.from_frames(*frames), resamples=report.resamples).groups == report.groups

    # The archive.
    monkeypatch.delitem(catalog.OBSERVERS, "guesser")
    other = type(owner).objects.create_user("another")
    copy = worked(import_study(io.BytesIO(b"".join(packed(study))), "it", "copy", other, unwatched))
    assert copy.draft_id == study.draft_id
    editor.client.force_login(type(owner).objects.create_superuser("root"))
    Editor(researcher, copy).save("publish")
    assert set(worked(copy).live.runs.filter(error="").values_list("label", flat=True)) == set(observers) - {
        REMOTE
    }
