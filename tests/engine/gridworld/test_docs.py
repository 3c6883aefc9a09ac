import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs" / "models.md"


def test_the_examples_print_what_their_comments_say(capsys):
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    exec(code, {})
    assert promised
    assert capsys.readouterr().out.splitlines() == promised
