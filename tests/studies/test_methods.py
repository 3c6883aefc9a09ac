"""What is published is read from the visits: the methods section, one snapshot, and nobody singled out."""

import csv
import io
import json
import random
import re
import threading
import zipfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.core.management import call_command
from django.db import connection
from markdown_it import MarkdownIt

from models_engine.errors import InputError
from models_engine.questions import Question
from models_engine.questions.formats.slider import Slider
from studies.admin.owned import admin_url
from studies.design.parts import changed
from studies.design.presets.frame import FrameParameters, framed
from studies.design.publishing import publish
from studies.design.translation import reworded, set_language
from studies.document import Role
from studies.importing.imported_answers import upload_answers
from studies.modelling.uploaded_predictions import upload_predictions
from studies.models import PaymentKind, PlatformStatus, Pool, Study, Visit
from studies.participation.payments import make_batches
from studies.participation.quality import set_excluded, set_rules
from studies.results import exports, snapshot
from studies.results.cohort import Cohort
from studies.results.dataset import files, writer
from studies.results.dataset.summaries import merged_counts, summary_table
from studies.results.dataset.writer import as_markdown, packed_dataset
from studies.results.erasure import erase, withdraw
from studies.results.participants import SurveyColumns
from studies.results.report import report_to_download
from studies.rules import Rules
from tests.psych_ds import errors_in
from tests.studies.building import export, export_bytes, set_draft, work
from tests.studies.by_hand import (
    CONSENT,
    PROLIFIC,
    QUIZ,
    TASK,
    answer,
    asks,
    block,
    design_with,
    from_prolific,
    open_study,
)
from tests.studies.forms import dataset_from
from tests.studies.taking import Taker, finishers
from tests.studies.test_dataset import unpacked, without_figures  # noqa: F401

pytestmark = pytest.mark.usefixtures("without_figures")

ABOUT_YOU = framed([], FrameParameters(questionnaires=False))[-2]


def data_set(study, folder, **options):
    work()
    return unpacked(packed_dataset(Cohort(study), **options), folder)


def paragraphs_in(folder):
    text = (folder / "documentation/methods.md").read_text(encoding="utf-8")
    return [part.strip() for part in text.split("\n\n")[2:4]]


def rows_in(folder, pattern):
    (path,) = folder.glob(pattern)
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"))))


def change_settings(study, **settings):
    Study.objects.filter(pk=study.pk).update(**settings)
    study.refresh_from_db()


def take(taker, right, age, gender, day, minutes, **extra):
    """Finish with this many of the three trials right, on a day of March 2025."""
    answer(taker, "yes", "cats", *("left" if trial < right else "right" for trial in range(3)), **extra)
    taker.send(6, age, gender, "bachelor")
    start = datetime(2025, 3, day, 12, tzinfo=UTC)
    Visit.objects.filter(token=taker.token).update(
        started_at=start, ended_at=start + timedelta(minutes=minutes), duration_s=60 * minutes
    )
    return taker.visit


def on_the_platform(visit, status):
    Visit.objects.filter(pk=visit.pk).update(platform_status=status)


