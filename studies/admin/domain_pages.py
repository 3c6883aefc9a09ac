"""What a domain adds to a study's admin pages.

Its templates can also fill the places that the tag `from_domains` marks in the generic ones.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from django import forms
from PIL.Image import Image

from models_engine.questions import Stimulus
from studies.admin.owned import Route
from studies.catalog import domains
from studies.document import Block, Step
from studies.models import Study


class DomainPages:
    routes: tuple[Route, ...] = ()
    """Its own pages, below a study's address."""

    def overview_context(self, study: Study) -> dict[str, Any]:
        """Return what its templates need on the study's overview."""
        return {}

    def block_context(self, study: Study, block: Block) -> dict[str, Any]:
        """Return what its templates need on a block's page."""
        return {}

    def row_context(self, study: Study, step: Step, address: tuple[int, int]) -> dict[str, Any]:
        """Return more for a step's row in its block's list. `pictures` holds the addresses of its thumbnails."""
        return {}

    def step_context(self, study: Study, step: Step, address: tuple[int, int]) -> dict[str, Any]:
        """Return what its templates need on a step's page."""
        return {}

    def thumbnails(self, stimulus: Stimulus, files: Mapping[str, Path]) -> list[Image]:
        """Return pictures of one of its stimuli in a folder that is not yet stored. `files` are by hash."""
        return []

    def step_fields(self, step: Step | None) -> dict[str, forms.Field]:
        """Return the fields that it adds to the form of a step, or of a new one."""
        return {}

    def step_stimulus(
        self, study: Study, step: Step, entered: dict[str, Any]
    ) -> tuple[Stimulus | None, float | None]:
        """Return the step's new stimulus and cut, from what was entered in those fields."""
        raise NotImplementedError


@cache
def domain_pages() -> list[DomainPages]:
    return [resolve_name(domain.pages)() for domain in domains() if domain.pages]
