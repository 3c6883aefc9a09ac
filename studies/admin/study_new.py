"""The ways to start a study."""

from django import forms
from django.http import HttpRequest, HttpResponse

from studies.access import visible_studies
from studies.admin.choosing import choice_page, chosen
from studies.admin.owned import admin_url, form_page, posted, researcher
from studies.admin.study_presets import new_from_preset
from studies.design.presets import PRESETS
from studies.design.starting import blank_study, copy_study
from studies.models import Study

OTHER_STARTS = {
    "nothing": "An empty study, which you build block by block.",
    "a copy": "The draft and settings of one of your studies, without its participants or its exit codes.",
}


class NameForm(forms.Form):
    slug = Study._meta.get_field("slug").formfield()


def new_study(request: HttpRequest) -> HttpResponse:
    starts = {slug: own.summary for slug, own in PRESETS.items()} | OTHER_STARTS
    start = chosen(request, starts)
    if start is None:
        return choice_page(request, "Start a study from", Study, starts)
    if start in PRESETS:
        return new_from_preset(request, start)
    user, form = researcher(request), NameForm(*posted(request))
    if start == "nothing":
        form.fields["title"] = forms.CharField(max_length=100, help_text="Shown to participants.")
    else:
        form.fields["original"] = forms.ModelChoiceField(visible_studies(user), label="Copy of")

    def create() -> str:
        make = blank_study if start == "nothing" else copy_study
        return admin_url(make(owner=user, **form.cleaned_data), "design")

    return form_page(
        request,
        form,
        create,
        title=f"New study from {start}",
        trail=Study,
        intro=starts[start],
        verb="Create",
    )
