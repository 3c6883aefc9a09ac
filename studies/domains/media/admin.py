"""The admin's pages for recordings: uploading one, lining it up with a mission, and masking it."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat

from models_engine.errors import InputError
from models_engine.media.video.clip import Mask
from models_engine.media.video.decoding import SUFFIXES
from models_engine.tables.times import format_time
from studies.admin.owned import FORM, GET, OwnedAdmin, form_page, posted, researcher
from studies.design.media_usage import delete_recording
from studies.domains.media import recordings
from studies.domains.media.page_parts import TimeField, asked_time, still_response
from studies.models import Mission
from studies.models.media import Recording


class UploadForm(forms.Form):
    video = forms.FileField(
        widget=forms.FileInput({"accept": ",".join(["video/*", *SUFFIXES])}),
        help_text=f"MP4, MOV, MKV or WebM, of up to {recordings.MAX_RECORDING_BYTES // 2**30} GB and 6 hours.",
    )


class LineUpForm(forms.Form):
    mission = forms.ModelChoiceField(
        Mission.objects.none(), required=False, empty_label="None: a plain video"
    )
    callsign = forms.CharField(
        label="Screen of",
        required=False,
        help_text="The callsign of the rescuer whose screen this is. Only then is it shown in that rescuer’s view.",
    )
    video_time = TimeField(
        label="At this time in the video",
        required=False,
        help_text="Any moment, as 95.5, 1:35 or 00:01:35.5.",
    )
    mission_time = TimeField(
        label="the mission has run for",
        required=False,
        help_text="Time since its start. A countdown at 14:20 of 15:00 is 0:40.",
    )
    masks = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="Hide what gives an answer away, such as the legend or the map. Drag across the picture, or type "
        "one to a line: left, top, width and height in per cent.",
    )
    nothing_to_hide = forms.BooleanField(
        label="It shows nothing to hide",
        required=False,
        help_text="Tick this only once you have looked. A mission’s recording is published only with this or a mask.",
    )

    def offset_s(self) -> float | None:
        """Return the recording's time at the mission's start, or None if neither time was given."""
        video_s, mission_s = self.cleaned_data["video_time"], self.cleaned_data["mission_time"]
        if video_s is None and mission_s is None:
            return None
        if video_s is None or mission_s is None:
            raise InputError("Give the same moment on both clocks, or leave both times empty for now.")
        return video_s - mission_s

    def clean_masks(self) -> list[Mask]:
        try:
            return recordings.read_masks(self.cleaned_data["masks"].splitlines())
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


def recording_page(request: HttpRequest, row: Recording) -> HttpResponse:
    initial = {
        "mission": row.mission_id,
        "callsign": row.callsign if row.mission_id else "",
        # The times start empty, so that saving a mask does not pass for lining it up.
        "video_time": max(row.offset_s, 0) if row.is_lined_up else None,
        "mission_time": max(-row.offset_s, 0) if row.is_lined_up else None,
        "nothing_to_hide": row.nothing_to_hide,
        "masks": "\n".join(", ".join(f"{side:g}" for side in mask) for mask in row.masks),
    }
    form = LineUpForm(*posted(request), initial=initial)
    form.fields["mission"].queryset = Mission.objects.filter(owner=row.owner).defer("data", "summary")  # type: ignore[attr-defined]

    def save() -> None:
        given = form.cleaned_data
        recordings.line_up(
            row,
            given["mission"],
            given["callsign"],
            form.offset_s(),
            given["masks"],
            nothing_to_hide=given["nothing_to_hide"],
        )
        messages.success(
            request,
            "Saved. A study that shows it takes this up when you press Make the clips on its overview, and publish.",
        )

    probe = recordings.probe_of(row)
    facts = {
        "Length": format_time(probe.duration_s),
        "Picture": f"{probe.width_px}×{probe.height_px}, {probe.fps:g} fps, {probe.codec}",
        "Sound": "yes" if probe.has_sound else "none",
        "Size": filesizeformat(row.size),
    }
    return form_page(
        request,
        form,
        save,
        row.name,
        row,
        template="media/recording",
        intro="Line it up with a mission’s clock, and mask what observers must not see.",
        verb="Save",
        recording=row,
        facts=facts.items(),
        duration_s=f"{probe.duration_s:.1f}",
        shown_s=f"{min(max(row.offset_s, 0) + 5, probe.duration_s / 2):.1f}",
    )


def frame(request: HttpRequest, row: Recording) -> HttpResponse:
    source = recordings.source_of(row, on_mission_clock=False)
    return still_response(row.owner_id, asked_time(request), [source])


def delete(request: HttpRequest, row: Recording) -> HttpResponse:
    def remove() -> type[Recording]:
        delete_recording(row)
        return Recording

    intro = "Its file is removed from the server. This cannot be undone."
    return form_page(
        request, forms.Form(*posted(request)), remove, f"Delete {row}?", row, intro=intro, verb="Delete"
    )


@admin.register(Recording)
class RecordingAdmin(OwnedAdmin):
    list_display = ("name", "length", "mission", "callsign", "created_at")
    search_fields = ("name",)
    pages = (
        ("change", "", recording_page, FORM),
        ("frame", "frame.jpg", frame, GET),
        ("delete", "delete/", delete, FORM),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).select_related("mission").defer("mission__data")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        form = UploadForm(*posted(request))
        return form_page(
            request,
            form,
            lambda: recordings.add_recording(researcher(request), form.cleaned_data["video"]),
            "Upload a recording",
            Recording,
            intro="A rescuer’s screen, or any video. Keep this page open until it has been sent.",
            verb="Upload",
        )

    def length(self, row: Recording) -> str:
        return format_time(round(row.probe["duration_s"]))
