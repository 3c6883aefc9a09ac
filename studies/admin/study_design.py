"""Creating, changing, previewing and publishing a study."""

import secrets

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from studies.admin.choosing import choice_page, chosen
from studies.admin.owned import admin_url, form_page, posted, render_page, researcher
from studies.admin.parameter_form import ParameterForm
from studies.design import publishing
from studies.design.building import MAX_SEED, change_recipe, create_study, delete_study, queue_build
from studies.design.presets import PRESETS, preset_named
from studies.models import Pool, Study
from studies.participation.passes import issue_pass


class RecipeForm(ParameterForm):
    seed = forms.IntegerField(
        min_value=0,
        max_value=MAX_SEED,
        initial=lambda: secrets.randbelow(1_000_000),
        help_text="The same seed and parameters give the same trials.",
    )


class NewStudyForm(RecipeForm):
    slug = Study._meta.get_field("slug").formfield()
    field_order = ("slug", "seed")


class SettingsForm(forms.ModelForm):
    class Meta:
        model = Study
        fields = ("completion_code", "equivalence_margin")


def new_study(request: HttpRequest) -> HttpResponse:
    preset = chosen(request, PRESETS)
    if preset is None:
        return choice_page(
            request, "Choose a preset", Study, {slug: own.summary for slug, own in PRESETS.items()}
        )
    form = NewStudyForm(PRESETS[preset].Parameters, *posted(request))

    @transaction.atomic
    def create() -> Study:
        slug, seed = form.cleaned_data["slug"], form.cleaned_data["seed"]
        study = create_study(slug, researcher(request), preset, form.parameters, seed)
        queue_build(study)
        return study

    summary = PRESETS[preset].summary
    return form_page(
        request, form, create, title=f"New {preset} study", trail=Study, intro=summary, verb="Create"
    )


def parameters(request: HttpRequest, study: Study) -> HttpResponse:
    schema, recipe = preset_named(study.preset).Parameters, study.recipe
    form = RecipeForm(schema, *posted(request), values=recipe["parameters"], initial={"seed": recipe["seed"]})

    @transaction.atomic
    def change() -> None:
        change_recipe(study, form.parameters, form.cleaned_data["seed"])
        queue_build(study)

    intro = (
        "This changes the draft. Participants see it once you publish it; those under way keep their version."
    )
    return form_page(
        request, form, change, title="Edit the design", trail=study, intro=intro, verb="Save the draft"
    )


def settings(request: HttpRequest, study: Study) -> HttpResponse:
    form = SettingsForm(*posted(request), instance=study)
    return form_page(
        request,
        form,
        lambda: study.save(update_fields=SettingsForm.Meta.fields),
        title="Settings",
        trail=study,
        intro="These apply at once, and need no new version.",
        verb="Save",
    )


def preview(request: HttpRequest, study: Study) -> HttpResponse:
    return redirect(f"{study.get_absolute_url()}#pass={issue_pass(study, Pool.PREVIEW)}")


def publish(request: HttpRequest, study: Study) -> HttpResponse:
    messages.success(request, f"{study} is open, on {publishing.publish(study)}.")
    return redirect(admin_url(study))


def close(request: HttpRequest, study: Study) -> HttpResponse:
    publishing.set_open(study, False)
    messages.success(request, f"{study} takes no new participants. Those who have begun can finish.")
    return redirect(admin_url(study))


def reopen(request: HttpRequest, study: Study) -> HttpResponse:
    publishing.set_open(study, True)
    return redirect(admin_url(study))


def delete(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        delete_study(study)
        messages.success(request, f"{study} was deleted.")
        return redirect("admin:studies_study_changelist")
    intro = "Its design, previews, simulated visits and predictions go with it. This cannot be undone."
    return render_page(request, "form_page", f"Delete {study}?", study, intro=intro, verb="Delete")
