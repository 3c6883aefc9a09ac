"""What a study's pages show of its clips and its own files, and the form fields that upload those files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from PIL.Image import Image

from models_engine.errors import InputError
from models_engine.media.files import read_part
from models_engine.media.own_page import OwnPage
from models_engine.media.stimulus import Media, Part, typed_cut
from models_engine.media.video.clip import Clip
from models_engine.questions import Stimulus
from models_engine.questions.formats.base import format_number
from models_engine.scoring.inputs.factors import natural_order
from studies import jobs
from studies.admin.domain_pages import DomainPages
from studies.admin.downloads import ManyFilesField
from studies.admin.owned import GET, POST, admin_url
from studies.catalog import media_file
from studies.design.across_versions import published_steps
from studies.design.faults import spoilers
from studies.document import Design, Step
from studies.domains.media import clips
from studies.domains.media.clips import bring_into_step, clips_of, is_out_of_step
from studies.domains.media.folder_pages import is_page, typed_parameters, uploaded_page, with_parameters
from studies.domains.media.own_files import served_by
from studies.domains.media.thumbnails import picture_of
from studies.modelling import media
from studies.models import Study
from studies.models.design import load_design
from studies.participation.ranges import ranged_response


def make_clips(request: HttpRequest, study: Study) -> HttpResponse:
    bring_into_step(study)
    clips.queue_clips(study)
    return redirect(admin_url(study))


def draft_clip(request: HttpRequest, study: Study) -> HttpResponseBase:
    name = request.GET.get("name", "")
    if not study.draft_id or name not in clips_of(load_design(study.draft_id)):
        raise Http404
    return ranged_response(request, media.path_of(study.owner_id, "clips", f"{name}.mp4"), "video/mp4")


def item_clip(request: HttpRequest, study: Study, item: str, name: str) -> HttpResponseBase:
    """Serve an item's clip to the report, which plays those on which people and a model differ most."""
    for step in published_steps(study):
        if item in step.item_ids and (found := media_file(study.owner_id, step, name)):
            return ranged_response(request, *found)
    raise Http404


def problems(design: Design) -> list[str]:
    spoiled = [spoiler.message for spoiler in spoilers(design) if isinstance(spoiler.stimulus, Clip)]
    return list(dict.fromkeys([*spoiled, *clips.lost_feedback(design)]))


def _clips_overview(study: Study) -> dict[str, Any]:
    """Describe the clips of the draft and of the live version, of which a restored database may lack some."""
    recipes = {study.draft_id: study.recipe} if study.draft_id else {}
    if study.live:
        recipes.setdefault(study.live.content_id, study.live.recipe)
    designs = [load_design(each) for each in recipes]
    wanted = {name: clip for design in designs for name, clip in clips_of(design).items()}
    if not wanted:
        return {}
    missing = {clip.name for design in designs for clip in clips.missing_clips(study.owner_id, design)}
    stale = [is_out_of_step(study, load_design(each), recipe) for each, recipe in recipes.items()]
    job = jobs.latest("media", study_id=study.pk)
    is_being_made = job is not None and job.is_active
    return {
        "count": len(wanted),
        "made": len(wanted) - len(missing),
        "minutes": max(1, round(sum(clip.plays_s for clip in wanted.values()) / 60)),
        "needs_making": stale[0] or (bool(missing) and not is_being_made),
        "is_out_of_step": any(stale),
        "problems": problems(designs[0]) if study.draft_id else [],
    }


class StimulusFiles(ManyFilesField):
    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        return sorted(super().clean(data), key=lambda file: natural_order(str(file.name)))


def _stored_part(file: UploadedFile, owner_id: int) -> Part:
    if (file.size or 0) > media.MAX_RECORDING_BYTES:
        raise InputError(f"{file.name} is larger than the limit of {media.MAX_RECORDING_BYTES // 2**30} GB.")
    digest = media.keep(owner_id, "files", file.chunks(media.CHUNK_BYTES))
    return read_part(media.path_of(owner_id, "files", digest), str(file.name))


