"""Writing a data set, as a zip."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.encoding import force_bytes
from zipstream import ZIP_DEFLATED, ZIP_STORED, ZipStream

from models_engine.errors import InputError
from models_engine.scoring import Report, write_report
from studies.catalog import domains
from studies.design.archive.writer import pictures_of
from studies.models import Study
from studies.results.codebook import codebook_table
from studies.results.cohort import Cohort
from studies.results.dataset.layout import DESCRIPTION, data_file
from studies.results.dataset.methods import methods_paragraphs, references
from studies.results.dataset.tables import public_tables
from studies.results.exports import EXPORTS
from studies.results.report import current_report, report_to_download
from studies.results.table import Table, as_csv

Variables = dict[str, list[dict[str, str]]]
"""By table, as schema.org describes them."""


def packed_dataset(
    cohort: Cohort, *, free_text: bool = False, authors: Sequence[str] = ()
) -> Iterator[bytes]:
    """Whatever is wrong is refused before the first byte."""
    if not cohort.visits().exists():
        raise InputError(
            f"{cohort.study} has no {cohort.pool} participants yet, so there is nothing to publish."
        )
    report = report_to_download(cohort)
    scratch = tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR)
    folder = Path(scratch.name)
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
    """Returns the stimuli's files, as participants got them: cut and masked. Each has its name in the zip."""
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
    title = cohort.study.published_versions().latest("number").design.title + f" ({report.label})" * bool(
        report.label
    )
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
