from django.urls import path

from studies.api import participant

urlpatterns = [
    path("visit/steps/<int:position>/", participant.StepAnswers.as_view()),
    path("studies/<slug:slug>/visits/", participant.Entry.as_view()),
    path("visit/", participant.CurrentScreen.as_view()),
    path("visit/wording/", participant.VisitWording.as_view()),
    path("visit/events/", participant.Events.as_view()),
    path("visit/withdrawal/", participant.Withdrawal.as_view()),
    path("media/<str:key>/pictures/<slug:name>", participant.picture),
    path("media/<str:key>/page/", participant.own_page),
    path("media/<str:key>/page/<path:address>", participant.own_page),
    path("media/<str:key>/<str:name>", participant.stimulus_file),
]
