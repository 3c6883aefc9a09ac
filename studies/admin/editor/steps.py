"""A step's page, and its text, pictures and factors."""

import json
import re
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404

from models_engine.errors import InputError
from models_engine.media.files import read_part
from models_engine.media.stimulus import Media, Part, typed_cut
from models_engine.questions import Stimulus
from models_engine.questions.formats.base import format_number
from models_engine.scoring.inputs.factors import natural_order
from studies import jobs
from studies.admin.downloads import ManyFilesField
from studies.admin.editor.base import (
    KeyField,
    TextField,
    as_key,
    crumbs_to,
    draft_as_seen,
    editor_form,
    rows_under,
)
from studies.admin.editor.questions import described
from studies.admin.owned import admin_url, posted, render_page
from studies.catalog import media_file
from studies.design import markdown
from studies.design.drafts import draft_of
from studies.design.markdown import as_html
from studies.design.parts import MAX_TEXT, appended, changed, key_from, part_at, with_children, with_part
from studies.document import MAX_NAME, Design, Step
from studies.domains.media.own_files import served_by
from studies.modelling import media
from studies.models import Study
from studies.participation.ranges import ranged_response

MAX_FACTORS = 30


class StimulusFiles(ManyFilesField):
    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        return sorted(super().clean(data), key=lambda file: natural_order(str(file.name))) if data else []


