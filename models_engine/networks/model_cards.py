"""A trained model's folder, and the card that says how the model was made and how well it does."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from models_engine.errors import InputError
from models_engine.questions import Value
from models_engine.scoring.results import Measure
from models_engine.text_table import TextTable

CARD = "card.json"
FORMAT_VERSION = 1
STARTER = "starter"
"""The name of a model that the app trains on simulated data at first need. The engine itself needs a folder.
"""
BY_ROWS = "rows were resampled, not teams"
SIMULATED_NOTE = "Simulated data went into this model. Scores on such data say nothing about real people."
MEASURE_TITLES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "recall_without_keyword": "Recall where no keyword is said",
    "accuracy": "Accuracy",
    "accuracy_detected_talk": "With intervals from detected talk",
    "accuracy_pooled": "Restarts pooled",
    "swap_none": "With no swap",
    "swap_seen": "After a seen swap",
    "swap_unseen": "After an unseen swap",
    "log_loss": "Log loss",
}

Scores = dict[str, dict[str, Measure]]
"""Scores, keyed by the model's name and then by the measure's."""


class ModelChoice(NamedTuple):
    """Declares that an observer's parameter names a trained model.

    The app offers the researcher's own models, and passes the chosen one's folder to the observer.
    """

    kind: str
    """The `kind` that the model's card must have."""
    trained_with: Mapping[str, str] = {}
    """Parameters that the model's card must have."""
    built_in: tuple[str, ...] = ()
    """Names of models that need no training, and may be chosen instead."""
    has_starter: bool = True
    preset_parameter: str = ""
    """The preset's parameter that chooses the model for a study's first runs."""
    part: str = ""
    """What the report calls the model, if it is only a part of the observer."""
    simulated_data: str = "simulated data"
    """How the report names the training data, if the card says that they were simulated."""

    def field(self, default: str, title: str, description: str) -> Any:
        extra: dict[str, Any] = {"picks": self}
        return Field(default, min_length=1, title=title, description=description, json_schema_extra=extra)


class Source(Value):
    """A table or a mission that went into training or testing."""

    name: str
    fingerprint: str
    size: int
    """How much data it gave, in `Split.unit`."""
    simulated: bool
    use: Literal["train", "test", "train and test"]


class Split(Value):
    unit: str
    train_teams: tuple[str, ...]
    test_teams: tuple[str, ...]
    train_size: int
    test_size: int


class Card(Value):
    format_version: int = FORMAT_VERSION
    kind: str
    model: str
    """The key of this model's row in `scores`. The other rows are baselines and variants."""
    simulated: bool
    data: tuple[Source, ...]
    split: Split
    parameters: dict[str, Any]
    seed: int
    scores: Scores
    validation: Scores = {}
    """Scores from cross-validation within the training teams."""
    device: str
    versions: dict[str, str]
    notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        topic = self.parameters.get("topic")
        name = f"{self.model} for {topic} talk" if topic else self.model
        return f"{name} (simulated data)" if self.simulated else name

    def to_json(self) -> dict[str, Any]:
        """Return the model's own measures, each other model's main measure, and the whole card."""
        card = self.model_dump(mode="json")
        of_model = card["scores"].get(self.model, {})
        main = next((name for name in ("f1", "log_loss") if name in of_model), "accuracy")
        baselines = {
            name.replace("-", "_"): measures[main]
            for name, measures in card["scores"].items()
            if name != self.model
        }
        return of_model | {"baselines": baselines, "simulated": self.simulated, "card": card}

    def tables(self) -> list[TextTable]:
        """Return the card as tables to print: scores, split, data and parameters."""
        split = self.split
        notes = " ".join([SIMULATED_NOTE, *self.notes] if self.simulated else self.notes)
        tables = [_score_table(f"Test scores of {self.title}, with 95% intervals", self.scores, notes)]
        if self.validation:
            tables.append(_score_table("Cross-validation within the training teams", self.validation))
        sides = (
            ("train", f"{split.train_size:,}", ", ".join(split.train_teams) or "not named"),
            ("test", f"{split.test_size:,}", ", ".join(split.test_teams) or "none named"),
        )
        sources = tuple(
            (source.name, f"{source.size:,}", source.use, "simulated" if source.simulated else "real")
            for source in self.data
        )
        settings = self.parameters | {"seed": self.seed, "device": self.device} | self.versions
        unit = split.unit.capitalize()
        return [
            *tables,
            TextTable("Split", ("Side", unit, "Teams"), sides),
            TextTable("Data", ("Source", unit, "Use", "Origin"), sources),
            TextTable("Parameters", ("Name", "Value"), tuple((key, str(settings[key])) for key in settings)),
        ]


def _score_table(title: str, scores: Scores, note: str = "") -> TextTable:
    # A database may reorder a stored card's keys.
    present = {name for row in scores.values() for name in row}
    columns = [*(name for name in MEASURE_TITLES if name in present), *sorted(present - set(MEASURE_TITLES))]
    rows = tuple(
        (model, *(format_score(row[name]) if name in row else "" for name in columns))
        for model, row in scores.items()
    )
    return TextTable(title, ("Model", *(MEASURE_TITLES.get(name, name) for name in columns)), rows, note)


def format_score(measure: Measure) -> str:
    if measure.value is None:
        return f"none: {measure.reason}"
    if measure.low is None or measure.high is None:
        return f"{measure.value:.2f} ({measure.reason})" if measure.reason else f"{measure.value:.2f}"
    remark = f" ({BY_ROWS})" if BY_ROWS in (measure.note or "") else ""
    return f"{measure.value:.2f} [{measure.low:.2f}, {measure.high:.2f}]{remark}"


def read_card(folder: Path | str, kind: str | None = None) -> Card:
    path = Path(folder) / CARD
    if not path.is_file():
        raise InputError(f"{folder} is not a trained model: it has no {CARD}.")
    try:
        document = json.loads(path.read_bytes())
        version = document["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not the card of an Onlooker model.") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, and this Onlooker reads {FORMAT_VERSION}.")
    try:
        card = Card.read(document)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if kind and card.kind != kind:
        raise InputError(f"{folder} is a model of {card.kind}, and a model of {kind} is needed here.")
    return card


def write_card(card: Card, folder: Path) -> None:
    (folder / CARD).write_text(card.model_dump_json(indent=2), encoding="utf-8")


@contextmanager
def model_folder(out: Path, kind: str) -> Iterator[Path]:
    """Yield a temporary folder to build a model in. On success its files replace those in `out`.

    Enter this before training, so that an unusable `out` is refused at once.
    """
    if (out / CARD).exists():
        read_card(out, kind)
    elif out.exists() and (not out.is_dir() or any(not path.name.startswith(".") for path in out.iterdir())):
        raise InputError(f"{out} exists and is not a trained model. Name a new or empty folder.")
    made = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".training-", dir=out) as name:
            yield Path(name)
            # The card is removed first and written last, so half a model is never taken for a whole one.
            (out / CARD).unlink(missing_ok=True)
            for path in sorted(Path(name).iterdir(), key=lambda path: path.name == CARD):
                if path.is_dir():
                    shutil.rmtree(out / path.name, ignore_errors=True)
                path.replace(out / path.name)
    finally:
        if made and not any(out.iterdir()):
            out.rmdir()
