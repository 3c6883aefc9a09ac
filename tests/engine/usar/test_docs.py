"""The examples in the pages on missions and the rescue models."""

import re
from pathlib import Path

from models_engine.usar import read_mission, summarize
from tests.engine.usar.logs import table

DOCS = Path(__file__).parents[3] / "docs"


def examples(language):
    names = ("missions.md", "reference/mission-files.md", "rescue-models.md")
    pages = "".join((DOCS / name).read_text(encoding="utf-8") for name in names)
    return re.findall(rf"```{language}\n(.*?)```", pages, re.DOTALL)


def test_the_example_tables_make_a_mission():
    summary = summarize(read_mission([table(text) for text in examples("csv")]))
    assert (summary.duration_s, summary.final_score, summary.belief_rows) == (900, 10, 2)


def test_the_python_examples_run():
    names = {}
    exec("\n".join(examples("python")), names)
    assert len(names["timeline"].rescuers) == 3
