"""A lab's texts and pictures reach people and models as they were meant, and what is published stays."""

import io
import json
import re

import pytest
from django.test import Client
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from models_engine.llm.protocol import Picture, as_text
from studies import upgrades
from studies.admin.owned import admin_url
from studies.design.checklist import changes_from_live, checklist
from studies.design.drafts import change_draft, draft_of, replace_draft
from studies.design.markdown import add_picture, as_html, hash_of
from studies.design.parts import changed, with_part
from studies.design.publishing import publish
from studies.document import Design, Role
from studies.importing.writer import packed_folder
from studies.modelling.language_models import interviews_of
from studies.modelling.showings import showings_for_models
from studies.models import Content
from studies.participation.quality import flags_of
from tests.picturing import INPUTS, camera_notes, ramps, saved
from tests.studies.folders import gif, item_ids, loaded, opened_study, png, written
from tests.studies.taking import Taker

ASKED = "look,Where?,drawer|bag"


def texts_of(design):
    return [as_html(step, "") for _, step in design.steps(Role.TASK)]


def in_format_1(design):
    """Return the design as it was stored before texts and copies had a method, and is upgraded now."""
    old = design.model_dump(mode="json")
    for step in (step for block in old["blocks"] for step in block["steps"]):
        del step["is_commonmark"], step["has_study_direction"]
    return Design.model_validate_json(json.dumps(upgrades.design(old, {})))


def test_a_cell_is_shown_as_typed(owner):
    assert texts_of(draft_of(loaded(owner, INPUTS / "markdown"))) == [
        "<p>Ann: Hello.<br />\nBen: Hi.</p>\n",
        "<p>3*4*5 = ?</p>\n",
        "<p>&gt;&gt;&gt;&gt;&gt;</p>\n",
        "<p>+</p>\n",
    ]


def test_a_markdown_file_may_wrap_its_lines(owner, tmp_path):
    wrapped = {f"{name}.md": f"The\n{name}" for name in ("consent", "instructions", "debrief")}
    folder = written(tmp_path, wrapped | {"trials.csv": f"trial,question,prompt,options\nt,{ASKED}"})
    pages = [as_html(step, "") for _, step in draft_of(loaded(owner, folder, contact="Ada")).steps()]
    assert sum("<p>The\n" in page for page in pages) == 3


def test_an_upgraded_version_shows_what_it_did_and_keeps_its_items_when_its_folder_is_loaded_again(owner):
    study = loaded(owner, INPUTS / "markdown")
    typed = draft_of(study)
    replace_draft(study, Content.store(in_format_1(typed)), "As it was")
    publish(study)
    assert texts_of(study.live.design)[:2] == ["<p>Ann: Hello.\nBen: Hi.</p>\n", "<p>3<em>4</em>5 = ?</p>\n"]
    assert item_ids(study.live.design) == item_ids(typed)
    assert "4 are unchanged from version 1, but its texts or files are shown in another way" in (
        changes_from_live(study, typed)
    )


def test_an_upgrade_keeps_the_direction_and_the_copies(owner):
    assert all(
        step.has_study_direction
        for _, step in in_format_1(draft_of(loaded(owner, INPUTS / "right-to-left"))).steps()
    )
    design = draft_of(loaded(owner, INPUTS / "kinds", "kinds"))
    old = in_format_1(design)
    assert item_ids(old) == item_ids(design)
    assert [step.stimulus.parts[0].copy_method for _, step in old.steps(Role.TASK)] == [1] * 4


def test_people_and_a_model_get_a_texts_picture_upright_and_without_its_notes(owner, tmp_path):
    trials = f"trial,text,question,prompt,options\nt,3\\*4 ![A \\[cat\\]](cat.jpg),{ASKED}"
    photograph = saved(ramps(), "JPEG", exif=camera_notes())
    study = opened_study(owner, written(tmp_path, {"trials.csv": trials, "cat.jpg": photograph}))
    taker = Taker(study)
    html = taker.go_until(lambda step: step["round"])["step"]["html"]
    sent = Client().get(html.split('"')[1]).content
    assert Image.open(io.BytesIO(sent)).size == (48, 64)
    assert b"secret" not in sent
    assert bytes(study.pictures.get().data) == photograph
    showings = list(showings_for_models(taker.visit.script))
    (interview,) = interviews_of(study.live, {"model": "any", "sees": True}, 0, showings)
    assert f"3*4\n\n[picture {Picture.of_file(sent).digest}]" in as_text(interview.wordings[0].prompt)


