"""Settings, routes and entry points: wiring only."""

import gc

# By default Python looks for garbage after every 700 new objects, which is a good part of what a start costs.
gc.set_threshold(20_000)

from observer_site.celery import app as celery_app  # noqa: E402

__all__ = ["celery_app"]
