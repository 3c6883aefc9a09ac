"""Writing a data set as a zip: the exports without what could point to a person, the materials and the report."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils.encoding import force_bytes
from zipstream import ZIP_DEFLATED, ZIP_STORED, ZipStream

from models_engine.errors import InputError
from models_engine.questions import Text
from models_engine.scoring import Report, write_report
from studies.catalog import domains
from studies.design.archive import pictures_of
from studies.models import Outcome, Pool, Study, Visit
from studies.results.codebook import codebook_table
from studies.results.cohort import Cohort
from studies.results.columns import PARTICIPANT_COLUMNS, RESPONSE_COLUMNS
from studies.results.dataset.methods import methods_paragraphs, references
from studies.results.exports import EXPORTS
from studies.results.imported_tables import as_imported
from studies.results.participants import SurveyColumns, wide_items
from studies.results.predictions import predictions_table
from studies.results.report import current_report, report_to_download, unscored_models
from studies.results.table import Table, as_csv
from studies.scratch import ScratchFolder

DESCRIPTION = "dataset_description.json"
REPORT = "results/report.json"


def data_file(slug: str, table: str) -> str:
    """Return a table's path in the data set. Psych-DS takes only letters and digits for a keyword's value."""
    return f"data/study-{re.sub('[^A-Za-z0-9]', '', slug) or 'x'}_description-{table}_data.csv"


LINKING = {
    "completion_code",
    *(column for column in (*PARTICIPANT_COLUMNS, *RESPONSE_COLUMNS) if column.endswith("_at")),
}
"""The columns that are left out, since a platform's records could be joined on codes, names and times of day."""
REMOVED = "[removed]"
SHORTEST_ID, UNMISTAKABLE_ID = 4, 8

Row = dict[str, str]


@dataclass(frozen=True)
class Consenting(Cohort):
    """A cohort without the people who declined consent, or left before their first answer."""

    def visits(self) -> QuerySet[Visit]:
        visits = super().visits().exclude(outcome=Outcome.NO_CONSENT)
        return visits.exclude(pool=Pool.REAL, steps_done=0)


def public_tables(cohort: Cohort, *, free_text: bool) -> Iterator[tuple[str, Table]]:
    cohort, study = Consenting(cohort.study, pool=cohort.pool), cohort.study
    typed = {item.column for item in wide_items(study).values() if isinstance(item.question.format, Text)}
    for column, questions in SurveyColumns(study).questions.items():
        typed |= {column for question in questions if isinstance(question.format, Text)}
    shown = _without_ids(cohort) if free_text else lambda text: text and REMOVED
    unscored = unscored_models(cohort)

    def answer(row: Row) -> Row:
        return row | {"answer": shown(row["answer"])} if row["format"] == "text" else row

    def person(row: Row) -> Row:
        return row | {column: shown(row[column]) for column in typed & row.keys()}

    predictions = predictions_table(cohort)
    predictions = predictions._replace(rows=(row for row in predictions.rows if row[0] not in unscored))
    yield "responses", _changed(EXPORTS["responses"].make(cohort), answer)
    yield "participants", _changed(EXPORTS["participants"].make(cohort), person)
    yield "wide", _changed(EXPORTS["wide"].make(cohort), person)
    yield "predictions", as_imported(predictions, cohort) if cohort.imported else predictions
    yield "items", EXPORTS["items"].make(cohort)


def _changed(table: Table, change: Callable[[Row], Row]) -> Table:
    columns = [column for column in table.columns if column not in LINKING]
    rows = (change(dict(zip(table.columns, row, strict=True))) for row in table.rows)
    return Table(columns, ([row[column] for column in columns] for row in rows))


def _without_ids(cohort: Cohort) -> Callable[[str], str]:
    """Return a function that removes all known ids and codes from a text, since people type them into comments."""
    study = cohort.study
    known = set(study.visits.values_list("completion_code", flat=True))
    for platform_id, fields in study.identities.values_list("platform_id", "platform_fields"):
        known |= {platform_id, *fields.values()}
    ids = sorted((name for name in known if len(name) >= SHORTEST_ID), key=len, reverse=True)
    # A short one could be part of an ordinary word or number.
    patterns = [
        re.escape(name) if len(name) >= UNMISTAKABLE_ID else rf"\b{re.escape(name)}\b" for name in ids
    ]
    return partial(re.compile("|".join(patterns), re.IGNORECASE | re.ASCII).sub, REMOVED) if ids else str


Variables = dict[str, list[dict[str, str]]]
"""The descriptions of each table's columns, in schema.org's form."""


