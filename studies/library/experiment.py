"""An entry's trials and answers as models and the scorer get them, with no study and no database."""

import uuid
from functools import cached_property
from pathlib import Path

import pandas as pd

from models_engine.questions import Observer, Prediction, Question, Showing
from models_engine.questions.formats.options import Options
from models_engine.questions.trial import for_models
from models_engine.scoring import Dataset
from studies.design.trial_order import written_plan
from studies.document import Role, Step
from studies.importing.loading import Contents
from studies.importing.materials import stimulus_readers
from studies.importing.preset import Parameters, framed_task
from studies.library.sources import cache_folder
from studies.modelling.showings import bare_showings
from studies.results.imported_tables import NOBODY
from studies.results.responses import question_cells

Predictions = dict[str, Prediction]
"""A model's predictions, by item."""


class Experiment:
    def __init__(self, name: str, contents: Contents) -> None:
        self.name, self.contents = name, contents
        self.design = framed_task(contents.task, Parameters.read(contents.parameters))
        self.items: dict[str, tuple[Step, Question]] = {
            item: (step, question)
            for _, step in self.design.steps(Role.TASK)
            for item, question in step.items()
        }

    @cached_property
    def published(self) -> list[str]:
        table = self.contents.predictions
        return [] if table is None else list(table["model"].unique())

    def why_not(self, model: type[Observer], question_key: str) -> str:
        """Return why a model can answer no item of this question, or "" if it may."""
        asked = [(step, question) for step, question in self.items.values() if question.key == question_key]
        evidence = [(model.choose_evidence(*step.choices_for_models), question) for step, question in asked]
        if any(model.can_answer(stimulus, question) for stimulus, question in evidence):
            return ""
        if any(model.understands(stimulus) for stimulus, _ in evidence):
            return "The question is not one that the model answers."
        kinds = {each.kind for step, _ in asked for each in step.choices_for_models if each}
        return f"The stimuli are of kind {' or '.join(sorted(kinds))}, which is not among the model’s kinds."

    def scripts(self, model: type[Observer], *, sees: bool = True) -> list[tuple[list[str], list[Showing]]]:
        """Return the items and the showings of each condition, in the order in which they are written."""
        scripts = []
        for condition in self.design.conditions:
            places = self.design.script_in(written_plan(self.design, condition))
            located = map(self.design.at, places)
            items = [item for block, step in located if block.role is Role.TASK for item in step.item_ids]
            showings: list[Showing] = []
            for showing in bare_showings(self.design, places):
                # Copying a film takes a while, so only a model that will be shown it causes a copy.
                is_shown = sees and model.understands(showing.evidence)
                showings += for_models([showing], self.find) if is_shown else [showing]
            scripts.append((items, showings))
        return scripts

    def find(self, folder: str, name: str) -> Path:
        """Return the path of the copy of a stimulus that people would get, after making it if need be."""
        path = cache_folder() / folder / name
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch = path.with_name(f"{uuid.uuid4().hex}.part")
            try:
                for reader in stimulus_readers():
                    reader.write_copy(self.design, name, self.contents.materials.files, scratch)
                scratch.replace(path)
            finally:
                scratch.unlink(missing_ok=True)
        return path

    def dataset(self, by_model: dict[str, Predictions]) -> Dataset:
        answers = self.contents.answers
        assert answers
        cells = {item: question_cells(step, question) for item, (step, question) in self.items.items()}
        responses = pd.DataFrame(
            {
                "participant": NOBODY.get(answers.layout, person.name),
                "item": item,
                "answer": answer,
                **cells[item],
            }
            for person in answers.people
            for item, answer in person.answers
        )
        responses.attrs["means_only"] = answers.layout == "means"
        columns = ["model", "item", "answer", "probability"]
        rows = (
            []
            if self.contents.predictions is None
            else self.contents.predictions[columns].to_numpy().tolist()
        )
        for model, predictions in by_model.items():
            for item, prediction in predictions.items():
                answer_format = self.items[item][1].format
                if isinstance(prediction, dict) and isinstance(answer_format, Options):
                    rows += [[model, item, value, prediction.get(value, 0)] for value in answer_format.values]
                else:
                    rows.append([model, item, repr(prediction), 1])
        return Dataset.from_frames(
            responses, pd.DataFrame(rows, columns=columns).astype(str) if rows else None
        )
