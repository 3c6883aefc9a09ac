import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs" / "comparing.md"


def test_the_example_scores_the_pages_own_tables(tmp_path, monkeypatch, capsys):
    page = PAGE.read_text(encoding="utf-8")
    responses, predictions, code = re.findall(r"```(?:csv|python)\n(.*?)```", page, re.DOTALL)
    (tmp_path / "responses.csv").write_text(responses)
    (tmp_path / "predictions.csv").write_text(predictions)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"\)  # (.*)", code) == ["0.6"]
    assert "1. ibl" in (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
