"""A report as files."""

import base64
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from markupsafe import Markup

from models_engine.errors import InputError
from models_engine.formulas import guarded
from models_engine.scoring.presentation.page import report_body, report_css, template
from models_engine.scoring.report import Report


def write_report(report: Report, folder: Path, progress: Callable[[int, int], None] | None = None) -> Path:
    """Writes report.html, which stands alone, with report.json, scores.csv and figures/. Returns the first."""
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
    """report.html for sending on its own: it links to no folder of figures."""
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
    """Only those of the report that is being replaced, which would otherwise pass for the new one's."""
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
    """Each figure in each file type."""
    from models_engine.plotting import figure_files

    names = report.figure_names()
    for done, name in enumerate(names, start=1):
        yield from figure_files(name, report.figure(name))
        if progress:
            progress(done, len(names))
