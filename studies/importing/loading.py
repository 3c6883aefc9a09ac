"""Loading a study folder. All that it holds is read and checked before any of it is added to a study."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.progress import Progress, stages, unwatched
from models_engine.questions.names import plain_name
from models_engine.tables.upload import Upload
from studies.design.builds import wanted_recipe
from studies.design.drafts import draft_of
from studies.design.faults import faults_in
from studies.design.generation import create_study, delete_study, make_recipe, regenerate
from studies.design.markdown import add_picture
from studies.design.parts import changed
from studies.design.problems import Problems, first_few
from studies.document import Design
from studies.importing.answer_tables import read_answers
from studies.importing.changes import Changes, changes_to
from studies.importing.eml import read_eml
from studies.importing.eml_answers import eml_answers
from studies.importing.files import Folder
from studies.importing.folder_tables import Decision, note_the_folders_models
from studies.importing.materials import Materials
from studies.importing.preset import Parameters, framed_task
from studies.importing.settings import read_settings
from studies.importing.short_names import with_names_of
from studies.importing.task import read_task, with_namesakes_apart
from studies.jobs import JobStoppedError
from studies.modelling import media
from studies.modelling.imported_people import (
    UPLOAD_KEY,
    Answers,
    Newcomer,
    PersonalData,
    delete_folder_answers,
    forget_the_replaced,
    keep_folder_answers,
    only_intake,
    pseudonymised,
    split_predictions,
)
from studies.modelling.item_names import ItemNames, KnownAs
from studies.modelling.uploaded_predictions import check_against, with_item_ids
from studies.models import Job, Study, User


@dataclass(frozen=True)
class Contents:
    task: Design
    parameters: dict[str, Any]
    materials: Materials
    answers: Answers | None
    predictions: pd.DataFrame | None
    remarks: tuple[str, ...]
    """What the readers noticed about the lab's names."""

    @property
    def notes(self) -> list[str]:
        """Return what whoever loads the folder should know."""
        notes = []
        factors = dict.fromkeys(name for _, step in self.task.steps() for name in step.factors)
        if factors:
            notes.append(f"These columns are taken for factors: {', '.join(factors)}.")
        if unread := self.materials.folder.unread():
            notes.append(f"These files are not used: {first_few(unread)}.")
        return [*self.remarks, *notes, *self.task.notes, *(self.answers.notes if self.answers else ())]


def read_folder(
    folder: Folder, progress: Progress, *, study: Study | None = None, given: dict[str, Any] | None = None
) -> Contents:
    """Return the folder's contents, or raise one error that lists every fault.

    The folder's own settings replace those of the `study` that it is for, and give way to those `given`.
    """
    materials, problems = Materials(folder), Problems()
    task, lists, answers, predictions = None, None, None, None
    held = wanted_recipe(study)["parameters"] if study else {}
    remarks: list[str] = []
    of_blocks: dict[str, list[int]] = {}
    columns: list[str] = []
    stated, report_notes = read_settings(materials, problems)
    with problems.at():
        if name := folder.table("trials"):
            earlier = draft_of(study) if study and study.draft_id else None
            task, remarks, of_blocks, columns = read_task(materials, name, problems, progress, earlier)
        else:
            task, lists = read_eml(materials, problems, progress)
            stated = {"title": task.title, "instructions": "", "source": task.title} | stated
    if task is None:
        problems.refuse(folder.name)
    assert task
    task = as_typed = with_namesakes_apart(task)
    known_as: KnownAs = {}
    if study and study.draft_id and held.get("has_short_names"):
        task, known_as = with_names_of(study.live.design if study.live else draft_of(study), task)
    remarks += _remarks_on_names(task, known_as)
    given = given or {}
    parameters = {"source": folder.name.removesuffix(".zip")[:200]} | _set_by_hand(held) | stated | given
    parameters["from_files"] = ",".join(sorted(stated.keys() - given.keys()))
    by_command = {*held.get("from_command", "").split(","), *given} - {""}
    parameters |= {
        "from_command": ",".join(sorted(by_command - stated.keys() | given.keys())),
        "of_blocks": of_blocks,
    }
    if columns:
        remarks.append(
            f"These columns say how the trials are given: {', '.join(columns)}. "
            f"If one is a factor, head it like factor:{columns[0]}."
        )
    # With a trial missing, every answer to it would be a fault too.
    if not problems:
        with problems.at():
            problems.extend(faults_in(framed_task(task, Parameters.read(parameters))))
        if problems and columns:
            problems.append(remarks[-1])
        items = ItemNames([task], known_as)
        with problems.at():
            if name := folder.table("responses"):
                answers = read_answers(folder.read(name), name, items, problems)
            elif lists:
                answers = _with_ids_of(task, as_typed, eml_answers(lists, as_typed, problems))
        with problems.at():
            predictions = _predictions(folder, items)
    problems.refuse(folder.name)
    notes = dict.fromkeys([*task.notes, *report_notes, *notes_on_descriptions(task)])
    return Contents(
        changed(task, notes=tuple(notes)), parameters, materials, answers, predictions, tuple(remarks)
    )


