"""The one way from generic code to the domains, which are the families of studies in `studies/domains`.

The setting `DOMAINS` lists their folders. Each has a `domain.py`, whose `DOMAIN` declares what it adds.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar
from zipfile import ZipFile

from django.conf import settings

from studies.document import Design, Step
from studies.models import Job, Study, User


class Demo(NamedTuple):
    """A study that `onlooker demo` adds."""

    preset: str
    parameters: dict[str, Any]
    simulated_participants: int


class Domain:
    """What a family of studies adds to the site.

    Processes that serve participants load every `domain.py`. So it names all else by dotted path, and its
    methods import heavy libraries only when they are called. Each method is called for every study, and does
    nothing for one that has none of the domain's stimuli.
    """

    name: str
    """The name of its folder, and of the folder of its templates."""
    presets: dict[str, str] = {}
    """The path of each `Preset`, by slug."""
    jobs: dict[str, str] = {}
    """The path of each job's handler, by the job's name."""
    model_kinds: dict[str, str] = {}
    """The path of each kind of trained model's `ModelKind`, by name."""
    exports: dict[str, str] = {}
    """For each table that it adds to `onlooker export`, the path of a function from a `Cohort` to the `Table`."""
    clip_makers: dict[str, str] = {}
    """For a domain that builds on `media`, the path of the `ClipMaker` of each of its kinds of clip."""
    demos: dict[str, Demo] = {}
    pages: str = ""
    """The path of the `DomainPages` that it adds to a study's admin pages."""
    file_arguments: str = ""
    """The path of the `FileArguments` that reads `study new --files` for its presets."""
    stimulus_reader: str = ""
    """The path of the module with which `studies.importing` reads and writes its stimuli in a study folder."""

    def advice(self, study: Study, design: Design) -> list[str]:
        """Return its advice for the checklist."""
        return []

    def faults(self, study: Study, design: Design) -> list[str]:
        """Return the reasons why the design cannot be published."""
        return []

    def archive_cautions(self, design: Design) -> list[str]:
        """Return what someone who shares the design's archive must know that it holds."""
        return []

    def require_media(self, study: Study, design: Design) -> None:
        """Raise InputError if a preview would lack a file."""

    def update_draft(self, study: Study) -> None:
        """Bring the draft up to date with what has changed outside it, such as a recording's masks."""

    def queue_media(self, study: Study, design: Design, *, wake_worker: bool = True) -> list[Job]:
        """Queue and return the jobs that make the files that the design lacks."""
        return []

    def media_file(self, owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
        """Return the path and the media type of a file that the step's renderer asks for."""
        return None

    def page_file(self, owner_id: int, step: Step, address: str) -> tuple[Path | bytes, str] | None:
        """Return a file of the step's own page, and its media type. Only a sandbox is ever sent one."""
        return None

    def page_names(self, step: Step) -> list[str]:
        """Return the paths of the lab's files that `page_file` has for the step, with the page itself first."""
        return []

    def media_names(self, step: Step) -> list[str]:
        """Return the names of all the files that `media_file` has for the step."""
        return []

    def preloaded_names(self, step: Step) -> list[str]:
        """Return the names of the step's files that the player fetches ahead, where that gives nothing away."""
        return []

    def describe_files(self, study: Study, files: list[tuple[str, str]]) -> dict[str, Any]:
        """Return its fields of an archive's manifest, given the folder and the name of each file in the archive."""
        return {}

    def import_files(self, archive: ZipFile, manifest: Any, owner: User, undo: ExitStack) -> None:
        """Create the rows that its fields of the manifest describe, and push the deletion of each onto `undo`."""


@cache
def domains() -> list[Domain]:
    return [resolve_name(f"{folder}.domain:DOMAIN") for folder in settings.DOMAINS]


Entry = TypeVar("Entry")


class Registry(Mapping[str, Entry]):
    """Objects by name, from the generic code and from every domain. Each is imported when it is asked for."""

    def __init__(
        self, paths_of: Callable[[Domain], dict[str, str]], generic: dict[str, str] | None = None
    ) -> None:
        self._paths_of, self._generic = paths_of, generic or {}

    def _paths(self) -> dict[str, str]:
        added = {name: path for domain in domains() for name, path in self._paths_of(domain).items()}
        return added | self._generic

    def __getitem__(self, name: str) -> Entry:
        return resolve_name(self._paths()[name])

    def __contains__(self, name: object) -> bool:
        return name in self._paths()

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths())

    def __len__(self) -> int:
        return len(self._paths())


def job_handlers() -> dict[str, str]:
    """Return the path of the handler of every domain's jobs, by name."""
    return {name: path for domain in domains() for name, path in domain.jobs.items()}


def archive_cautions(design: Design) -> list[str]:
    return [caution for domain in domains() for caution in domain.archive_cautions(design)]


def queue_media(study: Study, design: Design, *, wake_worker: bool = True) -> list[Job]:
    return [job for domain in domains() for job in domain.queue_media(study, design, wake_worker=wake_worker)]


def media_file(owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
    for domain in domains():
        if found := domain.media_file(owner_id, step, name):
            return found
    return None


def page_file(owner_id: int, step: Step, address: str) -> tuple[Path | bytes, str] | None:
    return next(filter(None, (domain.page_file(owner_id, step, address) for domain in domains())), None)


def preloaded_names(step: Step) -> list[str]:
    return [name for domain in domains() for name in domain.preloaded_names(step)]


def import_archive_files(archive: ZipFile, manifest: Any, owner: User, undo: ExitStack) -> None:
    # The last domain goes first, because a recording can be lined up only with a mission that is already there.
    for domain in reversed(domains()):
        domain.import_files(archive, manifest, owner, undo)
