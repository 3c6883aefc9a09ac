"""Adding and editing questions, one at a time or from a table."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from pydantic.fields import FieldInfo

from models_engine.errors import InputError
from models_engine.questions import Question
from models_engine.questions.formats import QUESTION_TYPES
from models_engine.questions.formats.options import Options
from models_engine.questions.formats.text import MAX_TEXT_LENGTH
from studies.admin.choice_page import choice_page, chosen
from studies.admin.downloads import read_upload
from studies.admin.editor.base import KeyField, TextField, editor_form
from studies.admin.owned import posted
from studies.admin.parameter_form import form_field
from studies.design import questions
from studies.design.drafts import draft_of
from studies.design.parts import appended, free_key, key_from, part_at, with_part, with_questions
from studies.design.question_table import read_questions
from studies.document import Design, Role, Step
from studies.models import Study

TYPES = {name: question_type.summary for name, (_, question_type) in QUESTION_TYPES.items()}


class QuestionForm(forms.Form):
    prompt = forms.CharField(label="Question", max_length=questions.MAX_PROMPT)
    right = forms.CharField(
        label="Right answer",
        required=False,
        max_length=MAX_TEXT_LENGTH,
        help_text="If it has one. It is never sent to a participant.",
    )
    declines = forms.CharField(
        label="Answer that declines", required=False, max_length=500, help_text="Giving it ends the visit."
    )
    required = forms.BooleanField(label="An answer is required", required=False, initial=True)
    key = KeyField(
        "Made from the question if left empty. The report pools a block’s questions that share a name.",
        hyphens=False,
    )

    def __init__(self, type_name: str, role: Role, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.type_name = type_name
        answer_format, self.question_type = QUESTION_TYPES[type_name]
        self.fields["right"].help_text += f" {self.question_type.help.get('right', '')}".rstrip()
        del self.fields["right" if role is Role.CONSENT else "declines"]
        for name in self.question_type.fields:
            self.fields[name] = self._setting_field(name, answer_format.model_fields[name])
        self.order_fields(["prompt", *self.question_type.fields])

    def _setting_field(self, name: str, declared: FieldInfo) -> forms.Field:
        initial = self.question_type.initial.get(name, None if declared.is_required() else declared.default)
        field = (
            TextField(max_length=50_000, initial=initial)
            if name == "options"
            else form_field(name, declared, initial)
        )
        field.help_text = self.question_type.help.get(name) or declared.description or ""
        return field

    def applied_to(self, step: Step, slot: int, taken: list[str]) -> Step:
        given = self.cleaned_data
        old = step.questions[slot] if slot < len(step.questions) else None
        new = questions.typed_question(
            self.type_name,
            given | {"options": given.get("options", "").splitlines()},
            old,
            key=given["key"] or free_key(key_from(given["prompt"], "question"), taken),
            prompt=given["prompt"],
            required=given["required"],
        )
        keyed = {}
        for field, name in (("truths", "right"), ("declines", "declines")):
            keyed[field] = {
                key: answer for key, answer in getattr(step, field).items() if not old or key != old.name
            }
            if given.get(name):
                keyed[field][new.name] = questions.read_answer(new, given[name])
        return with_questions(step, [*step.questions[:slot], new, *step.questions[slot + 1 :]], **keyed)


class TableForm(forms.Form):
    table = forms.FileField(
        help_text="CSV or xlsx, one question to a row. Only the column question is needed. The others: type "
        f"({', '.join(TYPES)}), options (with | between), right answer, "
        "required, shuffle, minimum, maximum, whole, name, page (rows with the same page share a screen) and "
        "text (shown above the page’s questions)."
    )


def edit(request: HttpRequest, study: Study, block: int, step: int, slot: int | None = None) -> HttpResponse:
    design = draft_of(study)
    address = (block, step) if slot is None else (block, step, slot)
    shown = part_at(design, address)
    type_name = chosen(request, TYPES) if slot is None else questions.type_of(shown)
    if type_name is None:
        return choice_page(request, "Add a question", study, TYPES)
    initial = {} if slot is None else _as_typed(shown, part_at(design, (block, step)))
    role = design.blocks[block].role
    form = QuestionForm(type_name, role, *posted(request), initial=initial)

    def change(design: Design) -> Design:
        edited: Step = part_at(design, (block, step))
        # In a task the same words on another trial are the same question; in a survey each is a column.
        rivals = (
            [other for of, other in design.steps() if of.role is Role.SURVEY]
            if role is Role.SURVEY
            else [edited]
        )
        taken = [asked.key for other in rivals for asked in other.questions if asked != shown]
        at = len(edited.questions) if slot is None else slot
        return with_part(design, (block, step), lambda _: form.applied_to(edited, at, taken))

    title = f"Add a question: {type_name}" if slot is None else "Edit the question"
    return editor_form(
        request,
        study,
        address,
        form,
        change,
        title=title,
        then=lambda _: (block, step),
        intro=TYPES[type_name],
    )


def import_table(request: HttpRequest, study: Study, block: int) -> HttpResponse:
    form = TableForm(*posted(request))

    def change(design: Design) -> Design:
        target = design.blocks[block]
        if target.role is Role.CONSENT:
            raise InputError(
                "Add a consent block’s questions one at a time, each with the answer that declines."
            )
        steps, unused = read_questions(
            *read_upload(form.cleaned_data["table"]), target.title, pooled=target.role is Role.TASK
        )
        design = appended(design, block, steps)
        messages.success(request, f"Added {sum(len(step.questions) for step in steps)} questions.")
        if unused:
            messages.warning(request, f"These columns were not used: {', '.join(unused)}.")
        return design

    return editor_form(
        request,
        study,
        (block,),
        form,
        change,
        title="Import questions",
        then=lambda _: (block,),
        verb="Import",
    )


def _as_typed(question: Question, step: Step) -> dict[str, Any]:
    initial = dict(question) | dict(question.format)
    if isinstance(question.format, Options):
        initial["options"] = "\n".join(questions.option_lines(question.format.options))
    return initial | {"right": step.truths.get(question.name), "declines": step.declines.get(question.name)}
