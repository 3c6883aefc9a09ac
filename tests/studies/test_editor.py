"""Building a design through the editor's forms."""

import csv
import io
import json
import random
from contextlib import suppress
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.gridworld.custom import as_drawing
from models_engine.gridworld.generator import COMPLEX_DELTA, delta
from models_engine.scoring.inputs.dataset import MAX_GROUPS
from studies import jobs
from studies.admin.owned import admin_url
from studies.design.checklist import checklist
from studies.design.drafts import UNDO_DEPTH, draft_of
from studies.design.plans import draw_plan
from studies.design.question_table import COLUMNS, read_questions
from studies.design.starting import BLOCK_KINDS, blank_study
from studies.document import Block, Role
from studies.models import Content, Job, Study
from tests.studies.building import export, set_draft, work
from tests.studies.by_hand import (
    CHECK,
    CONSENT,
    PAGES,
    QUIZ,
    SURVEY,
    TASK,
    answer,
    asks,
    block,
    choice,
    design_with,
    open_study,
)
from tests.studies.forms import picture, submit
from tests.studies.taking import Taker, enter


class Editor:
    def __init__(self, client, study):
        self.client, self.study = client, study

    @property
    def design(self):
        self.study.refresh_from_db()
        return draft_of(self.study)

    def post(self, page, *address, start="", **fields):
        return submit(
            self.client, admin_url(self.study, page, *address) + (start and f"?from={start}"), **fields
        )

    def save(self, *arguments, **fields):
        reply = self.post(*arguments, **fields)
        assert reply.status_code == 302, reply.context["form"].errors

    def arrange(self, action, *address, stamp=None):
        page = ("design", "block", "step")[len(address) - 1]
        row = self.client.get(admin_url(self.study, page, *address[:-1])).context["rows"][address[-1]]
        return self.client.post(
            row["arrange"], {"action": action, "stamp": stamp or row["stamp"]}, follow=True
        )


@pytest.fixture
def editor(researcher, owner):
    study = blank_study("draft", owner, "A draft")
    set_draft(study, design_with(CONSENT, PAGES, TASK, SURVEY))
    return Editor(researcher, study)


def test_every_kind_of_block_can_be_added_and_its_pages_open(editor):
    for name in BLOCK_KINDS:
        editor.save("add_block", start=name, title=name, key="")
    assert [own.role for own in editor.design.blocks[4:]] == [kind.role for kind in BLOCK_KINDS.values()]
    for index, own in enumerate(editor.design.blocks):
        assert editor.client.get(admin_url(editor.study, "block", index)).status_code == 200
        assert (
            not own.steps or editor.client.get(admin_url(editor.study, "step", index, 0)).status_code == 200
        )


def test_a_form_that_is_saved_untouched_changes_nothing(researcher, study):
    editor = Editor(researcher, study)
    for name in ("recursive thinking", "perspective taking"):
        editor.save("add_block", start=name)
    before = editor.design
    editor.save("basics")
    for index, own in enumerate(before.blocks):
        last = (index, len(own.steps) - 1)
        editor.save("edit_block", index)
        editor.save("edit_step", *last)
        for slot in range(len(own.steps[-1].questions)):
            editor.save("question", *last, slot)
        if own.role is Role.TASK:
            editor.save("redraw", *last)
    assert editor.design == before


@pytest.mark.parametrize(
    ("kind", "fields", "sent", "stored"),
    [
        ("choice", {"options": "Cat\n2 = Dog\n- none", "right": "dog"}, "2", "2"),
        ("multiple choice", {"options": "A\nB\nC", "right": "c | A"}, "C|A", "A|C"),
        ("Likert", {"right": "Agree"}, "4", "4"),
        ("number", {"whole": True, "right": "7.0"}, "07", "7"),
        ("text", {"right": "Paris"}, " paris", " paris"),
        ("angle", {"right": "350"}, "5", "5"),
    ],
)
def test_each_type_of_question_is_asked_stored_and_judged(researcher, owner, kind, fields, sent, stored):
    editor = Editor(researcher, blank_study("s", owner, "S"))
    editor.save("add_block", start="task")
    editor.save("add_step", 0)
    editor.save("add_question", 0, 0, start=kind, prompt="Which one?", **fields)
    editor.save("add_question", 0, 0, start="text", prompt="Which one?", required=False)
    editor.save("publish")
    assert Taker(editor.study).send(1, sent, "").json()["end"]["outcome"] == "complete"
    rows = export(editor.study, "responses")
    assert [(row["question"], row["answer"], row["correct"]) for row in rows] == [
        ("which_one", stored, "1"),
        ("which_one_2", "", ""),
    ]
    work()
    assert Job.objects.get(name="report").status == "done"


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("choice", {"options": "Only"}, "at least two options"),
        ("choice", {"options": "Same\nSame"}, "would read “Same”"),
        ("choice", {"options": "A\nB", "right": "C"}, "is not one of the options"),
        ("number", {"minimum": 5, "maximum": 1}, "minimum is above"),
        ("number", {"right": "many"}, "must be a number"),
        ("text", {"key": "side"}, "already has a question named side"),
        ("text", {"key": "1st"}, "must start with a letter"),
    ],
)
def test_a_bad_question_is_refused_and_what_was_typed_stays(editor, kind, fields, cause):
    before = editor.design
    page = editor.post("add_question", 2, 0, start=kind, prompt="Typed with care", **fields).text
    assert cause in page
    assert "Typed with care" in page
    assert editor.design == before


