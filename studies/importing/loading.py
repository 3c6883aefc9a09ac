"""Loading a study folder. All that it holds is read and checked before any of it is added to a study."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from django.db import transaction

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.progress import Progress, unwatched
from models_engine.tables import column_name, read_table, require_named
from models_engine.tables.cells import unguarded
from models_engine.tables.upload import Upload
from studies.design.faults import faults_in, with_names_in_ids
from studies.design.generation import create_study, regenerate
from studies.design.markdown import add_picture
from studies.design.parts import MAX_TEXT, changed, free_key, key_from
from studies.design.problems import Problems, first_few
from studies.document import Block, Design, Role, Step
from studies.importing.eml import read_eml
from studies.importing.eml_answers import eml_answers
from studies.importing.files import Folder
from studies.importing.imported_answers import read_answers
from studies.importing.materials import Materials, title_for
from studies.importing.preset import Parameters, framed_task
from studies.importing.trials import (
    QUESTION_COLUMNS,
    STIMULUS_OPTIONS,
    TRIAL_COLUMNS,
    Screen,
    make_steps,
    read_screens,
    read_trial_table,
    require_column,
    with_own_keys,
)
from studies.modelling import media
from studies.modelling.imported_people import (
    Answers,
    Newcomer,
    PersonalData,
    forget_the_replaced,
    keep_folder_answers,
    pseudonymised,
    split_predictions,
)
from studies.modelling.item_names import ItemNames
from studies.modelling.uploaded_predictions import check_against, with_item_ids
from studies.models import Job, Study, User

TEXTS = {"instructions": "instructions.md", "consent_text": "consent.md", "debrief_text": "debrief.md"}
SETTINGS = ("title", "contact", "shuffle", "per_person", "feedback", "questionnaires", "source")
MAX_FACTORS = 30


@dataclass(frozen=True)
class Contents:
    task: Design
    parameters: dict[str, Any]
    materials: Materials
    answers: Answers | None
    predictions: pd.DataFrame | None

    @property
    def notes(self) -> list[str]:
        """Return what whoever loads the folder should know."""
        notes = []
        factors = dict.fromkeys(name for _, step in self.task.steps() for name in step.factors)
        if factors:
            notes.append(f"These columns are taken for factors: {', '.join(factors)}.")
        if unread := self.materials.folder.unread():
            notes.append(f"These files are not used: {first_few(unread)}.")
        return [*notes, *self.task.notes, *(self.answers.notes if self.answers else ())]


def read_folder(
    folder: Folder,
    progress: Progress,
    *,
    held: dict[str, Any] | None = None,
    given: dict[str, Any] | None = None,
) -> Contents:
    """Return the folder's contents, or raise one error that lists every fault.

    The folder's own settings replace those that the study `held`, and give way to those `given`.
    """
    materials, problems = Materials(folder), Problems()
    task, lists, answers, predictions = None, None, None, None
    stated = _settings(materials, problems)
    with problems.at():
        if name := folder.table("trials"):
            task = with_names_in_ids(_read_task(materials, name, problems, progress))
        else:
            task, lists = read_eml(materials, problems, progress)
            task = with_names_in_ids(task)
            stated = {"title": task.title, "instructions": "", "source": task.title} | stated
    if task is None:
        problems.refuse(folder.name)
    assert task
    given = given or {}
    parameters = (
        {"source": folder.name.removesuffix(".zip")[:200]} | _set_by_hand(held or {}) | stated | given
    )
    parameters["from_files"] = ",".join(sorted(stated.keys() - given.keys()))
    # With a trial missing, every answer to it would be a fault too.
    if not problems:
        with problems.at():
            problems.extend(faults_in(framed_task(task, Parameters.read(parameters))))
        items = ItemNames([task])
        with problems.at():
            if name := folder.table("responses"):
                answers = read_answers(folder.read(name), name, items, problems)
            elif lists:
                answers = eml_answers(lists, task, problems)
        with problems.at():
            predictions = _predictions(folder, items)
    problems.refuse(folder.name)
    if described := len({step.name for _, step in task.steps() if step.description}):
        note = (
            f"For {described:,} of the trials, models were also given a description that people did not see."
        )
        task = changed(task, notes=(*task.notes, note))
    return Contents(task, parameters, materials, answers, predictions)


def _read_task(materials: Materials, name: str, problems: Problems, progress: Progress) -> Design:
    table = read_trial_table(materials.folder.read(name), name).map(unguarded)
    if "trial" not in table:
        table = table.rename(columns={"page": "trial"})
    require_column(table, "trial")
    _refuse_misnamed_columns(table, name)
    factors = [column for column in table if column not in (*TRIAL_COLUMNS, *QUESTION_COLUMNS)]
    if len(factors) > MAX_FACTORS:
        raise InputError(
            f"{name} has {len(factors)} columns that would be factors. The limit is {MAX_FACTORS}."
        )
    screens = read_screens(table, problems)
    steps = make_steps(
        name, screens, lambda screen: _bare_step(screen, materials, factors), problems, progress=progress
    )
    return _in_blocks(screens, steps)


def _refuse_misnamed_columns(table: pd.DataFrame, name: str) -> None:
    # Taken for a factor, such a column would leave a video uncut, or a trial with nothing to show.
    beginnings = {"cut": ("cut", "end") if "start" in table else ("cut",), "stimulus": ("stim",)}
    for meant, beginning in beginnings.items():
        near = [column for column in table if column.startswith(beginning)]
        if near and meant not in table:
            raise InputError(
                f"{name}: is {near[0]} the column {meant}? Rename it so, or add an empty {meant} if it is a factor."
            )


def _bare_step(screen: Screen, materials: Materials, factors: list[str]) -> Step:
    cells = screen.cells
    if not cells["trial"]:
        raise InputError("the trial has no name")
    files = [name.strip() for name in cells["stimulus"].replace("|", "\n").splitlines() if name.strip()]
    stimulus = materials.stimulus(
        files, {column: cells[column] for column in STIMULUS_OPTIONS if cells[column]}
    )
    if not (stimulus or cells["text"] or screen.has_question_cells):
        raise InputError("the trial has no stimulus, text or question")
    description = materials.folder.text(cells["for_models"], 4 * MAX_TEXT) if cells["for_models"] else ""
    return Step.read(
        {
            "key": key_from(cells["trial"], "trial"),
            "name": cells["trial"],
            "title": cells["title"][:200] or title_for(stimulus, asks=bool(screen.questions)),
            "scenario": cells["scenario"],
            "stimulus": stimulus,
            "cut": screen.time("cut"),
            "text": materials.markdown(cells["text"]),
            "description": description.strip(),
            "factors": {factor: cells[factor] for factor in factors if cells[factor]},
        }
    )


def _in_blocks(screens: list[Screen], steps: list[Step]) -> Design:
    """Return the task. A block in which any trial names a condition is made once for each condition."""
    by_block: dict[str, list[tuple[str, Step]]] = {}
    for screen, step in zip(screens, steps, strict=True):
        block_name = screen.cells["block"].casefold() or "task"
        by_block.setdefault(block_name, []).append((screen.cells["condition"].casefold(), step))
    condition_names = [screen.cells["condition"].casefold() for screen in screens]
    conditions = _keys(filter(None, condition_names), "condition")
    blocks = []
    for name, key in _keys(by_block, "block").items():
        is_split = any(only_for for only_for, _ in by_block[name])
        for condition in conditions if is_split else [""]:
            seen = [step for only_for, step in by_block[name] if only_for in ("", condition)]
            if seen:
                fields = {
                    "key": key,
                    "title": "Task",
                    "role": Role.TASK,
                    "condition": conditions.get(condition),
                }
                blocks.append(Block.read(fields | {"steps": with_own_keys(seen)}))
    keys = tuple(conditions.values()) or ("all",)
    return Design.read({"title": "A study", "minutes": 1, "conditions": keys, "blocks": blocks})


def _keys(names: Iterable[str], fallback: str) -> dict[str, str]:
    """Return a key of its own for each distinct name."""
    keys: dict[str, str] = {}
    for name in dict.fromkeys(names):
        keys[name] = free_key(key_from(name, fallback), keys.values())
    return keys


def _set_by_hand(held: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters that the folder did not set last time. The others hold only if it sets them again."""
    return {name: value for name, value in held.items() if name not in held.get("from_files", "").split(",")}


