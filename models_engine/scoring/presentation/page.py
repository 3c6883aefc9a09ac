"""A report as HTML and as files. The body has no inline style or script, so the admin can show it."""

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
from models_engine.scoring.presentation.conclusion import Conclusion, conclusion, lead_after
from models_engine.scoring.presentation.figure_list import (
    group_anchor,
    group_figures,
    most_telling,
    overview_figure,
)
from models_engine.scoring.presentation.items import closest_models, listed_items, mark_colour, seen_items
from models_engine.scoring.presentation.methods import methods
from models_engine.scoring.presentation.table import Table
from models_engine.scoring.report import Report
from models_engine.scoring.results import GroupReport, Results
from models_engine.scoring.scales import SCALES
from models_engine.tables.formulas import guarded

if TYPE_CHECKING:
    from models_engine.plotting import FileType


def report_body(
    report: Results,
    *,
    figure_url: Callable[[str, "FileType"], str] | None,
    item_url: Callable[[str], str] | None = None,
    image_url: Callable[[str], str] | None = None,
) -> str:
    """Return the report as a fragment of HTML.

    `item_url` adds a button that plays each item's stimulus. `image_url` defaults to the figures' SVG links.
    """
    used = {
        key
        for group in report.groups
        for measures in (group.humans, *group.models.values())
        for key in measures
    }
    found = conclusion(report)
    return template("report.html").render(
        report=report,
        caution=findings.caution(report),
        conclusion=found.sentences,
        overview=overview_figure(report),
        notes=findings.report_notes(report),
        sections=[_section(report, index, found) for index in range(len(report.groups))],
        across=findings.across_questions(report),
        across_tables=[
            *(score_tables.pooled(block.block, pool) for block in report.blocks for pool in block.pooled),
            score_tables.block_differences(report),
        ],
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


def report_script() -> str:
    return (files(__package__) / "templates" / "report.js").read_text(encoding="utf-8")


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
    environment.filters |= {"counts": wording.counts, "mark_colour": mark_colour}
    return environment


def _section(report: Results, index: int, found: Conclusion) -> dict[str, Any]:
    group, figures = report.groups[index], group_figures(report, index)
    in_view, table = most_telling(group, figures), score_tables.main_table(report, group)
    names = {entry.name for entry in in_view}
    return {
        "group": group,
        "anchor": f"report-{group_anchor(report, index)}",
        "lead": lead_after(found, group),
        "limits": findings.group_limits(group),
        "in_view": in_view,
        "table": table,
        "items_heading": _items_heading(group),
        "strip": next((entry for entry in figures if entry.kind == "items"), None),
        "seen": seen_items(report, group),
        "models": closest_models(group),
        "finding": findings.group_finding(group, report.margin),
        "folded": [entry for entry in figures if entry.name not in names and entry.kind != "items"],
        "tables": [each for each in _more_tables(report, group) if each != table],
    }


def _items_heading(group: GroupReport) -> str:
    listed = len(listed_items(group))
    how_many = f"all {listed}" if listed == len(group.item_answers) else f"{listed} of them"
    first = (
        f"The items on which {group.ranked[0].model} and people differ most" if group.ranked else "The items"
    )
    return f"{first}: open to sort {how_many}, or to download a strip"


def _more_tables(report: Results, group: GroupReport) -> list[Table]:
    return [
        score_tables.effects(group),
        score_tables.leaderboard(report, group),
        *SCALES[group.format].more_tables(group),
        score_tables.people(group),
        score_tables.people_by_model(group),
        score_tables.against_people(group, report.margin),
        score_tables.differences(group),
        *(score_tables.by_level(group, breakdown) for breakdown in group.factors),
        score_tables.anovas(group),
        score_tables.paired_t_tests(group),
        score_tables.signed_ranks(group),
        score_tables.correlations(group),
    ]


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
    parts = {"css": Markup(report_css()), "script": Markup(report_script()), "body": Markup(body)}
    return template("standalone.html").render(report=report, **parts)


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
