"""The two gem hunts of Ying et al. (2025). People see the authors' GIFs, and models the mazes read from them."""

import json
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from studies.library.entry import NO_LICENCE, Entry, Files, QuizQuestion, as_csv, hashes_in, quiz_rows

Cell = tuple[int, int]
PROMPT = "Which gem is the player after?"
HEADINGS = {(-1, 0): "up", (0, 1): "right", (1, 0): "down", (0, -1): "left"}
LANGUAGE_MODELS = {
    "o3": "o3-2025-04-16_reasoning",
    "gemini-2.0-flash": "gemini-2.0-flash-001_cot",
    "gpt-4o": "gpt-4o-2024-11-20_cot",
}
COLOURS = {
    "black": (0, 0, 0),
    "white": (255, 255, 255),
    "tan": (232, 170, 130),
    "blue": (10, 122, 180),
    "red": (215, 30, 95),
    "yellow": (250, 196, 20),
    "green": (10, 250, 125),
}


def folder(
    top: Path, *, kind: str, cell_px: int, rules: dict[str, str], quiz: tuple[QuizQuestion, ...]
) -> Files:
    def by_walk(path: str, number_at: int) -> dict[int, list[float]]:
        document = json.loads((top / path).read_text(encoding="utf-8"))
        return {int(name.split("_")[number_at]): values for name, values in document.items()}

    models = {"liras": by_walk(f"results/model_output_{kind}.json", 0)}
    for model, name in LANGUAGE_MODELS.items():
        models[model] = by_walk(f"llm_baselines/results/llm_baselines_all/dkg_{kind}_{name}.json", -1)
    files: Files = {}
    trials: list[dict[str, Any]] = []
    responses: list[dict[str, Any]] = []
    predictions: list[dict[str, Any]] = []
    for walk, means in sorted(by_walk(f"results/human_{kind}.json", 0).items()):
        trial, gif = f"w{walk}", top / f"dataset/stimuli/dkg_{kind}/dkg_{kind}_{walk}/dkg_{kind}_{walk}.gif"
        maze = _maze(gif, cell_px) | rules
        files |= {f"walks/{trial}.gif": gif, f"mazes/{trial}.json": json.dumps(maze)}
        gems, item = list(maze["goals"]), {"item": f"{trial}/goal"}
        shown = {"trial": trial, "stimulus": f"walks/{trial}.gif", "for_models": f"mazes/{trial}.json"}
        trials.append(
            shown | {"question": "goal", "prompt": PROMPT, "type": "weights", "options": "|".join(gems)}
        )
        responses += [item | {"option": gem, "mean": mean} for gem, mean in zip(gems, means, strict=True)]
        for model, ratings in models.items():
            predictions += [
                item | {"model": model, "answer": gem, "probability": rating / sum(ratings[walk])}
                for gem, rating in zip(gems, ratings[walk], strict=True)
            ]
    tables = {
        "trials.csv": [*quiz_rows(*quiz), *trials],
        "responses.csv": responses,
        "predictions.csv": predictions,
    }
    return files | {name: as_csv(rows) for name, rows in tables.items()}


def _maze(gif: Path, cell_px: int) -> dict[str, Any]:
    """Return the maze and the walk in a GIF that has a frame for each action. Gems are lettered in reading order."""
    with Image.open(gif) as film:
        rows, columns = film.height // cell_px, film.width // cell_px
        frames = [_things_in(frame.convert("RGB"), cell_px) for frame in ImageSequence.Iterator(film)]
    first = frames[0]

    def coloured(wanted: str) -> list[dict[str, Any]]:
        return [{"at": cell, "colour": colour} for cell, (thing, colour) in first.items() if thing == wanted]

    return {
        "kind": "maze",
        "floor": [
            "".join("#" if first[row, column][0] == "wall" else "." for column in range(columns))
            for row in range(rows)
        ],
        "start": _player(first),
        "goals": {letter: gem["at"] for letter, gem in zip("ABCD", coloured("gem"), strict=False)},
        "keys": coloured("key"),
        "doors": coloured("door"),
        "reach": 1,
        "actions": [_action(before, after) for before, after in pairwise(frames)],
    }


