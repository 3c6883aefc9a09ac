"""Adding and editing a question."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from pydantic.fields import FieldInfo

from models_engine.questions import Question, typed
from models_engine.questions.formats import QUESTION_TYPES
from models_engine.questions.formats.options import MAX_LABEL, Options
from models_engine.questions.formats.text import MAX_TEXT_LENGTH
from studies.admin.editor.base import KeyField, TextField, draft_as_seen, editor_form
from studies.admin.owned import choice_page, chosen, posted
from studies.admin.parameter_form import form_field
from studies.design.parts import changed, name_for, part_at, rivals_of, with_part, with_question
from studies.document import Design, Role, Step
from studies.models import Study

TYPES = {name: question_type.summary for name, (_, question_type) in QUESTION_TYPES.items()}
CODES = {
    "unknown": "where that is plainly meant",
    "true": "yes: what comes before a = is a code",
    "false": "no: each line is all words",
}


class QuestionForm(forms.Form):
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
    key = KeyField(
        "Made from the question if left empty. The report pools a block’s questions that share a name.",
        hyphens=False,
    )

    def __init__(self, type_name: str, role: Role, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.type_name, self.role = type_name, role
        answer_format, self.question_type = QUESTION_TYPES[type_name]
        self.fields["right"].help_text += f" {self.question_type.help.get('right', '')}".rstrip()
        del self.fields["right" if role is Role.CONSENT else "declines"]
        for name in self.question_type.fields:
            self.fields[name] = self._setting_field(name, answer_format.model_fields[name])
        if "options" in self.fields:
            widget = forms.NullBooleanSelect()
            widget.choices = list(CODES.items())
            self.fields["codes"] = forms.NullBooleanField(widget=widget)
        self.order_fields(["prompt", *self.question_type.fields, "codes"])

    def _setting_field(self, name: str, declared: FieldInfo) -> forms.Field:
        initial = self.question_type.initial.get(name, None if declared.is_required() else declared.default)
        field = (
            TextField(max_length=50_000, initial=initial)
            if name == "options"
            else form_field(name, declared, initial)
        )
        field.help_text = self.question_type.help.get(name) or declared.description or ""
        return field

    def applied_to(self, step: Step, slot: int, rivals: list[Question]) -> Step:
        given = self.cleaned_data
        old = step.questions[slot] if slot < len(step.questions) else None
        new = typed.typed_question(
            self.type_name,
            given | {"options": given.get("options", "").split("\n")},
            old,
            key=given["key"] or "question",
            prompt=given["prompt"],
            required=given["required"],
        )
        if not given["key"]:
            others = [asked for asked in rivals if asked is not old]
            beside = [asked for asked in step.questions if asked is not old]
            new = changed(new, key=name_for(new, others, beside, pooled=self.role is Role.TASK))
        return with_question(
            step, slot, new, right=given.get("right", ""), declines=given.get("declines", "")
        )


def edit(request: HttpRequest, study: Study, block: int, step: int, slot: int | None = None) -> HttpResponse:
    design = draft_as_seen(request, study)
    address = (block, step) if slot is None else (block, step, slot)
    shown = part_at(design, address)
    type_name = chosen(request, TYPES) if slot is None else typed.type_of(shown)
    if type_name is None:
        return choice_page(request, "Add a question", study, TYPES)
    initial = {} if slot is None else _as_typed(shown, part_at(design, (block, step)))
    form = QuestionForm(type_name, design.blocks[block].role, *posted(request), initial=initial)

    def change(design: Design) -> Design:
        edited: Step = part_at(design, (block, step))
        at = len(edited.questions) if slot is None else slot
        new = form.applied_to(edited, at, rivals_of(design, design.blocks[block]))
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
    initial["options"] = "\n".join(initial.get("options", ()))
    for name, answers in (("right", step.truths), ("declines", step.declines)):
        initial[name] = typed.answer_as_typed(question, answers.get(question.name, ""))
    return initial