def _settings(materials: Materials, problems: Problems) -> dict[str, Any]:
    folder, stated = materials.folder, {}
    for parameter, name in TEXTS.items():
        if name in folder:
            with problems.at(name):
                stated[parameter] = materials.markdown(folder.text(name).strip())
                Parameters.read({parameter: stated[parameter]})
    with problems.at():
        if name := folder.table("settings"):
            table = read_table(folder.read(name), name, expected=("setting", "value"))
            require_named(table, ("setting", "value"))
            for row, typed, value in table[["setting", "value"]].itertuples():
                with problems.at(f"{name}, row {row}"):
                    if (setting := column_name(typed)) not in SETTINGS:
                        raise InputError(f"there is no setting {typed!r}. They are {', '.join(SETTINGS)}")
                    chosen = Parameters.read({setting: unguarded(value)} if value else {})
                    stated[setting] = getattr(chosen, setting)
    return stated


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
    parameters, personal, newcomers = _keep(owner.pk, contents, progress)
    with transaction.atomic():
        study = create_study(slug, owner, "folder", parameters, seed=0)
        keep_folder_answers(study, personal, newcomers)
    _add_pictures(study, contents)
    return study


def load_again(study: Study, contents: Contents, progress: Progress = unwatched) -> Job:
    """Queue the job that makes the study's new draft from a folder's contents."""
    parameters, personal, newcomers = _keep(study.owner_id, contents, progress)
    _add_pictures(study, contents)
    with transaction.atomic():
        locked = study.locked()
        # Earlier answers stay while an undo, or publishing the live version again, could need them.
        recipes = [locked.recipe, *locked.edits.values_list("recipe", flat=True)]
        recipes += [locked.live.recipe] if locked.live else []
        locked.folder_answers.exclude(key__in=[each["parameters"]["responses"] for each in recipes]).delete()
        keep_folder_answers(locked, personal, newcomers)
        forget_the_replaced(locked)
        return regenerate(study, parameters, seed=0)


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
    predictions = "" if contents.predictions is None else contents.predictions.to_csv(index=False)
    general, of_people = split_predictions(predictions)
    personal, newcomers = pseudonymised(PersonalData(answers=contents.answers, predictions=of_people))
    tables = {
        name: media.keep_table(owner_id, Upload(text.encode(), name)) if text else ""
        for name, text in (("trials", contents.task.model_dump_json()), ("predictions", general))
    }
    return contents.parameters | tables | {"responses": personal.key}, personal, newcomers


def _add_pictures(study: Study, contents: Contents) -> None:
    for digest, data in contents.materials.pictures.items():
        add_picture(study, data, digest)
