"""A step's page, and its text, pictures and factors."""

import json
import re
from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404

from models_engine.errors import InputError
from models_engine.pictures import FORMATS_IN_WORDS
from models_engine.tables import column_name
from studies.admin.domain_pages import domain_pages
from studies.admin.editor.base import (
    KeyField,
    PartForm,
    TextField,
    as_key,
    crumbs_to,
    draft_as_seen,
    editor_form,
    part_as_opened,
    rows_under,
)
from studies.admin.editor.questions import described
from studies.admin.owned import admin_url, posted, render_page
from studies.catalog import media_file
from studies.design import markdown
from studies.design.drafts import draft_of
from studies.design.markdown import as_html
from studies.design.parts import (
    MAX_QUESTIONS,
    MAX_TEXT,
    appended,
    changed,
    key_from,
    part_at,
    with_children,
    with_part,
)
from studies.design.presentation import in_words
from studies.document import MAX_NAME, MAX_PLAYS, MAX_TIME_LIMIT_S, Design, Step
from studies.models import Study
from studies.participation.ranges import ranged_response

MAX_FACTORS = 30
AS_ENTERED = ("title", "text", "text_above", "scenario")
PRESENTATION = ("plays", "playback", "time_limit_s", "labels", "sides", "ask")


def factor_in(line: str) -> tuple[str, str]:
    """Return a line's name and level. A = between spaces divides them, or else the first = or colon."""
    pair = re.fullmatch(r"(.+?) = \s*(\S.*)", line) or re.fullmatch(r"([^=:]+)[=:]\s*(\S.*)", line)
    if pair is None:
        raise forms.ValidationError(f"Write “{line}” as name = level.")
    return as_key(pair[1]), pair[2]


class StepForm(PartForm):
    title = forms.CharField(max_length=200, help_text="The heading of the screen.")
    text = TextField(
        required=False,
        max_length=MAX_TEXT,
        widget=forms.Textarea({"rows": 12}),
        help_text="Shown as typed, with Markdown: **bold**, ## for a heading, - for a list, "
        "[words](https://…) for a link.",
    )
    scenario = forms.CharField(
        required=False,
        max_length=MAX_NAME,
        help_text="Steps that share one stay together and in order. A later cut plays on from the earlier one.",
    )
    picture = forms.FileField(
        label="Add a picture",
        required=False,
        widget=forms.FileInput({"accept": "image/*"}),
        help_text=f"{FORMATS_IN_WORDS}. A line for it is added at the end of the text, which you can move.",
    )
    picture_words = forms.CharField(
        label="What the picture shows",
        required=False,
        max_length=500,
        help_text="For people who cannot see it.",
    )
    factors = TextField(
        required=False,
        max_length=5000,
        widget=forms.Textarea({"rows": 2}),
        help_text="One to a line, such as difficulty = hard. Each is a column in the data, and the report "
        "breaks accuracy down by it.",
    )
    text_above = TextField(
        label="Text above the stimulus",
        required=False,
        max_length=MAX_TEXT,
        widget=forms.Textarea({"rows": 2}),
    )
    plays = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=MAX_PLAYS,
        initial=1,
        help_text="How often a walk, film or sound is played before the questions appear.",
    )
    playback = forms.ChoiceField(
        required=False,
        choices=[("play", "It plays by itself"), ("step", "People step through it, back and forth")],
        help_text="Stepping takes a walk, one animated GIF, or several pictures.",
    )
    time_limit_s = forms.FloatField(
        label="Time limit (seconds)",
        required=False,
        min_value=0.1,
        max_value=MAX_TIME_LIMIT_S,
        help_text="From when the questions appear. No answer in time is recorded as timed_out. A step with no "
        "question is shown for just this long.",
    )
    labels = TextField(
        required=False,
        max_length=2000,
        widget=forms.Textarea({"rows": 2}),
        help_text="A name for each of the stimulus’s files, one to a line, from left to right.",
    )
    sides = forms.ChoiceField(
        required=False,
        choices=[("fixed", "The same for everyone"), ("random", "Swapped for half the people")],
        help_text="For two files. The labels keep their places, and answers are stored as if nothing had moved.",
    )
    ask = forms.IntegerField(
        label="Questions to ask",
        required=False,
        min_value=1,
        max_value=MAX_QUESTIONS,
        help_text="How many of the questions that share a name each person gets, in random order. Empty asks all.",
    )
    key = KeyField("The data’s trial column. Made from the title if left empty.")

    def __init__(self, step: Step | None, *args: Any, **kwargs: Any) -> None:
        """`step` is None for a new one."""
        factors = step.factors.items() if step else ()
        self.factor_lines = {f"{name} = {level}".strip(): (name, level) for name, level in factors}
        stored = None
        if step:
            stored = {name: getattr(step, name) for name in (*AS_ENTERED, *PRESENTATION, "key")}
            stored["labels"] = "\n".join(step.labels)
            stored["factors"] = "\n".join(self.factor_lines)
        super().__init__(*args, stored=stored, **kwargs)
        self.stimulus_editor = None
        self.stimulus_fields: list[str] = []
        for added in domain_pages():
            if fields := added.step_fields(step):
                self.stimulus_editor, self.stimulus_fields = added, list(fields)
                self.fields.update(fields)
                self.order_fields(["title", "text", *fields])
                break

    def clean_labels(self) -> list[str]:
        return [label.strip() for label in re.split(r"[|\n]", self.cleaned_data["labels"]) if label.strip()]

    def clean_factors(self) -> dict[str, str]:
        factors: dict[str, str] = {}
        spellings: dict[str, str] = {}
        for line in filter(None, map(str.strip, self.cleaned_data["factors"].split("\n"))):
            name, level = self.factor_lines.get(line) or factor_in(line)
            if spellings.setdefault(column_name(name), name) != name:
                other = spellings[column_name(name)]
                raise forms.ValidationError(
                    f"“{other}” and “{name}” would be read as one column. Rename one."
                )
            if factors.setdefault(name, level) != level:
                raise forms.ValidationError(f"{name} has two levels.")
        if len(factors) > MAX_FACTORS:
            raise forms.ValidationError(f"A step may have {MAX_FACTORS} factors.")
        return factors

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("picture_words") and not self.files.get("picture"):
            self.add_error("picture", "Choose the picture, or empty its description.")

    def applied_to(self, step: Step, study: Study, others: list[Step]) -> Step:
        edited = self.edited
        fields = {name: edited.get(name, getattr(step, name)) for name in (*AS_ENTERED, "factors")}
        fields |= {
            name: edited[name] or Step.model_fields[name].default for name in PRESENTATION if name in edited
        }
        if self.stimulus_editor and edited.keys() & self.stimulus_fields:
            fields["stimulus"], fields["cut"] = self.stimulus_editor.step_stimulus(
                study, step, self.cleaned_data
            )
            # A stand-in is an account of one stimulus at one cut, and could give another's outcome away.
            if step.stand_in and (fields["stimulus"], fields["cut"]) != (step.stimulus, step.cut):
                fields |= {"stand_in": None, "description": ""}
        if fields.get("text", step.text) != step.text:
            fields |= {"is_commonmark": False, "has_study_direction": False}
        if file := self.cleaned_data["picture"]:
            stored = markdown.add_picture(study, file.read(markdown.MAX_PICTURE_BYTES + 1), file.name)
            words = re.sub(r"([\\\[\]`<])", r"\\\1", self.cleaned_data["picture_words"])
            fields["text"] = f"{fields['text']}\n\n![{words}](picture:{stored.hash})".lstrip()
        key = edited.get("key", "")
        if key in (other.key for other in others):
            raise InputError(f"This block already has a step named {key}.")
        return changed(step, key=key or step.key, **fields)


