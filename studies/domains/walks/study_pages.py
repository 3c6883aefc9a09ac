"""The editor's pages for generating gridworlds, and for drawing a gridworld or a maze."""

import json
from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse

from models_engine.errors import InputError
from models_engine.gridworld.editor_trials import GenerationOptions, as_drawing, read_drawing
from models_engine.gridworld.episode import Episode
from models_engine.mazes.layout import KEY_RULES
from models_engine.mazes.maze import Maze
from models_engine.mazes.questions import BELIEF, DESIRE, GOAL, NEXT_ACTION
from models_engine.questions import Stimulus
from studies import jobs
from studies.admin.domain_pages import DomainPages
from studies.admin.editor.base import PartForm, TextField, crumbs_to, editor_form, part_as_opened, url_of
from studies.admin.owned import FORM, POST, form_page, posted
from studies.admin.study.new import RecipeForm
from studies.design.drafts import draft_of
from studies.design.parts import appended, part_at, with_part
from studies.document import Block, Design, Step
from studies.domains.walks.gridworld_steps import drawn_gridworld_step, queue_generation
from studies.domains.walks.maze_steps import MAZE_QUESTIONS, drawn_maze_step
from studies.models import Study

FIRST_GRID = "\n".join(
    ["." * 9, ".B.....G.", *["." * 9] * 2, "....S....", *["." * 9] * 2, ".O.....P.", "." * 9]
)


class DrawingForm(PartForm):
    """The form on which one kind of walk is drawn."""

    stimulus_type: type[Stimulus]
    noun: str
    first: dict[str, Any]
    """What the fields hold for a new step."""
    page: str
    """The name of the page that adds such a step."""
    context: dict[str, Any] = {}

    @staticmethod
    def values_of(step: Any) -> dict[str, Any]:
        """Return what the fields show of a step."""
        raise NotImplementedError

    def applied_to(self, step: Step | None) -> Step:
        raise NotImplementedError


def _whole_cut(step: Step) -> int | None:
    return None if step.cut is None else int(step.cut)


class GridworldForm(DrawingForm):
    stimulus_type = Episode
    noun = "gridworld"
    first = {"grid": FIRST_GRID, "cut": 0}
    page = "draw"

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

    @staticmethod
    def values_of(step: Any) -> dict[str, Any]:
        grid, moves = as_drawing(step.stimulus)
        return {"grid": grid, "moves": moves, "cut": _whole_cut(step), "reveal": step.reveal}

    def applied_to(self, step: Step | None) -> Step:
        edited = self.edited
        given = (self.values_of(step) if step else {}) | edited
        if step and isinstance(step.stimulus, Episode) and edited.keys().isdisjoint(("grid", "moves")):
            episode = step.stimulus
        else:
            episode = read_drawing(given["grid"], given["moves"])
        return drawn_gridworld_step(step, episode, given["cut"], given["reveal"])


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


FIRST_MAZE = Maze(floor=("." * 9,) * 7, start=(6, 4), goals={"A": (0, 0), "B": (0, 8)})
KEY_COLOURS = ("red", "yellow", "blue", "green", "orange", "purple", "pink")


def _as_json(maze: Maze) -> str:
    """Return the maze as JSON, with one field to a line."""
    fields = maze.model_dump(mode="json").items()
    lines = [f' "{name}": {json.dumps(value, ensure_ascii=False)}' for name, value in fields]
    return "{\n" + ",\n".join(lines) + "\n}"


class MazeForm(DrawingForm):
    stimulus_type = Maze
    noun = "maze"
    first = {"maze": _as_json(FIRST_MAZE), "asked": [GOAL]}
    page = "draw_maze"
    context = {"colours": KEY_COLOURS, "key_rules": KEY_RULES}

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

    @staticmethod
    def values_of(step: Any) -> dict[str, Any]:
        asked = [
            key for key in MAZE_QUESTIONS if any(question.plain_key == key for question in step.questions)
        ]
        return {
            "maze": _as_json(step.stimulus),
            "asked": asked,
            "cut": _whole_cut(step),
            "reveal": step.reveal,
        }

    def applied_to(self, step: Step | None) -> Step:
        stored: dict[str, Any] = self.values_of(step) | {"maze": step.stimulus} if step else {}
        given = stored | self.edited
        return drawn_maze_step(step, given["maze"], given["cut"], given["reveal"], given["asked"])


def draw(
    form_type: type[DrawingForm], request: HttpRequest, study: Study, block: int, step: int | None = None
) -> HttpResponse:
    def checked(shown: Step) -> Step:
        if not isinstance(shown.stimulus, form_type.stimulus_type):
            raise InputError(f"That step shows no {form_type.noun} that can be redrawn.")
        return shown

    address = (block,) if step is None else (block, step)
    opened = part_as_opened(request, study, address, depth=2)
    stored = form_type.values_of(checked(opened)) if opened else None
    form = form_type(*posted(request), initial=form_type.first, stored=stored)

    def redrawn(old: Step) -> Step:
        is_edited = form.edited.keys() & form_type.base_fields.keys()
        return form.applied_to(checked(old)) if is_edited else old

    def change(design: Design) -> Design:
        if step is None:
            return appended(design, block, [redrawn(opened) if opened else form.applied_to(None)])
        return with_part(design, address, redrawn)

    return editor_form(
        request,
        study,
        address,
        form,
        change,
        title=f"Draw a {form_type.noun}",
        then=lambda _: (block,),
        add_page="" if step is None else form_type.page,
        template=f"walks/draw_{form_type.noun}",
        **form_type.context,
    )


def check_maze(request: HttpRequest, study: Study) -> HttpResponse:
    """Say why the maze that is being drawn could not be saved, if it could not."""
    form = MazeForm(request.POST)
    return JsonResponse({"fault": " ".join(map(str, form["maze"].errors))})


class WalksPages(DomainPages):
    routes = (
        ("generate", "design/blocks/<int:block>/generate/", generate_gridworlds, FORM),
        ("draw", "design/blocks/<int:block>/draw/", partial(draw, GridworldForm), FORM),
        ("draw_maze", "design/blocks/<int:block>/maze/", partial(draw, MazeForm), FORM),
        ("redraw", "design/blocks/<int:block>/steps/<int:step>/draw/", partial(draw, GridworldForm), FORM),
        ("redraw_maze", "design/blocks/<int:block>/steps/<int:step>/maze/", partial(draw, MazeForm), FORM),
        ("check_maze", "design/check-maze/", check_maze, POST),
    )

    def block_context(self, study: Study, block: Block) -> dict[str, Any]:
        generating = study.jobs.filter(name="add_gridworlds", document__arguments__block_key=block.key)
        return {"gridworld_jobs": jobs.worth_showing(generating)}