def test_every_number_of_a_study_that_changed_platform_and_language_half_way(owner, tmp_path):
    blocks = (CONSENT, QUIZ, TASK, ABOUT_YOU)
    study = open_study(owner, *blocks, base_pay=2, bonus_per_correct=Decimal("0.10"), bonus_cap=1)
    set_rules(study, Rules(pasted=True), by=owner)

    # In English, by an open link: 10 begin, and 4 count.
    take(Taker(study), 3, "20", "woman", day=3, minutes=4)
    take(Taker(study), 2, "30", "woman", day=3, minutes=6)
    take(Taker(study), 0, "40", "woman", day=4, minutes=8)
    take(Taker(study), 1, "not_said", "man", day=4, minutes=10)
    take(Taker(study), 3, "99", "other", day=1, minutes=50, pastes=1)
    withdraw(take(Taker(study), 3, "98", "other", day=2, minutes=50).token)
    erase(take(Taker(study), 3, "97", "other", day=2, minutes=50), by=owner)
    answer(Taker(study), "no")
    answer(Taker(study), "yes", "dogs", "dogs")
    Taker(study)
    make_batches(study, PaymentKind.APPROVAL, by=owner)

    # Still in English, through Prolific: 1 begins, and counts.
    change_settings(study, recruiting_document=PROLIFIC, base_pay=3)
    take(from_prolific(study, "english"), 2, "50", "man", day=10, minutes=12)

    # In German, through Prolific: 11 begin, and 5 count.
    set_language(study, "de")
    set_draft(study, reworded(design_with(*blocks), lambda place, text: f"{text} auf Deutsch"))
    publish(study)
    take(from_prolific(study, "g1"), 0, "25", "woman", day=11, minutes=5)
    take(from_prolific(study, "g2"), 1, "35", "woman", day=11, minutes=7)
    take(from_prolific(study, "g3"), 2, "45", "man", day=12, minutes=9)
    take(from_prolific(study, "g4"), 2, "55", "man", day=12, minutes=11)
    take(from_prolific(study, "g5"), 1, "60", "man", day=13, minutes=13)
    left_out = [take(from_prolific(study, f"x{n}"), 3, "96", "other", day=20, minutes=50) for n in range(4)]
    set_excluded(left_out[0], True, by=owner, reason="Careless")
    on_the_platform(left_out[1], PlatformStatus.REJECTED)
    on_the_platform(left_out[2], PlatformStatus.UNLISTED)
    on_the_platform(left_out[3], PlatformStatus.RETURNED)
    for name in ("q1", "q2"):
        answer(from_prolific(study, name), "yes", "cats", "left")
    for kind in PaymentKind:
        make_batches(study, kind, by=owner)

    # None of today's settings, nor a version that nobody took, is a fact about these people.
    change_settings(study, recruiting_document={"recruiter": "connect"}, base_pay=9, currency="USD")
    set_language(study, "ar")
    publish(study)

    folder = data_set(study, tmp_path / "default")
    people, analysis = paragraphs_in(folder)
    assert people == (
        # 10 + 1 + 11 = 22 = 2 + 1 + 1 + 1 + 1 + 2 + 14.
        "Of 22 who began, 2 withdrew (1 by returning the study on the platform), 1 had their data erased, "
        "1 declined consent, 1 failed the quiz on the instructions, 1 gave no answer, 2 did not reach the end "
        "and 14 finished. "
        "Of those who finished, 4 were excluded: 1 by rule, 1 by a researcher, 1 as rejected on the platform "
        "and 1 as missing from the platform’s records. "
        "The rule was “Exclude if text was pasted” (1 excluded). "
        "The analysis is of 10 participants. "
        "They were recruited through Prolific (6) and by an open link (4). "
        "They took part from 2025-03-03 to 2025-03-13 (UTC), in a web browser, with Onlooker. "
        "They read the study in English (5) and in German (5). "
        # The nine ages sum to 360. Their squared distances from 40 sum to 1,500, and √(1500 / 8) = 13.69.
        "The 9 who gave an age had a mean of 40.0 years (SD 13.7). "
        "By gender: Man (5), Woman (5). "
        "They took 2 versions of it: version 1 (5), version 2 (5). "
        "The number of task questions for each participant was 3. "
        # They took 4, 5, 6, 7, 8, 9, 10, 11, 12 and 13 minutes.
        "The median duration was 8.5 minutes. "
        "The base pay was 2.00 to 3.00 GBP. "
        "The bonus was 0.00 to 0.30 GBP; 2 got none."
    )
    assert analysis.startswith("We scored 30 responses from 10 participants. ")
    assert ("version 2 (" in analysis, "version 3 (" in analysis) == (True, False)
    assert json.loads((folder / writer.DESCRIPTION).read_bytes())["inLanguage"] == ["de", "en"]
    report = report_to_download(Cohort(study))
    assert (report.participation.counted, report.participation.excluded) == (10, 4)
    assert any("read the study in English and German" in note for note in report.notes)

    published = rows_in(folder, "data/*participants_data.csv")
    assert Counter((row["finished"], row["excluded"]) for row in published) == {("1", "0"): 10, ("1", "1"): 4}
    for table in ("responses", "wide", "predictions"):
        named = {row["participant"] for row in rows_in(folder, f"data/*{table}_data.csv")}
        assert named <= {row["participant"] for row in published}
    assert errors_in(folder) == set()
    call_command("recompute", folder, "--json")
    in_full = paragraphs_in(data_set(study, tmp_path / "full", survey_answers=True))[0]
    assert "(SD 13.7, range 20 to 60)" in in_full


def test_untranslated_texts_and_held_bonuses_are_not_passed_over(owner, tmp_path):
    pay = {"bonus_per_correct": 1, "bonus_cap": 9}
    study = open_study(owner, CONSENT, QUIZ, TASK, ABOUT_YOU, recruiting_document=PROLIFIC, **pay)
    set_language(study, "de")
    publish(study)
    take(from_prolific(study, "paid"), 2, "30", "man", day=3, minutes=4)
    on_the_platform(take(from_prolific(study, "held"), 3, "30", "man", day=3, minutes=4), "timed_out")
    make_batches(study, PaymentKind.BONUS, by=owner)
    folder = data_set(study, tmp_path)
    text = " ".join(paragraphs_in(folder))
    assert re.search(r"They read the study in German with \d+ of its texts untranslated\.", text)
    assert "The base pay is not recorded. The bonus was 2.00 GBP; 1 had their pay held." in text
    assert "standing" not in next(folder.glob("data/*participants*")).read_text().splitlines()[0]


