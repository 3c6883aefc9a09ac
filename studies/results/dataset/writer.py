"""Writing a data set as a zip: the exports without what could point to a person, the materials and the report."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from zipstream import ZIP_DEFLATED, ZIP_STORED, ZipStream

from models_engine.errors import InputError
from models_engine.progress import Progress, unwatched, within
from models_engine.questions import Text
from models_engine.scoring import Report, write_report
from models_engine.tables.formulas import guarded
from studies.document import Role
from studies.models import Outcome, Pool, Study, Visit
from studies.models.standing import WITHDRAWN
from studies.results.codebook import codebook_table
from studies.results.cohort import Cohort
from studies.results.columns import PARTICIPANT_COLUMNS, RESPONSE_COLUMNS
from studies.results.dataset.files import write_file
from studies.results.dataset.materials import write_materials
from studies.results.dataset.methods import analysed_people, methods_paragraphs, references
from studies.results.dataset.summaries import summary_table
from studies.results.exports import EXPORTS
from studies.results.imported_tables import as_imported
from studies.results.participants import SurveyColumns, wide_items
from studies.results.predictions import predictions_table
from studies.results.report import report_now, unscored_models
from studies.results.snapshot import snapshot_with_report
from studies.results.table import Table
from studies.scratch import ScratchFolder, dataset_path, delete_datasets

DESCRIPTION = "dataset_description.json"
REPORT = "results/report.json"
SUMMARIES = "results/surveys.csv"
STAGES = 4
"""The report, the tables, the figures and the zip."""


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
class Finishers(Cohort):
    """A cohort without those who did not finish. Leaving a study is one way of taking back consent."""

    def visits(self) -> QuerySet[Visit]:
        return super().visits().filter(outcome=Outcome.COMPLETE)


@dataclass(frozen=True)
class Included:
    """What the researcher has asked to publish, although it could point to a person."""

    free_text: bool
    survey_answers: bool


def public_tables(cohort: Cohort, included: Included) -> Iterator[tuple[str, Table]]:
    cohort, study = Finishers(cohort.study, pool=cohort.pool), cohort.study
    typed = {item.column for item in wide_items(study).values() if isinstance(item.question.format, Text)}
    # Someone may be the only one who came by their platform, or whom it rejected.
    left_out = {*LINKING, "platform", "standing"}
    for column, questions in SurveyColumns(study).questions.items():
        are_typed = [isinstance(question.format, Text) for question in questions]
        if any(are_typed):
            typed.add(column)
        if not (all(are_typed) or included.survey_answers):
            left_out.add(column)
    shown = _without_ids(cohort) if included.free_text else lambda text: text and REMOVED
    unscored = unscored_models(cohort)

    def answer(row: Row) -> Row | None:
        # What was entered and could not be taken for an answer may be any text.
        if not row["answer"]:
            row = row | {"raw_answer": shown(row["raw_answer"])}
        if row["format"] == "text":
            return row | {"answer": shown(row["answer"])}
        return row if included.survey_answers or row["role"] != Role.SURVEY else None

    def person(row: Row) -> Row:
        return row | {column: shown(row[column]) for column in typed & row.keys()}

    predictions = predictions_table(cohort)
    predictions = predictions._replace(rows=(row for row in predictions.rows if row[0] not in unscored))
    yield "responses", _changed(EXPORTS["responses"].read(cohort), answer, LINKING)
    yield "participants", _changed(EXPORTS["participants"].read(cohort), person, left_out)
    yield "wide", _changed(EXPORTS["wide"].read(cohort), person, left_out)
    yield "predictions", as_imported(predictions, cohort) if cohort.imported else predictions
    yield "items", EXPORTS["items"].read(cohort)


def _changed(table: Table, change: Callable[[Row], Row | None], left_out: set[str]) -> Table:
    """Return the table without some columns, and with each row changed. A row that becomes None is dropped."""
    columns = [column for column in table.columns if column not in left_out]
    rows = (change(dict(zip(table.columns, row, strict=True))) for row in table.rows)
    return Table(columns, ([row[column] for column in columns] for row in rows if row))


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


def require_finishers(cohort: Cohort) -> None:
    if not Finishers(cohort.study, cohort.pool).visits().exists():
        raise InputError(
            f"No {cohort.pool} participant has finished {cohort.study} yet, so there is nothing to publish."
        )


def keep_dataset(
    progress: Progress, study_id: int, pool: str, ticket: str, options: dict[str, Any], **page: Any
) -> None:
    """Write a data set to the file from which the admin offers it, in place of the pool's last."""
    while True:
        cohort = Cohort(Study.objects.get(pk=study_id), Pool(pool))
        report_now(cohort, within(progress, 0, STAGES))
        people: set[int] = set()
        with ScratchFolder() as scratch:
            with (scratch / "dataset.zip").open("wb") as file:
                file.writelines(packed_dataset(cohort, progress=progress, people=people, **options))
            with transaction.atomic():
                # Erasure and withdrawal take this lock, so each either deletes the file later, or is seen here.
                cohort.study.locked()
                cohort.require_unchanged()
                if people.issubset(_sources(cohort)):
                    delete_datasets(study_id, pool)
                    (scratch / "dataset.zip").replace(dataset_path(study_id, pool, ticket))
                    return