def test_parts_are_moved_copied_deleted_and_brought_back(editor):
    before = editor.design
    editor.arrange("up", 2)
    editor.arrange("down", 1, 0)
    editor.arrange("copy", 1, 2)
    editor.arrange("delete", 1, 0, 0)
    steps = editor.design.blocks[1].steps
    assert [step.key for step in steps] == ["trial2", "trial1", "trial3", "trial3_2"]
    assert (steps[0].questions, steps[0].truths) == ((), {})
    editor.save("edit_step", 1, 1, block=0)
    assert [step.key for step in editor.design.blocks[0].steps] == ["consent", "trial1"]
    while last := editor.study.edits.first():
        editor.client.post(admin_url(editor.study, "undo", last.pk))
    assert editor.design == before


def test_a_page_that_is_out_of_date_changes_nothing(editor):
    url = admin_url(editor.study, "edit_step", 2, 0)
    stamp = editor.client.get(url).context["form"]["stamp"].value()
    editor.arrange("down", 2, 0)
    before = editor.design
    assert "changed or moved" in submit(editor.client, url, title="Lost?", stamp=stamp).text
    assert "changed or moved" in editor.arrange("delete", 2, 0, stamp=stamp).text
    assert editor.design == before


def test_old_drafts_do_not_pile_up(editor):
    for minutes in range(2, UNDO_DEPTH + 8):
        editor.save("basics", minutes=minutes)
    # The undo list, the draft, and the blank that the fixture replaced.
    assert Content.objects.count() == UNDO_DEPTH + 2


def test_a_condition_is_renamed_with_its_blocks_and_never_orphans_one(editor):
    editor.save("basics", conditions="Easy, hard")
    editor.save("edit_block", 2, condition="hard")
    editor.save("basics", conditions="easy, Very Hard")
    assert editor.design.blocks[2].condition == "very_hard"
    assert "belongs to very_hard" in editor.post("basics", conditions="easy").text


def test_only_the_declining_answer_of_its_own_question_ends_the_visit(editor):
    editor.save("add_question", 0, 0, start="choice", prompt="May we write again?", options="yes\nno")
    editor.save("publish")
    assert Taker(editor.study).send(1, "yes", "no").json()["end"] is None
    assert Taker(editor.study).send(1, "no", "yes").json()["end"]["outcome"] == "no_consent"


def test_shuffled_options_differ_between_people_hold_over_a_reload_and_are_exported(owner):
    study = open_study(owner, block(Role.TASK, asks("t", choice("pick", *"abcdefgh", shuffle=True))))

    def shown(taker):
        return [
            option["value"] for option in taker.look().json()["step"]["questions"][0]["format"]["options"]
        ]

    takers = [Taker(study) for _ in range(3)]
    orders = [shown(taker) for taker in takers]
    assert len(set(map(tuple, orders))) > 1
    assert orders == [shown(taker) for taker in takers]
    answer(takers[0], "a")
    assert export(study, "responses")[0]["option_order"] == str(orders[0]).replace("'", '"').replace(" ", "")


def test_a_picture_reaches_only_the_visit_that_has_come_to_its_step(editor):
    editor.save(
        "edit_step",
        1,
        0,
        picture=picture(),
        picture_words='A "red" [square]',
        text="![](http://127.0.0.1:9/x.png) <b>",
    )
    editor.save("edit_step", 2, 0, picture=picture("blue", "JPEG"))
    editor.save("publish")
    step = answer(Taker(editor.study), "yes")["step"]
    red, blue = editor.study.pictures.order_by("pk")
    folder = f"/api/v1/media/{step['media_key']}/pictures/"
    assert (
        step["html"]
        == f'<p> &lt;b&gt;</p>\n<p><img src="{folder}{red.hash}" alt="A &quot;red&quot; [square]"></p>\n'
    )
    assert Client().get(folder + red.hash).content == bytes(red.data)
    assert Client().get(folder + blue.hash).status_code == 404
    assert Client().get(folder.replace("-2.", "-3.") + blue.hash).status_code == 404


