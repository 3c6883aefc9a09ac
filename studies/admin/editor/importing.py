"""Importing questions from a table, which first shows what it will add."""

import hashlib

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from models_engine.errors import InputError
from studies.admin.downloads import read_upload
from studies.admin.editor.base import editor_form
from studies.admin.editor.questions import TYPES, described
from studies.admin.owned import ShowAgainError, admin_url, posted
from studies.design.markdown import as_html
from studies.design.parts import appended, rivals_of
from studies.document import Design, Role
from studies.importing.question_table import read_questions
from studies.models import Study


class TableForm(forms.Form):
    table = forms.FileField(
        help_text="CSV or xlsx, one question to a row. Only the column question is needed. The others: type "
        f"({', '.join(TYPES)}), options (with | between), right answer, "
        "required, shuffle, minimum, maximum, whole, codes, name, page (rows with the same page share a screen, "
        "and an empty cell continues the row above) and text (shown above the page’s questions)."
    )


def import_table(request: HttpRequest, study: Study, block: int) -> HttpResponse:
    form = TableForm(*posted(request))
    added: list[int] = []

    def change(design: Design) -> Design:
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
        if request.POST.get("seen") != (digest := hashlib.sha256(data).hexdigest()):
            pictures = admin_url(study, "picture", "-").removesuffix("-")
            screens = [
                (
                    step.title,
                    as_html(step.text, pictures),
                    [described(step, asked) for asked in step.questions],
                )
                for step in steps
            ]
            raise ShowAgainError(seen=digest, screens=screens, count=count, unused=unused, verb="Import")
        added[:] = [count]
        return design

    def then(design: Design) -> tuple[int]:
        messages.success(request, f"Added {added[0]} questions.")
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
