"""What a researcher types is what participants get, and what the data hold."""

import csv
import io
import shutil
import subprocess
import unicodedata
import uuid
from datetime import time

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from models_engine.questionnaires.perspective import POINTINGS, RING, bearing_deg, pointing_trial
from models_engine.tables.formulas import unguarded
from studies.admin.owned import admin_url
from studies.design.archive import import_study, packed
from studies.design.blank_study import blank_study
from studies.design.checklist import checklist
from studies.design.drafts import draft_of
from studies.design.parts import changed
from studies.document import Role, Step
from studies.results.cohort import Cohort
from studies.results.report import report_now
from tests.studies.building import export, set_draft, unwatched
from tests.studies.by_hand import TASK, answer, asks, block, choice, design_with, open_study
from tests.studies.editing import Editor
from tests.studies.taking import Taker


def added(editor, kind, **fields):
    editor.save("add_question", 2, 0, start=kind, **{"prompt": "Which?"} | fields)
    step = editor.design.blocks[2].steps[0]
    return step.questions[-1], step.truths.get(step.questions[-1].name)


def imported(editor, table, **options):
    editor.import_table(2, table if isinstance(table, bytes) else table.encode(), **options)
    return editor.design.blocks[2].steps[3:]


def pairs(question):
    return [(option.value, option.label) for option in question.format.options]


def advice(editor):
    return " ".join(checklist(editor.study, editor.design).advice)


def test_a_right_answer_is_the_option_that_reads_so(editor):
    question, truth = added(editor, "Likert", options="0\n1\n2\n3 or more", right="1")
    assert dict(pairs(question))[truth] == "1"
    assert "Right answer: 1<" in editor.client.get(admin_url(editor.study, "step", 2, 0)).text
    (step,) = imported(editor, "question,type,options,right answer\nHow many?,Likert,0|1|2|3 or more,2")
    assert dict(pairs(step.questions[0]))[step.truths["how_many"]] == "2"
    assert "may have been meant" not in advice(editor)


@pytest.mark.parametrize(
    ("kind", "fields", "both", "settled", "stored"),
    [
        (
            "Likert",
            {"options": "0\n1\n2\n3 or more", "right": "3"},
            ["“3 or more”", "“2”"],
            {"right": "3 = 2"},
            "3",
        ),
        ("choice", {"options": "1 = 2\n2 = 3", "right": "2"}, ["“2”", "“3”"], {"right": "1 = 2"}, "1"),
        (
            "choice",
            {"options": "E = mc²\nF = ma", "right": "F = ma"},
            ["words", "code E"],
            {"codes": "false"},
            "F = ma",
        ),
        (
            "choice",
            {"options": "E = mc²\nF = ma", "right": "ma"},
            ["words", "code E"],
            {"codes": "true"},
            "F",
        ),
        ("number", {"maximum": 5000, "right": "1.000"}, ["1000", "or 1."], {"right": "1000"}, "1000"),
        (
            "choice",
            {"options": "Cause = effect\nNeither", "right": "Neither"},
            ["words", "code Cause"],
            {"codes": "false"},
            "Neither",
        ),
        (
            "choice",
            {"options": "2+2 = four\n3+3 = five", "right": "2+2 = four"},
            ["words", "code 2+2"],
            {"codes": "false"},
            "2+2 = four",
        ),
        ("number", {"maximum": 5000, "right": "1,250"}, ["1250", "1.25."], {"right": "1,25"}, "1.25"),
    ],
)
def test_what_could_mean_two_things_is_asked_about(editor, kind, fields, both, settled, stored):
    (error,) = (
        editor.post("add_question", 2, 0, start=kind, prompt="?", **fields).context["form"].errors["__all__"]
    )
    assert all(reading in error for reading in both)
    assert added(editor, kind, **fields | settled)[1] == stored
    before = editor.design
    editor.save("question", 2, 0, 1)
    assert editor.design == before


