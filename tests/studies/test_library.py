"""The library of published experiments, fetched from a mirror, and `onlooker bench`."""

import io
import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest
from django.core.management import call_command
from django.urls import reverse

from models_engine.errors import InputError
from models_engine.questions import Observer
from observer_site.library import bench
from studies.design.drafts import draft_of
from studies.design.generation import regenerate
from studies.document import MAX_TRIES, Role
from studies.importing.preset import Parameters, framed_task
from studies.library import ENTRIES, entry_named
from studies.library.sources import cache_folder, fetch, is_fetched
from studies.models import Job, Study
from tests.language_providers import OpenAIPlain
from tests.language_servers import completion
from tests.mirror import mirror_of
from tests.studies.building import unwatched, work
from tests.studies.folders import png, read, written

DOCS = Path(__file__).parents[2] / "docs"
MODEL, PROGRAM = re.findall(
    r"```python\n(.*?)```", (DOCS / "library.md").read_text(encoding="utf-8"), re.DOTALL
)
PUBLISHED = {
    ("food-trucks", "desire"): {"btom-2017": 0.908, "true-belief-2017": 0.719, "motion-2017": 0.639},
    ("food-trucks", "belief"): {"btom-2017": 0.751, "no-cost-2017": 0.101},
    ("doors-keys-gems", "goal"): {"bounded-2021": 0.904},
    ("gem-hunt", "goal"): {"liras": 0.787, "o3": 0.725, "gemini-2.0-flash": 0.499, "gpt-4o": 0.410},
    ("gem-hunt-reuse", "goal"): {"liras": 0.748, "o3": 0.523},
    ("help-or-hinder", "counterfactual"): {"simulation": 0.951},
    ("help-or-hinder", "intention"): {"simulation": 0.972},
    ("help-or-hinder", "effort"): {"simulation": 0.954},
}


@pytest.fixture
def home(settings, tmp_path):
    settings.ONLOOKER_HOME = tmp_path / "home"
    settings.ONLOOKER_HOME.mkdir()


@pytest.fixture
def mirror(settings, home, outside_data):
    with mirror_of(outside_data / "sources") as server:
        settings.LIBRARY_URL = server.url
        yield server


@pytest.fixture
def example(settings, home, tmp_path, monkeypatch):
    """The entry that Contributing shows, with its invented repository on a mirror."""
    section = (DOCS / "contributing.md").read_text(encoding="utf-8").partition("## A published experiment")[2]
    (table, source, *_) = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    module = ModuleType("example_entry")
    exec(source, vars(module))
    monkeypatch.setitem(sys.modules, "example_entry", module)
    monkeypatch.setitem(ENTRIES, "surprise", "example_entry:ENTRY")
    written(tmp_path / "sources" / module.ENTRY.repository, {"means.csv": table})
    with mirror_of(tmp_path / "sources") as server:
        settings.LIBRARY_URL, server.module = server.url, module
        yield server


def command(*arguments):
    out = io.StringIO()
    call_command(*arguments, stdout=out, stderr=io.StringIO())
    return out.getvalue()


class Length(Observer):
    def predict(self, evidence, question):
        return len(evidence.text)


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_bench_gives_the_authors_figures_from_an_empty_cache(mirror, tmp_path):
    scores = json.loads(command("bench", "--json", "--out", tmp_path / "out"))
    rows = {(row["name"], row["question"]): row for row in scores["experiments"]}
    for place, expected in PUBLISHED.items():
        assert set(expected) <= set(rows[place]["published"])
        found = {model: rows[place]["models"][model]["value"] for model in expected}
        assert found == pytest.approx(expected, abs=0.002), place
    desire = rows["food-trucks", "desire"]
    assert (desire["participants"], desire["items"], desire["tuned_here"]) == (16, 219, ["btom"])
    assert desire["ceiling"]["value"] == pytest.approx(0.981, abs=0.005)
    assert desire["unanswered"]["ibl"] == "The question is not one that the model answers."
    assert rows["doors-keys-gems", "goal"]["tuned_here"] == ["btom", "ibl"]
    assert rows["help-or-hinder", "responsibility"]["participants"] == 50
    assert rows["belief-statements", "statement_rating"]["ceiling"]["value"] > 0.9
    untuned = [rows[name, "goal"]["models"]["btom"]["value"] for name in ("gem-hunt", "gem-hunt-reuse")]
    assert untuned[0] >= 0.80
    assert untuned[1] >= 0.74
    assert (
        f"btom has a mean correlation of {sum(untuned) / 2:.3f}".replace("0.", ".") in scores["headlines"][0]
    )
    page = (tmp_path / "out/bench.html").read_text(encoding="utf-8")
    assert ".908 btom-2017†" in page
    assert "data:image/svg+xml" in page

    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
    for (name, question), row in rows.items():
        for model in row["models"].keys() - row["published"]:
            (line,) = (line for line in readme.splitlines() if line.startswith(f"| `{name}`: {question} |"))
            figure = f"{row['models'][model]['value']:.2f}".replace("0.", ".")
            assert f"| {figure}{'*' if model in row['tuned_here'] else ''} |" in line.replace("\\", "")
    for name in ENTRIES:
        entry = entry_named(name)
        size = sum((cache_folder() / entry.repository / path).stat().st_size for path in entry.files)
        assert round(size / 1e6, 1) == entry.megabytes


