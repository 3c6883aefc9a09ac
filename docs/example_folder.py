"""Makes the example study folder: `python docs/example_folder.py`. Its earlier answers are invented."""

import csv
import wave
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from models_engine.media.video.encoder import write_mp4

OUT = Path(__file__).parents[1] / "studies" / "importing" / "example"
SIZE, START = (480, 360), (240, 310)
HUTS = {"Red": ((70, 70), "#d1342f"), "Green": ((240, 50), "#2f9e44"), "Blue": ((410, 70), "#2563eb")}
GOAL = ("goal", "", "Which hut is the walker going to?", "weights", "Red|Green|Blue")
GRID = '{"rows": ["S..#", "..#.", "...G"]}'
STORY = (
    "Noor leaves a flask of tea on the bench and goes for a swim. While she is in the water, the gardener "
    "moves the flask into the shed. Noor comes back, cold and thirsty."
)
LIKELY = "Very unlikely|Very likely"


def scene(hut: str, share: float) -> Image.Image:
    """The walker has gone that share of the way to a hut, on a path that sets out straight up."""
    picture = Image.new("RGB", (2 * SIZE[0], 2 * SIZE[1]), "#f4f1e8")
    pen = ImageDraw.Draw(picture)
    for name, ((x, y), colour) in HUTS.items():
        corners = [(-22, 22), (-22, -6), (0, -26), (22, -6), (22, 22)]
        pen.polygon([(2 * (x + dx), 2 * (y + dy)) for dx, dy in corners], colour)
        pen.text((2 * x, 2 * y + 14), name, "white", anchor="mm", font_size=26)
    (end_x, end_y), (x, y) = HUTS[hut][0], START
    path = [(2 * (x + (end_x - x) * t**2), 2 * (y + (end_y + 36 - y) * t)) for t in np.linspace(0, share, 30)]
    pen.line(path, "#b8b09a", 8, "curve")
    pen.circle(path[-1], 24, "black")
    return picture.resize(SIZE, Image.Resampling.LANCZOS)


def write_media() -> None:
    for name, hut, share in (("early", "Red", 0.3), ("middle", "Green", 0.6), ("late", "Blue", 0.8)):
        scene(hut, share).quantize(64).save(OUT / "media" / f"{name}.png")
    first, *rest = (scene("Red", share).quantize(32) for share in np.linspace(0, 0.75, 8))
    first.save(OUT / "media" / "stroll.gif", save_all=True, append_images=rest, duration=200, loop=0)
    frames = ((scene("Blue", share), None) for share in np.linspace(0, 1, 40))
    write_mp4(OUT / "media" / "walk.mp4", frames, SIZE, Fraction(10), has_sound=False, is_drawn=False)
    time_s = np.arange(12_000) / 8000
    knocks = np.sin(2 * np.pi * 180 * time_s) * np.exp(-30 * (time_s % 0.25))
    with wave.open(str(OUT / "media" / "knock.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes((20_000 * knocks).astype("<i2").tobytes())


def write_table(name: str, rows: list[tuple[object, ...]]) -> None:
    with (OUT / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            (*row, *[""] * (len(rows[0]) - len(row))) for row in rows
        )


def main() -> None:
    (OUT / "media").mkdir(parents=True, exist_ok=True)
    write_media()
    header = (
        "trial",
        "scenario",
        "stimulus",
        "cut",
        "text",
        "question",
        "subject",
        "prompt",
        "type",
        "options",
    )
    look = "How likely is Noor to look first…\n"
    write_table(
        "trials.csv",
        [
            (*header, "minimum", "maximum", "truth", "parameters"),
            ("early", "", "media/early.png", "", "", *GOAL, "", "", "Red"),
            ("middle", "", "media/middle.png", "", "", *GOAL, "", "", "Green"),
            ("late", "", "media/late.png", "", "", *GOAL, "", "", "Blue"),
            ("stroll", "", "media/stroll.gif", "", "", *GOAL, "", "", "Red"),
            ("walk-1", "walk", "media/walk.mp4", 1, "", *GOAL, "", "", "Blue"),
            ("walk-2", "walk", "media/walk.mp4", 2.8, "", *GOAL, "", "", "Blue"),
            (
                "knock",
                "",
                "media/knock.wav",
                "",
                "The walker knocks.",
                "hurry",
                "",
                "How hurried is the walker?",
                "slider",
                "Not at all|Very",
                0,
                100,
                "",
            ),
            (
                "",
                "",
                "",
                "",
                "",
                "want",
                "",
                "What does the walker want?",
                "weights by sliders",
                "Shelter|A chat|Help",
                "",
                "",
                "",
            ),
            ("flask", "", "", "", STORY, "look", "bench", f"{look}on the bench?", "likert", LIKELY, 1, 5, ""),
            ("", "", "", "", "", "look", "shed", f"{look}in the shed?", "likert", LIKELY, 1, 5, ""),
            ("route", "", "pages/path.html", "", "", "path", "", "The path", "text", "", "", "", "", GRID),
            ("", "", "", "", "", "steps", "", "Its length", "number", "", 0, 1000, ""),
        ],
    )
    settings = {"title": "Where is the walker going?", "shuffle": "yes", "feedback": "yes"}
    settings["source"] = "an example whose answers are invented"
    write_table("settings.csv", [("setting", "value"), *settings.items()])
    ticked = {"early": (0.8, 0.9, 0.5), "middle": (0.1, 1, 0.1), "late": (0, 0.1, 1), "stroll": (1, 0.2, 0)}
    ticked |= {"walk-1": (0.6, 0.9, 0.7), "walk-2": (0, 0.3, 1)}
    rng = np.random.default_rng(0)
    answers = [
        (
            f"invented-{person}",
            f"{trial}/goal",
            "|".join(np.array(list(HUTS))[rng.random(3) < chances]) or "Green",
        )
        for person in range(1, 13)
        for trial, chances in ticked.items()
    ]
    write_table("responses.csv", [("participant", "item", "answer"), *answers])


if __name__ == "__main__":
    main()
