from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse

from studies.access import Right, right_to, visible_studies
from studies.admin import (
    editor,
    study_design,
    study_models,
    study_monitor,
    study_new,
    study_overview,
    study_pay,
    study_planning,
    study_presets,
    study_recruiting,
    study_results,
    study_sharing,
    study_video,
)
from studies.admin.owned import FORM, GET, POST, OwnedAdmin, Page
from studies.models import Outcome, Pool, Study, User


class StudyAdmin(OwnedAdmin):
    list_display = ("slug", "preset", "status", "finished", "owner", "created_at")
    list_select_related = ("owner", "live")
    search_fields = ("slug",)
    ordering = ("-created_at",)

    def pages(self) -> Iterable[tuple[str, str, Page, list[str]]]:
        return (
            ("change", "", study_overview.overview, GET),
            ("parameters", "parameters/", study_presets.parameters, FORM),
            ("preview", "preview/", study_design.preview, GET),
            ("publish", "publish/", study_design.publish, FORM),
            ("intake", "intake/<slug:intake>/", study_design.set_intake, POST),
            ("delete", "delete/", study_design.delete, FORM),
            ("recruiting", "recruiting/", study_recruiting.summary, GET),
            ("platform", "recruiting/platform/", study_recruiting.platform, FORM),
            ("places", "recruiting/places/", study_recruiting.places, FORM),
            ("rules", "recruiting/rules/", study_recruiting.rules, FORM),
            ("monitor", "monitor/", study_monitor.live_page, GET),
            ("find", "monitor/find/", study_monitor.find, FORM),
            ("pay", "pay/", study_pay.ledger, GET),
            ("rates", "pay/rates/", study_pay.rates, FORM),
            ("new_batch", "pay/batches/add/<slug:kind>/", study_pay.new_batch, POST),
            ("batch", "pay/batches/<int:batch_id>/", study_pay.download, GET),
            ("void", "pay/batches/<int:batch_id>/void/", study_pay.void, FORM),
            ("sharing", "sharing/", study_sharing.sharing, GET),
            ("share", "sharing/add/", study_sharing.share, FORM),
            ("unshare", "sharing/<int:collaborator_id>/remove/", study_sharing.unshare, POST),
            ("archive", "archive.zip", study_new.archive, GET),
            ("settings", "settings/", study_results.margin, FORM),
            ("zip", "export/all.zip", study_results.everything, GET),
            ("ids", "platform-ids/", study_results.platform_ids, POST),
            ("simulate", "simulate/", study_models.simulate, FORM),
            ("add_model", "models/add/", study_models.add_model, FORM),
            ("upload", "models/upload/", study_models.upload, FORM),
            ("rerun", "models/<int:run_id>/rerun/", study_models.rerun, POST),
            ("remove_model", "models/<int:run_id>/remove/", study_models.remove_model, FORM),
            ("scripts", "scripts.json", study_models.scripts, GET),
            ("report", "report/", study_results.report, GET),
            ("report_file", "report/<str:name>", study_results.report_file, GET),
            ("item", "items/<str:item>/", study_results.item_evidence, GET),
            ("export", "export/<slug:table>.csv", study_results.export, GET),
            *editor.PAGES,
            *study_video.PAGES,
            *study_planning.PAGES,
        )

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
        return study_new.new_study(request)

    def status(self, study: Study) -> str:
        return study_overview.status_of(study)

    @admin.display(ordering="finished_count")
    def finished(self, study: Any) -> int:
        return study.finished_count
