"""Adding what a folder holds to a study."""

from typing import Any

from models_engine.progress import Progress, unwatched
from models_engine.tables.upload import Upload
from studies.design.generation import create_study, regenerate
from studies.design.markdown import add_picture
from studies.importing.reader import Contents
from studies.modelling import media
from studies.models import Job, Study, User


def new_from_folder(slug: str, owner: User, contents: Contents, progress: Progress = unwatched) -> Study:
    """Create a study from a folder's contents. It has no draft until the job of `queue_build` has run."""
    study = create_study(slug, owner, "folder", _keep_files(owner.pk, contents, progress), seed=0)
    _add_pictures(study, contents)
    return study


def load_again(study: Study, contents: Contents, progress: Progress = unwatched) -> Job:
    """Queue the job that makes the study's new draft from a folder's contents."""
    parameters = _keep_files(study.owner_id, contents, progress)
    _add_pictures(study, contents)
    return regenerate(study, parameters, seed=0)


def _keep_files(owner_id: int, contents: Contents, progress: Progress) -> dict[str, Any]:
    """Store the folder's files and tables, and return the preset's parameters that name them."""
    files = contents.materials.files
    for done, (digest, path) in enumerate(files.items()):
        progress(done, len(files))
        if media.path_of(owner_id, "files", digest).is_file():
            # A file that nothing has used for a week may be cleared away at any moment.
            media.path_of(owner_id, "files", digest).touch()
        else:
            media.keep_file(owner_id, "files", path)
    tables = {
        "trials": contents.task.model_dump_json(),
        "responses": contents.answers and contents.answers.model_dump_json(),
        "predictions": None if contents.predictions is None else contents.predictions.to_csv(index=False),
    }
    return contents.parameters | {
        name: media.keep_table(owner_id, Upload(text.encode(), name)) if text else ""
        for name, text in tables.items()
    }


def _add_pictures(study: Study, contents: Contents) -> None:
    for digest, data in contents.materials.pictures.items():
        add_picture(study, data, digest)
