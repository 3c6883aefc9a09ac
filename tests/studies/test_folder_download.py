"""Download as a folder is exact, or it refuses."""

import io
import random
import zipfile

import pytest

from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Source, Stretch
from studies.design.blank_study import blank_study
from studies.design.drafts import draft_of
from studies.design.parts import changed, with_part
from studies.design.translation import correct_phrases, set_language
from studies.document import Block, Role, Step
from studies.importing.loading import new_from_folder
from studies.importing.writer import packed_folder
from tests.studies.building import design_of, set_draft, small_design
from tests.studies.folders import as_csv, gif, loaded, png, read, whole, written

FILES = {"a.png": png(), "b.png": png("blue"), "a.gif": gif("red", "blue"), "b.gif": gif("blue", "red")}
WORDS = ("Why?", "-1 + 2", 'a, "b"; c', "Ünï 条", "'=x", "Two\nlines", "*so* ![k](a.png)")
CHOICES = (
    {"options": "Yes|No", "truth": "No", "shuffle": "yes"},
    {"options": r"![a key](a.png)|![a door](b.png)|a \| b", "truth": "a door"},
    {"type": "likert", "options": "Low|Half|High", "minimum": -2, "maximum": 2, "truth": "0"},
    {"type": "slider", "options": "Low|Half|High", "minimum": 1, "maximum": 7, "steps": 6, "truth": "3"},
    {"type": "weights by sliders", "options": "1 = Red|2 = Blue", "truth": "Red=1|Blue=3"},
    {"type": "number", "whole": "yes", "minimum": 0, "maximum": 1500, "truth": "1250", "required": "no"},
    {"type": "text", "question_details": '{"max_length": 50}', "truth": "it"},
)
SHOWN = (
    {},
    {"stimulus": "a.png", "time_limit": "2.5 s", "text_above": "Above ![k](b.png)"},
    {"stimulus": "a.gif", "plays": 2},
    {"stimulus": "a.png|b.png", "playback": "step"},
    {"stimulus": "a.gif|b.gif", "labels": r"One|T\|wo", "sides": "random"},
)
SETTINGS = {
    **dict.fromkeys(("shuffle", "feedback", "demographics", "debrief", "consent"), ("yes", "no")),
    "per_person": (1, 2),
    "quiz_tries": (1, "unlimited"),
    "attention_checks": (0, 1, 2),
    "contact": ("Us, at the lab",),
    "minutes": (33,),
    "report_note": ("=A note",),
}
ROLES = ("instructions", "quiz", "practice", "task", "task", "attention", "questionnaire")


def table(rows):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return as_csv([columns, *([row.get(column, "") for column in columns] for row in rows)])


def random_trial(rng, number, role, conditions):
    shown = rng.choice(SHOWN)
    first = {"trial": f"t{number}", "role": role, "block": rng.choice(["", "", "x"]), **shown}
    first |= {"condition": rng.choice(conditions), "text": f"{rng.choice(WORDS)} {number}"}
    first |= {"title": rng.choice(["", "A title"]), rng.choice(["mood", "factor:sides"]): rng.choice(WORDS)}
    if role == "instructions":
        return [first]
    question = {"name": f"q{number}", "prompt": rng.choice(WORDS), **rng.choice(CHOICES)}
    question["mirror"] = "no" if "sides" in shown else ""
    if rng.random() < 0.5:
        return [first | question]
    # Sampled questions can have neither feedback nor a score.
    extra = {"ask": 1} if role in ("task", "practice") and rng.random() < 0.5 else {}
    question["truth"] = "" if extra else question["truth"]
    second = {"subject": "b", "text_before": "" if extra else rng.choice(WORDS)}
    return [first | extra | question | {"subject": "a"}, question | second]


def random_folder(rng):
    files, conditions = dict(FILES), [""]
    if rng.random() < 0.7:
        files["conditions.csv"] = "condition,Speed,size\nf s,fast,small\nf+l,fast,large\nnone,,small\n"
        conditions += ["", "f s", "Speed=fast", "size=small", "none|f+l"]
    roles = rng.choices(ROLES, k=rng.randint(0, 9))
    rows = [row for n, role in enumerate(roles) for row in random_trial(rng, n, role, conditions)]
    files["trials.csv"] = table([*rows, {"trial": "last", "block": "end", "text": "Hm", "prompt": "Why?"}])
    chosen = rng.sample(sorted(SETTINGS), 4)
    files["settings.csv"] = table([{"setting": name, "value": rng.choice(SETTINGS[name])} for name in chosen])
    own = rng.choice([{}, {"shuffle": "no", "title": "The end"}, {"key": "x", "per_person": "all"}])
    files["blocks.csv"] = table([{"block": "end"} | own])
    names = rng.sample(["instructions.md", "consent.md", "debrief.md"], rng.randint(0, 3))
    return files | {name: f"# {name}\nwrapped\nlines ![k](b.png)" for name in names}


