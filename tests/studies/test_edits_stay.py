"""An edit changes only what was edited."""

import json

import pytest

from models_engine.gridworld.editor_trials import read_drawing
from models_engine.mazes.maze import Maze
from models_engine.mazes.questions import goal_question, next_action_question
from models_engine.observers.btom import BTomObserver
from models_engine.questions import Choice, Option, Question, Text
from models_engine.questions.formats.number import Number
from studies.admin.owned import admin_url
from studies.design.checklist import checklist
from studies.design.drafts import change_draft
from studies.design.generation import create_study, generate
from studies.design.parts import changed, with_part
from studies.document import Role, Step
from studies.domains.walks.gridworld_steps import drawn_gridworld_step
from studies.domains.walks.maze_steps import drawn_maze_step
from studies.domains.walks.study_pages import FIRST_GRID, FIRST_MAZE
from studies.importing import EXAMPLE
from tests.engine.mazes.building import KEYED
from tests.studies.building import set_draft, small_design, unwatched
from tests.studies.by_hand import block, design_with
from tests.studies.editing import Editor
from tests.studies.folders import loaded
from tests.studies.forms import as_shown, submit
from tests.studies.test_forms_keep_work import hidden_in

REDRAWING = {"maze": "redraw_maze", "gridworld": "redraw"}
MAZE = drawn_maze_step(None, Maze.read(KEYED), 3, True, ["goal", "next_action", "desire"])
GRID = drawn_gridworld_step(None, read_drawing(FIRST_GRID, "UUULLL"), 2, True)
AWKWARD = Step(
    key="awkward",
    title=" Two\nlines " + "long " * 50,
    text="    indented\r\ncode\n",
    scenario=" s ",
    factors={"level": " a = b ", "note": "one\ntwo"},
    questions=(
        Question(key="n", prompt=" How many?\n", format=Number(minimum=0, maximum=5000)),
        Question(key="t", prompt="Why?", format=Text(), required=False),
        Question(
            key="c",
            prompt="Which?",
            format=Choice(options=(Option(value="a", label="one\ntwo"), Option(value="b", label=" x = y "))),
        ),
    ),
    truths={"n": "1.5", "c": "b"},
    declines={"c": "a"},
)


def save_everything_unchanged(editor):
    """Opens and saves each form of one step of each kind, and of one question of each type."""
    design, before, seen = editor.design, editor.study.draft_id, set()
    editor.save("basics")
    for at, part in enumerate(design.blocks):
        if (part.role, part.condition) not in seen:
            seen.add((part.role, part.condition))
            editor.save("edit_block", at)
        for index, step in enumerate(part.steps):
            kind = step.stimulus.kind if step.stimulus else ""
            pages = [(("edit_step", kind), "edit_step")]
            if kind in REDRAWING:
                pages.append(((kind, step.cut is None), REDRAWING[kind]))
            for slot, asked in enumerate(step.questions):
                pages.append(
                    ((asked.format.kind, asked.format.scored_as, asked.name in step.truths), "question", slot)
                )
            for sort, page, *slot in pages:
                if sort not in seen:
                    seen.add(sort)
                    editor.save(page, at, index, *slot)
                    assert editor.design == design, (page, part.key, step.key)
    assert (editor.study.draft_id, len(seen) > 5) == (before, True)


def with_steps(editor, *steps):
    set_draft(editor.study, design_with(block(Role.TASK, *steps)))
    return editor


def steps_of(editor):
    return editor.design.blocks[0].steps


def test_a_generated_study_is_the_same_after_each_form_is_saved_unchanged(editor):
    set_draft(editor.study, small_design(conditions=2, questionnaires=True))
    save_everything_unchanged(editor)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["food-trucks", "folder", "usar-team"])
