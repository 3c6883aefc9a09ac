"""A block's page, and its settings."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from models_engine.errors import InputError
from studies import jobs
from studies.admin.choice_page import choice_page, chosen
from studies.admin.editor.base import KeyField, crumbs_to, draft_as_seen, editor_form, rows_under
from studies.admin.editor.outline import ROLE_NAMES
from studies.admin.editor.steps import thumbnail
from studies.admin.owned import posted, render_page
from studies.design.blank_study import BLOCK_KINDS, ready_made
from studies.design.drafts import draft_of
from studies.design.parts import changed, free_key, key_from, part_at, with_children, with_part
from studies.document import MAX_STEPS, Block, Design, Role
from studies.models import Study


class BlockForm(forms.Form):
    title = forms.CharField(max_length=100, help_text="Shown beside the participant’s progress bar.")
    condition = forms.ChoiceField(label="Shown to", required=False)
    shuffle = forms.BooleanField(
        label="Shuffle the steps",
        required=False,
        help_text="Each participant gets their own order of the steps that ask something.",
    )
    per_person = forms.IntegerField(
        label="Scenarios for each person",
        required=False,
        min_value=1,
        max_value=MAX_STEPS,
        help_text="Each newcomer gets those that the fewest people hold, which makes up for drop-outs. "
        "A step in no scenario counts as one. Empty gives everyone all.",
    )
    feedback = forms.BooleanField(
        label="Feedback with points",
        required=False,
        help_text="After each scenario, people are told its right answers and their points.",
    )
    key = KeyField(
        "Made from the title if left empty. Blocks of different conditions that share a name are scored together."
    )

    def __init__(self, design: Design, role: Role, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if role is not Role.TASK:
            del self.fields["per_person"], self.fields["feedback"]
        choices = [("", "everyone"), *((name, f"condition {name}") for name in design.conditions)]
        self.fields["condition"].choices = choices  # type: ignore[attr-defined]

    def applied_to(self, block: Block, others: list[Block]) -> Block:
        condition = self.cleaned_data["condition"] or None
        taken = [
            other.key
            for other in others
            if None in (condition, other.condition) or other.condition == condition
        ]
        key = self.cleaned_data["key"] or free_key(key_from(self.cleaned_data["title"], "block"), taken)
        if key in taken:
            raise InputError(f"The same people already see a block named {key}.")
        fields = {
            name: self.cleaned_data[name]
            for name in ("title", "shuffle", "per_person", "feedback")
            if name in self.fields
        }
        return changed(block, key=key, condition=condition, **fields)


def show(request: HttpRequest, study: Study, block: int) -> HttpResponse:
    design = draft_of(study)
    shown: Block = part_at(design, (block,))
    generating = study.jobs.filter(name="add_gridworlds", document__arguments__block_key=shown.key)
    rows = rows_under(study, design, (block,), shown.steps)
    return render_page(
        request,
        "editor/block",
        shown.title,
        study,
        more_crumbs=crumbs_to(study, design, ()),
        study=study,
        index=block,
        shown=shown,
        role=ROLE_NAMES[shown.role],
        rows=[row | thumbnail(row["part"]) | {"factors": row["part"].factors.values()} for row in rows],
        jobs=jobs.worth_showing(generating),
        last_edit=study.edits.first(),
    )


def add(request: HttpRequest, study: Study) -> HttpResponse:
    name = chosen(request, BLOCK_KINDS)
    if name is None:
        return choice_page(
            request, "Add a block", study, {key: offered.summary for key, offered in BLOCK_KINDS.items()}
        )
    kind = BLOCK_KINDS[name]
    ready = ready_made(kind)
    initial = {"title": ready.title, "key": ready.key} if ready else {"title": kind.title}
    form = BlockForm(draft_of(study), kind.role, *posted(request), initial=initial)
    start = ready or Block(key="new", title=kind.title, role=kind.role)
    return editor_form(
        request,
        study,
        (),
        form,
        lambda design: with_children(design, (), lambda blocks: [*blocks, form.applied_to(start, blocks)]),
        title=f"Add a block: {name}",
        then=lambda design: (len(design.blocks) - 1,),
        intro=kind.summary,
        verb="Add",
    )


def edit(request: HttpRequest, study: Study, block: int) -> HttpResponse:
    design = draft_as_seen(request, study)
    form = BlockForm(
        design, part_at(design, (block,)).role, *posted(request), initial=dict(part_at(design, (block,)))
    )

    def change(design: Design) -> Design:
        others = [other for index, other in enumerate(design.blocks) if index != block]
        return with_part(design, (block,), lambda edited: form.applied_to(edited, others))

    return editor_form(
        request, study, (block,), form, change, title="Block settings", then=lambda _: (block,)
    )
