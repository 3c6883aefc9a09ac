"""The editor's pages for the whole draft and for its blocks."""

import re
from itertools import combinations
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from models_engine.errors import InputError
from models_engine.questions.names import MAX_NAME, could_be_one_name
from studies.admin.domain_pages import domain_pages
from studies.admin.editor.base import (
    KeyField,
    PartForm,
    TextField,
    as_key,
    change_as_seen,
    crumbs_to,
    draft_as_seen,
    editor_form,
    part_as_opened,
    rows_under,
    url_of,
)
from studies.admin.editor.steps import factor_in, thumbnail
from studies.admin.owned import choice_page, chosen, posted, render_page
from studies.design import drafts
from studies.design.blank_study import BLOCK_KINDS, ready_made
from studies.design.checklist import checklist
from studies.design.drafts import draft_of
from studies.design.parts import (
    Address,
    changed,
    free_key,
    key_from,
    name_of,
    part_at,
    rearranged,
    with_children,
    with_part,
)
from studies.document import MAX_CONDITIONS, MAX_STEPS, MAX_TRIES, Block, Design, Role
from studies.languages import language_name
from studies.models import Study

ACTIONS = {"up": "Move up", "down": "Move down", "copy": "Copy", "delete": "Delete"}
DELETED = " deleted"
"""The fate of a condition that is not renamed. No name starts with a space."""
ROLE_NAMES = {kind.role: name for name, kind in reversed(BLOCK_KINDS.items())}


class BasicsForm(PartForm):
    title = forms.CharField(max_length=100, help_text="Shown to participants.")
    minutes = forms.IntegerField(
        min_value=1, max_value=1000, help_text="How long they are told that it takes."
    )
    contact = forms.CharField(
        max_length=200,
        required=False,
        help_text="Who runs the study and how to reach them. Shown at its end.",
    )
    conditions = TextField(
        max_length=MAX_CONDITIONS * (MAX_NAME + 1),
        widget=forms.Textarea({"rows": 3}),
        help_text="Their names, one to a line, or all on one line with commas between. Each person gets one, and "
        "sees the blocks that belong to it or to everyone. Participants never see the names.",
    )
    condition_factors = TextField(
        label="Factors of the conditions",
        required=False,
        max_length=100_000,
        widget=forms.Textarea({"rows": 3}),
        help_text="If the conditions cross several factors, a line for each, such as quick-cued: speed = quick | "
        "cue = yes. Each factor is a column in the data, and has its effect in the report.",
    )

    def clean_condition_factors(self) -> dict[str, dict[str, str]]:
        conditions = sorted(self.cleaned_data.get("conditions", ()), key=len, reverse=True)
        is_edited = self.cleaned_data["condition_factors"] != self.initial["condition_factors"]
        factors = {}
        for line in filter(None, map(str.strip, self.cleaned_data["condition_factors"].split("\n"))):
            condition = next((name for name in conditions if line.startswith(f"{name}:")), None)
            if condition is not None:
                factors[condition] = dict(
                    factor_in(pair.strip()) for pair in line[len(condition) + 1 :].split("|")
                )
            elif is_edited:
                raise forms.ValidationError(f"“{line}” must begin with one of the conditions, and a colon.")
        return factors

    def clean_conditions(self) -> list[str]:
        typed, before = self.cleaned_data["conditions"], self.initial["conditions"].split("\n")
        is_one_to_a_line = "\n" in typed or typed in before
        parts = typed.split("\n") if is_one_to_a_line else re.split("[,;]", typed)
        names = [as_key(name) for name in parts if name.strip()]
        if not names:
            raise forms.ValidationError("Name at least one.")
        for name, other in combinations(names, 2):
            if could_be_one_name(name, other) and not {name, other} <= set(before):
                raise forms.ValidationError(
                    f"“{name}” and “{other}” could be one name. Make them differ more."
                )
        return names

    def renamed(self, design: Design) -> dict[str, str]:
        """Return the new name of each renamed condition, by its old name.

        One new name in place of one old one is a renaming. With any more, the form asks what becomes of each.
        """
        names, before = self.cleaned_data["conditions"], design.conditions
        gone = [name for name in before if name not in names]
        new = [name for name in names if name not in before]
        if len(gone) == len(new) == 1 or not (gone and new):
            return dict(zip(gone, new, strict=False))
        gone = [name for name in gone if any(block.condition == name for block in design.blocks)]
        choices = [("", ""), *((each, each) for each in new), (DELETED, "nothing: it is deleted")]
        fates = {}
        for name in gone:
            field = f"becomes_{before.index(name)}"
            self.fields[field] = forms.ChoiceField(label=f"{name} becomes", choices=choices)
            fates[name] = self.data.get(field, "")
        if not all(fate in (DELETED, *new) for fate in fates.values()):
            raise InputError(f"Say below what becomes of {' and '.join(gone)}.")
        return {name: fate for name, fate in fates.items() if fate in new}


def outline(request: HttpRequest, study: Study) -> HttpResponse:
    design = drafts.draft_of(study)
    rows = rows_under(study, design, (), design.blocks)
    return render_page(
        request,
        "editor/outline",
        "Design",
        study,
        design=design,
        rows=[row | {"role": ROLE_NAMES[row["part"].role]} for row in rows],
        checklist=checklist(study, design),
        language=language_name(study.language),
        last_edit=study.edits.first(),
    )


