"""The pages that a search-and-rescue study has of its own.

On one, a researcher adds, moves and drops decision points. The others offer the labels that participants gave to
utterances, as a download and to train on.
"""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from models_engine import usar
from models_engine.errors import InputError
from models_engine.media.video.clip import Source
from models_engine.questions import fingerprint
from models_engine.tables.times import format_time
from models_engine.usar.minimap.frames import Minimap
from models_engine.usar.video_study.decision_points import KIND_NAMES, RESCUER_KINDS, TEAM_KINDS, Kind, Point
from models_engine.usar.video_study.stimuli import MissionClip, Said
from studies.admin.domain_pages import DomainPages
from studies.admin.downloads import attachment, drawing
from studies.admin.owned import (
    FORM,
    GET,
    POST,
    admin_url,
    form_page,
    posted,
    render_page,
    researcher,
)
from studies.design.across_versions import published_steps
from studies.design.builds import open_build
from studies.domains.media.clips import clips_of
from studies.domains.media.page_parts import TimeField, asked_time, jpeg_response, still_response
from studies.domains.usar.decision_points import (
    has_decision_points,
    parameters_of,
    points_of,
    propose_again,
    set_points,
    trajectories_of,
)
from studies.domains.usar.labels import keep_labels, labels_table
from studies.domains.usar.mission_copies import kept_mission
from studies.domains.usar.trajectories import Trajectory
from studies.models import Study
from studies.models.design import load_design
from studies.results.cohort import Cohort
from studies.results.exports import file_prefix
from studies.results.table import as_csv

BLANK_ROWS = 2
# These are in the units of the timeline's SVG.
LEFT, RIGHT, LANE = 110, 985, 34


class PointsForm(forms.Form):
    """A row for each point, some empty rows, and a tick for each proposal that is not in use."""

    def __init__(self, trajectory: Trajectory, points: Sequence[Point], *args: Any) -> None:
        super().__init__(*args)
        self.trajectory, self.row_count = trajectory, len(points) + BLANK_ROWS
        self.state = fingerprint([each.non_default_fields() for each in (*points, *trajectory.candidates)])
        self.fields["state"] = forms.CharField(initial=self.state, widget=forms.HiddenInput)
        kinds = {kind: KIND_NAMES[kind] for kind in kinds_of(trajectory)}
        for row, point in enumerate([*points, *[None] * BLANK_ROWS]):
            self.fields[f"time_{row}"] = TimeField(
                required=False,
                initial=point and point.time_s,
                widget=forms.TextInput({"aria-label": f"Time of point {row + 1}", "size": 8}),
            )
            self.fields[f"kind_{row}"] = forms.ChoiceField(
                choices=kinds,
                initial=point and point.kind,
                widget=forms.Select({"aria-label": f"Kind of point {row + 1}"}),
            )
            self.fields[f"drop_{row}"] = forms.BooleanField(
                required=False, widget=forms.CheckboxInput({"aria-label": f"Drop point {row + 1}"})
            )
        self.fields["add"] = forms.TypedMultipleChoiceField(
            required=False, coerce=int, choices=[(place, "") for place in range(len(trajectory.candidates))]
        )

    def clean(self) -> None:
        if self.cleaned_data.get("state") != self.state:
            raise forms.ValidationError("The points have changed since this page was shown. Open it again.")
        for row in range(self.row_count):
            if self.cleaned_data.get(f"time_{row}") == 0 and not self.cleaned_data.get(f"drop_{row}"):
                self.add_error(f"time_{row}", "At 0:00 there is nothing to show yet. Give a later time.")

    def points(self) -> list[Point]:
        given = self.cleaned_data
        typed = [
            Point.read({"time_s": given[f"time_{row}"], "kind": given[f"kind_{row}"]})
            for row in range(self.row_count)
            if given[f"time_{row}"] is not None and not given[f"drop_{row}"]
        ]
        return typed + [self.trajectory.candidates[place].point for place in given["add"]]


def kinds_of(trajectory: Trajectory) -> tuple[Kind, ...]:
    return RESCUER_KINDS if trajectory.view else TEAM_KINDS


