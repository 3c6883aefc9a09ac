"""The first page of a two-page form: which preset, model or experiment."""

from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse

from studies.admin.owned import render_page


def chosen(request: HttpRequest, summaries: Mapping[str, Any]) -> str | None:
    choice = request.GET.get("from")
    return choice if choice in summaries else None


def choice_page(request: HttpRequest, title: str, trail: Any, summaries: Mapping[str, str]) -> HttpResponse:
    return render_page(request, "choose", title, trail, summaries=summaries.items())
