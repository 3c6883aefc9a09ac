"""The parts of CogGym's Experiment Markup Language that are read, in each spelling that real files have."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field

from models_engine.errors import InputError
from models_engine.questions import Value
from studies.design.problems import Problems
from studies.importing.files import Folder

Paths = Annotated[
    list[str], BeforeValidator(lambda paths: [paths] if isinstance(paths, str) else paths or [])
]


class Loose(Value):
    """Fields that it does not know are kept, so that they can be listed."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class Label(Loose):
    value: float
    label: str = ""


class SliderConfig(Loose):
    min: float = 0
    max: float = 100
    step: float | None = Field(None, gt=0)
    labels: list[Label] = []


class Query(Loose):
    prompt: str = ""
    type: str = "multi-choice"
    tag: str = ""
    options: list[str] = Field([], validation_alias=AliasChoices("options", "option"))
    slider_config: SliderConfig = SliderConfig()
    required: bool = True
    randomize_order: bool = False
    answer: int | list[int] | str | None = None


class Shown(Loose):
    input_type: str = "text"
    media_url: Paths = []
    title: str = ""
    text: str = ""


class Screen(Loose):
    id: str = Field(validation_alias=AliasChoices("id", "stimuli_id"))
    type: str = "trial"
    text: str = ""
    media_url: Paths = []
    stimuli: list[Shown] = []
    queries: list[Query] = []


class Sequence(Loose):
    seq_id: str = ""
    blocks: list[list[str]] = []


class Condition(Sequence):
    name: str = Field("", validation_alias=AliasChoices("experimental_condition", "condition", "name"))
    sequences: list[Sequence] = []


class Config(Loose):
    title: str = Field("", validation_alias="experimentName")
    flow: list[Condition] = Field(validation_alias="experimentFlow", min_length=1)


Read = TypeVar("Read", bound=Loose)


def read_json(folder: Folder, name: str) -> Any:
    return _parsed(folder.text(name), name)


def read_lines(
    folder: Folder, name: str, shape: type[Read], problems: Problems
) -> Iterator[tuple[str, Read]]:
    """Each with where it is."""
    for number, line in enumerate(folder.text(name).split("\n"), 1):
        read = None
        with problems.at(f"{name}, line {number}"):
            read = shape.read(_parsed(line, "it")) if line.strip() else None
        if read:
            yield f"{name}, line {number}", read


def _parsed(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from error
