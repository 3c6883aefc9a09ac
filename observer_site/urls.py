from django.urls import include, path
from django.views.generic import RedirectView

from studies import admin, views

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("api/v1/", include("studies.api.urls", namespace="v1")),
    path("healthz", views.health),
    path("s/<slug:slug>/", views.player, name="player"),
]