def test_one_person_on_one_day_reads_as_such_and_an_unrecorded_fact_is_not_guessed(owner, tmp_path):
    study = open_study(owner, CONSENT, QUIZ, TASK, ABOUT_YOU, recruiting_document=PROLIFIC)
    take(from_prolific(study, "kept"), 1, "77", "non_binary", day=3, minutes=4)
    set_excluded(
        take(from_prolific(study, "out"), 1, "30", "man", day=9, minutes=4), True, by=owner, reason=""
    )
    study.visits.update(platform="")
    with connection.cursor() as cursor:
        cursor.execute("UPDATE studies_version SET is_language_known = false")
    folder = data_set(study, tmp_path)
    assert paragraphs_in(folder)[0] == (
        "Of 2 who began, 2 finished. Of those who finished, 1 was excluded: 1 by a researcher. "
        "The analysis is of 1 participant. They were recruited by a route that was not recorded. "
        "They took part on 2025-03-03 (UTC), in a web browser, with Onlooker. "
        "They read the study in a language that was not recorded. "
        "The number of task questions for each participant was 3. The median duration was 4.0 minutes."
    )
    assert "inLanguage" not in json.loads((folder / writer.DESCRIPTION).read_bytes())


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <img src=x> <http://a.b> &amp; &#60;",
        "[a](http://b) ![c](d) **e** _f_ `g` ~~h~~ a_b \\*",
        "# a\n\n---\n    b | c #",
        *("- a", "+ a", "1. a", "12) a", "> a", "===", "___", "k < 30 & p = 0.5"),
    ],
)
def test_any_text_stays_text_in_markdown(text):
    tokens = MarkdownIt("commonmark").enable("strikethrough").parse(as_markdown(text))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [(part.type, part.content) for part in tokens[1].children] == [("text", " ".join(text.split()))]


def test_titles_authors_conditions_and_factors_stay_text(owner, tmp_path):
    steps = [changed(step, factors={"=1+1": "ab"[number % 2]}) for number, step in enumerate(TASK.steps)]
    study = open_study(owner, TASK)
    set_draft(study, changed(design_with(block(Role.TASK, *steps)), title="<script>x</script> [a](b)"))
    publish(study)
    finishers(study, 4)
    folder = data_set(study, tmp_path, authors=["<img src=x onerror=y>"])
    page = MarkdownIt("commonmark").render((folder / "README.md").read_text(encoding="utf-8"))
    assert [tag for tag in ("<script", "<img", "<a ") if tag in page] == []
    assert "&lt;script&gt;x&lt;/script&gt; [a](b)" in page
    for table in ("responses", "items"):
        assert list(rows_in(folder, f"data/*{table}_data.csv")[0])[-1] == "'=1+1"
    assert errors_in(folder) == set()
    call_command("recompute", folder, "--json")


def test_sources_and_models_labels_stay_text(owner, tmp_path):
    study = open_study(owner, TASK)
    finishers(study, 4)
    upload_answers(study, export_bytes(study, "responses"), "export.csv", "<img src=x>")
    rows = "".join(f"<a href=y>,{row['item']},left\n" for row in export(study, "items"))
    upload_predictions(study, f"model,item,answer\n{rows}".encode(), "predictions.csv")
    work()
    folder = unpacked(packed_dataset(Cohort(study, Pool.IMPORTED)), tmp_path)
    pages = "".join(MarkdownIt("commonmark").render(path.read_text()) for path in folder.rglob("*.md"))
    assert [tag in pages for tag in ("<img", "<a ", "&lt;img src=x", "&lt;a href=y")] == [
        False,
        False,
        True,
        True,
    ]


def simulated_demographics(rng):
    age = min(18 + round(rng.gammavariate(2, 9)), 85)
    (gender,) = rng.choices(["woman", "man", "non_binary", "other", "not_said"], [48, 47, 3, 1, 1])
    levels = ["below_secondary", "secondary", "vocational", "bachelor", "postgraduate", "not_said"]
    return str(age), gender, rng.choices(levels, [2, 22, 20, 38, 17, 1])[0]


