"""What the report reads: the exports' columns, with each distinct cell held once."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import product, repeat
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from models_engine.questions.formats.options import Options
from models_engine.tables import categories
from studies.design.across_versions import introductions_of
from studies.modelling.predictions import merged_passes
from studies.models import Response, Run, Script, ScriptPass, Version
from studies.models.standing import EXCLUDED
from studies.results.cohort import BATCH, Cohort, in_batches
from studies.results.columns import CLUSTER_COLUMNS, QUESTION_COLUMNS
from studies.results.imported_tables import fixed_cells, format_in
from studies.results.responses import ItemCells, answer_cells
from studies.results.table import cell

OF_VISIT = ("participant", "condition", "script", "finished", "excluded", "simulated", "introduction")
OF_ANSWER = (
    "item",
    "answer",
    "truth",
    "correct",
    "error_deg",
    *QUESTION_COLUMNS,
    "minimum",
    "maximum",
    "no_answer",
)


class Numbering(dict[Any, int]):
    """A dict that gives each new key the next number."""

    def __missing__(self, key: Any) -> int:
        self[key] = number = len(self)
        return number


def responses_frame(cohort: Cohort) -> pd.DataFrame:
    """Return the responses as categorical columns. Visits are read first, so a finished one has all its answers."""
    fields = ("pk", "version", "plan", "pseudonym", "condition", "script__name", "outcome", "left_out")
    visits: list[tuple[str, ...]] = []
    answers, turns = Numbering(), Numbering()
    rows = array("i")
    introductions: dict[tuple[int, str], str] = {}
    is_crossed = False
    for batch in in_batches(cohort.visits().annotate(left_out=EXCLUDED).values_list(*fields, named=True)):
        known = {}
        for pk, version, plan, pseudonym, condition, script, outcome, excluded in batch:
            # These are read late, since a version may be published while the visits are being read.
            if (version, condition) not in introductions:
                introductions = introductions_of(cohort.study)
                is_crossed = any(each.design.condition_factors for each in cohort.study.published_versions())
            known[pk] = len(visits), version, plan, condition if is_crossed else ""
            standing = map(cell, (outcome == "complete", excluded, cohort.simulated))
            visits.append((pseudonym, condition, script, *standing, introductions[version, condition]))
        stored = Response.objects.filter(visit__in=known).order_by("visit", "position", "slot", "attempt")
        for pk, position, slot, attempt, answer, cut_short in stored.values_list(
            "visit", "position", "slot", "attempt", "answer", "cut_short"
        ):
            number, version, plan, condition = known[pk]
            given = answers[version, condition, *plan[position - 1], slot, answer, cut_short]
            rows.extend((number, given, turns[position, attempt]))

    items = ItemCells(cohort.study)
    answer_columns = (*OF_ANSWER, *items.all_factors, *CLUSTER_COLUMNS)
    designs = {version.pk: version.design for version in cohort.study.published_versions()}

    def described(
        version: int,
        condition: str,
        block_index: int,
        step_index: int,
        slot: int,
        answer: str,
        cut_short: str,
    ) -> tuple[str, ...]:
        block, step = designs[version].at((block_index, step_index))
        cells = items.of(block, step, slot) | items.condition_levels(condition)
        cells |= answer_cells(step.questions[slot], answer, cells["truth"], cut_short)
        return tuple(cells[column] for column in answer_columns)

    of_visit, of_answer, of_turn = np.array(rows).reshape(-1, 3).T
    return pd.DataFrame(
        _columns(OF_VISIT, visits, of_visit)
        | _columns(answer_columns, [described(*key) for key in answers], of_answer)
        | _columns(("position", "attempt"), [tuple(map(str, turn)) for turn in turns], of_turn)
    )


def imported_frame(cohort: Cohort) -> pd.DataFrame:
    frame, layout = responses_frame(cohort), cohort.study.imported["layout"]
    fixed = {column: cell for column, cell in fixed_cells(cohort).items() if column in frame}
    frame = frame.assign(**_columns(list(fixed), [list(fixed.values())], np.zeros(len(frame), np.int8)))
    frame["format"] = categories(frame["format"], partial(format_in, layout))
    frame.attrs["means_only"] = layout == "means"
    return frame


class PredictionRows:
    """The report's table of predictions. One that is the same in every script is held once, and names no script."""

    def __init__(self) -> None:
        self._options, self._whom = Numbering(), Numbering()
        self._option_codes, self._whom_codes, self._sizes = array("i"), array("i"), array("i")
        self._probabilities = array("d")

    def add_scripts(
        self, version: Version, scripts: Sequence[Script], runs: Sequence[Run], is_only_version: bool
    ) -> None:
        values = {
            item: question.format.values if isinstance(question.format, Options) else ()
            for _, step in version.design.steps()
            for item, question in step.items()
        }
        items_of = {
            script.pk: [item for place in script.places for item in version.design.at(place)[1].item_ids]
            for script in scripts
        }
        showings = Counter(item for items in items_of.values() for item in items)
        for run in runs:
            if not run.model and run.passes.exclude(condition="").exists():
                self._add_by_condition(run, version.design.conditions, scripts, items_of, values)
                continue
            first: dict[str, Any] = {}
            alike: dict[str, list[str]] = defaultdict(list)
            codes: dict[str, array[int]] = {}
            for script, predictions in _passes(run, scripts):
                for item in items_of[script.pk]:
                    if (prediction := predictions.get(item)) is None:
                        continue
                    if first.setdefault(item, prediction) == prediction:
                        alike[item].append(script.name)
                    else:
                        self._add(run.label, item, prediction, values[item], codes, script.name)
            for item, names in alike.items():
                # Another version may hold the same item, and have another answer to it.
                is_general = len(names) == showings[item] and is_only_version
                for name in [""] if is_general else names:
                    self._add(run.label, item, first[item], values[item], codes, name)

    def add_rows(self, rows: Iterable[Sequence[str]], condition: str = "") -> None:
        """Add rows of model, item, answer, probability, script and participant."""
        for model, item, answer, probability, script, participant in rows:
            self._option_codes.append(self._options[model, item, answer])
            self._probabilities.append(float(probability))
            self._whom_codes.append(self._whom[script, participant, condition])
            self._sizes.append(1)

    def frame(self, families: Mapping[str, str]) -> pd.DataFrame:
        whom = np.repeat(np.asarray(self._whom_codes), np.asarray(self._sizes))
        options = [(*option, families.get(option[0], "")) for option in self._options]
        return pd.DataFrame(
            _columns(("model", "item", "answer", "family"), options, np.asarray(self._option_codes))
            | _columns(("script", "participant", "condition"), list(self._whom), whom)
            | {"probability": np.asarray(self._probabilities)}
        )

    def _add_by_condition(
        self,
        run: Run,
        conditions: Sequence[str],
        scripts: Sequence[Script],
        items_of: Mapping[int, list[str]],
        values: Mapping[str, Sequence[str]],
    ) -> None:
        passes = list(run.passes.all())
        codes: dict[str, array[int]] = {}
        for script, condition in product(scripts, conditions):
            predictions = merged_passes(passes, script, condition)
            for item in dict.fromkeys(items_of[script.pk]):
                if item in predictions:
                    self._add(run.label, item, predictions[item], values[item], codes, script.name, condition)

    def _add(
        self,
        label: str,
        item: str,
        prediction: Any,
        values: Sequence[str],
        codes: dict[str, Any],
        script: str,
        condition: str = "",
    ) -> None:
        if not (values and isinstance(prediction, dict)):
            self.add_rows([(label, item, repr(prediction), "1", script, "")], condition)
            return
        if item not in codes:
            codes[item] = array("i", (self._options[label, item, value] for value in values))
        self._option_codes.extend(codes[item])
        self._probabilities.extend(map(prediction.get, values, repeat(0)))
        self._whom_codes.append(self._whom[script, "", condition])
        self._sizes.append(len(values))


def _passes(run: Run, scripts: Sequence[Script]) -> Iterable[tuple[Script, dict[str, Any]]]:
    """Yield each script with the run's predictions for it, including uploaded ones that hold for every script."""
    texts = ScriptPass.objects.filter(run=run).annotate(text=Cast("document", TextField()))
    for start in range(0, len(scripts), BATCH):
        batch = scripts[start : start + BATCH]
        found = texts.filter(Q(script__in=batch) | Q(script=None)).values_list("script", "text")
        by_script: dict[Any, Any] = {script: from_json(text)["predictions"] for script, text in found}
        yield from ((script, by_script.get(None, {}) | by_script.get(script.pk, {})) for script in batch)


def _columns(
    names: Sequence[str], distinct: Sequence[Sequence[str]], codes: np.ndarray
) -> dict[str, pd.Categorical]:
    """Return categorical columns by name, whose row r is row `codes[r]` of `distinct`."""
    return {
        name: pd.Categorical(pd.Index([row[place] for row in distinct], dtype=object)).take(codes)
        for place, name in enumerate(names)
    }
