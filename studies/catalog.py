"""What a family of studies adds to the generic code, which reaches it only through these hooks."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from zipfile import ZipFile

from studies.document import Design, Step
from studies.models import Job, Study, User

# In the order in which an archive's files are taken in: a recording may be lined up with a mission.
DOMAINS = (
    "studies.domains.walks.domain:Gridworlds",
    "studies.domains.walks.maze_domain:Mazes",
    "studies.domains.usar.domain:Rescue",
    "studies.domains.media.domain:Video",
    "studies.domains.media.own_files:OwnMedia",
)


class Domain:
    """Each hook is called for every study, and does nothing for one that has none of the domain's stimuli."""

    stimulus_reader: str = ""
    """The dotted path of the module with which `studies.importing` reads and writes the domain's stimuli."""

    def advice(self, study: Study, design: Design) -> list[str]:
        """For the checklist."""
        return []

    def faults(self, study: Study, design: Design) -> list[str]:
        """What stops the design from being published."""
        return []

    def require_media(self, study: Study, design: Design) -> None:
        """Raises InputError if a preview would lack a file."""

    def update_draft(self, study: Study) -> None:
        """Takes up what has changed outside the draft, such as a recording's masks."""

    def queue_media(self, study: Study, design: Design, *, wake_worker: bool = True) -> Job | None:
        """The job that makes the files that the design lacks."""
        return None

    def media_file(self, owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
        """The path and the media type of a file that the step's renderer asks for."""
        return None

    def media_names(self, step: Step) -> list[str]:
        """All that `media_file` has for the step."""
        return []

    def describe_files(self, study: Study, files: list[tuple[str, str]]) -> dict[str, Any]:
        """Its fields of an archive's manifest, given the folder and the name of each file in the archive."""
        return {}

    def take_in_files(self, archive: ZipFile, manifest: Any, owner: User, undo: ExitStack) -> None:
        """Makes the rows that those fields describe, and says how to take each back."""


@cache
def domains() -> list[Domain]:
    return [resolve_name(path)() for path in DOMAINS]


def queue_media(study: Study, design: Design, *, wake_worker: bool = True) -> list[Job]:
    return [
        job for domain in domains() if (job := domain.queue_media(study, design, wake_worker=wake_worker))
    ]


def media_file(owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
    return next((found for domain in domains() if (found := domain.media_file(owner_id, step, name))), None)
