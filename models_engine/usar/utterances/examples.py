"""Reads labelled utterances from users' tables, and records which sentences a classifier was trained on."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.questions import Value, fingerprint
from models_engine.tables import column_name, fault, flags
from models_engine.tables.upload import Upload
from models_engine.usar.reading.columns import read_frame, says_simulated, with_columns

MAX_UTTERANCES = 500_000


class LabelSummary(Value):
    utterances: int
    teams: int
    simulated: bool
    labels: dict[str, int]
    """The number of 1s, for each column that could be learnt."""


def summarize_labels(table: Upload) -> LabelSummary:
    frame = with_columns(read_frame(table, ["text", "team"]), ["text"], ["team"])
    labels, faults = {}, []
    for column in frame.columns.drop(["text", "team", "simulated"], errors="ignore"):
        try:
            values = flags(frame, column)
            if not np.isnan(values).all():
                labels[column] = int(np.nansum(values))
        except InputError as error:
            if column.endswith("_related"):
                faults.append(error)
    if faults:
        raise faults[0]
    if not labels and (empty := [column for column in frame.columns if column.endswith("_related")]):
        raise InputError(
            f"The column {empty[0]} of {table.name} is empty, so there is nothing to learn. In a study’s labels, "
            "an empty cell is a tie."
        )
    if not labels:
        raise InputError(f"{table.name} has no column of 1s and 0s, such as marker_related.")
    return LabelSummary(
        utterances=int((frame["text"] != "").sum()),
        teams=len(set(frame["team"]) - {""}),
        simulated=says_simulated(frame),
        labels=labels,
    )


def read_examples(tables: Sequence[Upload], label: str) -> pd.DataFrame:
    """Return the tables' usable rows, with columns text, positive, team, source, fingerprint and simulated.

    `attrs["left_out"]` counts the rows that had no text or no label.
    """
    frames = [_read(table, column_name(label)) for table in tables]
    examples = pd.concat(frames, ignore_index=True)
    if len(examples) > MAX_UTTERANCES:
        raise InputError(f"There are {len(examples):,} utterances, and the limit is {MAX_UTTERANCES:,}.")
    unify_team_spellings(examples)
    examples.attrs["left_out"] = sum(frame.attrs["left_out"] for frame in frames)
    return examples


def unify_team_spellings(*frames: pd.DataFrame) -> None:
    """Give each team one spelling in all the frames, so that it cannot be on both sides of a split."""
    spellings: dict[str, str] = {}
    for frame in frames:
        frame["team"] = [spellings.setdefault(team.casefold(), team) for team in frame["team"]]


def _read(table: Upload, label: str) -> pd.DataFrame:
    frame = with_columns(read_frame(table, ["text", label, "team"]), ["text", label], ["team"])
    labels = flags(frame, label)
    usable = ~np.isnan(labels) & (frame["text"] != "").to_numpy()
    if not usable.any():
        raise InputError(f"{table.name} has no row with both a text and a {label}.")
    teamless = usable & (frame["team"] == "").to_numpy()
    if teamless.any() and not teamless[usable].all():
        raise fault(frame, teamless.argmax(), "the team is empty. Name it in every row, or in none.")
    examples = pd.DataFrame(
        {
            "text": frame["text"].to_numpy()[usable],
            "positive": labels[usable] == 1,
            "team": frame["team"].to_numpy()[usable],
            "source": table.name,
            "fingerprint": hashlib.sha256(table.read()).hexdigest(),
            "simulated": says_simulated(frame),
        }
    )
    examples.attrs["left_out"] = int((~usable).sum())
    return examples


HEARD_FILE = "heard.json"
# Every team says "okay" and "on my way", so only longer sentences tell where speech came from.
FEWEST_WORDS = 6


def write_heard(folder: Path, texts: Iterable[str]) -> None:
    """Store hashes of a classifier's training sentences, so that it is never scored on them."""
    (folder / HEARD_FILE).write_text(
        json.dumps({"format_version": 1, "sentences": sorted(_sentence_hashes(texts))})
    )


def share_heard(folder: Path, texts: Iterable[str]) -> float:
    """Return the share of these sentences that the classifier in the folder was trained on."""
    marks, path = _sentence_hashes(texts), folder / HEARD_FILE
    if not (marks and path.is_file()):
        return 0.0
    return len(marks.intersection(json.loads(path.read_bytes())["sentences"])) / len(marks)


def _sentence_hashes(texts: Iterable[str]) -> set[str]:
    sentences = (re.findall(r"\w+", text.casefold()) for text in texts)
    return {fingerprint(words)[:10] for words in sentences if len(words) >= FEWEST_WORDS}
