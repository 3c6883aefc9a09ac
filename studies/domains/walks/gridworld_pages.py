"""Generating gridworlds, and drawing one."""

from django import forms
from django.http import HttpRequest, HttpResponse

from models_engine.errors import InputError
from models_engine.gridworld.custom import GenerationOptions, as_drawing, read_drawing
from models_engine.gridworld.episode import Episode
from studies.admin.editor.base import TextField, crumbs_to, draft_as_seen, editor_form, url_of
from studies.admin.owned import form_page, posted
from studies.admin.study.new import RecipeForm
from studies.design.drafts import draft_of
from studies.design.parts import appended, part_at, with_part
from studies.document import Design, Step
from studies.domains.walks.gridworld_steps import drawn_step, queue_generation
from studies.models import Study

FIRST_GRID = "\n".join(
    ["." * 9, ".B.....G.", *["." * 9] * 2, "....S....", *["." * 9] * 2, ".O.....P.", "." * 9]
)


class DrawingForm(forms.Form):
    cut = forms.IntegerField(
        label="Pause after this many moves",
        required=False,
        min_value=0,
        max_value=1000,
        help_text="Participants say here what the next move and the goal are. Leave it empty to show the whole walk "
        "without those two questions, as in instructions.",
    )
    reveal = forms.BooleanField(label="Show the rest after the answer", required=False)
    moves = forms.CharField(required=False, max_length=1000, help_text="The walk as text: U, R, D and L.")
    grid = TextField(
        label="Squares",
        max_length=2000,
        widget=forms.Textarea({"rows": 9, "class": "monospaced", "spellcheck": "false"}),
        help_text="The grid as text: # is an obstacle and S the start. Add rows and columns to resize it.",
    )


def generate(request: HttpRequest, study: Study, block: int) -> HttpResponse:
    design = draft_of(study)
    shown = part_at(design, (block,))
    form = RecipeForm(GenerationOptions, *posted(request))

    def queue() -> str:
        queue_generation(study, shown, form.parameters, form.cleaned_data["seed"])
        return url_of(study, (block,))

    return form_page(
        request,
        form,
        queue,
        title="Generate gridworlds",
        trail=study,
        more_crumbs=crumbs_to(study, design, (block,)),
        intro="Each trial asks for the agent’s next move and its goal.",
        verb="Generate",
    )


def draw(request: HttpRequest, study: Study, block: int, step: int | None = None) -> HttpResponse:
    address = (block,) if step is None else (block, step)
    shown = part_at(draft_as_seen(request, study), address)
    initial = {"grid": FIRST_GRID, "cut": 0}
    if step is not None:
        if not isinstance(shown.stimulus, Episode):
            raise InputError("Only a plain gridworld can be redrawn.")
        grid, moves = as_drawing(shown.stimulus)
        cut = None if shown.cut is None else int(shown.cut)
        initial = {"grid": grid, "moves": moves, "cut": cut, "reveal": shown.reveal}
    form = DrawingForm(*posted(request), initial=initial)

    def drawn(old: Step | None) -> Step:
        given = form.cleaned_data
        return drawn_step(old, read_drawing(given["grid"], given["moves"]), given["cut"], given["reveal"])

    def change(design: Design) -> Design:
        return appended(design, block, [drawn(None)]) if step is None else with_part(design, address, drawn)

    return editor_form(
        request,
        study,
        address,
        form,
        change,
        title="Draw a gridworld",
        then=lambda _: (block,),
        add_page="" if step is None else "draw",
        template="editor/draw",
    )