def notes_on_descriptions(design: Design) -> Iterator[str]:
    """Yield the report's notes on what models are given and people are not."""
    steps = [step for _, step in design.steps()]
    if described := len({step.name for step in steps if step.description and not step.stand_in}):
        yield f"For {described:,} of the trials, models were also given a description that people did not see."
    if stand_ins := {step.name: step.stand_in.noun for step in steps if step.stand_in}:
        yield (
            f"For {len(stand_ins):,} of the trials, models that cannot take what people were shown got the lab's "
            f"{' or '.join(sorted(set(stand_ins.values())))} in its place, which people did not see."
        )


def _remarks_on_names(task: Design, known_as: KnownAs) -> Iterator[str]:
    if known_as:
        pairs = [f"{typed} as {short}" for (_, typed), short in known_as.items()]
        yield f"The study keeps the names that its exports have: {first_few(pairs)}."
    steps = [step for _, step in task.steps()]
    by_kind = {
        "conditions": task.conditions,
        "blocks": [block.key for block in task.blocks],
        "trials": [step.name for step in steps],
        "scenarios": [step.scenario for step in steps],
        "questions": [question.key for step in steps for question in step.questions],
    }
    for kind, names in by_kind.items():
        spellings: dict[str, str] = {}
        for name in names:
            if (other := spellings.setdefault(plain_name(name), name)) != name:
                yield f"“{other}” and “{name}” are two {kind}. If they are one, spell them alike."
                break


def _with_ids_of(task: Design, as_typed: Design, answers: Answers | None) -> Answers | None:
    """Return answers to the items of `as_typed` with the ids that they have in the task, whose names may differ."""
    if answers is None:
        return None
    ids = dict(
        zip(
            *([item for _, step in each.steps() for item in step.item_ids] for each in (as_typed, task)),
            strict=True,
        )
    )
    people = (
        person.model_copy(update={"answers": tuple((ids[item], answer) for item, answer in person.answers)})
        for person in answers.people
    )
    return answers.model_copy(update={"people": tuple(people)})