@pytest.mark.parametrize("name", ["food-trucks", "doors-keys-gems"])
def test_an_entry_has_the_mazes_and_answers_of_a_folder_that_was_made_apart(
    mirror, outside_data, tmp_path, name
):
    ours, theirs = tmp_path / "folder", outside_data / "people" / name
    command("library", name, "--out", ours)
    mazes = [
        {path.name: json.loads(path.read_bytes()) for path in (top / "mazes").iterdir()}
        for top in (ours, theirs)
    ]
    assert mazes[0] == mazes[1]
    for table in ("trials.csv", "responses.csv"):
        made, expected = pd.read_csv(ours / table), pd.read_csv(theirs / table)
        if "role" in made:
            made = made[made["role"] != "quiz"]
        shared = [column for column in made if column in expected and column != "prompt"]
        assert len(shared) >= 3
        assert sorted(made[shared].to_numpy().tolist()) == sorted(expected[shared].to_numpy().tolist())
    with pytest.raises(InputError, match="is not empty"):
        command("library", name, "--out", ours)


@pytest.mark.slow
@pytest.mark.parametrize("name", ENTRIES)
def test_an_entrys_folder_holds_its_quiz_and_says_how_it_differs(mirror, tmp_path, name):
    command("library", name, "--out", tmp_path / "folder")
    contents = read(tmp_path / "folder")
    design = framed_task(contents.task, Parameters.read(contents.parameters))
    ((block, quiz),) = design.steps(Role.QUIZ)
    assert len(quiz.truths) == len(quiz.questions) >= 2
    assert block.tries == (MAX_TRIES if name == "help-or-hinder" else 2)
    assert any(note.endswith(entry_named(name).differences) for note in design.notes)
    asking = [step for _, step in design.steps(Role.TASK) if step.questions]
    assert {step.ask for step in asking} == {2 if name == "belief-statements" else None}
    assert {step.playback for step in asking} == {"step" if name == "help-or-hinder" else "play"}


@pytest.mark.parametrize(("chosen", "tries"), [([], MAX_TRIES), (["--set", "quiz_tries=3"], 3)])
def test_a_study_has_its_entrys_tries_unless_others_are_chosen(example, owner, monkeypatch, chosen, tries):
    monkeypatch.setattr("studies.library.preset.entry_named", lambda name: entry)
    entry = replace(example.module.ENTRY, quiz_tries="unlimited")
    command("study", "new", "again", "--preset", "library", "--owner", "owner", *chosen)
    ((block, quiz),) = draft_of(Study.objects.get()).steps(Role.QUIZ)
    assert (block.tries, quiz.questions[0].format.in_words(quiz.truths["quiz_1"])) == (tries, "Surprise")


