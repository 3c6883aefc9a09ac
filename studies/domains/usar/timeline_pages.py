"""The timelines on a mission's page."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from models_engine import usar
from studies.admin.downloads import figure_response
from studies.admin.owned import admin_url, form_page, posted
from studies.domains.usar.timelines import read_timeline, start_timeline
from studies.domains.usar.training_forms import talk_field, trained
from studies.models import Mission


def infer(request: HttpRequest, mission: Mission) -> HttpResponse:
    form = forms.Form(*posted(request))
    form.fields.update(
        talk=talk_field(mission.owner),
        model=forms.ModelChoiceField(
            trained(mission.owner, "beliefs"), required=False, empty_label="count-rule", label="Belief model"
        ),
        team=forms.BooleanField(
            required=False,
            label="Team GRU",
            help_text="With a trained model, use its network for the whole team.",
        ),
    )
    intro = "Marker talk cuts the mission into intervals, and a model names each rescuer’s legend in each."
    return form_page(
        request,
        form,
        lambda: start_timeline(mission, **form.cleaned_data),
        title="Infer beliefs",
        trail=mission,
        intro=intro if usar.neural_installed() else f"{intro} {usar.NEURAL_MISSING}",
        verb="Infer",
    )


def shown(mission: Mission) -> list[dict[str, Any]]:
    return [
        {
            "row": row,
            "tables": timeline.tables() if (timeline := read_timeline(row)) else [],
            "figure": admin_url(mission, "figure", row.pk),
        }
        for row in mission.timelines.select_related("job")
    ]


def figure(request: HttpRequest, mission: Mission, name: str) -> HttpResponse:
    row = next((row for row in mission.timelines.all() if name.startswith(f"{row.pk}.")), None)
    timeline = read_timeline(row) if row else None
    if timeline is None:
        raise Http404
    return figure_response(timeline.figure, f"timeline-{name}")


def remove(request: HttpRequest, mission: Mission, timeline_id: int) -> HttpResponse:
    mission.timelines.filter(pk=timeline_id).delete()
    return redirect(admin_url(mission))
