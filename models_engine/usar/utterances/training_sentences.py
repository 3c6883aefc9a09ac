"""Fingerprints of the sentences that a classifier learnt from, so that it is never scored on them."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from models_engine.questions import fingerprint

FILE = "heard.json"
# Every team says "okay" and "on my way", so only longer sentences tell where speech came from.
FEWEST_WORDS = 6


def write_heard(folder: Path, texts: Iterable[str]) -> None:
    (folder / FILE).write_text(json.dumps({"format_version": 1, "sentences": sorted(_marks(texts))}))


def share_heard(folder: Path, texts: Iterable[str]) -> float:
    marks, path = _marks(texts), folder / FILE
    if not (marks and path.is_file()):
        return 0.0
    return len(marks.intersection(json.loads(path.read_bytes())["sentences"])) / len(marks)


def _marks(texts: Iterable[str]) -> set[str]:
    sentences = (re.findall(r"\w+", text.casefold()) for text in texts)
    return {fingerprint(words)[:10] for words in sentences if len(words) >= FEWEST_WORDS}
