"""The editor's pages for generating gridworlds, and for drawing a gridworld or a maze."""

import json
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from models_engine.errors import InputError
from models_engine.gridworld.editor_trials import GenerationOptions, as_drawing, read_drawing
from models_engine.gridworld.episode import Episode
from models_engine.mazes.maze import Maze
from models_engine.mazes.questions import BELIEF, DESIRE, GOAL, NEXT_ACTION
from studies import jobs
from studies.admin.domain_pages import DomainPages
from studies.admin.editor.base import TextField, crumbs_to, draft_as_seen, editor_form, url_of
from studies.admin.owned import FORM, form_page, posted
from studies.admin.study.new import RecipeForm
from studies.design.drafts import draft_of
from studies.design.parts import appended, part_at, with_part
from studies.document import Block, Design, Step
from studies.domains.walks.gridworld_steps import drawn_gridworld_step, queue_generation
from studies.domains.walks.maze_steps import drawn_maze_step
from studies.models import Study

FIRST_GRID = "\n".join(
    ["." * 9, ".B.....G.", *["." * 9] * 2, "....S....", *["." * 9] * 2, ".O.....P.", "." * 9]
)


class GridworldForm(forms.Form):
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


def generate_gridworlds(request: HttpRequest, study: Study, block: int) -> HttpResponse:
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
        "Generate gridworlds",
        study,
        more_crumbs=crumbs_to(study, design, (block,)),
        intro="Each trial asks for the agent’s next move and its goal.",
        verb="Generate",
    )


def draw_gridworld(request: HttpRequest, study: Study, block: int, step: int | None = None) -> HttpResponse:
    address = (block,) if step is None else (block, step)
    shown = part_at(draft_as_seen(request, study), address)
    initial = {"grid": FIRST_GRID, "cut": 0}
    if step is not None:
        if not isinstance(shown.stimulus, Episode):
            raise InputError("Only a plain gridworld can be redrawn.")
        grid, moves = as_drawing(shown.stimulus)
        cut = None if shown.cut is None else int(shown.cut)
        initial = {"grid": grid, "moves": moves, "cut": cut, "reveal": shown.reveal}
    form = GridworldForm(*posted(request), initial=initial)

    def drawn(old: Step | None) -> Step:
        given = form.cleaned_data
        return drawn_gridworld_step(
            old, read_drawing(given["grid"], given["moves"]), given["cut"], given["reveal"]
        )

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
        template="walks/draw_gridworld",
    )


FIRST_MAZE = Maze(floor=("." * 9,) * 7, start=(6, 4), goals={"A": (0, 0), "B": (0, 8)})
KEY_COLOURS = ("red", "yellow", "blue", "green", "orange", "purple", "pink")


class MazeForm(forms.Form):
    cut = forms.IntegerField(
        label="Pause after this many actions",
        required=False,
        min_value=0,
        max_value=1000,
        help_text="The questions come here. Leave it empty to show the whole walk first.",
    )
    reveal = forms.BooleanField(label="Show the rest after the answer", required=False)
    asked = forms.MultipleChoiceField(
        label="Ask about",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=[
            (GOAL, "The goal"),
            (NEXT_ACTION, "The next action"),
            (DESIRE, "How much the agent likes each goal"),
            (BELIEF, "What it first thought that a hidden place held"),
        ],
        help_text="The questions can be reworded afterwards, on the step’s page.",
    )
    maze = TextField(
        label="The maze as JSON",
        max_length=50_000,
        widget=forms.Textarea({"rows": 10, "spellcheck": "false"}),
        help_text="As in a study folder’s file. A cell is [row, column], from 0.",
    )

    def clean_maze(self) -> Maze:
        try:
            return Maze.read(json.loads(self.cleaned_data["maze"]))
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"This maze cannot be used: {error}.") from error


def draw_maze(request: HttpRequest, study: Study, block: int, step: int | None = None) -> HttpResponse:
    address = (block,) if step is None else (block, step)
    shown = part_at(draft_as_seen(request, study), address)
    initial: dict[str, Any] = {"maze": _as_json(FIRST_MAZE), "asked": [GOAL]}
    if step is not None:
        if not isinstance(shown.stimulus, Maze):
            raise InputError("That step shows no maze.")
        initial = {"maze": _as_json(shown.stimulus), "asked": [asked.key for asked in shown.questions]}
        initial |= {"cut": shown.cut and int(shown.cut), "reveal": shown.reveal}
    form = MazeForm(*posted(request), initial=initial)

    def drawn(old: Step | None) -> Step:
        given = form.cleaned_data
        return drawn_maze_step(old, given["maze"], given["cut"], given["reveal"], given["asked"])

    def change(design: Design) -> Design:
        return appended(design, block, [drawn(None)]) if step is None else with_part(design, address, drawn)

    return editor_form(
        request,
        study,
        address,
        form,
        change,
        title="Draw a maze",
        then=lambda _: (block,),
        add_page="" if step is None else "draw_maze",
        template="walks/draw_maze",
        colours=KEY_COLOURS,
    )


def _as_json(maze: Maze) -> str:
    """Return the maze as JSON, with one field to a line."""
    fields = maze.model_dump(mode="json").items()
    lines = [f' "{name}": {json.dumps(value, ensure_ascii=False)}' for name, value in fields]
    return "{\n" + ",\n".join(lines) + "\n}"


class WalksPages(DomainPages):
    routes = (
        ("generate", "design/blocks/<int:block>/generate/", generate_gridworlds, FORM),
        ("draw", "design/blocks/<int:block>/draw/", draw_gridworld, FORM),
        ("draw_maze", "design/blocks/<int:block>/maze/", draw_maze, FORM),
        ("redraw", "design/blocks/<int:block>/steps/<int:step>/draw/", draw_gridworld, FORM),
        ("redraw_maze", "design/blocks/<int:block>/steps/<int:step>/maze/", draw_maze, FORM),
    )

    def block_context(self, study: Study, block: Block) -> dict[str, Any]:
        generating = study.jobs.filter(name="add_gridworlds", document__arguments__block_key=block.key)
        return {"gridworld_jobs": jobs.worth_showing(generating)}
