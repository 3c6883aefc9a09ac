from typing import Any

from django import forms
from django.contrib.auth import admin
from django.http import HttpRequest, HttpResponse

from studies.access import issue_token
from studies.admin.owned import GET, AssetAdmin, admin_url, form_page, posted, render_page, researcher
from studies.models import ApiToken, User


class UserAdmin(admin.UserAdmin):
    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        """Let each new user log in. Participants have no accounts, so every user is a researcher."""
        obj.is_staff = obj.is_staff or not change
        super().save_model(request, obj, form, change)


INTRO = "A script with this token can download the pseudonymous data of every study that you can see."


class TokenForm(forms.Form):
    name = ApiToken._meta.get_field("name").formfield()


def token_page(request: HttpRequest, token: ApiToken, secret: str = "") -> HttpResponse:
    shown = {"token": token, "secret": secret, "revoke_url": admin_url(token, "delete")}
    return render_page(request, "api_token", token.name, ApiToken, intro=INTRO, **shown)


class ApiTokenAdmin(AssetAdmin):
    list_display = ("name", "owner", "created_at", "last_used_at")
    list_select_related = ("owner",)
    pages = (("change", "", token_page, GET),)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        form = TokenForm(*posted(request))

        def create() -> HttpResponse:
            return token_page(request, *issue_token(researcher(request), form.cleaned_data["name"]))

        return form_page(request, form, create, "New API token", ApiToken, intro=INTRO, verb="Create")
