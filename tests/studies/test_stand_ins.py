"""A stimulus for models beside the lab's own film for people, and a model in a file."""

import io
import json
import zipfile

import pytest

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.model_files import ModelFile
from models_engine.questions import Observer, walk
from studies.importing.writer import packed_folder
from studies.modelling.model_files import add_file
from studies.modelling.showings import showings_for_models
from tests.studies.building import work
from tests.studies.editing import Editor
from tests.studies.folders import gif, item_ids, opened_study, read, written

MAZE = {
    "kind": "maze",
    "floor": ["....."],
    "start": [0, 2],
    "goals": {"A": [0, 0], "B": [0, 4]},
    "actions": ["left"],
}
HEADER = "trial,stimulus,cut,for_models,question,prompt,options\n"
FILES = {
    "trials.csv": HEADER + "t,walk.gif,,maze.json,goal,Which?,A|B\n",
    "walk.gif": gif("red", "blue", "green"),
    "maze.json": json.dumps(MAZE),
}


def test_models_that_cannot_take_the_film_get_the_maze(owner, tmp_path):
    study = opened_study(owner, written(tmp_path / "lab", FILES))
    work()
    (stored,) = study.live.runs.get(model="btom").passes.all()
    (prediction,) = stored.predictions.values()
    assert prediction["A"] > prediction["B"]
    assert "got the lab's maze in its place" in " ".join(study.live.design.notes)

    def kind_given(kinds):
        class Spy(Observer):
            def predict(self, evidence, question):
                given.append(evidence.kind)

        given, Spy.kinds = [], kinds
        walk(Spy(), showings_for_models(study.live.scripts.get()))
        return given

    wanted = (None, {"media", "maze"}, {"maze"}, {"gridworld"})
    assert list(map(kind_given, wanted)) == [["media"], ["media"], ["maze"], []]
    zipfile.ZipFile(io.BytesIO(b"".join(packed_folder(study)))).extractall(tmp_path / "again")
    ((_, step),) = read(tmp_path / "again").task.steps()
    assert step.stand_in == catalog.read_stimulus(MAZE)


def test_other_json_stays_a_description_and_neither_changes_an_id(tmp_path):
    with_maze = read(written(tmp_path, FILES)).task
    with_words = read(written(tmp_path, {"maze.json": '{"kind": "cat"}'})).task
    ((_, step),) = with_words.steps()
    assert (step.stand_in, step.description) == (None, '{"kind": "cat"}')
    assert item_ids(with_maze) == item_ids(with_words)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"maze.json": json.dumps(MAZE | {"actions": ["up"]})}, "step 1"),
        (
            {
                "trials.csv": HEADER
                + "a,walk.gif,0.5,maze.json,goal,Which?,A|B\nb,walk.gif,1,maze.json,goal,Which?,A|B\n"
            },
            "a and b have different cuts, but the same for_models",
        ),
    ],
)
def test_a_maze_that_is_wrong_or_would_leak_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, FILES | changes))


def test_a_file_is_a_model_only_by_the_slug_that_the_command_line_gave_it(settings, tmp_path):
    settings.ONLOOKER_HOME = tmp_path
    source = "from models_engine.questions import Observer\nfrom its_neighbour import NAME\nclass M(Observer): pass\n"
    path = written(tmp_path, {"m.py": source, "its_neighbour.py": "NAME = 1"}) / "m.py"
    slug = add_file(ModelFile.named(f"{path}:M"))
    assert catalog.observer_class(slug).__name__ == "M"
    with pytest.raises(InputError, match="There is no model"):
        catalog.observer_class(f"{path}:M")


def test_the_maze_outlasts_an_edit_of_the_words_but_not_of_the_cut(owner, researcher, tmp_path):
    editor = Editor(researcher, opened_study(owner, written(tmp_path, FILES)))
    editor.save("edit_step", 2, 0, title="Look")
    assert editor.design.at((2, 0))[1].stand_in
    editor.save("edit_step", 2, 0, cut="1")
    step = editor.design.at((2, 0))[1]
    assert (step.stand_in, step.description) == (None, "")
