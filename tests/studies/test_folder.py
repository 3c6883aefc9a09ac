"""A lab's folder: what is read from it, what is refused, and the way back out."""

import io
import stat
import zipfile
from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models_engine.errors import InputError
from studies.admin.owned import admin_url
from studies.design import media_usage
from studies.design.archive import import_study, packed
from studies.design.blank_study import blank_study
from studies.design.drafts import draft_of
from studies.design.publishing import publish
from studies.importing import EXAMPLE
from studies.importing.files import opened
from studies.importing.loading import read_folder
from studies.importing.writer import packed_folder
from studies.modelling.media import path_of
from studies.models import Study, User
from tests.filming import filmed, number_in, pictures_of
from tests.studies.building import unwatched, work
from tests.studies.editing import Editor
from tests.studies.folders import gif, item_ids, loaded, opened_study, png, read, written, zipped
from tests.studies.forms import kept_in, submit_and_wait

PLAIN = {"trials.csv": "trial,stimulus,prompt,options\none,art/Café.png,Which?,a|b\n", "art/Café.png": png()}


def test_rows_become_screens_blocks_and_conditions(tmp_path):
    table = (
        "Trial;Block;Condition;Scenario;Text;Question;Subject;Prompt;Type;Options;Truth;Mood\n"
        "1;;;;A story;agree;a;Is it so?;slider;No|Yes;;glum\n"
        ";;;;;agree;b;Or so?;slider;No|Yes;;\n"
        "2;;Told;Tea;Seen;;;Who?;;Al|Bo;bo;\n"
        "2;;Untold;Tea;Unseen;;;Who?;;Al|Bo;al;\n"
        "3;Late;;;Again;;;Who else?;weights;Al|Bo;Al;\n"
    )
    task = read(written(tmp_path, {"trials.csv": table})).task
    assert task.conditions == ("Told", "Untold")
    assert [(block.key, block.condition, [step.name for step in block.steps]) for block in task.blocks] == [
        ("task", "Told", ["1", "2"]),
        ("task", "Untold", ["1", "2"]),
        ("Late", None, ["3"]),
    ]
    assert list(item_ids(task)) == ["1/agree:a", "1/agree:b", "2/who", "3/who_else"]
    assert [step.truths for _, step in task.steps()] == [
        {},
        {"who": "Bo"},
        {},
        {"who": "Al"},
        {"who_else": "Al=1"},
    ]
    assert task.blocks[0].steps[0].factors == {"Mood": "glum"}


def test_every_fault_is_listed_by_file_and_row_and_nothing_is_added(researcher, owner, tmp_path, settings):
    settings.ONLOOKER_HOME = tmp_path
    table = (
        "trial,stimulus,cut,prompt,type,options,truth,required\n"
        "a,gone.png,,Which?,,x|y,,\n"
        "b,../secret.png,,Which?,,x|y,,\n"
        "c,logo.svg,,Which?,,x|y,,\n"
        "d,ok.png,2,Which?,,x|y,,\n"
        "e,ok.png,,Which?,dial,,,\n"
        "f,ok.png,,Which?,,x|y,z,\n"
        "f,broken.png,,And?,,x|y,,\n"
        "g,broken.png,,Which?,,x|y,,perhaps\n"
    )
    files = {
        "trials.csv": table,
        "ok.png": png(),
        "broken.png": png()[:45],
        "logo.svg": "<svg onload='x()'/>",
    }
    files["settings.csv"] = "setting,value\nshufle,yes\n"
    upload = SimpleUploadedFile("lab.zip", zipped(files).read())
    page = submit_and_wait(researcher, "/admin/studies/study/add/?from=folder", slug="s", folder=upload)
    (message,) = page.context["form"].non_field_errors()
    for fault in (
        "settings.csv, row 2: there is no setting 'shufle'",
        "trials.csv, row 2: there is no file gone.png",
        "row 3: ../secret.png is outside the folder",
        "row 4: logo.svg cannot be shown",
        "row 5: a picture cannot be cut",
        "row 6: the type must be one of",
        "row 7: 'z' is not one of the options",
        "row 8: its stimulus differs from that in row 7",
        "row 9: required must be 1 or 0",
        "row 9: broken.png is not a whole",
    ):
        assert fault in message
    assert not Study.objects.exists()
    assert not (tmp_path / "media").exists()


