"""What every column of every table means."""

from collections.abc import Iterator

from studies.document import Block, Role
from studies.models import Study
from studies.results import columns
from studies.results.cohort import Cohort
from studies.results.participants import ConditionColumns, SurveyColumns, wide_items
from studies.results.responses import ItemCells
from studies.results.table import Table


def codebook_table(cohort: Cohort) -> Table:
    return Table(("table", "column", "meaning", "values"), _rows(cohort.study, cohort.imported))


def _rows(study: Study, imported: bool) -> Iterator[tuple[str, str, str, str]]:
    steps = [pair for version in study.published_versions() for pair in version.design.steps()]
    cells = ItemCells(study)
    factors = dict.fromkeys(cells.factors, "A factor of the trial")
    of_steps = [cells.levels(step) for _, step in steps]
    conditions = {
        condition for version in study.published_versions() for condition in version.design.conditions
    }
    given = [*of_steps, *map(cells.condition_levels, conditions)]
    levels = {
        column: "; ".join(sorted({own.get(column, "") for own in given} - {""}))
        for column in cells.all_factors
    }
    between = dict.fromkeys(cells.condition_factors, columns.CONDITION_FACTOR)
    items = wide_items(study).values()
    values: dict[str, str] = {item.column: item.question.format.describe_values() for item in items}
    surveys = SurveyColumns(study)
    values |= {
        column: " / ".join(dict.fromkeys(question.format.describe_values() for question in asked))
        for column, asked in surveys.questions.items()
    }
    consents = {block.wording_version: _wording(block) for block, _ in steps if block.role is Role.CONSENT}
    values["consent_version"] = "\n\n".join(f"{version} = {text}" for version, text in consents.items())

    of_people = columns.PARTICIPANT_COLUMNS | surveys.meanings | ConditionColumns(study, surveys).meanings
    values |= {column: levels[column] for column in between if column not in surveys.meanings}
    tables = {
        "responses": (columns.RESPONSE_COLUMNS | factors | between, levels),
        "participants": (of_people, values),
        "wide": (of_people | {name: text for item in items for name, text in item.columns.items()}, values),
        "items": (columns.ITEM_COLUMNS | factors, levels),
        "predictions": (columns.PREDICTION_COLUMNS, {}),
        "scores": (columns.SCORE_COLUMNS, {}),
        "events": (columns.EVENT_COLUMNS, {}),
    }
    for table, (meanings, listed) in tables.items():
        added = columns.IMPORTED_COLUMNS if imported and table != "items" else {}
        for column, meaning in (meanings | added).items():
            yield table, column, meaning, listed.get(column, "")


def _wording(block: Block) -> str:
    parts = (
        part
        for step in block.steps
        for part in (step.title, step.text, *(question.prompt for question in step.questions))
    )
    return "\n".join(filter(None, parts))
