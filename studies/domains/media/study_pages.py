"""A study's video pages."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from models_engine.media.video.clip import Clip
from studies import jobs
from studies.admin.owned import FORM, GET, POST, Page, admin_url
from studies.catalog import media_file
from studies.design.faults import spoilers
from studies.document import Design
from studies.domains.media import clips
from studies.domains.media.clips import bring_into_step, clips_of, is_out_of_step
from studies.domains.usar import study_pages
from studies.domains.usar.decision_points import has_decision_points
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
    """For the report, which plays the items on which people and a model differ most."""
    for version in study.published_versions():
        for _, step in version.design.steps():
            if item in step.item_ids and (found := media_file(study.owner_id, step, name)):
                return ranged_response(request, *found)
    raise Http404


PAGES: tuple[tuple[str, str, Page, list[str]], ...] = (
    ("points", "points/", study_pages.page, FORM),
    ("still", "points/frame.jpg", study_pages.still, GET),
    ("make_clips", "clips/make/", make_clips, POST),
    ("clip", "clips/clip.mp4", draft_clip, GET),
    ("item_clip", "items/<str:item>/<str:name>", item_clip, GET),
)


def problems(design: Design) -> list[str]:
    spoiled = [spoiler.message for spoiler in spoilers(design) if isinstance(spoiler.stimulus, Clip)]
    return list(dict.fromkeys([*spoiled, *clips.lost_feedback(design)]))


def context(study: Study) -> dict[str, Any]:
    """The clips of the draft and of the live version, of which a restored database may lack some."""
    recipes = {study.draft_id: study.recipe} if study.draft_id else {}
    if study.live:
        recipes.setdefault(study.live.content_id, study.live.recipe)
    designs = [load_design(each) for each in recipes]
    wanted = {name: clip for design in designs for name, clip in clips_of(design).items()}
    has_points = has_decision_points(study)
    if not (wanted or has_points):
        return {}
    missing = {clip.name for design in designs for clip in clips.missing_clips(study.owner_id, design)}
    stale = [is_out_of_step(study, load_design(each), recipe) for each, recipe in recipes.items()]
    working = (jobs.latest(name, study_id=study.pk) for name in ("clips", "video_demo"))
    return {
        "video": {
            "count": len(wanted),
            "made": len(wanted) - len(missing),
            "minutes": max(1, round(sum(clip.plays_s for clip in wanted.values()) / 60)),
            "needs_making": stale[:1] == [True]
            or (bool(missing) and not any(job and job.is_active for job in working)),
            "is_out_of_step": any(stale),
            "has_points": has_points,
            "problems": problems(designs[0]) if study.draft_id else [],
        }
    }