def basics(request: HttpRequest, study: Study) -> HttpResponse:
    opened: Design = part_as_opened(request, study, (), depth=0)
    lines = (
        f"{condition}: {' | '.join(f'{name} = {level}' for name, level in levels.items())}"
        for condition, levels in opened.condition_factors.items()
        if levels
    )
    typed = {"conditions": "\n".join(opened.conditions), "condition_factors": "\n".join(lines)}
    form = BasicsForm(*posted(request), stored=dict(opened) | typed)

    def change(design: Design) -> Design:
        edited = form.edited
        fields = {name: edited[name] for name in BasicsForm.base_fields if name in edited}
        if "conditions" not in fields:
            return changed(design, **fields)
        conditions = fields["conditions"]
        renamed = form.renamed(design)
        factors = {renamed.get(name, name): levels for name, levels in design.condition_factors.items()}
        fields.setdefault(
            "condition_factors", {name: factors[name] for name in conditions if name in factors}
        )
        blocks = [
            changed(block, condition=renamed.get(block.condition or "", block.condition))
            for block in design.blocks
        ]
        if orphans := [block for block in blocks if block.condition not in (None, *conditions)]:
            raise InputError(
                f"“{orphans[0].title}” belongs to {orphans[0].condition}. Move or delete it first."
            )
        # The old names stay too, since the live version has them until this is published.
        stored = Study.objects.get(pk=study.pk)
        carried = {renamed[name]: quota for name, quota in stored.quotas.items() if name in renamed}
        # A folder's answers and predictions go on naming the condition as it was.
        earlier = {old: renamed.get(new, new) for old, new in stored.imported.get("renamed", {}).items()}
        imported = stored.imported | {"renamed": earlier | renamed} if renamed else stored.imported
        Study.objects.filter(pk=study.pk).update(quotas=stored.quotas | carried, imported=imported)
        return changed(design, blocks=blocks, **fields)

    intro = (
        "People are counted by their condition’s name, so a renamed one has all its places free again."
        if study.live
        else ""
    )
    return editor_form(
        request, study, (), form, change, title="Title and conditions", then=lambda _: (), intro=intro
    )


def arrange(request: HttpRequest, study: Study, address: Address) -> HttpResponse:
    action = request.POST.get("action", "")
    if action not in ACTIONS:
        raise BadRequest
    try:
        name = name_of(part_at(drafts.draft_of(study), address))[:60]
        summary = f"{ACTIONS[action]} “{name}”"
        change_as_seen(request, study, address, summary, lambda design: rearranged(design, address, action))
    except InputError as error:
        messages.error(request, str(error))
        return redirect(url_of(study, ()))
    if action == "delete":
        messages.success(request, f"Deleted “{name}”. Undo, at the foot of this page, brings it back.")
        return redirect(url_of(study, address[:-1]))
    return redirect(f"{url_of(study, address[:-1])}#row-{max(address[-1] - 1, 0)}")


def undo(request: HttpRequest, study: Study, edit_id: int) -> HttpResponse:
    messages.success(request, f"Undone: {drafts.undo(study, edit_id)}.")
    return redirect(url_of(study, ()))


class BlockForm(PartForm):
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
    tries = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=MAX_TRIES,
        initial=Block.model_fields["tries"].default,
        help_text="A wrong try leads back to the instructions, and the last ends the visit. Empty is unlimited.",
    )
    key = KeyField(
        "Made from the title if left empty. Blocks of different conditions that share a name are scored together."
    )

    def __init__(self, design: Design, role: Role, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if role not in (Role.PRACTICE, Role.TASK):
            del self.fields["per_person"], self.fields["feedback"]
        if role is not Role.QUIZ:
            del self.fields["tries"]
        choices = [("", "everyone"), *((name, f"condition {name}") for name in design.conditions)]
        self.fields["condition"].choices = choices  # type: ignore[attr-defined]

    def applied_to(self, block: Block, others: list[Block]) -> Block:
        given = dict(block) | self.edited
        condition = given["condition"] or None
        taken = [
            other.key
            for other in others
            if None in (condition, other.condition) or other.condition == condition
        ]
        key = given["key"] or free_key(key_from(given["title"], "block"), taken)
        if key in taken:
            raise InputError(f"The same people already see a block named {key}.")
        fields = {name: given[name] for name in ("title", "shuffle", "per_person", "feedback")}
        return changed(block, key=key, condition=condition, tries=given["tries"] or MAX_TRIES, **fields)


def show(request: HttpRequest, study: Study, block: int) -> HttpResponse:
    design = draft_of(study)
    shown: Block = part_at(design, (block,))
    from_domains: dict[str, Any] = {}
    for added in domain_pages():
        from_domains |= added.block_context(study, shown)
    rows = rows_under(study, design, (block,), shown.steps)
    for index, row in enumerate(rows):
        for added in domain_pages():
            row.update(added.row_context(study, row["part"], (block, index)))
    return render_page(
        request,
        "editor/block",
        shown.title,
        study,
        more_crumbs=crumbs_to(study, design, ()),
        index=block,
        shown=shown,
        role=ROLE_NAMES[shown.role],
        tries="unlimited tries" if shown.tries == MAX_TRIES else f"tries: {shown.tries}",
        rows=[row | thumbnail(row["part"]) | {"factors": row["part"].factors.values()} for row in rows],
        last_edit=study.edits.first(),
        **from_domains,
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
    opened: Block = part_as_opened(request, study, (block,), depth=1)
    stored = dict(opened) | {"tries": None if opened.tries == MAX_TRIES else opened.tries}
    form = BlockForm(design, opened.role, *posted(request), stored=stored)

    def change(design: Design) -> Design:
        others = [other for index, other in enumerate(design.blocks) if index != block]
        return with_part(design, (block,), lambda edited: form.applied_to(edited, others))

    return editor_form(
        request, study, (block,), form, change, title="Block settings", then=lambda _: (block,)
    )
