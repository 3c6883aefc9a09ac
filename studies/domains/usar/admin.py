"""The admin's pages for missions, with their timelines of beliefs, and for label tables."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from models_engine import usar
from studies import jobs
from studies.admin.downloads import (
    ManyFilesField,
    column_names_field,
    figure_response,
    file_response,
    read_upload,
)
from studies.admin.owned import (
    FORM,
    GET,
    POST,
    AssetAdmin,
    admin_url,
    choice_page,
    chosen,
    form_page,
    posted,
    render_page,
    researcher,
)
from studies.admin.parameter_form import ParameterForm
from studies.domains.media.page_parts import TimeField, asked_time
from studies.domains.usar import missions
from studies.domains.usar.labels import add_label_table
from studies.domains.usar.study_pages import minimap_response
from studies.domains.usar.timelines import read_timeline, start_timeline
from studies.domains.usar.training import talk_field, trained
from studies.modelling.derived import marked_if_set_aside
from studies.models import Job, LabelTable, Mission
from studies.results.comparisons import read_column_names

SOURCES = {
    "upload": "ASIST logs, or plain tables of events and utterances.",
    "simulate": "Simulated rescuers who walk, mark, misread and talk. Their true beliefs come with them.",
}


class FilesForm(forms.Form):
    uploads = ManyFilesField(
        label="Files",
        help_text="Logs (.metadata, gzipped or not) or an events table. With them, as you have them: field-of-view "
        "logs, utterances (a table or WebVTT), maps, and a table of beliefs. Up to 100 files.",
    )
    transcript_time = TimeField(
        label="At this time in the transcript",
        required=False,
        help_text="Only if it is on a clock of its own, as a meeting’s is. Any moment, as 95.5 or 1:35.",
    )
    mission_time = TimeField(label="the mission has run for", required=False)


class BeliefsForm(forms.Form):
    beliefs = forms.FileField(help_text="CSV or xlsx, with callsign, start_s, end_s and legend.")


def upload_page(request: HttpRequest) -> HttpResponse:
    form = FilesForm(*posted(request))

    def queue() -> None:
        given = form.cleaned_data
        offset_s = (given["transcript_time"] or 0) - (given["mission_time"] or 0)
        missions.queue_reading(researcher(request), given["uploads"], offset_s)

    intro = "A worker reads the files, and keeps the missions that they hold. Keep your originals."
    return form_page(request, form, queue, "Upload missions", Mission, intro=intro, verb="Upload")


def simulation_page(request: HttpRequest) -> HttpResponse:
    form = ParameterForm(usar.SimulationOptions, *posted(request))

    def queue() -> None:
        missions.queue_simulation(researcher(request), form.parameters)

    intro = "It is labelled simulated wherever it appears, and so is any model that is trained on it."
    return form_page(request, form, queue, "Simulate a mission", Mission, intro=intro, verb="Simulate")


def mission_page(request: HttpRequest, mission: Mission) -> HttpResponse:
    return render_page(
        request,
        "usar/mission",
        str(mission),
        mission,
        mission=mission,
        tables=missions.summary_of(mission).tables(),
        timelines=timelines_of(mission),
    )


def map_at_recording_time(request: HttpRequest, mission: Mission, recording_id: int) -> HttpResponse:
    """Return the mini-map at the moment that is lined up with a time in one of the mission's recordings."""
    recording = get_object_or_404(mission.recordings.all(), pk=recording_id)
    time_s = max(asked_time(request) - recording.offset_s, 0)
    return minimap_response(
        mission.owner_id, time_s, [], missions.opened(mission).mission, recording.callsign
    )


def beliefs_page(request: HttpRequest, mission: Mission) -> HttpResponse:
    form = BeliefsForm(*posted(request))

    def store() -> None:
        for note in missions.set_beliefs(mission, usar.Upload(*read_upload(form.cleaned_data["beliefs"]))):
            messages.warning(request, note)
        messages.success(
            request,
            "The beliefs are stored. New timelines and training will use them. "
            "A study keeps its right answers until you save its preset parameters again, and publish.",
        )

    intro = "Which legend each rescuer was using, and when. They replace any that this mission has."
    return form_page(request, form, store, "Upload true beliefs", mission, intro=intro, verb="Upload")


