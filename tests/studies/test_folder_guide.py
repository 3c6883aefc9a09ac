"""Each step of docs/your-own-study.md loads as it is printed."""

import re
import shutil
from pathlib import Path

from studies.document import Role
from studies.importing import EXAMPLE
from tests.studies.folders import read, whole, written

GUIDE = (Path(__file__).parents[2] / "docs" / "your-own-study.md").read_text(encoding="utf-8")
FILES = {
    "trial": "trials.csv",
    "setting": "settings.csv",
    "condition": "conditions.csv",
    "participant": "responses.csv",
}
"""By the first column of their tables."""


def test_each_step_loads_on_top_of_those_before(tmp_path):
    shutil.copytree(EXAMPLE / "media", tmp_path / "media")
    steps = {}
    for section in GUIDE.split("\n## "):
        if tables := re.findall(r"```csv\n(.*?)```", section, re.DOTALL):
            files = {FILES[table.partition(",")[0]]: table for table in tables}
            steps[section.partition("\n")[0]] = read(written(tmp_path, files))
    assert next(iter(steps)) == "The smallest folder"
    assert all(not step.factors for each in steps.values() for _, step in each.task.steps())

    def keys(heading):
        return " ".join(block.key for block in whole(steps[heading]).blocks)

    assert keys("The smallest folder") == "consent instructions task attention demographics debrief"
    procedure = "consent instructions quiz practice task attention questionnaire debrief"
    assert keys("Instructions, a quiz and practice") == procedure
    assert steps["Conditions"].task.conditions == ("told", "untold")
    crossed = steps["Crossed conditions"].task
    assert {block.condition: step.name for block, step in crossed.steps(Role.TASK)} == {
        "a": "early",
        "b": "late",
        "c": "early",
        "d": "late",
    }
    twice, stepped, quick, pair = steps["How a trial is shown"].task.blocks[0].steps
    assert (twice.plays, stepped.playback, quick.time_limit_s, pair.sides) == (2, "step", 5, "random")
    assert len(steps["Earlier answers"].answers.people[0].answers) == 2
