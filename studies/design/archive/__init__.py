"""A study as one zip: its design, media and models, and no participant or secret."""

from studies.design.archive.reader import copy_study, import_study
from studies.design.archive.writer import packed

__all__ = ["copy_study", "import_study", "packed"]
