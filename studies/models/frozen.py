from typing import Any, NoReturn

from django.db import models


class FrozenError(Exception):
    pass


class FrozenQuerySet(models.QuerySet):
    def update(self, **fields: Any) -> NoReturn:
        raise FrozenError(f"{self.model.__name__} rows cannot be changed.")


class Frozen(models.Model):
    """A row that can be written once."""

    objects = FrozenQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise FrozenError(f"{type(self).__name__} rows cannot be changed.")
        super().save(**{**options, "force_insert": True})
