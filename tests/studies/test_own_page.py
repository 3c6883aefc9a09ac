"""Which files a lab's own page gets, and where it is never sent."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from studies.admin.owned import admin_url
from studies.design.blank_study import blank_study
from studies.design.faults import faults_of
from studies.design.problems import RefusedError
from studies.document import Role
from tests.studies.editing import Editor
from tests.studies.folders import as_csv, gif, loaded, opened_study, png, read, written
from tests.studies.taking import Taker

pytestmark = pytest.mark.django_db

SCRIPT = '<script src="onlooker.js"></script>'


def folder(path, files, page="draw.html", parameters="", *more):
    rows = [
        ["trial", "stimulus", "parameters", "question", "cut"],
        ["one", page, parameters, "Path", ""],
        *more,
    ]
    return written(path, {"trials.csv": as_csv(rows), **files})


def page_in(design):
    return next(step for _, step in design.steps(Role.TASK))


def test_a_page_gets_its_own_folder_and_what_it_names_and_nothing_else(tmp_path):
    page = f'{SCRIPT}<link rel="Stylesheet" href="../lib/Look.css?v=2"><img src="my%20icon.png">'
    files = {"pages/draw.html": page, "lib/look.css": "a { background: url('dot.png') } @import 'gone.css';"}
    named = ("pages/my icon.png", "pages/draw/deep/a.json", "lib/dot.png", "pages/room.png")
    files |= dict.fromkeys((*named, "pages/later.png", "lib/other.js"), "x")
    step = page_in(read(folder(tmp_path, files, "Pages/Draw.html", '{"shown": ["room.png", "a word"]}')).task)
    assert set(step.stimulus.files) == {"pages/draw.html", "lib/look.css", *named}
    assert step.questions[0].format.max_length == 10_000


@pytest.mark.parametrize(
    ("page", "parameters", "message"),
    [
        ("<p>Hello</p>", "", "cannot answer. Put <script"),
        (f'{SCRIPT}<script src="https://example.org/a.js"></script>', "", "can reach no other address"),
        (f'{SCRIPT}<script src="gone.js"></script>', "", "there is no file gone.js"),
        (f'{SCRIPT}<script src="../out.js"></script>', "", "is outside the folder"),
        (SCRIPT, '{"table": "trials.csv"}', "would be able to read trials.csv"),
        (SCRIPT, "{size: 3}", "parameters is not valid JSON"),
        (SCRIPT, '{"size": NaN}', "parameters"),
    ],
)
def test_a_page_that_could_not_work_is_refused(tmp_path, page, parameters, message):
    with pytest.raises(RefusedError, match=message):
        read(folder(tmp_path, {"draw.html": page}, "draw.html", parameters))


def test_a_page_may_not_hold_a_film_that_a_trial_cuts(owner, tmp_path):
    files = {"all/index.html": SCRIPT, "all/walk.gif": gif("red", "blue")}
    study = loaded(
        owner, folder(tmp_path, files, "all/index.html", "", ["two", "all/walk.gif", "", "Next?", 0.5])
    )
    assert faults_of(study, Editor(None, study).design) == [
        "The page all/index.html can read all of all/walk.gif, which a trial shows only in part. Move it away."
    ]


def test_a_page_is_sent_only_in_its_sandbox_and_only_when_it_is_due(owner, researcher, client, tmp_path):
    study = opened_study(owner, folder(tmp_path, {"draw.html": SCRIPT, "draw/a.svg": "<svg/>"}))
    taker = Taker(study)
    early = taker.look().json()["step"]["media_key"]
    key = taker.go_until(lambda step: step["round"])["step"]["media_key"]
    for name in ("", "draw/A.svg", "onlooker.js"):
        assert client.get(f"/api/v1/media/{key}/page/{name}")["Content-Security-Policy"].startswith(
            "sandbox "
        )
        assert client.get(f"/api/v1/media/{early}/page/{name}").status_code == 404
    block = [each.role for each in study.live.design.blocks].index(Role.TASK)
    assert client.get(f"/api/v1/media/{key}/draw.html").status_code == 404
    assert researcher.get(admin_url(study, "step_file", block, 0, "draw.html")).status_code == 404
    assert "<iframe" not in researcher.get(admin_url(study, "step", block, 0)).text
    item = page_in(study.live.design).item_ids[0]
    assert researcher.get(admin_url(study, "item", item)).json()["kind"] == "story"


def test_the_editor_takes_a_page_with_its_files_and_changes_its_parameters(owner, researcher):
    editor = Editor(researcher, blank_study("s", owner, "T"))
    editor.save("add_block", start="task")
    page = f'{SCRIPT}<img src="icon.png">'.encode()
    refused = editor.post("add_step", 0, stimulus=[SimpleUploadedFile("draw.html", page)])
    assert "there is no file icon.png." in refused.text
    editor.save(
        "add_step", 0, stimulus=[SimpleUploadedFile("draw.html", page), SimpleUploadedFile("icon.png", png())]
    )
    editor.save("edit_step", 0, 0, parameters='{"size": 5}')
    shown = page_in(editor.design).stimulus
    assert (shown.parameters, sorted(name.rpartition("/")[2] for name in shown.files)) == (
        {"size": 5},
        ["icon.png", "index.html"],
    )
