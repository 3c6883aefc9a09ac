"""Scoring a published data set again, from its own files."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.scoring import Dataset, Report, read_predictions, read_responses, score
from models_engine.scoring.inputs.group import OWN_OPTIONS
from models_engine.scoring.results import Verdict, group_title
from studies import upgrades
from studies.results.dataset.writer import DESCRIPTION, REPORT

FIGURE = ["block", "question", "range", "factor", "level", "observer", "versus", "measure"]
NUMBERS = ["value", "low", "high"]
TOLERANCE = 1e-6


def recompute(folder: Path, progress: Progress) -> tuple[Report, Report]:
    """Return the report that a data set's tables give now, and the report that it came with."""
    if not (folder / DESCRIPTION).is_file():
        raise InputError(
            f"{folder} is no data set, as it has no {DESCRIPTION}. Unpack the zip, and name its folder."
        )
    try:
        published = Report.from_json(upgrades.report(json.loads((folder / REPORT).read_bytes())))
    except (ValueError, AttributeError) as error:
        raise InputError(f"{REPORT} is damaged.") from error
    responses, predictions = (_table(folder, name) for name in ("responses", "predictions"))
    answers = read_responses(responses.read_bytes(), responses.name)
    answers.attrs["means_only"] = published.participation.means_only
    predicted = predictions.read_bytes()
    has_rows = b"\n" in predicted.strip()
    report = score(
        Dataset.from_frames(answers, read_predictions(predicted, predictions.name) if has_rows else None),
        margin=published.margin,
        seed=published.seed,
        resamples=published.resamples,
        provenance=published.provenance,
        progress=progress,
    )
    # Those who did not finish are in no table.
    participation = report.participation.model_copy(update={"unfinished": published.participation.unfinished})
    return report.model_copy(update={"participation": participation}), published


def differences(report: Report, published: Report) -> tuple[int, pd.DataFrame]:
    """Return the number of figures, and a table of those that differ or that only one of the reports has."""
    ours, theirs = (each.scores_frame().fillna(dict.fromkeys(FIGURE, "")) for each in (report, published))
    for frame in (ours, theirs):
        # Which of two models comes first depends on their ranks, and is no difference in their figures.
        turned = frame["measure"].str.endswith("_difference") & (frame["factor"] == "")
        turned &= frame["observer"] > frame["versus"]
        frame.loc[turned, ["observer", "versus"]] = frame.loc[turned, ["versus", "observer"]].to_numpy()
        frame.loc[turned, NUMBERS] = -frame.loc[turned, ["value", "high", "low"]].to_numpy()
        frame["repeat"] = frame.groupby(FIGURE).cumcount()
    both = ours.merge(theirs, "outer", [*FIGURE, "repeat"], suffixes=("", "_published"), indicator=True)
    now = both[NUMBERS].to_numpy(float)
    then = both[[f"{name}_published" for name in NUMBERS]].to_numpy(float)
    agrees = np.isclose(now, then, rtol=0, atol=TOLERANCE, equal_nan=True).all(axis=1)
    differs = ~agrees | (both["_merge"] != "both")
    if published.caution:
        # The figures that it could not have had are no difference.
        both = both[both["_merge"] != "left_only"]
    return len(both), both.loc[differs, [*FIGURE, "value", "value_published"]]


def corrections(report: Report, published: Report, differing: pd.DataFrame) -> list[str]:
    """Return sentences on where a corrected method changes a published report's figures and verdicts."""
    regrouped = {}
    for group in report.groups:
        if group.split_by or group.range or OWN_OPTIONS in group.notes:
            regrouped[group.block, group.question] = "items scored by their own conditions, range or options"
    ratings = {(group.block, group.question) for group in report.groups if group.format == "rating"}
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for block, question, observer, measure in differing[
        ["block", "question", "observer", "measure"]
    ].to_numpy():
        cause = regrouped.get((block, question)) or upgrades.cause_of_change(
            observer, measure, is_rating=(block, question) in ratings
        )
        places[cause][group_title(block, question or ("all questions" if "summed" in measure else ""))] = None
    lines = [f"{cause[0].upper()}{cause[1:]}: {'; '.join(titles)}." for cause, titles in places.items()]
    before = {(group.block, group.question, group.format): group.verdict for group in published.groups}
    for group in report.groups:
        then = before.get((group.block, group.question, group.format))
        if then and group.verdict and then != group.verdict:
            lines.append(
                f"The verdict on {group.title} was {_in_words(then)}, and is now {_in_words(group.verdict)}."
            )
    return lines


def _in_words(verdict: Verdict) -> str:
    if verdict.closest is None:
        return "“no model is closest”"
    return f"“{verdict.closest} is {'clearly ' if verdict.clear else ''}closest”"


def _table(folder: Path, name: str) -> Path:
    found = list(folder.glob(f"data/*_description-{name}_data.csv"))
    if len(found) != 1:
        raise InputError(f"{folder / 'data'} should hold one table of {name}, and holds {len(found)}.")
    return found[0]
