"""Swapped sides, sampled questions, time limits, practice, quiz loops and crossed conditions, on the server."""

import re
from collections import Counter
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import GifImagePlugin, Image

from models_engine.media.files import read_part
from models_engine.media.stimulus import Media
from models_engine.questions.trial import PictureAccess
from models_engine.scoring import Dataset, read_responses, score
from studies.catalog import queue_media
from studies.design.across_versions import introduction
from studies.design.blank_study import blank_study
from studies.design.durations import estimated_minutes
from studies.design.faults import faults_in
from studies.design.parts import changed
from studies.design.publishing import publish
from studies.document import MAX_TRIES, Block, Design, Role, Step
from studies.modelling import media
from studies.modelling.showings import showings_for_models
from studies.models import Pool
from studies.participation.simulation import simulate
from studies.results.cohort import Cohort
from studies.results.dataset.writer import Included, public_tables
from studies.results.report import report_now
from tests.engine.questions.test_sides import LABELS, asked
from tests.studies.building import export, export_bytes, set_draft, small_design, unwatched, work
from tests.studies.editing import Editor
from tests.studies.folders import as_csv, gif, opened_study, png, written
from tests.studies.taking import Taker

pytestmark = pytest.mark.django_db

WHICH = changed(asked("choice", "Clip A|Clip B"), key="which")
LINE = changed(asked("slider", "Clip A|Clip B"), key="line")
WALK, OTHER_WALK, *_ = (step for _, step in small_design().steps(Role.TASK) if step.reveal)


def files(owner, *contents):
    digests = [media.keep(owner.pk, "files", [content]) for content in contents]
    return Media(parts=[read_part(media.path_of(owner.pk, "files", digest), "f") for digest in digests])


def design(*blocks, **fields):
    return Design(**{"title": "T", "minutes": 1, "conditions": ("all",), "blocks": blocks} | fields)


def block(*steps, role=Role.TASK, **fields):
    return Block(key=fields.pop("key", role.value), title="B", role=role, steps=steps, **fields)


def step(*questions, **fields):
    return Step(**{"key": "s", "title": "S", "questions": questions} | fields)


def opened(owner, *blocks, **fields):
    study = blank_study("s", owner, "T")
    set_draft(study, design(*blocks, **fields))
    queue_media(study, design(*blocks, **fields))
    work()
    publish(study)
    return study


def pair(owner, *questions, **fields):
    stimulus = files(owner, png("red"), png("blue"))
    return step(*questions, stimulus=stimulus, labels=LABELS, sides="random", **fields)


def rows(*subjects):
    line = asked("slider", "No|Yes", mirror=False)
    return [changed(line, subject=subject, prompt=f"Is it {subject}?") for subject in subjects]


def test_half_the_people_get_swapped_sides_and_one_liking_is_one_answer(owner):
    each = [changed(asked("slider", "No|Yes", prompt=f"Is {label} red?"), subject=label) for label in LABELS]
    shares = changed(asked("weights by sliders", "Clip A|Clip B"), key="shares")
    study = opened(owner, block(pair(owner, WHICH, LINE, *each, shares)))
    for _ in range(4):
        taker = Taker(study)
        parts = taker.look().json()["step"]["stimulus"]["parts"]
        assert [part["label"] for part in parts] == list(LABELS)
        given = ["Clip A", "5", "100", "0", "Clip A=60|Clip B=0"]
        if parts[0]["file"] == "2.png":
            given = ["Clip B", "95", "0", "100", "Clip A=0|Clip B=60"]
        assert taker.send(1, *given).json() == taker.send(1, *given).json() == taker.look().json()

    answers = export(study, "responses")
    assert Counter((row["swapped"], row["subject"], row["answer"], row["raw_answer"]) for row in answers) == {
        (swapped, *cells): 2
        for swapped in "01"
        for cells in [
            ("", "Clip A", ""),
            ("", "5", ""),
            ("Clip A", "100", ""),
            ("Clip B", "0", ""),
            ("", "Clip A=1", "Clip A=60|Clip B=0"),
        ]
    }
    assert {row["step_labels"] for row in export(study, "items")} == {'["Clip A","Clip B"]'}
    (showing,) = showings_for_models(study.live.scripts.get())
    left, red, right, blue = showing.evidence.for_prompt(PictureAccess(1, None))
    assert (left, red.getpixel((0, 0)), right, blue.getpixel((0, 0))) == (
        "Clip A:",
        (255, 0, 0),
        "Clip B:",
        (0, 0, 255),
    )