class StepForm(forms.Form):
    title = forms.CharField(max_length=200, help_text="The heading of the screen.")
    text = TextField(
        required=False,
        max_length=MAX_TEXT,
        widget=forms.Textarea({"rows": 12}),
        help_text="Markdown: **bold**, a blank line between paragraphs, - for a list, [words](https://…) for a link.",
    )
    stimulus = StimulusFiles(
        label="Stimulus",
        required=False,
        help_text="Pictures, GIFs, videos or sounds, shown in the order of their names. They replace any it has.",
    )
    no_stimulus = forms.BooleanField(label="Remove the stimulus", required=False)
    cut = forms.CharField(
        required=False,
        max_length=40,
        help_text="Where a video or sound stops: 95.5 or 1:35. Empty plays it all.",
    )
    scenario = forms.CharField(
        required=False,
        max_length=MAX_NAME,
        help_text="Steps that share one stay together and in order. A later cut plays on from the earlier one.",
    )
    picture = forms.FileField(
        label="Add a picture",
        required=False,
        widget=forms.FileInput({"accept": ",".join(markdown.MEDIA_TYPES.values())}),
        help_text="PNG, JPEG, GIF or WebP. A line for it is added at the end of the text, which you can move.",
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
    key = KeyField("The data’s trial column. Made from the title if left empty.")

    def clean_factors(self) -> dict[str, str]:
        factors: dict[str, str] = {}
        for line in filter(str.strip, self.cleaned_data["factors"].split("\n")):
            pair = re.fullmatch(r"([^=:]*[^=:\s][^=:]*)[=:]\s*(\S.*)", line.strip())
            if pair is None:
                raise forms.ValidationError(f"Write “{line}” as name = level.")
            if factors.setdefault(as_key(pair[1]), pair[2]) != pair[2]:
                raise forms.ValidationError(f"{pair[1].strip()} has two levels.")
        if len(factors) > MAX_FACTORS:
            raise forms.ValidationError(f"A step may have {MAX_FACTORS} factors.")
        return factors

    def clean(self) -> None:
        if self.cleaned_data.get("picture_words") and not self.files.get("picture"):
            self.add_error("picture", "Choose the picture, or empty its description.")

    def applied_to(self, step: Step, study: Study, others: list[Step]) -> Step:
        fields = {name: self.cleaned_data[name] for name in ("title", "text", "factors", "scenario")}
        if "stimulus" in self.fields:
            fields |= {"stimulus": self._stimulus(step, study), "cut": typed_cut(self.cleaned_data["cut"])}
        if fields["text"] == step.text.strip():
            fields["text"] = step.text
        if file := self.cleaned_data["picture"]:
            stored = markdown.add_picture(study, file.read(markdown.MAX_BYTES + 1), file.name)
            words = re.sub(r"([\\\[\]`<])", r"\\\1", self.cleaned_data["picture_words"])
            fields["text"] = f"{fields['text']}\n\n![{words}](picture:{stored.hash})".lstrip()
        key = self.cleaned_data["key"]
        if key in (other.key for other in others):
            raise InputError(f"This block already has a step named {key}.")
        return changed(step, key=key or step.key, **fields)

    def fit_to(self, stimulus: Stimulus | None) -> None:
        """Other kinds of stimulus have editors of their own."""
        for name in ("stimulus", "no_stimulus", "cut"):
            if not isinstance(stimulus, Media) and (stimulus or name == "no_stimulus"):
                del self.fields[name]

    def _stimulus(self, step: Step, study: Study) -> Stimulus | None:
        if files := self.cleaned_data["stimulus"]:
            return Media.read({"parts": [_kept(file, study.owner_id) for file in files]})
        return None if self.cleaned_data.get("no_stimulus") else step.stimulus


def _kept(file: UploadedFile, owner_id: int) -> Part:
    if (file.size or 0) > media.MAX_RECORDING_BYTES:
        raise InputError(f"{file.name} is larger than the limit of {media.MAX_RECORDING_BYTES // 2**30} GB.")
    digest = media.keep(owner_id, "files", file.chunks(media.CHUNK_BYTES))
    return read_part(media.path_of(owner_id, "files", digest), str(file.name))


def thumbnail(step: Step) -> dict[str, Any]:
    """The whole stimulus, for the researcher's eyes."""
    if not (step.stimulus and step.stimulus.has_thumbnail):
        return {}
    return {
        "thumbnail": json.dumps(step.stimulus.for_player()),
    }


def show(request: HttpRequest, study: Study, block: int, step: int) -> HttpResponse:
    design = draft_of(study)
    shown: Step = part_at(design, (block, step))
    rows = rows_under(study, design, (block, step), shown.questions)
    return render_page(
        request,
        "editor/step",
        shown.title,
        study,
        more_crumbs=crumbs_to(study, design, (block,)),
        study=study,
        block_index=block,
        block_title=design.blocks[block].title,
        index=step,
        shown=shown,
        factors=shown.factors.items(),
        text=as_html(shown.text, admin_url(study, "picture", "-").removesuffix("-")),
        rows=[row | described(shown, row["part"]) for row in rows],
        last_edit=study.edits.first(),
        served=[
            (part.type, admin_url(study, "step_file", block, step, name))
            for name, part in served_by(shown).items()
        ],
        jobs=jobs.worth_showing(study.jobs.filter(name="media")),
        **thumbnail(shown),
    )


def edit(request: HttpRequest, study: Study, block: int, step: int | None = None) -> HttpResponse:
    design = draft_as_seen(request, study)
    if step is None:
        form = StepForm(*posted(request), initial={"title": part_at(design, (block,)).title})
        form.fit_to(None)

        def add(design: Design) -> Design:
            blank = Step(key=key_from(form.cleaned_data["title"], "step"), title="")
            return appended(design, block, [form.applied_to(blank, study, list(design.blocks[block].steps))])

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

    shown: Step = part_at(design, (block, step))
    factors = "\n".join(f"{name} = {level}" for name, level in shown.factors.items())
    form = StepForm(
        *posted(request),
        initial={"title": shown.title, "text": shown.text, "key": shown.key, "factors": factors}
        | {"scenario": shown.scenario, "cut": "" if shown.cut is None else format_number(shown.cut)},
    )
    form.fit_to(shown.stimulus)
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
    return HttpResponse(bytes(found.data), content_type=found.media_type)