def packed_dataset(
    cohort: Cohort, *, free_text: bool = False, authors: Sequence[str] = ()
) -> Iterator[bytes]:
    """Return the data set's zip, in chunks. Whatever is wrong is refused before the first byte."""
    if not cohort.visits().exists():
        raise InputError(
            f"{cohort.study} has no {cohort.pool} participants yet, so there is nothing to publish."
        )
    report = report_to_download(cohort)
    scratch = ScratchFolder()
    folder = scratch.path
    variables = _write_tables(folder, cohort, free_text)
    paragraphs = methods_paragraphs(cohort, report)
    if current_report(cohort) != report:
        raise InputError(
            "Answers came in while the data set was being written. Close the study, and ask again."
        )
    write_report(report, folder / "results")
    stimuli = _write_materials(folder, cohort.study)
    _write_descriptions(folder, cohort, report, variables, paragraphs, authors, free_text)

    archive = ZipStream(compress_type=ZIP_DEFLATED)
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        archive.add_path(path, path.relative_to(folder).as_posix())
    for path, name in stimuli.items():
        archive.add_path(path, name, compress_type=ZIP_STORED)

    def chunks() -> Iterator[bytes]:
        with scratch:
            yield from archive

    return chunks()


def _write(path: Path, content: Table | dict[str, Any] | str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    with path.open("wb") as file:
        file.writelines(as_csv(content) if isinstance(content, Table) else [force_bytes(content)])


def _write_tables(folder: Path, cohort: Cohort, free_text: bool) -> Variables:
    codebook = codebook_table(cohort)
    entries = {(table, column): (meaning, values) for table, column, meaning, values in codebook.rows}
    variables: Variables = defaultdict(list)
    rows = []
    for name, table in public_tables(cohort, free_text=free_text):
        path = folder / data_file(cohort.study.slug, name)
        _write(path, table)
        for column in table.columns:
            meaning, values = entries[name, column]
            rows.append((name, column, meaning, values))
            described = f"{meaning}. Values: {values}" if values else meaning
            variables[name].append({"@type": "PropertyValue", "name": column, "description": described})
        _write(
            path.with_suffix(".json"),
            {"description": EXPORTS[name].summary, "variableMeasured": variables[name]},
        )
    _write(folder / "documentation/codebook.csv", Table(codebook.columns, rows))
    return variables


def _write_materials(folder: Path, study: Study) -> dict[Path, str]:
    """Write the designs and pictures. Return the name in the zip of each stimulus file, as participants got it."""
    stimuli: dict[Path, str] = {}
    rows = []
    for version in study.published_versions():
        _write(folder / f"materials/version-{version.number}.json", json.loads(version.content.document))
        for picture in study.pictures.filter(hash__in=pictures_of(version.design)).iterator(1):
            _write(
                folder / f"materials/pictures/{picture.hash}.{picture.media_type.partition('/')[2]}",
                bytes(picture.data),
            )
        for block, step in version.design.steps():
            for domain in domains():
                for name in domain.media_names(step):
                    found = domain.media_file(study.owner_id, step, name)
                    if not (found and found[0].is_file()):
                        raise InputError(
                            f"The stimulus of “{step.title}” is not ready. The study’s page says why."
                        )
                    stored = stimuli.setdefault(
                        found[0], f"materials/stimuli/{len(stimuli) + 1}{Path(name).suffix}"
                    )
                    rows.append(
                        (str(version.number), block.condition or "", block.key, step.key, step.name, stored)
                    )
    if rows:
        _write(
            folder / "materials/stimuli.csv",
            Table(("version", "condition", "block", "trial", "name", "file"), rows),
        )
    return stimuli


def _write_descriptions(
    folder: Path,
    cohort: Cohort,
    report: Report,
    variables: Variables,
    paragraphs: list[str],
    authors: Sequence[str],
    free_text: bool,
) -> None:
    title = cohort.study.published_versions().latest("number").design.title
    if report.label:
        title += f" ({report.label})"
    cited = references(cohort, report)
    # A column that several tables have is described as the first has it. Each table's own file has its own.
    measured: dict[str, dict[str, str]] = {}
    for variable in (variable for own in variables.values() for variable in own):
        measured.setdefault(variable["name"], variable)
    description = {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": title,
        "description": paragraphs[0],
        "inLanguage": cohort.study.language,
        "author": [{"@type": "Person", "name": name} for name in authors],
        "citation": cited,
        "variableMeasured": list(measured.values()),
    }
    _write(folder / DESCRIPTION, {key: value for key, value in description.items() if value})
    context = {
        "title": title,
        "authors": authors,
        "paragraphs": paragraphs,
        "references": cited,
        "free_text": free_text,
        "code_version": report.provenance.code_version,
        "tables": [(data_file(cohort.study.slug, name), EXPORTS[name].summary) for name in variables],
    }
    _write(folder / "README.md", render_to_string("dataset/README.md", context))
    _write(folder / "documentation/methods.md", render_to_string("dataset/methods.md", context))