def _things_in(frame: Image.Image, cell_px: int) -> dict[Cell, tuple[str, str]]:
    """Return each cell's thing and its colour. Three points of a cell tell the things apart."""

    def colour_at(cell: Cell, down: float, across: float) -> str:
        pixel = frame.getpixel((int((cell[1] + across) * cell_px), int((cell[0] + down) * cell_px)))
        distances = np.abs(np.subtract(list(COLOURS.values()), np.array(pixel))).sum(axis=1)
        return list(COLOURS)[distances.argmin()]

    things = {}
    for cell in product(range(frame.height // cell_px), range(frame.width // cell_px)):
        corner, side, centre = (colour_at(cell, *point) for point in ((0.25, 0.25), (0.5, 0.27), (0.5, 0.5)))
        if corner != "white":
            things[cell] = ("wall", "") if corner == "black" else ("door", corner)
        elif side == "tan":
            things[cell] = ("gem", "")
        elif centre == "black":
            # The player may stand on a key, which shows at the side.
            things[cell] = ("player", "")
        else:
            things[cell] = ("floor", "") if side == "white" else ("key", side)
    return things


def _player(things: dict[Cell, tuple[str, str]]) -> Cell:
    (cell,) = (cell for cell, (thing, _) in things.items() if thing == "player")
    return cell


def _action(before: dict[Cell, tuple[str, str]], after: dict[Cell, tuple[str, str]]) -> str:
    (row, column), moved_to = _player(before), _player(after)
    for (down, across), heading in HEADINGS.items():
        cell = (row + down, column + across)
        if cell == moved_to:
            return heading
        if moved_to == (row, column) and before.get(cell) != after.get(cell):
            return f"take-{heading}" if before[cell][0] == "key" else f"unlock-{heading}"
    raise ValueError("Two frames of a walk differ by no action.")


INSTRUCTIONS = """\
You will watch a player in a maze with three or four gems, which are lettered. The player wants exactly one of them.

The player can see the whole maze, and walks on the white squares. The coloured squares are locked doors. A key opens
a door of its own colour. **{rule}** The player picks up a key from the square beside it.

Each clip shows only the beginning of a walk. When it stops, tick every gem that you think the player is likely to be
after."""
ONE_GEM = QuizQuestion("How many gems does the player want?", "One", ("All of them", "Two"))
DOORS_FOR_A_KEY = "How many blue doors can one blue key open?"
ONE_DOOR = QuizQuestion(DOORS_FOR_A_KEY, "One", ("Any number", "None"))
ANY_DOORS = QuizQuestion(DOORS_FOR_A_KEY, "Any number", ("None", "One"))

SINGLE = Entry(
    summary="Which gem is a player after, from its first few moves among coloured keys and doors?",
    citation="Ying et al. (2025). Language-informed synthesis of rational agent models for grounded theory-of-mind "
    "reasoning on-the-fly.",
    repository="lance-ying/LIRAS/112d59957561f7ec72c1ba2faf3da6235319b4da",
    licence=NO_LICENCE,
    hashes=hashes_in("gem_hunt"),
    megabytes=1.1,
    people="Means only",
    folder=partial(folder, kind="single", cell_px=80, rules={}, quiz=(ONE_GEM, ONE_DOOR)),
    title="A gem hunt",
    instructions=INSTRUCTIONS.format(rule="A key is used up when it opens a door."),
    differences="The animations are the authors'. The wording is ours, and so is answering by ticks, since the "
    "authors' files hold only people's means. The ratings of their language models are made to sum to 1.",
)
REUSE = replace(
    SINGLE,
    summary="The same, where a key opens any number of doors.",
    hashes=hashes_in("gem_hunt_reuse"),
    megabytes=0.7,
    folder=partial(folder, kind="reuse", cell_px=100, rules={"key_rule": "reuse"}, quiz=(ONE_GEM, ANY_DOORS)),
    instructions=INSTRUCTIONS.format(rule="A key is never used up, so it can open several doors."),
)
