"""A study in another language: the shipped catalogs, a lab's phrases, and the table of its own text."""

import io
import re
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import Model
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.mazes.layout import ACTIONS
from models_engine.mazes.maze import Maze
from models_engine.questions import fingerprint
from studies.admin.owned import admin_url
from studies.design.archive import copy_study, import_study, packed
from studies.design.checklist import checklist
from studies.design.drafts import draft_of, undo
from studies.design.parts import changed
from studies.design.publishing import publish
from studies.design.translation import correct_phrases, set_language, text_rows, translate, untranslated_texts
from studies.document import Role, Step
from studies.languages import SHIPPED, Wording, all_phrases, check_phrase
from studies.models import Pool, Study, Version
from tests.studies.building import export, published, set_draft, small_design, unwatched, work
from tests.studies.by_hand import PROLIFIC, TASK, block, design_with, open_study
from tests.studies.forms import submit
from tests.studies.taking import Taker, enter, finishers
from tests.translating import filled_in, rows_of

ROOT = Path(__file__).parents[2]
LANGUAGE_MIGRATION = "studies/migrations/*_a_version_has_its_language.py"


def downloaded(researcher, study):
    return b"".join(researcher.get(admin_url(study, "text")).streaming_content)


def table_of(*rows):
    return "\n".join(["where,text,translation", *rows]).encode()


def test_the_catalogs_have_just_the_phrases_that_the_code_uses():
    files = [
        *ROOT.glob("static/player/**/*.js"),
        *ROOT.glob("templates/participant/*"),
        *ROOT.glob("studies/**/*.py"),
    ]
    calls = (
        re.findall(r'\b(?:gettext|gettext_noop|_)\(\s*((?:"[^"]*"\s*)+)', file.read_text(encoding="utf-8"))
        for file in files
    )
    assert {"".join(re.findall('"([^"]*)"', call)) for found in calls for call in found} == set(all_phrases())


@pytest.mark.parametrize("language", SHIPPED)
def test_a_shipped_language_has_every_phrase_with_its_placeholders(language):
    wording = Wording(language, {})
    assert (wording.untranslated, len(wording.phrases)) == ([], len(all_phrases()))
    for english, phrase in wording.phrases.items():
        check_phrase(english, phrase)
    assert len(set(wording.say("B G O P").split())) == 4


def test_the_page_and_its_refusals_follow_the_language_and_a_labs_phrase_stays_text(
    owner, researcher, client
):
    study = open_study(owner, TASK, recruiting_document=PROLIFIC, min_screen_width=900)
    submit(researcher, admin_url(study, "language"), language="ar")
    begin, round_ = (f"p{fingerprint(english)[:12]}" for english in ("Begin", "Round {number} of {total}"))
    assert (
        "It must hold {number} and {total}"
        in submit(researcher, admin_url(study, "phrases"), **{round_: "{nummer}"}).text
    )
    submit(researcher, admin_url(study, "phrases"), **{begin: "</script><b>هيا"})
    publish(study)
    page = client.get(study.get_absolute_url()).text
    assert study.phrases == {"ar": {"Begin": "</script><b>هيا"}}
    assert (
        '<html lang="ar" dir="rtl" translate="no">' in page,
        "&lt;b&gt;هيا</button>" in page,
        "<b>" in page,
    ) == (
        True,
        True,
        False,
    )
    assert "900 بكسل عرضًا" in enter(study, parameters={"PROLIFIC_PID": "p"}).json()["detail"]
    assert "معرّفُك PROLIFIC_PID" in enter(study).json()["detail"]

    copy = import_study(io.BytesIO(b"".join(packed(study))), "s.zip", "copy", owner, unwatched)
    assert copy.wording == study.wording
    set_language(study, "de_AT")
    assert study.wording.say("Begin") == "Beginnen"


def test_a_language_changes_only_the_draft_and_a_visit_keeps_its_versions(owner, client):
    def page_for(taker):
        name = taker.client.get("/api/v1/visit/wording/").json()["name"]
        return client.get(study.get_absolute_url(), {"wording": name}).text

    study = open_study(owner, TASK, min_screen_width=900)
    early, before = Taker(study, screen_width=900), client.get(study.get_absolute_url()).text
    set_language(study, "ar")
    correct_phrases(study, {"Begin": "هيا"})
    assert client.get(study.get_absolute_url()).text == before
    assert "900 pixels wide" in enter(study).json()["detail"]
    assert '<html lang="ar" dir="rtl" translate="no">' in page_for(Taker(study, Pool.PREVIEW))
    live = import_study(
        io.BytesIO(b"".join(packed(study, published=True))), "s.zip", "live", owner, unwatched
    )
    assert (live.language, copy_study(study, "copy", owner).wording) == ("en", study.wording)

    first = study.live
    assert "the language changes from English to Arabic" in checklist(study, draft_of(study)).changes
    assert (study.has_unpublished_draft, publish(study).hash) == (True, first.hash)
    late = Taker(study, screen_width=900)
    assert ("هيا</button>" in page_for(late), '<html lang="en" translate="no">' in page_for(early)) == (
        True,
        True,
    )
    for taker in (early, late):
        taker.finish()
    assert [row["language"] for row in export(study, "participants")] == ["en", "ar"]
    assert {row["introduction"] for row in export(study, "responses")} == {"version 1", "version 2"}


