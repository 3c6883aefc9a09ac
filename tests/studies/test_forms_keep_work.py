"""A form may be sent twice, or fail, and nothing is lost or doubled."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.test import Client
from django.urls import reverse

from models_engine.gridworld.editor_trials import as_drawing
from studies.admin.owned import admin_url
from studies.design.checklist import checklist
from studies.design.drafts import change_draft, draft_of
from studies.design.parts import changed
from studies.document import Role
from studies.models import Content, Job, Pool, User
from tests.studies.building import work
from tests.studies.by_hand import TASK, answer, asks, block, choice, open_study
from tests.studies.editing import Editor
from tests.studies.forms import kept_in, picture
from tests.studies.taking import Taker


def hidden_in(page):
    """What a browser would send along, from the page's main form."""
    form = page.text.partition("plain-form")[2]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))


def advice(editor):
    return " ".join(checklist(editor.study, editor.design).advice)


def test_a_form_or_a_button_that_is_sent_twice_counts_once(editor):
    url = admin_url(editor.study, "add_step", 2)
    sent = hidden_in(editor.client.get(url)) | {"title": "Once"}
    first, second = (editor.client.post(url, sent) for _ in range(2))
    assert first.url == second.url
    editor.client.post(url, sent | {"title": "Changed after going back"})
    editor.client.post(url, hidden_in(editor.client.get(url)) | {"title": "Once"})
    assert [step.title for step in editor.design.blocks[2].steps[3:]] == [
        "Once",
        "Changed after going back",
        "Once",
    ]

    row = editor.client.get(admin_url(editor.study, "design")).context["rows"][1]
    for _ in range(2):
        editor.client.post(row["arrange"], sent | {"action": "copy", "stamp": row["stamp"]})
    assert len(editor.design.blocks) == 5


@pytest.mark.parametrize("in_memory", [0, 10**6])
def test_a_picture_outlasts_an_error_in_its_form(editor, settings, in_memory):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = in_memory
    page = editor.post("add_step", 2, factors="no level", picture=picture(), picture_words="Red")
    page = editor.post("add_step", 2, factors="still none", kept=kept_in(page), picture_words="Red")
    assert "Keep picture.png" in page.text
    assert "Choose the picture" in editor.post("add_step", 2, picture_words="Red").text
    editor.save("add_step", 2, kept=kept_in(page), picture_words="Red")
    stored = editor.study.pictures.get()
    assert bytes(stored.data) == picture().read()
    assert editor.design.blocks[2].steps[-1].text == f"![Red](picture:{stored.hash})"


def test_a_kept_file_is_its_sender_s_alone(editor):
    page = editor.post("import_questions", 2, table=SimpleUploadedFile("q.csv", b"question\nPrivate?"))
    editor.client.force_login(User.objects.create_superuser("other"))
    assert "Private?" not in editor.post("import_questions", 2, kept=kept_in(page)).text


@pytest.mark.parametrize("step", [0, 2])
def test_text_and_picture_outlast_a_colleague_s_deleting_their_step(editor, step):
    url = admin_url(editor.study, "edit_step", 2, step)
    sent = hidden_in(editor.client.get(url)) | {"title": "Mine", "text": "Typed with care", "block": 2}
    assert "Deleted “Trial" in editor.arrange("delete", 2, step).text
    page = editor.client.post(url, sent | {"picture": picture()})
    assert "Typed with care" in page.text
    editor.client.post(page.context["action"], sent | hidden_in(page) | {"kept": kept_in(page)})
    *others, mine = editor.design.blocks[2].steps
    assert (len(others), mine.text) == (
        2,
        f"Typed with care\n\n![](picture:{editor.study.pictures.get().hash})",
    )


def test_a_failure_of_the_database_keeps_what_was_entered(editor, monkeypatch):
    def fail(design):
        raise OperationalError("disk I/O error")

    monkeypatch.setattr(Content, "stored", fail)
    page = editor.post("add_step", 2, text="Typed with care", picture=picture())
    assert all(words in page.text for words in ("could not store", "Typed with care", "Keep picture.png"))


def test_a_copied_question_keeps_its_right_answer_and_a_copied_block_gets_advice(editor):
    editor.arrange("copy", 2, 0, 0)
    assert editor.design.blocks[2].steps[0].truths == {"side": "left", "side_2": "left"}
    editor.save("basics", conditions="a, b")
    editor.save("edit_block", 2, condition="a")
    editor.arrange("copy", 2)
    editor.save("edit_block", 3, condition="b")
    assert "task and task_2 are scored apart" in advice(editor)
    editor.save("edit_block", 3, key="task")
    assert "scored apart" not in advice(editor)