def test_listing_fetches_nothing(example):
    listed = command("library")
    assert all(name in listed for name in ENTRIES)
    assert "Licence: MIT" in command("library", "help-or-hinder")
    assert example.asked == []
    with pytest.raises(InputError, match=r"no experiment 'trucks'\. Choose from food-trucks"):
        command("bench", "--only", "trucks")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "means.csv could not be fetched, as the server answered 404"),
        ("changed", "means.csv is not the file that its authors published"),
        ("long", "means.csv is not the file that its authors published"),
        ("cut", "means.csv broke off"),
    ],
)
def test_a_bad_download_leaves_nothing_behind(example, fault, message):
    entry, example.faults = entry_named("surprise"), {"means.csv": fault}
    with pytest.raises(InputError, match=message):
        fetch(entry, unwatched)
    assert [path for path in cache_folder().rglob("*") if path.is_file()] == []
    example.faults = {}
    fetch(entry, unwatched)
    assert is_fetched(entry)


def test_a_second_run_needs_no_network_unless_a_kept_file_has_changed(example):
    first = bench(Length, only="surprise")
    assert first["experiments"][0]["models"]["Length"]["value"] == pytest.approx(0.9, abs=0.1)
    (kept,) = cache_folder().rglob("means.csv")
    kept.write_text("damaged")
    assert bench(Length, only="surprise") == first
    assert len(example.asked) == 2
    example.shutdown()
    example.server_close()
    assert bench(Length, only="surprise") == first
    kept.unlink()
    with pytest.raises(InputError, match="could not be reached, so check the network"):
        bench(Length, only="surprise")


def test_a_model_that_answers_in_part_or_alike_has_no_headline(example):
    class Some(Observer):
        def predict(self, evidence, question):
            return len(evidence.text) if "cat" not in evidence.text else None

    class Same(Observer):
        def predict(self, evidence, question):
            return 50

    scores = bench(Some, Same, "btom", only="surprise")
    (row,) = scores["experiments"]
    assert (scores["headlines"], row["answered_in_part"]) == ([], {"Some": 4})
    assert row["unanswered"]["Same"].startswith("It predicts the same for every item")
    assert row["unanswered"]["btom"] == "The stimuli are of kind text, which is not among the model’s kinds."


def test_a_model_that_looks_gets_the_copies_that_people_would(example, tmp_path, monkeypatch):
    greys = written(tmp_path, {f"{n}.png": png((40 * n,) * 3) for n in range(5)})
    trials = "trial,stimulus,question,prompt,type,minimum,maximum\n"
    trials += "".join(f"t{n},{n}.png,light,How light?,slider,0,255\n" for n in range(5))
    files = {
        "trials.csv": trials,
        "responses.csv": "item,mean\n" + "".join(f"t{n}/light,{n}\n" for n in range(5)),
    }
    files |= {f"{n}.png": greys / f"{n}.png" for n in range(5)}
    monkeypatch.setattr(example.module, "ENTRY", replace(example.module.ENTRY, folder=lambda top: files))

    class Looker(Observer):
        def predict(self, evidence, question):
            return evidence.parts[0].pictures()[0].getpixel((0, 0))[0] if evidence.kind == "media" else None

    assert bench(Looker, only="surprise")["experiments"][0]["models"]["Looker"]["value"] == pytest.approx(1)


