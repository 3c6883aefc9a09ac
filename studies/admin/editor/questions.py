"""Adding and editing a question."""

import re
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from pydantic.fields import FieldInfo

from models_engine.errors import InputError
from models_engine.questions import Question, typed
from models_engine.questions.formats import QUESTION_TYPES
from models_engine.questions.formats.options import MAX_LABEL, Options
from models_engine.questions.formats.text import MAX_TEXT_LENGTH
from studies.admin.downloads import ManyFilesField
from studies.admin.editor.base import KeyField, PartForm, TextField, as_opened, draft_as_seen, editor_form
from studies.admin.owned import choice_page, chosen, posted
from studies.admin.parameter_form import form_field
from studies.design.markdown import MAX_PICTURE_BYTES, add_picture
from studies.design.parts import (
    BY_QUESTION,
    MAX_TEXT,
    changed,
    name_for,
    part_at,
    rivals_of,
    with_part,
    with_question,
    with_questions,
)
from studies.document import MAX_NAME, Design, Role, Step
from studies.models import Study

TYPES = {name: question_type.summary for name, (_, question_type) in QUESTION_TYPES.items()}
ANSWER_FIELDS = {"right": "truths", "declines": "declines"}
"""The step's field for each of the form's that holds an answer."""
CODES = {
    "unknown": "where that is plainly meant",
    "true": "yes: what comes before a = is a code",
    "false": "no: each line is all words",
}
MIRROR = {
    "unknown": "go by the places that its ends or options name",
    "true": "mirror the answer: it runs from one side to the other",
    "false": "keep the answer: it is the same either way",
}


