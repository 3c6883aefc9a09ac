from django.urls import path
from drf_spectacular.views import SpectacularJSONAPIView

from studies.api import media, participant, researcher

app_name = "api"
urlpatterns = [
    path("studies/<slug:slug>/visits/", participant.Entry.as_view()),
    path("visit/", participant.CurrentScreen.as_view()),
    path("visit/steps/<int:position>/", participant.StepAnswers.as_view()),
    path("visit/events/", participant.Events.as_view()),
    path("visit/withdrawal/", participant.Withdrawal.as_view()),
    path("media/<str:key>/pictures/<slug:name>", media.picture),
    path("studies/", researcher.Studies.as_view()),
    path("studies/<slug:slug>/report/", researcher.AgreementReport.as_view()),
    path("studies/<slug:slug>/export.zip", researcher.AllTables.as_view()),
    path("studies/<slug:slug>/export/<slug:table>.csv", researcher.ExportedTable.as_view()),
    path("schema/", SpectacularJSONAPIView.as_view()),
    path("media/<str:key>/<str:name>", media.stimulus_file),
]
