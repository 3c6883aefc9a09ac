"""Study folders, written and loaded."""

import io

from PIL import Image

from studies.design.generation import queue_build
from studies.design.publishing import publish
from studies.importing.files import opened
from studies.importing.loading import new_from_folder, read_folder
from tests.studies.building import unwatched, work


def png(colour="red", **options):
    data = io.BytesIO()
    Image.new("RGB", (30, 20), colour).save(data, "PNG", **options)
    return data.getvalue()


def gif(*colours, duration=500):
    data, (first, *rest) = io.BytesIO(), (Image.new("RGB", (40, 30), colour) for colour in colours)
    first.save(data, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    return data.getvalue()


def written(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, **given):
    with opened(path, "lab") as folder:
        return read_folder(folder, unwatched, given=given)


def loaded(owner, path, slug="s", **given):
    with opened(path, "lab") as folder:
        study = new_from_folder(slug, owner, read_folder(folder, unwatched, given=given))
    queue_build(study)
    work()
    study.refresh_from_db()
    return study


def opened_study(owner, path, slug="s", **given):
    study = loaded(owner, path, slug, **given)
    publish(study)
    return study


def item_ids(design):
    return {
        step.item_name(question): step.item_id(question)
        for block, step in design.steps()
        if block.role == "task"
        for question in step.questions
    }
