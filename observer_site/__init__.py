"""Settings, routes and entry points: wiring only."""

from observer_site.celery import app as celery_app

__all__ = ["celery_app"]
