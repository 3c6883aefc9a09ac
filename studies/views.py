"""The page that holds the player, and the health check."""

from csp.constants import NONE, SELF
from csp.decorators import csp_replace
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext_noop
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.http import require_safe

from studies.languages import Wording
from studies.models import Study


@require_safe
@never_cache
def player(request: HttpRequest, slug: str) -> HttpResponseBase:
    """Serve the player's page. It creates nothing, so a link scanner takes no place, and shows nothing of a draft."""
    study = Study.objects.select_related("live").filter(slug=slug).first()
    if study is None:
        return render(request, "404.html", status=404)
    design = study.live.design if study.live and not study.is_draft else None

    wording, minutes = _wording_named(study, request.GET.get("wording")), design.minutes if design else 0
    duration = (
        gettext_noop("A research study that takes about 1 minute.")
        if minutes == 1
        else gettext_noop("A research study that takes about {minutes} minutes.")
    )
    context = {
        "study": study,
        "design": design,
        "wording": wording,
        "title": design.title if design else wording.say(gettext_noop("Study")),
        "duration": wording.say(duration, minutes=minutes),
    }

    def page(request: HttpRequest) -> HttpResponse:
        return render(request, "participant/player.html", context)

    recruiting = study.recruiting
    if recruiting.origins or recruiting.submit_origins:
        # Any address for the form, since the policy also binds wherever the platform then redirects.
        policy = {
            "frame-ancestors": list(recruiting.origins) or [NONE],
            "form-action": [SELF, "https:", *recruiting.form_takers],
        }
        return xframe_options_exempt(csp_replace(policy)(page))(request)
    return page(request)


def _wording_named(study: Study, name: str | None) -> Wording:
    """Return the wording that a visit to another version asks for, or else the live version's."""
    wordings = (version.wording for version in study.versions.defer("recipe")) if name else ()
    return next((wording for wording in wordings if wording.name == name), study.live_wording)


@require_safe
@never_cache
def health(request: HttpRequest) -> HttpResponse:
    try:
        Study.objects.exists()
    except DatabaseError:
        return HttpResponse("The database is not available.\n", content_type="text/plain", status=503)
    return HttpResponse("ok\n", content_type="text/plain")
