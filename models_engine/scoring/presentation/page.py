"""A report as HTML, with no inline style or script, and as files."""

import base64
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from models_engine.errors import InputError
from models_engine.scoring.presentation import findings, glossary, score_tables, wording
from models_engine.scoring.presentation.figure_list import group_anchor, group_figures
from models_engine.scoring.presentation.methods import methods
from models_engine.scoring.report import Report
from models_engine.scoring.results import Results
from models_engine.scoring.scales import SCALES
from models_engine.tables.cells import guarded

if TYPE_CHECKING:
    from models_engine.plotting import FileType

DISAGREEMENTS = 4


def report_body(
    report: Results,
    *,
    figure_url: Callable[[str, "FileType"], str] | None,
    item_url: Callable[[str], str] | None = None,
    image_url: Callable[[str], str] | None = None,
) -> str:
    """Return the report as a fragment of HTML.

    `item_url` adds a place for each disputed item's stimulus. `image_url` defaults to the figures' SVG links.
    """
    used = {
        key
        for group in report.groups
        for measures in (group.humans, *group.models.values())
        for key in measures
    }
    return template("report.html").render(
        report=report,
        caution=findings.caution(report),
        overall=findings.overall_findings(report),
        sections=[_section(report, index) for index in range(len(report.groups))],
        blocks=score_tables.block_differences(report),
        summary=score_tables.summary_table(report),
        scales=score_tables.scales(report),
        glossary=[(glossary.LABELS[key], note) for key, note in glossary.NOTES.items() if key in used],
        methods=methods(report),
        figure_url=figure_url,
        image_url=image_url or (lambda name: figure_url(name, "svg") if figure_url else ""),
        item_url=item_url,
    )


def report_css() -> str:
    return (files(__package__) / "templates" / "report.css").read_text(encoding="utf-8")


def template(name: str) -> Any:
    return _environment().get_template(name)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": wording.number, "counts": wording.counts, "counted": wording.count}
    return environment


def _section(report: Results, index: int) -> dict[str, Any]:
    group = report.groups[index]
    scale = SCALES[group.format]
    closest = group.ranked[0].model if group.ranked else ""
    disputed = [item for item in group.item_answers if item.gaps.get(closest, 0) > 1e-9]
    return {
        "group": group,
        "anchor": f"report-{group_anchor(report, index)}",
        "finding": findings.group_finding(group, report.margin),
        "figures": group_figures(report, index),
        "leaderboard": score_tables.leaderboard(report, group),
        "tables": [*scale.more_tables(group), score_tables.people(group)],
        "closest": closest,
        "disputed": [(item, scale.item_summary(item, closest)) for item in disputed[:DISAGREEMENTS]],
        "details": {
            "Paired differences and equivalence": [
                score_tables.against_people(group, report.margin),
                score_tables.differences(group),
            ],
            "Scores by factor": [score_tables.by_level(group, breakdown) for breakdown in group.factors],
            "ANOVA, t, Wilcoxon and Kendall tests": [
                score_tables.anovas(group),
                score_tables.paired_t_tests(group),
                score_tables.signed_ranks(group),
                score_tables.correlations(group),
            ],
        },
    }


def write_report(report: Report, folder: Path, progress: Callable[[int, int], None] | None = None) -> Path:
    """Write report.html, report.json, scores.csv and figures/ into the folder. Return the path of the HTML."""
    try:
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        _remove_earlier_figures(folder)
        (folder / "report.json").write_bytes(report_json(report))
        (folder / "scores.csv").write_bytes(scores_csv(report))
        for name, image in _figure_files(report, progress):
            (folder / "figures" / name).write_bytes(image)
        svgs = {name: (folder / "figures" / f"{name}.svg").read_bytes() for name in report.figure_names()}
        page = _page(report, svgs, lambda name, kind: f"figures/{name}.{kind}")
        (folder / "report.html").write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"The report cannot be written to {folder}: {error.strerror}.") from error
    return folder / "report.html"


def report_page(report: Report) -> str:
    """Return the report as one HTML page that holds its own figures, and links to no other file."""
    from models_engine.plotting import figure_bytes

    svgs = {name: figure_bytes(report.figure(name), "svg") for name in report.figure_names()}
    return _page(report, svgs, None)


def _page(report: Report, svgs: dict[str, bytes], figure_url: Callable[[str, str], str] | None) -> str:
    body = report_body(
        report,
        figure_url=figure_url,
        image_url=lambda name: "data:image/svg+xml;base64," + base64.b64encode(svgs[name]).decode(),
    )
    return template("standalone.html").render(report=report, css=Markup(report_css()), body=Markup(body))


def _remove_earlier_figures(folder: Path) -> None:
    """Delete the figures of the report that is being replaced, which would otherwise pass for the new one's."""
    with suppress(FileNotFoundError, ValueError, AttributeError, InputError):
        names = Report.from_json(json.loads((folder / "report.json").read_bytes())).figure_names()
        for path in (folder / "figures").iterdir():
            if path.stem in names:
                path.unlink()


def report_json(report: Report) -> bytes:
    return (json.dumps(report.to_json(), indent=1, allow_nan=False) + "\n").encode()


def scores_csv(report: Report) -> bytes:
    table = report.scores_frame()
    for column in ("block", "question", "factor", "level", "observer", "versus"):
        table[column] = list(map(guarded, table[column]))
    return table.to_csv(index=False).encode()


def figures_zip(report: Report) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, image in _figure_files(report):
            archive.writestr(name, image)
    return packed.getvalue()


def _figure_files(
    report: Report, progress: Callable[[int, int], None] | None = None
) -> Iterator[tuple[str, bytes]]:
    """Yield the file name and the bytes of each figure in each file type."""
    from models_engine.plotting import figure_files

    names = report.figure_names()
    for done, name in enumerate(names, start=1):
        yield from figure_files(name, report.figure(name))
        if progress:
            progress(done, len(names))
