"""All that a process which serves only participants has to load."""

from django.urls import include, path

from studies import views

urlpatterns = [
    path("api/v1/", include("studies.api.participant_urls")),
    path("healthz", views.health),
    path("s/<slug:slug>/", views.player, name="player"),
]
handler500 = "studies.disk.server_error"
