"""A step's video, for the visit that has reached it."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