def test_the_checklist_counts_what_is_untranslated(owner):
    def advice():
        return [each for each in checklist(study, draft_of(study)).advice if each.startswith("The language")]

    study = open_study(owner, TASK)
    set_language(study, "dv")
    # There are the study's and the block's titles, three of steps, three texts, a prompt and two options.
    assert advice() == [
        "The language is dv, but 11 texts of the draft have not changed since it was chosen, such as “By hand”.",
        f"The language is dv, but {len(all_phrases())} of the player’s phrases are still in English.",
    ]
    set_language(study, "en")
    assert advice() == []
    set_language(study, "de")
    translate(study, table_of("task/trial1/side/prompt,side?,Seite?", "task/title,Task,Task"), "t.csv")
    assert "but 9 texts" in advice()[0]


def test_a_stored_version_gets_a_language_only_where_the_log_shows_it(owner, monkeypatch):
    def choose_and_publish(code):
        set_language(study, code)
        publish(study)
        finishers(study, 1)

    migration = import_module(
        next(f"studies.migrations.{path.stem}" for path in ROOT.glob(LANGUAGE_MIGRATION))
    )
    untouched, study = open_study(owner, TASK, slug="plain", language="fr"), open_study(owner, TASK)
    choose_and_publish("de")
    choose_and_publish("es")
    set_language(study, "ar")
    # A migration's rows are not frozen.
    monkeypatch.setattr(Version, "save", Model.save)
    with connection.cursor() as cursor:
        editor = SimpleNamespace(connection=connection, execute=cursor.execute)
        migration.give_versions_their_language(apps, editor)
    assert [version.known_language for version in untouched.published_versions()] == ["fr"]
    assert [version.known_language for version in study.published_versions()] == ["", "de", ""]
    assert not Study.objects.get(pk=study.pk).has_unpublished_draft


def test_a_lab_adds_a_language_and_is_told_what_is_left(owner, researcher):
    study = open_study(owner, TASK)
    assert "no code of a language" in submit(researcher, admin_url(study, "language"), other="Amharic").text
    submit(researcher, admin_url(study, "language"), other="dv")
    study.refresh_from_db()
    correct_phrases(study, {"Begin": "ފަށާ"})
    assert (study.wording.is_right_to_left, study.wording.say("Begin"), study.wording.say("Back")) == (
        True,
        "ފަށާ",
        "Back",
    )
    assert (
        f"{len(all_phrases()) - 1} of the player’s phrases are still"
        in researcher.get(admin_url(study, "design")).text
    )


def test_names_that_stimuli_show_are_left_until_they_are_translated(owner, researcher):
    trucks = Maze(floor=("...",), start=(0, 1), goals={"Korean": (0, 0), "Mexican": (0, 2)})
    study = open_study(owner, TASK, block(Role.PAGES, Step(key="look", title="Look", stimulus=trucks)))
    set_language(study, "de")
    texts = [f"{where},{text},{text} zu" for where, text, *_ in text_rows(study) if where != "player"]
    summary = translate(study, table_of(*texts), "t.csv")
    assert "left 2 as they were. 2 of those are names that stimuli show, such as “Korean”" in summary
    assert untranslated_texts(study, draft_of(study)) == ["Korean", "Mexican"]
    translate(study, table_of("player,Korean,Koreanisch", "player,Mexican,Mexican"), "t.csv")
    assert untranslated_texts(study, draft_of(study)) == []


def test_no_two_texts_share_a_place_whatever_their_steps_are_named(owner):
    names = ("Ab", "aB", "ab#2", "Ab/side", "x@y")
    steps = [changed(TASK.steps[0], key=name, text=f"About {name}") for name in names]
    study = open_study(owner, block(Role.TASK, *steps))
    rows = [f"{where},{text},{text}!" for where, text, *_ in text_rows(study) if text.startswith("About ")]
    translate(study, table_of(*rows), "t.csv")
    assert [step.text for _, step in draft_of(study).steps()] == [f"About {name}!" for name in names]


def test_every_action_of_a_walk_has_a_phrase():
    assert set(ACTIONS) <= set(all_phrases())