class MediaPages(DomainPages):
    routes = (
        ("make_clips", "clips/make/", make_clips, POST),
        ("clip", "clips/clip.mp4", draft_clip, GET),
        ("item_clip", "items/<str:item>/<str:name>", item_clip, GET),
    )

    def overview_context(self, study: Study) -> dict[str, Any]:
        return {"video": _clips_overview(study)}

    def row_context(self, study: Study, step: Step, address: tuple[int, int]) -> dict[str, Any]:
        # The copy's name is in the address, so that a browser does not show a picture that has been replaced.
        pictures = [
            f"{admin_url(study, 'step_file', *address, name)}?{part.made_name[:12]}"
            for name, part in served_by(step).items()
            if part.type == "picture" and media.path_of(study.owner_id, "clips", part.made_name).is_file()
        ]
        return {"pictures": pictures}

    def step_context(self, study: Study, step: Step, address: tuple[int, int]) -> dict[str, Any]:
        files = [
            (part.type, admin_url(study, "step_file", *address, name))
            for name, part in served_by(step).items()
        ]
        page = step.stimulus if isinstance(step.stimulus, OwnPage) else None
        shown = {"own_files": files, "own_page": page, "page_parameters": page and typed_parameters(page)}
        return shown | {"media_jobs": jobs.worth_showing(study.jobs.filter(name="media"))}

    def thumbnails(self, stimulus: Stimulus, files: Mapping[str, Path]) -> list[Image]:
        parts = stimulus.parts if isinstance(stimulus, Media) else ()
        return [picture for part in parts if (picture := picture_of(part, files[part.file]))]

    def step_fields(self, step: Step | None) -> dict[str, forms.Field]:
        stimulus = step and step.stimulus
        # Other kinds of stimulus have editors of their own.
        if stimulus and not isinstance(stimulus, Media | OwnPage):
            return {}
        fields: dict[str, forms.Field] = {}
        fields["stimulus"] = StimulusFiles(
            label="Stimulus",
            required=False,
            help_text="Pictures, GIFs, videos or sounds, shown in the order of their names. Or an HTML page of "
            "your own, with its scripts and pictures. They replace any that it has.",
        )
        if stimulus:
            fields["no_stimulus"] = forms.BooleanField(label="Remove the stimulus", required=False)
        fields["cut"] = forms.CharField(
            required=False,
            max_length=40,
            initial=format_number(step.cut) if step and step.cut is not None else "",
            help_text="Where a video or sound stops: 95.5 or 1:35. Empty plays it all.",
        )
        fields["parameters"] = forms.CharField(
            required=False,
            widget=forms.Textarea({"rows": 2}),
            initial=typed_parameters(stimulus) if isinstance(stimulus, OwnPage) else "",
            help_text='For a page of your own, as JSON: {"size": 5}.',
        )
        return fields

    def step_stimulus(
        self, study: Study, step: Step, entered: dict[str, Any]
    ) -> tuple[Stimulus | None, float | None]:
        stimulus = None if entered.get("no_stimulus") else step.stimulus
        if any(is_page(str(file.name)) for file in entered["stimulus"]):
            stimulus = uploaded_page(entered["stimulus"], entered["parameters"], study.owner_id)
        elif entered["stimulus"]:
            stimulus = Media.read(
                {"parts": [_stored_part(file, study.owner_id) for file in entered["stimulus"]]}
            )
        elif isinstance(stimulus, OwnPage):
            stimulus = with_parameters(stimulus, entered["parameters"], study.owner_id)
        elif entered["parameters"] and not entered.get("no_stimulus"):
            raise InputError("Parameters are for a page of your own. Choose its HTML file as the stimulus.")
        return stimulus, typed_cut(entered["cut"])