def test_a_zip_from_macos_or_windows_gives_the_same_study(tmp_path):
    clean = item_ids(read(written(tmp_path, PLAIN)).task)
    decomposed = "My study/art/Cafe\u0301.png"
    mac = {"My study/trials.csv": PLAIN["trials.csv"], decomposed: png(), "My study/.DS_Store": "x"}
    mac["__MACOSX/My study/._trials.csv"] = "x"
    # Its Archive Utility leaves out the flag that says that names are UTF-8.
    unflagged = zipped(mac).read().replace(b"\x00\x08\x08\x00", b"\x00\x00\x08\x00")
    assert not zipfile.ZipFile(io.BytesIO(unflagged)).infolist()[1].flag_bits
    table = (
        PLAIN["trials.csv"]
        .replace("art/Café.png", ".\\ART\\café.PNG")
        .replace("\n", "\r\n")
        .encode("utf-8-sig")
    )
    windows = zipped({"lab\\Trials.CSV": table, "lab\\art\\Café.png": png(), "lab\\Thumbs.db": "x"})
    assert [item_ids(read(each).task) for each in (io.BytesIO(unflagged), windows)] == [clean, clean]


def as_link(entry):
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16 if entry.filename.endswith("png") else 0
    return entry


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: zipped(PLAIN | {"../up.txt": "x"}), "outside its folder"),
        (lambda: zipped(PLAIN, as_link), "is a link"),
        (lambda: zipped(PLAIN | {"big": bytes(200_000_000)}), "would unpack to more than"),
        (lambda: zipped({"a/trials.csv": "x", "b/trials.csv": "x"}), "several studies: a, b"),
        (lambda: zipped({"notes.txt": "x"}), "no trials.csv"),
        (lambda: io.BytesIO(b"PK\x03\x04 cut short"), "neither a folder nor a whole zip"),
    ],
)
def test_a_zip_that_is_no_safe_study_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        read(make())


def test_a_link_in_a_folder_is_not_followed(tmp_path):
    written(tmp_path, {"lab/trials.csv": PLAIN["trials.csv"], "outside/Café.png": png()})
    (tmp_path / "lab" / "art").symlink_to(tmp_path / "outside")
    with pytest.raises(InputError, match="there is no file"):
        read(tmp_path / "lab")
    (tmp_path / "lab" / "art").unlink()
    (tmp_path / "lab" / "art").mkdir()
    (tmp_path / "lab" / "art" / "Café.png").symlink_to(tmp_path / "outside" / "Café.png")
    with pytest.raises(InputError, match="is a link"):
        read(tmp_path / "lab")


def test_cuts_that_would_spoil_each_other_are_refused_unless_they_are_a_scenario(tmp_path):
    table = (
        "trial,scenario,stimulus,cut,prompt,options\na,{0},f.gif,{1},Next?,x|y\nb,{0},f.gif,{2},Next?,x|y\n"
    )

    def read_with(*cells):
        return read(
            written(tmp_path, {"trials.csv": table.format(*cells), "f.gif": gif("red", "blue")}), shuffle=True
        )

    assert len(item_ids(read_with("one", 0.4, 0.8).task)) == 2
    with pytest.raises(InputError, match="Give a and the others one scenario"):
        read_with("", 0.4, 0.8)
    with pytest.raises(InputError, match="gives its outcome away"):
        read_with("one", 0.8, 0.4)


def test_the_admin_previews_a_zip_and_loading_it_again_keeps_unchanged_items(researcher):
    def load(url, files, **fields):
        preview = submit_and_wait(
            researcher, url, folder=SimpleUploadedFile("lab.zip", zipped(files).read()), **fields
        )
        before = list(Study.objects.values_list("draft"))
        assert "Nothing has been added yet" in preview.text
        reply = submit_and_wait(
            researcher, url, seen=preview.context["form"]["seen"].value(), kept=kept_in(preview), **fields
        )
        assert reply.status_code == 302, reply.context["form"].errors
        work()
        assert list(Study.objects.values_list("draft")) != before
        return preview, Study.objects.get()

    _, study = load("/admin/studies/study/add/?from=folder", PLAIN, slug="s")
    first = item_ids(publish(study).design)
    renamed = {"trials.csv": "trial,stimulus,prompt,options\nnew,b.png,Which?,a|b\none,a.png,Which?,a|b\n"}
    preview, study = load(admin_url(study, "load_folder"), renamed | {"a.png": png(), "b.png": png("blue")})
    assert "Of the task’s 2 items, 1 are unchanged" in preview.text
    assert item_ids(draft_of(study))["one/which"] == first["one/which"]
    assert study.has_unpublished_draft


