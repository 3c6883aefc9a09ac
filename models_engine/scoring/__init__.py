"""How closely models' answers match people's: measures, intervals, tests and the report."""

from models_engine.scoring.inputs.dataset import Dataset
from models_engine.scoring.inputs.files import read_predictions, read_responses
from models_engine.scoring.presentation.page import report_body, report_css, report_page, write_report
from models_engine.scoring.presentation.terminal import print_report
from models_engine.scoring.report import Report
from models_engine.scoring.results import FORMAT_VERSION, Provenance, RunInfo
from models_engine.scoring.scorer import DEFAULT_RESAMPLES, DEFAULT_SEED, score

__all__ = [
    "DEFAULT_RESAMPLES",
    "DEFAULT_SEED",
    "FORMAT_VERSION",
    "Dataset",
    "Provenance",
    "Report",
    "RunInfo",
    "print_report",
    "read_predictions",
    "read_responses",
    "report_body",
    "report_css",
    "report_page",
    "score",
    "write_report",
]
