"""What all the researcher's pages share: rows that have an owner, rights, and showing a form or a choice."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import capfirst
from django.views.decorators.http import require_http_methods

from models_engine.errors import InputError
from studies.access import Right
from studies.admin.form_fields import (
    drop_kept_files,
    keep_files,
    with_kept_files,
    with_others_edits_kept,
    with_typed_numbers,
)
from studies.modelling.derived import SET_ASIDE, is_set_aside
from studies.models import Study, User

logger = logging.getLogger(__name__)

Page = Callable[..., HttpResponseBase]
Route = tuple[str, str, Page, list[str]]
"""A page of a row: its name, its path below the row's, its view, and its HTTP methods."""
GET, POST, FORM = ["GET", "HEAD"], ["POST"], ["GET", "POST"]
STUDY_TABS = {
    "change": "Overview",
    "design": "Design",
    "recruiting": "Recruiting",
    "monitor": "Monitor",
    "pay": "Pay",
    "report": "Report",
    "sharing": "Sharing and log",
}


class ShowAgainError(Exception):
    """Raised by a form's action to have the form shown once more, with these additions to its page."""

    def __init__(self, **context: Any) -> None:
        self.context = context


def needs(right: Right) -> Callable[[Page], Page]:
    """Set the right that a page needs. By default it is to view if the page takes only GET, or else to edit."""

    def mark(view: Page) -> Page:
        view.right = right  # type: ignore[attr-defined]
        return view

    return mark


def researcher(request: HttpRequest) -> User:
    return cast(User, request.user)


def admin_url(row: Any, page: str = "change", *args: Any) -> str:
    return reverse(f"admin:studies_{row._meta.model_name}_{page}", args=[row.pk, *args])


def list_url(table: Any) -> str:
    return reverse(f"admin:studies_{table._meta.model_name}_changelist")


def render_page(request: HttpRequest, template: str, title: str, trail: Any, **context: Any) -> HttpResponse:
    """Render `admin/TEMPLATE.html`. `trail` is the row or model that the breadcrumbs put the page under."""
    crumbs = [(capfirst(trail._meta.verbose_name_plural), list_url(trail))]
    if not isinstance(trail, type) and admin_url(trail) != request.path:
        crumbs.append((str(trail), admin_url(trail)))
    crumbs += context.pop("more_crumbs", ())
    context |= {**admin.site.each_context(request), "title": title, "crumbs": crumbs}
    if isinstance(trail, Study):
        context |= {"study": trail, "tabs": _tabs(trail, request.path)}
    return TemplateResponse(request, f"admin/{template}.html", context)


def _tabs(study: Study, path: str) -> list[tuple[str, str, bool]]:
    """Return each tab's name, its URL, and whether the page lies under it."""
    urls = {name: admin_url(study, page) for page, name in STUDY_TABS.items()}
    current = max((url for url in urls.values() if path.startswith(url)), key=len, default="")
    return [(name, url, url == current) for name, url in urls.items()]


def form_page(
    request: HttpRequest,
    form: forms.BaseForm,
    act: Callable[[], Any],
    title: str,
    trail: Any,
    *,
    template: str = "form_page",
    of_settings: bool = False,
    **text: Any,
) -> HttpResponse:
    """Show the form until `act` accepts it, then go to the row or URL that `act` returns, or to `trail`.

    If `act` returns a response, such as a download, that is sent instead. Whenever the form is shown again, it
    holds all that was entered, files too. A form `of_settings` changes only those that were edited.
    """
    with_typed_numbers(form)
    if of_settings:
        with_others_edits_kept(form)
    if request.method == "POST" and form.is_valid():
        try:
            target = act() or trail
            drop_kept_files(request)
            if isinstance(target, HttpResponseBase):
                return cast(HttpResponse, target)
            if isinstance(target, str):
                return redirect(target)
            return redirect(list_url(target) if isinstance(target, type) else admin_url(target))
        except InputError as error:
            form.add_error(None, str(error))
        except ShowAgainError as again:
            text |= again.context
        except (DatabaseError, OSError):
            logger.exception("%s failed", title)
            form.add_error(
                None, "The server could not store this. Try again, or ask whoever runs it to read its log."
            )
    keep_files(request, form)
    return render_page(request, template, title, trail, form=form, **text)


def posted(request: HttpRequest) -> tuple[Any, Any]:
    """Return the data and files to bind a form to, which are None unless it was posted."""
    return (request.POST, with_kept_files(request)) if request.method == "POST" else (None, None)


