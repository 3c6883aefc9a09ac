from .inputs.dataset import Dataset
from .inputs.files import read_predictions, read_responses
from .presentation.page import report_body, report_css, report_page, write_report
from .presentation.terminal import print_report
from .report import Report
from .results import FORMAT_VERSION, Provenance, RunInfo
from .scorer import DEFAULT_RESAMPLES, DEFAULT_SEED, score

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