def test_a_scenario_keeps_its_sides_and_feedback_speaks_of_the_sides_that_were_seen(owner):
    first = pair(owner, WHICH, scenario="one", truths={"which": "Clip A"})
    study = opened(owner, block(first, changed(first, key="t", text="Again"), feedback=True))
    for _ in range(4):
        taker = Taker(study)
        red = "Clip A" if taker.look().json()["step"]["stimulus"]["parts"][0]["file"] == "1.png" else "Clip B"
        taker.send(1, red)
        lines = taker.send(2, red).json()["feedback"]["lines"]
        assert [(line["answer"], line["truth"], line["points"]) for line in lines] == [(red, red, 10)] * 2


def test_sampled_questions_are_dealt_evenly_in_random_order_and_drop_outs_are_made_up_for(owner):
    study = opened(owner, block(step(WHICH, *rows(*"abcdef"), ask=2)))
    gone = Taker(study)
    gone.client.post("/api/v1/visit/withdrawal/")
    orders = set()
    for _ in range(15):
        taker = Taker(study)
        first, *sampled = (question["prompt"] for question in taker.look().json()["step"]["questions"])
        subjects = [prompt[-2] for prompt in sampled]
        orders.add(subjects == sorted(subjects))
        assert (first, taker.send(1, "Clip A", *(str(ord(each) - 90) for each in subjects)).status_code) == (
            WHICH.prompt,
            200,
        )
        assert taker.visit.finished
    answers = [row for row in export(study, "responses") if row["subject"]]
    assert Counter((row["subject"], row["answer"]) for row in answers) == {
        (each, str(ord(each) - 90)): 5 for each in "abcdef"
    }
    assert (Counter(row["question_order"] for row in answers), orders) == ({"2": 15, "3": 15}, {True, False})


def test_no_answer_in_time_is_no_skip_and_what_was_given_in_time_is_kept(owner):
    optional, count = (
        changed(LINE, required=False),
        changed(asked("number", minimum=0, maximum=9), key="count"),
    )
    timed = step(WHICH, optional, count, time_limit_s=2.5)
    study = opened(owner, block(timed, step(optional, key="t", text="Untimed")))
    taker = Taker(study)
    assert taker.send(1, "Clip A", "", "").json()["code"] == "invalid_answer"
    assert taker.send(1, "Clip A", "", "", cut_short="page_failed").json()["code"] == "invalid_answer"
    assert taker.send(1, "Clip A", "", "my id", cut_short="timed_out").status_code == 200
    assert taker.send(2, "", cut_short="timed_out").json()["code"] == "invalid_answer"
    taker.send(2, "")

    columns = ("answer", "no_answer", "raw_answer", "rt_ms", "step_time_limit")
    assert [tuple(map(row.get, columns)) for row in export(study, "responses")] == [
        ("Clip A", "", "", "900", "2.5"),
        ("", "timed_out", "", "", "2.5"),
        ("", "timed_out", "my id", "", "2.5"),
        ("", "skipped", "", "", ""),
    ]
    report = report_now(Cohort(study), unwatched)
    assert (report.participation.skipped, report.participation.timed_out) == (1, 2)
    assert "2 of 4 answers were not given in time. They are left out of every figure." in report.notes
    public = dict(public_tables(Cohort(study), Included(free_text=False, survey_answers=False)))
    assert "my id" not in str(list(public["responses"].rows))


@pytest.mark.parametrize(
    ("tries", "outcome"), [(1, "failed_quiz"), (3, "failed_quiz"), (MAX_TRIES, "complete")]
)
def test_a_quiz_has_its_number_of_tries_and_leads_back_to_its_own_instructions(owner, tries, outcome):
    pages = [block(step(text=text), role=Role.PAGES, key=text) for text in ("First", "Second")]
    quiz = block(step(WHICH, truths={"which": "Clip A"}), role=Role.QUIZ, tries=tries)
    study = opened(owner, pages[0], block(step(LINE)), pages[1], quiz)
    taker = Taker(study)
    shown = taker.go_until(lambda step: step["quiz"])["step"]["quiz"]
    assert (shown["tries"], len(shown["instructions"]), shown["back_to"]) == (
        None if tries > 3 else tries,
        2,
        1,
    )
    for attempt in range(1, 6):
        taker.send(4, "Clip A" if attempt == 5 else "Clip B", attempt=attempt)
    (person,) = export(study, "participants")
    assert (person["outcome"], person["quiz_tries"]) == (outcome, str(min(tries, 5)))