@pytest.mark.parametrize("encoding", ["GIF", "WEBP", "PNG"])
def test_an_animation_in_a_text_loses_its_notes_and_keeps_its_frames(owner, encoding):
    chunks = PngInfo()
    chunks.add_text("Title", "secret")
    notes = {"comment": "secret", "xmp": b"secret", "pnginfo": chunks}
    frames = {"save_all": True, "append_images": [ramps().rotate(180)], "duration": [40, 330], "loop": 0}
    study = loaded(owner, INPUTS / "auto-translate")
    sent, _ = add_picture(study, saved(ramps(), encoding, **frames, **notes), "a").as_shown
    assert b"secret" not in sent
    shown = Image.open(io.BytesIO(sent))
    shown.seek(1)
    shown.load()
    assert (shown.n_frames, shown.info["duration"], shown.info["loop"]) == (2, 330, 0)


def test_a_visit_is_flagged_once_a_screen_was_translated(owner):
    taker = Taker(opened_study(owner, INPUTS / "auto-translate"))
    position = taker.go_to_trial()
    assert "translated page" not in flags_of(taker.visit, 1)
    taker.send(position, "ja", translated=True)
    taker.finish()
    assert "translated page" in flags_of(taker.visit, 1)


def mixed(owner, path, pictures, clips):
    files = {f"{number}.png": png((number, 0, 0)) for number in range(pictures)}
    files |= {f"{number}.gif": gif((number, 0, 0), "blue") for number in range(clips)}
    rows = "".join(f"t{name},{name},{ASKED}\n" for name in files)
    return loaded(
        owner, written(path, files | {"trials.csv": f"trial,stimulus,question,prompt,options\n{rows}"})
    )


@pytest.mark.parametrize(("pictures", "said"), [(2, []), (0, ["only 4 items"])])
def test_the_checklist_counts_pictures_and_clips_together(owner, tmp_path, pictures, said):
    study = mixed(owner, tmp_path, pictures, 4)
    advice = [each for each in checklist(study, draft_of(study)).advice if "However many" in each]
    assert [each.partition(" of ")[2].partition(".")[0] for each in advice] == said


def test_a_blocks_list_shows_its_pictures(researcher, owner, tmp_path):
    study = mixed(owner, tmp_path, 2, 1)
    block = [each.role for each in draft_of(study).blocks].index(Role.TASK)
    page = researcher.get(admin_url(study, "block", block)).text
    addresses = re.findall(r'<img src="([^"]+)" alt="Picture 1"', page)
    assert [researcher.get(each)["Content-Type"] for each in addresses] == ["image/png"] * 2


def test_feedback_says_which_cut_each_answer_was_at(owner, tmp_path):
    rows = "".join(f"t{cut},plot,a.gif,{cut},{ASKED},bag\n" for cut in (0.5, 1))
    files = {
        "trials.csv": f"trial,scenario,stimulus,cut,question,prompt,options,truth\n{rows}",
        "a.gif": gif("red", "blue"),
    }
    taker = Taker(opened_study(owner, written(tmp_path, files), feedback=True))
    first = taker.go_to_trial()
    taker.send(first, "bag")
    screens = [line["screen"] for line in taker.send(first + 1, "bag").json()["feedback"]["lines"]]
    assert [(each["round"]["number"], each["stopped"]) for each in screens] == [(1, "0:00.5"), (2, "0:01")]


def test_instructions_that_were_typed_look_the_same_after_a_download(owner, tmp_path):
    study = loaded(owner, written(tmp_path / "a", {"trials.csv": "trial,text,prompt\nt,A story,Why?\n"}))
    typed = "Ann: Is 3*4*5 **really** 60?\n# of people: 3\n\n>>>>>"
    place = next((n, 0) for n, block in enumerate(draft_of(study).blocks) if block.key == "instructions")
    change_draft(
        study,
        "Edit",
        lambda design: with_part(design, place, lambda step: changed(step, text=typed, is_commonmark=False)),
    )
    study.refresh_from_db()
    copy = loaded(owner, io.BytesIO(b"".join(packed_folder(study))), "copy")
    assert as_html(draft_of(copy).at(place)[1], "") == as_html(draft_of(study).at(place)[1], "")


def test_a_stored_picture_loses_its_cameras_notes_when_it_is_handed_in_again(study):
    notes, file = Image.Exif(), io.BytesIO()
    notes[0x010F] = "A maker of cameras"
    Image.new("RGB", (8, 8), "red").save(file, "JPEG", exif=notes)
    study.pictures.create(hash=hash_of(file.getvalue()), data=file.getvalue(), media_type="image/jpeg")
    assert b"A maker" not in add_picture(study, file.getvalue(), "a.jpg").as_shown[0]