def downloaded(study):
    return io.BytesIO(b"".join(packed_folder(study)))


def with_draft(owner, design):
    study = blank_study("s", owner, "A study")
    set_draft(study, design)
    return study


@pytest.mark.parametrize("seed", range(25))
def test_a_random_folder_study_comes_back_unchanged(owner, tmp_path, seed):
    contents = read(written(tmp_path, random_folder(random.Random(seed))))
    study = new_from_folder("s", owner, contents)
    set_draft(study, whole(contents))
    assert whole(read(downloaded(study))) == whole(contents)


def test_a_presets_study_comes_back_with_its_reveals_and_symbols(owner):
    design = small_design(questionnaires=True, attention_checks=2)
    file = downloaded(with_draft(owner, design))
    again = whole(read(file))

    def as_typed(block):
        return changed(block, steps=[changed(step, is_commonmark=False) for step in block.steps])

    assert any(step.reveal for _, step in design.steps())
    assert changed(again, blocks=list(map(as_typed, again.blocks))) == design
    assert {"s/consent.md", "s/debrief.md"} <= set(zipfile.ZipFile(file).namelist())


def test_an_edited_frame_comes_back_as_it_is(owner):
    design = small_design(questionnaires=False)
    design = with_part(design, (0, 0), lambda step: changed(step, title="Please read", text="One\nTwo"))
    demographics = next(block for block in design.blocks if block.key == "demographics")
    page = Block(
        key="task", title="Rest", role=Role.PAGES, steps=(Step(key="rest", title="Rest", text="Rest"),)
    )
    kept = [block for block in design.blocks[1:-1] if block.role not in (Role.SURVEY, Role.ATTENTION)]
    design = changed(design, blocks=[design.blocks[0], demographics, *kept, page], minutes=41)
    assert whole(read(downloaded(with_draft(owner, design)))) == design


def test_a_page_of_ones_own_has_room_for_json_and_comes_back(owner, tmp_path):
    rows = [{"trial": "t", "stimulus": "p/a.html", "parameters": '{"n": 1}', "prompt": "Path?"}]
    rows.append({"prompt": "Why?", "question_details": '{"max_length": 2000}'})
    study = loaded(
        owner,
        written(tmp_path, {"trials.csv": table(rows), "p/a.html": '<script src="onlooker.js"></script>'}),
    )
    ((_, step),) = draft_of(study).steps(Role.TASK)
    assert [question.format.max_length for question in step.questions] == [10_000, 2000]
    assert whole(read(downloaded(study))) == draft_of(study)


def test_a_clip_that_a_preset_cuts_from_a_recording_is_refused(owner):
    clip = Clip(sources=(Source(recording="a" * 64),), stretches=(Stretch(start_s=0, end_s=1),))
    study = with_draft(owner, design_of(Step(key="clip-1", title="Watch", stimulus=clip)))
    with pytest.raises(
        InputError, match=r"archive instead. The clip of “Watch” \(clip-1\) is made from a recording"
    ):
        packed_folder(study)


def test_the_language_and_its_phrases_come_back(owner, tmp_path):
    study = loaded(owner, written(tmp_path, {"trials.csv": "trial,text,prompt\nt,Saga,Hví?\n"}))
    set_language(study, "is")
    correct_phrases(study, {"Continue": "Áfram"})
    copy = loaded(owner, downloaded(study), "copy")
    assert (copy.language, copy.phrases, draft_of(copy)) == (
        "is",
        {"is": {"Continue": "Áfram"}},
        draft_of(study),
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": "    Indented"}, r"It would change the text of “Read and answer” \(t\)"),
        ({"factors": {"a": "1", "A": "2"}}, "Letter case, spaces and hyphens do not tell 'a' from 'A'"),
    ],
)
def test_what_a_folder_cannot_hold_is_refused_and_named(owner, tmp_path, fields, cause):
    design = whole(read(written(tmp_path, {"trials.csv": "trial,text,prompt\nt,Hm,Why?\n"})))
    study = with_draft(owner, with_part(design, (2, 0), lambda step: changed(step, **fields)))
    with pytest.raises(InputError, match=f"download its archive instead.*{cause}"):
        packed_folder(study)