def test_practice_is_shown_to_models_and_never_scored(owner):
    practice = block(WALK, role=Role.PRACTICE, feedback=True)
    study = opened(owner, practice, block(OTHER_WALK, feedback=True))
    taker = Taker(study)
    for position, walk in enumerate((WALK, OTHER_WALK), 1):
        right = [walk.truths[question.name] for question in walk.questions]
        assert taker.send(position, *right).json()["feedback"]["total"] == 10 * len(right)

    shown, _ = showings_for_models(study.live.scripts.get())
    assert (shown.questions, shown.reveal) == ((), WALK.stimulus)
    assert {question.name: truth for question, truth in shown.feedback} == WALK.truths
    assert int(export(study, "participants")[0]["task_correct"]) == taker.visit.right_answers == len(right)
    assert {group.block for group in report_now(Cohort(study), unwatched).groups} == {"task"}


def test_stepping_sends_nothing_past_the_cut(owner):
    def shown(*colours):
        evidence = files(owner, gif(*colours)).until(1.0)
        return evidence.as_presented((), swapped=False, stepped=True)

    assert shown("red", "blue", "green") == shown("red", "blue", "white", "black")
    assert shown("red", "blue", "green")["parts"][0]["stops_s"] == [0.25, 0.75]


def test_a_frame_that_is_repeated_is_one_step(owner):
    red, blue = (Image.new("P", (8, 8), colour) for colour in ("red", "blue"))
    header, _ = GifImagePlugin.getheader(red)
    # Pillow's own writer would join the repeats.
    frames = (
        GifImagePlugin.getdata(frame, duration=100, include_color_table=True) for frame in (red, red, blue)
    )
    repeating = b"".join([*header, *(piece for frame in frames for piece in frame), b";"])
    (part,) = files(owner, repeating).parts
    assert (part.frames_s, part.seconds) == ((0, 0.2), 0.3)


@pytest.mark.django_db(transaction=True)
def test_simulated_people_meet_sides_samples_and_limits_and_crossed_factors_are_reported(owner):
    levels = {f"{a}{b}": {"cue": a, "Speed": b} for a in "xy" for b in "12"}
    trials = [
        pair(owner, WHICH, *rows(*"abc"), ask=2, time_limit_s=4, key=f"t{n}", text=f"Trial {n}")
        for n in range(3)
    ]
    study = opened(owner, block(*trials), conditions=tuple(levels), condition_factors=levels)
    simulate(study, 16, batch="b", progress=unwatched)

    answers = export(study, "responses", simulated=True)
    assert Counter((row["cue"], row["Speed"], row["swapped"]) for row in answers) == {
        (a, b, swapped): 18 for a in "xy" for b in "12" for swapped in "01"
    }
    assert {row["no_answer"] for row in answers} == {"", "timed_out"}
    assert max(int(row["rt_ms"] or 0) for row in answers) <= 4000
    for table in ("participants", "wide"):
        assert all(
            row["cue"] + row["Speed"] == row["condition"] for row in export(study, table, simulated=True)
        )
    assert {row["values"] for row in export(study, "codebook", True) if row["column"] == "cue"} == {"x; y"}

    report = report_now(Cohort(study, Pool.SIMULATED), unwatched)
    from_file = score(
        Dataset.from_frames(read_responses(export_bytes(study, "responses", True), "r.csv")), resamples=100
    )
    for each in (report, from_file):
        assert {frozenset(effect.factors) for group in each.groups for effect in group.effects} == {
            frozenset(names) for names in (["cue"], ["Speed"], ["cue", "Speed"])
        }


def test_what_does_not_fit_together_is_a_fault(owner):
    picture = files(owner, png())
    cases = {
        "played 2 times, but has no walk": block(step(WHICH, stimulus=picture, plays=2)),
        "cannot reveal the rest": block(step(WHICH, stimulus=picture, reveal=True)),
        "cannot be stepped through": block(step(WHICH, stimulus=picture, playback="step")),
        "has no number of plays": block(changed(WALK, playback="step", plays=2)),
        "It has 2 for 1": block(step(WHICH, stimulus=picture, labels=LABELS)),
        "takes two files as its stimulus, not 0": block(changed(WALK, sides="random")),
        "it is not plain whether": block(pair(owner, asked("slider", "Unsure|Sure"))),
        "share a name, but none do": block(step(WHICH, LINE, ask=1)),
        "models would be told more": block(step(*rows(*"ab"), ask=1, truths={"q:a": "1"}), feedback=True),
        "cannot have a time limit": block(
            step(WHICH, time_limit_s=5, declines={"which": "Clip B"}), role=Role.CONSENT
        ),
    }
    for message, faulty in cases.items():
        (fault,) = faults_in(design(faulty))
        assert message in fault
    both = design(block(step(WHICH, factors={"cue": "a"})), condition_factors={"all": {"Cue": "b"}})
    assert faults_in(both) == ["Cue is a factor both of the conditions and of the trials. Rename one."]


