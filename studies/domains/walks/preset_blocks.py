"""The shape that both gridworld presets share: instructions, training with reveals, then a test."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from models_engine import catalog
from models_engine.questions import Trial
from studies.design.presets.frame import QUESTIONNAIRE_MINUTES, FrameParameters, framed, pages
from studies.document import Block, Design, Role, Step

if TYPE_CHECKING:
    from models_engine.gridworld.study import StudyTrials

SECONDS_PER_TRIAL = 18
READING_MINUTES = 3


def _known(names: str) -> str:
    listed = names.replace(",", " ").casefold().split()
    if unknown := set(listed) - set(catalog.OBSERVERS):
        raise ValueError(f"there is no built-in model {min(unknown)}")
    if remote := [name for name in listed if catalog.observer_class(name).is_remote]:
        raise ValueError(f"add {remote[0]} once the study is made, which first shows what it would send")
    return " ".join(listed)


MoreModels = Annotated[
    str,
    AfterValidator(_known),
    Field(
        title="More models",
        description="Run beside ibl, bayesian and the baselines. ibl-paper is the paper's own observer, and ibl our "
        "variant of it. tomnet is left out without the extra neural.",
    ),
]


def observation_design(
    parameters: FrameParameters,
    trials: "StudyTrials",
    instructions: Sequence[Step],
    before_test: Step,
    notes: tuple[str, ...] = (),
) -> Design:
    def task(key: str, title: str, of: Sequence[Trial], condition: str | None = None) -> Block:
        steps = tuple(
            Step.of(trial, key=f"{condition or key}-{number}", title=title)
            for number, trial in enumerate(of, 1)
        )
        return Block(
            key=key, title=title, role=Role.TASK, steps=steps, condition=condition, shuffle=parameters.shuffle
        )

    training = {f"set{number}": shown for number, shown in enumerate(trials.training, 1)}
    blocks = [
        pages("instructions", "Instructions", *instructions),
        *(
            task("training", "Watch and predict", shown, condition)
            for condition, shown in training.items()
            if shown
        ),
        pages("test-instructions", "Instructions", before_test),
        task("test", "Predict", trials.test),
    ]
    task_minutes = math.ceil((len(trials.training[0]) + len(trials.test)) * SECONDS_PER_TRIAL / 60)
    return Design(
        title=parameters.title,
        minutes=READING_MINUTES + task_minutes + QUESTIONNAIRE_MINUTES * parameters.questionnaires,
        conditions=tuple(training),
        blocks=framed(blocks, parameters),
        notes=notes,
    )