@pytest.mark.parametrize(
    "options",
    ["p = .20|p < .05|r = .10", "-10%|No change|+20%", "-1 point|No change|+1 point", "x = big|x = small"],
)
def test_options_are_kept_as_typed(editor, options):
    (step,) = imported(editor, f"question,options\nWhich?,{options}")
    assert pairs(step.questions[0]) == [(words, words) for words in options.split("|")]


@pytest.mark.parametrize(
    ("options", "values"),
    [
        ("1 = Never\n5 = x = 3", ("1", "5")),
        ("M = Man\nW = Woman", ("M", "W")),
        ("Cat\nna = Neither", ("Cat", "na")),
    ],
)
def test_codes_work_where_they_are_plainly_meant(editor, options, values):
    assert added(editor, "choice", options=options)[0].format.values == values


def test_numbers_are_those_that_were_typed(editor):
    question, truth = added(editor, "number", maximum="99,5", right="50%")
    assert (question.format.maximum, truth) == (99.5, "50")
    assert "From 0 to 99.5" in editor.client.get(admin_url(editor.study, "step", 2, 0)).text
    assert imported(editor, "question,min,max,truth\nShare?,0%,100%,50%")[0].truths == {"share": "50"}
    assert (
        "could mean 10000 or 10" in editor.post("add_question", 2, 0, start="number", maximum="10.000").text
    )
    assert 'type="number"' not in editor.client.get(admin_url(editor.study, "rates")).text


def test_a_scale_keeps_its_points_without_words_and_takes_a_new_line(editor):
    assert added(editor, "Likert", options="Not at all\n\n\n\nVery much")[0].format.values == tuple("12345")
    (step,) = imported(editor, "question,type,options,min,max\nHow?,Likert,Low||Mid||High,1,5")
    assert [label for _, label in pairs(step.questions[0])] == ["Low", "", "Mid", "", "High"]
    assert step.questions[0].format.values == tuple("12345")
    assert imported(editor, "question,type,options\nWhat?,Likert,0||||100")[1].questions[
        0
    ].format.values == tuple("12345")
    added(editor, "Likert", options="No\nYes", right="Yes")
    shown = editor.client.get(admin_url(editor.study, "question", 2, 0, 2)).context["form"]["options"].value()
    editor.save("question", 2, 0, 2, options=shown.replace("\n", "\nPerhaps\n"))
    step = editor.design.blocks[2].steps[0]
    assert (pairs(step.questions[2]), step.truths["which_2"]) == (
        [("1", "No"), ("2", "Perhaps"), ("3", "Yes")],
        "3",
    )


def test_a_bar_within_an_option_and_a_workbook_s_formats_are_kept(editor):
    book = openpyxl.Workbook()
    for row in (
        ["question", "options", "truth"],
        ["Which?", r"P(A\|B)|P(B\|A)", "P(A|B)"],
        ["Who?", "", 7],
        ["When?", "", time(9, 30)],
    ):
        book.active.append(row)
    book.active["C3"].number_format, book.active["C4"].number_format = "000", "h:mm"
    book.save(file := io.BytesIO())
    assert list(imported(editor, file.getvalue())[0].truths.values()) == ["P(A|B)", "007", "9:30"]


def test_an_empty_page_cell_continues_the_row_above(editor):
    steps = imported(editor, "page,text,question\n1,Story A,A1\n,,A2\n2,Story B,B1\n,,B2")
    assert [(step.text, [asked.prompt for asked in step.questions]) for step in steps] == [
        ("Story A", ["A1", "A2"]),
        ("Story B", ["B1", "B2"]),
    ]


def test_a_question_of_several_lines_is_edited_as_several(editor):
    imported(editor, 'question\n"One\nTwo\nThree"')
    assert (
        ">\nOne\nTwo\nThree</textarea>"
        in editor.client.get(admin_url(editor.study, "question", 2, 3, 0)).text
    )