def test_so_is_a_study_of_each_other_kind(researcher, owner, settings, tmp_path, preset):
    settings.ONLOOKER_HOME = tmp_path
    if preset == "folder":
        study = loaded(owner, EXAMPLE)
    else:
        rescue = {
            "simulated_missions": 1,
            "simulated_length_s": 240,
            "segments": 6,
            "marker_talk": "keywords",
        }
        study = create_study("s", owner, preset, {"scenarios": 6} if preset == "food-trucks" else rescue, 0)
        generate(unwatched, study.pk)
    save_everything_unchanged(Editor(researcher, study))


def test_what_a_field_cannot_show_exactly_survives_an_edit_of_another_field(editor):
    wrong_on_purpose = changed(GRID, truths={"next_action": "down"})
    save_everything_unchanged(with_steps(editor, AWKWARD, MAZE, wrong_on_purpose))
    editor.save("edit_step", 0, 0, scenario="new")
    for slot in range(3):
        editor.save("question", 0, 0, slot, required=False)
    editor.save("redraw", 0, 2, reveal=False)
    optional = [changed(asked, required=False) for asked in AWKWARD.questions]
    assert steps_of(editor) == (
        changed(AWKWARD, scenario="new", questions=optional),
        MAZE,
        changed(wrong_on_purpose, reveal=False),
    )


def test_a_labs_names_survive_the_editing_of_their_neighbours(editor):
    step = changed(MAZE, factors={"cue: side": "left", "x = y": "no"})
    blocks = [changed(block(Role.TASK, step), condition=name) for name in ("a, b", "-")]
    set_draft(editor.study, design_with(*blocks, conditions=("a, b", "-")))
    editor.save("basics", conditions="a, b\n-\nControl")
    assert "could be one name" in editor.post("basics", conditions="a, b\n-\nControl\ncontrol").text
    editor.save("basics", conditions="CS+\nCS-", becomes_0="CS-", becomes_1="CS+")
    assert [part.condition for part in editor.design.blocks] == ["CS-", "CS+"]
    editor.save("edit_step", 0, 0, factors="cue: side = right\nx = y = no\nGröße: 3", key="Q1.1 Ab")
    (step,) = steps_of(editor)
    assert (step.key, step.factors) == ("Q1.1 Ab", {"cue: side": "right", "x = y": "no", "Größe": "3"})
    assert "one column" in editor.post("edit_step", 0, 0, factors="Cue side = a\ncue_side = b").text


@pytest.mark.parametrize(("step", "page", "truth"), [(MAZE, "redraw_maze", "right"), (GRID, "redraw", "up")])
def test_a_walks_question_is_known_however_its_name_is_spelt(editor, step, page, truth):
    questions = [
        changed(asked, key=asked.key.replace("next_action", "Next action")) for asked in step.questions
    ]
    with_steps(editor, changed(step, questions=questions, truths={"Next action": "down"}))
    editor.save(page, 0, 0, cut=1)
    (step,) = steps_of(editor)
    assert (step.questions, step.truths["Next action"]) == (tuple(questions), truth)


def test_redrawing_a_maze_keeps_its_questions_as_they_were_arranged(editor):
    def names():
        return [asked.name for asked in steps_of(editor)[0].questions]

    with_steps(editor, MAZE).arrange("delete", 0, 0, 2)
    editor.arrange("down", 0, 0, 0)
    editor.arrange("down", 0, 0, 1)
    assert names() == ["next_action", "desire:B", "goal"]
    editor.save("redraw_maze", 0, 0, cut=2)
    assert (names(), steps_of(editor)[0].truths["next_action"]) == (
        ["next_action", "desire:B", "goal"],
        "take",
    )
    editor.save("redraw_maze", 0, 0, maze=json.dumps(KEYED | {"goals": KEYED["goals"] | {"C": [0, 1]}}))
    assert names() == ["next_action", "desire:B", "desire:C", "goal"]
    editor.save("redraw_maze", 0, 0, maze=json.dumps(KEYED), asked=["goal", "desire"])
    assert names() == ["desire:B", "goal"]


def sent_after(editor, colleague, page, *address, **edits):
    """Opens a form, lets a colleague act, and sends it. Then presses the button that is offered, and returns it."""
    url = admin_url(editor.study, page, *address)
    sent = as_shown(editor.client, url, **edits)
    colleague()
    again = editor.client.post(url, sent)
    assert editor.client.post(again.context["action"], sent | hidden_in(again)).status_code == 302
    return again.context["verb"]


