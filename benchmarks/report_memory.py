"""The peak memory of a report on 500,000 answers.

    python -m benchmarks.report_memory [--release DIR]

The answers are simulated, and come in a study folder with two models' predictions. 5,000 people each rate 50
stories, and make a choice about each.
"""

import argparse
import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.temporary_site import add_release, checkouts, print_machine, temporary_site, usage_of

STORIES = 50
OPTIONS = ("Left", "Middle", "Right")


def write_folder(folder: Path, people: int) -> None:
    def write(name: str, header: str, rows: Iterable[Sequence[object]]) -> None:
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(","), *rows])

    rng = np.random.default_rng(0)
    means, chances = rng.uniform(20, 80, STORIES), rng.dirichlet([2] * len(OPTIONS), STORIES)
    trials, answers, predictions = [], [], []
    for story in range(STORIES):
        shown = (f"t{story}", f"Story {story}.", ("easy", "hard")[story % 2])
        trials.append((*shown, "blame", "How much?", "slider", "None|All"))
        trials.append((*shown, "where", "Where?", "choice", "|".join(OPTIONS)))
        ratings = rng.normal(means[story], 15, people).clip(0, 100).round().astype(int)
        choices = rng.choice(OPTIONS, people, p=chances[story])
        for question, given in (("blame", ratings), ("where", choices)):
            answers += [(f"p{person}", f"t{story}/{question}", answer) for person, answer in enumerate(given)]
        for model, noise in (("near", 0.1), ("far", 0.4)):
            predictions.append((model, f"t{story}/blame", means[story] + rng.normal(0, 50 * noise), 1))
            shares = (1 - noise) * chances[story] + noise * rng.dirichlet([2] * len(OPTIONS))
            predictions += [(model, f"t{story}/where", *pair) for pair in zip(OPTIONS, shares, strict=True)]
    folder.mkdir()
    write("trials.csv", "trial,text,difficulty,name,question,type,options", trials)
    write("responses.csv", "participant,item,answer", answers)
    write("predictions.csv", "model,item,answer,probability", predictions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_release(parser)
    parser.add_argument("--people", type=int, default=5000)
    arguments = parser.parse_args()
    print_machine()
    for name, release in checkouts(arguments.release).items():
        with temporary_site(release) as site:
            write_folder(site.home / "lab", arguments.people)
            site.run("study", "new", "s", "--preset", "folder", "--files", site.home / "lab")
            site.run("study", "publish", "s")
            cpu_s, megabytes = usage_of(site, *site.program, "score", "s", "--imported", "--json")
            print(f"{name}: {megabytes:.0f} MB at the peak, and {cpu_s:.0f} CPU s", flush=True)


if __name__ == "__main__":
    main()
