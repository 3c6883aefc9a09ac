"""A typed text is shown as it was typed, and Markdown still works in it."""

from html import escape

import pytest

from models_engine.questions.markdown import is_read_otherwise_as_commonmark, typed_markdown, without_escapes

render = typed_markdown().render


@pytest.mark.parametrize(
    "typed",
    [
        *("Ann: Hello.\nBen: Hi.", "[Ann]: Hello", "12\n+ 7\n---", "1) one\n2) two", "+ kind\n- 5 points"),
        *("3*4*5 = ?", "a*b*c", "(1+2)*(3+4)*5", "2**3**4", "f**k and s**t", "[2+3](4)", "*+*+*"),
        *("_A_", "__ea__", "_at or ca_", "(*) and (*)", "“___” and “___”"),
        *(">>>>>", ">><>>", "> > < > >", "> 5 kg", ">= x"),
        *("+", "-", "*", "7.", "#", "#####", "*****", "_____", "-----", "~~~~~", "XXXXX\n#####"),
        *("# of people: 3", "# Correct: 3", "# = 3", "She went to the\n_____"),
    ],
)
def test_signs_that_mark_up_nothing_are_shown(typed):
    assert render(typed) == "<p>" + escape(typed).replace("\n", "<br />\n") + "</p>\n"


def test_spaces_and_a_lists_own_numbers_are_kept():
    assert render("X   X") == "<p>X\xa0\xa0 X</p>\n"
    assert '<li value="7">b</li>' in render("3. a\n7. b")


@pytest.mark.parametrize(
    "marked_up",
    [
        *(
            "**bold**, *slanted* and ***both***",
            "*un*happy",
            "un**believ**able",
            "这是**重点**内容和*强调*",
        ),
        *("**+**", "(**3**)", "**a***b*", r"3\*4 &amp; `a*b*c`", "```\n>>>\n```", "    code"),
        *(
            "# Your task",
            "# 1. Consent",
            "## what to do",
            "Title\n===",
            "One\n\n---\n\nTwo",
            "> She left.\n>\n> Then?",
        ),
        *("Do:\n- this\n  - that\n- 2 more", "* a\n* b", "1. a\n1. b", "2. a\n3. b", "a | b\n-|-\n1 | 2"),
        *("[words](https://example.org)", "[words][a]\n\n[a]: https://example.org", "![A cat](picture:ab)"),
    ],
)
def test_markdown_that_marks_up_words_is_read_as_ever(marked_up):
    assert not is_read_otherwise_as_commonmark(marked_up)


def test_a_model_is_told_the_signs_that_people_see():
    assert without_escapes(r"3\*4 &amp; `\*` C:\new") == r"3*4 & `\*` C:\new"