@pytest.mark.parametrize(
    ("step", "page", "edit"),
    [
        (MAZE, "edit_step", {"title": "Mine"}),
        (changed(MAZE, title="Own", factors={"a": "b"}), "redraw_maze", {"reveal": False}),
        (changed(GRID, title="Own", text="Words"), "redraw", {"reveal": False}),
    ],
)
def test_a_step_that_a_colleague_deleted_is_added_whole(editor, step, page, edit):
    with_steps(editor, step)
    assert sent_after(editor, lambda: editor.arrange("delete", 0, 0), page, 0, 0, **edit) == "Add as new"
    assert steps_of(editor) == (changed(step, **edit),)


def test_a_question_that_a_colleague_deleted_is_added_whole(editor):
    with_steps(editor, MAZE)
    sent_after(editor, lambda: editor.arrange("delete", 0, 0, 1), "question", 0, 0, 1, prompt="Mine?")
    (step,) = steps_of(editor)
    assert (step.questions[-1], step.truths) == (changed(MAZE.questions[1], prompt="Mine?"), MAZE.truths)


@pytest.mark.parametrize(
    ("page", "address", "theirs", "mine"),
    [
        ("basics", (), {"minutes": 77}, {"title": "Mine"}),
        ("edit_block", (0,), {"shuffle": True}, {"title": "Mine"}),
        ("edit_step", (0, 0), {"text": "Theirs"}, {"title": "Mine"}),
        ("redraw_maze", (0, 0), {"cut": 2}, {"reveal": False}),
        ("question", (0, 0, 0), {"required": False}, {"prompt": "Mine?"}),
    ],
)
def test_saving_anyway_keeps_a_colleagues_edit_of_another_field(editor, page, address, theirs, mine):
    def colleague():
        change_draft(
            editor.study, "", lambda design: with_part(design, address, lambda old: changed(old, **theirs))
        )

    before = with_steps(editor, MAZE).design
    assert sent_after(editor, colleague, page, *address, **mine) == "Save anyway"
    assert editor.design == with_part(before, address, lambda old: changed(old, **theirs, **mine))


def test_a_maze_with_too_much_to_weigh_can_be_saved_and_btom_still_infers_its_goal(editor):
    full = changed(
        FIRST_MAZE,
        goals=FIRST_MAZE.goals | {"C": (0, 4)},
        keys=[{"at": (6, 6), "colour": "red"}],
        doors=[{"at": (1, 8), "colour": "red"}],
        hidden=[{"at": (3, 0), "could_hold": ["Curry", "Tacos", "nothing"], "holds": "Tacos"}],
        actions=["up", "up"],
    )
    with_steps(editor).save("draw_maze", 0, maze=full.model_dump_json(), asked=["goal", "next_action"])
    assert "btom will not predict the next action" in str(checklist(editor.study, editor.design))
    btom, goal = BTomObserver(), goal_question(full)
    assert (btom.can_answer(full, goal), btom.can_answer(full, next_action_question(full))) == (True, False)
    shares = btom.predict(full, goal)
    assert max(shares, key=shares.get) == "C"


@pytest.mark.parametrize(
    ("page", "theirs", "mine"),
    [
        ("rates", {"base_pay": "2.50"}, {"currency": "EUR"}),
        ("places", {"min_screen_width": "1000"}, {"place_held_minutes": "45"}),
    ],
)
def test_a_page_of_settings_keeps_what_a_colleague_changed_while_it_was_open(
    study, researcher, page, theirs, mine
):
    url = admin_url(study, page)
    opened_earlier = as_shown(researcher, url, **mine)
    assert submit(researcher, url, **theirs).status_code == 302
    assert researcher.post(url, opened_earlier).status_code == 302
    study.refresh_from_db()
    assert {name: str(getattr(study, name)) for name in theirs | mine} == theirs | mine
