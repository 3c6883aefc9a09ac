"""A study's video pages."""

from typing import Any

from studies.admin.owned import Page
from studies.models import Study

PAGES: tuple[tuple[str, str, Page, list[str]], ...] = ()


def context(study: Study) -> dict[str, Any]:
    return {}


def register(site: Any) -> None:
    pass