def test_presentation_counts_in_the_duration_and_the_introduction_but_in_no_items_id():
    plain = design(block(*[WALK] * 60))
    for fields in ({"plays": 9}, {"time_limit_s": 1}):
        other = design(block(*[changed(WALK, **fields)] * 60))
        assert other.blocks[0].steps[0].item_ids == WALK.item_ids
        assert introduction(other, "en", "all") != introduction(plain, "en", "all")
        assert (estimated_minutes(other, "all") > estimated_minutes(plain, "all")) == ("plays" in fields)


def test_a_screen_that_is_shown_for_a_set_time_takes_that_time():
    assert estimated_minutes(design(block(step(text="Wait.", time_limit_s=600))), "all") in (10, 11)


def test_the_manuals_example_is_a_study_that_can_be_published(owner, tmp_path):
    guide = (Path(__file__).parents[2] / "docs" / "procedure.md").read_text(encoding="utf-8")
    header, _, *lines = guide.split("\n\n")[2].splitlines()
    table = [
        [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in (header, *lines)
    ]
    clips = {
        f"{name}.gif": gif(colour, "white")
        for name, colour in (("push", "red"), ("wait", "blue"), ("kick", "green"))
    }
    study = opened_study(owner, written(tmp_path, {"trials.csv": as_csv(table), **clips}))
    ((_, trial),) = study.live.design.steps(Role.TASK)
    assert (trial.plays, trial.time_limit_s, trial.counterparts[0].answer("10")) == (2, 10, "90")


def test_the_editor_has_each_of_these(owner, researcher):
    study = blank_study("s", owner, "T")
    editor = Editor(researcher, study)
    editor.save("add_block", start="practice", feedback="on")
    editor.save("add_block", start="quiz", tries="")
    clips = [SimpleUploadedFile(f"{name}.gif", gif(name, "white")) for name in ("red", "blue")]
    editor.save(
        "add_step",
        0,
        stimulus=clips,
        plays=2,
        time_limit_s=5,
        labels="A\nB",
        sides="random",
        ask=1,
        text_above="Hi",
    )
    icon = SimpleUploadedFile("Key.png", png())
    options = "![a key](key.png)\nNothing"
    editor.save(
        "add_question",
        0,
        0,
        start="choice",
        prompt="What?",
        options=options,
        option_pictures=icon,
        mirror="false",
        subject="x",
    )
    editor.save("basics", conditions="a\nb: c", condition_factors="a: cue = no | size = 1\nb: c: cue = yes")
    editor.save("basics", conditions="first\nb: c")
    before = editor.design
    editor.save("edit_step", 0, 0)
    editor.save("question", 0, 0, 0)
    editor.save("edit_block", 1)

    practice, quiz = editor.design.blocks
    (shown,) = practice.steps
    assert (editor.design, practice.role, practice.feedback, quiz.tries) == (
        before,
        Role.PRACTICE,
        True,
        MAX_TRIES,
    )
    assert (shown.plays, shown.time_limit_s, shown.labels, shown.sides, shown.ask, shown.text_above) == (
        2,
        5,
        ("A", "B"),
        "random",
        1,
        "Hi",
    )
    (question,) = shown.questions
    assert (question.mirror, question.subject, question.format.options[0].picture) == (
        False,
        "x",
        study.pictures.get().hash,
    )
    assert editor.design.condition_factors == {"first": {"cue": "no", "size": "1"}, "b: c": {"cue": "yes"}}
    editor.save("edit_step", 0, 0, plays="", time_limit_s="", labels="", sides="fixed", ask="", text_above="")
    assert editor.design.blocks[0].steps[0] == Step(
        key=shown.key, title=shown.title, stimulus=shown.stimulus, questions=shown.questions
    )