@pytest.mark.slow
def test_a_model_in_a_file_that_crashes_on_one_experiment_is_scored_on_the_next(
    mirror, settings, tmp_path, monkeypatch, capsys
):
    settings.MODEL_TIMEOUT_S = 300
    monkeypatch.chdir(tmp_path)
    crash = (
        "        if evidence.reach == 0:\n            import os\n            os._exit(3)\n        start, now"
    )
    (tmp_path / "my_model.py").write_text(MODEL.replace("        start, now", crash) + "print('loaded')\n")
    printed = command("bench", "my_model.py:Closer", "--only", "doors-keys-gems", "--only", "gem-hunt-reuse")
    assert "No score on doors-keys-gems for Closer. It failed. Its process ended with status 3." in printed
    assert re.search(r"Closer correlates \.\d+ with people on gem-hunt-reuse: goal\.", printed)
    assert capsys.readouterr().out == ""
    settings.MODEL_TIMEOUT_S = 0
    exec(PROGRAM, {})
    assert 0 < float(capsys.readouterr().out) < 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["m.py"], "Say which class of m.py"),
        (["none.py:M"], "none.py cannot be read"),
        (["m.py:Other"], "no subclass of Observer that is named 'Other'"),
        (["broken.py:M"], "cannot be loaded. SyntaxError"),
        (["m.py:Closer", "copy.py:Closer"], "Two of the models are named Closer"),
        (["m.py:Closer", "--set", "beta=1"], "No model has a parameter beta. They have sharpness"),
        (["btom", "--set", "beta=-1"], "The parameters of btom are not valid"),
        (["btom", "--set", "beta"], "--set takes NAME=VALUE"),
    ],
)
def test_a_bad_model_is_refused_before_anything_is_fetched(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(written(tmp_path, {"m.py": MODEL, "copy.py": MODEL, "broken.py": "class"}))
    with pytest.raises(InputError, match=message):
        command("bench", *arguments)


def test_a_language_model_is_asked_once_and_only_when_its_requests_are_accepted(mirror, server):
    OpenAIPlain().serve(server)
    options = {"only": "gem-hunt-reuse", "parameters": {"model": "m"}}
    with pytest.raises(InputError, match=r"needs \d+ to [\d,]+ new requests.*Nothing was sent") as refusal:
        bench("language-model", requests=3, **options)
    assert server.bodies == []
    most = int(re.search(r"--requests (\d+)", str(refusal.value))[1])
    scores = bench("language-model", requests=most, **options)
    sent = len(server.bodies)
    assert 16 <= sent <= most
    assert all("A maze, in which # is a wall" in prompt for prompt in server.prompts)
    assert bench("language-model", **options) == scores
    assert len(server.bodies) == sent

    server.bodies, server.answer = [], lambda body: completion("A")
    short = bench("language-model", requests=sent, only="gem-hunt-reuse", parameters={"model": "sampled"})
    assert len(server.bodies) == 1
    assert "To go on, give --requests" in json.dumps(short)


@pytest.mark.slow
def test_the_preset_makes_a_study_with_the_originals_answers_and_a_model_in_a_file(mirror, owner, tmp_path):
    settings = ["--set", "experiment=doors-keys-gems", "--set", "title=Ours", "--set", "shuffle=false"]
    command("study", "new", "again", "--preset", "library", "--owner", "owner", *settings)
    (path := tmp_path / "my_model.py").write_text(MODEL)
    command("study", "add-model", "again", f"{path}:Closer")
    assert json.loads(command("score", "again", "--imported", "--json"))["groups"]
    command("study", "publish", "again")
    study = Study.objects.get()
    design = study.live.design
    assert [block.role for block in design.blocks[:4]] == [Role.CONSENT, Role.PAGES, Role.QUIZ, Role.TASK]
    assert (design.title, design.blocks[3].shuffle) == ("Ours", False)

    def scored():
        (group,) = json.loads(command("score", "again", "--imported", "--json"))["groups"]
        return {model: group["models"][model]["correlation"]["value"] for model in ("Closer", "bounded-2021")}

    (row,) = bench(f"{path}:Closer", only="doors-keys-gems")["experiments"]
    first = scored()
    assert first == pytest.approx({model: measure["value"] for model, measure in row["models"].items()})
    path.write_text(MODEL.replace("* gain", "* -gain"))
    assert scored()["Closer"] < 0 < first["Closer"]

    regenerate(study, study.recipe["parameters"] | {"experiment": "food-trucks"}, 0)
    Job.objects.exclude(name="build").delete()
    work()
    draft = draft_of(Study.objects.get())
    assert (draft.title, len(draft.blocks[3].steps)) == ("Ours", 73)
    assert "food trucks" in draft.blocks[1].steps[0].text


def test_a_failed_download_leaves_no_study(mirror, owner):
    mirror.faults = {"stimuli.mat": "cut"}
    with pytest.raises(InputError, match="broke off"):
        command("study", "new", "again", "--preset", "library", "--owner", "owner")
    assert not Study.objects.exists()


def test_the_admins_page_fetches_only_when_it_is_asked_to_score(example, researcher, monkeypatch):
    for module in ("bench", "site_board"):
        monkeypatch.setattr(f"studies.library.{module}.ENTRIES", ["surprise"])
    url = reverse("admin:studies_study_library")
    assert "Make a study of surprise" in researcher.get(url).text
    assert example.asked == []
    researcher.post(url)
    work()
    assert "Pearson" in researcher.get(url).text
    researcher.logout()
    assert researcher.get(url).status_code == 302