def test_a_condition_is_renamed_while_another_is_added(editor):
    editor.save("edit_block", 2, condition="all")
    assert "what becomes of all" in editor.post("basics", conditions="new, old").text
    editor.save("basics", conditions="new, old", becomes_0="old")
    assert editor.design.blocks[2].condition == "old"


def test_a_walk_s_questions_come_and_go_with_its_pause(editor):
    editor.save("draw", 2, moves="UUULLL", cut="")
    editor.save("redraw", 2, 3, cut=2, reveal=True)
    assert editor.design.blocks[2].steps[3].truths == {"next_action": "up", "goal": "blue"}
    editor.save("redraw", 2, 3, cut="")
    step = editor.design.blocks[2].steps[3]
    assert (step.questions, step.reveal) == ((), False)
    paused = changed(editor.design, blocks=[block(Role.TASK, changed(step, cut=1))])
    assert "asks nothing" in " ".join(checklist(editor.study, paused).advice)


def test_a_redrawn_walk_is_not_its_agent_s_and_a_used_seed_is_named(editor):
    for _ in range(2):
        editor.save("generate", 2, seed=5, set_count=1, set_agent="random")
        work()
    assert (
        "already has 1 of the 1 walks of seed 5"
        in editor.client.get(admin_url(editor.study, "block", 2)).text
    )
    assert not Job.objects.first().can_be_retried
    step = editor.design.blocks[2].steps[3]
    editor.save("redraw", 2, 3, moves=as_drawing(step.stimulus)[1][:-1])
    assert set(step.factors) - set(editor.design.blocks[2].steps[3].factors) == {"agent"}


def test_changing_a_questionnaire_s_right_answer_warns_that_scores_change(researcher, owner):
    editor = Editor(
        researcher, open_study(owner, block(Role.SCALE, asks("s", choice("pet", "cats", "dogs"), "cats")))
    )
    editor.save("question", 0, 0, 0, right="Dogs")
    assert "people’s scores change" in researcher.get(admin_url(editor.study, "publish")).text


def test_each_visit_has_its_own_version_s_title_and_contact_and_each_archive_its_own_name(researcher, owner):
    editor = Editor(researcher, open_study(owner, TASK))
    early = Taker(editor.study)
    editor.save("basics", title="Renamed", contact="lab@example.org")
    assert Taker(editor.study, Pool.PREVIEW).look().json()["title"] == "Renamed"
    names = [
        researcher.get(admin_url(editor.study, "archive") + query)["Content-Disposition"]
        for query in ("", "?published")
    ]
    assert names == [f'attachment; filename="hand-{state}-archive.zip"' for state in ("draft", "v1")]
    editor.save("publish")
    assert early.look().json()["title"] == "By hand"
    assert answer(Taker(editor.study), "left", "left", "left")["end"]["contact"] == "lab@example.org"


def test_a_new_user_can_log_in_at_once(admin_client):
    password = "a long and unusual password"
    admin_client.post(
        reverse("admin:studies_user_add"),
        {"username": "new", "usable_password": "true", "password1": password, "password2": password},
    )
    assert Client().post(reverse("admin:login"), {"username": "new", "password": password}).status_code == 302


def test_an_edit_follows_a_step_that_a_colleague_has_moved_and_changed(editor):
    url = admin_url(editor.study, "question", 2, 1, 0)
    sent = hidden_in(editor.client.get(url)) | {"prompt": "Mine?", "options": "a\nb", "key": "side"}
    editor.arrange("delete", 2, 0)
    editor.save("question", 2, 0, 0, prompt="Theirs?")
    page = editor.client.post(url, sent)
    assert "Save anyway" in page.text
    editor.client.post(page.context["action"], sent | hidden_in(page))
    assert [step.questions[0].prompt for step in editor.design.blocks[2].steps] == ["Mine?", "side?"]


@pytest.mark.django_db(transaction=True)
def test_a_draft_is_changed_under_no_lock_and_again_if_it_moved_on_meanwhile(owner):
    study, locked = open_study(owner), []

    def rename(design):
        locked.append(connection.in_atomic_block)
        if len(locked) == 1:
            change_draft(study, "", lambda design: changed(design, minutes=77))
        return changed(design, title="Renamed")

    change_draft(study, "", rename)
    assert (locked, draft_of(study).title, draft_of(study).minutes) == ([False, False], "Renamed", 77)
