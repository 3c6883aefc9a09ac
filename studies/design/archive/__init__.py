"""A study as one zip: its design, media and models, and no participant or secret."""

from studies.design.archive.copying import copy_study
from studies.design.archive.packing import packed
from studies.design.archive.unpacking import import_study

__all__ = ["copy_study", "import_study", "packed"]