def _sources(cohort: Cohort) -> list[int]:
    """Return the ids of the cohort's visits and of the imported ones, against which its report draws them."""
    visits = cohort.study.visits.filter(~WITHDRAWN, pool__in=(cohort.pool, Pool.IMPORTED))
    return list(visits.values_list("pk", flat=True))


def packed_dataset(
    cohort: Cohort,
    *,
    free_text: bool = False,
    survey_answers: bool = False,
    authors: Sequence[str] = (),
    progress: Progress = unwatched,
    people: set[int] | None = None,
) -> Iterator[bytes]:
    """Return the data set's zip, in chunks. Whatever is wrong is refused before the first byte.

    The ids of the visits that it may say something of are added to `people`.
    """
    require_finishers(cohort)
    included = Included(free_text, survey_answers)
    scratch = ScratchFolder()
    folder = scratch.path
    progress(1, STAGES)
    # Reporting progress writes, which nothing may do in a snapshot.
    with snapshot_with_report(cohort) as report:
        if people is not None:
            people.update(_sources(cohort))
        variables = _write_tables(folder, cohort, included)
        stimuli = write_materials(folder, cohort.study)
        _write_descriptions(folder, cohort, report, variables, authors, included)
    progress(2, STAGES)
    write_report(report, folder / "results")
    progress(3, STAGES)

    archive = ZipStream(compress_type=ZIP_DEFLATED)
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        archive.add_path(path, path.relative_to(folder).as_posix())
    for name, path in stimuli.items():
        archive.add_path(path, name, compress_type=ZIP_STORED)

    def chunks() -> Iterator[bytes]:
        with scratch:
            yield from archive

    return chunks()


def _write_tables(folder: Path, cohort: Cohort, included: Included) -> Variables:
    codebook = codebook_table(cohort)
    entries = {(table, column): (meaning, values) for table, column, meaning, values in codebook.rows}
    variables: Variables = defaultdict(list)
    rows = []
    for name, table in public_tables(cohort, included):
        path = folder / data_file(cohort.study.slug, name)
        write_file(path, table)
        for column in table.columns:
            meaning, values = entries[name, column]
            rows.append((name, column, meaning, values))
            described = f"{meaning}. Values: {values}" if values else meaning
            variables[name].append(
                {"@type": "PropertyValue", "name": guarded(column), "description": described}
            )
        write_file(
            path.with_suffix(".json"),
            {"description": EXPORTS[name].summary, "variableMeasured": variables[name]},
        )
    write_file(folder / "documentation/codebook.csv", Table(codebook.columns, rows))
    return variables


def _write_descriptions(
    folder: Path,
    cohort: Cohort,
    report: Report,
    variables: Variables,
    authors: Sequence[str],
    included: Included,
) -> None:
    people = analysed_people(cohort)
    paragraphs = methods_paragraphs(cohort, report, people, survey_answers=included.survey_answers)
    summaries = summary_table(SurveyColumns(cohort.study), people)
    if summaries.rows:
        write_file(folder / SUMMARIES, summaries)
    taken = Finishers(cohort.study, cohort.pool).visits().values("version")
    versions = list(cohort.study.published_versions().filter(pk__in=taken))
    if not versions:
        raise InputError("Everyone who finished has withdrawn, so there is nothing to publish.")
    # Imported answers were given elsewhere, in a language that is not recorded.
    languages = [] if cohort.imported else sorted({each.known_language for each in versions} - {""})
    title = versions[-1].design.title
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
        "inLanguage": languages[0] if len(languages) == 1 else languages,
        "author": [{"@type": "Person", "name": name} for name in authors],
        "citation": cited,
        "variableMeasured": list(measured.values()),
    }
    write_file(folder / DESCRIPTION, {key: value for key, value in description.items() if value})
    context = {
        "title": as_markdown(title),
        "authors": list(map(as_markdown, authors)),
        "paragraphs": list(map(as_markdown, paragraphs)),
        "references": cited,
        "free_text": included.free_text,
        "survey_answers": included.survey_answers,
        "has_summaries": bool(summaries.rows),
        "code_version": report.provenance.code_version,
        "tables": [(data_file(cohort.study.slug, name), EXPORTS[name].summary) for name in variables],
    }
    write_file(folder / "README.md", render_to_string("dataset/README.md", context))
    write_file(folder / "documentation/methods.md", render_to_string("dataset/methods.md", context))


_MARKDOWN_SIGN = re.compile(r"[\\`*\[\]#|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|^\d+[.)](?= |$)")
_HTML_SIGN = re.compile(r"<(?! )|^>|&(?=[#\w])")


def as_markdown(text: str) -> str:
    """Return one line of Markdown that shows just this text, whatever signs or tags it holds."""
    line = " ".join(text.split())
    line = _MARKDOWN_SIGN.sub(lambda sign: f"{sign[0][:-1]}\\{sign[0][-1]}", line)
    return _HTML_SIGN.sub(lambda sign: html.escape(sign[0]), line)