def test_a_study_comes_back_from_its_folder_and_from_its_archive(owner, researcher, monkeypatch):
    study = opened_study(owner, EXAMPLE)
    assert (
        read(io.BytesIO(researcher.get(admin_url(study, "folder")).getvalue())).task.blocks
        == read(EXAMPLE).task.blocks
    )
    other = User.objects.create_user("other")
    copy = import_study(io.BytesIO(b"".join(packed(study))), "a.zip", "copy", other, unwatched)
    work()
    monkeypatch.setattr(media_usage, "KEEP_UNUSED_S", -1)
    media_usage.tidy(other.pk)
    assert publish(copy).content_id == study.live.content_id
    assert not copy.visits.exists()


WORDS = st.text("ab =|,;\"'-+é1", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(prompt=WORDS, options=st.lists(WORDS, min_size=2, max_size=3, unique_by=str.casefold))
def test_awkward_text_from_the_editor_comes_back_from_a_folder(researcher, owner, prompt, options):
    editor = Editor(researcher, blank_study(f"s{Study.objects.count()}", owner, "A study"))
    editor.save("add_block", start="task")
    editor.save("add_step", 0, text=prompt, stimulus=[SimpleUploadedFile("a.png", png())])
    editor.save(
        "add_question", 0, 0, start="weights", prompt=prompt, options="\n".join(options), codes="false"
    )
    design = editor.design
    assert item_ids(read(io.BytesIO(b"".join(packed_folder(editor.study)))).task) == item_ids(design)


def test_the_editor_adds_cuts_and_removes_a_stimulus(researcher, owner):
    editor = Editor(researcher, blank_study("s", owner, "A study"))
    editor.save("add_block", start="task", per_person=1, feedback=True)
    files = [SimpleUploadedFile("10.png", png()), SimpleUploadedFile("2.gif", gif("red", "blue"))]
    editor.save("add_step", 0, stimulus=files, cut="0:00.5", scenario="first")
    work()
    (step,) = editor.design.blocks[0].steps
    assert ([part.type for part in step.stimulus.parts], step.cut, step.scenario) == (
        ["video", "picture"],
        0.5,
        "first",
    )
    assert researcher.get(admin_url(editor.study, "step_file", 0, 0, "2.png"))["Content-Type"] == "image/png"
    assert "by the end, at 1 s" in editor.post("edit_step", 0, 0, cut="3").text
    editor.save("edit_step", 0, 0, no_stimulus=True, cut="")
    assert editor.design.blocks[0].steps[0].stimulus is None


def test_the_same_screen_under_two_names_is_two_items(owner, tmp_path):
    table = "trial,text,prompt,options\nfirst,Hm,Which?,a|b\nagain,Hm,Which?,a|b\n"
    assert len(set(item_ids(draft_of(loaded(owner, written(tmp_path, {"trials.csv": table})))).values())) == 2


def test_look_alike_trials_keep_their_ids_in_any_order(tmp_path):
    def ids(*names):
        rows = "".join(f"{name},Think of {name},Hm,Which?,a|b\n" for name in names)
        return item_ids(
            read(written(tmp_path, {"trials.csv": "trial,title,text,prompt,options\n" + rows})).task
        )

    assert ids("al", "bo") == ids("bo", "al")
    assert ids("bo")["bo/which"] != ids("al", "bo")["al/which"]


def test_feedback_may_not_come_between_two_cuts_of_one_film(tmp_path):
    table = "trial,stimulus,cut,prompt,options,truth\na,f.gif,0.4,Next?,x|y,x\nb,f.gif,0.8,Next?,x|y,x\n"
    written(tmp_path, {"trials.csv": table, "f.gif": gif("red", "blue")})
    assert len(item_ids(read(tmp_path).task)) == 2
    with pytest.raises(InputError, match="The feedback on a comes before b"):
        read(tmp_path, feedback=True)


def test_what_is_not_used_is_said_and_a_misnamed_cut_is_refused(tmp_path):
    table = "trial,text,prompt,options,{}\na,Hm,Next?,x|y,2\n"
    notes = read(written(tmp_path, {"trials.csv": table.format("mood"), "answers.csv": "x"})).notes
    assert notes == ["These columns are taken for factors: mood.", "These files are not used: answers.csv."]
    with pytest.raises(InputError, match="is cut_at the column cut"):
        read(written(tmp_path, {"trials.csv": table.format("cut_at")}))


def test_a_setting_goes_with_its_file_but_one_that_was_set_by_hand_stays(owner, tmp_path):
    study = loaded(
        owner, written(tmp_path, PLAIN | {"settings.csv": "setting,value\nfeedback,yes\n"}), contact="Us"
    )
    (tmp_path / "settings.csv").unlink()
    with opened(tmp_path, "lab") as folder:
        again = read_folder(folder, unwatched, study=study).parameters
    assert (study.recipe["parameters"]["feedback"], again.get("feedback"), again["contact"]) == (
        True,
        None,
        "Us",
    )


CAPTIONS = (
    "WEBVTT\n\n00:00.100 --> 00:00.500\nToo early\n\n00:01.200 --> 00:01.500\n<v Ann>Left & right\n\n"
    "00:01.800 --> 00:02.500\nThe outcome\n"
)


def test_a_video_has_a_start_captions_and_masks_and_comes_back_from_its_folder(owner, tmp_path):
    table = (
        'trial,stimulus,start,cut,captions,masks,prompt\na,v.mp4,0:01,2,v.vtt,"0,0,100,20|0 90 100 10",Why?'
    )
    filmed(written(tmp_path, {"trials.csv": table, "v.vtt": CAPTIONS}) / "v.mp4", size=(96, 64))
    study = loaded(owner, tmp_path)
    (step,) = (step for _, step in draft_of(study).steps() if step.stimulus)
    shown = step.showing().evidence
    said = [{"from_s": 0.5, "speaker": "Ann", "text": "Left & right"}]
    assert shown.for_player()["parts"] == [{"type": "video", "file": "1.mp4", "start_s": 1, "captions": said}]
    frames = pictures_of(path_of(owner.pk, "clips", shown.parts[0].made_name))
    assert [number_in(frame) for frame in frames] == list(range(25, 50))
    assert max(frame[:10].max() for frame in frames) < 30
    given = shown.for_models(step.showing(), [], partial(path_of, owner.pk)).evidence
    assert (given.parts[0].seconds, given.parts[0].captions) == (1, "Ann: Left & right")
    assert item_ids(read(io.BytesIO(b"".join(packed_folder(study)))).task) == item_ids(draft_of(study))


@pytest.mark.parametrize(
    ("columns", "cells", "cause"),
    [
        ("stimulus,start", "a.png,3", "the column start is for a trial that plays one video file"),
        ("masks", "left", "the column masks is for a trial that plays a video. If it is a factor"),
        ("stimulus,start", "v.mp4,9", "the start is past the video's end"),
        ("stimulus,start,cut", "v.mp4,2,1", "the cut must be after the start"),
        ("stimulus,start,end", "v.mp4,1,2", "is end the column cut"),
        ("stimulus,captions", "v.mp4,latin.vtt", "latin.vtt, line 4: the text is not UTF-8"),
    ],
)
def test_a_start_captions_or_masks_that_cannot_be_meant_are_refused(tmp_path, columns, cells, cause):
    files = {"trials.csv": f"trial,prompt,{columns}\na,Why?,{cells}", "a.png": png()}
    files["latin.vtt"] = CAPTIONS.replace("Too early", "Déjà").encode("cp1252")
    filmed(written(tmp_path, files) / "v.mp4")
    with pytest.raises(InputError, match=cause):
        read(tmp_path)
