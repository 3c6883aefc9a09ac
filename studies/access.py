"""Who may do what with a study, and the tokens by which scripts act for them."""

import hashlib
import secrets
from enum import IntEnum

from django.db.models import Q, QuerySet
from django.utils import timezone

from studies.models import ApiToken, Collaborator, Study, User, Visit


class Right(IntEnum):
    """What a user may do with a study. Each right includes those before it."""

    NONE = 0
    VIEW = 1
    EDIT = 2
    OWN = 3


def visible_studies(user: User) -> QuerySet[Study]:
    return _studies_of(user, Collaborator.objects.all())


def editable_studies(user: User) -> QuerySet[Study]:
    return _studies_of(user, Collaborator.objects.filter(can_edit=True))


def _studies_of(user: User, shares: QuerySet[Collaborator]) -> QuerySet[Study]:
    if user.is_superuser:
        return Study.objects.all()
    return Study.objects.filter(Q(owner=user) | Q(pk__in=shares.filter(user=user).values("study")))


def right_to(study: Study, user: User) -> Right:
    if user.is_superuser or study.owner_id == user.pk:
        return Right.OWN
    collaborator = study.collaborators.filter(user=user).first()
    if collaborator is None:
        return Right.NONE
    return Right.EDIT if collaborator.can_edit else Right.VIEW


def is_revoked_preview(visit: Visit) -> bool:
    """Return whether the visit is the preview of a researcher who can no longer see the study."""
    viewer = visit.previewed_by
    return viewer is not None and not (viewer.is_active and right_to(visit.study, viewer))


def issue_token(owner: User, name: str) -> tuple[ApiToken, str]:
    """Create an API token, and return it with its secret. Only the secret's hash is stored."""
    secret = f"onl_{secrets.token_urlsafe(32)}"
    return ApiToken.objects.create(owner=owner, name=name, digest=_digest(secret)), secret


def owner_of_token(secret: str) -> User | None:
    tokens = ApiToken.objects.filter(digest=_digest(secret), owner__is_active=True, owner__is_staff=True)
    token = tokens.select_related("owner").first()
    tokens.update(last_used_at=timezone.now())
    return token.owner if token else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
