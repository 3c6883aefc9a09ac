"""Starting a study, generating it anew with other parameters, and downloading its archive."""

import secrets
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from models_engine.progress import unwatched
from studies.access import Right, editable_studies
from studies.admin.downloads import attachment
from studies.admin.owned import admin_url, choice_page, chosen, form_page, needs, posted, researcher
from studies.admin.parameter_form import PREFIX, ParameterForm, Picker
from studies.admin.study.folder import new_from_zip
from studies.design.archive import copy_study, import_study, packed
from studies.design.blank_study import blank_study
from studies.design.builds import wanted_recipe
from studies.design.generation import MAX_SEED, create_study, queue_build, regenerate
from studies.design.presets import PRESETS, preset_named
from studies.models import Study

# The parameters that say what is shown come first on the form.
FIRST_FIELDS = [
    PREFIX + name
    for name in (
        "experiment",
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
    chosen_in_library = {"experiment": request.GET["experiment"]} if "experiment" in request.GET else None
    form = NewStudyForm(PRESETS[preset].Parameters, *posted(request), values=chosen_in_library, picker=picker)
    form.order_fields([*form.field_order, *FIRST_FIELDS])

    def create() -> Study:
        slug, seed = form.cleaned_data["slug"], form.cleaned_data["seed"]
        study = create_study(slug, researcher(request), preset, form.parameters, seed)
        queue_build(study)
        return study

    summary = PRESETS[preset].summary
    return form_page(request, form, create, f"New {preset} study", Study, intro=summary, verb="Create")


def parameters(request: HttpRequest, study: Study) -> HttpResponse:
    preset, recipe = preset_named(study.preset), wanted_recipe(study)
    picker = Picker.of_study(study, researcher(request))
    form = RecipeForm(
        preset.Parameters,
        *posted(request),
        values=recipe["parameters"],
        initial={"seed": recipe["seed"]},
        picker=picker,
    )
    form.order_fields(["seed", *FIRST_FIELDS])

    def change() -> None:
        regenerate(study, form.parameters, form.cleaned_data["seed"])

    intro = (
        "This replaces the whole draft, with any edits that you made by hand; the design page can undo it. "
        "Participants see it once you publish it, and those under way keep their version."
    )
    return form_page(request, form, change, "Preset parameters", study, intro=intro, verb="Save the draft")


OTHER_STARTS = {
    "nothing": "An empty study, which you build block by block.",
    "a copy": "The draft and settings of a study that you may edit, without its participants or exit codes.",
    "an archive": "A study that was exported from this Onlooker or another.",
}


class NameForm(forms.Form):
    slug = Study._meta.get_field("slug").formfield()


def new_study(request: HttpRequest) -> Any:
    starts = {slug: offered.summary for slug, offered in PRESETS.items()} | OTHER_STARTS
    start = chosen(request, starts)
    if start is None:
        return choice_page(request, "Start a study from", Study, starts)
    if start == "folder":
        return new_from_zip(request)
    if start in PRESETS:
        return new_from_preset(request, start)
    user, form = researcher(request), NameForm(*posted(request))
    if start == "nothing":
        form.fields["title"] = forms.CharField(max_length=100, help_text="Shown to participants.")
    elif start == "a copy":
        form.fields["original"] = forms.ModelChoiceField(editable_studies(user), label="Copy of")
    else:
        form.fields["archive"] = forms.FileField(help_text="The zip, as it was downloaded.")

    def create() -> Study | str:
        given = form.cleaned_data
        if start == "nothing":
            return admin_url(blank_study(owner=user, **given), "design")
        if start == "a copy":
            return copy_study(owner=user, **given)
        return import_study(given["archive"], given["archive"].name, given["slug"], user, unwatched)

    title = f"New study from {start}"
    return form_page(request, form, create, title, Study, intro=starts[start], verb="Create")


@needs(Right.EDIT)
def archive(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    """Download the archive. Viewers may not, since it holds the owner's recordings and models."""
    published = "published" in request.GET
    state = (
        "draft"
        if study.live is None or (study.has_unpublished_draft and not published)
        else f"v{study.live.number}"
    )
    return attachment(packed(study, published=published), f"{study.slug}-{state}-archive.zip")
