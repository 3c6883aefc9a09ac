from functools import cached_property
from typing import Any

from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods

from studies.access import Right, right_to, visible_studies
from studies.admin import editor
from studies.admin.domain_pages import domain_pages
from studies.admin.owned import FORM, GET, POST, OwnedAdmin, Route
from studies.admin.study import (
    folder,
    library,
    new,
    overview,
    pay,
    planning,
    publishing,
    recruiting,
    results,
    runs,
    sharing,
)
from studies.models import Outcome, Pool, Study, User


class StudyAdmin(OwnedAdmin):
    list_display = ("slug", "preset", "status", "finished", "owner", "created_at")
    list_select_related = ("owner", "live")
    search_fields = ("slug",)
    ordering = ("-created_at",)

    @cached_property
    def pages(self) -> tuple[Route, ...]:  # type: ignore[override]
        return (
            ("change", "", overview.overview, GET),
            ("parameters", "parameters/", new.parameters, FORM),
            ("preview", "preview/", publishing.preview, GET),
            ("publish", "publish/", publishing.publish, FORM),
            ("intake", "intake/<slug:intake>/", publishing.set_intake, POST),
            ("clear_notes", "notes/clear/", publishing.clear_notes, POST),
            ("delete", "delete/", publishing.delete, FORM),
            ("recruiting", "recruiting/", recruiting.summary, GET),
            ("platform", "recruiting/platform/", recruiting.platform, FORM),
            ("places", "recruiting/places/", recruiting.places, FORM),
            ("rules", "recruiting/rules/", recruiting.rules, FORM),
            ("monitor", "monitor/", overview.live_page, GET),
            ("find", "monitor/find/", overview.find, FORM),
            ("erase_imported", "monitor/erase/<int:identity_id>/", overview.erase_imported, FORM),
            ("pay", "pay/", pay.ledger, GET),
            ("rates", "pay/rates/", pay.rates, FORM),
            ("new_batch", "pay/batches/add/<slug:kind>/", pay.new_batch, POST),
            ("batch", "pay/batches/<int:batch_id>/", pay.download, GET),
            ("void", "pay/batches/<int:batch_id>/void/", pay.void, FORM),
            ("settle", "pay/settle/", pay.compare, FORM),
            ("apply_settlement", "pay/settle/apply/", pay.apply, POST),
            ("end_debt", "pay/debts/<int:debt_id>/close/", pay.end_debt, FORM),
            ("unsettle", "pay/settle/<int:settlement_id>/undo/", pay.undo, POST),
            ("sharing", "sharing/", sharing.sharing, GET),
            ("share", "sharing/add/", sharing.share, FORM),
            ("unshare", "sharing/<int:collaborator_id>/remove/", sharing.unshare, POST),
            ("archive", "archive.zip", new.archive, GET),
            ("folder", "folder.zip", folder.download, GET),
            ("load_folder", "folder/", folder.reload, FORM),
            ("import_answers", "answers/import/", folder.import_answers, FORM),
            ("settings", "settings/", results.margin, FORM),
            ("zip", "export/all.zip", results.everything, GET),
            ("dataset", "export/dataset/", results.dataset, FORM),
            ("ids", "platform-ids/", results.platform_ids, POST),
            ("simulate", "simulate/", runs.simulate, FORM),
            ("add_model", "models/add/", runs.add_model, FORM),
            ("upload", "models/upload/", runs.upload, FORM),
            ("rerun", "models/<int:run_id>/rerun/", runs.rerun, POST),
            ("model_requests", "models/<int:run_id>/requests/", runs.model_requests, FORM),
            ("remove_model", "models/<int:run_id>/remove/", runs.remove_model, FORM),
            ("scripts", "scripts.json", runs.scripts, GET),
            ("replies", "replies.csv", runs.replies, GET),
            ("report", "report/", results.report, GET),
            ("score_draft", "score/", results.score_draft, POST),
            ("report_file", "report/<str:name>", results.report_file, GET),
            ("item", "items/<str:item>/", results.item_evidence, GET),
            ("export", "export/<slug:table>.csv", results.export, GET),
            *editor.PAGES,
            *(route for added in domain_pages() for route in added.routes),
            *planning.PAGES,
        )

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_http_methods(FORM)(library.library_page))
        return [path("library/", view, name="studies_study_library"), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        counted = Q(visits__pool=Pool.REAL, visits__outcome=Outcome.COMPLETE)
        return super().get_queryset(request).annotate(finished_count=Count("visits", filter=counted))

    def visible_to(self, user: User) -> Q:
        return Q(pk__in=visible_studies(user))

    def right_to(self, row: Study, user: User) -> Right:
        return right_to(row, user)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        return new.new_study(request)

    def status(self, study: Study) -> str:
        return study.state

    @admin.display(ordering="finished_count")
    def finished(self, study: Any) -> int:
        return study.finished_count
