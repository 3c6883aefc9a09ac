"""Who may do what with a study."""

from enum import IntEnum

from django.db.models import Q, QuerySet

from studies.models import Collaborator, Study, User


class Right(IntEnum):
    """Each includes those before it."""

    NONE = 0
    VIEW = 1
    EDIT = 2
    OWN = 3


def visible_studies(user: User) -> QuerySet[Study]:
    if user.is_superuser:
        return Study.objects.all()
    shared = Collaborator.objects.filter(user=user).values("study")
    return Study.objects.filter(Q(owner=user) | Q(pk__in=shared))


def right_to(study: Study, user: User) -> Right:
    if user.is_superuser or study.owner_id == user.pk:
        return Right.OWN
    collaborator = study.collaborators.filter(user=user).first()
    if collaborator is None:
        return Right.NONE
    return Right.EDIT if collaborator.can_edit else Right.VIEW
