"""Observers and stimulus kinds by slug. Each is imported when it is first asked for."""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from models_engine.errors import InputError
from models_engine.model_files import ModelFile
from models_engine.questions import Observer, Stimulus

OBSERVERS = {
    "btom": "models_engine.observers.btom:BTomObserver",
    "ibl": "models_engine.observers.ibl:IBLObserver",
    "bayesian": "models_engine.observers.bayesian:BayesianObserver",
    "nearest": "models_engine.observers.nearest:NearestObserver",
    "ibl-paper": "models_engine.observers.ibl_paper:PaperIBLObserver",
    "halfway": "models_engine.observers.halfway:HalfwayObserver",
    "tomnet": "models_engine.observers.tomnet:TomnetObserver",
    "gru": "models_engine.usar.observers:GruObserver",
    "team-gru": "models_engine.usar.observers:TeamGruObserver",
    "split-gru": "models_engine.usar.observers:SplitGruObserver",
    "count-rule": "models_engine.usar.observers:CountRuleObserver",
    "bert": "models_engine.usar.observers:BertObserver",
    "keywords": "models_engine.usar.observers:KeywordsObserver",
    "pace-baseline": "models_engine.usar.observers:PaceBaseline",
    "region-baseline": "models_engine.usar.observers:RegionBaseline",
    "habit-baseline": "models_engine.usar.observers:HabitBaseline",
    "language-model": "models_engine.llm.observer:LanguageModelObserver",
    "chance": "models_engine.questions.chance:ChanceObserver",
}

STIMULUS_KINDS = {
    "gridworld": "models_engine.gridworld.episode:Episode",
    "swap-gridworld": "models_engine.gridworld.swap_episode:SwapEpisode",
    "maze": "models_engine.mazes.maze:Maze",
    "story": "models_engine.questionnaires.beliefs:Story",
    "scene": "models_engine.questionnaires.beliefs:Scene",
    "ring": "models_engine.questionnaires.perspective:Ring",
    "media": "models_engine.media.stimulus:Media",
    "page": "models_engine.media.own_page:OwnPage",
    "video": "models_engine.media.video.clip:Clip",
    "mission-video": "models_engine.usar.video_study.stimuli:MissionClip",
    "utterance": "models_engine.usar.video_study.stimuli:Said",
    "rescue-guide": "models_engine.usar.video_study.stimuli:Guide",
}

SUMMARY_TABLES = {
    "People and models against the truth, as in Table 4 of Li et al. (2021)": (
        *("final_score", "map_assigned", "legend_assigned", "legend_current"),
        *("marker_meaning", "reaction", "marker_related"),
    ),
}
"""By caption, the questions of a paper's own table. A report on any of them opens with it."""

ENTRY_POINT_GROUP = "onlooker.observers"

added_files: Callable[[], Mapping[str, ModelFile]] = dict
"""The function that returns the models in files, by slug. A site puts its own here."""


@cache
def outside_observers() -> dict[str, str]:
    """Observers that other installed packages offer. They cannot take a built-in slug."""
    offered = entry_points(group=ENTRY_POINT_GROUP)
    return {point.name: point.value for point in offered if point.name not in OBSERVERS}


def observer_slugs() -> list[str]:
    return [*OBSERVERS, *sorted(outside_observers())]


def source_of(slug: str) -> str | ModelFile:
    """Return what any process can load the model by: its file if it has been added as one, or else its slug."""
    return slug if slug in OBSERVERS else added_files().get(slug, slug)


def observer_class(model: str | ModelFile) -> type[Observer]:
    slug = source_of(model) if isinstance(model, str) else model
    if isinstance(slug, ModelFile):
        return slug.load()
    path = OBSERVERS.get(slug) or outside_observers().get(slug)
    if path is None:
        raise InputError(f"There is no model {slug!r}. Choose from {', '.join(observer_slugs())}.")
    try:
        found = resolve_name(path)
    except Exception as error:  # Importing another package's code can raise anything.
        raise InputError(f"The model {slug!r} ({path}) cannot be loaded: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Observer)):
        raise InputError(f"The model {slug!r} ({path}) is not a subclass of Observer.")
    return found


def observer_version(slug: str) -> str:
    source = source_of(slug)
    return source.version() if isinstance(source, ModelFile) else installed_version(slug)


@cache
def installed_version(slug: str) -> str:
    """A built-in model's own. For another package's: the package's, and a hash of the class's file."""
    if slug in OBSERVERS:
        return observer_class(slug).version
    source = inspect.getfile(observer_class(slug))
    package = entry_points(group=ENTRY_POINT_GROUP)[slug].dist
    return f"{package and package.version}+{hashlib.sha256(Path(source).read_bytes()).hexdigest()[:8]}"


def read_stimulus(document: dict[str, Any]) -> Stimulus:
    kind = document.get("kind")
    if kind not in STIMULUS_KINDS:
        raise InputError(f"There is no stimulus kind {kind!r}. Choose from {', '.join(STIMULUS_KINDS)}.")
    return resolve_name(STIMULUS_KINDS[kind]).read(document)


AnyStimulus = Annotated[
    SerializeAsAny[Stimulus],
    BeforeValidator(lambda value: read_stimulus(value) if isinstance(value, dict) else value),
]
"""A field that is read as the kind that its JSON names."""
