"""The clips that a design's video steps need."""

from studies.document import Design


def problems(design: Design) -> list[str]:
    return []
