"""Making a study from a preset, and generating it anew with other parameters."""

import secrets

from django import forms
from django.http import HttpRequest, HttpResponse

from studies.admin.owned import form_page, posted, researcher
from studies.admin.parameter_choices import Picker
from studies.admin.parameter_form import PREFIX, ParameterForm
from studies.design.builds import wanted_recipe
from studies.design.generation import MAX_SEED, create_study, queue_build, regenerate
from studies.design.presets import PRESETS, preset_named
from studies.models import Study

# What is shown comes before how.
FIRST = [
    PREFIX + name
    for name in (
        "recording",
        "table",
        "captions",
        "missions",
        "simulated_missions",
        "simulated_length_s",
        "rescuers",
        "picture",
    )
]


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


def new_from_preset(request: HttpRequest, preset: str) -> HttpResponse:
    picker = Picker(researcher(request).pk, may_browse=True)
    form = NewStudyForm(PRESETS[preset].Parameters, *posted(request), picker=picker)
    form.order_fields([*form.field_order, *FIRST])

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
    preset, recipe = preset_named(study.preset), wanted_recipe(study)
    picker = Picker.of_study(study, researcher(request))
    form = RecipeForm(
        preset.Parameters,
        *posted(request),
        values=preset.parameters_in(recipe),
        initial={"seed": recipe["seed"]},
        picker=picker,
    )
    form.order_fields(["seed", *FIRST])

    def change() -> None:
        regenerate(study, form.parameters, form.cleaned_data["seed"])

    intro = (
        "This replaces the whole draft, with any edits that you made by hand; the design page can undo it. "
        "Participants see it once you publish it, and those under way keep their version."
    )
    return form_page(
        request, form, change, title="Preset parameters", trail=study, intro=intro, verb="Save the draft"
    )