@pytest.mark.parametrize("data", [b"<svg onload='alert(1)'/>", picture().read()[:45]])
def test_what_is_no_whole_picture_is_refused(editor, data):
    assert (
        "is not a whole PNG" in editor.post("edit_step", 1, 0, picture=SimpleUploadedFile("x.png", data)).text
    )


CLEAN = (
    "question,type,options,right answer,required,minimum,maximum,page\n"
    "Café?,choice,Oui|Non,Oui,,,,1\nHow far?,number,,2.5,no,0,9.5,2\n"
)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-16"),
        (
            "My questions\n\n"
            + CLEAN.replace(",", ";").replace(".5", ",5").replace("number", "Number ")
            + ";;;\n"
        ).encode("utf-8-sig"),
        CLEAN.replace("question,", "Prompt,").replace("Oui|Non,Oui", '"Oui\nNon",OUI').encode(),
    ],
)
def test_questions_import_from_a_table_however_it_was_saved(editor, data):
    editor.save("import_questions", 2, table=SimpleUploadedFile("q.csv", data))
    first, second = editor.design.blocks[2].steps[3:]
    assert (first.questions[0].prompt, first.questions[0].format.values, first.truths) == (
        "Café?",
        ("Oui", "Non"),
        {"cafe": "Oui"},
    )
    assert (second.questions[0].required, second.questions[0].format.maximum, second.truths) == (
        False,
        9.5,
        {"how_far": "2.5"},
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Q?,slider,", "row 3: the type must be one of"),
        ('Q?,choice,"a, b"', "row 3: put a | between the options"),
        (",choice,a|b", "row 3: the question is empty"),
        ("Q?,text,a|b", "row 3: a question of type text has no options"),
    ],
)
def test_a_table_with_a_bad_row_adds_nothing(editor, rows, cause):
    table = SimpleUploadedFile("q.csv", f"question,type,options\nFine?,text,\n{rows}".encode())
    assert cause in editor.post("import_questions", 2, table=table).text
    assert len(editor.design.blocks[2].steps) == 3


@pytest.mark.parametrize("agent", ["q-learning", "ibl", "random"])
def test_gridworlds_are_generated_by_agent_and_complexity_and_added_once(editor, agent):
    editor.save(
        "generate", 2, set_count=2, set_agent=agent, set_complexity="complex", set_preferred="green", seed=1
    )
    work()
    Job.objects.update(status="queued")
    jobs.run(Job.objects.get().pk)
    generated = editor.design.blocks[2].steps[3:]
    assert [step.key for step in generated] == ["grid_1", "grid_2"]
    for step in generated:
        assert delta(step.stimulus.world, "green") >= COMPLEX_DELTA
        assert step.truths == {
            "next_action": step.stimulus.actions[int(step.cut)],
            "goal": step.stimulus.consumed,
        }
        assert step.factors["agent"] == agent


def test_a_drawn_gridworld_gets_its_truths_from_its_walk_and_brings_the_models(editor):
    editor.save("publish")
    editor.save("draw", 2, grid="B.G\n.S#\nO.P", moves="u l", cut=1, reveal=True)
    assert editor.design.blocks[2].steps[3].truths == {"next_action": "left", "goal": "blue"}
    editor.save("redraw", 2, 3, moves="DR", cut=0)
    step = editor.design.blocks[2].steps[3]
    assert (as_drawing(step.stimulus), step.truths) == (
        ("B.G\n.S#\nO.P", "DR"),
        {"next_action": "down", "goal": "purple"},
    )
    for fields, cause in [
        ({"grid": "B.G\n.S.\nO.."}, "one purple object"),
        ({"grid": "B#G\n#S.\nO.P"}, "must be reachable"),
        ({"moves": "DRU"}, "go on after an object"),
        ({"cut": 2, "reveal": False}, "Pause earlier"),
    ]:
        assert cause in editor.post("redraw", 2, 3, **fields).text
    editor.save("publish")
    assert "ibl" in [run.label for run in Study.objects.get().live.runs.all()]


