"""Importing questions from a table, which first shows what it will add."""

import hashlib
import re
from collections.abc import Sequence

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from models_engine.errors import InputError
from models_engine.questions import Question
from studies.admin.downloads import read_upload
from studies.admin.editor.base import editor_form
from studies.admin.editor.questions import TYPES, described
from studies.admin.owned import ShowAgainError, admin_url, posted
from studies.design.markdown import as_html
from studies.design.parts import MAX_TEXT, appended, key_from, rivals_of
from studies.design.problems import Problems
from studies.document import Design, Role, Step
from studies.importing.presentation import presentation_of
from studies.importing.trials import QUESTION_COLUMNS, Screen, make_steps, read_screens, read_trial_table
from studies.models import Study

MAX_QUESTIONS = 1000


class TableForm(forms.Form):
    table = forms.FileField(
        help_text="CSV or xlsx, one question to a row. Only the column question is needed. The others: type "
        f"({', '.join(TYPES)}), options (with | between), right answer, "
        "required, shuffle, minimum, maximum, whole, codes, name, page (rows with the same page share a screen, "
        "and an empty cell continues the row above), text (shown above the page’s questions), text_before "
        "(shown above one question), time_limit (the page’s, in seconds) and ask (how many of the page’s "
        "questions that share a name each person gets)."
    )


def read_questions(
    data: bytes, name: str, title: str, *, pooled: bool, rivals: Sequence[Question] = ()
) -> tuple[list[Step], list[str]]:
    """Return the steps of a table of questions, and the columns that were not used.

    `title` heads the steps that have no heading of their own. `pooled` and `rivals` are as for `make_steps`.
    """
    table, problems = read_trial_table(data, name, max_rows=MAX_QUESTIONS), Problems()
    has_pages = "page" in table
    unused = [
        column
        for column in table
        if column
        not in ("page" if has_pages else "trial", "title", "text", "time_limit", "ask", *QUESTION_COLUMNS)
    ]
    table = table.drop(columns=unused)
    if has_pages:
        table["trial"] = table.pop("page").map(_page_name)

    def bare_step(screen: Screen) -> Step:
        cells = screen.cells
        if len(cells["text"]) > MAX_TEXT:
            raise InputError(f"a page’s text may be {MAX_TEXT:,} characters long.")
        # A page's name heads it, unless it is a number. A trial's name is never shown.
        page = cells["trial"] if has_pages and not cells["trial"].isdigit() else ""
        heading = cells["title"][:200] or page or title
        key = key_from(cells["trial"] or title, "page")
        return Step.read({"key": key, "title": heading, "text": cells["text"], **presentation_of(cells)})

    screens = read_screens(table, problems, must_ask=True)
    steps = make_steps(name, screens, bare_step, problems, rivals=rivals, pooled=pooled)
    problems.refuse(name)
    return steps, unused


def _page_name(cell: str) -> str:
    """Return the name with single spaces, and a page number such as 2.0 as 2."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(cell.split()))


def import_table(request: HttpRequest, study: Study, block: int) -> HttpResponse:
    form = TableForm(*posted(request))
    count = 0

    def change(design: Design) -> Design:
        nonlocal count
        target = design.blocks[block]
        if target.role is Role.CONSENT:
            raise InputError(
                "Add a consent block’s questions one at a time, each with the answer that declines."
            )
        data, name = read_upload(form.cleaned_data["table"])
        steps, unused = read_questions(
            data, name, target.title, pooled=target.role is Role.TASK, rivals=rivals_of(design, target)
        )
        design, count = appended(design, block, steps), sum(len(step.questions) for step in steps)
        digest = hashlib.sha256(data).hexdigest()
        if request.POST.get("seen") != digest:
            pictures = admin_url(study, "picture", "-").removesuffix("-")
            screens = [
                (
                    step.title,
                    as_html(step, pictures),
                    [described(step, asked) for asked in step.questions],
                )
                for step in steps
            ]
            raise ShowAgainError(
                seen=digest, screens=screens, count=count, unused=unused, pictures_url=pictures, verb="Import"
            )
        return design

    def then(design: Design) -> tuple[int]:
        messages.success(request, f"Added {count} questions.")
        return (block,)

    return editor_form(
        request,
        study,
        (block,),
        form,
        change,
        title="Import questions",
        then=then,
        template="editor/import",
        verb="Preview",
    )
