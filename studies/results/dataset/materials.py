"""The part of a data set that says what people were shown."""

import json
from collections.abc import Iterator
from pathlib import Path

from models_engine.errors import InputError
from studies.catalog import domains
from studies.design.markdown import pictures_of_design
from studies.document import Step
from studies.models import Study
from studies.results.dataset.files import write_file
from studies.results.table import Table


def write_materials(folder: Path, study: Study) -> dict[str, Path]:
    """Write the designs and pictures. Return the stimulus files, as they were shown, by their names in the zip."""
    stimuli, rows = StimulusFiles(study.owner_id), []
    versions = study.published_versions()
    described = [(str(version.number), version.hash, version.known_language) for version in versions]
    write_file(folder / "materials/versions.csv", Table(("version", "hash", "language"), described))
    for version in versions:
        write_file(folder / f"materials/version-{version.number}.json", json.loads(version.content.document))
        if phrases := version.wording.phrases:
            write_file(folder / f"materials/version-{version.number}-phrases.json", phrases)
        for picture in study.pictures.filter(hash__in=pictures_of_design(version.design)).iterator(1):
            shown, media_type = picture.as_shown
            write_file(folder / f"materials/pictures/{picture.hash}.{media_type.partition('/')[2]}", shown)
        rows += [
            (str(version.number), block.condition or "", block.key, step.key, step.name, name)
            for block, step in version.design.steps()
            for name in stimuli.add(step)
        ]
    if rows:
        columns = ("version", "condition", "block", "trial", "name", "file")
        write_file(folder / "materials/stimuli.csv", Table(columns, rows))
    return stimuli.paths


class StimulusFiles:
    """Names the files of the steps. What several steps show is there once."""

    def __init__(self, owner_id: int) -> None:
        self.owner_id = owner_id
        self.paths: dict[str, Path] = {}
        self._media: dict[Path, str] = {}
        self._pages: dict[frozenset[tuple[str, Path]], str] = {}

    def add(self, step: Step) -> Iterator[str]:
        """Yield the name of each thing that the step shows. A page's other files lie where it looks for them."""
        for domain in domains():
            for name in domain.media_names(step):
                path = _ready(step, domain.media_file(self.owner_id, step, name))
                numbered = f"materials/stimuli/{len(self._media) + 1}{Path(name).suffix}"
                self.paths[self._media.setdefault(path, numbered)] = path
                yield self._media[path]
            if names := domain.page_names(step):
                files = {name: _ready(step, domain.page_file(self.owner_id, step, name)) for name in names}
                top = self._pages.setdefault(
                    frozenset(files.items()), f"materials/pages/{len(self._pages) + 1}"
                )
                self.paths |= {f"{top}/{name}": path for name, path in files.items()}
                yield f"{top}/{names[0]}"


def _ready(step: Step, found: tuple[Path | bytes, str] | None) -> Path:
    if not (found and isinstance(found[0], Path) and found[0].is_file()):
        raise InputError(f"The stimulus of “{step.title}” is not ready. The study’s page says why.")
    return found[0]
