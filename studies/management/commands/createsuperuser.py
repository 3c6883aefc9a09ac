from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from studies.management.base import prepare_database


class Command(createsuperuser.Command):
    """Django's own, but it may be the first command run in an empty data folder."""

    def execute(self, *args: Any, **options: Any) -> Any:
        prepare_database()
        return super().execute(*args, **options)
