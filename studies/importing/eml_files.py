"""The parts of EML's config.json, trial.jsonl and instruction.jsonl, in each spelling that real files have."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, model_validator

from models_engine.errors import InputError
from models_engine.questions import Value
from studies.design.problems import Problems
from studies.importing.files import EML_CONFIG, Folder, parse_json

TRIALS, MODULES = "trial.jsonl", "instruction.jsonl"
MAX_CLICKS = 20

Paths = Annotated[list[str], BeforeValidator(lambda paths: [paths] if isinstance(paths, str) else paths)]


class Loose(Value):
    """A part of an EML file. Unknown fields are kept, so that the notes can list them."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class Label(Loose):
    value: float
    label: str = ""


class SliderConfig(Loose):
    min: float = 0
    max: float = 100
    step: float | None = Field(None, gt=0)
    labels: list[Label] = []
    num_clicks: int = Field(1, ge=1, le=MAX_CLICKS)


class Query(Loose):
    prompt: str = ""
    type: str = "multi-choice"
    tag: str = ""
    options: list[str] = Field([], validation_alias=AliasChoices("options", "option"))
    slider_config: SliderConfig = SliderConfig()
    required: bool = True
    randomize_order: bool = False
    sampling_size: int = Field(0, ge=0)
    answer: int | float | list[int] | str | None = None
    feedback: str = ""


class Shown(Loose):
    input_type: str = "text"
    media_url: Paths = []
    title: str = ""
    text: str = ""


class Screen(Loose):
    """A trial, or one of the modules of instruction.jsonl: a page, a practice trial or a quiz."""

    id: str = ""
    stimuli_id: str = ""
    """A trial's own id in the specification's spelling. In a module, it names the trial that is practised."""
    type: str = "trial"
    text: str = ""
    media_url: Paths = []
    stimuli: list[Shown] = []
    queries: list[Query] = []
    feedback: str = ""
    include_in_model_prompt: bool = True

    @property
    def unknown_fields(self) -> list[str]:
        parts = [self, *self.stimuli, *self.queries, *(query.slider_config for query in self.queries)]
        return [name for part in parts for name, value in (part.model_extra or {}).items() if value]


class Sequence(Loose):
    seq_id: str = ""
    blocks: list[list[str]] = []
    block_randomization: bool | None = None
    stimuli_randomization: bool | None = None


class Condition(Sequence):
    name: str = Field("", validation_alias=AliasChoices("experimental_condition", "condition", "name"))
    sequences: list[Sequence] = []


class Config(Loose):
    title: str = Field("", validation_alias="experimentName")
    flow: list[Condition] = Field(validation_alias="experimentFlow", min_length=1)


def read_config(folder: Folder) -> Config:
    document = folder.json(EML_CONFIG)
    try:
        return Config.read(document)
    except InputError as error:
        raise InputError(f"{EML_CONFIG}: {error}.") from error


def read_screens(folder: Folder, name: str, problems: Problems) -> Iterator[tuple[str, Screen]]:
    """Yield the file and line of each screen in a JSON Lines file, and the screen."""
    for number, line in enumerate(folder.text(name).replace("\r", "\n").split("\n"), 1):
        where, screen = f"{name}, line {number}", None
        if line.strip():
            with problems.at(where):
                screen = Screen.read(parse_json(line, "it"))
        if screen:
            yield where, screen