def _set_by_hand(held: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters that the folder did not set last time. The others hold only if it sets them again."""
    return {name: value for name, value in held.items() if name not in held.get("from_files", "").split(",")}


def _predictions(folder: Folder, items: ItemNames) -> pd.DataFrame | None:
    if not (name := folder.table("predictions")):
        return None
    table = with_item_ids(folder.read(name), name, items)
    check_against(table, items)
    if taken := sorted(set(table["model"]) & set(catalog.OBSERVERS)):
        raise InputError(f"{name}: {taken[0]} is the name of a built-in model. Give yours another.")
    return table


def new_from_folder(slug: str, owner: User, contents: Contents, progress: Progress = unwatched) -> Study:
    """Create a study from a folder's contents. It has no draft until the job of `queue_build` has run."""
    of_files, of_answers = stages(progress, 1, 1)
    parameters, personal, newcomers = _keep(owner.pk, contents, of_files)
    with only_intake(of_answers):
        # A job that was killed half-way goes on with the study that it made.
        begun = Study.objects.filter(slug=slug, owner=owner, preset="folder", live=None).first()
        if begun and begun.recipe != make_recipe("folder", parameters, 0):
            begun = None
        study = begun or create_study(slug, owner, "folder", parameters, seed=0)
        try:
            _add_pictures(study, contents)
            keep_folder_answers(study, parameters["responses"], personal, newcomers, of_answers)
        except (InputError, JobStoppedError, KeyboardInterrupt):
            if not begun:
                delete_study(study)
            raise
    return study


def keep_for(study: Study, contents: Contents) -> dict[str, Any]:
    """Store a folder's contents for a study that exists, and return the preset's parameters that name them."""
    parameters, personal, newcomers = _keep(study.owner_id, contents, unwatched)
    with only_intake(unwatched):
        keep_folder_answers(study, parameters["responses"], personal, newcomers)
    _add_pictures(study, contents)
    return parameters


def changes_of(study: Study, contents: Contents) -> Changes:
    """Return what loading the contents would change of the study's earlier answers and predictions."""
    general, personal, _ = _tables(contents)
    predictions = [*csv.DictReader(io.StringIO(general, newline="")), *personal.predictions]
    return changes_to(study, contents.task, contents.parameters["source"], personal.answers, predictions)


def load_again(
    study: Study, contents: Contents, progress: Progress = unwatched, *, old_answers: Decision | None = None
) -> Job:
    """Queue the job that makes the study's new draft from a folder's contents.

    `old_answers` is needed if a trial has changed under its earlier answers or predictions.
    """
    outdated = changes_of(study, contents).decided(old_answers)
    of_files, of_answers = stages(progress, 1, 1)
    parameters, personal, newcomers = _keep(study.owner_id, contents, of_files)
    parameters["outdated"] = outdated
    _add_pictures(study, contents)
    with only_intake(of_answers):
        note_the_folders_models(Study.objects.get(pk=study.pk))
        try:
            keep_folder_answers(study, parameters["responses"], personal, newcomers, of_answers)
            return regenerate(study, parameters, seed=0)
        finally:
            _forget_unneeded_answers(study.pk)


def _forget_unneeded_answers(study_id: int) -> None:
    """Delete the earlier answers that are not in use or on their way there, and that no undo could need."""
    study = Study.objects.get(pk=study_id)
    # A build that ends meanwhile moves its recipe to the study, and the study's to an edit, so they are read in turn.
    recipes = [wanted_recipe(study)]
    study.refresh_from_db()
    recipes += [study.recipe, *study.edits.values_list("recipe", flat=True)]
    recipes += [study.live.recipe] if study.live else []
    needed = {study.imported.get("from_folder"), *(each["parameters"]["responses"] for each in recipes)}
    if due := study.imported.get("due"):
        needed.add(due["tables"]["responses"])
    if "upload" in study.imported:
        needed.add(UPLOAD_KEY)
    delete_folder_answers(study, set(study.folder_answers.values_list("key", flat=True)) - needed)
    forget_the_replaced(study)


def _keep(
    owner_id: int, contents: Contents, progress: Progress
) -> tuple[dict[str, Any], PersonalData, list[Newcomer]]:
    """Store the folder's files and tables. Return the preset's parameters, and what no kept file may hold."""
    files = contents.materials.files
    for done, (digest, path) in enumerate(files.items()):
        progress(done, len(files))
        if media.path_of(owner_id, "files", digest).is_file():
            # A file that nothing has used for a week may be cleared away at any moment.
            media.path_of(owner_id, "files", digest).touch()
        else:
            media.keep_file(owner_id, "files", path)
    general, personal, newcomers = _tables(contents)
    tables = {
        name: media.keep_table(owner_id, Upload(text.encode(), name)) if text else ""
        for name, text in (("trials", contents.task.model_dump_json()), ("predictions", general))
    }
    return contents.parameters | tables | {"responses": personal.key}, personal, newcomers


def _tables(contents: Contents) -> tuple[str, PersonalData, list[Newcomer]]:
    """Return a CSV of the predictions that name nobody, all else pseudonymised, and the people who answered."""
    predictions = "" if contents.predictions is None else contents.predictions.to_csv(index=False)
    general, of_people = split_predictions(predictions)
    return general, *pseudonymised(PersonalData(answers=contents.answers, predictions=of_people))


def _add_pictures(study: Study, contents: Contents) -> None:
    for digest, data in contents.materials.pictures.items():
        add_picture(study, data, digest)
