"""Who else may see a study, and the log of what they did."""

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from models_engine.errors import InputError
from studies.access import Right
from studies.admin.owned import admin_url, form_page, needs, posted, render_page, researcher
from studies.models import Pool, Study, User


def log_changes(request: HttpRequest, study: Study, form: forms.BaseForm) -> None:
    """Add the form's changes to the study's log. It shows old and new values, so the form must hold no secret."""

    def described(field: forms.BoundField) -> str:
        if isinstance(field.field, forms.ModelMultipleChoiceField):
            return str(field.label)
        old, new = (
            "none" if value is None else value for value in (field.initial, form.cleaned_data[field.name])
        )
        return f"{field.label} ({old} to {new})"

    if form.changed_data:
        changes = "; ".join(described(form[name]) for name in form.changed_data)
        study.audit.create(actor=researcher(request), action=f"Changed: {changes}")


LOG_LENGTH = 500
ROLES = {
    "view": "View: the design, the monitor, the report and the pseudonymous data",
    "edit": "Edit: all but sharing and deleting, with platform ids and pay",
}


class ShareForm(forms.Form):
    # Typed, since a list would show every researcher's name to every other.
    username = forms.CharField(
        max_length=150, help_text="Their login on this site. Adding them again changes their role."
    )
    role = forms.ChoiceField(choices=list(ROLES.items()))


def sharing(request: HttpRequest, study: Study) -> HttpResponse:
    return render_page(
        request,
        "sharing",
        "Sharing and log",
        study,
        collaborators=study.collaborators.select_related("user").order_by("pk"),
        log=study.audit.select_related("actor")[:LOG_LENGTH],
    )


@needs(Right.OWN)
def share(request: HttpRequest, study: Study) -> HttpResponse:
    form = ShareForm(*posted(request))

    def add() -> str:
        name, role = form.cleaned_data["username"], form.cleaned_data["role"]
        user = (
            User.objects.filter(username=name, is_staff=True, is_active=True)
            .exclude(pk=study.owner_id)
            .first()
        )
        if user is None:
            raise InputError(f"No other researcher logs in as {name}. A superuser can add them under Users.")
        study.collaborators.update_or_create(user=user, defaults={"can_edit": role == "edit"})
        study.audit.create(actor=researcher(request), action=f"Let {user} {role}")
        return admin_url(study, "sharing")

    return form_page(request, form, add, "Add a collaborator", study, verb="Add")


@needs(Right.OWN)
def unshare(request: HttpRequest, study: Study, collaborator_id: int) -> HttpResponse:
    collaborator = get_object_or_404(study.collaborators.all(), pk=collaborator_id)
    study.audit.create(actor=researcher(request), action=f"Removed {collaborator}")
    collaborator.delete()
    # A preview that does not say whose it is could be theirs.
    theirs = Q(previewed_by=collaborator.user) | Q(previewed_by=None)
    study.visits.filter(theirs, pool=Pool.PREVIEW).delete()
    return redirect(admin_url(study, "sharing"))
