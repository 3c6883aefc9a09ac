"""Ready studies, each built from a few parameters. The domains add all but `folder` and `library`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from models_engine.errors import InputError
from studies.catalog import Registry
from studies.design.presets.frame import FrameParameters
from studies.document import Design
from studies.models import Job, Study, Version


class Preset(NamedTuple):
    summary: str
    Parameters: type[FrameParameters]
    build: Callable[..., Design]
    """The function that makes the design from the parameters, the seed and a progress callback."""
    uses_files: bool = False
    """Whether `build` also gets the study, whose owner's missions, recordings and models it may use."""
    check: Callable[[Any, int], None] | None = None
    """Given the parameters and the owner's id, it raises InputError for what can be refused before any job."""
    will_train: Callable[[Any, int], bool] | None = None
    """Given the same, whether `build` will first train a model."""
    prepare: Callable[[Any, Any, Study], dict[str, Any]] | None = None
    """Given the parameters, a progress callback and the study, it gets what `build` needs, and returns more of them."""
    after_building: Callable[[Study, Any], None] | None = None
    """Given the study with its new draft, and the parameters, it sets what is no part of a design."""
    on_publishing: Callable[[Study, Version, bool], Job | None] | None = None
    """Given the study, its live version and whether to wake a worker, it queues the job that does the rest."""
    waiting: Callable[[Study], list[str]] | None = None
    """The function that says what that job would change."""


PRESETS: Registry[Preset] = Registry(
    lambda domain: domain.presets,
    {"folder": "studies.importing.preset:FOLDER", "library": "studies.library.preset:LIBRARY"},
)


def waiting_for_publishing(study: Study) -> list[str]:
    """Return sentences on what publishing would change, apart from the design."""
    preset = PRESETS.get(study.preset)
    return preset.waiting(study) if preset and preset.waiting and study.draft_id else []


def preset_named(slug: str) -> Preset:
    if slug not in PRESETS:
        raise InputError(f"There is no preset {slug!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[slug]