class QuestionForm(PartForm):
    prompt = TextField(label="Question", max_length=typed.MAX_PROMPT, widget=forms.Textarea({"rows": 2}))
    right = TextField(
        label="Right answer",
        required=False,
        max_length=MAX_TEXT_LENGTH,
        widget=forms.Textarea({"rows": 1}),
        help_text="If it has one, as participants see it. It is never sent to them.",
    )
    declines = forms.CharField(
        label="Answer that declines",
        required=False,
        max_length=MAX_LABEL,
        help_text="Giving it ends the visit.",
    )
    required = forms.BooleanField(label="An answer is required", required=False, initial=True)
    text_above = TextField(
        label="Text before it",
        required=False,
        max_length=MAX_TEXT,
        widget=forms.Textarea({"rows": 2}),
        help_text="Markdown that stands between the question before and this one.",
    )
    mirror = forms.NullBooleanField(
        label="If the sides are swapped", help_text="This matters only in a step whose sides are random."
    )
    subject = forms.CharField(
        required=False,
        max_length=MAX_NAME,
        help_text="Whom or what it is about. It tells apart a step’s questions that share a name.",
    )
    key = KeyField(
        "Made from the question if left empty. The report pools a block’s questions that share a name.",
    )

    def __init__(self, type_name: str, role: Role, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.type_name, self.role = type_name, role
        answer_format, self.question_type = QUESTION_TYPES[type_name]
        self.fields["right"].help_text += f" {self.question_type.help.get('right', '')}".rstrip()
        del self.fields["right" if role is Role.CONSENT else "declines"]
        for name in self.question_type.fields:
            self.fields[name] = self._setting_field(name, answer_format.model_fields[name])
        self.fields["mirror"].widget.choices = list(MIRROR.items())
        if "options" in self.fields:
            self.fields["option_pictures"] = ManyFilesField(
                label="Pictures as options",
                required=False,
                help_text="Name each in the options, with its description: ![a red key](key.png).",
            )
            widget = forms.NullBooleanSelect()
            widget.choices = list(CODES.items())
            self.fields["codes"] = forms.NullBooleanField(widget=widget)
        self.order_fields(["prompt", *self.question_type.fields, "option_pictures", "codes"])

    def _setting_field(self, name: str, declared: FieldInfo) -> forms.Field:
        initial = self.question_type.initial.get(name, None if declared.is_required() else declared.default)
        field = (
            TextField(max_length=50_000, initial=initial)
            if name == "options"
            else form_field(name, declared, initial)
        )
        field.help_text = self.question_type.help.get(name) or declared.description or ""
        return field

    def applied_to(self, step: Step, slot: int, rivals: list[Question], study: Study) -> Step:
        edited = self.edited
        if files := self.cleaned_data.get("option_pictures"):
            edited |= {"options": _with_pictures(self.cleaned_data["options"], files, study)}
        old = step.questions[slot] if slot < len(step.questions) else None
        given = (_as_typed(old, step) if old else {}) | edited
        if "options" in edited:
            given["options"] = edited["options"].split("\n")
        fields = {"key": given["key"] or "question", "prompt": given["prompt"], "required": given["required"]}
        fields |= {name: given[name] for name in ("text_above", "mirror", "subject")}
        if old and edited.keys().isdisjoint([*self.question_type.fields, "codes"]):
            new = changed(old, **fields)
        else:
            new = typed.typed_question(self.type_name, given, old, **fields)
        if not given["key"]:
            others = [asked for asked in rivals if asked is not old]
            beside = [asked for asked in step.questions if asked is not old]
            new = changed(new, key=name_for(new, others, beside, pooled=self.role is Role.TASK))
        # An answer is read again only if it was edited, or must suit a new format.
        typed_answers, kept_answers = {}, {}
        for name, field in ANSWER_FIELDS.items():
            if old and name not in edited and new.format == old.format:
                kept_answers[field] = getattr(step, field).get(old.name)
            else:
                typed_answers[name] = given.get(name, "")
        return _with_answers(with_question(step, slot, new, **typed_answers), new, kept_answers)


def _with_pictures(options: str, files: list[UploadedFile], study: Study) -> str:
    """Keep the pictures, and return the typed options with each named as the study keeps it."""
    for file in files:
        named = re.compile(rf"\]\(<?{re.escape(str(file.name))}>?\)", re.IGNORECASE)
        if not named.search(options):
            raise InputError(f"No option shows {file.name}. Add one such as ![its description]({file.name}).")
        stored = add_picture(study, file.read(MAX_PICTURE_BYTES + 1), str(file.name))
        options = named.sub(f"](picture:{stored.hash})", options)
    return options


def _with_answers(step: Step, question: Question, answers: dict[str, str | None]) -> Step:
    """Return the step with these stored answers of the question, which are named by the step's fields."""
    given = {field: answer for field, answer in answers.items() if answer is not None}
    return changed(step, **{field: getattr(step, field) | {question.name: given[field]} for field in given})


def _with_question_of(other: Step, question: Question, step: Step) -> Step:
    """Return the step with the other's question at its end, and that question's answers."""
    answers = {field: getattr(other, field).get(question.name) for field in BY_QUESTION}
    return _with_answers(with_questions(step, [*step.questions, question]), question, answers)


def edit(request: HttpRequest, study: Study, block: int, step: int, slot: int | None = None) -> HttpResponse:
    design = draft_as_seen(request, study)
    address = (block, step) if slot is None else (block, step, slot)
    shown = part_at(design, address)
    type_name = chosen(request, TYPES) if slot is None else typed.type_of(shown)
    if type_name is None:
        return choice_page(request, "Add a question", study, TYPES)
    first_design, first_address = as_opened(request, study, address, depth=3)
    first_step = part_at(first_design, first_address[:2])
    opened = part_at(first_design, first_address) if len(first_address) == 3 else None
    stored = None
    if opened:
        stored = _as_typed(opened, first_step)
        stored["options"] = "\n".join(stored.get("options", ()))
    form = QuestionForm(type_name, design.blocks[block].role, *posted(request), stored=stored)

    def change(design: Design) -> Design:
        edited: Step = part_at(design, (block, step))
        at = len(edited.questions) if slot is None else slot
        if opened and slot is None:
            edited = _with_question_of(first_step, opened, edited)
        new = form.applied_to(edited, at, rivals_of(design, design.blocks[block]), study)
        return with_part(design, (block, step), lambda _: new)

    return editor_form(
        request,
        study,
        address,
        form,
        change,
        title=f"Add a question: {type_name}" if slot is None else "Edit the question",
        then=lambda _: (block, step),
        add_page="" if slot is None else f"add_question?from={type_name}",
        intro=TYPES[type_name],
    )


def described(step: Step, question: Question) -> dict[str, Any]:
    """Return the context of the template `editor/question`."""
    answer_format = question.format
    options = answer_format.options if isinstance(answer_format, Options) else ()
    if not options:
        values = answer_format.describe_values()
    elif all(option.value == option.label for option in options):
        values = "Stored as the words"
    else:
        values = f"Stored as {', '.join(option.value for option in options)}"
    return {
        "question": question,
        "type": typed.type_of(question),
        "options": options,
        "values": values,
        "right": answer_format.in_words(step.truths.get(question.name, "")),
    }


def _as_typed(question: Question, step: Step) -> dict[str, Any]:
    initial = typed.as_typed(question)
    for name, field in ANSWER_FIELDS.items():
        initial[name] = typed.answer_as_typed(question, getattr(step, field).get(question.name, ""))
    return initial