def back(request: HttpRequest, otherwise: str) -> HttpResponse:
    """Redirect to the page on which a button was pressed."""
    page = request.POST.get("next", "")
    return redirect(
        page if page.startswith("/") and url_has_allowed_host_and_scheme(page, None) else otherwise
    )


def _why_refused(right: Right, study: Any) -> str:
    if right is Right.OWN:
        return f"Only the owner of {study} can do this. Ask {study.owner} to."
    return f"You may view {study}, but this takes the right to edit it. Ask {study.owner}, who owns it, for that."


class OwnedAdmin(admin.ModelAdmin):
    """The admin of rows that belong to a researcher. Django's generic form never changes them."""

    show_facets = admin.ShowFacets.NEVER
    lookups: tuple[str, ...] = ()
    """The filters that a list takes."""
    pages: tuple[Route, ...] = ()

    def get_urls(self) -> list[URLPattern]:
        added = [
            path(
                f"<int:pk>/{route}",
                self.admin_site.admin_view(require_http_methods(methods)(self._for_row(view, methods))),
                name=f"studies_{self.opts.model_name}_{name}",
            )
            for name, route, view, methods in self.pages
        ]
        # The unnamed one redirects any other path to a form that these rows do not have.
        names = {None, *(pattern.name for pattern in added)}
        return [*added, *(pattern for pattern in super().get_urls() if pattern.name not in names)]

    def _for_row(self, view: Page, methods: list[str]) -> Page:
        needed = getattr(view, "right", Right.VIEW if methods == GET else Right.EDIT)

        def page(request: HttpRequest, pk: int, **parts: Any) -> HttpResponseBase:
            row = get_object_or_404(self.get_queryset(request), pk=pk)
            right = self.right_to(row, researcher(request))
            if right < needed:
                raise PermissionDenied(_why_refused(needed, getattr(row, "study", None) or row))
            if is_set_aside(row):
                messages.error(request, f"{row} is {SET_ASIDE}")
                return redirect(list_url(row))
            # For the templates, which offer only what would be allowed.
            vars(request).update(can_edit=right >= Right.EDIT, can_own=right >= Right.OWN)
            try:
                return view(request, row, **parts)
            except InputError as error:
                messages.error(request, str(error))
                return redirect(admin_url(row))

        return page

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        rows, user = super().get_queryset(request), researcher(request)
        return rows if user.is_superuser else rows.filter(self.visible_to(user))

    def visible_to(self, user: User) -> Q:
        return Q(owner=user)

    def right_to(self, row: Any, user: User) -> Right:
        """Return the user's right to a row, which is known to be visible to them."""
        return Right.OWN

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allow only the listed filters. Django allows any column, so a secret could be guessed by letter."""
        return lookup in self.lookups

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        raise Http404

    def has_module_permission(self, request: HttpRequest) -> bool:
        return researcher(request).is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, **(extra_context or {})})


class AssetAdmin(OwnedAdmin):
    """The admin of rows that a researcher adds. They hold no paid-for answer, so they can be deleted."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet) -> None:
        for row in queryset:
            self.delete_model(request, row)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        return self._unless_refused(super().delete_view, request, object_id, extra_context)

    def response_action(self, request: HttpRequest, queryset: QuerySet, *more: Any) -> Any:
        return self._unless_refused(transaction.atomic(super().response_action), request, queryset, *more)

    def _unless_refused(self, view: Callable[..., Any], request: HttpRequest, *arguments: Any) -> Any:
        """Call the view, and show the error if `delete_model` refuses a row that a study uses."""
        try:
            return view(request, *arguments)
        except InputError as error:
            messages.error(request, str(error))
            return redirect(list_url(self.model))

    def response_delete(self, request: HttpRequest, obj_display: str, obj_id: Any) -> HttpResponse:
        messages.success(request, f"{obj_display} was deleted.")
        return redirect(list_url(self.model))


class StartedAdmin(AssetAdmin):
    """The admin of rows that a job fills in."""

    list_select_related = ("job",)

    def status(self, row: Any) -> str:
        return row.job.get_status_display() if row.job else ""


def chosen(request: HttpRequest, summaries: Mapping[str, Any]) -> str | None:
    """Return what was chosen on `choice_page`, or None if that page has yet to be shown."""
    choice = request.GET.get("from")
    return choice if choice in summaries else None


def choice_page(request: HttpRequest, title: str, trail: Any, summaries: Mapping[str, str]) -> HttpResponse:
    """Show the first page of a two-page form, which asks for the preset, model or experiment."""
    return render_page(request, "choose", title, trail, summaries=summaries.items())
