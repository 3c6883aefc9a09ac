import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "observer_site.settings")

app = Celery("onlooker")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["studies"])
app.set_default()
