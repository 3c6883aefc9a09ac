"""The parts of CogGym's Experiment Markup Language that are read, in each spelling that real files have."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field

from models_engine.questions import Value
from studies.design.problems import Problems
from studies.importing.files import Folder, parse_json

Paths = Annotated[
    list[str], BeforeValidator(lambda paths: [paths] if isinstance(paths, str) else paths or [])
]


class Loose(Value):
    """A part of an EML file. Unknown fields are kept, so that the notes can list them."""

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


def read_screens(folder: Folder, name: str, problems: Problems) -> Iterator[tuple[str, Screen]]:
    """Yield the file and line of each screen in a JSON Lines file, and the screen."""
    for number, line in enumerate(folder.text(name).split("\n"), 1):
        where, screen = f"{name}, line {number}", None
        if line.strip():
            with problems.at(where):
                screen = Screen.read(parse_json(line, "it"))
        if screen:
            yield where, screen
