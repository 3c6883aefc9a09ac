"""Writing an archive. Clips are left out, since they can be made again from what is in it."""

from collections.abc import Iterator
from importlib import metadata

from zipstream import ZIP_DEFLATED, ZIP_STORED, ZipStream

from models_engine.errors import InputError
from studies.catalog import domains
from studies.design.archive.manifest import (
    DESIGN,
    MANIFEST,
    Manifest,
    PackedModel,
    PackedRun,
)
from studies.design.blank_study import PORTABLE_SETTINGS
from studies.design.drafts import draft_of
from studies.design.markdown import pictures_in
from studies.design.media_usage import sources_of
from studies.document import Design
from studies.modelling import media
from studies.models import Content, Study, TrainedModel


def packed(study: Study, *, published: bool = False) -> Iterator[bytes]:
    """Return the zip of the draft or the live version, in chunks. A missing file is refused before the first byte."""
    if published and study.live is None:
        raise InputError(f"{study} has not been published.")
    live = study.live if published else None
    design, recipe = (live.design, live.recipe) if live else (draft_of(study), study.recipe)
    content = Content.objects.get(pk=live.content_id if live else study.draft_id)
    files, runs = sorted(sources_of(design, recipe)), runs_of(study)
    named = [
        value
        for parameters in (recipe["parameters"], *(run.parameters for run in runs))
        for value in parameters.values()
    ]
    trained = TrainedModel.objects.filter(owner=study.owner_id).exclude(digest="")
    models = {model.digest: model for model in trained if model.digest in named}
    manifest = Manifest(
        written_by=metadata.version("onlooker"),
        content_hash=live.hash if live else study.hash_of(content.hash),
        design_checksum=content.hash,
        preset=study.preset,
        seed=recipe["seed"],
        parameters=recipe["parameters"],
        settings={name: getattr(study, name) for name in PORTABLE_SETTINGS},
        runs=tuple(runs),
        with_default_runs=has_default_runs_to_come(study),
        **{name: rows for domain in domains() for name, rows in domain.describe_files(study, files).items()},
        models=tuple(PackedModel(digest=digest, name=model.name) for digest, model in models.items()),
    )

    archive = ZipStream(compress_type=ZIP_DEFLATED)
    archive.add(manifest.model_dump_json(indent=2), MANIFEST)
    archive.add(content.document, DESIGN)
    for name in sorted(pictures_of(design)):
        archive.add(_picture(study, name), f"pictures/{name}", compress_type=ZIP_STORED)
    for folder_name, digest in files:
        path = media.path_of(study.owner_id, folder_name, digest)
        if not path.is_file():
            raise InputError(
                f"One of the study’s {folder_name} ({digest[:12]}) is missing from the data folder."
            )
        archive.add_path(
            path,
            f"{folder_name}/{digest}",
            compress_type=ZIP_STORED if folder_name in ("recordings", "files") else None,
        )
    for digest, model in models.items():
        if not model.path.is_dir():
            raise InputError(f"The files of the model {model.name} are missing from the data folder.")
        archive.add_path(model.path, f"models/{digest}", compress_type=ZIP_STORED)
    return iter(archive)


def pictures_of(design: Design) -> set[str]:
    return {name for _, step in design.steps() for name in pictures_in(step.text)}


def runs_of(study: Study) -> list[PackedRun]:
    """Return the study's runs, or those that wait for it to be published. Uploaded predictions are left out."""
    if study.live is None:
        return [PackedRun.read(run) for run in study.recipe["runs"]]
    stored = study.live.runs.exclude(model="").order_by("pk")
    return [PackedRun.read(run) for run in stored.values(*PackedRun.model_fields)]


def has_default_runs_to_come(study: Study) -> bool:
    return study.live is None and study.recipe["with_default_runs"]


def _picture(study: Study, name: str) -> Iterator[bytes]:
    if not study.pictures.filter(hash=name).exists():
        raise InputError("The design shows a picture that the study does not have. The checklist says where.")
    return (
        bytes(data) for data in study.pictures.filter(hash=name).values_list("data", flat=True).iterator()
    )
