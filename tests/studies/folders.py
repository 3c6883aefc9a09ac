"""Study folders, written and loaded."""

import csv
import io
import zipfile
from pathlib import Path

import openpyxl
from PIL import Image

from models_engine.tables.formulas import unguarded
from studies.design.generation import queue_build
from studies.design.publishing import publish
from studies.importing.files import opened
from studies.importing.loading import changes_of, load_again, new_from_folder, read_folder
from studies.importing.preset import Parameters, framed_task
from studies.results.participants import ids_table
from tests.studies.building import export, unwatched, work

INPUTS = Path(__file__).parents[1] / "inputs"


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


def zipped(files, prepare=lambda entry: entry):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(prepare(zipfile.ZipInfo(name)), content, zipfile.ZIP_DEFLATED)
    data.seek(0)
    return data


def read(path, **given):
    with opened(path, "lab") as folder:
        return read_folder(folder, unwatched, given=given)


def whole(contents):
    """Returns the design that a folder's contents make, with the frame round it."""
    return framed_task(contents.task, Parameters.read(contents.parameters))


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


def loaded_again(study, path, old_answers=None, **given):
    """Returns what loading said of the earlier answers and predictions."""
    study.refresh_from_db()
    with opened(path, "lab") as folder:
        contents = read_folder(folder, unwatched, study=study, given=given)
        changes = changes_of(study, contents)
        load_again(study, contents, old_answers=old_answers)
    work()
    study.refresh_from_db()
    return [*changes.sentences, *changes.still_left_out]


def imported(study, *columns):
    """Returns these cells of each imported answer, after the name that its person had in the lab's file."""
    names = {row[0]: row[1] for row in ids_table(study, by=None).rows}
    rows = export(study, "responses", imported=True)
    return sorted(
        (names.get(row["participant"], ""), *(unguarded(row[each]) for each in columns)) for row in rows
    )


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def as_workbook(rows):
    """A cell that is a pair has a value and its number format."""
    workbook, data = openpyxl.Workbook(), io.BytesIO()
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells, 1):
            value, code = cell if isinstance(cell, tuple) else (cell, "General")
            workbook.active.cell(row, column, value).number_format = code
    workbook.save(data)
    return data.getvalue()