@pytest.mark.slow
def test_by_default_none_of_100_simulated_people_is_singled_out(owner, researcher, tmp_path):
    study = open_study(owner, block(Role.TASK, TASK.steps[0]), ABOUT_YOU)
    rng = random.Random(0)
    for _ in range(100):
        taker = Taker(study)
        taker.send(1, "left")
        taker.send(2, *simulated_demographics(rng))
    work()

    def downloaded(name, **form):
        return unpacked(dataset_from(researcher, admin_url(study, "dataset"), **form), tmp_path / name)

    def unique_in(folder):
        people = rows_in(folder, "data/*wide_data.csv")
        alike = Counter(tuple(map(row.get, ("age", "gender", "education"))) for row in people)
        return sum(size == 1 for size in alike.values())

    default, in_full = downloaded("default"), downloaded("full", survey_answers="on")
    print(f"Unique of 100: {unique_in(default)} by default, and {unique_in(in_full)} in full.")
    assert (unique_in(default), unique_in(in_full) > 50) == (0, True)
    assert {row["role"] for row in rows_in(default, "data/*responses_data.csv")} == {"task"}
    assert "age" not in rows_in(default, "data/*participants_data.csv")[0]
    totals = Counter()
    for row in rows_in(default, writer.SUMMARIES):
        assert int(row["participants"]) >= 5
        totals[row["question"]] += int(row["participants"])
    assert totals == {"age": 100, "gender": 100, "education": 100}
    assert "Non-binary" not in paragraphs_in(default)[0]
    call_command("recompute", default, "--json")


def test_small_groups_are_merged_so_that_no_subtraction_gives_them_back(owner):
    assert merged_counts({"a": 20, "b": 9, "c": 1}) == {"a": 20, "other answers": 10}
    assert merged_counts({"a": 20, "b": 3, "c": 2, "d": 0}) == {"a": 20, "other answers": 5}
    assert merged_counts({"a": 3, "b": 1}) == {}
    sure = Question(key="sure", prompt="Sure?", format=Slider())
    surveys = SurveyColumns(open_study(owner, TASK, block(Role.SURVEY, asks("sure", sure))))
    people = [
        {"sure": str(value)} for value in (1, 11, 12, 13, 14, 30, 31, 32, 33, 41, 70, 70, 70, 70, 70, 99)
    ]
    assert [row[2:] for row in summary_table(surveys, people).rows] == [
        ("under 15", "5"),
        ("15 to under 45", "5"),
        ("45 or more", "6"),
    ]


def finish_on_another_connection(study):
    def finish():
        try:
            Taker(study).finish()
        finally:
            connection.close()

    thread = threading.Thread(target=finish)
    thread.start()
    thread.join(20)
    assert not thread.is_alive(), "The export held up a participant."


@pytest.mark.django_db(transaction=True)
def test_a_zip_and_a_data_set_are_each_of_one_moment_and_hold_up_nobody(owner, monkeypatch, tmp_path):
    study = open_study(owner, TASK)
    finishers(study, 5)
    work()
    as_csv = exports.as_csv

    def as_someone_finishes(table, **options):
        if connection.in_atomic_block:
            finish_on_another_connection(study)
        return as_csv(table, **options)

    for module in (exports, files):
        monkeypatch.setattr(module, "as_csv", as_someone_finishes)
    folder = unpacked(exports.zipped(Cohort(study)), tmp_path / "zip")
    for table in ("responses", "participants", "wide"):
        assert len({row["participant"] for row in rows_in(folder, f"*-{table}.csv")}) == 5
    assert (len(list(folder.glob("*.csv"))), study.visits.count()) == (8, 13)

    folder = data_set(study, tmp_path / "set")
    for table in ("responses", "participants", "wide"):
        assert len({row["participant"] for row in rows_in(folder, f"data/*{table}_data.csv")}) == 13
    people, analysis = paragraphs_in(folder)
    assert people.startswith("Of 13 who began, 13 finished.")
    assert analysis.startswith("We scored 39 responses from 13 participants.")
    assert study.visits.count() > 13
    call_command("recompute", folder, "--json")


def test_no_report_of_other_visits_goes_with_the_tables(owner, monkeypatch):
    study = open_study(owner, TASK)
    finishers(study, 2)
    work()
    monkeypatch.setattr(snapshot, "report_to_download", lambda _: finishers(study, 1))
    with pytest.raises(InputError, match="Pause the study"):
        packed_dataset(Cohort(study))
    names = zipfile.ZipFile(io.BytesIO(b"".join(exports.zipped(Cohort(study))))).namelist()
    assert ("hand-scores-MISSING.txt" in names, "hand-responses.csv" in names) == (True, True)