def test_a_preview_starts_at_any_block_in_any_condition(editor):
    editor.save("basics", conditions="a, b")
    url = editor.client.get(admin_url(editor.study, "preview"), {"block": 2, "condition": "b"}).url
    taker = Taker(editor.study, entry_pass=url.partition("#pass=")[2])
    assert (taker.visit.pool, taker.visit.condition, taker.look().json()["step"]["title"]) == (
        "preview",
        "b",
        "Trial1",
    )
    assert answer(taker, "left", "left", "left", "fine")["end"]["completion_code"] == "PREVIEW"


@pytest.mark.parametrize(
    ("blocks", "fault"),
    [
        ((), "Condition all has no block"),
        ((Block(key="b", title="B", role=Role.TASK),), "“B” has no steps"),
        ((block(Role.QUIZ, asks("q", choice("pet", "a", "b"))),), "nobody can fail it"),
        ((block(Role.CONSENT, asks("c", choice("ok", "yes", "no"))),), "no way to decline"),
        ((block(Role.TASK, *TASK.steps[:1] * 2),), "repeats"),
        (
            (block(Role.PAGES, PAGES.steps[0].model_copy(update={"text": f"![](picture:{'0' * 16})"})),),
            "does not have",
        ),
    ],
)
def test_the_checklist_names_a_fault_and_publishing_waits_for_it(editor, blocks, fault):
    set_draft(editor.study, design_with(*blocks))
    assert fault in editor.client.get(admin_url(editor.study, "publish")).text
    assert "cannot be published yet" in editor.post("publish").text
    assert Study.objects.get().live is None


def test_the_checklist_estimates_time_and_pay(editor):
    reading = block(Role.PAGES, PAGES.steps[0].model_copy(update={"text": "word " * 2200}))
    editor.study.base_pay, editor.study.bonus_cap, editor.study.quotas = Decimal(2), Decimal(1), {"all": 10}
    found = checklist(editor.study, design_with(QUIZ, reading))
    # Ten minutes of reading, and a few seconds for the rest.
    assert (found.minutes, str(found.hourly_pay), found.most_cost) == (11, "10.91", 30)
    assert {"There is no consent block.", "The quiz has no instructions before it."} < set(found.advice)


def test_editing_a_live_study_pools_what_is_unchanged_and_a_corrected_truth_applies_to_all(researcher, owner):
    editor = Editor(researcher, open_study(owner, TASK))
    early = Taker(editor.study)
    editor.save("question", 0, 0, 0, prompt="Reworded?")
    editor.save("question", 0, 1, 0, right="right")
    assert "2 are unchanged" in researcher.get(admin_url(editor.study, "publish")).text
    editor.save("publish")
    assert early.look().json()["step"]["questions"][0]["prompt"] == "side?"
    for taker in (early, Taker(editor.study)):
        answer(taker, "left", "left", "left")
    rows = export(editor.study, "responses")
    assert [row["correct"] for row in rows] == list("101101")
    work()
    editor.study.refresh_from_db()
    (group,) = json.loads(editor.study.reports.get().document)["groups"]
    assert (group["participants"], group["items"]) == (2, 4)


def test_a_copy_has_the_design_and_pictures_but_no_codes(editor):
    editor.save("edit_step", 1, 0, picture=picture())
    Study.objects.update(base_pay=3, recruiting_document={"exits": {"complete": {"code": "SECRET"}}})
    submit(
        editor.client,
        reverse("admin:studies_study_add") + "?from=a copy",
        slug="twin",
        original=editor.study.pk,
    )
    twin = Study.objects.get(slug="twin")
    assert (draft_of(twin), twin.base_pay, twin.pictures.count(), twin.recruiting.exits) == (
        editor.design,
        3,
        1,
        {},
    )


def test_a_table_of_trials_pools_their_questions_and_a_survey_s_does_not(editor):
    table = b"page,text,question,options\n1,Ann left.,Why?,a|b\n2,Bo left.,Why?,a|b"
    for index, names in ((2, ["why", "why"]), (3, ["why", "why_2"])):
        editor.save("import_questions", index, table=SimpleUploadedFile("q.csv", table))
        added = editor.design.blocks[index].steps[-2:]
        assert [(step.text, step.questions[0].key) for step in added] == list(
            zip(["Ann left.", "Bo left."], names, strict=True)
        )


def test_a_task_that_the_report_could_not_take_is_not_published(editor):
    steps = (asks(f"s{n}", choice(f"q{n}", "a", "b")) for n in range(MAX_GROUPS + 1))
    set_draft(editor.study, design_with(block(Role.TASK, *steps)))
    assert f"the report takes {MAX_GROUPS}" in editor.post("publish").text


