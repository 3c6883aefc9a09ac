"""The account that owns what commands create, and the demo's password for it."""

import secrets

from django.conf import settings

from models_engine.errors import InputError
from studies.models import User

DEFAULT_USERNAME = "researcher"


def owner_named(username: str | None) -> User:
    """By default the first superuser. If there is none, one is made, with no password to log in by."""
    if username is None:
        return User.objects.filter(is_superuser=True).order_by("pk").first() or _default_account()
    owner = User.objects.filter(username=username).first()
    if owner is None:
        raise InputError(f"There is no user named {username}.")
    return owner


def demo_login() -> tuple[User, str | None]:
    """The account, and its generated password unless someone has since set their own."""
    user = _default_account()
    path = settings.ONLOOKER_HOME / "demo-password"
    if not user.has_usable_password():
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(12))
        user.set_password(path.read_text())
        user.save(update_fields=["password"])
    return user, path.read_text() if path.exists() and user.check_password(path.read_text()) else None


def anyone_can_log_in() -> bool:
    return any(user.has_usable_password() for user in User.objects.filter(is_staff=True, is_active=True))


def _default_account() -> User:
    existing = User.objects.filter(username=DEFAULT_USERNAME).first()
    return existing or User.objects.create_superuser(DEFAULT_USERNAME)