def test_an_import_shows_what_it_will_add_and_adds_nothing_else(editor):
    before, table = editor.design, "question,options,notes\nГде?,Да|Нет,"
    refusal = editor.post("import_questions", 2, table=SimpleUploadedFile("q.csv", table.encode("cp1251")))
    assert "q.csv, line 2: the text is not UTF-8" in refusal.text
    preview = editor.post("import_questions", 2, table=SimpleUploadedFile("q.csv", table.encode()))
    assert all(words in preview.text for words in ("Где?", "<li>Да</li>", "used: notes"))
    other = SimpleUploadedFile("q.csv", "question\nКуда?".encode())
    assert "Куда?" in editor.post("import_questions", 2, table=other, seen=preview.context["seen"]).text
    assert editor.design == before


def test_different_wordings_never_share_a_name_and_the_same_wording_does(editor):
    prompts = [
        "What do you think the agent wants?",
        "What do you think the agent believes?",
        "どこへ",
        "なぜ",
    ]
    steps = imported(
        editor, "page,question\n" + "".join(f"{page},{words}\n" for page, words in enumerate(prompts))
    )
    names = [step.questions[0].key for step in steps]
    assert len(set(names)) == 4
    assert [added(editor, "text", prompt=prompt)[0].key for prompt in reversed(prompts)] == names[::-1]
    assert added(editor, "text", prompt="What do you think the agent fears?")[0].key not in names
    pooled = [changed(step, questions=[changed(step.questions[0], key=names[0])]) for step in steps[::2]]
    set_draft(editor.study, design_with(block(Role.TASK, *pooled)))
    assert "so the report pools them" in advice(editor)


def test_each_condition_may_have_its_own_right_answer_to_one_quiz(owner):
    quizzes = [
        block(Role.QUIZ, asks("quiz", choice("pet", "cats", "dogs"), pet), condition=pet)
        for pet in ("cats", "dogs")
    ]
    study = open_study(owner, *quizzes, TASK, conditions=("cats", "dogs"))
    for taker in (Taker(study), Taker(study)):
        assert answer(taker, taker.visit.condition, "left", "left", "left")["end"]["outcome"] == "complete"
    assert {row["correct"] for row in export(study, "responses")} == {"1"}
    assert [row["truth"] for row in export(study, "items") if row["role"] == "quiz"] == ["cats", "dogs"]
    assert report_now(Cohort(study), unwatched).groups


def test_trials_may_differ_only_in_their_heading_and_earlier_items_keep_their_ids(editor):
    first = editor.design.blocks[2].steps[0].item_ids
    editor.arrange("copy", 2, 0)
    assert "Change one of those" in editor.post("publish").text
    editor.save("edit_step", 2, 1, title="Another heading")
    editor.save("publish")
    assert editor.design.blocks[2].steps[0].item_ids == first != editor.design.blocks[2].steps[1].item_ids


def test_pointing_at_a_neighbour_is_wrong():
    for stand, face, target in POINTINGS:
        trial = pointing_trial(stand, face, target)
        for icon in set(RING.icons) - {stand}:
            pointed = bearing_deg(*map(RING.place, (stand, face, icon)))
            assert trial.is_correct(trial.questions[0], str(pointed)) == (icon == target)