def test_a_new_version_leaves_a_closed_study_closed_and_a_renamed_block_pooled(researcher, owner):
    editor = Editor(researcher, open_study(owner, TASK, SURVEY, quotas={"all": 1}))
    answer(Taker(editor.study), "left", "left", "left", "Liked it")
    researcher.post(admin_url(editor.study, "intake", "closed"))
    editor.save("edit_block", 0, key="renamed")
    editor.save("question", 1, 0, 0, prompt="What did you hate?")
    editor.save("basics", conditions="main")
    editor.save("publish")
    assert enter(editor.study).json()["code"] == "not_open"
    editor.save("publish", open_it=True)
    answer(Taker(editor.study), "left", "left", "left", "The noise")
    assert enter(editor.study).json()["code"] == "study_full"
    assert {row["block"] for row in export(editor.study, "responses")} == {"renamed", "survey"}
    rows = [
        (row["comment"], row["comment.v2"], row["renamed.trial1.side"])
        for row in export(editor.study, "wide")
    ]
    assert rows == [("Liked it", "", "left"), ("", "The noise", "left")]


def test_consent_covers_its_whole_block_and_cannot_be_skipped(editor):
    editor.save("add_step", 0, title="Information", text="We record your answers.")
    editor.arrange("up", 0, 1)
    editor.save("question", 0, 1, 0, required=False)
    assert "must be a single choice, and required" in editor.post("publish").text
    editor.save("question", 0, 1, 0, required=True)
    editor.save("publish")
    taker = Taker(editor.study)
    answer(taker, "")
    assert taker.visit.consented_at is None
    answer(taker, "yes")
    (row,) = (
        row
        for row in export(editor.study, "codebook")
        if row["table"] == "wide" and "consent_v" in row["column"]
    )
    assert row["values"].startswith(f"{taker.visit.consent_version} = Information\nWe record your answers.")


def test_the_checklist_notices_a_walk_that_was_already_shown_and_a_truth_that_is_not_the_walk_s(editor):
    for cut in (1, 0):
        editor.save("draw", 2, grid="B.G\n.S#\nO.P", moves="UL", cut=cut, reveal=True)
    editor.save("question", 2, 3, 1, right="green")
    advice = " ".join(checklist(editor.study, editor.design).advice)
    assert "(grid_2) asks about a walk that another step can already have shown" in advice
    assert "(grid_1) asks about a walk" not in advice
    assert "for goal in “Watch and predict” (grid_1) is not what the agent does" in advice


@pytest.mark.parametrize(
    ("row", "values", "labels"),
    [
        ("Likert,Not at all|Very,1,4", "1 2 3 4", ["1 Not at all", "2", "3", "4 Very"]),
        ("Likert,0|1-2|3 or more,,", "1 2 3", ["0", "1-2", "3 or more"]),
        ("Likert,-1|0|1,,", "-1 0 1", ["-1", "0", "1"]),
    ],
)
def test_a_scale_s_points_are_those_that_were_meant(row, values, labels):
    ((step,), _) = read_questions(
        f"question,type,options,min,max\nQ?,{row}".encode(), "q.csv", "T", pooled=False
    )
    scale = step.questions[0].format
    assert (" ".join(scale.values), [option.label for option in scale.options]) == (values, labels)


CELLS = st.sampled_from(
    [
        "",
        "Q?",
        "choice",
        "Likert",
        "number",
        "angle",
        "multiple",
        "a|b",
        "1",
        "7",
        "-0,5",
        "1e400",
        "=a",
        "x = 1|y",
    ]
)


@given(
    st.lists(st.lists(CELLS | st.text(max_size=6), min_size=len(COLUMNS), max_size=len(COLUMNS)), max_size=3),
    st.data(),
)
def test_any_table_gives_questions_or_a_message(rows, data):
    kept = [0, *data.draw(st.sets(st.integers(1, len(COLUMNS) - 1), max_size=3))]
    csv.writer(file := io.StringIO()).writerows([row[index] for index in kept] for row in [COLUMNS, *rows])
    with suppress(InputError):
        steps, _ = read_questions(file.getvalue().encode(), "q.csv", "T", pooled=True)
        assert 1 <= sum(len(step.questions) for step in steps) <= len(rows)


def test_an_attention_check_keeps_its_page_and_never_precedes_the_first_trial():
    task = block(Role.TASK, *PAGES.steps, *TASK.steps[:2])
    design = design_with(task, block(Role.ATTENTION, *PAGES.steps, *CHECK.steps))
    plans = {tuple(draw_plan(design, "all", random.Random(seed))) for seed in range(20)}
    assert plans == {((0, 0), (0, 1), (1, 0), (1, 1), (0, 2))}
