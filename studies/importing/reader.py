"""All that a folder holds, read and checked before any of it is added."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.tables import column_name, read_table, require_named
from models_engine.tables.formulas import unguarded
from studies.design.faults import faults_in, told_apart_by_name
from studies.design.parts import changed
from studies.design.problems import Problems
from studies.document import Design
from studies.importing.eml import read_eml
from studies.importing.eml_answers import eml_answers
from studies.importing.files import Folder
from studies.importing.imported_answers import Answers, read_answers
from studies.importing.materials import Materials
from studies.importing.preset import Parameters, framed_task
from studies.importing.trials import read_trials
from studies.modelling.item_names import ItemNames
from studies.modelling.uploaded_predictions import check_against, with_item_ids

TEXTS = {"instructions": "instructions.md", "consent_text": "consent.md", "debrief_text": "debrief.md"}
SETTINGS = ("title", "contact", "shuffle", "per_person", "feedback", "questionnaires", "source")
MAX_NAMED = 6


@dataclass(frozen=True)
class Contents:
    task: Design
    parameters: dict[str, Any]
    materials: Materials
    answers: Answers | None
    predictions: pd.DataFrame | None

    @property
    def notes(self) -> list[str]:
        """For whoever loads it."""
        factors = ", ".join(dict.fromkeys(name for _, step in self.task.steps() for name in step.factors))
        unread = self.materials.folder.unread()
        more = f" and {len(unread) - MAX_NAMED:,} more" * (len(unread) > MAX_NAMED)
        return [
            *[f"These columns are taken for factors: {factors}."] * bool(factors),
            *[f"These files are not used: {', '.join(unread[:MAX_NAMED])}{more}."] * bool(unread),
            *self.task.notes,
            *(self.answers.notes if self.answers else ()),
        ]


def read_folder(
    folder: Folder,
    progress: Progress,
    *,
    held: dict[str, Any] | None = None,
    given: dict[str, Any] | None = None,
) -> Contents:
    """The folder's own settings replace those that the study `held`, and give way to those `given`."""
    materials, problems = Materials(folder), Problems()
    task, lists, answers, predictions = None, None, None, None
    stated = _settings(materials, problems)
    with problems.at():
        if name := folder.table("trials"):
            task = told_apart_by_name(read_trials(materials, name, problems, progress))
        else:
            task, lists = read_eml(materials, problems, progress)
            task = told_apart_by_name(task)
            stated = {"title": task.title, "instructions": "", "source": task.title} | stated
    if task is None:
        problems.refuse(folder.name)
    assert task
    parameters = (
        {"source": folder.name.removesuffix(".zip")[:200]} | _set_by_hand(held or {}) | stated | (given or {})
    )
    parameters["from_files"] = ",".join(sorted(stated.keys() - (given or {}).keys()))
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


def _set_by_hand(held: dict[str, Any]) -> dict[str, Any]:
    """What the folder said last time holds only if it says so again."""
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