@pytest.mark.slow
def test_a_workbook_that_libreoffice_saved_imports_as_typed(editor, tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not on PATH")

    def saved(name, *options, check=True):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [
            "soffice",
            profile,
            "--headless",
            *options,
            "--convert-to",
            "xlsx",
            "--outdir",
            "out",
            name,
        ]
        subprocess.run(command, cwd=tmp_path, check=check, capture_output=True, timeout=120)
        return tmp_path / "out" / "q.xlsx"

    (tmp_path / "q.csv").write_text(
        "page,text,question,options,right answer,min,max\n1,Story A,Which?,25%|50%|75%,50%,,\n"
        ',,"Two\nlines",,,,\n2,Story B,What share?,,12.5%,0%,100%\n,,Größer?,True|False,true,,\n'
    )
    # The filter reads each cell as if it had been typed, so that 50% becomes 0.5.
    typed = saved("q.csv", "--infilter=CSV:44,34,76,1,,1033,false,true", check=False)
    if not typed.exists():
        pytest.skip("This LibreOffice cannot save a workbook, which takes its Calc")
    workbook = openpyxl.load_workbook(typed)
    assert workbook.active["E2"].value == 0.5
    for cells in ("A2:A3", "B2:B3", "D2:D3", "A4:A5"):
        workbook.active.merge_cells(cells)
    workbook.save(tmp_path / "q.xlsx")
    first, second = imported(editor, saved("q.xlsx").read_bytes(), name="q.xlsx")
    assert [(asked.prompt, asked.format.values) for asked in first.questions] == [
        (prompt, ("25%", "50%", "75%")) for prompt in ("Which?", "Two\nlines")
    ]
    assert (first.truths, second.text, list(second.truths.values())) == (
        {"which": "50%"},
        "Story B",
        ["12.5", "True"],
    )
    assert second.questions[0].format.maximum == 100


AWKWARD = [
    *(
        "-10%",
        "+1 point",
        "=1+1",
        "@me",
        "'=x",
        "'-5",
        "p = .20",
        "1 = 2",
        "a = b",
        "0",
        "1",
        "2",
        "007",
        "2,5",
        "1e3",
    ),
    *(
        "50%",
        "1/2",
        "TRUE",
        "NA",
        "nan",
        '"',
        "a;b",
        "a,b",
        "<b>&amp;",
        "{{ x }}",
        "\\",
        "$x$",
        "心の理論",
        "نعم",
        "🙂",
    ),
    *("a  b", "a\u2028b", "a\tb", "x" * 150),
]
PIECES = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["C"], exclude_characters="|"), max_size=5
)
LINE = (
    st.lists(PIECES, min_size=1, max_size=2)
    .map(lambda pieces: unicodedata.normalize("NFC", " ".join(pieces)).strip())
    .filter(bool)
)
LINES = st.lists(LINE, min_size=1, max_size=2).map("\n".join)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(LINES, st.lists(LINE, min_size=2, max_size=6, unique=True), st.integers(0, 99), LINES)
@example("Which?", AWKWARD, 4, "'=1")
@pytest.mark.parametrize("kind", ["choice", "Likert"])
@pytest.mark.parametrize("by_table", [False, True])
def test_awkward_text_comes_back_unchanged(
    researcher, owner, kind, by_table, prompt, options, place, comment
):
    editor = Editor(researcher, blank_study(uuid.uuid4().hex, owner, "S"))
    right = options[place % len(options)]
    set_draft(editor.study, design_with(block(Role.TASK, *([] if by_table else [Step(key="s", title="S")]))))
    if by_table:
        rows = [
            ["question", "type", "options", "truth", "codes"],
            [prompt, kind, " | ".join(options), right, "no"],
        ]
        csv.writer(table := io.StringIO()).writerows(rows)
        editor.import_table(0, table.getvalue().encode())
    else:
        editor.save(
            "add_question",
            0,
            0,
            start=kind,
            prompt=prompt,
            options="\n".join(options),
            right=right,
            codes="false",
        )
    editor.save("add_question", 0, 0, start="text", prompt="Why?")
    typed = editor.design
    editor.save("question", 0, 0, 0)
    assert editor.design == typed
    editor.save("publish")

    taker = Taker(editor.study)
    shown = taker.look().json()["step"]["questions"][0]
    values = {option["label"]: option["value"] for option in shown["format"]["options"]}
    assert (shown["prompt"], list(values)) == (prompt, options)
    taker.send(1, values[right], comment)
    chosen, written = export(editor.study, "responses")
    assert (chosen["correct"], unguarded(written["answer"])) == ("1", comment)
    assert kind == "Likert" or unguarded(chosen["answer"]) == right
    assert unguarded(export(editor.study, "items")[0]["prompt"]) == prompt
    archive = io.BytesIO(b"".join(packed(editor.study)))
    assert draft_of(import_study(archive, "it", uuid.uuid4().hex, owner, unwatched)) == typed