def infer_beliefs(request: HttpRequest, mission: Mission) -> HttpResponse:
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
        "Infer beliefs",
        mission,
        intro=intro if usar.neural_installed() else f"{intro} {usar.NEURAL_MISSING}",
        verb="Infer",
    )


def timelines_of(mission: Mission) -> list[dict[str, Any]]:
    shown = []
    for row in mission.timelines.select_related("job"):
        timeline = read_timeline(row)
        tables = timeline.tables() if timeline else []
        shown.append({"row": row, "tables": tables, "figure": admin_url(mission, "figure", row.pk)})
    return shown


def timeline_figure(request: HttpRequest, mission: Mission, name: str) -> HttpResponse:
    row = next((row for row in mission.timelines.all() if name.startswith(f"{row.pk}.")), None)
    timeline = read_timeline(row) if row else None
    if timeline is None:
        raise Http404
    return figure_response(timeline.figure, f"timeline-{name}")


def remove_timeline(request: HttpRequest, mission: Mission, timeline_id: int) -> HttpResponse:
    mission.timelines.filter(pk=timeline_id).delete()
    return redirect(admin_url(mission))


@admin.register(Mission)
class MissionAdmin(AssetAdmin):
    change_list_template = "admin/usar/mission_list.html"
    list_display = ("__str__", "team", "has_beliefs", "created_at")
    search_fields = ("trial", "team")
    pages = (
        ("change", "", mission_page, GET),
        ("beliefs", "beliefs/", beliefs_page, FORM),
        ("map", "recordings/<int:recording_id>/map.jpg", map_at_recording_time, GET),
        ("infer", "timelines/add/", infer_beliefs, FORM),
        ("figure", "figures/<str:name>", timeline_figure, GET),
        ("remove_timeline", "timelines/<int:timeline_id>/remove/", remove_timeline, POST),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).defer("data", "summary")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        own = Job.objects.filter(owner=researcher(request), name__in=missions.JOB_NAMES)
        return super().changelist_view(request, {"jobs": jobs.worth_showing(own)})

    def delete_model(self, request: HttpRequest, obj: Mission) -> None:
        missions.delete_mission(obj)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        source = chosen(request, SOURCES)
        if source is None:
            return choice_page(request, "Add missions", Mission, SOURCES)
        return upload_page(request) if source == "upload" else simulation_page(request)

    @admin.display(boolean=True, description="true beliefs")
    def has_beliefs(self, mission: Mission) -> bool:
        return mission.beliefs is not None


class LabelTableForm(forms.Form):
    table = forms.FileField(
        help_text="CSV or xlsx with text, team, and one or more columns of 1s and 0s, such as marker_related."
    )
    columns = column_names_field("text=sentence")


def table_page(request: HttpRequest, table: LabelTable) -> HttpResponse:
    summary = table.document["summary"]
    counts = usar.TextTable(
        f"{summary['utterances']:,} utterances",
        ("Label column", "Positive"),
        tuple((label, f"{count:,}") for label, count in summary["labels"].items()),
        f"Teams: {summary['teams'] or 'not named'}.",
    )
    return render_page(request, "usar/label_table", str(table), table, row=table, table=counts)


@admin.register(LabelTable)
class LabelTableAdmin(AssetAdmin):
    list_display = ("__str__", "utterances", "labels", "created_at")
    pages = (
        ("change", "", table_page, GET),
        ("file", "file/", lambda request, table: file_response(bytes(table.data), table.name), GET),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return marked_if_set_aside(super().get_queryset(request)).defer("data")

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        form = LabelTableForm(*posted(request))

        def store() -> LabelTable:
            columns = read_column_names(form.cleaned_data["columns"].splitlines())
            upload = usar.Upload(*read_upload(form.cleaned_data["table"]), columns)
            return add_label_table(researcher(request), upload)

        intro = (
            "Labelled utterances, for training and testing BERT. For those that a study’s participants labelled, "
            "use Labels on its overview."
        )
        return form_page(request, form, store, "Upload a label table", LabelTable, intro=intro, verb="Upload")

    def utterances(self, table: LabelTable) -> int:
        return table.document["summary"]["utterances"]

    def labels(self, table: Any) -> str:
        return "Set aside" if table.is_set_aside else ", ".join(table.document["summary"]["labels"])