def thumbnail(step: Step) -> dict[str, Any]:
    """Return the template's context for drawing the whole stimulus, which only the researcher sees."""
    if not (step.stimulus and step.stimulus.has_thumbnail):
        return {}
    return {"thumbnail": json.dumps(step.stimulus.for_player())}


def show(request: HttpRequest, study: Study, block: int, step: int) -> HttpResponse:
    design = draft_of(study)
    shown: Step = part_at(design, (block, step))
    rows = rows_under(study, design, (block, step), shown.questions)
    pictures_url = admin_url(study, "picture", "-").removesuffix("-")
    from_domains: dict[str, Any] = {}
    for added in domain_pages():
        from_domains |= added.step_context(study, shown, (block, step))
    return render_page(
        request,
        "editor/step",
        shown.title,
        study,
        more_crumbs=crumbs_to(study, design, (block,)),
        block_index=block,
        block_title=design.blocks[block].title,
        index=step,
        shown=shown,
        factors=shown.factors.items(),
        text=as_html(shown, pictures_url, shown.whole_text),
        pictures_url=pictures_url,
        presentation=in_words(shown),
        rows=[row | described(shown, row["part"]) for row in rows],
        last_edit=study.edits.first(),
        **thumbnail(shown),
        **from_domains,
    )


def edit(request: HttpRequest, study: Study, block: int, step: int | None = None) -> HttpResponse:
    design = draft_as_seen(request, study)
    address = (block,) if step is None else (block, step)
    opened: Step | None = part_as_opened(request, study, address, depth=2)
    form = StepForm(opened, *posted(request), initial={"title": part_at(design, (block,)).title})
    if step is None:

        def add(design: Design) -> Design:
            start = opened or Step(key=key_from(form.cleaned_data["title"], "step"), title="")
            return appended(design, block, [form.applied_to(start, study, list(design.blocks[block].steps))])

        return editor_form(
            request,
            study,
            (block,),
            form,
            add,
            title="Add a step",
            then=lambda design: (block, len(design.blocks[block].steps) - 1),
            intro="A step is one screen. You can add its questions next.",
            verb="Add",
        )

    form.fields["block"] = forms.TypedChoiceField(
        choices=[
            (index, f"{each.title} ({each.condition or 'everyone'})")
            for index, each in enumerate(design.blocks)
        ],
        coerce=int,
        initial=block,
        help_text="Choose another to move the step to its end.",
    )

    def change(design: Design) -> Design:
        target = form.cleaned_data["block"]
        others = [
            other
            for at, other in enumerate(part_at(design, (target,)).steps)
            if (target, at) != (block, step)
        ]
        new = form.applied_to(part_at(design, (block, step)), study, others if target == block else [])
        if target == block:
            return with_part(design, (block, step), lambda _: new)
        return appended(
            with_children(design, (block,), lambda old: old[:step] + old[step + 1 :]), target, [new]
        )

    def then(design: Design) -> tuple[int, ...]:
        return (block, step) if form.cleaned_data["block"] == block else (form.cleaned_data["block"],)

    return editor_form(
        request,
        study,
        (block, step),
        form,
        change,
        title="Edit the step",
        then=then,
        add_page="add_step",
    )


def stimulus_file(request: HttpRequest, study: Study, block: int, step: int, name: str) -> HttpResponseBase:
    if found := media_file(study.owner_id, part_at(draft_of(study), (block, step)), name):
        return ranged_response(request, *found)
    raise Http404


def picture(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    found = get_object_or_404(study.pictures.all(), hash=name)
    return HttpResponse(*found.as_shown)