def decision_points_page(request: HttpRequest, study: Study) -> HttpResponse:
    if not has_decision_points(study):
        notice = "Only a study that has been generated from missions has decision points."
        return render_page(request, "notice", "Decision points", study, notice=notice)
    trajectories = trajectories_of(study)
    if not trajectories and open_build(study):
        raise InputError(
            "The study is being generated anew, or that has failed. Wait for it, change the Preset parameters, or "
            "cancel or dismiss it below to go back to the draft’s decision points."
        )
    if not trajectories:
        return form_page(
            request,
            forms.Form(*posted(request)),
            lambda: propose_again(study),
            "Decision points",
            study,
            intro="No points have been proposed here with the study’s present parameters. Proposing them "
            "generates the blocks of clips anew. Your edits to other blocks stay.",
            verb="Propose points",
        )
    trajectory = _chosen(request, trajectories)
    points = points_of(study, trajectory)
    form = PointsForm(trajectory, points, *posted(request))

    def save() -> str:
        set_points(study, trajectory, None if "resample" in request.POST else form.points())
        messages.success(
            request, "Saved. The study is being generated anew, and only clips that changed are made again."
        )
        return request.get_full_path()

    causes = {each.point: each.cause for each in trajectory.candidates}
    draft_clips = clips_of(load_design(study.draft_id)) if study.draft_id else {}
    clips = {
        clip.cut_s: name
        for name, clip in draft_clips.items()
        if isinstance(clip, MissionClip)
        and (clip.mission, clip.view) == (trajectory.mission, trajectory.view)
    }
    rows = []
    for number, point in enumerate([*points, *[None] * BLANK_ROWS]):
        row: dict[str, Any] = {part: form[f"{part}_{number}"] for part in ("time", "kind", "drop")}
        if point:
            row |= {"point": point, "cause": causes.get(point, "Set by hand")}
            if point.time_s in clips:
                row["clip"] = f"{admin_url(study, 'clip')}?name={clips[point.time_s]}"
        rows.append(row)
    return form_page(
        request,
        form,
        save,
        "Decision points",
        study,
        template="usar/decision_points",
        trajectories=trajectories,
        trajectory=trajectory,
        is_by_hand=trajectory.key in parameters_of(study).points,
        rows=rows,
        frame_url=admin_url(study, "still") + f"?trajectory={trajectory.key}&at=",
        **_timeline(trajectory, points, ticked=request.POST.getlist("add")),
    )


def decision_point_frame(request: HttpRequest, study: Study) -> HttpResponse:
    trajectory = _chosen(request, trajectories_of(study) if has_decision_points(study) else [])
    time_s = asked_time(request)
    if not trajectory.minimap:
        return still_response(study.owner_id, time_s, trajectory.sources)
    mission = kept_mission(study.owner_id, trajectory.mission)
    return minimap_response(study.owner_id, time_s, trajectory.sources, mission, trajectory.view)


def minimap_response(
    owner_id: int, time_s: float, sources: Sequence[Source], mission: usar.Mission, view: str
) -> HttpResponse:
    """Return one frame of the mini-map as a JPEG, beside the recordings if there are any."""
    # The symbols and their fonts are shared between threads.
    with drawing:
        minimap = Minimap(usar.evidence(mission, time_s, view), view, compact=bool(sources))
        if not sources:
            return jpeg_response(minimap.at(time_s))
        return still_response(owner_id, time_s, sources, minimap)


def _chosen(request: HttpRequest, trajectories: list[Trajectory]) -> Trajectory:
    key = request.GET.get("trajectory")
    found = next((each for each in trajectories if key in (None, each.key)), None)
    if found is None:
        raise Http404
    return found


def _timeline(trajectory: Trajectory, points: Sequence[Point], ticked: list[str]) -> dict[str, Any]:
    kinds, end_s = kinds_of(trajectory), max(trajectory.duration_s, 1)

    def placed(point: Point) -> dict[str, Any]:
        return {
            "x": across(point.time_s),
            "y": LANE * (kinds.index(point.kind) + 1) - 10,
            "time": format_time(point.time_s),
            "kind": KIND_NAMES[point.kind],
        }

    def across(time_s: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * time_s / end_s:.1f}"

    step_s = next((step for step in (10, 30, 60, 300) if end_s / step <= 16), 1800)
    return {
        "lanes": [(KIND_NAMES[kind], LANE * (row + 1) - 10) for row, kind in enumerate(kinds)],
        "ticks": [(format_time(time_s), across(time_s)) for time_s in range(0, int(end_s) + 1, step_s)],
        "axis_y": LANE * len(kinds) + 10,
        "height": LANE * len(kinds) + 34,
        "in_use": [placed(point) for point in points if point.kind in kinds],
        "unused": [
            placed(each) | {"place": place, "cause": each.cause, "is_ticked": str(place) in ticked}
            for place, each in enumerate(trajectory.candidates)
            if each.point not in points
        ],
    }


def download_labels(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    cohort = Cohort.asked_for(study, simulated="simulated" in request.GET)
    return attachment(as_csv(labels_table(cohort), excel="excel" in request.GET), _labels_file_name(cohort))


def train_on_labels(request: HttpRequest, study: Study) -> HttpResponse:
    """Store the labels as they now are among the researcher's label tables, and open the form for training."""
    cohort = Cohort.asked_for(study, simulated="simulated" in request.GET)
    table = keep_labels(researcher(request), cohort, _labels_file_name(cohort))
    return redirect(f"{reverse('admin:studies_trainedmodel_add')}?from=utterances&table={table.pk}")


def _labels_file_name(cohort: Cohort) -> str:
    return f"{file_prefix(cohort)}-labels.csv"


class UsarPages(DomainPages):
    routes = (
        ("points", "points/", decision_points_page, FORM),
        ("still", "points/frame.jpg", decision_point_frame, GET),
        ("labels", "labels.csv", download_labels, GET),
        ("train_on_labels", "labels/train/", train_on_labels, POST),
    )

    def overview_context(self, study: Study) -> dict[str, Any]:
        return {
            "has_labels": any(isinstance(step.stimulus, Said) for step in published_steps(study)),
            "has_decision_points": has_decision_points(study),
        }