def test_a_phrase_that_was_not_edited_does_not_overwrite_a_colleagues(owner, researcher):
    study = open_study(owner, TASK)
    set_language(study, "de")
    form = researcher.get(admin_url(study, "phrases")).context["form"]
    sent = {name: field.value() for field in form for name in (field.html_name, field.html_initial_name)}
    begin = next(field.name for field in form if field.label == "Begin")
    correct_phrases(study, {"Back": "Retour"})
    researcher.post(admin_url(study, "phrases"), sent | {begin: "Los"})
    assert Study.objects.get().phrases == {"de": {"Back": "Retour", "Begin": "Los"}}


def test_a_translated_study_keeps_its_items_names_values_and_truths_and_its_models_answers(owner, researcher):
    def facts(study):
        finishers(study, 1)
        work()
        items = [[row[name] for name in ("item_name", "truth", "options")] for row in export(study, "items")]
        return items, [
            (row["item_name"], row["answer"], row["probability"]) for row in export(study, "predictions")
        ]

    design = small_design(conditions=1, questionnaires=True)
    english, arabic = (published(design, owner, slug) for slug in ("english", "arabic"))
    set_language(arabic, "ar")
    table = SimpleUploadedFile("text.csv", filled_in(downloaded(researcher, arabic)))
    assert (
        "left 0 as they were"
        in researcher.post(admin_url(arabic, "translate"), {"table": table}, follow=True).text
    )
    arabic.refresh_from_db()
    assert not [
        row
        for row in rows_of(downloaded(researcher, arabic))
        if re.search("[A-Za-z]", re.sub(r"{\w+}", "", row["translation"] or row["text"]))
        and row["where"] != "player"
    ]
    arabic = published(draft_of(arabic), owner, "anew")
    for study in (english, arabic):
        study.live.runs.exclude(model="bayesian").delete()
    assert facts(arabic) == facts(english)
    assert export(arabic, "items")[0]["prompt"] != export(english, "items")[0]["prompt"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("task/nowhere/text,x,y", "row 3: The draft has no text at"),
        ("task/trial1/text,An older text,y", "The draft now says “trial1”"),
        ("task/trial1/text,trial1,![](picture:0123456789abcdef)", "the same pictures"),
        ("task/trial2/side/prompt,side?,Other", "in another way"),
        ("player,Round {number} of {total},Runde", "It must hold"),
        ("task/trial1/side/option 1,Left,Right", "would both read"),
        ("player,No such phrase,y", "has no phrase"),
    ],
)
def test_a_faulty_table_names_its_row_and_changes_nothing(owner, row, cause):
    study = open_study(owner, TASK)
    with pytest.raises(InputError, match=cause):
        translate(study, table_of("task/trial1/side/prompt,side?,Seite?", row), "t.csv")
    study.refresh_from_db()
    assert (study.has_unpublished_draft, study.phrases) == (False, {})


def test_a_table_that_was_downloaded_before_a_phrase_was_corrected_leaves_that_alone(owner, researcher):
    study = open_study(owner, TASK, language="de")
    table = filled_in(downloaded(researcher, study))
    correct_phrases(study, {"Begin": "Los"})
    translate(study, table, "t.csv")
    assert study.phrases == {"de": {"Begin": "Los"}}


def test_a_corrected_table_overwrites_only_when_asked_and_can_be_undone(owner):
    study = open_study(owner, TASK)
    first, second = (table_of(f"task/trial1/side/prompt,side?,{words}") for words in ("Saite?", "Seite?"))
    translate(study, first, "t.csv")
    translate(study, first, "t.csv")
    with pytest.raises(InputError, match="overwrite"):
        translate(study, second, "t.csv")
    translate(study, second, "t.csv", overwrite=True)
    assert {step.questions[0].prompt for _, step in publish(study).design.steps()} == {"Seite?"}
    undo(study, study.edits.first().pk)
    assert draft_of(study).blocks[0].steps[2].questions[0].prompt == "Saite?"


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    words=st.lists(
        st.sampled_from(["=1+1", "- a", "'", '"', ",", ";", "\n", "字", "é", "NA", "007"]),
        min_size=1,
        max_size=5,
    )
)
def test_awkward_text_goes_out_and_comes_back_as_typed(editor, researcher, words):
    study, typed = editor.study, "".join(words).strip() or "x"
    set_draft(study, design_with(TASK))
    for _ in range(2):
        table = filled_in(downloaded(researcher, study), lambda text: "")
        row = next(row for row in rows_of(table) if row["where"] == "task/trial1/text")
        translate(study, filled_in(table, lambda text, row=row: typed * (text == row["text"])), "t.csv")
    assert draft_of(study).blocks[0].steps[0].text == typed
