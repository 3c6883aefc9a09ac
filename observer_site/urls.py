from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from observer_site import participant_urls

admin.autodiscover()

urlpatterns = [
    *participant_urls.urlpatterns,
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("api/v1/", include("studies.api.urls", namespace="v1")),
]
handler500 = "studies.disk.server_error"
